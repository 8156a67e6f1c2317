"""scikit-learn's own estimator checks. They pass no attribute, so they exercise the unconstrained fit."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import fairgauss as fg

ESTIMATORS = [
    fg.FairClassifier(max_iter=100),
    fg.FairRegressor(max_iter=100),
    fg.FairPCA(),
    fg.FairAutoencoder(max_iter=5, hidden=()),
    fg.FairTSNE(perplexity=2, max_iter=8),
]


@pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")
@parametrize_with_checks(ESTIMATORS)
def test_estimator_check(estimator, check):
    check(estimator)
