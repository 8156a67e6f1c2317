"""Adjusted scores keep every kind of rule on new rows, as counted without fairgauss."""

import warnings

import fairlearn.metrics
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from scipy.stats import ks_2samp, spearmanr
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

import fairgauss as fg
from fairgauss.postprocessing.decision_shift import DecisionShift

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")
AIMED = {"model": "trees", "confidence": None, "random_state": 0, "verbose": False}


def people(n, seed, groups=2):
    """Skill is fair. The district says much about the group, and shifts the outcome."""
    rng = np.random.default_rng(seed)
    q = rng.integers(0, groups, n)
    district = rng.normal(3 * q)
    X = pd.DataFrame({"skill": rng.normal(size=n), "district": district, "job": rng.choice(["cook", "pilot"], n)})
    merit = 2 * X.skill + 0.7 * (district - district.mean()) / (groups - 1) + (X.job == "pilot") - 0.5
    return X, rng.binomial(1, expit(merit)), q, merit.to_numpy()


X, Y, Q, MERIT = people(12_500, 0)
NEW_X, NEW_Y, NEW_Q, NEW_MERIT = people(30_000, 1)


def rate_gap(decided, q, weight=None):
    weight = np.ones(len(q)) if weight is None else weight
    return np.ptp([np.average(decided[q == g], weights=weight[q == g]) for g in np.unique(q)])


@pytest.mark.parametrize(
    ("constraint", "bound"),
    [
        ("demographic_parity_difference", 0.05),
        ("equalized_odds_difference", 0.06),
        ("equal_opportunity_difference", 0.05),
        ("demographic_parity_ratio", 0.85),
        ("equal_opportunity_ratio", 0.92),
    ],
)
def test_a_rule_on_decisions_holds_near_its_bound(constraint, bound):
    model = fg.FairClassifier(bound, constraint.removesuffix("_difference"), **AIMED).fit(X, Y, sensitive_features=Q)
    decided = model.predict(NEW_X)
    probability = model.predict_proba(NEW_X)[:, 1]
    assert getattr(fairlearn.metrics, constraint)(NEW_Y, decided, sensitive_features=NEW_Q) == pytest.approx(
        bound, abs=0.035
    )
    assert abs(model.certificate_.baseline_gap - bound) > 0.07
    assert np.array_equal(decided, probability >= model.threshold_)
    assert log_loss(NEW_Y, probability) < log_loss(NEW_Y, expit(NEW_MERIT)) + 0.06


def test_met_is_true_on_new_rows():
    model = fg.FairClassifier(0.08, **AIMED | {"confidence": 0.95}).fit(X, Y, sensitive_features=Q)
    assert model.certificate_.status == "met" and rate_gap(model.predict(NEW_X), NEW_Q) < 0.08
    assert "inferred from the other columns" in model.certificate_.verdict


def test_the_certificate_rows_play_no_part_in_an_aimed_fit():
    held_out = np.arange(len(Y)) < 2500
    models = [
        fg.FairClassifier(0.05, **AIMED).fit(X, y, sensitive_features=Q, certificate_rows=held_out)
        for y in (Y, np.where(held_out, 1 - Y, Y))
    ]
    assert np.array_equal(*(model.predict_proba(NEW_X[:500]) for model in models))
    decided = models[0].predict(X[held_out])
    assert models[0].certificate_.gap == pytest.approx(rate_gap(decided, Q[held_out]))


def test_score_parity_holds_at_every_threshold():
    model = fg.FairClassifier(0.05, "score_parity", **AIMED).fit(X, Y, sensitive_features=Q)
    score = model.predict_proba(NEW_X)[:, 1]
    assert ks_2samp(score[NEW_Q == 0], score[NEW_Q == 1]).statistic < 0.075 < 0.2 < model.certificate_.baseline_gap
    assert roc_auc_score(NEW_Y, score) > 0.82


@pytest.mark.parametrize("cut", [{"selection_rate": 0.3}, {"threshold": 0.8}])
def test_a_cutoff_and_a_named_class(cut):
    y = np.where(Y, "approved", "denied")
    model = fg.FairClassifier(0.8, "demographic_parity_ratio", pos_label="approved", **cut, **AIMED)
    approved = model.fit(X, y, sensitive_features=Q).predict(NEW_X) == "approved"
    assert np.array_equal(approved, model.predict_proba(NEW_X)[:, 0] >= model.threshold_)
    assert approved[NEW_Q == 0].mean() / approved[NEW_Q == 1].mean() == pytest.approx(0.8, abs=0.06)
    assert NEW_Y[approved].mean() > 0.85
    assert approved.mean() == pytest.approx(0.3, abs=0.015) if "selection_rate" in cut else model.threshold_ == 0.8


STALLS = pytest.mark.xfail(reason="Scaling three shifted probabilities to sum to 1 leaves a KS gap of about 0.09")


@pytest.mark.parametrize(
    ("constraint", "bound"),
    [
        ("demographic_parity", 0.06),
        ("equal_opportunity", 0.06),
        ("score_parity", 0.12),
        pytest.param("score_parity", 0.06, marks=STALLS),
    ],
)
@pytest.mark.slow
def test_three_classes(constraint, bound):
    y, new_y = (np.digitize(m + np.random.default_rng(2).logistic(size=len(m)), [-1, 1]) for m in (MERIT, NEW_MERIT))
    model = fg.FairClassifier(bound, constraint, **AIMED).fit(X, y, sensitive_features=Q)
    probabilities = model.predict_proba(NEW_X)
    decided = model.predict(NEW_X)
    assert np.array_equal(decided, probabilities.argmax(axis=1)) and np.allclose(probabilities.sum(axis=1), 1)
    gaps = {
        "demographic_parity": lambda k: rate_gap(decided == k, NEW_Q),
        "equal_opportunity": lambda k: rate_gap(decided[new_y == k] == k, NEW_Q[new_y == k]),
        "score_parity": lambda k: ks_2samp(probabilities[NEW_Q == 0, k], probabilities[NEW_Q == 1, k]).statistic,
    }
    assert max(map(gaps[constraint], range(3))) < bound + 0.04 < model.certificate_.baseline_gap
    assert np.mean(decided == new_y) > 0.6


ALL_SURE = pytest.mark.xfail(
    reason="Scores that are all 0 or 1 leave the choice to the proxy's noise: the ratio is 0.73"
)


@pytest.mark.parametrize("noise", [1, pytest.param(0, marks=ALL_SURE)])
@pytest.mark.slow
def test_one_of_three_classes_against_the_rest(noise):
    y = np.array(["c", "b", "a"])[np.digitize(MERIT + np.random.default_rng(2).logistic(0, noise, len(X)), [-1, 1])]
    model = fg.FairClassifier(0.8, "demographic_parity_ratio", pos_label="a", **AIMED).fit(X, y, sensitive_features=Q)
    top = model.predict(NEW_X) == "a"
    assert top[NEW_Q == 0].mean() / top[NEW_Q == 1].mean() == pytest.approx(0.8, abs=0.06)


def test_four_groups_with_a_tiny_one_and_many_unknown():
    (X, y, q, _), (new_X, _, new_q, _) = people(16_000, 0, 4), people(30_000, 1, 4)
    known = np.where(np.arange(len(q)) % 2, q.astype(str), None)
    known[:20] = "tiny"
    model = fg.FairClassifier(0.05, **AIMED).fit(X, y, sensitive_features=known)
    assert rate_gap(model.predict(new_X), new_q) < 0.09 < 0.2 < model.certificate_.baseline_gap
    assert model.certificate_.small_groups == ["tiny"] and model.certificate_.status == "undecided"


def test_weights_set_the_population_that_is_balanced():
    weight, new_weight = (np.where((x.job == "pilot") == (q == 0), 6.0, 1) for x, q in ((X, Q), (NEW_X, NEW_Q)))
    decided = fg.FairClassifier(0.05, **AIMED).fit(X, Y, sensitive_features=Q, sample_weight=weight).predict(NEW_X)
    assert rate_gap(decided, NEW_Q, new_weight) < 0.085 < rate_gap(decided, NEW_Q)


def test_clusters_stay_out_of_their_own_folds():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(300), 10)
    X, y = rng.normal(size=(300, 3))[person], rng.integers(0, 2, 300)[person]
    model = fg.FairClassifier(0.5, **AIMED).fit(X, y, sensitive_features=person % 2, clusters=person)
    assert model.frontier_.accuracy.max() < 0.65 and model.certificate_.n_clusters == 300


def test_named_validation_rows_rank_the_candidates():
    rows = np.arange(3000)
    model = fg.FairClassifier(0.05, **AIMED).fit(X, Y, sensitive_features=Q, validation_rows=rows)
    assert model.frontier_.query("chosen").gap.item() == pytest.approx(rate_gap(model.predict(X[:3000]), Q[:3000]))


def test_regression_matches_spreads_in_any_units():
    y = 1e6 + 1e4 * X.skill * (1 + 2 * Q)
    model = fg.FairRegressor(0.05, **AIMED).fit(X.assign(q=Q), y, sensitive_features=Q)
    z = model.predict(NEW_X.assign(q=NEW_Q))
    assert ks_2samp(z[NEW_Q == 0], z[NEW_Q == 1]).statistic < 0.07
    assert (
        model.score(NEW_X.assign(q=NEW_Q), 1e6 + 1e4 * NEW_X.skill * (1 + 2 * NEW_Q)) > 0.8
    )  # one spread of 2 gives 0.8


def test_groups_whose_predictions_lie_far_apart():
    model = fg.FairRegressor(0.05, use_attribute=True, **AIMED | {"model": fg.ScoreColumn("e")})
    table, new = (pd.DataFrame({"e": x.skill + 10 * q, "q": q}) for x, q in ((X, Q), (NEW_X, NEW_Q)))
    z = model.fit(table, sensitive_features="q").predict(new)
    assert ks_2samp(z[NEW_Q == 0], z[NEW_Q == 1]).statistic < 0.08
    assert all(spearmanr(z[g == NEW_Q], NEW_X.skill[g == NEW_Q]).statistic > 0.99 for g in (0, 1))


@pytest.mark.parametrize("use_attribute", [False, True])
def test_a_quantity(use_attribute):
    (X, y, q, _), new = fg.make_quadratic(4000), fg.make_quadratic(4000, seed=1)
    model = fg.FairRegressor(0.1, use_attribute=use_attribute, **AIMED).fit(X, y, sensitive_features=q)
    z = model.predict(new.X, sensitive_features=new.q)
    assert fg.distance_correlation(z, new.q) < 0.13 < 0.3 < model.certificate_.baseline_gap
    assert np.mean((z - new.y) ** 2) < np.mean((new.signal - new.y) ** 2)  # the best that is wholly independent


def test_a_quantity_beside_groups():
    q, new_q = (pd.DataFrame({"group": g, "age": x.skill + x.district / 3}) for x, g in ((X, Q), (NEW_X, NEW_Q)))
    model = fg.FairClassifier(0.3, **AIMED | {"model": LogisticRegression()}).fit(
        X[:7000], Y[:7000], sensitive_features=q[:7000]
    )
    assert set(model.certificate_.gaps_by_attribute) == {"group", "age"}
    bands = np.digitize(new_q.age, model.certificate_.findings[0].parts[-1].bands["age"])
    assert rate_gap(model.predict(NEW_X), bands) < 0.34 < model.certificate_.baseline_gap


@pytest.fixture(scope="module")
def compas():
    table = fg.load_compas().query("race in ['African-American', 'Caucasian']")
    return table.drop(columns="two_year_recid"), table.two_year_recid


def test_with_weak_proxies_the_attribute_itself_keeps_more_accuracy(compas):
    blind, aware = (
        fg.FairClassifier(use_attribute=uses, **AIMED).fit(*compas, sensitive_features="race").certificate_
        for uses in (False, True)
    )
    assert aware.metrics["accuracy"] > blind.metrics["accuracy"] + 0.04
    assert aware.attribute_is_input and not aware.infers_attribute and not blind.attribute_is_input


@pytest.mark.parametrize("settings", [{}, {"constraint": "equalized_odds"}, {"model": None, "max_iter": 100}])
def test_a_model_that_uses_the_attribute_asks_for_it(compas, settings):
    X, y = compas
    model = fg.FairClassifier(0.1, use_attribute=True, **AIMED | settings).fit(X, y, sensitive_features="race")
    features = X.drop(columns="race")
    assert np.array_equal(model.predict(X), model.predict(features, sensitive_features=X.race.to_numpy()))
    assert np.mean(model.predict(X) != model.predict(X.assign(race="Caucasian"))) > 0.02
    with pytest.raises(ValueError, match="needs sensitive_features"):
        model.predict(features)
    with pytest.warns(fg.FairGaussWarning, match="missing in 1 of 2"):
        model.predict(features[:2], sensitive_features=["Caucasian", None])


def test_a_model_within_the_bound_is_left_as_it_is():
    model = fg.FairClassifier(0.5, **AIMED).fit(X[:2000], Y[:2000], sensitive_features=Q[:2000])
    assert model.mu_ == 0 and model.certificate_.accuracy_given_up == 0


def test_a_target_that_is_the_attribute_collapses_and_says_so(tmp_path):
    model = fg.FairClassifier(0.01, **AIMED).fit(np.c_[Q, X.skill][:3000], Q[:3000], sensitive_features=Q[:3000])
    assert model.certificate_.collapsed
    model.save(tmp_path / "model")
    assert np.array_equal(fg.load(tmp_path / "model").predict([[0, 1.0]]), model.predict([[0, 1.0]]))


@pytest.mark.parametrize("model", ["trees", None])
def test_a_small_noisy_table_is_learnt_about_as_well_as_by_logistic_regression(model):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 20))
    y = rng.binomial(1, expit(X[:, :4].sum(axis=1) / 2 - 1))
    fair = fg.FairClassifier(0.5, **AIMED | {"model": model}).fit(
        X[:1000], y[:1000], sensitive_features=X[:1000, 9] > 0
    )
    linear = LogisticRegression().fit(X[:1000], y[:1000], np.full(1000, 0.1))
    ours, theirs = (log_loss(y[1000:], each.predict_proba(X[1000:])) for each in (fair, linear))
    assert ours < theirs + 0.05 and not fair.certificate_.collapsed


@pytest.mark.parametrize("seed", range(5))
def test_shifted_probabilities_always_give_the_rules_decision(seed):
    rng = np.random.default_rng(seed)
    e, h = softmax(3 * rng.normal(size=(500, 4)), axis=1), rng.normal(size=(500, 2))
    theta = rng.normal(0, 0.4, (1, 3, 4))
    with warnings.catch_warnings(action="error"):
        p = DecisionShift(np.ones(4), np.eye(4), theta)(np.c_[e, h])
    assert np.array_equal(p.argmax(axis=1), (e - np.c_[h, np.ones(500)] @ theta[0]).argmax(axis=1))
    assert p.min() > 0 and np.allclose(p.sum(axis=1), 1)
