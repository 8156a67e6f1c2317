"""The eraser, and the audits' behaviour on wide vectors, checked by readers that are not fairgauss's own."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.model_selection import cross_val_score

import fairgauss as fg
from fairgauss.cli import main
from fairgauss.embeddings.discrepancy import group_mmd
from fairgauss.embeddings.pca import _penalty
from fairgauss.embeddings.transport import GroupMoments, fit_erasure

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")


def vectors(n, seed=0, groups=2, width=8, apart=6):
    """Each group has its own mean, and spreads three times as far along a column of its own."""
    rng = np.random.default_rng(seed)
    q = rng.integers(0, groups, n)
    own = np.eye(width)[q]
    return rng.standard_normal((n, width)) * (1 + 2 * own) + apart * own[:, ::-1] + 1, q


def read(Y, q, reader=None):
    return cross_val_score(reader or QuadraticDiscriminantAnalysis(reg_param=1e-3), Y, q, scoring="roc_auc_ovr").mean()


def erasure(X, q, shrinkage=1.0):
    return fit_erasure(GroupMoments(X, q, np.arange(len(X)), q.max() + 1), shrinkage, 64)


@pytest.fixture(scope="module")
def fitted():
    X, q = vectors(2000)
    return fg.FairEraser().fit(X, sensitive_features=np.array(["f", "m"])[q])


@pytest.mark.parametrize("groups", [2, 4])
@pytest.mark.parametrize("seed", range(3))
def test_the_linear_mode_is_the_papers_formula(groups, seed):
    X, q = vectors(300, seed, groups)
    X = X @ np.random.default_rng(seed).standard_normal((8, 8))
    W = np.linalg.inv(scipy.linalg.sqrtm(np.cov(X.T)))
    cross = W @ np.cov(X.T, np.eye(groups)[q].T)[:8, 8:]
    P = np.linalg.inv(W) @ cross @ np.linalg.pinv(cross, 1e-10) @ W
    new, _ = vectors(20, 9)
    np.testing.assert_allclose(erasure(X, q, None)(new), new - (new - X.mean(axis=0)) @ P.T, atol=1e-6)


@pytest.mark.parametrize("groups", [2, 3])
def test_new_rows_lose_what_leace_leaves(groups):
    X, q = vectors(6000, groups=groups)
    new, group = vectors(3000, 1, groups)
    assert read(erasure(X, q)(new), group) < 0.56 and read(erasure(X, q, None)(new), group) > 0.85


def test_the_reported_figures_are_those_of_new_rows(fitted):
    new, q = vectors(600, 1)
    Y = fitted.transform(new)
    cosines = [(Z @ Z.T) / np.outer(*[np.linalg.norm(Z, axis=1)] * 2) for Z in (new, Y)]
    nearest = [np.argsort(-each, axis=1)[:, 1:11] for each in cosines]
    kept = np.mean([len(set(a) & set(b)) / 10 for a, b in zip(*nearest, strict=True)])
    assert fitted.neighbours_kept_ == pytest.approx(kept, abs=0.04) and fitted.leak_ < fitted.leak_chance_ < 0.65
    assert fitted.cosines_kept_ == pytest.approx(np.corrcoef(*map(np.ravel, cosines))[0, 1], abs=0.04)
    assert fitted.leak_rows_ in (599, 600)


def test_a_given_attribute_is_used_where_the_groups_overlap():
    X, q = vectors(1500, apart=0)
    model = fg.FairEraser().fit(X, sensitive_features=q)
    new, group = vectors(3000, 1, apart=0)
    assert read(model.transform(new, sensitive_features=group), group) < 0.6 < 0.8 < model.leak_
    partly = model.transform(new[:2], sensitive_features=[group[0], None])
    np.testing.assert_allclose(partly[1], model.transform(new[1:2])[0])


@pytest.mark.slow
def test_max_leak_is_met_only_where_new_rows_keep_it():
    X, q = vectors(1500)
    flows, linear = (fg.FairEraser(each, max_leak=0.7).fit(X, sensitive_features=q) for each in ("flows", "linear"))
    new, group = vectors(3000, 1)
    assert (flows.search_.status, linear.search_.status) == ("met", "not_met") and "1,500 rows" in flows.search_.reason
    assert read(flows.transform(new), group) < 0.7 and len(flows.search_.trace) > 1


@pytest.mark.parametrize("method", ["flows", "linear"])
def test_dead_columns_stay_dead_and_faint_ones_are_erased(method):
    X, q = vectors(150)
    X = np.float32(np.c_[X, 1e-33 * X[:, -1], np.full(150, 0.1), 1e-8 * (q + np.sin(np.arange(150)))])
    Y = fg.FairEraser(method).fit(X, sensitive_features=q).transform(X)
    assert Y.dtype == np.float32 and not np.ptp(Y[:, 8:10], axis=0).any() and Y[0, 9] == np.float32(0.1)
    assert abs(np.corrcoef(Y[:, 10].astype(float), q)[0, 1]) < 0.05 and Y[:, 10].std() < 2e-8


def test_more_columns_than_rows_and_a_tiny_group():
    X, q = vectors(100, width=300, apart=12)
    q[:2] = [2, 2]
    model = fg.FairEraser().fit(X, sensitive_features=q)
    new, group = vectors(2000, 1, width=300, apart=12)
    Y = model.transform(new)
    before, after = (np.linalg.norm(Z[group == 1].mean(axis=0) - Z[group == 0].mean(axis=0)) for Z in (new, Y))
    sampling_error = np.sqrt(300 * 4 / 100)  # of the difference between the fitted means
    assert after < 1.2 * sampling_error < before / 3
    assert 0.8 < Y.std() / new.std() < 1.05
    with pytest.raises(ValueError, match="more rows than columns"):
        fg.FairEraser("linear").fit(X, sensitive_features=q)


@pytest.mark.parametrize(
    ("X", "q", "message"),
    [
        (np.ones((60, 3)), np.arange(60) % 2, "would leave nothing"),
        (np.eye(60, 3), np.arange(60) % 4, "would leave nothing"),
        (np.full((60, 3), np.nan), np.arange(60) % 2, "NaN"),
        (np.eye(60, 3), np.linspace(0, 1, 60), "needs groups"),
        (np.eye(60, 3), np.arange(59) % 2, "lengths do not match"),
        (np.eye(60, 5000), np.arange(60) % 2, "up to 4,096 columns"),
        (pd.DataFrame({"a": range(60), "job": "x"}), np.arange(60) % 2, r"not: \['job'\]"),
    ],
)
def test_bad_input_names_its_cause(X, q, message):
    with pytest.raises(ValueError, match=message):
        fg.FairEraser().fit(X, sensitive_features=q)


def test_it_is_saved_without_pickle(fitted, tmp_path):
    new, q = vectors(50, 1)
    fitted.save(tmp_path / "eraser")
    loaded = fg.load(tmp_path / "eraser")
    for given in (None, np.array(["f", "m"])[1 - q]):
        np.testing.assert_array_equal(*(each.transform(new, sensitive_features=given) for each in (fitted, loaded)))
    assert (loaded.leak_, loaded.neighbours_kept_) == (fitted.leak_, fitted.neighbours_kept_)


@pytest.mark.parametrize("shrinkage", [None, 1.0])
def test_an_audit_of_the_fitted_rows_finds_no_leak_in_noise(shrinkage):
    rng = np.random.default_rng(0)
    X, q = rng.standard_normal((400, 100)), rng.integers(0, 2, 400)
    with pytest.warns(fg.FairGaussWarning, match="New rows may leak more"):
        audit = fg.audit_embedding(erasure(X, q, shrinkage)(X), q)
    assert audit.adversaries.loc["linear"].item() < 0.2 and audit.leak < 0.6


def test_near_copies_stay_on_one_side_of_the_folds():
    rng = np.random.default_rng(0)
    person = np.arange(600) // 3
    Y = rng.standard_normal((200, 12))[person] + 0.02 * rng.standard_normal((600, 12))
    q = rng.integers(0, 2, 200)[person]
    assert fg.audit_embedding(Y, q).leak < 0.62 < 0.95 < fg.audit_embedding(Y, q, clusters=np.arange(600)).leak


def test_the_neural_adversary_reads_what_is_spread_over_many_columns():
    rng = np.random.default_rng(0)
    Y = rng.standard_normal((2000, 70))
    first, second = (Y @ rng.standard_normal((70, 2))).T
    aucs = fg.audit_embedding(Y, first * second > 0).adversaries.iloc[:, 0]
    assert aucs["neural"] > 0.7 and aucs.idxmax() == "neural"


def test_a_default_bound_is_not_met_while_the_attribute_can_be_read():
    rng = np.random.default_rng(0)
    q = rng.integers(0, 2, 400)
    X = np.c_[100 * rng.standard_normal(400), q]
    default, stated = (fg.FairPCA(2, delta).fit(X, sensitive_features=q).search_ for delta in (None, 0.5))
    assert (default.status, stated.status) == ("not_met", "met") and "can be read, with an AUC of 1" in stated.reason


def test_the_features_of_a_wide_projection_see_a_shift_in_every_direction():
    rng = np.random.default_rng(0)
    q = np.arange(2002) % 2
    Y = np.float32(rng.standard_normal((1001, 64)).repeat(2, axis=0))
    penalty = _penalty(q, 64, [8.0])
    shifted = [Y + np.float32(np.outer(q, direction)) for direction in np.linalg.qr(Y[::2][:64])[0]]
    seen = np.sqrt([float(penalty(each)) for each in shifted])
    np.testing.assert_allclose(seen, group_mmd(shifted[0], q, 8.0), rtol=0.2)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, q = vectors(200)
    np.save("old.npy", np.float32(X))
    people = pd.DataFrame({"Sex": np.array(["f", "m"])[q], "template": np.arange(200) // 2})
    people.to_csv("people.csv", sep=";", index=False)
    pd.DataFrame(X).add_prefix("v").assign(sex=people.Sex).to_csv("table.csv", index=False)
    return X, q


ERASE = ["embed", "--sensitive=sex", "--method=erase", "--out=out"]


def test_the_command_erases_an_array_or_a_table_and_applies_to_another(files):
    X, q = files
    assert main([*ERASE, "old.npy", "--attributes=people.csv", "--cluster=template"]) == 0
    assert main(["predict", "out", "old.npy", "--out=new.npy"]) == 0
    Y = np.load("new.npy")
    np.testing.assert_array_equal(Y, np.load("out/embedding.npy"))
    np.testing.assert_allclose(Y, erasure(X, q)(X), atol=1e-3)
    assert Y.dtype == np.float32 and 0 < json.loads(Path("out/audit.json").read_text())["Fair"]["neighbours_kept"] < 1
    assert main([*ERASE, "table.csv"]) == 0 and not Path("out/embedding.npy").exists()
    pd.read_csv("table.csv").iloc[:, -2::-1].rename(columns=str.upper).to_csv("turned.csv", index=False)
    assert main(["predict", "out", "turned.csv", "--out=new.csv"]) == 0
    pd.testing.assert_frame_equal(pd.read_csv("new.csv"), pd.DataFrame(np.float64(Y)).add_prefix("v"), atol=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["old.npy"], "needs --attributes"),
        (["short.npy", "--attributes=people.csv"], "has 3 vectors"),
        (["objects.npy", "--attributes=people.csv"], "not a whole .npy file of numbers"),
        (["table.csv", "--components=3"], "takes no --components"),
    ],
)
def test_the_command_names_what_is_wrong(options, message, files, capsys):
    np.save("short.npy", np.eye(3))
    np.save("objects.npy", np.array([[{}]]), allow_pickle=True)
    assert main([*ERASE, *options]) == 2 and message in capsys.readouterr().err and not Path("out").exists()


@pytest.mark.parametrize("other", [{"max_leak": 0.6}, {"method": "linear"}])
def test_a_shrinkage_that_would_have_no_effect_is_refused(other):
    with pytest.raises(ValueError, match="shrinkage has no effect"):
        fg.FairEraser(shrinkage=3, **other).fit(np.eye(40), sensitive_features=np.arange(40) % 2)


# Erasing within a label


def nurses(n, seed=0):
    """The label is 1 for 85% of one group and 15% of the other. One column tells it, and another the group."""
    rng = np.random.default_rng(seed)
    q = rng.integers(0, 2, n)
    y = (rng.random(n) < 0.15 + 0.7 * q).astype(int)
    return rng.normal(size=(n, 8)) + np.c_[4 * y, 5 * q, np.zeros((n, 6))], y, q


@pytest.mark.parametrize("method", ["flows", "linear"])
def test_erasing_within_labels_keeps_the_task_and_hides_the_rest(method, tmp_path):
    (X, y, q), (new, label, group) = nurses(12_000), nurses(4000, 1)
    model = fg.FairEraser(method, criterion="equalized_odds")
    with pytest.warns(fg.FairGaussWarning, match="through the label"):
        Y = model.fit(X, np.array(["surgeon", "nurse"])[y], sensitive_features=q).transform(new)
    assert read(Y, label) > 0.98 and read(Y, group) > 0.8 and model.leak_ < model.leak_chance_
    assert all(read(Y[label == each], group[label == each]) < 0.56 for each in (0, 1))
    assert model.cost_.accuracy["after"] > 0.96
    model.save(tmp_path / "eraser")
    assert np.array_equal(fg.load(tmp_path / "eraser").transform(new), Y)


def test_an_erasure_that_ruins_the_task_must_be_asked_for():
    X, y, q = nurses(3000)
    with pytest.raises(ValueError, match="'equalized_odds'.*'demographic_parity'"):
        fg.FairEraser().fit(X, y, sensitive_features=q)
    model = fg.FairEraser(criterion="demographic_parity").fit(X, y, sensitive_features=q)
    assert model.cost_.accuracy["before"] - model.cost_.accuracy["after"] > 0.1
    assert np.array_equal(model.transform(X), fg.FairEraser().fit(X, sensitive_features=q).transform(X))
    assert fg.FairEraser().fit(X, X[:, 4] > 0, sensitive_features=q).cost_.accuracy.min() > 0.9
    with pytest.raises(ValueError, match="needs y"):
        fg.FairEraser(criterion="equalized_odds").fit(X, sensitive_features=q)


@pytest.mark.parametrize("centred", [False, True])
def test_the_length_of_normalised_vectors_does_not_give_the_group_away(centred):
    rng = np.random.default_rng(0)
    q = (rng.random(6000) < 0.25).astype(int)
    X = rng.normal(size=(6000, 32)) + 6 * np.eye(32)[0] * q[:, None]
    X -= centred * X.mean(axis=1, keepdims=True)
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    erased = {each: fg.FairEraser(each).fit(X[:3000], sensitive_features=q[:3000]) for each in ("linear", "flows")}
    lengths = {each: np.linalg.norm(model.transform(X[3000:]), axis=1) for each, model in erased.items()}
    assert read(lengths["linear"][:, None], q[3000:]) > 0.8 and erased["flows"].leak_ < 0.62
    assert lengths["flows"].std() < 0.02


def test_other_forms_of_y_do_not_escape():
    X, y, q = nurses(1500)
    for target in (np.round(40 + 2 * X[:, 1]), np.eye(2)[q]):
        with pytest.raises(ValueError, match="'demographic_parity'"):
            fg.FairEraser().fit(X, target, sensitive_features=q)
    for settings, missing in [({}, q == 1), ({"max_leak": 0.75}, X[:, 3] > 1)]:
        with pytest.raises(ValueError, match="Label them"):
            fg.FairEraser(criterion="equalized_odds", **settings).fit(
                X, np.where(missing, np.nan, y), sensitive_features=q
            )
    with pytest.raises(ValueError, match="index"):
        fg.FairEraser().fit(X, pd.Series(y)[::-1], sensitive_features=pd.Series(q))
