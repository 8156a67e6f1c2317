"""The leak that embeddings report and bound, checked by adversaries that are not fairgauss's own."""

import inspect
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils import estimator_html_repr

import fairgauss as fg
from fairgauss.cli import main
from fairgauss.embeddings.neighbours import nearest
from fairgauss.embeddings.reassignment import first_positions, reassign, shuffled_groups

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")
QUICK = {"max_iter": 200, "perplexity": 10, "random_state": 0, "verbose": False}


def people(n, groups=2, seed=0):
    """Column a gives the group away, and column b is what an embedding should keep."""
    rng = np.random.default_rng(seed)
    group = rng.integers(0, groups, n)
    table = pd.DataFrame(rng.normal(size=(n, 4)) * [1, 2, 1, 0.5], columns=list("abcd"))
    return table.assign(a=table.a + 5 * group, race=np.array(list("wxyz"))[group])


def read(Y, member, model=None):
    return cross_val_score(model or KNeighborsClassifier(15), Y, member, scoring="roc_auc").mean()


@pytest.fixture(scope="module")
def four_groups():
    return fg.FairTSNE(**QUICK).fit(people(800, 4), sensitive_features="race")


def test_a_met_mmd_warns_of_a_leak_that_a_plain_adversary_confirms():
    table = people(1000)
    with pytest.warns(fg.FairGaussWarning, match="can still be read"):
        model = fg.FairPCA(2, relative_delta=1.01).fit(table, sensitive_features="race")
    assert model.search_.status == "met" and 0.5 < model.leak_chance_ < 0.6
    assert model.leak_ == pytest.approx(read(model.transform(table), table.race == "x"), abs=0.01)


@pytest.mark.slow
def test_a_projection_that_meets_max_leak_hides_new_rows():
    model = fg.FairPCA(2, max_leak=0.65, verbose=False).fit(people(3000), sensitive_features="race")
    new = people(3000, seed=1)
    Y = model.transform(new)
    assert model.search_.status == "met" and model.leak_ == model.search_.value <= 0.65
    assert read(Y, new.race == "x", HistGradientBoostingClassifier(max_iter=30)) < 0.65
    assert read(Y, new.b > 0) > 0.98


@pytest.mark.parametrize(
    ("table", "components", "cause"),
    [
        (people(300), 4, "can be told"),
        (people(300).assign(a=np.arange(300) % 7), 1, "cannot rule out|chance alone"),
    ],
)
def test_a_leak_that_is_not_shown_to_be_small_is_not_met(table, components, cause, monkeypatch):
    monkeypatch.setattr("fairgauss.embeddings.pca._LEAK_WEIGHTS", (0, 10))
    with pytest.warns(fg.FairGaussWarning, match=cause):
        model = fg.FairPCA(components, max_leak=0.6, verbose=False).fit(table, sensitive_features="race")
    assert model.search_.status == "not_met"


def test_a_group_too_small_to_attack_rules_out_met():
    table = people(600).assign(a=0.0)
    table.loc[:29, "race"] = "rare"
    model = fg.FairPCA(2, max_leak=0.9, verbose=False).fit(table, sensitive_features="race")
    assert model.search_.status == "not_met" and "rare" in model.search_.reason


@pytest.mark.parametrize("kind", [fg.FairPCA, fg.FairTSNE, fg.FairAutoencoder])
def test_a_bad_max_leak_names_its_cause(kind):
    for settings, q, message in [
        ({"max_leak": 0.05}, "race", "is an AUC"),
        ({"max_leak": 0.6, "delta": 0.1}, "race", "not both"),
        ({"max_leak": 0.6}, None, "needs sensitive_features"),
        ({"max_leak": 0.6}, "race", "at least 20"),
    ]:
        with pytest.raises(ValueError, match=message):
            kind(**settings).fit(people(35), sensitive_features=q)


def test_the_autoencoder_has_no_linear_leak_even_with_no_penalty():
    settings = {"max_iter": 150, "hidden": (16,), "batch_size": 128, "random_state": 0, "verbose": False}
    model = fg.FairAutoencoder(relative_delta=2, **settings).fit(people(4000), sensitive_features="race")
    new = people(4000, seed=1)
    Y = model.transform(new)
    assert model.search_.beta == 0 and read(Y, new.race == "x", LogisticRegression()) < 0.56
    np.testing.assert_allclose(np.cov(Y.T), np.eye(2), atol=0.15)


def test_four_groups_are_hidden_in_a_map(four_groups):
    table = people(800, 4)
    assert max(abs(read(four_groups.embedding_, table.race == race) - 0.5) for race in "wxyz") < 0.08
    assert read(four_groups.embedding_, table.b > 0) > 0.9


@pytest.mark.slow
def test_a_map_is_reseated_only_as_far_as_max_leak_needs():
    table = people(400)
    loose, tight = (fg.FairTSNE(max_leak=leak, **QUICK).fit(table, sensitive_features="race") for leak in (1, 0.6))
    np.testing.assert_array_equal(loose.embedding_, loose.vanilla_embedding_)
    assert tight.search_.status == "met" and abs(read(tight.embedding_, table.race == "x") - 0.5) < 0.1


@pytest.mark.parametrize("seed", range(5))
def test_reassignment_gives_each_position_to_its_shuffled_group(seed):
    rng = np.random.default_rng(seed)
    group, Y = rng.integers(0, 2 + seed, 700), rng.random((700, 2))
    shuffled = shuffled_groups(group, rng.random(), seed)
    np.testing.assert_array_equal(shuffled[first_positions(group, shuffled)], group)
    seated = reassign(rng.random((700, 3)), Y, group, shuffled, seed, passes=3)
    np.testing.assert_array_equal(group[seated[:, 0].argsort()], shuffled[Y[:, 0].argsort()])


def test_new_rows_are_placed_on_a_saved_map(four_groups, tmp_path):
    four_groups.save(tmp_path / "map", with_rows=True)
    loaded, new = fg.load(tmp_path / "map"), people(1200, 4, seed=1)
    Y = loaded.transform(new)
    np.testing.assert_array_equal(Y, four_groups.transform(new.drop(columns="race"), sensitive_features=new.race))
    assert read(Y, new.race == "w") < 0.62 and read(Y, new.b > 0) > 0.85
    assert loaded.leak_by_group_.equals(four_groups.leak_by_group_)
    with pytest.raises(ValueError, match="own group.*needs sensitive_features"):
        loaded.transform(new.drop(columns="race"))
    with pytest.warns(fg.FairGaussWarning, match="not seen before"):
        assert np.isfinite(loaded.transform(new[:2].assign(race=["w", "other"]))).all()


def test_a_released_map_says_why_it_cannot_place_rows():
    saved = fg.load(Path(__file__).parent / "fixtures" / "embeddings_v1.fairgauss")
    with pytest.raises(ValueError, match="saved without its rows"):
        saved["tsne"].transform(saved["table"])
    assert saved["tsne"].leak_ is None


def test_showing_a_map_draws_nothing(four_groups, monkeypatch):
    monkeypatch.setattr("fairgauss.embeddings.tsne._draw", pytest.fail)
    assert "FairTSNE" in estimator_html_repr(four_groups) and "leak_" in dict(inspect.getmembers(four_groups))


def test_neighbours_of_other_rows_among_many_duplicates():
    rng = np.random.default_rng(0)
    points, queries = rng.integers(0, 3, (9000, 4)).astype(float), rng.random((2500, 4)) + 1
    squared, found = nearest(points, queries, 20)
    true = np.sort(((queries[:100, None] - points) ** 2).sum(axis=2))[:, :20]
    np.testing.assert_allclose(squared, ((queries[:, None] - points[found]) ** 2).sum(axis=2), atol=1e-4)
    assert np.isclose(squared[:100], true, atol=1e-4).mean() > 0.9


@pytest.mark.parametrize(("options", "columns"), [(["--method=pca", "--components=1"], 1), (["--with-rows"], 2)])
@pytest.mark.slow
def test_the_command_bounds_the_leak_and_applies_to_a_new_file(options, columns, tmp_path):
    people(600).to_csv(tmp_path / "old.csv", index=False)
    new = people(50, seed=1)
    new.rename(columns=str.upper).assign(RACE=new.race.str.upper()).to_csv(tmp_path / "new.csv", sep=";", index=False)
    embed = ["embed", f"{tmp_path}/old.csv", "--sensitive=race", "--max-leak=0.75", f"--out={tmp_path}", *options]
    assert main(embed) == 0 and json.loads((tmp_path / "audit.json").read_text())["leak"] <= 0.75
    assert main(["predict", str(tmp_path), f"{tmp_path}/new.csv", f"--out={tmp_path}/placed.csv"]) == 0
    placed = pd.read_csv(tmp_path / "placed.csv")
    assert placed.shape == (50, columns) and list(placed) == list(pd.read_csv(tmp_path / "embedding.csv"))
