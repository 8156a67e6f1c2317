"""The guide to a new rate: a linear one works in every fit, and one line names any."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression

import fairgauss as fg
from fairgauss.evidence.measures import FLOOR
from fairgauss.evidence.rate_constraints import RateConstraint
from fairgauss.metrics.rates import EVERYONE, FN, FP, TN, Rate, Rates
from helpers import code_blocks

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")
ROOT = Path(__file__).parent.parent


class MissedShare(RateConstraint):
    """Its numerator falls as more are selected, and its denominator spans both labels."""

    name = "missed_share"
    meaning = "the largest difference between groups in the share that is wrongly refused"
    rates = Rates(Rate("missed share", FN, EVERYONE))


class SpecificityFloor(RateConstraint):
    name = "specificity_floor"
    meaning = "the lowest group's specificity"
    rates = Rates(Rate("specificity", TN, TN + FP))
    comparison = FLOOR


def applicants(n, seed):
    rng = np.random.default_rng(seed)
    man = rng.integers(0, 2, n)
    X = pd.DataFrame({"skill": rng.normal(size=n), "hobby": rng.normal(3 * man)})
    X["score"] = 1 / (1 + np.exp(0.8 - 1.5 * X.skill - 0.9 * X.hobby))
    return X, rng.binomial(1, X.score), man


FITS = {
    "trees": {"model": "trees"},
    "score_column": {"model": fg.ScoreColumn("score")},
    "booster": {"model": LGBMClassifier(verbosity=-1, num_leaves=7), "method": "retrain"},
    "reweighted": {"model": LogisticRegression(), "method": "retrain"},
    "network": {"max_iter": 300},
}


@pytest.mark.parametrize(
    "kind", [pytest.param(name, marks=[pytest.mark.slow] if name == "network" else []) for name in FITS]
)
@pytest.mark.parametrize(("measure", "bound"), [(MissedShare(), 0.03), (SpecificityFloor(), 0.8)], ids=["gap", "floor"])
def test_a_linear_rate_works_in_every_fit(measure, bound, kind):
    X, y, man = applicants(12_000, 0)
    model = fg.FairClassifier(bound, measure, confidence=None, random_state=0, verbose=False, **FITS[kind])
    model.fit(X, y, sensitive_features=man)
    X, y, man = applicants(50_000, 1)

    def shortfall(selected):
        refused = pd.Series(selected == 0)
        if measure.is_floor:
            return bound - refused[y == 0].groupby(man[y == 0]).mean().min()
        return np.ptp((refused & (y == 1)).groupby(man).mean()) - bound

    assert shortfall(model.predict(X)) < shortfall(X.score >= 0.5) / 3
    assert shortfall(X.score >= 0.5) > 0.04
    one_cutoff = [X.score >= cutoff for cutoff in np.linspace(0, 1, 51)]
    assert model.score(X, y) > max(np.mean(each == y) for each in one_cutoff if shortfall(each) <= 0) - 0.01


USE = """
import fairgauss as fg, numpy as np, pandas as pd
from fairgauss.cli import main
rng = np.random.default_rng(0)
rows = pd.DataFrame({"d": rng.integers(0, 2, 900), "y": rng.integers(0, 2, 900), "sex": ["f", "m"] * 450})
rows.to_csv("rows.csv")
lines = ["[[rule]]", 'attribute = "sex"', "bound = 0.3", 'constraint = "negative_predictive_value_parity"']
print(*lines, sep="\\n", file=open("rules.toml", "w"), flush=True)
options = ["--prediction", "d", "--target", "y", "--rules", "rules.toml"]
assert main(["audit", "rows.csv", *options]) == 0
rule = fg.Rule("sex", 0.3, fg.Rule("sex", 0.3, "negative_predictive_value_parity").measure)
fg.monitor(rows.d, rows[["sex"]], y_true=rows.y, period=1, rules=[rule]).save("state")
assert fg.load("state").findings[0].rate_name == "negative predictive value"
main(["audit", "--help"])
"""


def test_one_line_names_a_rate_in_rule_files_help_and_saved_files(run, tmp_path):
    shutil.copytree(ROOT / "nbs/evidence", tmp_path / "nbs/evidence")
    shutil.copytree(ROOT / "fairgauss", tmp_path / "fairgauss")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    guide = json.loads((ROOT / "nbs/guides/20_a_new_rate.ipynb").read_text("utf-8"))["cells"]
    [definition] = [cell for cell in guide if "".join(cell["source"]).startswith("class NegativePredictive")]
    definition["source"][:0] = ["#| export\n", "from fairgauss.metrics.rates import FN, TN\n"]
    constraints = tmp_path / "nbs/evidence/07_constraints.ipynb"
    notebook = json.loads(constraints.read_text("utf-8"))
    constraints.write_text(json.dumps(notebook | {"cells": [*notebook["cells"], definition]}), "utf-8")
    [line] = code_blocks("20_a_new_rate", "python")
    names = tmp_path / "nbs/evidence/09_names.ipynb"
    names.write_text(
        names.read_text("utf-8").replace("CONSTRAINTS = {", f"CONSTRAINTS = {{{json.dumps(line)[1:-1]}"), "utf-8"
    )

    there = {"cwd": tmp_path, "PYTHONPATH": str(tmp_path)}
    run("nbdev-export", **there)
    printed = run("python", "-c", USE, **there).stdout
    assert "The negative predictive value is" in printed and "negative_predictive_value_parity" in printed
