"""A verdict is about the user's own rule. Each expected value is a count by hand, or known from the construction."""

import json
import warnings

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

import fairgauss as fg

RATIO = {"constraint": "demographic_parity_ratio", "bound": 0.8}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def no_warning():
    with warnings.catch_warnings(action="error", category=fg.FairGaussWarning):
        yield


def loans(approved, denied, copies=1):
    """Of ten deserving rows in each group, nine and four are approved. Every other row is denied."""
    y = np.tile([approved] * 10 + [denied] * 10, 2)
    decided = np.where(np.isin(np.arange(40), [*range(9), *range(20, 24)]), approved, denied)
    return (np.tile(column, copies) for column in (y, decided, np.repeat(["a", "b"], 20)))


@pytest.mark.parametrize("constraint", ["demographic_parity", "score_parity", "distance_correlation"])
def test_a_quantity_beside_a_category_cannot_hide_it(constraint, rng):
    q = pd.DataFrame({"age": rng.uniform(18, 80, 8000), "sex": rng.choice(["f", "m"], 8000)})
    by_sex, by_age = (rng.random(8000) < 0.3 + 0.28 * favoured for favoured in (q.sex == "m", q.age > 50))
    certificate = fg.certify(by_sex, q, bound=0.15, constraint=constraint)
    assert certificate.status == "not_met" and certificate.gaps_by_attribute["sex"] == pytest.approx(0.28, abs=0.03)
    assert fg.certify(by_age, q, bound=0.15, constraint=constraint).status == "not_met"
    assert fg.certify(rng.random(8000) < 0.3, q, bound=0.15, constraint=constraint).status == "met"


def test_a_quantity_in_large_units_cannot_hide_another(rng):
    q = pd.DataFrame({"income": rng.normal(5e4, 1e4, 4000), "height": rng.normal(1.7, 0.1, 4000)})
    assert fg.certify(q.height, q, bound=0.2, constraint="score_parity").gap == pytest.approx(1)


def test_codes_for_districts(rng):
    district = pd.Series(np.arange(24_000) % 24, name="district")
    decided = rng.random(24_000) < 0.2 + 0.44 * (district % 2)
    rates = decided.groupby(district).mean()
    with warnings.catch_warnings(action="error"):
        for q, kinds in [
            (district, "category"),
            (district, {"district": "category"}),
            (district.astype("category"), None),
        ]:
            certificate = fg.certify(decided, q, bound=0.1, attribute_kinds=kinds)
            assert certificate.status == "not_met" and certificate.gap == pytest.approx(rates.max() - rates.min())
        assert fg.certify(decided, district % 3, bound=0.1, attribute_kinds="quantity").findings[0].bands == {
            "district": [1, 2]
        }


@pytest.mark.parametrize(("approved", "denied"), [("approved", "denied"), (1, 2), (0, 1), ("no", "yes"), (False, True)])
def test_pos_label_names_the_class(approved, denied, no_warning):
    y, decided, q = loans(approved, denied, copies=10)
    scores = np.where(decided == approved, 0.9, 0.1)
    for y_pred in (decided, scores, np.c_[scores, 1 - scores]):
        assert fg.equal_opportunity_difference(y, y_pred, q, pos_label=approved) == pytest.approx(0.5)
        assert fg.equal_opportunity_ratio(y, y_pred, q, pos_label=approved) == pytest.approx(4 / 9)
        assert fg.group_table(y_pred, q, y, pos_label=approved).true_positive_rate.tolist() == [0.9, 0.4]
        certificate = fg.certify(y_pred, q, y_true=y, bound=0.1, constraint="equal_opportunity", pos_label=approved)
        assert certificate.status == "not_met" and certificate.gap == pytest.approx(0.5)
        assert f"positive class is '{approved}'" in certificate.verdict


def test_a_table_names_its_positive_class():
    _, decided, q = loans("approved", "denied", copies=10)
    assert "approved" in fg.group_table(decided, q, pos_label="approved").to_string()


@pytest.mark.parametrize("pair", [(1, 0), (1, -1), ("yes", "no"), ("Yes", "no"), (True, False), ("TRUE", "FALSE")])
def test_a_plain_pair_needs_no_pos_label(pair, no_warning):
    assert fg.equal_opportunity_difference(*loans(*pair)) == pytest.approx(0.5)


def test_one_class_against_the_rest(no_warning):
    grades, q = np.tile(list("aabc" + "abcc"), 50), np.tile(np.repeat([0, 1], 4), 50)
    assert fg.demographic_parity_ratio(grades, q, pos_label="a") == 0.5
    assert fg.certify(grades, q, pos_label="b", bound=0.2).gap == 0


@pytest.mark.parametrize(
    ("y_true", "y_pred", "message"),
    [
        (["good", "bad"], ["Y", "N"], r"\['bad', 'good'\].*\['N', 'Y'\]"),
        (["hired", "out"], ["Hired", "out"], r"\['hired', 'out'\].*\['Hired', 'out'\]"),
        ([2, 1], [1, 0], r"\[1, 2\].*\[0, 1\]"),
        ([1, 0], [2, 1], r"\[0, 1\].*\[1, 2\]"),
    ],
)
def test_classes_that_are_named_differently_are_refused(y_true, y_pred, message):
    y_true, y_pred, q = y_true * 40, y_pred * 40, [0, 0, 1, 1] * 20
    for measure in (
        lambda: fg.equalized_odds_difference(y_true, y_pred, q),
        lambda: fg.equalized_odds_difference(y_true, y_pred, q, threshold=None),
        lambda: fg.group_table(y_pred, q, y_true),
        lambda: fg.certify(y_pred, q, y_true=y_true, bound=0.1),
    ):
        with pytest.raises(ValueError, match=message):
            measure()


@pytest.mark.parametrize("decided_as", [("no", "yes"), ("N", "Y"), ("FALSE", "TRUE")])
@pytest.mark.parametrize("observed_as", [(0, 1), (False, True), ("No", "Yes"), (-1, 1)])
def test_two_plain_pairs_name_the_same_classes(decided_as, observed_as):
    d, y, q = np.random.default_rng(0).integers(2, size=(3, 400))
    y_pred, y_true = np.take(decided_as, d), np.take(observed_as, y)
    for positive, named in [(1, None), (0, decided_as[0]), (0, observed_as[0])]:
        recalls = pd.Series(d == positive)[y == positive].groupby(q[y == positive]).mean()
        assert fg.equal_opportunity_difference(y_true, y_pred, q, pos_label=named) == pytest.approx(np.ptp(recalls))


@pytest.mark.parametrize(
    "narrow",
    [
        np.float32,
        np.float16,
        lambda x: pd.Series(x, dtype="float32"),
        lambda x: pd.Series(x, dtype="Float32"),
        jnp.array,
    ],
)
@pytest.mark.parametrize("threshold", [0.7, 0.1, 0.9])
def test_scores_on_the_threshold_count_in_any_precision(narrow, threshold):
    scores, q = narrow([threshold, threshold, threshold, 0.01] * 20), [0, 0, 1, 1] * 20
    assert fg.group_table(scores, q, threshold=threshold).selection_rate.tolist() == [1, 0.5]
    assert fg.certify(scores, q, bound=0.1, threshold=threshold).gap == 0.5


@pytest.mark.parametrize("nobody", [0, 0.0, False, "no"])
@pytest.mark.parametrize("threshold", [{}, {"threshold": None}])
def test_no_positive_prediction_is_a_selection_rate_of_zero(nobody, threshold):
    assert fg.group_table([nobody] * 4, [0, 0, 1, 1], **threshold).selection_rate.tolist() == [0, 0]


def test_a_scorer_routes_the_attribute_through_a_grid_search():
    X, income, q, _ = fg.make_linear(1000)
    y, folds = np.where(income > 1, "approved", "denied"), [(np.arange(500), np.arange(500, 1000))]
    scoring = {
        "gap": fg.fairness_scorer(fg.demographic_parity_difference),
        "ratio": fg.fairness_scorer(fg.demographic_parity_ratio, selection_rate=0.6, pos_label="approved"),
    }
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(
            LogisticRegression(), {"tol": [1e-4]}, scoring=scoring, cv=folds, refit=False, error_score="raise"
        )
        results = search.fit(X, y, sensitive_features=q).cv_results_
    p = LogisticRegression().fit(X[:500], y[:500]).predict_proba(X[500:])[:, 0]
    half, top = (pd.Series(p >= cutoff).groupby(q[500:]).mean() for cutoff in (0.5, np.sort(p)[-300]))
    assert results["mean_test_gap"] == pytest.approx(half.min() - half.max())
    assert results["mean_test_ratio"] == pytest.approx(top.min() / top.max())


def test_copies_of_a_row_add_no_evidence(rng):
    decided, q = rng.random(200) < 0.5, np.arange(200) % 2
    alone = fg.certify(decided, q, bound=0.1)
    copied = fg.certify(decided.repeat(50), q.repeat(50), bound=0.1, clusters=np.arange(200).repeat(50))
    assert copied.limit == pytest.approx(alone.limit, abs=0.003) and "200 clusters" in copied.verdict
    options = {"clusters": np.arange(200).repeat(50), "n_resamples": 200}
    _, _, high = fg.bootstrap_interval(fg.demographic_parity_difference, decided.repeat(50), q.repeat(50), **options)
    assert high == pytest.approx(alone.interval[1], abs=0.04)


def test_only_the_proportions_of_weights_matter(rng):
    score, q, w = rng.random(2000), np.arange(2000) % 2, rng.lognormal(size=2000)
    small, large, equal, plain = (
        fg.certify(score, q, bound=0.1, sample_weight=v) for v in (w, 1e6 * w, 0 * w + 9, None)
    )
    rates = [np.average(score[q == g] >= 0.5, weights=w[q == g]) for g in (0, 1)]
    assert small.gap == pytest.approx(np.ptp(rates)) and small.limit == pytest.approx(large.limit)
    assert equal.limit == pytest.approx(plain.limit)
    assert small.limit - small.gap > 1.4 * (plain.limit - plain.gap)


def test_many_rows_decide_a_continuous_attribute(rng):
    certificate = fg.certify(rng.random(200_000), rng.normal(size=200_000), bound=0.02)
    assert (certificate.status, certificate.n_rows) == ("met", 200_000)


def test_a_tiny_group_is_named_and_the_rest_are_judged(rng):
    q = np.repeat(["a", "b", "tiny"], [4000, 4000, 8])
    decided = (rng.random(8008) < 0.3) | (q == "tiny")
    with pytest.warns(fg.FairGaussWarning, match=r"tiny \(8\).*min_group_size"):
        certificate = fg.certify(decided, q, bound=0.05)
    assert (certificate.status, certificate.judged_status) == ("undecided", "met") and certificate.interval[1] < 0.06
    assert "tiny (8)" in certificate.verdict and "holds among the other groups" in certificate.verdict
    assert certificate.rows_to_decide == 31_000  # 30 / 8 times the rows, rounded up
    set_aside = fg.certify(decided, q, bound=0.05, min_group_size=10)
    assert set_aside.status == "met" and "tiny (8)" in set_aside.verdict
    assert fg.certify(decided, q, bound=0.05, min_group_size=5).status == "not_met"
    assert fg.certify(decided, q, bound=0.5, min_group_size=5000).status == "undecided"
    with pytest.warns(fg.FairGaussWarning, match="left out: 'tiny'"):
        assert fg.demographic_parity_difference(decided, q, min_group_size=10) == pytest.approx(certificate.gap)


def test_no_absurd_number_of_rows_is_asked_for():
    rank, q = np.arange(20_000) // 2, np.arange(20_000) % 2
    certificate = fg.certify(rank < 3000 + 499 * q, q, bound=0.05)
    assert (certificate.status, certificate.rows_to_decide) == (
        "undecided",
        None,
    ) and "hundred times" in certificate.verdict


@pytest.mark.parametrize("options", [{"selection_rate": 0.3}, {"constraint": "distance_correlation"}])
def test_a_higher_confidence_widens_the_interval_or_is_refused(options, rng):
    score, q = rng.random(2000), np.arange(2000) % 2
    usual, extreme = (fg.certify(score, q, bound=0.1, confidence=c, **options) for c in (0.99, 0.999999))
    assert (extreme.limit - extreme.gap) / (usual.limit - usual.gap) == pytest.approx(4.753 / 2.326, rel=0.05)
    assert "99.9999%" in extreme.verdict
    with pytest.raises(ValueError, match="n_resamples of at least 1,000,000"):
        fg.bootstrap_interval(fg.distance_correlation, score, q, confidence=0.999999)


def test_a_constant_model_is_called_collapsed():
    for constraint in ("demographic_parity", "score_parity"):
        verdict = fg.certify(np.zeros(2000), np.arange(2000) % 2, bound=0.1, constraint=constraint).verdict
        assert verdict.startswith("The bound of 0.1 is met, with 95% confidence, but the model has collapsed.")
    with pytest.warns(fg.FairGaussWarning, match="Nobody is selected"):
        assert fg.certify(np.zeros(2000), np.arange(2000) % 2, **RATIO).status == "undecided"


def test_ties_at_the_cutoff_are_kept_together_and_stated():
    decile, q = np.arange(4000) // 2 % 4, np.arange(4000) % 2
    with pytest.warns(fg.FairGaussWarning, match="25.0% are selected, not 30%"):
        certificate = fg.certify(decile, q, selection_rate=0.3, **RATIO)
    assert (certificate.threshold, certificate.selected, certificate.gap) == (3, 0.25, 1)
    assert "tied scores" in json.loads(json.dumps(certificate.to_dict()))["verdict"]


def test_whole_scores_do_not_pass_for_classes():
    """Every decile is within 0.1 between the groups, yet the top five are 0.5 apart."""
    decile, q = np.r_[np.arange(5000) % 10, 5 + np.arange(5000) % 5], np.repeat([0, 1], 5000)
    with pytest.raises(ValueError, match="could be scores or classes"):
        fg.certify(decile, q, bound=0.2)
    with pytest.raises(ValueError, match="Pass threshold or selection_rate"):
        fg.certify(decile, q, y_true=decile > 2, bound=0.2, constraint="equal_opportunity")
    assert fg.certify(decile, q, bound=0.2, threshold=5).gap == 0.5
    with pytest.warns(fg.FairGaussWarning, match="cutoff plays no part"):
        fg.certify(decile, q, bound=0.2, threshold=5, constraint="score_parity")


def test_certify_imports_no_keras(run):
    script = "import sys, fairgauss as fg; fg.certify([0, 1] * 99, [0, 0, 1] * 66, bound=0.5); print(*sys.modules)"
    assert not {"keras", "jax"} & set(run("python", "-c", script).stdout.split())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sample_weight": [-1, 1] * 50}, "sample_weight must be non-negative"),
        ({"sample_weight": [0] * 100}, "not all zero"),
        ({"sample_weight": [1, 0] * 50}, "single group"),
        ({"y_true": ["yes", "no"] * 50, "pos_label": "approved"}, "pos_label='approved' is not among"),
        ({"threshold": 0.5, "selection_rate": 0.3}, "threshold or selection_rate, not both"),
        ({"selection_rate": 30}, "selection_rate must be"),
        ({"constraint": "demographic_parity_ratio", "bound": None}, "a ratio or a floor needs its own"),
        ({"constraint": "equalized_odds"}, "needs the true labels"),
        ({"y_pred": np.linspace(300, 850, 100)}, "not a probability"),
        ({"y_pred": ["a", "b"] * 50, "selection_rate": 0.3}, "needs scores"),
        ({"y_pred": ["a", "b", "c", "d"] * 25, **RATIO}, "needs one positive class"),
        ({"clusters": [None] + [1] * 99}, "clusters is missing in row 0"),
        ({"clusters": [1, 2]}, "lengths do not match"),
        ({"attribute_kinds": {"age": "category"}}, "A column in attribute_kinds"),
        ({"attribute_kinds": "quantity"}, "must hold finite numbers"),
        ({"min_group_size": 0}, "min_group_size must be"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    arguments = {"y_pred": np.linspace(0, 1, 100), "sensitive_features": ["f", "m"] * 50, "bound": 0.1}
    with pytest.raises(ValueError, match=message):
        fg.certify(**arguments | change)
