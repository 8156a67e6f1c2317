"""A retrained linear model is scikit-learn's own, with other coefficients."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import ks_2samp
from sklearn import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import (
    GammaRegressor,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    Ridge,
    TweedieRegressor,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import fairgauss as fg
from fairgauss.estimators.retraining.glm import Dependence, fitted_flow
from fairgauss.estimators.retraining.score_penalty import Cells

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")
AIMED = {"method": "retrain", "confidence": None, "random_state": 0, "verbose": False}


def policies(n, seed):
    rng = np.random.default_rng(seed)
    man, town = rng.integers(0, 2, n), rng.integers(0, 3, n)
    X = pd.DataFrame({"age": rng.normal(size=n), "power": rng.normal(1.5 * man), "zone": rng.normal(town)})
    return X, pd.DataFrame({"sex": man, "town": town}), (0.5 * X.age + 0.3 * X.power + 0.25 * X.zone - 0.5).to_numpy()


(X, Q, ETA), (NEW, NEW_Q, NEW_ETA) = policies(6000, 0), policies(20_000, 1)
RNG = np.random.default_rng(2)
COUNTS, AMOUNTS, WEIGHT = RNG.poisson(np.exp(ETA)), RNG.gamma(2, 500 * np.exp(ETA)), RNG.uniform(0.5, 2, len(X))
IS_GOOD = RNG.random(len(X)) < expit(3 * ETA)
MODELS = [
    (PoissonRegressor(alpha=1e-3), COUNTS),
    (PoissonRegressor(alpha=0, fit_intercept=False), COUNTS),
    (GammaRegressor(alpha=0, solver="newton-cholesky"), AMOUNTS),
    (TweedieRegressor(power=1.5, alpha=0.01), COUNTS * AMOUNTS),
    (TweedieRegressor(power=0, link="log", alpha=0), COUNTS),
    (LinearRegression(), 1e6 * ETA + 1e8),
    (Ridge(100, random_state=0), ETA + RNG.normal(size=len(X))),
]


def ks(z, groups=NEW_Q.sex):
    return max(ks_2samp(z[groups == 0], z[groups == g], method="asymp").statistic for g in set(groups) - {0})


@pytest.mark.parametrize(("given", "y"), MODELS, ids=lambda each: type(each).__name__)
def test_a_regression_keeps_the_bound_and_its_total(given, y):
    alone = clone(given).fit(X, y, WEIGHT)
    plain = fg.FairRegressor(model=given, **AIMED).fit(X, y, sample_weight=WEIGHT).estimator_
    assert np.array_equal(plain.coef_, alone.coef_) and plain.intercept_ == alone.intercept_
    model = fg.FairRegressor(0.04, model=given, **AIMED).fit(X, y, sensitive_features=Q.sex, sample_weight=WEIGHT)
    z = model.estimator_.predict(NEW)
    assert type(model.estimator_) is type(given) and model.estimator_.get_params() == given.get_params()
    assert np.array_equal(z, pickle.loads(pickle.dumps(model)).predict(NEW))
    assert ks(z) < 0.07 < 0.15 < ks(alone.predict(NEW)) and pd.Series(z).corr(pd.Series(NEW_ETA), "spearman") > 0.8
    trained = np.setdiff1d(X.index, model.certificate_rows_)
    if given.fit_intercept:
        weight, error = WEIGHT[trained], (model.predict(X) - y)[trained]
        assert abs(weight @ error) < 0.005 * weight @ abs(y[trained])  # a signed target's own total may be near 0


def test_a_rating_table_with_an_exposure_and_two_rules():
    years = RNG.uniform(0.2, 1, len(X))
    claims = RNG.poisson(2 * years * np.exp(ETA))
    table, new = (each.apply(pd.cut, bins=[-9, -1, -0.5, 0, 0.5, 1, 1.5, 2, 9]).astype(str) for each in (X, NEW))
    given = make_pipeline(make_column_transformer((OneHotEncoder(), list(X))), PoissonRegressor(alpha=1e-5))
    rules = [fg.Rule("sex", 0.1, "score_parity"), fg.Rule("town", 0.15, "score_parity")]
    model = fg.FairRegressor(rules=rules, model=given, **AIMED | {"confidence": 0.95})
    rate = model.fit(table, claims, sensitive_features=Q, exposure=years).estimator_.predict(new)
    assert model.certificate_.status == "met" and ks(rate) < 0.1 and ks(rate, NEW_Q.town) < 0.15
    assert model.predict(table) @ years == pytest.approx(claims.sum(), rel=0.01)


@pytest.mark.parametrize("cut", [{}, {"pos_label": False, "selection_rate": 0.3}])
def test_a_logistic_regression_under_score_parity(cut):
    model = fg.FairClassifier(0.04, "score_parity", model=LogisticRegression(), **AIMED, **cut)
    p = model.fit(X, IS_GOOD, sensitive_features=Q.sex).estimator_.predict_proba(NEW)
    assert np.allclose(p, model.predict_proba(NEW)) and ks(p[:, 1]) < 0.07
    assert (
        p[:, 1].mean() == pytest.approx(expit(3 * NEW_ETA).mean(), abs=0.02) and model.certificate_.metrics["auc"] > 0.8
    )


@pytest.mark.parametrize(
    ("estimator", "y", "message"),
    [
        (fg.FairRegressor(model=Ridge(positive=True)), ETA, "positive=True"),
        (fg.FairRegressor(model=TweedieRegressor(power=1, link="identity", alpha=100)), COUNTS + 5, "link='identity'"),
        (
            fg.FairClassifier(0.05, "score_parity", model=LogisticRegression(l1_ratio=1, solver="liblinear")),
            IS_GOOD,
            "l1_",
        ),
        (fg.FairClassifier(0.05, "score_parity", model=LogisticRegression()), COUNTS.clip(0, 2), "two classes"),
    ],
)
def test_what_has_no_newton_step_is_refused_by_name(estimator, y, message):
    with pytest.raises(ValueError, match=message):
        estimator.set_params(method="retrain").fit(X, y, sensitive_features=Q.sex)


@pytest.mark.parametrize("seed", range(3))
def test_the_jacobian_is_the_residuals_slope_and_ignores_the_intercept_and_the_scale(seed):
    rng = np.random.default_rng(seed)
    cell, weight = rng.integers(0, 3, 5000), rng.dirichlet(np.full(5000, 5))
    design, beta = np.c_[rng.normal(cell), rng.lognormal(size=5000), np.ones(5000)], rng.normal(size=3)
    dependence = Dependence([Cells(cell, rng.normal(size=(3, 2)), weight)], weight)
    flow = fitted_flow(dependence.standardised(design @ beta)[0])
    J = dependence.jacobian(flow, design @ beta, design)
    slopes = [
        np.subtract(*(dependence.residuals(flow, design @ (beta + s * e)) for s in (1, -1))) for e in np.eye(3) / 500
    ]
    assert np.allclose(J, 250 * np.transpose(slopes), atol=0.03 * abs(J).max())
    assert np.allclose(J[:, -1], 0) and np.allclose(J @ beta, 0)
