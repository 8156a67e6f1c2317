"""Both learners on 500 to 2,000 rows, beside a regularised linear model that is given all the same rows."""

from typing import Any

import numpy as np
import pandas as pd
from omegaconf import DictConfig
from scipy.special import expit
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import log_loss, r2_score
from sklearn.model_selection import GridSearchCV

import fairgauss as fg
from fairgauss.data.datasets import ADULT_CATEGORIES, ADULT_NUMBERS
from fairgauss.data.tables import describe_table

Table = tuple[pd.DataFrame, pd.Series, pd.Series]


def _noisy(classify: bool) -> Table:
    """Twenty features of which five matter a little, and a group that shifts three of them."""
    rng = np.random.default_rng(0)
    q = rng.integers(0, 2, 7000)
    X = rng.normal(size=(7000, 20)) + 0.6 * np.outer(q, np.arange(20) < 3)
    signal = X[:, :5] @ [0.6, 0.5, -0.2, 0.5, 0.4]
    y = rng.binomial(1, expit(signal - 1.3)) if classify else signal + rng.normal(size=7000)
    return pd.DataFrame(X).add_prefix("x"), pd.Series(y), pd.Series(q)


def tables() -> dict[str, tuple[Table, int]]:
    """Each table, and the rows to fit on. Up to 5,000 others test."""
    adult, compas = fg.load_adult(), fg.load_compas()
    people = adult[ADULT_NUMBERS + ADULT_CATEGORIES]
    cells, benign = load_breast_cancer(return_X_y=True, as_frame=True)
    return {
        "Adult, 500": ((people, adult.income, adult.sex), 500),
        "Adult, 2,000": ((people, adult.income, adult.sex), 2000),
        "COMPAS, 1,000": ((compas.drop(columns=["two_year_recid", "sex"]), compas.two_year_recid, compas.sex), 1000),
        "Breast cancer, 430": ((cells, benign, pd.Series(np.arange(len(cells)) % 2)), 430),
        "Noisy classes, 1,000": (_noisy(True), 1000),
        "Noisy target, 2,000": (_noisy(False), 2000),
        "Adult's hours, 2,000": ((people.drop(columns="hours-per-week"), people["hours-per-week"], adult.sex), 2000),
    }


def _rows(table: Table, n: int, seed: int, max_iter: int | None) -> list[dict[str, Any]]:
    order = np.random.default_rng(seed).permutation(len(table[0]))
    (X, y, q), (X_test, y_test, q_test) = (
        [part.iloc[rows] for part in table] for rows in (order[:n], order[n : n + 5000])
    )
    classify = y.nunique() == 2

    def score(model: Any, rows: Any) -> dict[str, float]:
        if classify:
            return {"log_loss": log_loss(y_test, model.predict_proba(rows))}
        return {"r2": r2_score(y_test, model.predict(rows))}

    encode = describe_table(X, standardise=True).encode
    logistic = GridSearchCV(LogisticRegression(max_iter=1000), {"C": np.logspace(-3, 2, 11)}, scoring="neg_log_loss")
    linear = (logistic if classify else RidgeCV(np.logspace(-2, 4, 13))).fit(encode(X), y)
    rows = [{"learner": "linear", "bound": 1.0} | score(linear, encode(X_test))]
    kind, gap = (fg.FairClassifier, fg.demographic_parity_difference) if classify else (fg.FairRegressor, fg.ks_gap)
    learners: dict[str, dict[str, Any]] = {"trees": {"model": "trees"}, "network": {"max_iter": max_iter}}
    for learner, settings in learners.items():
        for bound in (0.5, 0.1):
            fair = kind(bound, confidence=None, random_state=seed, verbose=False, **settings)
            fair.fit(X, y, sensitive_features=q)
            found = {"collapsed": fair.certificate_.collapsed, "gap": gap(fair.predict(X_test), q_test)}
            rows.append({"learner": learner, "bound": bound} | score(fair, X_test) | found)
    return rows


def run(config: DictConfig) -> dict[str, pd.DataFrame]:
    profile = config.profile
    chosen = list(tables().items())[: None if profile.variants else 1]
    rows = [
        {"table": name, "seed": seed} | row
        for name, (table, n) in chosen
        for seed in range(profile.seeds)
        for row in _rows(table, n, seed, profile.max_iter)
    ]
    return {"small_tables": pd.DataFrame(rows)}
