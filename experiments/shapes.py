"""What the flow is for: each penalty with and without it, where standardising alone ought to fail."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from omegaconf import DictConfig
from sklearn.metrics import d2_tweedie_score

import fairgauss as fg
from fairgauss.data.checks import Array
from fairgauss.data.tables import describe_table
from fairgauss.penalties.probes import Probe


class Shape(NamedTuple):
    """A task whose outputs are amounts, which the network gives through `exp` and learns by the Poisson loss."""

    X: Array
    y: Array
    q: Array


def _synthetic(name: str, n: int) -> Shape:
    rng = np.random.default_rng(0)
    skewed = name == "skewed attribute"
    hidden = rng.standard_normal(n) if skewed else rng.integers(0, 2, n) * 2.0 - 1
    X = np.c_[rng.standard_normal((n, 3)), hidden + 0.3 * rng.standard_normal(n)]
    log_mean = 1.2 * X[:, :1] + 0.6 * hidden[:, None]
    if name == "several outputs":
        log_mean = np.c_[log_mean, 1.2 * X[:, 1] - 0.6 * hidden, 0.5 * X[:, 2] * (1 + 0.5 * hidden)]
    y = np.exp(log_mean) * rng.gamma(10, 0.1, log_mean.shape)
    if name == "zero-inflated":
        y = y * (2 * X[:, 1:2] + 0.8 * hidden[:, None] + rng.logistic(size=(n, 1)) > 2)
    amount = np.exp(1.5 * hidden)
    return Shape(X, y, (amount - amount.mean()) / amount.std() if skewed else hidden > 0)


def _capital_gains(n: int) -> Shape:
    adult = fg.load_adult().sample(n, random_state=0)
    table = adult[["age", "education-num", "hours-per-week", "marital-status", "occupation", "relationship"]]
    gains = adult[["capital-gain"]].to_numpy() / 1000
    return Shape(describe_table(table).encode(table), gains, np.asarray(adult.sex == "Male"))


def _network(outputs: int) -> Any:
    import keras

    return keras.Sequential([keras.layers.Dense(32, "tanh"), keras.layers.Dense(outputs, "exponential")])


def _penalties(width: int, q: Array) -> dict[str, Any]:
    flow_z, flow_q = Probe((None,) * width), fg.fit_attribute_probe(q, gaussianize=False)
    no_flow = fg.GaussianizedTotalCorrelationLoss(flow_z=flow_z, flow_q=flow_q)
    return {"flow": fg.GaussianizedTotalCorrelationLoss(), "no flow": no_flow}


def _gap(z: Array, q: Array) -> float:
    """The largest KS gap of any output, between the groups or between the quarters of a quantity."""
    groups = q if q.dtype == bool else pd.qcut(q, 4, labels=False)
    return max(fg.ks_gap(column, groups) for column in z.T)


def _runs(config: DictConfig, name: str) -> Iterator[dict[str, Any]]:
    import keras

    n = config.profile.max_rows or 8000
    shape = _capital_gains(4 * n) if name == "Adult's capital gains" else _synthetic(name, 2 * n)
    train, test = (tuple(part[half::2] for part in shape) for half in (0, 1))
    X, y, q = train
    runs = fg.sweep(
        partial(_network, y.shape[1]),
        X,
        y,
        q=q,
        loss="poisson",
        penalties=_penalties(y.shape[1], q),
        weights=list(config.profile.weights),
        seeds=config.profile.seeds,
        validation_data=test,
        optimizer=keras.optimizers.Adam(0.01),
        epochs=config.profile.max_epochs or 30,
        verbose=False,
    )
    _, truth, attribute = test
    for run, z in zip(runs.results.itertuples(), runs.predictions, strict=True):
        explained = np.mean([d2_tweedie_score(truth[:, j], z[:, j], power=1) for j in range(z.shape[1])])
        keys = {"task": name, "penalty": run.penalty, "mu": run.mu, "seed": run.seed}
        yield keys | {"ks_gap": _gap(z, attribute), "d2": explained}


TASKS = ["heavy-tailed", "zero-inflated", "skewed attribute", "several outputs", "Adult's capital gains"]


def run(config: DictConfig) -> dict[str, pd.DataFrame]:
    return {"shapes": pd.DataFrame(row for name in TASKS for row in _runs(config, name))}
