"""A fit keeps several rules, serves the objective that it is given, and tells what became of each alternative."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import balanced_accuracy_score

import fairgauss as fg
from fairgauss.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")
AIMED = {"confidence": None, "random_state": 0, "verbose": False}
RULES = [fg.Rule("sex", 0.04), fg.Rule("region", 0.85, "demographic_parity_ratio")]


def applicants(n, seed):
    rng = np.random.default_rng(seed)
    man, region = rng.integers(0, 2, n), rng.integers(0, 3, n)
    X = pd.DataFrame({"skill": rng.normal(size=n), "job": rng.normal(3 * man), "postcode": rng.normal(3 * region)})
    X["limit"] = rng.lognormal(0, 1.2, n)
    merit = 2.5 * X.skill + 0.5 * X.job + 0.3 * X.postcode - 1.7
    X = X.assign(sex=np.where(man, "m", "f"), region=np.array(["north", "south", "west"])[region])
    return X, (rng.random(n) < expit(merit)).astype(int), merit


(X, Y, MERIT), (NEW, NEW_Y, _) = applicants(6000, 0), applicants(20_000, 1)
FEATURES = ["skill", "job", "postcode", "limit"]
FITTED = LogisticRegression().fit(NEW[FEATURES], NEW_Y)


def rates(decided, column):
    return pd.Series(decided).groupby(NEW[column]).mean()


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "trees"},
        {"model": "trees", "use_attribute": True},
        {"model": "trees", "selection_rate": 0.4},
        {"model": FITTED, "prefit": True},
        {"max_iter": 300},
    ],
    ids=["trees", "aware", "top share", "fitted", "network"],
)
def test_two_rules_hold_on_new_rows(settings, tmp_path):
    model = fg.FairClassifier(rules=RULES, **AIMED, **settings).fit(X, Y)
    decided = model.predict(NEW)
    by_region = rates(decided, "region")
    assert np.ptp(rates(decided, "sex")) < 0.08 and by_region.min() / by_region.max() > 0.77
    assert np.mean(decided == NEW_Y) > 0.77
    assert [each.constraint for each in model.certificate_.findings] == [rule.constraint for rule in RULES]
    model.save(tmp_path / "model", with_model=not model.prefit)
    loaded = fg.load(tmp_path / "model", model=FITTED if model.prefit else None)
    for other in (loaded, pickle.loads(pickle.dumps(model))):
        assert np.array_equal(other.predict(NEW), decided) and other.certificate_ == model.certificate_


def test_a_held_out_certificate_of_several_rules_is_what_certify_gives_on_its_rows():
    rules = [fg.Rule("sex", 0.12), fg.Rule("region", 0.2, "equal_opportunity")]
    model = fg.FairClassifier(rules=rules, model="trees", certificate_fraction=0.2, random_state=0, verbose=False)
    held = X.iloc[model.fit(X, Y).certificate_rows_]
    again = fg.certify(model.predict(held), held[["sex", "region"]], rules=rules, y_true=Y[held.index])
    assert model.certificate_.status == again.status == "met"
    assert [each.gap for each in model.certificate_.findings] == pytest.approx([each.gap for each in again.findings])


@pytest.mark.parametrize("given", [LinearRegression(), None], ids=["adjusted", "network"])
@pytest.mark.slow
def test_a_regressor_keeps_two_rules(given):
    rules = [fg.Rule("sex", 0.06), fg.Rule("region", 0.08)]
    z = (
        fg.FairRegressor(rules=rules, model=given, max_iter=300 if given is None else None, **AIMED)
        .fit(X, MERIT)
        .predict(NEW)
    )
    assert fg.ks_gap(z, NEW.sex) < 0.11 and fg.ks_gap(z, NEW.region) < 0.13
    assert np.corrcoef(z, NEW.skill)[0, 1] > 0.85


def test_rules_that_conflict_are_named():
    "Where base rates differ, only a useless model has both equal selection rates and equal error rates."
    y = np.random.default_rng(2).random(len(X)) < expit(4 * X.skill + 4 * (X.sex == "m") - 2)
    rules = [fg.Rule("region", 0.2), fg.Rule("sex", 0.02), fg.Rule("sex", 0.02, "equalized_odds")]
    notes = " ".join(fg.FairClassifier(rules=rules, model="trees", **AIMED).fit(X, y).certificate_.notes)
    assert "Rules 2 (demographic_parity by sex) and 3 (equalized_odds by sex) conflict" in notes


def test_a_bound_beside_rules_is_refused():
    with pytest.raises(ValueError, match="rules"):
        fg.FairClassifier(0.1, rules=RULES, model="trees").fit(X, Y)


def profit(decided, payoff):
    return np.mean(decided * NEW.limit * np.where(NEW_Y, payoff.gain, -payoff.loss))


def test_a_payoff_with_stakes_earns_more_under_the_same_rule():
    payoff = fg.Payoff(1, 3, stake="limit")
    rule = {"bound": 0.95, "constraint": "demographic_parity_ratio", "model": FITTED, "prefit": True} | AIMED
    models = [
        fg.FairClassifier(objective=objective, **rule).fit(X, Y, sensitive_features="sex")
        for objective in (payoff, fg.Payoff(1, 3), "accuracy")
    ]
    staked, flat, accurate = (profit(model.predict(NEW), payoff) for model in models)
    assert staked > flat > accurate
    by_sex = rates(models[0].predict(NEW), "sex")
    assert by_sex.min() / by_sex.max() > 0.85
    held = X.iloc[models[0].certificate_rows_]
    earned = np.mean(models[0].predict(held) * held.limit * np.where(Y[held.index], 1, -3))
    assert models[0].certificate_.metrics["payoff"] == pytest.approx(earned)
    assert set(models[0].frontier_.ranked_by) == {"payoff"} and "payoff" in models[0].frontier_
    assert "Payoff" in fg.render_report(models[0], X, Y, sensitive_features="sex")


@pytest.mark.parametrize("given", ["trees", None])
def test_balanced_accuracy_finds_the_rare_class(given):
    rare, new_rare = ((y == 1) & (table.skill > 0.3) & (table.index % 3 == 0) for table, y in ((X, Y), (NEW, NEW_Y)))
    model = fg.FairClassifier(
        0.05, objective="balanced_accuracy", model=given, max_iter=300 if given is None else None, **AIMED
    )
    model.fit(X, rare, sensitive_features="sex")
    assert balanced_accuracy_score(new_rare, model.predict(NEW)) > 0.8
    assert model.threshold_ == pytest.approx(rare.mean(), abs=0.01)


@pytest.mark.parametrize(
    ("objective", "table", "message"),
    [
        ("profit", X, "objective"),
        (fg.Payoff(1, 1, "amount"), X, "amount"),
        (fg.Payoff(1, 1, "limit"), X.assign(limit=-X.limit), "limit"),
        (fg.Payoff(1, 1, "limit"), X.assign(limit=X.limit.mask(X.index == 7)), "limit"),
    ],
)
def test_a_slip_in_the_objective_is_named(objective, table, message):
    with pytest.raises(ValueError, match=message):
        fg.FairClassifier(objective=objective, model="trees").fit(table, Y, sensitive_features="sex")


def test_refused_applicants_count_for_parity_and_not_for_accuracy():
    seen = pd.Series(Y).where(FITTED.predict_proba(X[FEATURES])[:, 1] > 0.25)
    model = fg.FairClassifier(0.04, model=FITTED, prefit=True, certificate_fraction=0.2, **AIMED)
    held = X.iloc[model.fit(X, seen, sensitive_features="sex").certificate_rows_]
    decided, outcome = pd.Series(model.predict(held), held.index), seen[held.index].dropna()
    certificate = model.certificate_
    assert certificate.gap == pytest.approx(np.ptp(decided.groupby(held.sex).mean()))
    assert certificate.metrics["accuracy"] == pytest.approx(np.mean(decided[outcome.index] == outcome))
    page = fg.render_report(model, X, seen, sensitive_features="sex")
    assert f"{len(held):,}" in page and f"{len(outcome):,}" in page
    with pytest.raises(ValueError, match="y has NaN"):
        fg.FairClassifier(model="trees").fit(X, seen, sensitive_features="sex")


def test_each_alternative_has_its_real_outcome():
    model = fg.FairClassifier(0.1, model="trees", random_state=0, verbose=False).fit(X, Y, sensitive_features="sex")
    table = model.frontier_.sort_values("gap")
    sequence = table.outcome[table.outcome.isin(["passed", "failed", "not reached"])].tolist()
    passed = sequence.count("passed")
    assert passed and sequence[passed:] == ["failed"] + ["not reached"] * (len(sequence) - passed - 1)
    assert table[table.outcome == "passed"].chosen.iloc[-1]
    merit = table[table.ranked_by.iloc[0]] * (-1 if table.ranked_by.iloc[0] == "log_loss" else 1)
    for row in table.index[table.outcome == "outranked"]:
        assert ((table.gap <= table.gap[row]) & (merit >= merit[row])).sum() > 1
    assert set(table.measured_on) == {"the training rows, cross-fitted"}


@pytest.mark.parametrize("given", ["trees", None])
def test_met_is_not_bought_by_selecting_nobody(given):
    rng = np.random.default_rng(0)
    y = rng.random(len(X)) < 0.1 + 0.6 * expit(3 * X.skill + 0.4 * X.job - 4)
    model = fg.FairClassifier(0.02, model=given, random_state=0, verbose=False).fit(X, y, sensitive_features="sex")
    certificate = model.certificate_
    assert model.predict(NEW).mean() > 0.05 and not certificate.collapsed
    assert certificate.status == "undecided" and "would usually be enough" in certificate.verdict


@pytest.mark.slow
def test_the_commands_take_rules_and_a_payoff(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(repaid=Y, score=FITTED.predict_proba(X[FEATURES])[:, 1]).to_csv("loans.csv", index=False)
    (tmp_path / "rules.toml").write_text(
        '[[rule]]\nattribute = "sex"\nbound = 0.15\n\n[[rule]]\nattribute = "Region"\nbound = 0.2\n'
    )
    shared = "loans.csv --target repaid --rules rules.toml --gain 1 --loss 2 --stake limit"
    for name, options in (("fit", "--model trees --ignore score"), ("adjust", "--score score --features job postcode")):
        assert main(f"{name} {shared} {options} --out {name}".split()) == 0
        certificate = json.loads((tmp_path / name / "certificate.json").read_text())
        assert (certificate["status"], certificate["objective"], len(certificate["findings"])) == ("met", "payoff", 2)
        assert main(f"predict {name} loans.csv --out {name}.csv".split()) == 0
        assert np.ptp(pd.read_csv(f"{name}.csv").groupby("sex").prediction.mean()) < 0.15
