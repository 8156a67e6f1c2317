"""FairClassifier and FairRegressor on the inputs that trip other libraries."""

import json
import pickle
import zipfile
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fairgauss as fg

QUICK = {"max_iter": 200, "batch_size": 256, "random_state": 0, "verbose": False}


def staff(n=4000, seed=0):
    rng = np.random.default_rng(seed)
    male, skill = rng.random(n) < 0.6, rng.normal(size=n)
    table = pd.DataFrame(
        {
            "email": [f"{i}@example" for i in range(n)],
            "skill": np.where(rng.random(n) < 0.05, np.nan, skill),
            "job": np.where(rng.random(n) < 0.05 + 0.9 * male, "pilot", "cook"),
            "hired": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 999, n), "D"),
            "sex": np.where(male, "m", "f"),
        }
    )
    return table, pd.Series(np.where(skill + male + 0.3 * rng.normal(size=n) > 0.6, "yes", "no"))


@pytest.fixture(scope="module")
def fitted():
    with pytest.warns(fg.FairGaussWarning, match="Left out.*'email'"):
        return fg.FairClassifier(0.1, confidence=None, **QUICK).fit(*staff(), sensitive_features="sex")


def test_a_raw_table_and_the_meaning_of_the_bound(fitted):
    X, y = staff(20_000, seed=1)
    decided = fitted.predict(X.drop(columns=["sex", "email"]).iloc[:, ::-1])
    rates = pd.Series(decided == "yes").groupby(X.sex).mean()
    assert set(decided) == {"yes", "no"} and rates.max() - rates.min() < 0.15 and np.mean(decided == y) > 0.8
    chosen = fitted.frontier_[fitted.frontier_.chosen].iloc[0]
    assert (
        chosen.accuracy == fitted.frontier_.query("gap <= 0.1").accuracy.max()
        and fitted.certificate_.baseline_gap > 0.25
    )
    with pytest.warns(fg.FairGaussWarning, match="not seen in training"):
        assert np.isfinite(fitted.predict_proba(X[:5].assign(job="astronaut"))).all()


def test_the_certificate_describes_its_own_rows_and_they_change_nothing(fitted):
    X, y = staff()
    rows = fitted.certificate_rows_
    assert fitted.certificate_.gap == pytest.approx(
        fg.demographic_parity_difference(fitted.predict(X.iloc[rows]), X.sex[rows])
    )
    assert sum(fitted.certificate_.group_sizes.values()) == len(rows)
    swapped = X.drop(columns="email")
    swapped.loc[rows, "job"] = swapped.job[rows].map({"pilot": "cook", "cook": "pilot"})
    other = fg.FairClassifier(0.1, confidence=None, **QUICK).fit(swapped, y, sensitive_features="sex")
    np.testing.assert_array_equal(other.predict_proba(X), fitted.predict_proba(X))  # so it also repeats exactly
    assert other.certificate_.gap != fitted.certificate_.gap


def test_the_model_deploys_without_fairgauss(fitted, run, tmp_path):
    X, _ = staff(50, seed=2)
    fitted.model_.save(tmp_path / "model.keras")
    np.save(tmp_path / "x.npy", fitted.encode(X))
    script = "import keras, numpy as np; np.save('z.npy', keras.saving.load_model('model.keras')(np.load('x.npy')))"
    run("python", "-c", script, cwd=tmp_path, KERAS_BACKEND="jax")
    np.testing.assert_allclose(np.load(tmp_path / "z.npy")[:, 0], fitted.predict_proba(X)[:, 1], atol=1e-6)


def test_saving_pickling_and_bad_files(fitted, tmp_path):
    X, _ = staff(50, seed=2)
    fitted.save(path := tmp_path / "model.fairgauss")
    for copy in (fg.load(path), pickle.loads(pickle.dumps(fitted))):
        np.testing.assert_array_equal(copy.predict_proba(X), fitted.predict_proba(X))
        assert copy.certificate_ == fitted.certificate_ and copy.frontier_.equals(fitted.frontier_)
    whole = path.read_bytes()
    for damaged in (whole[:-200], whole[:5000] + bytes(50) + whole[5050:], b""):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="damaged"):
            fg.load(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("fairgauss.json", json.dumps({"format_version": 99, "object": None}))
    with pytest.raises(ValueError, match="upgrade fairgauss"):
        fg.load(path)


def test_a_failed_save_leaves_the_old_file(fitted, tmp_path, monkeypatch):
    (path := tmp_path / "model.fairgauss").write_text("old")
    monkeypatch.setattr(fitted, "model", object())
    with pytest.raises(TypeError, match="without pickle"):
        fitted.save(path)
    assert [p.read_text() for p in tmp_path.iterdir()] == ["old"]


def test_format_1_estimators_still_open():
    saved = fg.load(Path(__file__).parent / "fixtures" / "estimators_v1.fairgauss")
    np.testing.assert_allclose(saved["classifier"].predict_proba(saved["table"]), saved["probabilities"], atol=1e-5)
    np.testing.assert_allclose(saved["regressor"].predict(saved["table"]), saved["predictions"], rtol=1e-4, atol=1e-4)
    assert saved["classifier"].certificate_.verdict == saved["verdict"]


def error_rate_gap(y, decided, q):
    rates = pd.Series(decided == "yes").groupby([np.asarray(y), np.asarray(q)]).mean().unstack()
    return (rates.max(axis=1) - rates.min(axis=1)).max()


@pytest.mark.slow
def test_equalized_odds_holds_on_new_rows():
    X, y = staff(8000)
    X["skill"] += np.random.default_rng(1).normal(size=8000)  # so that errors remain, and fall unevenly
    model = fg.FairClassifier(0.1, "equalized_odds", **QUICK).fit(X.drop(columns="email"), y, sensitive_features="sex")
    X, y = staff(40_000, seed=1)
    X["skill"] += np.random.default_rng(2).normal(size=40_000)
    plain = np.where(model.baseline_model_(model.encode(X))[:, 0] >= 0.5, "yes", "no")
    assert error_rate_gap(y, model.predict(X), X.sex) < 0.15 < 0.25 < error_rate_gap(y, plain, X.sex)
    assert np.mean(model.predict(X) == y) > 0.68


@pytest.mark.slow
def test_score_parity_holds_at_every_threshold_on_new_rows():
    X, y = staff(8000)
    model = fg.FairClassifier(0.1, fg.ScoreParity(), **QUICK).fit(X.drop(columns="email"), y, sensitive_features="sex")
    X, y = staff(40_000, seed=1)
    scores = model.predict_proba(X)[:, 1]
    assert ks_2samp(scores[X.sex == "m"], scores[X.sex == "f"]).statistic < 0.15 < model.certificate_.baseline_gap
    assert roc_auc_score(y, scores) > 0.88
    assert model.certificate_.constraint == "score_parity"


def test_a_learner_of_ones_own_needs_no_keras(run):
    script = """
import sys
import fairgauss as fg
from fairgauss import FairClassifier

class Cutoffs(fg.Learner):
    def offer(self, task, judge):
        for mu in (0, 1):
            model = lambda X, mu=mu: 1.0 * (X[:, 1] + (1 - mu) * (X[:, 3] - 0.5) > 0)
            yield judge(mu, model, model(judge.X))

X, _, q, _ = fg.make_linear(20_000)
model = FairClassifier(0.1, model=Cutoffs(), random_state=0).fit(X, X[:, 1] + q > 0.5, sensitive_features=q)
assert model.certificate_.status == "met" and (model.predict(X) == (X[:, 1] > 0)).all()
assert "keras" not in sys.modules and "jax" not in sys.modules
"""
    run("python", "-c", script)


@pytest.mark.slow
def test_four_classes():
    (X, y, q, _), test = fg.make_linear(6000), fg.make_linear(20_000, seed=1)
    model = fg.FairClassifier(0.1, **QUICK).fit(X, np.digitize(y, [0, 1.5, 3]), sensitive_features=q)
    rates = pd.crosstab(test.q, model.predict(test.X), normalize="index")
    assert (rates.max() - rates.min()).max() < 0.15 and model.certificate_.baseline_gap > 0.4


def spreads(seed):
    """Each group's spread of predictions, where the target's spreads are 1 and 3."""
    rng = np.random.default_rng(0)
    x, q = rng.normal(size=12_000), rng.integers(0, 2, 12_000)
    X = np.c_[x, q]
    model = fg.FairRegressor(**QUICK | {"random_state": seed})
    model.fit(X[:6000], (x * (1 + 2 * q))[:6000], sensitive_features=q[:6000])
    return pd.Series(model.predict(X[6000:])).groupby(q[6000:]).std()


def test_spreads_come_closer_without_a_collapse():
    spread = spreads(0)
    assert spread.min() > 1 and spread.max() / spread.min() < 1.6


@pytest.mark.xfail(reason="G-TC works on ranks, so it barely sees the tails: the ratio is 1.1 to 1.5 over seeds")
def test_spreads_are_matched_too():
    assert all(spread.max() / spread.min() < 1.2 for spread in map(spreads, range(4)))


@pytest.mark.xfail(reason="COMPAS has weak proxies for race, so the network keeps an accuracy of 0.59 at this bound")
@pytest.mark.slow
def test_compas_keeps_its_accuracy():
    compas = fg.load_compas().query("race in ['African-American', 'Caucasian']")
    X = compas.drop(columns="two_year_recid")
    model = fg.FairClassifier(0.05, confidence=None, random_state=0, verbose=False)
    certificate = model.fit(X, compas.two_year_recid, sensitive_features="race").certificate_
    assert certificate.baseline_gap > 0.15 and certificate.gap < 0.12 and certificate.metrics["accuracy"] > 0.6


@pytest.mark.slow
def test_a_continuous_attribute_is_bounded_by_distance_correlation():
    (X, y, q, _), test = fg.make_quadratic(4000), fg.make_quadratic(4000, seed=1)
    model = fg.FairRegressor(0.3, **QUICK).fit(X, y, sensitive_features=q)
    assert model.certificate_.constraint == "distance_correlation"
    assert fg.distance_correlation(model.predict(test.X), test.q) < 0.35 < model.certificate_.baseline_gap
    assert "Fair model" in fg.render_report(model, X, y, sensitive_features=q)


def test_a_large_network_of_ones_own_on_300_rows():
    X, y, q, _ = fg.make_linear(300)
    logits = keras.Sequential([keras.Input((4,)), keras.layers.Dense(256, "relu"), keras.layers.Dense(1)])
    before = logits.get_weights()[0]
    model = fg.FairClassifier(0.05, "equal_opportunity", model=logits, **QUICK)
    certificate = model.fit(X, np.where(y > 3 * q, 1, -1), sensitive_features=q).certificate_
    assert (
        certificate.status == "undecided"
        and certificate.rows_to_decide > 300
        and "would usually be enough" in certificate.verdict
    )
    assert set(model.predict(X)) == {-1, 1} and np.array_equal(logits.get_weights()[0], before)


def test_an_attribute_equal_to_the_label():
    X, _, q, _ = fg.make_linear(2000)
    with pytest.warns(fg.FairGaussWarning, match="Only a near-constant model"):
        model = fg.FairClassifier(0.001, **QUICK).fit(X + q[:, None], q, sensitive_features=q)
    assert model.certificate_.collapsed and model.certificate_.accuracy_given_up > 0.4


def test_pipeline_and_grid_search_route_the_attribute():
    X, y, q, _ = fg.make_linear(1500)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), fg.FairRegressor(**QUICK | {"max_iter": 100}))
        folds = [(np.arange(1000), np.arange(1000, 1500))]
        search = GridSearchCV(
            pipeline,
            {"fairregressor__bound": [0.2, 1.0], "fairregressor__constraint": ["distance_correlation"]},
            cv=folds,
            refit=False,
            error_score="raise",
        )
        tight, loose = search.fit(X, y, sensitive_features=q).cv_results_["mean_test_score"]
    assert tight < 0.6 < 0.9 < loose


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({"bound": -0.1}, {}, "bound must be"),
        ({"constraint": "parity"}, {}, "'demographic_parity'"),
        ({"confidence": 95}, {}, "confidence must be"),
        ({}, {"sensitive_features": ["f"] * 100}, "single group"),
        ({}, {"y": [0, None] * 50}, "y has NaN in row 1"),
        ({}, {"y": [0, 1]}, "lengths do not match"),
        ({}, {"sensitive_features": ["f"] + ["m"] * 99}, "too few"),
        ({}, {"sensitive_features": np.arange(100)}, "attribute_kinds"),
    ],
)
def test_bad_input_names_its_cause(options, change, message):
    arguments = {"X": np.arange(100.0)[:, None], "y": [0, 1] * 50, "sensitive_features": [0, 0, 1, 1] * 25}
    with pytest.raises(ValueError, match=message):
        fg.FairClassifier(**options).fit(**arguments | change)
