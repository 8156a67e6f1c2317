"""Several rules, a payoff, and the tables on which a network is weakest. Every figure is from test rows."""

import importlib
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split

import fairgauss as fg
from benchmarks.common import Figures, timed
from benchmarks.rules import SEEDS, oxonfair_trees
from experiments import network_and_trees, table_sizes
from experiments.network_and_trees import weak_regression
from fairgauss.data.checks import Array

RATIO = "demographic_parity_ratio"
Table = tuple[pd.DataFrame, pd.Series, pd.DataFrame]  # Features, label and attributes


def _adult() -> Table:
    adult = fg.load_adult()
    numbers = ["education-num", "hours-per-week", "capital-gain", "capital-loss"]
    text = ["workclass", "marital-status", "occupation", "relationship"]
    attributes = pd.DataFrame({"sex": adult.sex, "race": adult.race == "White", "age": adult.age < 40})
    return adult[numbers + text], adult.income, attributes


def _acs(path: Path, n: int) -> Table:
    acs = pd.read_parquet(path).sample(n, random_state=0)
    X = acs[["SCHL", "POBP", "OCCP", "RELP", "COW", "MAR", "WKHP"]]
    race = acs.RAC1P.astype(int).where(acs.RAC1P.astype(int).isin([0, 1, 5]), -1)
    return X, acs.PINCP.astype(int), pd.DataFrame({"sex": acs.SEX, "race": race, "age": acs.AGEP < 40})


def _fitted(X: Any, y: Any, q: Any, **settings: Any) -> fg.FairClassifier:
    warnings.simplefilter("ignore", fg.FairGaussWarning)
    return fg.FairClassifier(confidence=None, verbose=False, **settings).fit(X, y, sensitive_features=q)


def three_rules(case: str, acs: Path | None = None) -> Figures:
    """Parity by sex, a ratio by race, and equal opportunity by age: on three splits of Adult, or one of ACS."""
    table = _adult() if acs is None else _acs(acs, 120_000)
    ratio, opportunity = (0.8, 0.03) if acs is None else (0.6, 0.05)
    rules = [fg.Rule("sex", 0.05), fg.Rule("race", ratio, RATIO), fg.Rule("age", opportunity, "equal_opportunity")]
    settings = {"rules": rules[:1] if case == "one rule" else rules, "model": None if case == "network" else "trees"}
    settings["method"] = "retrain" if case == "retrained" else None
    importlib.import_module("lightgbm")
    runs = []
    for seed in SEEDS if acs is None else [0]:
        X, X_test, y, y_test, q, q_test = train_test_split(*table, test_size=0.5 if acs else 0.25, random_state=seed)
        with timed() as figures:
            model = _fitted(X, y, q, random_state=seed, **settings)
        decided = model.predict(X_test)
        runs.append(
            figures
            | {
                "accuracy": np.mean(decided == y_test),
                "sex_gap": fg.demographic_parity_difference(decided, q_test.sex),
                "race_ratio": fg.demographic_parity_ratio(decided, q_test.race),
                "age_gap": fg.equal_opportunity_difference(y_test, decided, q_test.age),
            }
        )
    return pd.DataFrame(runs).mean().to_dict()


def one_rule_on_acs(library: str, acs: Path) -> Figures:
    """Parity by sex within 0.05, with 120,000 rows to train on and 60,000 to test."""
    X, X_test, y, y_test, q, q_test = train_test_split(*_acs(acs, 180_000), test_size=60_000, random_state=0)
    importlib.import_module("lightgbm" if library == "fairgauss" else "oxonfair")
    if library == "fairgauss":
        with timed() as figures:
            model = _fitted(X, y, q.sex, bound=0.05, model="trees", random_state=0)
        decided = model.predict(X_test)
    else:
        X, X_test = (rows.astype(float).to_numpy() for rows in (X, X_test))
        with timed() as figures:
            predict = oxonfair_trees(X, y.to_numpy(), np.asarray(q.sex, str), 0.05)
        decided, _ = predict(X_test, np.asarray(q_test.sex, str))
    gap = fg.demographic_parity_difference(decided, q_test.sex)
    return figures | {"accuracy": float(np.mean(decided == y_test)), "parity_gap": gap}


def met_on_acs(acs: Path) -> Figures:
    """How often adjusted trees meet a gap of 0.05 by sex, in 60 samples of 5,000 rows."""
    warnings.simplefilter("ignore", fg.FairGaussWarning)
    X, y, q = _acs(acs, 300_000)
    table = X.assign(y=y, sex=q.sex, weight=1.0)
    rule = fg.Rule("sex", 0.05)
    return table_sizes.summary(
        [table_sizes.one_fit(table, list(X), rule, 5000, seed, model="trees") for seed in range(60)]
    )


def network_on_acs(learner: str, acs: Path) -> Figures:
    """One learner, aimed at that gap on three samples of 10,000 rows."""
    warnings.simplefilter("ignore", fg.FairGaussWarning)
    X, y, q = _acs(acs, 60_000)
    runs = pd.DataFrame([network_and_trees.one_fit((X, y, q.sex), 10_000, learner, seed) for seed in range(3)])
    return runs[["score", "gap"]].mean().to_dict()


def _borrowers(rng: np.random.Generator, n: int) -> tuple[pd.DataFrame, Array, Array]:
    group = rng.random(n) < 0.3
    X = pd.DataFrame({"income": rng.normal(-0.6 * group), "history": rng.normal(size=n), "area": rng.normal(2 * group)})
    repaid = rng.random(n) < expit(1.6 + 1.2 * X.income + 0.8 * X.history)
    return X.assign(limit=rng.lognormal(size=n)), repaid.to_numpy(int), group


def lender(stake: str | None) -> Figures:
    """The share of the profit that a ratio of 0.9 costs, with log-normal stakes that the fit knows or ignores."""
    runs = []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        X, y, q = _borrowers(rng, 40_000)
        model = _fitted(
            X, y, q, bound=0.9, constraint=RATIO, objective=fg.Payoff(0.1, 0.4, stake), model="trees", random_state=seed
        )
        X, y, q = _borrowers(rng, 400_000)
        worth = X.limit * np.where(y, 0.1, -0.4)
        decided = model.predict(X)
        unconstrained = model.baseline_model_(model.encode(X))[:, 0] >= model.baseline_threshold_
        lost = 1 - worth[decided == 1].sum() / worth[unconstrained].sum()
        runs.append({"profit_lost": lost, "ratio": fg.demographic_parity_ratio(decided, q)})
    return pd.DataFrame(runs).mean().to_dict()


def weak_signal(seed: int) -> Figures:
    """The default regressor beside a linear model whose predictions are repaired to common quantiles."""
    warnings.simplefilter("ignore", fg.FairGaussWarning)
    rng = np.random.default_rng(seed)
    X, y, q = weak_regression(rng, 16_000)
    X_test, y_test, q_test = weak_regression(rng, 100_000)
    network = fg.FairRegressor(confidence=None, random_state=seed, verbose=False).fit(X, y, sensitive_features=q)
    z = network.predict(X_test)
    linear = LinearRegression().fit(X, y)
    seen = [np.sort(linear.predict(X[q == group])) for group in (0, 1)]
    new = linear.predict(X_test)
    rank = np.choose(q_test, [np.searchsorted(scores, new) / len(scores) for scores in seen])
    repaired = sum(len(scores) / len(q) * np.quantile(scores, rank) for scores in seen)
    return {"r2": r2_score(y_test, z), "ks_gap": fg.ks_gap(z, q_test), "repaired_r2": r2_score(y_test, repaired)}


def _rare_positives(rng: np.random.Generator, n: int, base: float) -> tuple[Array, Array, Array]:
    q = rng.random(n) < 0.4
    X = rng.normal(0.6 * q[:, None] * (np.arange(16) % 4 == 0), size=(n, 16))
    late = np.digitize(X[:, 0] + X[:, 1], [1.2, 2.2])
    X[:, 1] = late
    return X, (rng.random(n) < expit(base + 1.3 * late + 0.3 * X[:, 2] - 0.2 * X[:, 4])).astype(int), q


def rare_positives(base: float) -> Figures:
    """The network beside the trees at a bound of 0.02, on 22,500 rows with noisy labels."""
    runs = []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        X, y, q = _rare_positives(rng, 22_500, base)
        X_test, y_test, q_test = _rare_positives(rng, 100_000, base)
        figures = {"positives": y_test.mean()}
        for name, model in {"network": None, "trees": "trees"}.items():
            decided = _fitted(X, y, q, model=model, random_state=seed).predict(X_test)
            figures[f"{name}_accuracy"] = np.mean(decided == y_test)
            figures[f"{name}_gap"] = fg.demographic_parity_difference(decided, q_test)
        runs.append(figures)
    return pd.DataFrame(runs).mean().to_dict()
