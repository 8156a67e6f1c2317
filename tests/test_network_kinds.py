"""The default network's two kinds of candidate: which is kept, and that each is a plain Keras model."""

import keras
import numpy as np
import pytest
from scipy.stats import ks_2samp
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

import fairgauss as fg
from experiments.tasks import barycentre_repair

pytestmark = [pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning"), pytest.mark.usefixtures("unoptimised")]
QUICK = {"confidence": None, "max_iter": 200, "random_state": 0, "verbose": False}


def weak_signal(n, seed):
    """The attribute is the last feature, and explains about as much as the others."""
    rng = np.random.default_rng(seed)
    q = rng.random(n) < 0.3
    X = rng.normal(-0.5 * q[:, None], size=(n, 3))
    return np.c_[X, q], 500 + 40 * (X @ [0.3, 0.2, 0.1] - 0.5 * q + rng.normal(size=n)), q


X, Y, Q = weak_signal(4000, seed=0)
NEW, NEW_Y, NEW_Q = weak_signal(30_000, seed=1)


@pytest.mark.slow
def test_a_regressors_adjusted_scores_beat_a_linear_repair_and_deploy_as_keras(tmp_path):
    network = fg.FairRegressor(0.08, **QUICK).fit(X, Y, sensitive_features=Q)
    linear = LinearRegression().fit(X, Y)
    repaired = barycentre_repair(linear.predict(NEW), NEW_Q, linear.predict(X), Q)
    z = network.predict(NEW)
    assert network.frontier_.query("chosen").kind.item() == "adjusted" and network.certificate_.infers_attribute
    assert r2_score(NEW_Y, z) > r2_score(NEW_Y, repaired)
    assert ks_2samp(z[NEW_Q], z[~NEW_Q]).statistic < 0.11 < network.certificate_.baseline_gap
    network.model_.save(tmp_path / "plain.keras")
    plain = keras.saving.load_model(tmp_path / "plain.keras")
    np.testing.assert_allclose(np.ravel(plain(network.encode(NEW[:100]))), z[:100], rtol=1e-5)
    network.save(tmp_path / "model.fairgauss")
    np.testing.assert_array_equal(fg.load(tmp_path / "model.fairgauss").predict(NEW), z)


def test_a_stated_penalty_gives_penalised_networks_alone():
    model = fg.FairClassifier(0.08, penalty="g_tc", **QUICK).fit(X, Y > 500, sensitive_features=Q)
    assert set(model.frontier_.kind) == {"", "penalised"} and not model.certificate_.infers_attribute


@pytest.mark.slow
def test_the_penalty_is_kept_where_a_linear_proxy_cannot_see_the_attribute():
    def table(n, seed):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n, 3))
        q = X[:, 0] * X[:, 1] > 0
        return X, X[:, 2] + 0.8 * q, q

    X, y, q = table(6000, seed=0)
    model = fg.FairRegressor(0.08, **QUICK | {"max_iter": 500}).fit(X, y, sensitive_features=q)
    X, y, q = table(30_000, seed=1)
    z = model.predict(X)
    assert model.frontier_.query("chosen").kind.item() == "penalised"
    assert ks_2samp(z[q], z[~q]).statistic < 0.12 and r2_score(y, z) > 0.8
