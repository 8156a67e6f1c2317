"""When no change is needed, fairgauss predicts what the user's model does alone. When one is, it keeps to its remit."""

import copy

import catboost
import lightgbm
import numpy as np
import pandas as pd
import polars
import pytest
import xgboost
from scipy.special import expit
from sklearn import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, StackingClassifier, VotingClassifier, VotingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC

import fairgauss as fg

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")
QUIET = {"random_state": 0, "verbose": False}
FEATURES = ["monthly pay", "debt", "district"]


def applicants(n, seed):
    "The district reveals sex. Nothing reveals the coin, so every model is fair to it."
    rng = np.random.default_rng(seed)
    man = rng.integers(0, 2, n)
    X = pd.DataFrame({"monthly pay": rng.normal(size=n), "debt": rng.normal(size=n), "district": rng.normal(2.5 * man)})
    merit = 2 * X["monthly pay"] - X.debt + 0.7 * X.district - 2.5
    y = np.where(rng.random(n) < expit(merit), "approved", "denied")
    return X, y, pd.Series(np.where(man, "Male", "Female"), name="sex"), rng.integers(0, 2, n)


OLD, OLD_Y, _, _ = applicants(1500, 2)
X, Y, SEX, COIN = applicants(2500, 0)
NEW, NEW_Y, NEW_SEX, _ = applicants(4000, 1)
WEIGHT = np.where(Y == "approved", 1.0, 4.0)


def gap(selected, groups=NEW_SEX):
    return np.ptp(pd.Series(np.asarray(selected)).groupby(np.asarray(groups)).mean())


def scaled(model):
    return make_pipeline(StandardScaler(), model)


def small_catboost(**settings):
    return catboost.CatBoostClassifier(20, depth=3, verbose=0, allow_writing_files=False, thread_count=1, **settings)


PAIR = [("linear", LogisticRegression()), ("bayes", GaussianNB())]
ESTIMATORS = {
    "lightgbm": lightgbm.LGBMClassifier(n_estimators=15, num_leaves=6, scale_pos_weight=3, verbosity=-1),
    "xgboost": xgboost.XGBClassifier(n_estimators=15, max_depth=3, scale_pos_weight=3),
    "catboost": small_catboost(),
    "priors": GaussianNB(priors=[0.1, 0.9]),
    "pipeline": scaled(LogisticRegression(class_weight={"approved": 3, "denied": 1})),
    "margin": LinearSVC(class_weight="balanced"),
    "calibrator": CalibratedClassifierCV(LogisticRegression(), cv=2),
    "calibrated pipeline": CalibratedClassifierCV(scaled(LogisticRegression()), cv=2),
    "search": GridSearchCV(LogisticRegression(), {"fit_intercept": [True, False]}, cv=2),
    "soft vote": VotingClassifier(PAIR, voting="soft"),
    "hard vote": VotingClassifier([*PAIR, ("margin", LinearSVC())]),
    "stack": StackingClassifier(PAIR, cv=2),
    "tuned threshold": TunedThresholdClassifierCV(LogisticRegression(), cv=2),
    "fixed threshold": FixedThresholdClassifier(LogisticRegression(), threshold=0.8),
}


def labels_for(name, y):
    "XGBoost takes only codes. As with the words, the good outcome sorts first."
    return ((y == "denied").astype(int), 0) if name == "xgboost" else (y, "approved")


@pytest.mark.parametrize("form", [pd.DataFrame, polars.from_pandas], ids=["pandas", "polars"])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_fitted_model_that_needs_no_change_predicts_as_it_does_alone(name, form):
    y, positive = labels_for(name, Y)
    alone = clone(ESTIMATORS[name]).fit(form(OLD), labels_for(name, OLD_Y)[0])
    model = fg.FairClassifier(0.2, model=alone, prefit=True, pos_label=positive, **QUIET)
    model.fit(form(X[FEATURES[::-1]].assign(unused=1)), y, sensitive_features=COIN)
    assert model.certificate_.status == "met" and model.mu_ == 0
    assert np.array_equal(model.predict(form(NEW[FEATURES[::-1]].assign(unused=1))), alone.predict(form(NEW)))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_unfitted_model_learns_as_it_would_alone(name):
    y, positive = labels_for(name, Y)
    model = fg.FairClassifier(0.5, model=ESTIMATORS[name], pos_label=positive, confidence=None, **QUIET)
    model.fit(X, y, sensitive_features=COIN)
    train = np.setdiff1d(np.arange(len(X)), model.certificate_rows_)
    alone = clone(ESTIMATORS[name]).fit(X.iloc[train], y[train])
    assert np.array_equal(model.predict(NEW), model.estimator_.predict(NEW))
    assert np.mean(model.predict(NEW) == alone.predict(NEW)) > 0.97  # its own folds follow the rows' order


@pytest.mark.parametrize("name", ["pipeline", "catboost", "margin", "hard vote", "tuned threshold", "fixed threshold"])
def test_a_fitted_model_is_adjusted_around_its_own_cutoff(name):
    alone = clone(ESTIMATORS[name]).fit(OLD, OLD_Y)
    model = fg.FairClassifier(0.03, model=alone, prefit=True, pos_label="approved", confidence=None, **QUIET)
    before = alone.predict(NEW) == "approved"
    after = model.fit(X, Y, sensitive_features=SEX).predict(NEW) == "approved"
    assert gap(before) > 0.1 and gap(after) < 0.07
    assert after.mean() == pytest.approx(before.mean(), abs=0.06)


BOOSTERS = {
    "lightgbm": lambda y: lightgbm.train({"objective": "binary", "verbosity": -1}, lightgbm.Dataset(OLD, y), 15),
    "xgboost": lambda y: xgboost.train({"objective": "binary:logistic"}, xgboost.DMatrix(OLD, y), 15),
}


@pytest.mark.parametrize("form", [pd.DataFrame, polars.from_pandas], ids=["pandas", "polars"])
@pytest.mark.parametrize("name", BOOSTERS)
def test_a_booster_gets_its_columns_by_name(name, form):
    booster = BOOSTERS[name](OLD_Y == "approved")
    alone = booster.predict(xgboost.DMatrix(NEW) if name == "xgboost" else NEW)
    model = fg.FairClassifier(0.2, model=booster, prefit=True, **QUIET)
    model.fit(form(X[FEATURES[::-1]]), Y == "approved", sensitive_features=COIN)
    assert np.allclose(model.predict_proba(form(NEW[FEATURES[::-1]]))[:, 1], alone, atol=1e-6)
    with pytest.raises(ValueError, match="debt"):
        model.fit(form(X.rename(columns={"debt": "age"})), Y == "approved", sensitive_features=COIN)


@pytest.mark.parametrize(
    "name", ["lightgbm", "catboost", "pipeline", "calibrator", "calibrated pipeline", "search", "soft vote", "stack"]
)
def test_weights_reach_the_whole_model(name):
    def mean_probability(weight):
        model = fg.FairClassifier(model=ESTIMATORS[name], pos_label="approved", **QUIET)
        return model.fit(X, Y, sample_weight=weight).predict_proba(NEW)[:, 0].mean()

    repeated = np.repeat(np.arange(len(X)), WEIGHT.astype(int))
    repeated = np.random.default_rng(0).permutation(repeated)
    expected = clone(ESTIMATORS[name]).fit(X.iloc[repeated], Y[repeated]).predict_proba(NEW)[:, 0].mean()
    assert mean_probability(WEIGHT) == pytest.approx(expected, abs=0.015)
    assert mean_probability(None) > expected + 0.05


@pytest.mark.parametrize(
    "given",
    [
        TransformedTargetRegressor(LinearRegression(), func=np.negative, inverse_func=np.negative),
        TransformedTargetRegressor(scaled(LinearRegression()), func=np.negative, inverse_func=np.negative),
        VotingRegressor([("linear", LinearRegression())]),
    ],
)
def test_weights_reach_a_wrapped_regressor(given):
    y = (Y == "approved") * 100.0
    model = fg.FairRegressor(model=given, **QUIET).fit(X, y, sample_weight=WEIGHT)
    assert np.allclose(model.predict(NEW), LinearRegression().fit(X, y, WEIGHT).predict(NEW), atol=1e-3)


@pytest.mark.parametrize(
    "given",
    [
        VotingClassifier([*PAIR, ("near", KNeighborsClassifier())]),
        StackingClassifier(PAIR, KNeighborsClassifier()),
        CalibratedClassifierCV(KNeighborsClassifier()),
    ],
)
def test_weights_that_would_miss_a_part_are_refused(given):
    with pytest.raises(ValueError, match="sample_weight cannot reach"):
        fg.FairClassifier(model=given).fit(X, Y, sensitive_features=COIN, sample_weight=WEIGHT)


def doubled_pay(table):
    return table.with_columns(polars.col("monthly pay") * 2)


@pytest.mark.parametrize("prefit", [False, True])
def test_a_pipeline_written_for_polars_gets_polars(prefit):
    old, table, new = map(polars.from_pandas, (OLD, X, NEW))
    given = make_pipeline(FunctionTransformer(doubled_pay), LogisticRegression())
    given = given.fit(old, OLD_Y) if prefit else given
    model = fg.FairClassifier(0.3, model=given, prefit=prefit, **QUIET).fit(table, Y, sensitive_features=COIN)
    assert np.allclose(model.predict_proba(new), model.estimator_.predict_proba(new), atol=1e-6)


@pytest.mark.parametrize(
    "given",
    [
        xgboost.XGBClassifier(n_estimators=500, early_stopping_rounds=3),
        scaled(xgboost.XGBClassifier(n_estimators=500, early_stopping_rounds=3)),
        lightgbm.LGBMClassifier(n_estimators=500, early_stopping_rounds=3, verbosity=-1),
    ],
)
def test_early_stopping_gets_rows_to_watch(given):
    model = fg.FairClassifier(0.3, model=given, **QUIET).fit(X, Y, sensitive_features=COIN, sample_weight=WEIGHT)
    last = model.estimator_[-1] if hasattr(given, "steps") else model.estimator_
    assert 0 < getattr(last, "best_iteration", getattr(last, "best_iteration_", None)) < 200
    assert model.score(NEW, NEW_Y) > 0.78


def test_catboost_keeps_its_categories():
    table, new = (each.assign(debt=np.where(each.debt > 0, "high", "low")) for each in (X, NEW))
    model = fg.FairClassifier(0.3, model=small_catboost(cat_features=["debt"]), **QUIET)
    model.fit(table, Y, sensitive_features=COIN)
    assert model.estimator_.get_cat_feature_indices() == [1]
    assert np.array_equal(model.predict(new), model.estimator_.predict(new))


MONOTONE = {
    "xgboost": xgboost.XGBClassifier(n_estimators=30, max_depth=3, monotone_constraints=(1, -1, 0)),
    "xgboost by name": xgboost.XGBClassifier(n_estimators=30, monotone_constraints={"monthly pay": 1, "debt": -1}),
    "lightgbm": lightgbm.LGBMClassifier(n_estimators=30, monotone_constraints=[1, -1, 0], verbosity=-1),
    "catboost": small_catboost(monotone_constraints=[1, -1, 0]),
    "pipeline": scaled(HistGradientBoostingClassifier(max_iter=30, monotonic_cst=[1, -1, 0])),
}


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *((name, {}) for name in MONOTONE),
        ("xgboost", {"constraint": "equalized_odds"}),
        ("xgboost", {"constraint": "score_parity"}),
        ("xgboost", {"use_attribute": True}),
        ("xgboost", {"rules": [fg.Rule("sex", 0.03), fg.Rule("sex", 0.1, "equal_opportunity")]}),
    ],
)
def test_nobody_gains_by_getting_worse(name, settings):
    given = copy.deepcopy(MONOTONE[name]).fit(OLD, OLD_Y == "approved")
    model = fg.FairClassifier(model=given, prefit=True, confidence=None, **QUIET, **settings)
    model.fit(X, Y == "approved", sensitive_features=SEX)
    assert model.mu_ > 0 and not {"monthly pay", "debt"} & set(model.certificate_.adjusted_by or ())
    before = model.predict(NEW, sensitive_features=NEW_SEX)
    for step in (0.1, 0.5, 2):
        for worse in (NEW.assign(debt=NEW.debt + step), NEW.assign(**{"monthly pay": NEW["monthly pay"] - step})):
            assert not (model.predict(worse, sensitive_features=NEW_SEX) & ~before).any()


@pytest.mark.parametrize("name", ["xgboost", "lightgbm"])
def test_text_is_not_encoded_under_a_constraint_by_position(name):
    table = X.assign(district=np.where(X.district > 1, "north", "south"))
    with pytest.raises(ValueError, match="would move its constraints"):
        fg.FairClassifier(model=MONOTONE[name]).fit(table, Y == "approved", sensitive_features=SEX)


@pytest.mark.parametrize("drops_it", [False, True])
def test_an_adjustment_sees_only_the_models_columns(drops_it):
    def with_title(table, sex):
        return table.assign(title=np.where(sex == "Male", 1.0, 0.0))

    if drops_it:
        given = make_pipeline(make_column_transformer(("passthrough", FEATURES)), LogisticRegression())
        given.fit(OLD.assign(title=0.0), OLD_Y)
    else:
        given = LogisticRegression().fit(OLD, OLD_Y)
    model = fg.FairClassifier(model=given, prefit=True, confidence=None, **QUIET)
    model.fit(with_title(X, SEX), Y, sensitive_features=SEX)
    assert model.certificate_.adjusted_by == FEATURES
    assert np.array_equal(model.predict_proba(NEW.assign(title=0.0)), model.predict_proba(NEW.assign(title=1.0)))


def test_a_fitted_model_is_first_tested_on_every_row():
    given = LogisticRegression().fit(OLD, OLD_Y)
    model = fg.FairClassifier(0.08, model=given, prefit=True, **QUIET).fit(X, Y, sensitive_features=COIN)
    fifth = fg.certify(given.predict(X[:500]), COIN[:500], bound=0.08)
    assert (fifth.status, model.certificate_.status) == ("undecided", "met")
    assert model.mu_ == 0 and len(model.certificate_rows_) == len(X)


def test_grades_that_need_no_change_stay_whole():
    grades = pd.DataFrame({"grade": np.digitize(X["monthly pay"], np.linspace(-2, 2, 9)) + 1, "debt": X.debt})
    model = fg.FairClassifier(0.2, model=fg.ScoreColumn("grade"), threshold=7, **QUIET)
    model.fit(grades, sensitive_features=COIN)
    assert np.array_equal(model.adjusted_scores(grades), grades.grade)
    assert np.array_equal(model.predict(grades), grades.grade >= 7)


@pytest.mark.parametrize("given", ["trees", None])
def test_a_group_is_found_in_any_spelling_and_a_new_one_is_refused(given):
    model = fg.FairClassifier(
        0.05, model=given, use_attribute=True, max_iter=100 if given is None else None, confidence=None, **QUIET
    )
    model.fit(X, Y, sensitive_features=SEX)
    expected = model.predict(NEW, sensitive_features=NEW_SEX)
    assert np.array_equal(model.predict(NEW, sensitive_features=" " + NEW_SEX.str.lower()), expected)
    with pytest.raises(ValueError, match="'F'"):
        model.predict(NEW, sensitive_features=NEW_SEX.replace("Female", "F"))


def test_decisions_of_0_and_1_have_their_ties_split():
    given = LogisticRegression().fit(OLD, OLD_Y == "approved")
    table, new = (each.assign(decision=given.predict(each).astype(int)) for each in (X, NEW))
    model = fg.FairClassifier(model=fg.ScoreColumn("decision"), use_attribute=True, confidence=None, **QUIET)
    decided = model.fit(table, Y == "approved", sensitive_features=SEX).predict(new, sensitive_features=NEW_SEX)
    assert gap(new.decision) > 0.15 and gap(decided) < 0.05
    assert np.mean(decided == (NEW_Y == "approved")) > 0.8


def test_a_model_may_know_a_class_that_the_rows_lack():
    given = LogisticRegression().fit(OLD, np.where(OLD.debt > 2.2, "referred", OLD_Y))
    model = fg.FairClassifier(0.05, model=given, prefit=True, confidence=None, **QUIET)
    model.fit(X, Y, sensitive_features=SEX)
    assert model.classes_.tolist() == ["approved", "denied", "referred"] and model.predict_proba(NEW).shape[1] == 3
    assert gap(model.predict(NEW) == "approved") < 0.09


@pytest.mark.parametrize("given", ["trees", LogisticRegression()])
def test_one_row_as_a_dict(given):
    model = fg.FairClassifier(0.1, model=given, **QUIET).fit(X, Y, sensitive_features=SEX)
    assert np.array_equal(model.predict_proba(NEW.iloc[0].to_dict()), model.predict_proba(NEW[:1]))
