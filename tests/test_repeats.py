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


@pytest.mark.parametrize("share", [0.03, 0.4])
def test_customers_are_found_though_some_attributes_are_unknown(share, rng):
    table = people(rng, 90, 50, 0.3)[0].reset_index(drop=True)
    table = table.assign(group=table.group.mask(rng.random(len(table)) < share), amount=rng.random(len(table)))
    assert audit(table).n_clusters == 90


def test_a_large_customer_with_an_unknown_attribute_is_not_taken_for_a_blank(rng):
    customer = np.r_[np.arange(500) // 5, np.full(200, 100)]
    table = pd.DataFrame({"customer": customer, "group": customer % 2.0, "selected": rng.random(101)[customer] < 0.5})
    table.loc[600, "group"] = np.nan
    assert audit(table).n_clusters == 101


def command(table, tmp_path, capsys, options):
    table.to_csv(tmp_path / "in.csv", index=False)
    main(["audit", str(tmp_path / "in.csv"), "--prediction=selected", "--sensitive=group", "--json", *options.split()])
    return json.loads(capsys.readouterr().out)["certificate"]


@pytest.fixture
def few_refused(rng):
    """Group c has 500 rows from 25 customers, who are all refused."""
    customer = np.r_[np.arange(10_000) // 5, 2000 + np.arange(500) // 20]
    group = np.where(customer < 2000, np.where(customer % 2, "a", "b"), "c")
    selected = (rng.random(2025)[customer] < 0.5) & (group != "c")
    return pd.DataFrame({"customer": customer, "group": group, "selected": selected})


@pytest.mark.parametrize("size", [30, 1500])
def test_a_guess_sets_no_group_aside(size, few_refused, tmp_path, capsys):
    small = ["c"] * (size > 500)
    guessed = audit(few_refused, min_group_size=size)
    assert (guessed.n_clusters, guessed.small_groups, guessed.status) == (2025, small, "met" if small else "not_met")
    found = command(few_refused, tmp_path, capsys, f"--bound=0.2 --min-group-size={size}")
    assert (found["n_clusters"], found["status"]) == (2025, guessed.status)
    tables = fg.audit_predictions(
        few_refused.selected, few_refused.group, X=few_refused[["customer"]], min_group_size=size
    ).tables
    assert list(tables["group"].query("small").index) == small


def test_declared_clusters_are_what_min_group_size_counts(few_refused, tmp_path, capsys):
    found = command(few_refused, tmp_path, capsys, "--bound=0.2 --min-group-size=30 --cluster=customer")
    assert found["findings"][0]["small_groups"] == ["c"]


def test_a_guess_in_a_fit_sets_no_group_aside(few_refused, rng):
    X = few_refused[["customer"]].assign(score=expit(rng.normal(size=len(few_refused)) + 3 * few_refused.selected - 2))
    model = fg.FairClassifier(0.5, model=fg.ScoreColumn("score"), min_group_size=30, random_state=0)
    certificate = model.fit(X, None, sensitive_features=few_refused.group).certificate_
    assert certificate.group_sizes["c"] < 30 and certificate.small_groups == []


def test_an_ignored_column_is_not_searched(few_refused, tmp_path, capsys):
    table = few_refused.assign(amount=np.linspace(0, 1, len(few_refused)))
    assert command(table, tmp_path, capsys, "--bound=0.2")["n_clusters"] == 2025
    assert command(table, tmp_path, capsys, "--bound=0.2 --ignore=customer")["n_clusters"] is None


def test_first_names_are_not_people_beside_strata_or_a_second_attribute(rng, tmp_path, capsys):
    sex, opening = rng.integers(2, size=6000), np.arange(6000) // 20
    name = 2 * rng.integers(200, size=6000) + sex
    table = pd.DataFrame({"group": sex, "opening": opening, "name": name, "selected": rng.normal(0.4 * sex)})
    table["recruiter"] = opening // 5
    options = "--top-k=3 --list=opening --within=opening --bound=0.8 --constraint=demographic_parity_ratio"
    found = command(table, tmp_path, capsys, options)
    assert (found["n_clusters"], found["status"]) == (None, "not_met")
    q = pd.DataFrame({"sex": sex, "town": (opening // 5).astype(str)})
    assert fg.audit_predictions(table.selected > 0, q, X=table[["name"]]).notes == []
