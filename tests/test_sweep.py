"""The sweep, against the wrapper."""

import random

import keras
import numpy as np
import pytest

import fairgauss as fg
from fairgauss.loops.compiled_steps import epoch_batches
from fairgauss.loops.copies import fresh_network
from fairgauss.loops.driver import Driver, TermOnRows
from fairgauss.loops.runner import Job, Runner

pytestmark = pytest.mark.usefixtures("unoptimised")
X, y, q, _ = fg.make_linear(500)


def build(activation=None):
    layers = [keras.layers.Dense(8, "tanh", kernel_regularizer="l2"), keras.layers.Dense(1, activation)]
    return keras.Sequential([keras.Input((4,)), *layers])


@pytest.mark.parametrize(
    ("penalty", "criterion", "warmup"), [("g_tc", "demographic_parity", 2), ("cka", "equalized_odds", 0)]
)
def test_sweep_and_wrapper_agree(penalty, criterion, warmup):
    classify = criterion == "equalized_odds"
    target, loss = (np.float32(y > 1.5 + X[:, 2]), "binary_crossentropy") if classify else (y, "mse")
    model = build("sigmoid" if classify else None)
    shared = {
        "q": q,
        "epochs": 5,
        "batch_size": 128,
        "shuffle": False,
        "sample_weight": 1 + np.arange(500) % 3,
        "verbose": 0,
    }
    settings = {"criterion": criterion, "warmup_epochs": warmup}
    result = fg.sweep(
        model,
        X,
        target,
        loss=loss,
        penalties=penalty,
        weights=[0, 3, 9],
        seeds=[7],
        optimizer=keras.optimizers.Adam(0.02),
        **shared,
        **settings,
    )
    fair = fg.FairModelWrapper(fresh_network(model, X, 7), 3, penalty, **settings)
    fair.compile(keras.optimizers.Adam(0.02), loss)
    history = fair.fit(X, target, **shared).history
    for ours, theirs in zip(result.model(penalty, 3).get_weights(), fair.base_model.get_weights(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-4)
    np.testing.assert_allclose(
        result.history.query("mu == 3").fairness_penalty, history["fairness_penalty"][warmup:], rtol=2e-3
    )
    assert ("auc" in result.results) == classify


def test_calibration_removes_units_and_leaves_global_state_alone():
    state = random.getstate(), np.random.get_state()[1].tolist()

    def raw(scale, attribute):
        def model():
            return keras.Sequential([build(), keras.layers.Rescaling(scale)])

        options = {"optimizer": keras.optimizers.SGD(0.0), "epochs": 2, "seeds": 1, "weights": [1], "calibrate": True}
        return fg.sweep(model, X, scale * y, q=attribute, loss="mse", **options).results.raw_mu.item()

    assert raw(1000.0, q) == pytest.approx(1e6 * raw(1.0, q), rel=0.01)
    assert 0 < raw(1.0, np.arange(500) % 2) < 1e5  # the penalty starts near 0, or below it
    assert state == (random.getstate(), np.random.get_state()[1].tolist())


def test_seeds_differ_and_a_penalty_may_be_made_per_seed():
    seen = []

    def joint(z, q):
        seen.append(z)
        return fg.GaussianizedTotalCorrelationLoss(fg.fit_and_freeze_joint(z, q, num_blocks=1, epochs=0)[0])

    result = fg.sweep(
        build, X, y, q=np.where(q, "m", "f"), loss="mse", penalties=[joint], weights=[1], seeds=2, epochs=2
    )
    assert (
        list(result.results.penalty) == ["joint"] * 2
        and not np.allclose(*seen)
        and not np.allclose(*result.predictions)
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [({"weights": [-1]}, "non-negative"), ({"q": 0 * q}, "single group"), ({"warmup_epochs": 25}, "after the warm-up")],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises(ValueError, match=message):
        fg.sweep(build, X, y, **{"q": q, "loss": "mse"} | change)


def test_each_term_of_a_branch_is_trained_for_and_calibrated_by_itself():
    x = np.float32(np.random.default_rng(0).standard_normal((512, 3)))
    network = fresh_network(lambda: keras.Sequential([keras.layers.Dense(1)]), x, seed=0)
    runner = Runner(network, keras.optimizers.SGD(0.05), "mse", {"x": x, "y": x.sum(axis=1)})
    driver = Driver(runner, np.arange(512), 512)
    epochs = [epoch_batches(512, 512, None)] * 60
    [(plain, _)] = driver.train([Job(runner.start, epochs, {"mu": [0]})], lambda runs: None)
    terms = [TermOnRows("demographic_parity", fg.check_attribute(q)) for q in (x[:, 0], x[:, 1] > 0)]
    penalty = fg.GaussianizedTotalCorrelationLoss()
    first, second, both = (driver.branch(plain, penalty, some, True) for some in (terms[:1], terms[1:], terms))
    np.testing.assert_allclose([both.unit * term.scale for term in both.terms], [first.unit, second.unit])
    runs = driver.train([branch.job(epochs, [0.5]) for branch in (first, second, both)], lambda runs: None)
    has_shrunk = [(abs(state.trainable[0][:, 0]) < 0.5).tolist() for state, _ in runs]
    assert has_shrunk == [[True, False, False], [False, True, False], [True, True, False]]
