"""Groups that are known only as probabilities."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_predict

import fairgauss as fg
from fairgauss.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")


def hidden_groups(name):
    """Out-of-fold probabilities of the group from a few columns, decisions from others, and the true group."""
    if name == "adult":
        table = fg.load_adult().sample(10_000, random_state=0)
        clues, group, decided = table[["relationship", "occupation"]], table.sex, table["hours-per-week"] > 40
    else:
        table = fg.load_compas()
        clues, group, decided = table[["age", "sex"]], table.race == "African-American", table.priors_count < 3
    chances = cross_val_predict(LogisticRegression(max_iter=500), pd.get_dummies(clues), group, method="predict_proba")
    return chances, decided.to_numpy(), group


@pytest.mark.parametrize("name", ["adult", "compas"])
def test_the_range_holds_the_true_gap_and_the_estimates_are_the_usual_ones(name):
    chances, decided, group = hidden_groups(name)
    truth = fg.demographic_parity_difference(decided, group)
    [finding] = fg.certify(decided, fg.GroupProbabilities(chances), bound=0.9 * truth).findings
    weighted = np.ptp(decided @ chances / chances.sum(axis=0))
    regression = np.ptp(LinearRegression(fit_intercept=False).fit(chances, decided).coef_.clip(0, 1))
    assert [finding.estimates[key] for key in ("weighted", "regression")] == pytest.approx([weighted, regression])
    assert finding.estimates["low"] <= truth <= finding.estimates["high"] and weighted < 0.9 * truth
    assert finding.status == "undecided" and "assume=" in finding.verdict
    stated = fg.certify(decided, fg.GroupProbabilities(chances, "weighted"), bound=0.9 * truth)
    assert stated.gap == pytest.approx(weighted) and "as you assume that, given the probabilities" in stated.verdict


@pytest.mark.parametrize("rule", [fg.Rule(None, 0.1), fg.Rule(None, 0.8, "demographic_parity_ratio", reference="b")])
def test_certain_probabilities_give_the_figure_of_the_true_groups(rule):
    rng = np.random.default_rng(0)
    group = rng.choice(["a", "b", "c"], 9000)
    decided = rng.random(9000) < 0.4 + 0.03 * (group == "c")
    known, probable = (
        fg.certify(decided, q, rules=[rule]) for q in (group, fg.GroupProbabilities(pd.get_dummies(group)))
    )
    assert probable.gap == pytest.approx(known.gap) and probable.limit == pytest.approx(known.limit, abs=0.005)
    assert probable.status == known.status == "met"


def test_probabilities_are_refused_where_they_cannot_serve():
    p = np.linspace(0.01, 0.99, 200)
    table = pd.DataFrame({"a": p, "b": 1 - p})
    for bare in (table, 100 * table, table.to_numpy()):
        with pytest.raises(ValueError, match="GroupProbabilities"):
            fg.audit_predictions(p > 0.5, bare)
    with pytest.raises(ValueError, match="cannot test"):
        fg.certify(p > 0.5, fg.GroupProbabilities(table), y_true=p > 0.4, bound=0.1, constraint="equalized_odds")
    with pytest.raises(TypeError, match="only in certify"):
        fg.FairClassifier(model="trees").fit(table, p > 0.5, sensitive_features=fg.GroupProbabilities(table))


def test_the_command_takes_probabilities(tmp_path, capsys):
    rng = np.random.default_rng(0)
    woman = rng.choice([0.99, 0.01], 4000)
    table = pd.DataFrame({"hired": rng.random(4000) < 0.6 - 0.3 * woman, "Women": woman, "Men": 1 - woman})
    table.to_csv(tmp_path / "a.csv", sep=";")
    options = ["--prediction=hired", "--probability=women", "--probability=men", "--bound=0.1", "--cluster=none"]
    status = main(["audit", str(tmp_path / "a.csv"), "--json", f"--out={tmp_path / 'out'}", *options])
    assert (status, json.loads(capsys.readouterr().out)["certificate"]["status"]) == (3, "not_met")
    assert "By regression" in (tmp_path / "out/report.html").read_text()
