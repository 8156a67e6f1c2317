"""The cases. Each returns its figures; `seconds` covers compilation, but not imports or making the data."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import fairgauss as fg
from fairgauss.inputs import Array
from fairgauss.tables import describe_table

Figures = dict[str, float]
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
WEIGHTS = [0, 0.1, 0.5, 2, 10, 50, 200]
FIT = {"epochs": 25, "batch_size": 512, "verbose": 0}


@contextmanager
def timed() -> Iterator[Figures]:
    figures: Figures = {}
    start = time.perf_counter()
    yield figures
    figures["seconds"] = time.perf_counter() - start


def penalty(name: str, n: int) -> Figures:
    """One value and gradient: the first call, which compiles, and the median of later ones."""
    import jax

    rng = np.random.default_rng(0)
    z, q = rng.beta(1, 3, (n, 1)), rng.integers(0, 2, (n, 1))
    flow_q = fg.fit_attribute_probe(q)
    loss = (
        fg.CKALoss(flow_q=flow_q)
        if name == "cka"
        else fg.GaussianizedTotalCorrelationLoss(flow_z=fg.fit_probe(z), flow_q=flow_q)
    )
    arguments, times = jax.device_put([np.float32(z), np.float32(q), np.ones(n, np.float32)]), list[float]()
    with timed() as figures:
        step: Any = jax.jit(jax.value_and_grad(loss.penalty)).lower(*arguments).compile()
        jax.block_until_ready(step(*arguments))
    while sum(times) < 2 or len(times) < 5:
        with timed() as call:
            jax.block_until_ready(step(*arguments))
        times.append(call["seconds"])
    return figures | {
        "call_ms": 1e3 * float(np.median(times)),
        "working_mib": step.memory_analysis().temp_size_in_bytes / 2**20,
    }


def _keras_fit(data: Any, loss: Any, mu: float, seed: int) -> None:
    import keras

    from experiments.tasks import network

    keras.utils.set_random_seed(seed)
    model = network(True) if loss is None else fg.FairModelWrapper(network(True), mu, loss)
    model.compile(keras.optimizers.Adam(3e-3), "binary_crossentropy")
    model.fit(data.X_train, data.y_train, **({} if loss is None else {"q": data.q_train}), **FIT)


def wrapper(fair: bool) -> Figures:
    """The mean of three fits, each of which compiles anew."""
    data = fg.adult_split("six")
    loss = fg.GaussianizedTotalCorrelationLoss(flow_z=fg.fit_probe(np.random.default_rng(0).beta(0.5, 1.5, 4096)))
    with timed() as figures:
        for seed in range(3):
            _keras_fit(data, loss if fair else None, 10, seed)
    return {"seconds": figures["seconds"] / 3}


def sweep(compiled: bool) -> Figures:
    data, run, cka = fg.adult_split("six"), fg.sweep, fg.CKALoss()
    import keras

    from experiments.tasks import network

    with timed() as figures:
        if compiled:
            options = {"loss": "binary_crossentropy", "optimizer": keras.optimizers.Adam(3e-3), **FIT}
            test = data.X_test, data.y_test, data.q_test
            run(
                partial(network, True),
                data.X_train,
                data.y_train,
                q=data.q_train,
                weights=WEIGHTS,
                validation_data=test,
                **options,
            )
        else:
            for seed, mu in np.ndindex(3, len(WEIGHTS)):
                _keras_fit(data, cka, WEIGHTS[mu], seed)
    return figures


def _oxonfair(X: Array, y: Array, q: Array) -> Callable[[Array], tuple[Array, Any]]:
    """Boosted trees for the label and the group, with thresholds chosen on 30% of the rows."""
    import oxonfair
    from sklearn.ensemble import HistGradientBoostingClassifier

    cut, male = len(y) * 7 // 10, (q == "Male").astype(int)
    trees, groups = (HistGradientBoostingClassifier(random_state=0).fit(X[:cut], t[:cut]) for t in (y, male))
    validation = oxonfair.DataDict(y[cut:], X[cut:], male[cut:])
    fair = oxonfair.FairPredictor(trees, validation, inferred_groups=groups)
    fair.fit(oxonfair.group_metrics.accuracy, oxonfair.group_metrics.demographic_parity, 0.02)

    def predict(X: Array) -> tuple[Array, Any]:
        scores = np.asarray(fair.predict_proba({"data": X}))
        return scores.argmax(axis=1), scores[:, 1] - scores[:, 0]

    return predict


def classifier(name: str) -> Figures:
    """Ten-feature Adult, with seed 0 for each library."""
    from fairlearn.reductions import DemographicParity, ExponentiatedGradient
    from sklearn.ensemble import HistGradientBoostingClassifier

    data, ours = fg.adult_split("ten"), fg.FairClassifier(random_state=0, verbose=False)
    X, y, q = data.X_train, data.y_train.astype(int), data.q_train
    reduction = ExponentiatedGradient(
        HistGradientBoostingClassifier(random_state=0), DemographicParity(difference_bound=0.013)
    )
    with timed() as figures:
        model = (
            _oxonfair(X, y, q)
            if name == "oxonfair"
            else (ours if name == "fairgauss" else reduction).fit(X, y, sensitive_features=q)
        )
    if name == "oxonfair":
        decided, scores = model(data.X_test)
    elif name == "fairgauss":
        decided, scores = ours.predict(data.X_test), ours.predict_proba(data.X_test)[:, 1]
    else:  # its score is the chance of a positive decision
        decided, scores = reduction.predict(data.X_test, random_state=0), reduction._pmf_predict(data.X_test)[:, 1]
    gaps = {
        "parity_gap": fg.demographic_parity_difference(decided, data.q_test),
        "ks_gap": fg.ks_gap(scores, data.q_test),
    }
    return figures | {"accuracy": float(np.mean(decided == data.y_test))} | gaps


def _adult_rows(n: int) -> tuple[Array, pd.DataFrame]:
    """`n` rows of Adult as a matrix, and as a table. Beyond its size, rows repeat with a little noise."""
    adult = fg.load_adult()
    table = adult.drop(columns=["sex", "income"])
    X, rng = describe_table(table).encode(table), np.random.default_rng(0)
    rows = rng.choice(len(X), n, replace=n > len(X))
    X = X[rows]
    if n > len(adult):
        X[:, X.min(axis=0) < 0] += 0.1 * rng.standard_normal((n, (X.min(axis=0) < 0).sum()), np.float32)
    return X, adult[["sex", "income"]].iloc[rows]


def tsne(name: str, n: int) -> Figures:
    """KL is measured in one way for every plain map, against the same affinities."""
    X, table = _adult_rows(n)
    if name == "openTSNE":
        import openTSNE

        fit = openTSNE.TSNE(n_jobs=CORES, random_state=0).fit
    elif name == "scikit-learn":
        from sklearn.manifold import TSNE

        fit = TSNE(n_jobs=CORES, random_state=0).fit_transform
    else:
        model = fg.FairTSNE(name, random_state=0, verbose=False)
        fit = partial(model.fit_transform, sensitive_features=table.sex if name == "balanced" else None)
    with timed() as figures:
        Y = np.asarray(fit(X))
    from fairgauss.affinities import affinities
    from fairgauss.descent import Objective

    kl = {} if name == "balanced" else {"kl": Objective(affinities(X, 30), exact=False).value(Y)}
    return figures | kl | {"trustworthiness": fg.trustworthiness(X, Y)}


def scale(name: str, n: int) -> Figures:
    X, table = _adult_rows(n)
    y, q, score = table.income.to_numpy(), table.sex.to_numpy(), np.random.default_rng(0).random(n)
    model = None if name == "metrics" else getattr(fg, name)(random_state=0, verbose=False)
    with timed() as figures:
        if model:
            model.fit(X, y, sensitive_features=q)
        else:
            for metric in (fg.demographic_parity_difference, fg.ks_gap, fg.pearson_corr, fg.distance_correlation):
                metric(score, q)
            fg.equalized_odds_difference(y, score, q)
            fg.distance_correlation(score, X[:, 0])
    return figures


def pca(splits: Path, **bound: float) -> Figures:
    """MbF-PCA's protocol: the share of variance and the MMD² on test rows, averaged over its ten splits."""
    data, kind, results = np.load(splits), fg.FairPCA, []
    with timed() as figures:
        for i in range(10):
            train, test = data[f"train_{i}"], data[f"test_{i}"]
            model = kind(2, verbose=False, **bound).fit(train[:, :-2], sensitive_features=train[:, -1])
            Y = model.transform(test[:, :-2])
            results.append(
                [Y.var(0).sum() / test[:, :-2].var(0).sum(), fg.group_mmd(Y, test[:, -1], model.bandwidth_) ** 2]
            )
    return figures | dict(zip(["variance", "mmd2"], np.mean(results, axis=0), strict=True))


SIZES = {"FairClassifier": 500_000, "FairPCA": 1_000_000, "metrics": 1_000_000, "FairTSNE": 200_000}
GROUPS: dict[str, dict[str, Callable[..., Figures]]] = {
    "penalty": {f"{name} {n}": partial(penalty, name, n) for n in (512, 8192) for name in ("g_tc", "cka")},
    "wrapper": {"g_tc": partial(wrapper, True), "plain": partial(wrapper, False)},
    "sweep": {"sweep": partial(sweep, True), "loop": partial(sweep, False)},
    "classifier": {name: partial(classifier, name) for name in ("fairgauss", "fairlearn", "oxonfair")},
    "tsne": {
        f"{name} {n}": partial(tsne, name, n)
        for n in (10_000, 48_842)
        for name in ("balanced", "plain", "openTSNE", "scikit-learn")
    },
    "scale": {f"{name} {rows}": partial(scale, name, rows) for name, n in SIZES.items() for rows in (n // 10, n)},
    "pca": {"FairPCA": partial(pca, delta=0.06), "PCA": partial(pca, relative_delta=2)},
}
