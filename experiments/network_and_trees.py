"""The default network beside the adjusted trees, both aimed at a gap of 0.05, on tables of 750 to 30,000 rows."""

from typing import Any

import numpy as np
import pandas as pd
from omegaconf import DictConfig

import fairgauss as fg
from fairgauss.data.checks import Array
from fairgauss.data.datasets import ADULT_CATEGORIES, ADULT_NUMBERS

Table = tuple[pd.DataFrame, pd.Series, pd.Series]
RUNS = [
    ("Adult", 750, 8),
    ("COMPAS", 2000, 6),
    ("Adult", 5000, 4),
    ("A weak regression", 16_000, 2),
    ("Adult", 30_000, 2),
]


def weak_regression(rng: np.random.Generator, n: int) -> tuple[Array, Array, Array]:
    """Four of ten features matter a little, and so does a minority's group, which is the last feature."""
    q = rng.random(n) < 0.16
    X = rng.normal(-0.5 * q[:, None] * (np.arange(10) < 3), size=(n, 10))
    y = X[:, :4] @ [0.16, 0.12, 0.1, 0.1] - 0.35 * q + rng.normal(size=n)
    return np.c_[X, q], y, q


def _table(name: str) -> Table:
    if name == "Adult":
        adult = fg.load_adult()
        return adult[ADULT_NUMBERS + ADULT_CATEGORIES], adult.income, adult.sex
    if name == "COMPAS":
        compas = fg.load_compas()
        return compas.drop(columns=["two_year_recid", "race"]), compas.two_year_recid, compas.race == "African-American"
    X, y, q = weak_regression(np.random.default_rng(0), 46_000)
    return pd.DataFrame(X), pd.Series(y), pd.Series(q)


def one_fit(table: Table, n: int, learner: str, seed: int, max_iter: int | None = None) -> dict[str, Any]:
    """Fit on `n` rows, and give the accuracy or R² and the gap on up to 30,000 others."""
    order = np.random.default_rng(seed).permutation(len(table[0]))
    (X, y, q), (X_test, y_test, q_test) = (
        [part.iloc[at] for part in table] for at in np.split(order, [n, n + 30_000])[:2]
    )
    kind, gap = (
        (fg.FairClassifier, fg.demographic_parity_difference) if y.nunique() == 2 else (fg.FairRegressor, fg.ks_gap)
    )
    settings: dict[str, Any] = {"model": "trees"} if learner == "trees" else {"max_iter": max_iter}
    model = kind(0.05, confidence=None, random_state=seed, verbose=False, **settings).fit(X, y, sensitive_features=q)
    return {
        "score": model.score(X_test, y_test),
        "gap": gap(model.predict(X_test), q_test),
        "adjusted": model.certificate_.infers_attribute,
    }


def run(config: DictConfig) -> dict[str, pd.DataFrame]:
    profile = config.profile
    rows = [
        {"table": name, "rows": n, "seed": seed, "learner": learner}
        | one_fit(_table(name), n, learner, seed, profile.max_iter)
        for name, n, seeds in RUNS[: None if profile.variants else 1]
        for seed in range(seeds if profile.variants else 1)
        for learner in ("network", "trees")
    ]
    return {"network_and_trees": pd.DataFrame(rows)}
