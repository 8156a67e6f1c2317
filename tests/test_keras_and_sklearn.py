"""Settings of Keras and scikit-learn that reach fairgauss from outside."""

import json
import pickle
import re

import jax
import keras
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fairgauss as fg
from fairgauss.embeddings import autoencoder, grid, mmd_bound
from fairgauss.loops.feeding import prepare, read_data

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")
X, y, q, _ = fg.make_linear(640)
QUICK = {"bound": 0.5, "penalty": "mmd", "max_iter": 100, "random_state": 0, "verbose": False}


def dense():
    return keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])


def wrapped(mu=1, penalty="mmd", **options):
    keras.utils.set_random_seed(0)
    fair = fg.FairModelWrapper(dense(), mu, penalty)
    fair.compile(keras.optimizers.SGD(0.02), "mse", **options)
    return fair


@pytest.fixture
def policy():
    yield keras.config.set_dtype_policy
    keras.config.set_dtype_policy("float32")


def test_test_on_batch_reads_the_attribute():
    fair, names = wrapped(), np.where(q, "m", "f")
    logs = fair.test_on_batch(X, y, names, return_dict=True)
    z = np.asarray(fair(X))[:, 0]
    assert logs["loss"] == pytest.approx(np.mean((z - y) ** 2) + float(fg.MMDLoss()(q, z)), rel=1e-4)


def test_sample_weights_reach_the_penalty_and_class_weights_do_not():
    label = (y > 1.5).astype(int)
    weight, z = 1 + 4.0 * label, wrapped()(X)
    by_class = wrapped().train_on_batch(X, label, q, class_weight={0: 1, 1: 5}, return_dict=True)
    by_row = wrapped().train_on_batch(X, label, q, weight, return_dict=True)
    assert by_class["task_loss"] == pytest.approx(by_row["task_loss"])
    assert by_class["fairness_penalty"] == pytest.approx(float(fg.MMDLoss()(q, z)), rel=1e-3)
    assert by_row["fairness_penalty"] == pytest.approx(float(fg.MMDLoss()(q, z, weight)), rel=1e-3)


def test_one_execution_for_a_whole_epoch_still_applies_the_penalty():
    fair = wrapped(5, "g_xcov", steps_per_execution=100)
    logs = fair.fit(X, y, q=q, batch_size=64, verbose=0).history
    assert logs["loss"][0] > logs["task_loss"][0] + 0.1 and fair.steps_per_execution == 100


@pytest.mark.parametrize("kind", [fg.FairRegressor, fg.FairAutoencoder])
def test_a_global_mixed_policy_changes_nothing(kind, policy, tmp_path):
    def fit():
        if kind is fg.FairRegressor:
            return kind(**QUICK).fit(X, 1e5 + 1e3 * y, sensitive_features=q)
        return kind(max_iter=20, hidden=(4,), random_state=0).fit(1e5 + 1e3 * X)

    def outputs(model):
        return model.predict(X) if kind is fg.FairRegressor else model.inverse_transform(model.transform(1e5 + 1e3 * X))

    expected = outputs(fit())
    policy("mixed_float16")
    model = fit()
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(outputs(model), expected)
    policy("mixed_bfloat16")
    np.testing.assert_array_equal(outputs(fg.load(tmp_path / "model")), expected)


def test_a_function_and_routing_requests_are_saved(tmp_path):
    with sklearn.config_context(enable_metadata_routing=True):
        model = fg.FairRegressor(model=lambda: dense(), **QUICK).set_fit_request(sample_weight="people")
    model.fit(X, y, sensitive_features=q).save(tmp_path / "model")
    loaded = fg.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    assert str(loaded.get_metadata_routing()) == str(model.get_metadata_routing())
    np.testing.assert_allclose(loaded.fit(X, y, sensitive_features=q).predict(X), model.predict(X), atol=1e-5)


def test_an_estimator_trains_a_model_with_a_lambda():
    network = keras.Sequential([keras.layers.Lambda(lambda x: 2 * x), keras.layers.Dense(1)])
    assert fg.FairRegressor(model=network, max_iter=500, random_state=0).fit(X, X[:, 0]).score(X, X[:, 0]) > 0.9


class Batches(keras.utils.PyDataset):
    def __len__(self):
        return 4

    def __getitem__(self, i):
        return X[i::4], y[i::4], np.where(q[i::4], "m", "f")


def test_a_dataset_can_be_sent_to_spawned_workers():
    stream, _, _ = prepare(wrapped(), *read_data((Batches(workers=2, use_multiprocessing=True),)), True)
    sent = pickle.dumps(stream)
    assert b"FairModelWrapper" not in sent and pickle.loads(sent).use_multiprocessing
    jax.tree.map(np.testing.assert_array_equal, pickle.loads(sent)[1], stream[1])


@pytest.mark.parametrize(("named", "chosen"), [("torch", "None"), ("tensorflow", "jax")])
def test_a_backend_in_keras_json_stands(named, chosen, run, tmp_path):
    (tmp_path / "keras.json").write_text(json.dumps({"backend": named}))
    script = "import os, fairgauss as fg; fg.ks_gap([1, 2], [0, 1]); print(os.environ.get('KERAS_BACKEND'))"
    assert run("python", "-c", script, KERAS_HOME=str(tmp_path)).stdout.strip() == chosen


def test_a_pipeline_names_its_output_when_the_attribute_is_a_column():
    table = pd.DataFrame(X, columns=list("abcd")).assign(sex=q)
    pipeline = make_pipeline(StandardScaler(), fg.FairPCA(relative_delta=2)).set_output(transform="pandas")
    output = pipeline.fit_transform(table, fairpca__sensitive_features="sex")
    assert list(pipeline.get_feature_names_out()) == list(output) == ["fairpca0", "fairpca1"]


def test_a_log_gets_a_few_lines(capsys):
    fair = wrapped()
    fair.fit(X, y, q=q, epochs=2)
    fair.evaluate(X, y, q=q)
    fair.predict(X)
    for verbose in ("auto", True):
        fg.FairTSNE("plain", max_iter=300, verbose=verbose).fit(X)
    printed = "".join(capsys.readouterr())
    assert "Epoch 2/2" in printed and "\b" not in printed and len(re.findall("[\r\n]", printed)) < 12


def test_the_embeddings_ask_for_full_float32_products(monkeypatch):
    programs = []
    real_jit = jax.jit

    def recording_jit(function):
        def call(*args):
            programs.append(real_jit(function).lower(*args).as_text())
            return real_jit(function)(*args)

        return call

    Y, batch = X[:, :2], {"x": X, "group": q.astype(int)}
    objective = autoencoder._objective(2)
    settings = {"beta": 1.0, "bandwidths": [1.0]}
    cells = grid.make_grid(jax.numpy.exp, 8, 0.01)
    programs.append(
        real_jit(jax.grad(lambda Y: objective([Y, X], batch, np.ones(640), settings)[0])).lower(Y).as_text()
    )
    programs.append(real_jit(jax.grad(lambda Y: grid.grid_sums(Y, X, cells).sum())).lower(Y).as_text())
    monkeypatch.setattr(jax, "jit", recording_jit)
    mmd_bound.lbfgs_solver(lambda A, beta: ((Y @ A) ** 2).sum(), 1, lambda: None)(1.0, np.eye(2))
    for program in programs:
        products = [line for line in program.splitlines() if "dot_general" in line]
        assert products and all("HIGHEST" in line for line in products)
