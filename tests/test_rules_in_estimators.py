"""The user's rule in the estimators. A quick learner serves where the network would add nothing."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import fairgauss as fg
from experiments.learners import Leaning

QUICK = {"max_iter": 200, "batch_size": 256, "random_state": 0, "verbose": False}


def applicants(n=20_000, seed=0):
    rng = np.random.default_rng(seed)
    sex = rng.choice(["f", "m"], n)
    X = pd.DataFrame({"skill": rng.normal(size=n), "proxy": rng.normal(np.where(sex == "m", 1, -1), 0.5), "sex": sex})
    return X, np.where(rng.random(n) < expit(2 * (X.skill + X.proxy)), "approved", "denied")


def fit(*settings, n=20_000, arguments=None, **options):
    model = fg.FairClassifier(*settings, **{"model": Leaning(), "pos_label": "approved", "random_state": 0} | options)
    return model.fit(*applicants(n), sensitive_features="sex", **arguments or {})


def rates(model, X):
    return pd.Series(model.predict(X) == "approved").groupby(X.sex.to_numpy()).mean()


def test_the_default_is_met_and_none_aims_at_the_bound():
    sure, bold = fit(0.1), fit(0.1, confidence=None)
    assert sure.certificate_.status == "met" and sure.certificate_.limit <= 0.1
    chosen = bold.frontier_[bold.frontier_.chosen].iloc[0]
    assert chosen.accuracy == bold.frontier_.query("gap <= 0.1").accuracy.max()
    assert np.ptp(rates(sure, applicants(200_000, seed=1)[0])) < 0.1


def test_the_certificate_is_what_certify_gives_on_its_rows():
    weight, person = np.random.default_rng(1).uniform(1, 3, 20_000), np.arange(20_000) // 2
    model = fit(0.15, "equal_opportunity", threshold=0.7, arguments={"sample_weight": weight, "clusters": person})
    (X, y), rows = applicants(), model.certificate_rows_
    options = {"y_true": y[rows], "sample_weight": weight[rows], "clusters": person[rows], "pos_label": "approved"}
    again = fg.certify(model.predict(X.iloc[rows]), X.sex[rows], bound=0.15, constraint="equal_opportunity", **options)
    assert (again.gap, again.limit) == pytest.approx((model.certificate_.gap, model.certificate_.limit))
    assert np.array_equal(model.predict(X) == "approved", model.predict_proba(X)[:, 0] >= 0.7)
    assert not np.isin(person[rows], np.delete(person, rows)).any()
    assert "Fair model" in fg.render_report(model, X, y, sensitive_features="sex", sample_weight=weight)


def test_after_a_failed_test_no_model_is_met():
    """The fairest candidate on the validation rows fails, and the next would have passed."""

    class Flattered(Leaning):
        def offer(self, task, judge):
            fair, unfair = (next(Leaning([lean]).offer(task, judge)) for lean in (0.01, 1))
            return [fair, unfair._replace(mu=1, gap=0, merit=fair.merit - 0.001)]

    certificate = fit(0.1, model=Flattered()).certificate_
    assert certificate.limit < 0.1 and certificate.status == "undecided" and "new rows" in certificate.verdict


@pytest.mark.slow
def test_the_network_keeps_the_four_fifths_rule_for_the_top_30_percent(tmp_path):
    X, y = applicants(12_000)
    X["proxy"] += np.random.default_rng(1).normal(size=len(X))
    model = fg.FairClassifier(0.8, "demographic_parity_ratio", selection_rate=0.3, pos_label="approved", **QUICK)
    certificate = model.fit(X, y, sensitive_features="sex").certificate_
    assert certificate.status == "met" and certificate.baseline_gap < 0.5 and not certificate.collapsed
    assert all(words in certificate.verdict for words in ("'approved'", "at least 0.8", "select 30%"))
    assert "ratio" in fg.render_report(model, X, y, sensitive_features="sex")
    model.save(tmp_path / "model")
    X, y = applicants(100_000, seed=1)
    X["proxy"] += np.random.default_rng(2).normal(size=len(X))
    selected = rates(fg.load(tmp_path / "model"), X)
    assert selected.min() / selected.max() > 0.78 and selected.mean() == pytest.approx(0.3, abs=0.02)
    assert np.mean(y[model.predict(X) == "approved"] == "approved") > 0.72


def test_weights_steer_the_network():
    """Two kinds of row look alike and have opposite labels, so the weights alone decide."""
    rng = np.random.default_rng(0)
    x, flipped, q = rng.normal(size=(4000, 1)), rng.random(4000) < 0.7, np.arange(4000) % 2
    model = fg.FairClassifier(0.5, penalty="g_xcov", **QUICK)
    model.fit(x, (x[:, 0] > 0) != flipped, sensitive_features=q, sample_weight=np.where(flipped, 1, 20))
    assert model.predict([[-1.0], [1.0]]).tolist() == [False, True] and model.certificate_.metrics["accuracy"] > 0.85


def test_ones_own_rows_are_used():
    rows = np.arange(20_000)
    model = fit(0.1, arguments={"validation_rows": rows[:3000], "certificate_rows": rows >= 15_000})
    assert sorted(model.certificate_rows_) == list(rows[15_000:])
    assert fit(0.1, arguments={"validation_rows": rows[:9000]}).certificate_rows_.min() >= 9000
    with pytest.raises(ValueError, match="share 10 rows"):
        fit(0.1, arguments={"validation_rows": rows[:3000], "certificate_rows": rows[2990:]})


@pytest.mark.parametrize("copy", [lambda sex: sex, lambda sex: sex.map({"f": 7, "m": 3}), lambda sex: sex == "f"])
def test_an_attribute_that_is_also_an_input_is_recorded(copy):
    X, y = applicants(2000)
    model = fg.FairClassifier(0.3, model=Leaning(), pos_label="approved", random_state=0)
    with pytest.warns(fg.FairGaussWarning, match="also an input, as column 'gender'.*drop that column"):
        model.fit(X.drop(columns="sex").assign(gender=copy(X.sex)), y, sensitive_features=X.sex)
    assert model.certificate_.attribute_is_input and "one of the model's inputs" in model.certificate_.verdict
    assert fit(0.3, n=2000).certificate_.attribute_is_input is False


def test_repeated_people_are_not_tested_on_themselves():
    class Memory(fg.Learner):
        def offer(self, task, judge):
            seen = dict(zip(task.X[:, 0], task.y, strict=True))
            model = np.vectorize(lambda row: float(seen.get(row[0], row[1] > 0)), signature="(k)->()")
            return [judge(0, model, model(judge.X))]

    rng, person = np.random.default_rng(0), np.arange(200).repeat(50)
    X = pd.DataFrame(rng.normal(size=(200, 2))[person], columns=["a", "b"]).assign(sex=person % 2, person=person)
    y, model = rng.integers(0, 2, 200)[person], fg.FairClassifier(0.5, model=Memory(), random_state=0)
    with pytest.warns(fg.FairGaussWarning, match="100% of the rows share their 'a'.*200 clusters"):
        found = model.fit(X.drop(columns="person"), y, sensitive_features="sex").certificate_
    stated = model.fit(X, y, sensitive_features="sex", clusters="person").certificate_
    for certificate in (found, stated):
        assert certificate.baseline_metrics["accuracy"] < 0.7 and 98 <= certificate.n_clusters <= 102


def test_age_and_sex_are_each_bounded():
    X, y = applicants(100_000)
    X["age"] = np.random.default_rng(1).integers(18, 80, len(X))
    model = fg.FairClassifier(0.15, model=Leaning(), pos_label="approved", attribute_kinds={"age": "quantity"})
    certificate = model.set_params(random_state=0).fit(X, y, sensitive_features=["age", "sex"]).certificate_
    assert certificate.status == "met" and set(certificate.gaps_by_attribute) == {"age", "sex"}
    assert np.ptp(rates(model, X)) < 0.15 < certificate.baseline_gap
    assert "Fair model" in fg.render_report(model, X, y, sensitive_features=["age", "sex"])


def test_a_small_group_blocks_met_unless_it_is_set_aside():
    X, y = applicants()
    X.loc[:39, "sex"] = "x"
    model = fg.FairClassifier(0.1, model=Leaning(), pos_label="approved", random_state=0)
    with pytest.warns(fg.FairGaussWarning, match="too few rows to judge"):
        certificate = model.fit(X, y, sensitive_features="sex").certificate_
    assert (certificate.status, certificate.judged_status, certificate.small_groups) == ("undecided", "met", ["x"])
    assert model.set_params(min_group_size=30).fit(X, y, sensitive_features="sex").certificate_.status == "met"


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"constraint": "demographic_parity_ratio"}, {}, "a ratio or a floor needs its own"),
        ({"threshold": 0.5, "selection_rate": 0.3}, {}, "not both"),
        ({"threshold": 600}, {}, "threshold must be"),
        ({"pos_label": "granted"}, {}, "pos_label='granted' is not among"),
        ({}, {"sample_weight": np.zeros(500)}, "not all zero"),
        ({}, {"sample_weight": "weight"}, "no column 'weight'"),
        ({}, {"certificate_rows": [0, 500]}, "positions from 0 to 499"),
    ],
)
def test_bad_input_names_its_cause(options, arguments, message):
    with pytest.raises(ValueError, match=message):
        fit(n=500, arguments=arguments, **options)
