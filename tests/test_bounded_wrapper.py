"""A wrapper that is trained to a bound: what it certifies, and when it will not."""

import itertools

import keras
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import fairgauss as fg

pytestmark = [pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning"), pytest.mark.usefixtures("unoptimised")]
FIT = {"epochs": 10, "batch_size": 300, "verbose": 0}


def people(n=6000, seed=0):
    """The first feature is shifted by the group, and the second is not."""
    rng = np.random.default_rng(seed)
    q = rng.integers(0, 2, n)
    X = np.float32(rng.standard_normal((n, 2)) + np.c_[2 * q - 1, 0 * q])
    return X, (rng.random(n) < expit(X @ [1, 2])).astype(int), q


X, y, q = people()
OWN = {"steering_data": people(1500, 1), "certificate_data": people(1500, 2)}


def wrapper(units=1, activation="sigmoid", loss="binary_crossentropy", **settings):
    keras.utils.set_random_seed(0)
    network = keras.Sequential([keras.Input((2,)), keras.layers.Dense(units, activation)])
    fair = fg.FairModelWrapper(network, **({} if "rules" in settings else {"bound": 0.15}) | settings)
    fair.compile(keras.optimizers.Adam(0.05), loss)
    return fair


def outputs(fair, rows=X):
    return np.asarray(fair.base_model(rows))


def assert_describes_the_weights(fair, z=None, **rule):
    rows = fair.certificate_rows_
    again = fg.certify((outputs(fair) if z is None else z)[rows], q[rows], **{"bound": 0.15, "confidence": 0.96} | rule)
    assert (fair.certificate_.gap, fair.certificate_.limit) == pytest.approx((again.gap, again.limit))


@pytest.fixture(scope="module")
def fitted():
    fair = wrapper()
    fair.fit(X, y, q=q, **FIT)
    return fair


def test_the_bound_is_met_and_holds_on_new_rows(fitted):
    new, labels, group = people(100_000, 9)
    z = outputs(fitted, new)
    assert fitted.certificate_.status == "met" and not fitted.certificate_.collapsed and fitted.threshold_ == 0.5
    assert fg.demographic_parity_difference(z, group) < 0.15 and np.mean((z[:, 0] > 0.5) == labels) > 0.72
    assert_describes_the_weights(fitted)


def test_the_logs_have_the_weight_and_the_gap_and_the_best_epoch_is_kept(fitted):
    logs, frontier = fitted.history.history, fitted.frontier_
    assert logs["mu"][:2] == [0, 0] and min(logs["mu"][2:]) > 0 and logs["gap"][1] > 0.3 > logs["gap"][-1]
    [chosen] = frontier[frontier.chosen].itertuples()
    assert chosen.accuracy == frontier.accuracy[frontier.gap <= chosen.gap].max() and fitted.mu == chosen.mu


def test_the_certificates_rows_have_no_say_in_the_weights():
    rows, labels, group = OWN["certificate_data"]
    first, second = wrapper(), wrapper()
    first.fit(X, y, q=q, **OWN, **FIT)
    second.fit(X, y, q=q, **OWN | {"certificate_data": (rows, 1 - labels, 1 * (rows[:, 1] > 0))}, **FIT)
    np.testing.assert_array_equal(outputs(first), outputs(second))
    assert (first.certificate_.status, second.certificate_.status) == ("met", "not_met")
    assert first.certificate_rows_ is None and "1,500 held-out rows" in fg.render_report(
        first, rows, labels, sensitive_features=group
    )


def test_drawn_rows_do_not_train(fitted):
    held = fitted.certificate_rows_
    spoilt = X.copy()
    spoilt[held] *= -1
    fair = wrapper()
    fair.fit(spoilt, y, q=q, **FIT)
    np.testing.assert_allclose(outputs(fair), outputs(fitted), rtol=1e-4)


def test_early_stopping_and_checkpoints_leave_a_certificate_of_the_final_weights(tmp_path):
    fair = wrapper()
    path = tmp_path / "best.weights.h5"
    stop = keras.callbacks.EarlyStopping("val_task_loss", mode="min", patience=2, restore_best_weights=True)
    save = keras.callbacks.ModelCheckpoint(path, "val_loss", save_best_only=True, save_weights_only=True)
    history = fair.fit(X, y, q=q, validation_data=OWN["steering_data"], callbacks=[stop, save], **FIT | {"epochs": 40})
    assert len(history.epoch) < 40 and fair.certificate_.status == "met"
    assert_describes_the_weights(fair)
    fair.load_weights(path)
    assert fair.certificate_ is None


def test_the_certificate_is_saved_and_any_change_of_the_weights_voids_it(fitted, tmp_path):
    fitted.save(tmp_path / "fair.keras")
    loaded = fg.load(tmp_path / "fair.keras")
    assert loaded.certificate_ == fitted.certificate_ and loaded.rule_settings == fitted.rule_settings
    assert fg.render_report(loaded, X, y, sensitive_features=q) == fg.render_report(fitted, X, y, sensitive_features=q)
    loaded.base_model.set_weights([1.01 * weight for weight in loaded.base_model.get_weights()])
    assert loaded.certificate_ is None and loaded.threshold_ is None
    with pytest.raises(ValueError, match="weights have changed"):
        fg.render_report(loaded, X, y, sensitive_features=q)


def test_a_second_fit_on_the_same_split_gets_a_stricter_test_and_on_another_none(fitted, tmp_path):
    fitted.save_weights(tmp_path / "fair.weights.h5")
    fair = wrapper()
    fair.optimizer.build(fair.trainable_variables)
    fair.load_weights(tmp_path / "fair.weights.h5")
    fair.fit(X, y, q=q, initial_epoch=10, **FIT | {"epochs": 13})
    rows = fair.certificate_rows_
    stricter = fg.certify(outputs(fair)[rows], q[rows], bound=0.15, confidence=1 - 0.05 / 10)
    assert fair.certificate_.limit == pytest.approx(stricter.limit) and not fair.certificate_.findings[0].doubts
    fair.fit(X[::-1], y[::-1], q=q[::-1], **FIT | {"epochs": 3})
    assert fair.certificate_.status == "undecided" and "certificate_data" in fair.certificate_.verdict


def test_it_holds_out_what_its_bound_needs_and_keeps_that_share_under_another(tmp_path):
    first, second, tight = wrapper(bound=0.09), wrapper(bound=0.2), wrapper(bound=0.02)
    for fair in (first, tight):
        fair.fit(X, y, q=q, **FIT | {"epochs": 4})
    assert [round(len(fair.certificate_rows_), -2) for fair in (first, tight)] == [3000, 600]
    assert tight.certificate_.status == "undecided" and tight.certificate_.table_rows_needed > 50_000
    first.save_weights(tmp_path / "fair.weights.h5")
    second.optimizer.build(second.trainable_variables)
    second.load_weights(tmp_path / "fair.weights.h5")
    second.fit(X, y, q=q, initial_epoch=4, **FIT)
    assert second.certificate_.status == "met" and np.array_equal(second.certificate_rows_, first.certificate_rows_)


def test_pretrained_weights_are_kept_and_need_rows_that_the_user_vouches_for():
    fair = wrapper()
    fair.base_model.set_weights([np.c_[[0.0, 0.1]], np.zeros(1)])
    fair.compile(keras.optimizers.SGD(0.0), "binary_crossentropy")
    with pytest.warns(fg.FairGaussWarning, match="certificate_data"):
        fair.fit(X, y, q=q, **FIT | {"epochs": 2})
    assert fair.certificate_.status == "undecided" and fair.certificate_.judged_status == "met"
    fair.fit(X, y, q=q, **OWN, **FIT | {"epochs": 2})
    assert fair.certificate_.status == "met" and fair.base_model.get_weights()[0][1] == np.float32(0.1)


def test_an_interrupted_fit_resumes_from_its_backup_and_is_certified(tmp_path):
    def crash(epoch, logs):
        if epoch == 6:
            raise RuntimeError("The power failed")

    first, second = wrapper(), wrapper()
    backup = [keras.callbacks.BackupAndRestore(tmp_path), keras.callbacks.LambdaCallback(on_epoch_begin=crash)]
    with pytest.raises(RuntimeError, match="power"):
        first.fit(X, y, q=q, callbacks=backup, **FIT)
    history = second.fit(X, y, q=q, callbacks=[keras.callbacks.BackupAndRestore(tmp_path)], **FIT)
    assert first.certificate_ is None and second.certificate_.status == "met"
    assert history.epoch == [6, 7, 8, 9] and history.history["mu"][0] == first.mu > 0


@pytest.mark.slow
def test_a_stream_of_one_long_epoch_is_steered_within_it():
    batches = itertools.cycle([(X[i : i + 200], y[i : i + 200], q[i : i + 200]) for i in range(0, 6000, 200)])
    fair = wrapper()
    with pytest.raises(ValueError, match="Pass steering_data"):
        fair.fit(batches, steps_per_epoch=600, verbose=0)
    fair.fit(batches, steps_per_epoch=600, verbose=0, **OWN)
    assert fair.certificate_.status == "met" and len(fair.frontier_) > 15


LOGITS = {"activation": None, "loss": keras.losses.BinaryCrossentropy(from_logits=True)}
RATIO = {"bound": 0.7, "constraint": "demographic_parity_ratio"}


@pytest.mark.parametrize(
    ("settings", "scores", "rule"),
    [
        (LOGITS, lambda z: z, {"threshold": 0}),
        (LOGITS | RATIO | {"pos_label": 0, "threshold": 0.3}, lambda z: -z, RATIO | {"threshold": 0.3}),
        ({"units": 2, "activation": "softmax", "loss": "sparse_categorical_crossentropy"}, lambda z: z[:, 1], {}),
    ],
    ids=["logits", "the first class", "two columns"],
)
def test_each_form_of_output_is_read_as_certify_reads_it(settings, scores, rule):
    fair = wrapper(**settings)
    fair.fit(X, y, q=q, **FIT)
    assert fair.certificate_.status == "met" and fair.threshold_ == rule.get("threshold", 0.5)
    assert_describes_the_weights(fair, scores(outputs(fair)), **rule)


def test_each_rule_gets_its_own_weight_on_one_of_several_outputs(tmp_path):
    keras.utils.set_random_seed(0)
    inputs = keras.Input((2,))
    heads = [keras.layers.Dense(1, name="group")(inputs), keras.layers.Dense(1, "sigmoid", name="hired")(inputs)]
    attributes = pd.DataFrame({"coin": np.arange(6000) % 2, "sex": q})
    rules = [fg.Rule("coin", 0.3, "equal_opportunity"), fg.Rule("sex", 0.15)]

    def fit(**settings):
        fair = fg.FairModelWrapper(keras.Model(inputs, heads), rules=rules, **settings)
        fair.compile(keras.optimizers.Adam(0.05), {"group": "mse", "hired": "binary_crossentropy"})
        fair.fit(X, {"hired": y, "group": q}, q=attributes, **FIT)
        return fair

    with pytest.raises(ValueError, match="output="):
        fit()
    fair = fit(output="hired")
    group, hired = fair.base_model(X)
    rows = fair.certificate_rows_
    again = fg.certify(np.asarray(hired)[rows], attributes.iloc[rows], rules=rules, y_true=y[rows])
    assert [each.gap for each in fair.certificate_.findings] == pytest.approx([each.gap for each in again.findings])
    assert fair.certificate_.status == "met" and fair.mu[0] == 0 < fair.mu[1] and fg.ks_gap(group, q) > 0.5
    fair.save(tmp_path / "fair.keras")
    page = fg.render_report(
        fg.load(tmp_path / "fair.keras"), X, {"hired": y, "group": q}, sensitive_features=attributes
    )
    assert "All 2 rules are met" in page and "Penalty weight for rule 2" in page


def test_repeated_rows_stay_in_one_part_and_a_collapse_is_named():
    person = np.arange(6000) // 10
    images = np.float32(X[person] * [1, 0.01] + np.c_[9 * q[person], 0 * q])[:, :, None]
    keras.utils.set_random_seed(0)
    fair = fg.FairModelWrapper(keras.Sequential([keras.layers.Flatten(), keras.layers.Dense(1, "sigmoid")]), bound=0.05)
    fair.compile(keras.optimizers.Adam(0.05), "binary_crossentropy")
    fair.fit(images, q[person], q=q[person], **FIT | {"epochs": 3})
    held = person[fair.certificate_rows_]
    assert set(np.bincount(held)) == {0, 10} and fair.certificate_.n_clusters == len(set(held))
    assert fair.certificate_.status != "met" or fair.certificate_.collapsed


@pytest.mark.parametrize(
    ("settings", "data", "message"),
    [
        ({}, {"validation_data": (X, y, q)}, "also among validation_data"),
        ({}, {"certificate_data": (X[:999], y[:999], q[:999]), "clusters": np.arange(6000)}, "also among the training"),
        ({}, dict.fromkeys(OWN, OWN["steering_data"]), "more than one of|also among steering_data"),
        ({}, {"certificate_data": (X, y)}, r"must be arrays: \(x, y, q\)"),
        ({}, {"q": None}, "needs the attribute"),
        ({"activation": None, "loss": "hinge"}, {}, "Pass threshold"),
        ({"threshold": 2}, {}, "threshold must be"),
        ({"constraint": "equalized_odds"}, {"y": X[:, 0]}, "score_parity"),
        ({"bound": None}, OWN, "need a bound"),
        ({"output": "age"}, {}, "not one of the model's outputs"),
    ],
)
def test_what_cannot_be_certified_is_refused_before_training(settings, data, message):
    fair = wrapper(**settings)
    with pytest.raises(ValueError, match=message):
        fair.fit(**{"x": X, "y": y, "q": q} | data, **FIT)
    assert int(fair.optimizer.iterations.numpy()) == 0
