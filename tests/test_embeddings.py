"""The search, the MMD and the three embeddings."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.manifold import TSNE

import fairgauss as fg

KINDS = {
    "tsne": lambda **options: fg.FairTSNE(**{"max_iter": 200, "perplexity": 10} | options),
    "tsne_mmd": lambda **options: fg.FairTSNE(**{"method": "mmd", "max_iter": 200, "perplexity": 10} | options),
    "pca": lambda **options: fg.FairPCA(**options),
    "autoencoder": lambda **options: fg.FairAutoencoder(
        **{"max_iter": 150, "hidden": (16,), "batch_size": 128} | options
    ),
}


def people(n=360):
    rng = np.random.default_rng(0)
    race = rng.integers(0, 3, n)
    table = pd.DataFrame(rng.normal(size=(n, 4)), columns=list("abcd")).assign(a=lambda t: t.a + 3 * race)
    table = table.assign(job=np.where(table.b > 0, "cook", "pilot"), race=np.array(list("xyz"))[race])
    return pd.concat([table, table[:40]], ignore_index=True)  # duplicates are ordinary input


@pytest.mark.parametrize("seed", range(20))
def test_the_search_lands_just_under_any_smooth_bound(seed):
    rng = np.random.default_rng(seed)
    scale, power, delta = 10 ** rng.uniform(-3, 3), rng.uniform(0.5, 2), rng.uniform(0.01, 0.9)
    result = fg.LogSearch()(lambda beta, start: beta, lambda beta: (1 + beta / scale) ** -power, 0.0, delta)
    assert result.status == "met" and 0.85 * delta <= result.value <= delta and result.solution == result.beta


def test_an_unreachable_bound_never_passes():
    with pytest.warns(fg.FairGaussWarning, match="no longer lower"):
        result = fg.LogSearch()(lambda beta, start: beta, lambda beta: 0.3 + 0.7 / (1 + beta), 0.0, 0.1)
    assert result.status == "not_met" and result.value == result.trace.value.min()
    with pytest.warns(fg.FairGaussWarning, match="not met"):
        assert fg.LogSearch()(lambda beta, start: np.nan, float, 1.0, 0.1).solution == 1.0


def test_algorithm_1_follows_the_box():
    calls = []

    def solve(beta, start, tolerance):
        calls.append((beta, start, tolerance))
        return 1 / (1 + beta)

    result = fg.Algorithm1(16, 3, [0.1, 0.01, 0.001])(solve, float, 1.0, delta=0.16, drift=lambda x: 1 - x, rho=0.87)
    assert calls == [(8, 1, 0.1), (4, 1 / 9, 0.01), (6, 1 / 5, 0.001)] and result.status == "met"


def test_mmd_is_a_metric_in_any_units():
    a, b, c = np.random.default_rng(0).normal([[[0]], [[0.5]], [[1]]], size=(3, 200, 3))
    assert fg.mmd(a, a[::-1], 1) < 1e-3 and fg.mmd(a, c, 1) <= fg.mmd(a, b, 1) + fg.mmd(b, c, 1)
    assert fg.mmd(1e6 + 1e-3 * a, 1e6 + 1e-3 * b, 1e-3) == pytest.approx(fg.mmd(b, a, 1), rel=1e-4)
    assert float(fg.MMDLoss([1, 2])([0] * 200 + [1] * 200, np.r_[a, b])) == pytest.approx(
        fg.mmd(a, b, [1, 2]) ** 2, rel=1e-3
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow
def test_meets_its_bound_repeats_and_survives_saving(kind, tmp_path):
    table, options = people(), {"delta": 0.12, "random_state": 0}
    model = KINDS[kind](**options)
    Y = model.fit_transform(table, sensitive_features="race")
    assert model.search_.status == "met" and fg.group_mmd(Y, table.race, model.bandwidth_) <= 0.12
    again = KINDS[kind](**options).fit_transform(table.drop(columns="race"), sensitive_features=table.race)
    np.testing.assert_array_equal(again, Y)
    model.save(tmp_path / "model")
    loaded = fg.load(tmp_path / "model")
    assert loaded.get_params() == model.get_params() and loaded.search_.trace.equals(model.search_.trace)
    if kind.startswith("tsne"):
        np.testing.assert_array_equal(loaded.embedding_, Y)
        model.save(tmp_path / "model", with_rows=True)
        assert fg.group_mmd(fg.load(tmp_path / "model").vanilla_embedding_, table.race, model.bandwidth_) > 0.3
    else:
        np.testing.assert_allclose(loaded.transform(table.drop(columns="race")[:7]), Y[:7], atol=1e-5)


def test_format_1_embeddings_still_open():
    saved = fg.load(Path(__file__).parent / "fixtures" / "embeddings_v1.fairgauss")
    for name in ("pca", "autoencoder"):
        np.testing.assert_allclose(saved[name].transform(saved["table"]), saved[f"{name}_output"], atol=1e-4)
    assert saved["tsne"].vanilla_embedding_.shape == saved["tsne"].embedding_.shape == (len(saved["table"]), 2)


@pytest.mark.parametrize("kind", KINDS)
def test_bad_input_names_its_cause(kind):
    table = people()
    q, X = table.race, table[list("abcd")].to_numpy()
    for data, attribute, message in [
        (table.assign(a=np.nan), "race", "'a' has NaN"),
        (np.where(X > 2, np.nan, X), q, "NaN"),
        (X, ["x"] * len(X), "single group"),
        (X, X[:, 0], "continuous"),
        (table, "Race", "Did you mean 'race'"),
        (np.ones_like(X), q, "constant"),
        (np.where(np.arange(len(X))[:, None] < 10, X, 0), q, "median distance"),
    ]:
        with pytest.raises(ValueError, match=message):
            KINDS[kind]().fit(data, sensitive_features=attribute)
    with pytest.raises(ValueError, match="not both"):
        KINDS[kind](delta=0.1, relative_delta=0.1).fit(X, sensitive_features=q)


def test_tsne_limits():
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="too few for a perplexity of 30"):
        fg.FairTSNE().fit(rng.random((20, 3)), sensitive_features=np.arange(20) % 2)
    with pytest.raises(ValueError, match="at most 10,000 rows.*grid"):
        fg.FairTSNE(gradient="exact").fit(rng.random((10_001, 3)), sensitive_features=np.arange(10_001) % 2)
    with pytest.raises(ValueError, match="'rare' has one row"):
        fg.FairTSNE().fit(rng.random((99, 3)), sensitive_features=["rare"] + ["x", "y"] * 49)


def test_small_groups_and_missing_attributes_are_placed():
    table = people()
    q = table.race.where(table.index > 20).mask(table.index < 3, "rare")
    with pytest.warns(fg.FairGaussWarning, match="missing in 18"):
        Y = KINDS["tsne"](random_state=0).fit_transform(table.drop(columns="race"), sensitive_features=q)
    with pytest.warns(fg.FairGaussWarning) as caught:
        assert fg.audit_embedding(Y, q).leak < 0.8
    assert np.isfinite(Y).all() and any("too small to attack: rare" in str(w.message) for w in caught)


@pytest.mark.slow
def test_plain_tsne_is_as_good_as_scikit_learn_on_either_route():
    X = people(600)[list("abcd")].to_numpy()[:600]
    theirs = TSNE(random_state=0).fit(X).kl_divergence_
    for gradient in ("exact", "grid"):
        assert fg.FairTSNE("plain", gradient=gradient, random_state=0).fit(X).kl_divergence_ < 1.05 * theirs


@pytest.mark.slow
def test_the_papers_search_and_the_grid_meet_a_bound():
    table = people(1600)
    model = KINDS["tsne_mmd"](relative_delta=0.3, rho=0.5, search=fg.Algorithm1(beta_max=10), random_state=0)
    Y = model.fit_transform(table, sensitive_features="race")
    before, after = (fg.group_mmd(each, table.race, model.bandwidth_) for each in (model.vanilla_embedding_, Y))
    assert model.search_.status == "met" and after <= 0.3 * before
    assert model.search_.trace.drift.iloc[-1] == pytest.approx(
        fg.mmd(Y, model.vanilla_embedding_, model.bandwidth_), abs=2e-3
    )


def test_a_bound_that_no_projection_meets_is_reported():
    table = people()
    with pytest.warns(fg.FairGaussWarning, match="not met"):
        assert (
            fg.FairPCA(4, delta=0.01).fit(table[list("abcd")], sensitive_features=table.race).search_.status
            == "not_met"
        )


@pytest.mark.slow
def test_pca_on_many_rows_checks_a_sample_that_keeps_small_groups():
    rng = np.random.default_rng(0)
    q = rng.random(60_000) < 0.02
    X = rng.normal(size=(60_000, 3)) * [2, 1.5, 1] + np.c_[5 * q, np.zeros((60_000, 2))]
    with warnings.catch_warnings(action="error", category=fg.FairGaussWarning):
        model = fg.FairPCA(1, delta=0.05).fit(X, sensitive_features=q)
    assert abs(model.components_[0, 1]) > 0.98
