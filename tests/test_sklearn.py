"""scikit-learn's own estimator checks, on the unconstrained fit and on the constrained one."""

import numpy as np
import pytest
import scipy.sparse
import scipy.special
from sklearn.utils.estimator_checks import (
    check_estimators_overwrite_params,
    check_estimators_pickle,
    check_fit_idempotent,
    parametrize_with_checks,
)

import fairgauss as fg

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning"),
    pytest.mark.usefixtures("unoptimised"),
]
ESTIMATORS = [
    fg.FairClassifier(max_iter=100),
    fg.FairRegressor(max_iter=100),
    fg.FairClassifier(model="trees"),
    fg.FairRegressor(model="trees"),
    fg.FairPCA(),
    fg.FairEraser(),
    fg.FairAutoencoder(max_iter=5, hidden=()),
    fg.FairTSNE(perplexity=2, max_iter=8),
]


@parametrize_with_checks(ESTIMATORS)
def test_estimator_check(estimator, check):
    check(estimator)


def rows_in(X):
    return X.shape[0] if scipy.sparse.issparse(X) else len(np.asarray(X))


def repeated(array):
    """Rows twenty times over, since the checks' tables are too small to be split into three parts."""
    if array is None or scipy.sparse.issparse(array) or rows_in(array) < 2:
        return array
    rows = np.tile(np.arange(rows_in(array)), 20)
    if hasattr(array, "iloc"):
        return array.iloc[rows].reset_index(drop=True)
    return np.asarray(array)[rows]


class WithAttribute:
    """The checks pass no attribute, so this makes one up."""

    def fit(self, X, y=None, *, sensitive_features=None):
        return super().fit(X, y, sensitive_features=np.arange(rows_in(X)) % 2)


HOPS = "On a balanced map, a new row hops a little way at random."
HOPPING_CHECKS = [
    "check_methods_sample_order_invariance",
    "check_methods_subset_invariance",
    "check_transformer_data_not_an_array",
    "check_transformer_general",
]


class WithAttributeAndMoreRows:
    def fit(self, X, y):
        X, y = repeated(X), repeated(y)
        super().fit(X, y, sensitive_features=np.arange(rows_in(X)) < rows_in(X) / 2)
        assert self.certificate_ is not None
        return self


class LeastSquares(fg.Learner):
    """A learner that is quick enough for a hundred checks."""

    n_iter = 1

    def __repr__(self):
        return "LeastSquares()"

    def offer(self, task, judge):
        weights = np.linalg.lstsq(np.c_[task.X, np.ones(len(task.X))], task.targets)[0]
        model = Linear(weights, task.n_classes, task.units)
        return [judge(0, model, model(judge.X))]


class Linear:
    def __init__(self, weights, n_classes, units):
        self.weights, self.n_classes, self.units = weights, n_classes, units

    def __call__(self, X):
        z = np.c_[X, np.ones(len(X))] @ self.weights
        if self.n_classes > 2:
            return scipy.special.softmax(5 * z, axis=1)
        return scipy.special.expit(10 * z - 5) if self.n_classes else z * self.units[0] + self.units[1]


class Classifier(WithAttributeAndMoreRows, fg.FairClassifier):
    pass


class Regressor(WithAttributeAndMoreRows, fg.FairRegressor):
    pass


class PCA(WithAttribute, fg.FairPCA):
    pass


class TSNE(WithAttribute, fg.FairTSNE):
    def transform(self, X):
        return super().transform(X, sensitive_features=np.arange(len(self.encode(X))) % 2)


class Eraser(WithAttribute, fg.FairEraser):
    pass


class Autoencoder(WithAttribute, fg.FairAutoencoder):
    pass


CONSTRAINED = [
    Eraser(),
    Classifier(0.5, model=LeastSquares()),
    Regressor(0.5, model=LeastSquares()),
    Classifier(0.5, model="trees"),
    Regressor(0.5, model="trees"),
    Classifier(0.5, model="trees", method="retrain"),
    PCA(relative_delta=2),
    TSNE(perplexity=2, max_iter=8),
    Autoencoder(relative_delta=2, max_iter=5, hidden=()),
]


@parametrize_with_checks(
    CONSTRAINED,
    expected_failed_checks=lambda each: dict.fromkeys(HOPPING_CHECKS, HOPS) if isinstance(each, TSNE) else {},
)
def test_estimator_check_with_an_attribute(estimator, check):
    check(estimator)


class NetworkClassifier(WithAttributeAndMoreRows, fg.FairClassifier):
    pass


@pytest.mark.parametrize("check", [check_estimators_pickle, check_estimators_overwrite_params, check_fit_idempotent])
def test_checks_of_state_on_the_constrained_network(check):
    check("NetworkClassifier", NetworkClassifier(0.5, penalty="g_xcov", max_iter=100))
