"""Which test a fit takes, what it holds out, and that the cross-fitted figure is the one that the book defines."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler, TargetEncoder

import fairgauss as fg
from experiments.whole_fits import FEATURES, Design, People, keeps_rules, one_fit
from fairgauss.estimators.adjusting import scoring

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")

PEOPLE = People()
POPULATION = PEOPLE.draw(60_000, seed=99).assign(weight=1.0)
BOOSTER = LGBMClassifier(n_estimators=40, num_leaves=8, verbose=-1, n_jobs=1)


def fit(n=4000, bound=0.07, constraint="demographic_parity", rows=None, arguments=None, **settings):
    rows = PEOPLE.draw(n, seed=0) if rows is None else rows
    settings = {"model": LogisticRegression(), "rules": [fg.Rule("sex", bound, constraint)]} | settings
    model = fg.FairClassifier(random_state=0, verbose=False, **settings)
    return model.fit(rows[FEATURES], rows.y, sensitive_features=rows[["sex"]], **arguments or {})


def held_out_share(model):
    return round(model.split_sizes_["certificate"] / sum(model.split_sizes_.values()), 2)


class Watched(ClassifierMixin, BaseEstimator):
    """Cuts one feature at a place that depends on its training rows, and lists every copy of itself."""

    copies = []

    def __init__(self, instability=0.1):
        self.instability = instability

    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.array([0, 1])
        self.seen_ = frozenset(X.index)
        self.cut_ = 0.4 + self.instability * np.sin(X.x5.sum())
        self.copies.append(self)
        return self

    def predict(self, X):
        return (X.x4 > self.cut_).to_numpy(int)

    def predict_proba(self, X):
        return np.c_[0.9, 0.1] + np.outer(self.predict(X), [-0.8, 0.8]) + np.outer(np.tanh(X.x5) / 20, [-1, 1])


@pytest.mark.parametrize("method", ["adjust", "retrain"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("constraint", ["demographic_parity", "equal_opportunity"])
def test_the_rates_are_the_folds_with_the_final_models_correction(method, weighted, constraint):
    rows = PEOPLE.draw(1500, seed=0)
    rows["y"] = np.random.default_rng(1).binomial(1, np.where(rows.x4 > 0.4, 0.8, 0.2))
    rows["weight"] = rows.weight if weighted else 1.0
    Watched.copies.clear()
    arguments = {"sample_weight": rows.weight} if weighted else {}
    model = fit(rows=rows, bound=0.3, constraint=constraint, model=Watched(), method=method, arguments=arguments)
    assert model.mu_ == 0 and model.certificate_.test == "cross-fitted"

    is_held_out = rows.index.isin(model.certificate_rows_)
    folds = {each.seen_: each for each in Watched.copies if len(each.seen_) < (~is_held_out).sum()}
    votes = pd.DataFrame(
        [np.where(rows.index.isin(seen), np.nan, each.predict(rows)) for seen, each in folds.items()]
    ).T
    assert votes.count(axis=1).tolist() == np.where(is_held_out, 5, 1).tolist()
    rows = rows.assign(vote=votes.mean(axis=1), final=model.predict(rows[FEATURES]), is_held_out=is_held_out)
    expected = {}
    for sex, group in rows[(rows.y == 1) | (constraint == "demographic_parity")].groupby("sex"):
        held = group[group.is_held_out]
        correction = np.average(held.final - held.vote, weights=held.weight)
        assert correction != 0
        expected[str(sex)] = np.average(group.vote, weights=group.weight) + correction
    assert model.certificate_.findings[0].rates == pytest.approx(expected)


@pytest.mark.parametrize(
    "settings",
    [{"model": "trees"}, {"method": "retrain"}, {"model": BOOSTER, "method": "retrain"}, {"use_attribute": True}],
    ids=["trees", "reweighted", "booster", "with the attribute"],
)
def test_all_the_rows_count_and_the_certificate_says_so(settings):
    model = fit(**settings)
    c = model.certificate_
    assert (c.status, c.test, c.n_rows, c.n_held_out) == ("met", "cross-fitted", 4000, len(model.certificate_rows_))
    assert f"on 4,000 rows ({c.n_held_out} rows held out" in c.verdict and "The test is cross-fitted" in c.verdict
    assert c.to_dict()["test"] == "cross-fitted"
    assert keeps_rules(model, POPULATION, [*FEATURES, "sex"])


@pytest.mark.parametrize(
    ("settings", "share"),
    [
        ({"certificate_fraction": 0.2}, 0.2),
        ({"arguments": {"certificate_rows": np.arange(1200)}}, 0.3),
        ({"arguments": {"validation_rows": np.arange(800)}}, 0.4),
        ({"bound": 0.15, "constraint": "score_parity"}, 0.4),
        ({"rules": [fg.Rule("sex", 0.07), fg.Rule("sex", 0.3, "score_parity")]}, 0.5),
        ({"bound": 0.25}, 0.2),
    ],
    ids=["a stated share", "stated rows", "validation rows", "scores", "rates and scores", "a fifth is ample"],
)
def test_the_held_out_rows_alone_are_the_test(settings, share):
    model = fit(**settings)
    c = model.certificate_
    assert (c.test, c.n_held_out, c.n_rows) == ("held-out", None, len(model.certificate_rows_))
    assert f"on {c.n_rows:,} held-out rows" in c.verdict
    assert held_out_share(model) == share


def with_postcodes(n, seed):
    """Most rows have a postcode of their own, whose order follows sex."""
    rows = PEOPLE.draw(n, seed)
    number = np.random.default_rng(seed).integers(10_000, size=n) + 10_000 * rows.sex
    return rows.assign(x5=[f"z{each:05}" for each in number], weight=1.0)


ONE_HOT = OneHotEncoder(handle_unknown="ignore", sparse_output=False)


@pytest.mark.parametrize(
    ("step", "test"),
    [
        (StandardScaler(), "cross-fitted"),
        (ONE_HOT, "cross-fitted"),
        (clone(ONE_HOT).set_params(min_frequency=5), "held-out"),
        (TargetEncoder(), "held-out"),
    ],
    ids=str,
)
def test_a_step_that_remembers_rows_before_a_booster_leaves_none_out_of_fold(step, test):
    rows = PEOPLE.draw(4000, seed=0).round({"x5": 0})
    model = make_pipeline(make_column_transformer((step, ["x5"]), remainder="passthrough"), BOOSTER)
    assert fit(rows=rows, model=model, method="retrain").certificate_.test == test


def test_categories_that_only_training_rows_have_are_not_met():
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    model = make_pipeline(make_column_transformer((encoder, ["x5"]), remainder="passthrough"), BOOSTER)
    model = fit(rows=with_postcodes(5000, seed=0), model=model, method="retrain")
    assert not keeps_rules(model, with_postcodes(30_000, seed=1), FEATURES)
    assert model.certificate_.test == "held-out" and model.certificate_.status != "met"


def test_held_out_rows_that_contradict_the_folds_are_a_doubt():
    class Leaky(Watched):
        """It is fair only to rows that some copy of it has seen."""

        copies = []

        def predict(self, X):
            return np.where(X.index.isin(self.copies[0].seen_), X.x4 > 0, X.x4 + X.x0 / 2 > 0).astype(int)

    rows = PEOPLE.draw(4000, seed=0)
    c = fit(rows=rows.assign(y=(rows.x4 > 0).astype(int)), bound=0.1, model=Leaky(0)).certificate_
    assert (c.test, c.judged_status, c.status) == ("cross-fitted", "met", "undecided")
    assert "The held-out rows alone show a bound to fail" in c.verdict


def test_a_bare_booster_with_many_lone_categories_is_tested_on_held_out_rows():
    rows = PEOPLE.draw(4000, seed=0)
    rows["x0"] = np.where(np.arange(4000) < 200, np.arange(4000), 0).astype(str)
    assert fit(rows=rows, model=BOOSTER, method="retrain").certificate_.test == "held-out"


def test_a_model_that_makes_no_errors_is_met_on_a_table_too_small_for_another():
    rows = PEOPLE.draw(5000, seed=0)
    rows["x4"] += 12 * rows.y
    c = fit(rows=rows, bound=0.04, constraint="equal_opportunity").certificate_
    assert (c.status, c.test) == ("met", "held-out")


def test_a_constraint_of_ones_own_gets_the_usual_fifth():
    class MeanGap(fg.Constraint):
        name, meaning = "mean_gap", "the difference between two groups' mean scores"

        def gap(self, rows):
            return np.ptp(pd.Series(rows.z[:, 0]).groupby(rows.attribute.group).mean())

        def interval(self, rows, confidence):
            return self.gap(rows), 0, self.gap(rows) + 4 * rows.z.std() / len(rows) ** 0.5

    assert held_out_share(fit(bound=0.02, constraint=MeanGap())) == 0.2


def test_the_scorecard_and_the_share_selected_agree_with_the_verdict():
    c = fit(n=1200, bound=0.1).certificate_
    [finding] = c.findings
    assert (c.metrics["parity_gap"], c.baseline_metrics["parity_gap"]) == pytest.approx((c.gap, c.baseline_gap))
    assert c.selected == pytest.approx(sum(finding.rates[sex] * n for sex, n in c.group_sizes.items()) / 1200)


def test_no_prediction_chooses_the_test():
    rows = PEOPLE.draw(4000, seed=0)
    noise = rows.assign(**PEOPLE.draw(4000, seed=1)[FEATURES])
    first, second = (fit(rows=each, bound=0.15, constraint="score_parity") for each in (rows, noise))
    np.testing.assert_array_equal(first.certificate_rows_, second.certificate_rows_)


def test_an_unstable_model_widens_its_own_limits():
    def margin(model):
        c = fit(model=model, confidence=None, bound=0.12).certificate_
        assert c.test == "cross-fitted"
        return c.limit - c.gap

    assert margin(Watched(1.5)) > 1.4 * margin(Watched(0.01))


@pytest.mark.parametrize("settings", [{}, {"method": "retrain"}, {"constraint": "score_parity"}], ids=str)
def test_a_table_too_small_for_any_test_trains_on_its_rows_and_says_what_would_do(settings):
    model = fit(n=800, bound=0.05, **settings)
    c = model.certificate_
    chosen = model.frontier_[model.frontier_.chosen].squeeze()
    assert c.status == "undecided" and held_out_share(model) == 0.1
    assert 0.03 < chosen.gap <= 0.05
    assert f"about {c.table_rows_needed:,} rows" in c.verdict and c.rows_to_decide == c.table_rows_needed > 4000


def test_the_table_that_it_asks_for_is_enough():
    needed = fit(n=800, bound=0.05).certificate_.table_rows_needed
    certificates = [fit(rows=PEOPLE.draw(needed, seed), bound=0.05).certificate_ for seed in range(5)]
    assert [each.status for each in certificates] == ["met"] * 5
    assert all(each.table_rows_needed is None for each in certificates)


def test_a_smaller_held_out_share_never_drops_a_group():
    rows = PEOPLE.draw(800, seed=0)
    rows["sex"] = np.where(np.arange(800) < 35, "x", rows.sex)
    model = fit(rows=rows, bound=0.05)
    assert held_out_share(model) == 0.2 and model.certificate_.small_groups == []


@pytest.mark.parametrize("settings", [{}, {"method": "retrain"}], ids=str)
def test_min_group_size_counts_every_row_of_the_test(settings):
    def with_third_group(rows):
        return rows.assign(sex=np.where(rows.x4 > 1.3, "x", rows.sex))

    rows, population = with_third_group(PEOPLE.draw(4000, seed=0)), with_third_group(POPULATION)
    size = rows.sex.eq("x").sum()
    judged, set_aside = (fit(rows=rows, bound=0.15, min_group_size=least, **settings) for least in (size, size + 1))
    assert (judged.certificate_.status, judged.certificate_.small_groups) == ("met", [])
    assert keeps_rules(judged, population, FEATURES) and not keeps_rules(set_aside, population, FEATURES)
    assert f"Set aside as smaller than {size + 1}: x ({size})" in set_aside.certificate_.verdict


def test_no_size_of_table_is_told_from_groups_that_are_set_aside():
    c = fit(n=2000, min_group_size=1000).certificate_
    assert c.status == "undecided" and c.table_rows_needed is None


@pytest.mark.parametrize("model", ["trees", LogisticRegression()], ids=str)
def test_one_split_serves_a_large_table(model, monkeypatch):
    cross_fitted = fit(n=20_000, bound=0.1, model=model)
    monkeypatch.setattr(scoring, "ONE_SPLIT_ROWS", 10_000)
    split = fit(n=20_000, bound=0.1, model=model)
    assert "quarter" in split.frontier_.measured_on[0] and "cross-fitted" in cross_fitted.frontier_.measured_on[0]
    assert split.certificate_.status == "met" and keeps_rules(split, POPULATION, FEATURES)
    accuracies = [each.score(POPULATION[FEATURES], POPULATION.y) for each in (split, cross_fitted)]
    assert np.ptp(accuracies) < 0.008


def test_a_cross_fitted_certificate_is_saved_and_reported(tmp_path):
    rows = PEOPLE.draw(4000, seed=0)
    model = fit(rows=rows, model=BOOSTER)
    model.save(tmp_path / "model.fairgauss")
    loaded = fg.load(tmp_path / "model.fairgauss")
    assert loaded.certificate_ == model.certificate_
    page = fg.render_report(loaded, rows[FEATURES], rows.y, sensitive_features=rows[["sex"]])
    assert "Cross-fitted, on all the rows" in page and "The verdict also counts the training rows" in page


@pytest.mark.slow
def test_whole_fits_are_mostly_met_and_seldom_wrongly():
    design = Design(3000, [fg.Rule("sex", 0.08)], settings={"model": LogisticRegression()})
    counts = pd.DataFrame([one_fit(design, seed) for seed in range(40)]).sum()
    assert counts.cross_fitted == 40 and counts.met >= 36
    assert counts.wrongly_met <= 4  # at 5%, five or more happen one time in twenty
