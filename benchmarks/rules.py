"""Each kind of rule on real tables: fairgauss's adjusted trees beside fairlearn and OxonFair, on the same test rows."""

import importlib
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import precision_score, r2_score, roc_auc_score

import fairgauss as fg
from benchmarks.common import Figures, timed
from experiments import tasks
from fairgauss.data.checks import Array
from fairgauss.data.datasets import ADULT_CATEGORIES, ADULT_NUMBERS
from fairgauss.data.tables import describe_table

SEEDS = range(3)
Predict = Callable[[Any, Any], tuple[Array, Array]]  # From features and groups to decisions and scores


def _six_groups(seed: int) -> tasks.Task:
    adult = fg.load_adult().query("race in ['White', 'Black', 'Asian-Pac-Islander']")
    return tasks.split(adult[ADULT_NUMBERS + ADULT_CATEGORIES], adult.income, adult.race + ", " + adult.sex, seed)


def _compas(seed: int) -> tasks.Task:
    compas = fg.load_compas().query("race in ['African-American', 'Caucasian']")
    return tasks.split(compas.drop(columns=["two_year_recid", "race"]), compas.two_year_recid, compas.race, seed)


class Rule(NamedTuple):
    """A table, and what is asked of a model for it."""

    task: Callable[[int], tasks.Task]
    settings: dict[str, Any]
    libraries: tuple[str, ...] = ("fairgauss", "fairlearn", "oxonfair")


TOP = {"bound": 0.8, "constraint": "demographic_parity_ratio", "selection_rate": 0.3}
RULES = {
    "parity": Rule(tasks.adult_table, {"bound": 0.02}, ("fairgauss", "retrained", "fairlearn", "oxonfair")),
    "score parity": Rule(tasks.adult_table, {"bound": 0.05, "constraint": "score_parity"}, ("fairgauss", "retrained")),
    "equalized odds": Rule(
        tasks.adult_table,
        {"bound": 0.03, "constraint": "equalized_odds"},
        ("fairgauss", "retrained", "network", "fairlearn", "oxonfair", "fairgbm"),
    ),
    "top 30%": Rule(tasks.adult_table, TOP, ("fairgauss", "retrained", "oxonfair")),
    "six groups": Rule(
        _six_groups, {"bound": 0.05}, ("fairgauss", "retrained", "fairlearn")
    ),  # OxonFair asks for 109 GiB
    "COMPAS with race": Rule(_compas, {"bound": 0.02, "use_attribute": True}),
    "COMPAS without": Rule(_compas, {"bound": 0.02}, ("fairgauss", "retrained", "fairlearn", "oxonfair")),
}


def _trees() -> Any:
    return HistGradientBoostingClassifier(random_state=0)


def _ours(X: Any, y: Any, q: Any, **settings: Any) -> Predict:
    model = fg.FairClassifier(confidence=None, verbose=False, **settings).fit(X, y, sensitive_features=q)
    return lambda X, q: (model.predict(X, sensitive_features=q), model.adjusted_scores(X, sensitive_features=q))


def _fairlearn(
    X: Array, y: Array, q: Array, bound: float, constraint: str = "", use_attribute: bool = False
) -> Predict:
    """Its bound is on each group's distance from the mean, so it gets the share of ours that gives the same gap."""
    from fairlearn.postprocessing import ThresholdOptimizer
    from fairlearn.reductions import DemographicParity, EqualizedOdds, ExponentiatedGradient

    if use_attribute:
        cut = len(y) * 7 // 10
        fair = ThresholdOptimizer(estimator=_trees().fit(X[:cut], y[:cut]), prefit=True, predict_method="predict_proba")
        fair.fit(X[cut:], y[cut:], sensitive_features=q[cut:])
        return lambda X, q: (
            fair.predict(X, sensitive_features=q, random_state=0),
            fair._pmf_predict(X, sensitive_features=q)[:, 1],
        )
    largest_share = pd.Series(q).value_counts(normalize=True).max()
    moment = (EqualizedOdds if constraint else DemographicParity)(difference_bound=bound * largest_share)
    fair = ExponentiatedGradient(_trees(), moment).fit(X, y, sensitive_features=q)
    return lambda X, q: (fair.predict(X, random_state=0), fair._pmf_predict(X)[:, 1])


def oxonfair_trees(X: Array, y: Array, q: Array, bound: float, constraint: str = "", **options: Any) -> Predict:
    """Trees for the label and the group on 70% of the rows, with thresholds chosen on the rest."""
    import oxonfair
    from oxonfair import group_metrics as metrics

    cut, names = len(y) * 7 // 10, np.unique(q)
    group = np.searchsorted(names, q)
    inferred = False if options.get("use_attribute") else _trees().fit(X[:cut], group[:cut])
    validation = oxonfair.DataDict(y[cut:], X[cut:], group[cut:])
    fair = oxonfair.FairPredictor(_trees().fit(X[:cut], y[:cut]), validation, inferred_groups=inferred)
    if rate := options.get("selection_rate"):
        top = oxonfair.group_metrics.GroupMetric(  # it has no selection rate, so straying from it is made costly
            lambda tp, fp, fn, tn: (
                (tp - 0.35 * (tp + fp) - abs(tp + fp - rate * (tp + fp + fn + tn))) / (tp + fp + fn + tn)
            ),
            "Gain at the rate",
        )
        fair.fit(top, metrics.disparate_impact, bound)
    elif constraint:
        fair.fit(metrics.accuracy, metrics.equalized_odds_max, bound)
    else:
        fair.fit(metrics.accuracy, metrics.pos_pred_rate.max_diff, bound)

    def predict(X: Array, q: Array) -> tuple[Array, Array]:
        scores = np.asarray(fair.predict_proba({"data": X, "target": None, "groups": np.searchsorted(names, q)}))
        return scores.argmax(axis=1), scores[:, 1] - scores[:, 0]

    return predict


def _fairgbm(X: Array, y: Array, q: Array, bound: float, constraint: str) -> Predict:
    """It bounds error rates only. Its step for the multipliers is chosen on a fifth of the training rows."""
    import fairgbm  # through its own interface, since its scikit-learn one needs a version before 1.8

    group, cut = np.unique(q, return_inverse=True)[1], len(y) * 4 // 5

    def fitted(step: float, rows: slice) -> Any:
        settings = {"objective": "constrained_cross_entropy", "constraint_type": "FPR,FNR", "verbosity": -1}
        settings |= {"constraint_fpr_tolerance": bound, "constraint_fnr_tolerance": bound}
        data = fairgbm.Dataset(X[rows], y[rows], constraint_group=group[rows])
        return fairgbm.train(settings | {"multiplier_learning_rate": step}, data, 200)

    def merit(step: float) -> tuple[float, float]:
        decided = fitted(step, slice(cut)).predict(X[cut:]) >= 0.5
        return -max(fg.equalized_odds_difference(y[cut:], decided, q[cut:]), bound), np.mean(decided == y[cut:])

    model = fitted(max([0.01, 0.1, 1.0, 10.0, 100.0, 1000.0], key=merit), slice(None))
    return lambda X, q: ((model.predict(X) >= 0.5).astype(int), model.predict(X))


def _one_split(rule: Rule, library: str, seed: int) -> Figures:
    (X, y, q), (X_test, y_test, q_test), _ = rule.task(seed)
    y, q, q_test = np.asarray(y), np.asarray(q, str), np.asarray(q_test, str)
    peers: dict[str, Callable[..., Predict]] = {
        "fairlearn": _fairlearn,
        "oxonfair": oxonfair_trees,
        "fairgbm": _fairgbm,
    }
    fit = peers.get(library, _ours)
    settings = rule.settings
    if fit is _ours:
        settings = settings | {"model": None if library == "network" else "trees", "random_state": seed}
        settings["method"] = "retrain" if library == "retrained" else None
    else:
        X, X_test = map(describe_table(X).encode, (X, X_test))
    decided, scores = fit(X, y, q, **settings)(X_test, q_test)
    return {
        "accuracy": float(np.mean(decided == y_test)),
        "auc": roc_auc_score(y_test, scores),
        "precision": precision_score(y_test, decided),
        "selected": float(decided.mean()),
        "parity_gap": fg.demographic_parity_difference(decided, q_test),
        "parity_ratio": fg.demographic_parity_ratio(decided, q_test),
        "equalized_odds_gap": fg.equalized_odds_difference(y_test, decided, q_test),
        "ks_gap": fg.ks_gap(scores, q_test),
    }


def rule(name: str, library: str) -> Figures:
    """Means over three 75/25 splits."""
    warnings.simplefilter("ignore", fg.FairGaussWarning)
    return pd.DataFrame([_one_split(RULES[name], library, seed) for seed in SEEDS]).mean().to_dict()


def prefit(library: str) -> Figures:
    """The label's trees are fitted already, on 70% of the rows. Each side gets the rest, and infers the groups."""
    import oxonfair

    data = fg.adult_split("ten")
    cut = len(data.y_train) * 7 // 10
    trees = _trees().fit(data.X_train[:cut], data.y_train[:cut].astype(int))
    X, y, male = data.X_train[cut:], data.y_train[cut:].astype(int), (data.q_train[cut:] == "Male").astype(int)
    ours = fg.FairClassifier(model=trees, prefit=True, confidence=None, random_state=0, verbose=False)
    importlib.import_module("lightgbm")
    with timed() as figures:
        if library == "fairgauss":
            fair = ours.fit(X, y, sensitive_features=male)
        else:
            fair = oxonfair.FairPredictor(trees, oxonfair.DataDict(y, X, male), inferred_groups=_trees().fit(X, male))
            fair.fit(oxonfair.group_metrics.accuracy, oxonfair.group_metrics.demographic_parity, 0.02)
    decided = fair.predict(data.X_test if library == "fairgauss" else {"data": data.X_test, "target": None})
    gap = fg.demographic_parity_difference(decided, data.q_test)
    return figures | {"accuracy": float(np.mean(decided == data.y_test)), "parity_gap": gap}


def spreads(model: str | None) -> Figures:
    """A target whose spread is 1 in one group and 3 in the other. The group is a feature."""
    warnings.simplefilter("ignore", fg.FairGaussWarning)
    runs = []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        q = rng.integers(0, 2, 16_000)
        X = np.c_[rng.normal(size=(16_000, 3)), q]
        y = (1 + 2 * q) * X[:, 0] + 0.1 * rng.normal(size=16_000)
        fair = fg.FairRegressor(0.05, model=model, confidence=None, random_state=seed, verbose=False)
        z = fair.fit(X[:12_000], y[:12_000], sensitive_features=q[:12_000]).predict(X[12_000:])
        runs.append({"r2": r2_score(y[12_000:], z), "ks_gap": fg.ks_gap(z, q[12_000:])})
    return pd.DataFrame(runs).mean().to_dict()
