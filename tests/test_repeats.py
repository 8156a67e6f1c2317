"""Clusters are guessed where rows repeat and agree, whatever the column is called, and nowhere else."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import binom

import fairgauss as fg
from experiments.learners import Leaning
from experiments.repeats import INDEPENDENT, REPEATED, counts, people
from fairgauss.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def audit(table, **rule):
    X = table.drop(columns=["group", "selected"])
    return fg.audit_predictions(table.selected, table.group, X=X, **{"bound": 0.2} | rule).certificate


@pytest.mark.parametrize("name", ["customer", "Kunde", "account_no", 7])
@pytest.mark.parametrize("count", [30, 90])
def test_a_columns_name_does_not_matter(name, count, rng):
    table, _ = people(rng, count, 50, 0.3)
    stated = fg.certify(table.selected, table.group, bound=0.2, clusters=table.customer)
    guessed = audit(table.rename(columns={"customer": name}))
    assert guessed.n_clusters == count and guessed.limit == pytest.approx(stated.limit)


def test_customers_are_found_beside_an_identifier_blanks_and_a_typing_error(rng, tmp_path, capsys):
    table = people(rng, 90, 50, 0.3)[0].reset_index(drop=True)
    table.loc[0, "group"] = 1
    guests = pd.DataFrame({"group": np.arange(1000) % 2, "selected": rng.random(1000) < 0.4})
    table = pd.concat([table, guests]).assign(order=lambda rows: [f"A{row}" for row in range(len(rows))])
    assert audit(table).n_clusters == 1090
    table.to_csv(tmp_path / "in.csv", index=False)
    main(["audit", str(tmp_path / "in.csv"), "--prediction=selected", "--sensitive=group", "--bound=0.2", "--json"])
    assert json.loads(capsys.readouterr().out)["certificate"]["n_clusters"] == 1090


def test_rows_with_different_identifiers_are_not_copies(rng):
    table = people(rng, 300, 4, 0.9, named=False)[0].drop(columns="month")
    row = np.arange(len(table))
    assert audit(table.assign(applicant=[f"A{each}" for each in row])).n_clusters is None
    assert audit(table.assign(applicant=rng.choice(10**8, len(row), replace=False))).n_clusters is None
    for numbering in (row, rng.permutation(row) + 1000, pd.Timestamp("2024-01-01") + pd.to_timedelta(row, "min")):
        assert audit(table.assign(row=numbering)).n_clusters == 300


def test_names_titles_and_computed_scores_are_not_people(rng):
    compas = fg.load_compas()
    is_man = compas.sex == "Male"
    score = expit(0.17 * compas.priors_count - 0.043 * compas.age + 0.31 * is_man + 0.5)
    table = compas[["age", "priors_count"]].assign(group=compas.sex, selected=score > 0.5)
    for extra in ({"score": score}, {"title": np.where(is_man, "Mr", "Ms")}, pd.get_dummies(compas.sex)):
        assert audit(table.assign(**extra)).n_clusters is None
    names = table.assign(first_name=2 * rng.integers(200, size=len(table)) + is_man)
    assert audit(names).n_clusters is None and audit(names).notes == []


def test_a_fit_asks_the_labels_the_features_or_the_scores(rng):
    person = np.arange(3000) // 10
    X = pd.DataFrame({"a": rng.normal(size=3000), "b": rng.normal(size=3000), "who": person, "sex": person % 2})
    noise, own = rng.random(3000) < 0.5, rng.random(300)[person]

    def is_clustered(X, y, model):
        fitted = fg.FairClassifier(0.2, model=model, random_state=0).fit(X, y, sensitive_features="sex")
        return fitted.certificate_.n_clusters is not None

    assert not is_clustered(X, noise, Leaning([0])) and is_clustered(X, own < 0.5, Leaning([0]))
    assert is_clustered(X.assign(a=own - 0.5, b=own**2), noise, Leaning([0]))
    assert not is_clustered(X.assign(score=expit(X.a)), None, fg.ScoreColumn("score"))
    assert is_clustered(X.assign(score=expit(X.a + 4 * own - 2)), None, fg.ScoreColumn("score"))


TRIALS = 100
MOST = binom.ppf(0.99, TRIALS, 0.05)  # 5%, within the simulation's error


@pytest.mark.slow
@pytest.mark.parametrize("design", REPEATED.values(), ids=REPEATED)
def test_repeated_people_are_seldom_wrongly_met(design):
    assert counts(design, TRIALS).met <= MOST


@pytest.mark.slow
@pytest.mark.parametrize("design", INDEPENDENT.values(), ids=INDEPENDENT)
def test_independent_rows_seldom_get_another_verdict(design):
    found = counts(design, TRIALS)
    assert found.differs <= 0.05 * TRIALS and found.guessed <= MOST
