"""What the cases share. A case returns its figures; `seconds` covers compilation, but not imports or the data."""

import os
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd

import fairgauss as fg
from fairgauss.data.checks import Array
from fairgauss.data.tables import describe_table

Figures = dict[str, float]
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def timed() -> Iterator[Figures]:
    figures: Figures = {}
    start = time.perf_counter()
    yield figures
    figures |= {"seconds": time.perf_counter() - start, "peak_gib": peak_gib()}


def peak_gib() -> float:
    """The most memory that this process has held so far."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)


def adult_rows(n: int, seed: int = 0) -> tuple[Array, pd.DataFrame]:
    """`n` rows of Adult's features, and their sex and income. Beyond its size, rows repeat with a little noise."""
    adult = fg.load_adult()
    table = adult.drop(columns=["sex", "income"])
    X, rng = describe_table(table).encode(table), np.random.default_rng(seed)
    rows = rng.choice(len(X), n, replace=n > len(X))
    X = X[rows]
    if n > len(adult):
        X[:, X.min(axis=0) < 0] += 0.1 * rng.standard_normal((n, (X.min(axis=0) < 0).sum()), np.float32)
    return X, adult[["sex", "income"]].iloc[rows]
