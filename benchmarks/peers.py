"""fairgauss beside fairlearn, OxonFair, openTSNE and MbF-PCA."""

import importlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import fairgauss as fg
from benchmarks.common import CORES, Figures, adult_rows, timed
from fairgauss.data.checks import Array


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

    data = fg.adult_split("ten")
    ours = fg.FairClassifier(model=None if name == "network" else "trees", confidence=None, verbose=False)
    ours.set_params(method="retrain" if name == "retrained" else None, random_state=0)
    ours.set_params(penalty="g_tc" if name == "network" else None)
    modules = {"trees": "lightgbm", "retrained": "lightgbm", "network": "fairgauss.training.wrapper"}
    importlib.import_module(modules.get(name, name))
    X, y, q = data.X_train, data.y_train.astype(int), data.q_train
    reduction = ExponentiatedGradient(
        HistGradientBoostingClassifier(random_state=0), DemographicParity(difference_bound=0.013)
    )
    with timed() as figures:
        model = (
            _oxonfair(X, y, q)
            if name == "oxonfair"
            else (reduction if name == "fairlearn" else ours).fit(X, y, sensitive_features=q)
        )
    if name == "oxonfair":
        decided, scores = model(data.X_test)
    elif name != "fairlearn":
        decided, scores = ours.predict(data.X_test), ours.predict_proba(data.X_test)[:, 1]
    else:  # its score is the chance of a positive decision
        decided, scores = reduction.predict(data.X_test, random_state=0), reduction._pmf_predict(data.X_test)[:, 1]
    gaps = {
        "parity_gap": fg.demographic_parity_difference(decided, data.q_test),
        "ks_gap": fg.ks_gap(scores, data.q_test),
    }
    return figures | {"accuracy": float(np.mean(decided == data.y_test))} | gaps


def tsne(name: str, n: int) -> Figures:
    """KL is measured in one way for every plain map, against the same affinities."""
    X, table = adult_rows(n)
    if name == "openTSNE":
        import openTSNE

        fit = openTSNE.TSNE(n_jobs=CORES, random_state=0).fit
    else:
        model = fg.FairTSNE(name, random_state=0, verbose=False)
        fit = partial(model.fit_transform, sensitive_features=table.sex if name == "balanced" else None)
    with timed() as figures:
        Y = np.asarray(fit(X))
    from fairgauss.embeddings.affinities import affinities
    from fairgauss.embeddings.descent import KLDivergence

    kl = {} if name == "balanced" else {"kl": KLDivergence(affinities(X, 30), exact=False).value(Y)}
    return figures | kl | {"trustworthiness": fg.trustworthiness(X, Y)}


def pca(splits: Path, **bound: Any) -> Figures:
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
