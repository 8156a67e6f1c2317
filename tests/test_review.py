"""A review finds a planted proxy, compares alternatives at one volume, and is seldom wrong about any of them."""

import json

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy.special import expit
from scipy.stats import binom
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier

import fairgauss as fg
from fairgauss.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")
RULE = {"bound": 0.8, "constraint": "demographic_parity_ratio", "random_state": 0}
LIGHT = {"n_estimators": 30, "num_leaves": 6, "learning_rate": 0.25, "verbosity": -1, "n_jobs": 1}


def applicants(n, seed):
    rng = np.random.default_rng(seed)
    sex = rng.choice(["f", "m"], n)
    club = np.where(rng.random(n) < np.where(sex == "m", 0.85, 0.15), "golf", "none")
    X = pd.DataFrame({"skill": rng.normal(size=n), "club": pd.Categorical(club), "noise": rng.normal(size=n)})
    return X, (rng.random(n) < expit(2 * X.skill + 1.8 * (club == "golf") - 1)).astype(int), pd.Series(sex, name="sex")


(X, Y, SEX), (NEW, NEW_Y, NEW_SEX) = applicants(8000, 0), applicants(20_000, 1)


@pytest.fixture(scope="module")
def found():
    return fg.review(LGBMClassifier(**LIGHT, monotone_constraints=[1, 0, 0]), X, Y, sensitive_features=SEX, **RULE)


def test_a_planted_proxy_is_the_first_driver_and_noise_has_no_part(found):
    parts = found.drivers.set_index("feature")
    assert found.drivers.feature[0] == "club" and found.dropped == ["club"] and set(parts.group) == {"f"}
    assert abs(parts.part["noise"]) < 0.003 and parts.low["skill"] < 0 < parts.high["skill"]
    rates = found.audit.tables["sex"].selection_rate
    assert parts.gap.iloc[0] == pytest.approx(rates["m"] - rates["f"]) == pytest.approx(parts.part.sum(), abs=0.015)


def test_every_figure_is_its_models_on_the_same_held_out_rows(found, tmp_path):
    table = found.alternatives.set_index("method")
    assert list(table.index) == ["unchanged", "cutoff", "drop", "retrain", "adjust"] and not found.absent
    at = np.sort(found.models["unchanged"].certificate_rows_)
    unchanged = found.models["unchanged"].predict(X.iloc[at])
    for name, model in found.models.items():
        model.save(tmp_path / name)
        d, line = fg.load(tmp_path / name).predict(X.iloc[at]), table.loc[name]
        again = fg.certify(d, SEX[at], bound=0.8, constraint=RULE["constraint"], confidence=0.99)
        assert set(model.certificate_rows_) == set(at) and (line.status, line.figure_1) == (
            again.status,
            pytest.approx(again.gap),
        )
        assert [line.selection_rate, line.outcome_rate] == pytest.approx([d.mean(), Y[at][d == 1].mean()])
        losses = (unchanged - d) * (Y[at] - 0.5)
        assert [line.loss, line.loss_high - line.loss] == pytest.approx([losses.mean(), 1.96 * losses.sem()], rel=1e-2)
    assert (
        np.ptp(table.selection_rate.drop("cutoff"))
        < 0.03
        < table.selection_rate["cutoff"] - table.selection_rate["unchanged"]
    )
    assert (table.status.drop("unchanged") == "met").all() and table.status["unchanged"] == "not_met"
    assert table.stands_in["cutoff"] == 0 and table.stands_in[["drop", "retrain"]].min() > 0.8


def test_a_dropped_feature_is_not_needed_and_the_page_says_it_all(found):
    model = found.models["drop"]
    assert np.array_equal(model.predict(NEW.drop(columns="club")), model.predict(NEW))
    assert np.array_equal(model.estimator_.predict_proba(NEW)[:, 1] >= model.threshold_, model.predict(NEW))
    page = found.to_html()
    assert all(words in page for words in ("refitted without club", "Why there is a gap", "The customary tests"))
    assert json.loads(json.dumps(found.to_dict()))["dropped"] == ["club"]


@pytest.mark.slow
def test_a_pipeline_that_names_its_columns_with_a_risk_weights_and_two_rules():
    model = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["club"]), remainder="passthrough"), LogisticRegression()
    )
    table = X.astype({"club": str}).assign(sex=SEX, team=X.index % 2, weight=1 + X.index % 3)
    rules = [fg.Rule("team", 0.2, "equal_opportunity"), fg.Rule("sex", 0.1)]
    found = fg.review(
        model, table, 1 - Y, rules=rules, threshold=0.4, lower_is_better=True, sample_weight="weight", random_state=0
    )
    assert found.dropped == ["club"] and not found.absent and set(found.drivers.feature) == set(X)
    assert found.drivers.groupby("rule").rate.first().tolist() == ["true-positive rate", "selection rate"]
    assert found.models["drop"].certificate_.weighted and found.alternatives.outcome_rate.min() > 0.6


@pytest.mark.parametrize(
    ("model", "absent"),
    [
        (LGBMClassifier(**LIGHT).fit(NEW, NEW_Y), {"drop": "needs a refit", "retrain": "needs a refit"}),
        (fg.ScoreColumn("skill"), {"drop": "needs a refit", "drivers": "column of scores"}),
        (KNeighborsClassifier(25), {"retrain": "sample_weight"}),
    ],
    ids=["fitted", "column", "no weights"],
)
def test_it_says_why_a_method_is_absent(model, absent):
    table = X.assign(club=X.club.cat.codes)[:3000].to_numpy() if isinstance(model, KNeighborsClassifier) else X[:3000]
    found = fg.review(model, table, Y[:3000], sensitive_features=SEX[:3000], selection_rate=0.4, **RULE)
    assert all(words in found.absent[name] and name not in found.models for name, words in absent.items())
    assert "adjust" in found.models and all(words in found.to_html() for words in absent.values())


def test_a_fitted_model_that_has_seen_the_rows_is_never_met():
    model = LGBMClassifier(n_estimators=100, num_leaves=255, min_child_samples=1, verbosity=-1).fit(X[:2000], Y[:2000])
    found = fg.review(model, X[:2000], Y[:2000], sensitive_features=SEX[:2000], bound=0.45, random_state=0)
    assert "met" not in set(found.alternatives.status) and "may have been trained" in found.to_html()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"constraint": "score_parity", "bound": 0.1}, "score_parity is on scores"),
        ({"y": Y + (X.skill > 1)}, "two classes"),
        ({"bound": None, "constraint": None}, "needs rules"),
        ({"sensitive_features": None}, "sensitive_features"),
    ],
)
def test_what_it_cannot_review_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        fg.review(**{"model": "trees", "X": X, "y": Y, "sensitive_features": SEX} | RULE | changes)


def test_the_command_reviews_a_boosters_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    XGBClassifier(n_estimators=20, max_depth=3, enable_categorical=True).fit(NEW, NEW_Y).save_model("model.json")
    X.assign(sex=SEX, hired=Y).to_csv("rows.csv", index=False)
    review = [
        "review",
        "rows.csv",
        "--target",
        "hired",
        "--sensitive",
        "sex",
        "--bound",
        "0.1",
        "--booster",
        "model.json",
        "--out",
        "found",
    ]
    assert main(review) == main(review) == 3
    assert pd.read_csv("found/drivers.csv").feature[0] == "club"
    assert main(["predict", "found/adjust.fairgauss", "rows.csv", "--out", "new.csv"]) == 0
    assert fg.demographic_parity_difference(pd.read_csv("new.csv").prediction, SEX) < 0.1


@pytest.mark.slow
def test_picking_any_met_alternative_is_seldom_wrong():
    """The truth is each model's figure on 200,000 new rows. The experiment `reviews` runs many more."""
    from experiments.reviews import one_review

    runs = pd.DataFrame([one_review(GaussianNB(), 2500, seed) for seed in range(12)])
    assert runs.any_met.mean() > 0.5 and runs.any_wrong.sum() <= binom.isf(0.01, len(runs), 0.05)
