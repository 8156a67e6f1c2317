"""Features that each work alone, where they meet."""

import numpy as np
import pandas as pd
import pytest
from routes import Refused, command
from scipy.special import expit
from scipy.stats import ks_2samp

import fairgauss as fg

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")


@pytest.fixture(scope="module")
def people():
    """Men's outcomes are better, through `x`. `u` is as useful, and says nothing of anyone's group."""
    rng = np.random.default_rng(0)
    n = 6000
    sex, age = rng.choice(["f", "m"], n), rng.choice(["young", "old"], n)
    x = rng.normal(size=n) + np.where(sex == "m", 0.7, -0.7) + np.where(age == "old", 0.2, -0.2)
    u = rng.normal(size=n)
    score = expit(x + u)
    return pd.DataFrame({"x": x, "u": u, "sex": sex, "age": age, "score": score, "y": (rng.random(n) < score) * 1})


def fitted(people, rules, **settings):
    model = fg.FairClassifier(rules=rules, random_state=0, **settings)
    held_out = np.arange(len(people)) % 2 == 0
    return model.fit(people[["x", "u"]], people.y, sensitive_features=people[["sex", "age"]], certificate_rows=held_out)


@pytest.mark.slow
def test_the_network_trains_each_rule_under_its_own_criterion(people):
    rules = [fg.Rule("age", 0.15, "equalized_odds"), fg.Rule("sex", 0.1, "score_parity")]
    one, other = (fitted(people, each, max_iter=200).certificate_ for each in (rules, rules[::-1]))
    assert one.status == other.status
    assert one.metrics["accuracy"] == pytest.approx(other.metrics["accuracy"], abs=0.02)
    assert one.metrics["accuracy"] > ((people.u > 0) == people.y).mean() - 0.03


@pytest.mark.slow
def test_a_slack_rule_leaves_a_recall_floor_in_force(people):
    floor = fg.Rule("sex", 0.75, "recall_floor")
    alone = fitted(people, [floor], model="trees").certificate_
    both = fitted(people, [floor, fg.Rule("age", 0.4, "score_parity")], model="trees").certificate_
    assert alone.status == both.status == "met"
    assert both.findings[0].gap == pytest.approx(alone.gap, abs=0.03)


@pytest.fixture(scope="module")
def openings():
    """Each opening has applicants of one sex, so their places are alike, though their scores are far apart."""
    rng = np.random.default_rng(0)
    opening = np.arange(12_000) // 6
    sex = np.where(opening % 2, "f", "m")
    return pd.DataFrame({"opening": opening, "sex": sex, "score": rng.normal(np.where(sex == "m", 62, 50), 5)})


def test_a_rule_on_scores_beside_top_k_uses_the_scores(openings):
    rules = [fg.Rule("sex", 0.8, "demographic_parity_ratio"), fg.Rule("sex", 0.1, "score_parity")]
    certificate = fg.certify(openings.score, openings[["sex"]], rules=rules, top_k=3, lists=openings.opening)
    women, men = (each for _, each in openings.score.groupby(openings.sex))
    assert [finding.gap for finding in certificate.findings] == pytest.approx([1, ks_2samp(women, men).statistic])
    assert certificate.status == "not_met"


def test_a_table_beside_top_k_shows_the_scores(openings):
    audit = fg.audit_predictions(openings.score, openings[["sex"]], top_k=3, lists=openings.opening)
    means = openings.score.groupby(openings.sex).mean()
    assert audit.tables["sex"].mean_score.to_dict() == pytest.approx(means.to_dict())


SEX = np.repeat(["f", "m"], 4000)
IS_HIRED = np.arange(8000) % 20 < np.where(SEX == "f", 1, 3)  # 5% against 15%


@pytest.mark.parametrize(
    ("y_pred", "options", "named"),
    [
        pytest.param(np.where(IS_HIRED, "hired", "rejected"), {}, "pos_label", id="names"),
        pytest.param(np.where(IS_HIRED, "hired", "rejected"), {"pos_label": "hired"}, "pos_label", id="named"),
        pytest.param(1 - IS_HIRED, {"pos_label": 0}, "pos_label", id="pos_label"),
        pytest.param(1 - IS_HIRED, {"lower_is_better": True}, "lower_is_better", id="lower_is_better"),
    ],
)
def test_a_ratio_of_means_is_never_about_the_rejected(y_pred, options, named):
    try:
        certificate = fg.certify(y_pred, SEX, bound=0.8, constraint="mean_ratio", **options)
    except ValueError as refusal:
        assert named in str(refusal) or "mean_ratio" in str(refusal)
    else:
        assert (certificate.status, certificate.gap) == ("not_met", pytest.approx(1 / 3))


def test_a_monitor_quotes_the_rates_that_differ():
    row = np.arange(8000)
    y = row % 2
    decision = row // 2 % 10 < np.where(y == 1, 8, np.where(SEX == "f", 1, 4))
    rule = {"bound": 0.05, "constraint": "equalized_odds", "y_true": y}
    [certified] = fg.certify(decision, SEX, **rule).findings
    [monitored] = fg.monitor(decision, SEX, period=1, **rule).findings
    assert monitored.rate_name == certified.rate_name == "false-positive rate"
    assert monitored.rates == certified.rates == pytest.approx({"f": 0.1, "m": 0.4})


def test_a_subclass_that_names_a_new_rate_gets_it_or_is_refused(people):
    def certify():
        class NegativePredictiveValue(fg.EqualizedOdds):
            name = "negative_predictive_value_parity"
            own_rate = "negative_predictive_value"

        return fg.certify(people.score, people.sex, bound=0.1, constraint=NegativePredictiveValue(), y_true=people.y)

    rejected = people[people.score < 0.5]
    try:
        certificate = certify()
    except (ValueError, TypeError) as refusal:
        assert "own_rate" in str(refusal) or "negative_predictive_value" in str(refusal)
    else:
        assert certificate.gap == pytest.approx(np.ptp((rejected.y == 0).groupby(rejected.sex).mean()))


class WorstErrorRate(fg.Constraint):
    """A rule that a constant model breaks by more than any other."""

    name = "worst_error_rate"
    meaning = "the highest group's error rate"
    criterion = "equalized_odds"
    on_decisions = True

    def gap(self, rows):
        return pd.Series((rows.z[:, 0] >= 0.5) != rows.y).groupby(rows.attribute.group).mean().max()

    def interval(self, rows, confidence):
        radius = np.sqrt(np.log(4 / (1 - confidence)) / 2 / np.bincount(rows.attribute.group).min())
        return self.gap(rows), max(self.gap(rows) - radius, 0), self.gap(rows) + radius


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{"model": "trees"}, {"max_iter": 100}], ids=["trees", "network"])
def test_a_rule_that_nothing_meets_gives_no_model_that_is_worse_on_both_counts(people, settings):
    certificate = fitted(people, [fg.Rule("sex", 0.05, WorstErrorRate())], **settings).certificate_
    assert certificate.status != "met"
    assert certificate.gap < certificate.baseline_gap + 0.02 or certificate.accuracy_given_up < 0.02
    assert "near-constant" not in certificate.verdict


@pytest.mark.parametrize(
    ("kind", "stated", "named"),
    [
        pytest.param(fg.FairClassifier, {"bound": 0.02}, "bound", id="classifier-bound"),
        pytest.param(fg.FairClassifier, {"constraint": "demographic_parity"}, "constraint", id="classifier-constraint"),
        pytest.param(fg.FairRegressor, {"bound": 0.05}, "bound", id="regressor-bound"),
        pytest.param(fg.FairRegressor, {"constraint": "score_parity"}, "constraint", id="regressor-constraint"),
    ],
)
def test_a_stated_default_is_refused_beside_rules(people, kind, stated, named):
    few = people[:300]
    with pytest.raises(ValueError, match=f"rules.*{named}|{named}.*rules"):
        kind(rules=[fg.Rule("sex", 0.3)], model="trees", **stated).fit(few[["x", "u", "sex"]], few.y)


def test_certify_refuses_a_stated_default_beside_rules(people):
    with pytest.raises(ValueError, match="rules.*constraint|constraint.*rules"):
        fg.certify(people.score, people[["sex"]], rules=[fg.Rule("sex", 0.1)], constraint="demographic_parity")


def test_the_monitor_refuses_a_sensitive_column_that_no_rule_names(people, tmp_path):
    people.assign(race=np.where(people.u > 0, "a", "b")).to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "age.toml").write_text('[[rule]]\nattribute = "age"\nbound = 0.2\n')
    options = ["--prediction", "score", "--as-period", 1, "--rules", tmp_path / "age.toml", "--sensitive", "race"]
    with pytest.raises(Refused, match="--sensitive.*--rules|--rules.*--sensitive|race"):
        command("monitor", tmp_path / "rows.csv", *options)


def test_a_table_of_risks_is_about_one_class_throughout(people):
    """A group's mean score and its outcome rate can be no further apart than its calibration error."""
    risk = people.score / 5
    defaulted = (np.random.default_rng(0).random(len(risk)) < risk) * 1
    options = {"y_true": defaulted, "threshold": 0.1, "lower_is_better": True, "pos_label": 0}
    table = fg.audit_predictions(risk, people[["sex"]], **options).tables["sex"]
    assert (table.calibration_error < 0.05).all()
    assert ((table.outcome_rate - table.mean_score).abs() <= table.calibration_error + 1e-9).all()


@pytest.mark.parametrize(
    ("kind", "column", "cause"),
    [
        (fg.FairClassifier, fg.ScoreColumn("points"), "mean_ratio for probabilities"),
        (fg.FairClassifier, fg.ScoreColumn("risk", lower_is_better=True), "mean_ratio.*lower_is_better"),
        (fg.FairRegressor, fg.ScoreColumn("risk", lower_is_better=True), "mean_ratio.*lower_is_better"),
    ],
)
def test_a_fit_keeps_no_ratio_of_means_that_is_not_the_scores_own(kind, column, cause):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"risk": rng.random(1000), "sex": ["f", "m"] * 500}).eval("points = 100 * (1 - risk)")
    with pytest.raises(ValueError, match=cause):
        kind(0.8, "mean_ratio", model=column).fit(X, rng.binomial(1, 1 - X.risk), sensitive_features="sex")


def test_a_quantity_that_is_not_in_bands_can_be_met():
    rng = np.random.default_rng(0)
    certificate = fg.certify(rng.random(500), rng.uniform(18, 80, 500), bound=0.3, constraint="distance_correlation")
    assert certificate.status == "met"
