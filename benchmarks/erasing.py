"""Erasing an attribute from sentence vectors, and what that costs on many rows."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import ortho_group
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, GroupShuffleSplit, cross_val_predict
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fairgauss as fg
from benchmarks.common import Figures, timed
from fairgauss.data.checks import Array
from fairgauss.embeddings.eraser import neighbours_kept

METHODS = ("raw", "LEACE", "eraser", "eraser with marginal flows", "autoencoder")
SPLITS = 5


def _with_marginal_flows(model: Any, X: Array, q: Array, train: Array) -> Array:
    """Along each of 16 principal axes, take each group through its own flow, and back through the pooled one."""
    erasure = model.erasure_
    route = erasure.chances((X - erasure.mean) @ erasure.removed.left, np.full(len(X), -1)).argmax(axis=1)
    Y = model.transform(X)
    axes = np.linalg.svd(Y[train] - Y[train].mean(axis=0), full_matrices=False)[2][:16]
    along = Y @ axes.T
    pooled = fg.fit_probe(along[train], num_blocks=1, num_components=4).tables
    moved = np.empty_like(along)
    for g in np.unique(q):
        normal = fg.fit_probe(along[train[q[train] == g]], num_blocks=1, num_components=4).once(along[route == g])
        moved[route == g] = np.column_stack(
            [np.interp(z, *table[::-1]) for z, table in zip(normal.T, pooled, strict=True)]
        )
    return Y + ((moved - along) @ axes * erasure.live).astype(Y.dtype)


def _erased(method: str, X: Array, q: Array, cluster: Array, train: Array) -> tuple[Array, Figures]:
    """All the rows after a method that was fitted on some, and the leak that it reported."""
    if method == "raw":
        return X, {}
    model: Any = fg.FairEraser("linear" if method == "LEACE" else "flows")
    clusters = {"clusters": cluster[train]}
    if method == "autoencoder":
        model, clusters = fg.FairAutoencoder(32, random_state=0, verbose=False), {}
    model.fit(X[train], sensitive_features=q[train], **clusters)
    if method == "eraser with marginal flows":
        return _with_marginal_flows(model, X, q, train), {}
    return model.transform(X), {"own_leak": model.leak_}


def _protocol(X: Array, Y: Array, q: Array, y: Array, cluster: Array, train: Array, new: Array) -> Figures:
    """The second network learns from half of the new rows' clusters and scores the other half, each way round."""

    def leak(chances: Array) -> float:
        return float(np.mean([roc_auc_score(q[new] == g, column) for g, column in enumerate(chances.T)]))

    network = make_pipeline(StandardScaler(), MLPClassifier((128,), max_iter=30, random_state=0))
    task = make_pipeline(StandardScaler(), LogisticRegression(C=0.01)).fit(Y[train], y[train])
    on_new = cross_val_predict(network, Y[new], q[new], groups=cluster[new], cv=GroupKFold(2), method="predict_proba")
    return {
        "trained_on_fitted": leak(network.fit(Y[train], q[train]).predict_proba(Y[new])),
        "trained_on_new": leak(on_new),
        "task_auc": roc_auc_score(y[new], task.decision_function(Y[new])),
        "neighbours": neighbours_kept(X[new], Y[new]),
    }


def sentences(method: str, path: Path) -> Figures:
    """Means over splits of a file with vectors `X`, an attribute `q`, a label `y`, and perhaps a `template`."""
    warnings.simplefilter("ignore")  # the leaks are in the figures, and the network's 30 passes are the protocol's
    data = np.load(path)
    X, y = data["X"], data["y"]
    q = np.unique(data["q"], return_inverse=True)[1]
    cluster = data["template"] if "template" in data else np.arange(len(X))
    runs = []
    for train, new in GroupShuffleSplit(SPLITS, train_size=0.6, random_state=0).split(X, groups=cluster):
        Y, reported = _erased(method, X, q, cluster, train)
        runs.append(_protocol(X, Y, q, y, cluster, train, new) | reported)
    return {name: float(np.mean([run[name] for run in runs])) for name in runs[0]}


WITHIN_LABELS = {
    "raw": None,
    "reweighted": None,
    "LEACE": {"method": "linear", "criterion": "demographic_parity"},
    "eraser": {"criterion": "demographic_parity"},
    "LEACE within labels": {"method": "linear", "criterion": "equalized_odds"},
    "eraser within labels": {"criterion": "equalized_odds"},
}


def _leaks_within(Y: Array, q: Array, y: Array, train: Array, new: Array) -> Figures:
    """The protocol's two networks, inside each label, as means over the labels. A leak under 0.5 is flipped."""
    found = []
    for label in np.unique(y):
        fitted, own = train[y[train] == label], new[y[new] == label]
        network = make_pipeline(StandardScaler(), MLPClassifier((128,), max_iter=30, random_state=0))
        on_new = cross_val_predict(network, Y[own], q[own], cv=2, method="predict_proba")
        on_fitted = network.fit(Y[fitted], q[fitted]).predict_proba(Y[own])
        found.append([0.5 + abs(roc_auc_score(q[own], each[:, 1]) - 0.5) for each in (on_fitted, on_new)])
    return dict(zip(["trained_on_fitted", "trained_on_new"], np.mean(found, axis=0), strict=True))


def biographies(method: str, path: Path) -> Figures:
    """Means over splits of a file with vectors `X`, two groups `q`, and a label `y` that depends on them."""
    warnings.simplefilter("ignore")
    data = np.load(path)
    X, y, q = data["X"].astype(np.float32), data["y"], np.unique(data["q"], return_inverse=True)[1]
    runs = []
    for train, new in GroupShuffleSplit(SPLITS, train_size=0.6, random_state=0).split(X, groups=np.arange(len(X))):
        Y, reported, weight = X, {}, None
        if settings := WITHIN_LABELS[method]:
            model: Any = fg.FairEraser().set_params(**settings).fit(X[train], y[train], sensitive_features=q[train])
            Y, reported = model.transform(X), {"own_leak": model.leak_}
        if method == "reweighted":  # Kamiran and Calders's weights, under which the label is independent of the group
            cells = np.histogram2d(y[train], q[train], bins=2)[0]
            weight = (np.outer(cells.sum(axis=1), cells.sum(axis=0)) / cells.sum() / cells)[y[train], q[train]]
        task = make_pipeline(StandardScaler(), LogisticRegression(C=0.01))
        is_right = task.fit(Y[train], y[train], logisticregression__sample_weight=weight).predict(Y[new]) == y[new]
        recalls = [is_right[(y[new] == 1) & (q[new] == g)].mean() for g in (0, 1)]
        figures = {"accuracy": is_right.mean(), "recall_gap": recalls[0] - recalls[1]}
        kept = {"neighbours": neighbours_kept(X[new], Y[new])}
        runs.append(figures | _leaks_within(Y, q, y, train, new) | kept | reported)
    return {name: float(np.mean([run[name] for run in runs])) for name in runs[0]}


def _median_seconds(call: Callable[[], object]) -> float:
    seconds = []
    for _ in range(5):
        with timed() as figures:
            call()
        seconds.append(figures["seconds"])
    return float(np.median(seconds))


def many_vectors(n: int) -> Figures:
    """Two groups in 768 columns, with a decaying spectrum, which differ in their means and in every variance."""
    warnings.simplefilter("ignore", fg.FairGaussWarning)
    rng = np.random.default_rng(0)
    q = rng.integers(0, 2, n)
    spreads = (np.arange(1, 769) ** -0.5 * rng.lognormal(0, 0.05, (2, 768))).astype(np.float32)
    X = rng.standard_normal((n, 768), np.float32)
    for g in (0, 1):
        X[q == g] *= spreads[g]
    X[:, 5] += 2 * q
    X = X @ np.float32(ortho_group.rvs(768, random_state=0))
    model = fg.FairEraser()
    with timed() as figures:
        model.fit(X, sensitive_features=q)
    erasure: Any = model.erasure_
    mean, left, right = (np.float32(part) for part in (erasure.mean, *erasure.removed))
    return figures | {
        "leak": float(model.leak_ or 0),
        "transform_seconds": _median_seconds(lambda: model.transform(X)),
        "leace_seconds": _median_seconds(lambda: X - np.dot((X - mean) @ left, right)),
    }
