"""The model that comes back has true probabilities, selects the share asked for, and takes the user's table."""

import json
import re

import catboost
import numpy as np
import pandas as pd
import pytest
import sklearn
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.special import expit
from sklearn import clone
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import d2_pinball_score, d2_tweedie_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier, XGBRegressor

import fairgauss as fg
from fairgauss.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")
RATIO = "demographic_parity_ratio"
QUICK = {"confidence": None, "random_state": 0, "verbose": False}
LIGHT = {"n_estimators": 40, "num_leaves": 6, "learning_rate": 0.2, "verbosity": -1, "n_jobs": 1}
HEAVY = {"n_estimators": 40, "max_depth": 3, "n_jobs": 1}


def borrowers(n, seed):
    """The label 1 is a default."""
    rng = np.random.default_rng(seed)
    minority = rng.random(n) < 0.3
    X = pd.DataFrame({"debt": rng.normal(0.9 * minority), "late": rng.normal(size=n), "area": rng.normal(2 * minority)})
    risk = expit(X.debt + 0.8 * X.late - 2.4).to_numpy()
    return X, (rng.random(n) < risk).astype(int), minority, risk


(X, Y, Q, RISK), (NEW, _, NEW_Q, NEW_RISK) = borrowers(6000, 0), borrowers(20_000, 1)
MODELS = {
    "adjusted trees": {"model": "trees"},
    "lightgbm": {"model": LGBMClassifier(**LIGHT), "method": "retrain"},
    "xgboost": {"model": XGBClassifier(**HEAVY, monotone_constraints=(1, 1, 0)), "method": "retrain"},
    "scorecard": {"model": make_pipeline(StandardScaler(), LogisticRegression()), "method": "retrain"},
    "network": {"max_iter": 200},
    "penalised network": {"max_iter": 200, "penalty": "g_tc"},
}


def each_of(names):
    marked = [pytest.param(name, marks=[pytest.mark.slow] * ("network" in name)) for name in names]
    return pytest.mark.parametrize("name", marked)


def lender(name, **settings):
    return fg.FairClassifier(0.9, RATIO, **QUICK | MODELS[name] | settings).fit(X, Y, sensitive_features=Q)


def error_by_decile(risk):
    return pd.Series(risk - NEW_RISK).groupby(pd.qcut(risk, 10, duplicates="drop"), observed=True).mean().abs().mean()


@each_of(MODELS)
def test_under_a_selection_rate_the_scores_are_probabilities(name, tmp_path, request):
    if name == "penalised network":
        reason = "The penalty bends its scores, and a line in the logit leaves an error of 0.036 over the deciles"
        request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError))
    model = lender(name, selection_rate=0.8, pos_label=0)
    risk, approved = model.predict_proba(NEW)[:, 1], model.predict(NEW) == 0
    assert model.certificate_.recalibrated and model.certificate_.baseline_gap < 0.8
    assert risk.mean() == pytest.approx(NEW_RISK.mean(), rel=0.08) and error_by_decile(risk) < 0.025
    assert approved.mean() == pytest.approx(0.8, abs=0.025)
    assert np.array_equal(approved, model.predict_proba(NEW)[:, 0] >= model.threshold_)
    if model.method == "retrain":
        assert np.allclose(model.estimator_.predict_proba(NEW)[:, 1], risk, atol=1e-6)
    if name == "xgboost":
        assert (model.estimator_.predict_proba(NEW.assign(debt=NEW.debt + 0.3))[:, 1] >= risk - 1e-6).all()
    if name != "scorecard":
        model.save(tmp_path / "model")
        assert np.allclose(fg.load(tmp_path / "model").predict_proba(NEW)[:, 1], risk, atol=1e-6)


@each_of(["adjusted trees", "network"])
def test_an_adjusted_model_is_calibrated_on_each_side_of_a_cutoff_that_stays(name):
    model = lender(name, threshold=0.8, pos_label=0)
    p = model.predict_proba(NEW)
    assert model.threshold_ == 0.8 and np.array_equal(model.predict(NEW) == 0, p[:, 0] >= 0.8)
    assert p[:, 1].mean() == pytest.approx(NEW_RISK.mean(), rel=0.1)
    assert len(np.unique(p[:, 0])) > 1000


def test_a_plain_model_at_a_cutoff_says_first_what_moved():
    model = lender("lightgbm", threshold=0.8, pos_label=0, certificate_fraction=0.3)
    c, rows = model.certificate_, X.iloc[model.certificate_rows_]
    before, after = model.baseline_model_(rows)[:, 0], model.predict_proba(rows)[:, 0]
    expected = [np.mean(before >= 0.8), np.mean(after >= 0.8), before.mean(), after.mean(), 1 - Y[rows.index].mean()]
    assert [c.baseline_selected, c.selected, c.baseline_mean_score, c.mean_score, c.observed_rate] == pytest.approx(
        expected
    )
    _, second, _, fourth, *_ = re.split(r"(?<=\.) ", c.verdict)
    assert f"from {expected[0]:.1%} to {expected[1]:.1%}" in second and f"to {1 - expected[3]:.3f}" in second
    assert f"selection_rate={expected[1]:.2f}" in fourth
    assert "Volume and calibration" in fg.render_report(model, X, Y, sensitive_features=Q)


def test_each_of_several_classes_has_its_volume():
    grade = np.digitize(RISK + np.random.default_rng(0).normal(0, 0.05, len(X)), [0.05, 0.2])
    model = fg.FairClassifier(0.1, model="trees", **QUICK).fit(X, grade, sensitive_features=Q)
    rows = X.iloc[model.certificate_rows_]
    figures = pd.DataFrame(model.certificate_.by_class).T
    assert figures.mean_score.tolist() == pytest.approx(model.predict_proba(rows).mean(axis=0))
    assert figures.selected.tolist() == pytest.approx(np.bincount(model.predict(rows)) / len(rows))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["monotone", "column"])
def test_with_nothing_to_infer_the_group_from_the_share_is_still_the_one_asked_for(kind, seed):
    table = X.assign(score=1 - RISK)[["score"]] if kind == "column" else X
    given = fg.ScoreColumn("score")
    if kind == "monotone":
        given = XGBClassifier(**HEAVY, monotone_constraints=(-1, -1, -1)).fit(
            NEW, np.linspace(0, 1, len(NEW)) > NEW_RISK
        )
    model = fg.FairClassifier(0.9, RATIO, model=given, prefit=True, selection_rate=0.7, random_state=seed)
    model.fit(table, Y == 0, sensitive_features=Q)
    approved = model.predict(NEW.assign(score=1 - NEW_RISK)[table.columns])
    assert approved.mean() == pytest.approx(0.7, abs=0.03)
    assert model.certificate_.status != "met" or fg.demographic_parity_ratio(approved, NEW_Q) > 0.88
    assert model.frontier_.gap[model.frontier_.chosen].item() == pytest.approx(model.certificate_.gap, abs=0.06)


def test_a_model_that_selects_another_share_of_the_held_out_rows_is_not_met():
    is_later = np.arange(len(X)) >= 3000
    table = pd.DataFrame({"score": expit(X.late + 1.5 * is_later)})
    model = fg.FairClassifier(0.8, RATIO, model=fg.ScoreColumn("score"), selection_rate=0.6, random_state=0)
    c = model.fit(table, sensitive_features=Q, certificate_rows=is_later).certificate_
    assert c.status == "undecided" and c.selected > 0.9 and "was to select 60%" in c.verdict


@each_of(["adjusted trees", "lightgbm", "scorecard", "network"])
def test_a_cutoff_on_the_risk_is_the_audits_question(name):
    model = lender(name, threshold=0.2, lower_is_better=True, certificate_fraction=0.3)
    rows = X.iloc[model.certificate_rows_]
    risk = model.predict_proba(rows)[:, 1]
    asked = {"bound": 0.9, "constraint": RATIO, "threshold": 0.2, "lower_is_better": True}
    assert fg.certify(risk, Q[rows.index], **asked).gap == pytest.approx(model.certificate_.gap)
    assert np.array_equal(model.predict(rows) == 0, risk < 0.2) and np.allclose(model.adjusted_scores(rows), risk)
    assert "Scores under 0.2 are selected" in fg.render_report(model, X, Y, sensitive_features=Q)


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({"pos_label": 1}, Y, "pos_label would be 0"),
        ({}, np.where(Y, "default", "repaid"), "pos_label"),
        ({"model": LinearSVC()}, Y, "needs probabilities"),
    ],
)
def test_a_risk_whose_class_is_in_doubt_is_refused(settings, y, message):
    with pytest.raises(ValueError, match=message):
        fg.FairClassifier(0.1, **{"model": "trees", "lower_is_better": True} | settings).fit(X, y, sensitive_features=Q)


# Columns

GRADES = pd.CategoricalDtype(["low", "middle", "high"], ordered=True)
LEVEL = np.digitize(X.debt, [-0.3, 0.8])
COLUMNS = {
    "ordered": pd.Categorical.from_codes(LEVEL, dtype=GRADES),
    "int8 levels": pd.Series(10 * LEVEL, dtype="int8").astype("category"),
    "bool levels": pd.Categorical(LEVEL > 0),
    "float levels": pd.Categorical(LEVEL / 2),
    "intervals": pd.cut(X.debt, [-9, -0.3, 0.8, 9]),
    "True, False and NaN": np.array([True, False, np.nan], object)[LEVEL],
    "nullable": pd.Series(LEVEL, dtype="Int64").mask(LEVEL == 1),
}


@pytest.mark.parametrize(
    "given", [LGBMClassifier(**LIGHT), XGBClassifier(**HEAVY, enable_categorical=True)], ids=["l", "x"]
)
@pytest.mark.parametrize("kind", COLUMNS)
def test_a_column_is_converted_only_if_the_library_refuses_it(kind, given, tmp_path):
    table = X[["late"]].assign(**{"debt:income" if isinstance(given, XGBClassifier) else "debt<income": COLUMNS[kind]})
    given = clone(given).set_params(n_estimators=10)
    model = fg.FairClassifier(model=given, method="retrain", **QUICK).fit(table, Y)
    ours = model.predict_proba(table)
    try:
        alone = clone(given).fit(table, Y).predict_proba(table)
    except (TypeError, ValueError, AssertionError):
        assert np.ptp(pd.Series(ours[:, 1]).groupby(LEVEL).mean()) > 0.05
    else:
        assert np.allclose(ours, alone, atol=1e-4) and np.allclose(model.estimator_.predict_proba(table), ours)
    model.save(tmp_path / "model")
    assert np.allclose(fg.load(tmp_path / "model").predict_proba(table), ours, atol=1e-6)


def test_names_that_the_library_refuses_stay_apart():
    table = X.set_axis(["a[1]", "a_1_", "a<1]"], axis=1)
    model = fg.FairClassifier(model=XGBClassifier(**HEAVY), method="retrain", **QUICK).fit(table, Y)
    assert np.allclose(model.predict_proba(table), XGBClassifier(**HEAVY).fit(X, Y).predict_proba(X), atol=1e-4)


def test_an_ordered_category_stays_monotone():
    table = X.assign(debt=COLUMNS["ordered"])
    given = LGBMClassifier(**LIGHT, monotone_constraints=[1, 0, 0])
    model = fg.FairClassifier(0.02, model=given, method="retrain", **QUICK).fit(table, Y, sensitive_features=Q)
    risks = [
        model.estimator_.predict_proba(table.assign(debt=pd.Series(each, X.index, GRADES)))
        for each in GRADES.categories
    ]
    assert model.mu_ > 0 and (np.diff(np.array(risks)[..., 1], axis=0) >= 0).all()


def test_the_built_in_trees_take_a_cut_column():
    table = X.assign(debt=COLUMNS["intervals"])
    model = fg.FairClassifier(0.02, model="trees", method="retrain", **QUICK).fit(table, Y, sensitive_features=Q)
    assert model.certificate_.metrics["auc"] > 0.7


def test_xgboost_that_stopped_early_reads_a_batch_that_lacks_a_level():
    table = X.assign(debt=pd.Categorical(np.array(["a", "b", "c"])[LEVEL]))
    given = XGBClassifier(**HEAVY, early_stopping_rounds=2)
    model = fg.FairClassifier(0.45, model=given, method="retrain", **QUICK).fit(table, Y, sensitive_features=Q)
    batch = table[LEVEL > 0].assign(debt=lambda rows: rows.debt.cat.remove_unused_categories())
    assert model.mu_ == 0 and np.allclose(model.estimator_.predict_proba(batch), model.predict_proba(batch))


# The user's settings


def test_a_clone_of_the_retrained_model_has_the_users_parameters():
    given = XGBRegressor(**HEAVY)
    model = fg.FairRegressor(0.1, model=given, method="retrain", **QUICK).fit(X, 100 + RISK, sensitive_features=Q)
    assert repr(clone(model.estimator_).get_params()) == repr(given.get_params())


def test_the_constraints_of_a_loaded_xgboost_model_are_found_from_its_trees(tmp_path):
    labels = np.random.default_rng(0).random(len(NEW)) < NEW_RISK
    XGBClassifier(**HEAVY, monotone_constraints=(1, 1, 0)).fit(NEW, labels).save_model(tmp_path / "model.json")
    loaded = XGBClassifier()
    loaded.load_model(tmp_path / "model.json")
    model = fg.FairClassifier(0.9, RATIO, model=loaded, prefit=True, threshold=0.8, pos_label=0, **QUICK)
    model.fit(X, Y, sensitive_features=Q)
    assert model.mu_ > 0 and model.certificate_.adjusted_by == ["area"]
    assert (model.predict_proba(NEW.assign(debt=NEW.debt + 0.3))[:, 1] >= model.predict_proba(NEW)[:, 1] - 1e-9).all()


@pytest.mark.parametrize("method", ["adjust", "retrain"])
@pytest.mark.parametrize("last", [LogisticRegression(C=0.001), LGBMClassifier(**LIGHT)], ids=["linear", "boosted"])
def test_weights_go_where_a_pipeline_asks_for_them(method, last):
    weight = np.where(X.debt > 1, 20.0, 1)
    with sklearn.config_context(enable_metadata_routing=True):
        steps = StandardScaler().set_fit_request(sample_weight=True), clone(last).set_fit_request(sample_weight=False)
        alone = clone(make_pipeline(*steps)).fit(X, Y, sample_weight=weight)
    ours = fg.FairClassifier(model=make_pipeline(*steps), method=method, **QUICK).fit(X, Y, sample_weight=weight)
    assert np.allclose(ours.estimator_[0].mean_, alone[0].mean_)
    assert np.allclose(ours.predict_proba(NEW), alone.predict_proba(NEW), atol=1e-4)


@pytest.mark.parametrize(
    ("given", "rounds"),
    [
        (LGBMClassifier(**LIGHT | {"n_estimators": 400}, n_iter_no_change=3), lambda each: each.booster_.num_trees()),
        (
            catboost.CatBoostClassifier(400, 0.5, 2, od_type="Iter", od_wait=3, verbose=0, allow_writing_files=False),
            lambda each: each.tree_count_,
        ),
    ],
    ids=["lightgbm", "catboost"],
)
def test_every_spelling_of_early_stopping_stops(given, rounds):
    assert rounds(fg.FairClassifier(model=given, **QUICK).fit(X, Y).estimator_) < 150


# Regressors

RNG = np.random.default_rng(2)
YEARS, NEW_YEARS = RNG.uniform(0.1, 1, len(X)), RNG.uniform(0.1, 1, len(NEW))
CLAIMS = RNG.poisson(5 * RISK * YEARS)
INSURERS = {
    "adjusted trees": {"model": "trees"},
    "retrained trees": {"model": "trees", "method": "retrain"},
    "adjusted booster": {"model": LGBMRegressor(**LIGHT, objective="poisson")},
    "retrained booster": {"model": XGBRegressor(**HEAVY, objective="count:poisson"), "method": "retrain"},
    "network": {"max_iter": 200},
}


@each_of(INSURERS)
def test_with_an_exposure_a_regressor_predicts_the_rate_and_keeps_the_total(name):
    table = X.assign(years=YEARS)
    model = fg.FairRegressor(0.05, **QUICK | INSURERS[name]).fit(table, CLAIMS, sensitive_features=Q, exposure="years")
    rate = model.predict(NEW)
    assert fg.ks_gap(rate, NEW_Q) < 0.1 < 0.2 < model.certificate_.baseline_gap
    assert model.predict(X) @ YEARS == pytest.approx(CLAIMS.sum(), rel=0.04)
    assert np.corrcoef(rate, NEW_RISK)[0, 1] > 0.7 and (name == "network" or rate.min() > 0)
    page = fg.render_report(model, table, CLAIMS, sensitive_features=Q, exposure="years")
    assert all(words in page for words in ("Balance", "expected, by decile", "How far predictions moved"))
    with pytest.raises(ValueError, match="exposure"):
        fg.render_report(model, table, CLAIMS, sensitive_features=Q)


def test_a_poisson_model_is_ranked_and_reported_by_its_deviance():
    model = fg.FairRegressor(0.05, **QUICK | INSURERS["adjusted booster"])
    c = model.fit(X, CLAIMS, sensitive_features=Q, exposure=YEARS).certificate_
    at = model.certificate_rows_
    d2 = d2_tweedie_score((CLAIMS / YEARS)[at], model.predict(X.iloc[at]), sample_weight=YEARS[at], power=1)
    assert (c.objective, set(model.frontier_.ranked_by)) == ("d2", {"d2"}) and c.metrics["d2"] == pytest.approx(d2)
    assert "By Poisson deviance" in c.verdict
    assert "Worse: D² fell" in fg.render_report(model, X, CLAIMS, sensitive_features=Q, exposure=YEARS)


def test_a_quantile_model_keeps_its_own_total():
    amount = RNG.gamma(2, 100 * (RISK + 0.1))
    given = HistGradientBoostingRegressor(loss="quantile", quantile=0.9, max_iter=20, max_depth=3, learning_rate=0.3)
    model = fg.FairRegressor(0.1, model=given, **QUICK).fit(X, amount, sensitive_features=Q)
    at, c = model.certificate_rows_, model.certificate_
    assert model.mu_ > 0 and c.mean_score == pytest.approx(c.baseline_mean_score, rel=0.03)
    assert c.metrics["d2"] == pytest.approx(
        d2_pinball_score(amount[at], model.predict(X.iloc[at]), alpha=0.9), abs=1e-3
    )


@pytest.mark.parametrize(
    ("years", "message"), [(-YEARS, "0 or more"), (YEARS * (CLAIMS == 0), "no rate"), (YEARS[1:], "exposure has 5999")]
)
def test_an_impossible_exposure_is_refused(years, message):
    with pytest.raises(ValueError, match=message):
        fg.FairRegressor(model="trees").fit(X, CLAIMS, sensitive_features=Q, exposure=years)


def test_the_command_takes_an_exposure(tmp_path):
    X.assign(years=YEARS, claims=CLAIMS, group=Q).to_csv(tmp_path / "policies.csv", index=False)
    options = "--target claims --exposure years --sensitive group --bound 0.15 --method retrain"
    assert main(["fit", str(tmp_path / "policies.csv"), *options.split(), "--out", str(tmp_path / "m")]) == 0
    c = json.loads((tmp_path / "m/certificate.json").read_text())
    assert c["has_exposure"] and c["mean_score"] == pytest.approx(CLAIMS.sum() / YEARS.sum(), rel=0.08)
    assert "years" not in json.loads((tmp_path / "m/booster.json").read_text())["columns"]
