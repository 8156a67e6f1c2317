"""How often a bound is met on Adult, against the size of the table. The rows that a fit never sees give the truth."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from omegaconf import DictConfig

import fairgauss as fg
from experiments.whole_fits import RATIO, room
from fairgauss.data.datasets import ADULT_CATEGORIES, ADULT_NUMBERS

FEATURES = ADULT_NUMBERS + ADULT_CATEGORIES
GAP = "A gap of 0.05"
RULES = {GAP: fg.Rule("sex", 0.05), "Four-fifths": fg.Rule("sex", 0.8, RATIO)}
METHODS: dict[str, dict[str, Any]] = {
    "Adjusted trees": {"model": "trees"},
    "Adjusted trees, on a held-out fifth": {"model": "trees", "certificate_fraction": 0.2},
    "Adjusted trees, with no test": {"model": "trees", "confidence": None},
    "Retrained trees": {"model": "trees", "method": "retrain"},
    "The network": {},
}
RUNS = [
    *((GAP, method, n) for method in list(METHODS)[:2] for n in (2500, 5000, 10_000, 15_000)),
    *((GAP, "Retrained trees", n) for n in (2500, 5000, 10_000)),
    *((GAP, "The network", n) for n in (5000, 10_000)),
    (GAP, "Adjusted trees, with no test", 15_000),
    ("Four-fifths", "Adjusted trees", 10_000),
]


@cache
def _adult() -> pd.DataFrame:
    return fg.load_adult().rename(columns={"income": "y"}).assign(weight=1.0)


def one_fit(table: pd.DataFrame, features: list[str], rule: fg.Rule, n: int, seed: int, **settings: Any) -> Any:
    """Fit on `n` rows of a `table` that has the columns `y` and `weight`, and score on up to 45,000 others."""
    order = np.random.default_rng(seed).permutation(len(table))
    rows, others = table.iloc[order[:n]], table.iloc[order[n : n + 45_000]]
    model = fg.FairClassifier(rules=[rule], random_state=seed, verbose=False, **settings)
    model.fit(rows[features], rows.y, sensitive_features=rows[[rule.attribute]])
    decided = others.assign(decision=model.predict(others[features]))
    is_met = model.certificate_.status == "met"
    accuracy = (decided.decision == decided.y).mean()
    return {"met": is_met, "wrongly_met": is_met and room(rule, decided) < 0, "accuracy": accuracy}


def summary(fits: list[dict[str, Any]]) -> dict[str, Any]:
    table = pd.DataFrame(fits)
    counts = {"fits": len(table), "met": table.met.sum(), "wrongly_met": table.wrongly_met.sum()}
    return counts | {"accuracy": table.accuracy.mean(), "accuracy_when_met": table.accuracy[table.met].mean()}


def simulate(rule: str, method: str, n: int, fits: int) -> dict[str, Any]:
    found = [one_fit(_adult(), FEATURES, RULES[rule], n, seed, **METHODS[method]) for seed in range(fits)]
    return {"rule": rule, "method": method, "rows": n} | summary(found)


def run(config: DictConfig) -> dict[str, pd.DataFrame]:
    """Trees get twice the fits on 5,000 rows, and under the ratio."""
    rows = []
    for rule, method, n in RUNS[: None if config.profile.variants else 1]:
        is_doubled = "trees" in method and (n == 5000 or rule != GAP)
        rows.append(simulate(rule, method, n, config.profile.table_fits * (1 + is_doubled)))
    return {"table_sizes": pd.DataFrame(rows)}
