"""A learner that is quick enough to be fitted thousands of times."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit

import fairgauss as fg
from fairgauss.data.checks import Array
from fairgauss.estimators.judge import Candidate, Judge
from fairgauss.estimators.learners import Task


class Score(NamedTuple):
    """A logistic score of the first feature, plus `lean` times the second."""

    lean: float

    def __call__(self, X: Array) -> Array:
        return expit(X[:, 0] + self.lean * X[:, 1])


class Leaning(fg.Learner):
    """Offers scores that lean less and less on the second feature. It trains nothing, so their true gaps are known."""

    def __init__(self, leans: Array | None = None) -> None:
        self.leans = np.linspace(1, 0, 21) if leans is None else leans

    def offer(self, task: Task, judge: Judge) -> Iterator[Candidate]:
        for mu, lean in enumerate(self.leans):
            yield judge(mu, Score(lean), Score(lean)(judge.X))
