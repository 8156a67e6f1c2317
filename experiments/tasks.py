"""The tasks, and the one network that every sweep trains."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from omegaconf import DictConfig
from sklearn.model_selection import train_test_split

import fairgauss as fg
from experiments.quick_cka import QuickCKA
from fairgauss.data.checks import Array
from fairgauss.data.datasets import ADULT_CATEGORIES, ADULT_NUMBERS
from fairgauss.data.tables import describe_table
from fairgauss.training.sweeping import Sweep

Rows = tuple[Any, Any, Any]


class Task(NamedTuple):
    train: Rows
    test: Rows
    classify: bool

    def holding_out(self) -> "Task":
        """The same task with the last fifth of its training rows in place of the test rows, for tuning."""
        cut = len(self.train[1]) * 4 // 5
        (X, y, q) = self.train
        return Task((X[:cut], y[:cut], q[:cut]), (X[cut:], y[cut:], q[cut:]), self.classify)


def split(X: Any, y: Any, q: Any, seed: int = 0) -> Task:
    parts = train_test_split(X, y, q, test_size=0.25, stratify=y, random_state=seed)
    return Task(tuple(parts[0::2]), tuple(parts[1::2]), True)


def adult_table(seed: int = 0) -> Task:
    """Ten-feature Adult as a raw table, split as `adult_split` does."""
    adult = fg.load_adult()
    return split(adult[ADULT_NUMBERS + ADULT_CATEGORIES], adult.income, adult.sex, seed)


def compas_table() -> pd.DataFrame:
    """COMPAS, with its two smallest race groups joined to 'Other'."""
    return fg.load_compas().replace({"race": {"Asian": "Other", "Native American": "Other"}})


def load(name: str, max_rows: int | None = None) -> Task:
    if name in ("synthetic", "quadratic"):
        make = fg.make_linear if name == "synthetic" else fg.make_quadratic
        task = Task(make(4000)[:3], make(8000, seed=1)[:3], False)
    elif name == "compas":
        compas = compas_table()
        X = compas.drop(columns="two_year_recid")
        task = split(describe_table(X).encode(X), compas.two_year_recid.to_numpy(), compas.race.to_numpy())
    else:
        data = fg.adult_split("six" if name == "adult" else "ten")
        task = Task(data[0::2], data[1::2], True)
    return cut_down(task, max_rows)


def cut_down(task: Task, max_rows: int | None) -> Task:
    train, test = ((X[:max_rows], y[:max_rows], q[:max_rows]) for X, y, q in task[:2])
    return Task(train, test, task.classify)


def network(classify: bool, scale: float = 1.0) -> Any:
    import keras  # after fairgauss, which chooses the backend

    hidden = [keras.layers.Dense(32, "relu") for _ in range(2)]
    units = [] if scale == 1 else [keras.layers.Rescaling(scale)]
    return keras.Sequential([*hidden, keras.layers.Dense(1, "sigmoid" if classify else None), *units])


def training(config: DictConfig, name: str, classify: bool) -> dict[str, Any]:
    import keras

    settings = config.tasks[name]
    return {
        "loss": "binary_crossentropy" if classify else "mse",
        "optimizer": keras.optimizers.Adam(config.learning_rate),
        "epochs": config.profile.max_epochs or settings.epochs,
        "batch_size": settings.batch_size,
    }


def cka(task: Task, sigma: float = 1.0, debiased: bool = False) -> Any:
    return (QuickCKA if task.classify else fg.CKALoss)(sigma, debiased=debiased)


def sweep(config: DictConfig, name: str, task: Task, scale: float = 1.0, **options: Any) -> Sweep:
    X, y, q = task.train
    if isinstance(names := options.get("penalties"), list):
        options["penalties"] = {name: cka(task) if name == "cka" else name for name in names}
    options = {"seeds": config.profile.seeds, **training(config, name, task.classify), **options}
    return fg.sweep(lambda: network(task.classify, scale), X, y, q=q, validation_data=task.test, **options)


def barycentre_repair(z: Array, q: Array, z_train: Array, q_train: Array) -> Array:
    """Send each score to the same quantile of the groups' average distribution. It needs `q` at prediction."""
    groups = {g: np.sort(z_train[q_train == g]) for g in np.unique(q_train)}
    rank = np.zeros(len(z))
    for g, scores in groups.items():
        rank[q == g] = np.searchsorted(scores, z[q == g]) / len(scores)
    return np.sum([len(scores) / len(z_train) * np.quantile(scores, rank) for scores in groups.values()], axis=0)
