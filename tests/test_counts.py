"""A table of counts gives exactly the result of its expanded rows, and `tally` makes one on any engine."""

import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest

import fairgauss as fg
from fairgauss.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")
RATIO = "demographic_parity_ratio"


def people(n=3000, seed=0):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"sex": rng.choice(["f", "m", None], n, p=[0.45, 0.5, 0.05]), "job": rng.integers(0, 3, n)})
    rows["race"] = rng.choice(["a", "b", "c"], n, p=[0.6, 0.385, 0.015])
    rows["month"] = np.arange(n) % 3
    rows["grade"] = np.round(rng.normal(0.3 * (rows.sex == "m") + 0.4 * rows.job)).clip(-2, 3)
    rows["hired"] = (rows.grade >= 1).astype(int)
    rows["good"] = (rows.grade + rng.normal(size=n) > 0.5).astype(float)
    return rows.assign(late=rows.good.mask(rng.random(n) < 0.2 + 0.2 * rows.hired))


ROWS = people()
TABLE = ROWS.value_counts(dropna=False).rename("n").reset_index()
TABLE = pd.concat([TABLE, TABLE[:1].assign(race="nobody", n=0)], ignore_index=True)


def assert_same(ours, theirs, where=""):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys(), where
        for key in theirs.keys() - {"record", "from_counts", "verdict", "groups"}:
            assert_same(ours[key], theirs[key], f"{where}/{key}")
    elif isinstance(theirs, list | tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair, where)
    else:
        assert ours == (pytest.approx(theirs, rel=1e-6, abs=1e-9) if isinstance(theirs, float) else theirs), where


@pytest.mark.parametrize(
    ("prediction", "columns", "target", "options"),
    [
        ("hired", ["sex"], None, {"bound": 0.1}),
        ("hired", ["sex", "race"], "good", {"bound": 0.8, "constraint": RATIO, "min_group_size": 0.02}),
        ("hired", ["sex"], "late", {"bound": 0.2, "constraint": "equalized_odds"}),
        ("hired", ["sex", "job"], "good", {"bound": 0.75, "constraint": RATIO, "within": "job"}),
        ("hired", ["race", "job"], "good", {"rules": [fg.Rule("race", 0.2, "equal_opportunity", within="job")]}),
        ("hired", ["sex", "job"], None, {"within": "job", "reference": "m"}),
        ("grade", ["sex"], "good", {"bound": 0.1, "threshold": 1, "lower_is_better": True, "pos_label": 0}),
        ("grade", ["race"], None, {"bound": 0.2, "constraint": "score_parity", "min_group_size": 100}),
        ("grade", ["sex"], None, {"bound": 0.1, "as_classes": True, "ignore_unknown": True}),
    ],
)
def test_an_audit_of_counts_is_that_of_the_rows(prediction, columns, target, options):
    ours, theirs = (
        fg.audit_predictions(each[prediction], each[columns], y_true=each.get(target), counts=each.get("n"), **options)
        for each in (TABLE, ROWS)
    )
    assert_same(ours.to_dict(), theirs.to_dict())
    if ours.certificate:
        assert "distinct people" in ours.certificate.verdict and "weight" not in ours.certificate.verdict
        assert ours.certificate.paragraphs[0] == theirs.certificate.paragraphs[0]


def test_certify_and_a_monitor_take_counts():
    ours, theirs = (fg.certify(each.hired, each.sex, bound=0.1, counts=each.get("n")) for each in (TABLE, ROWS))
    assert_same(ours.to_dict(), theirs.to_dict())
    first, later = TABLE[TABLE.month < 2], TABLE[TABLE.month == 2]
    ours = fg.monitor(first.hired, first.sex, period=first.month, counts=first.n, bound=0.1)
    ours = ours.update(later.hired, later.sex, period=2, counts=later.n)
    assert_same(ours.to_dict(), fg.monitor(ROWS.hired, ROWS.sex, period=ROWS.month, bound=0.1).to_dict())
    with pytest.raises(ValueError, match="chance does not explain"):
        ours.update(later.hired, later.sex, period=3, counts=later.n)


def test_a_billion_people_are_not_expanded():
    audit = fg.audit_predictions([1, 0, 1, 0], list("ffmm"), counts=np.array([1, 3, 2, 4]) * 10**8, bound=0.1)
    assert audit.tables["sensitive_features"].n.sum() == 10**9 and audit.certificate.status == "met"
    assert "1,000,000,000 rows" in audit.to_html()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weight": TABLE.n}, "sample_weight"),
        ({"clusters": TABLE.job}, "clusters"),
        ({"selection_rate": 0.3}, "selection_rate"),
        ({"constraint": "distance_correlation"}, "distance_correlation"),
        ({"counts": TABLE.n / 2}, "whole numbers"),
        ({"counts": TABLE.n[1:]}, "lengths do not match"),
    ],
)
def test_what_counts_cannot_give_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        fg.certify(TABLE.grade, TABLE.sex, **{"bound": 0.1, "counts": TABLE.n} | options)


def test_the_commands_take_counts(tmp_path, capsys):
    TABLE.groupby(["sex", "hired", "month"], dropna=False).n.sum().reset_index().to_csv(
        tmp_path / "counts.csv", index=False
    )
    options = [str(tmp_path / "counts.csv"), "--prediction=hired", "--sensitive=sex", "--count=n", "--bound=0.3"]
    for command in (["audit", "--out", str(tmp_path / "audit")], ["monitor", "--period", "month"]):
        assert main([*command, *options, "--json"]) == 0
        printed = json.loads(capsys.readouterr().out)
        assert printed.get("certificate", printed)["findings"][0]["n_rows"] == ROWS.sex.notna().sum()


def module(name):
    """An engine's module. Where the tests of every engine are asked for, a missing one fails."""
    return __import__(name, fromlist=["_"]) if os.environ.get("FAIRGAUSS_ENGINES") else pytest.importorskip(name)


def on_spark(path):
    sql = module("pyspark.sql")
    if not (shutil.which("java") or os.environ.get("FAIRGAUSS_ENGINES")):
        pytest.skip("Spark needs Java")
    local = sql.SparkSession.builder.master("local[1]").config("spark.driver.host", "127.0.0.1")
    return local.config("spark.ui.enabled", "false").getOrCreate().read.parquet(str(path))


ENGINES = {
    "pandas": pd.read_parquet,
    "polars": lambda path: pytest.importorskip("polars").scan_parquet(path),
    "duckdb": lambda path: pytest.importorskip("duckdb").read_parquet(str(path)),
    "dask": lambda path: module("dask.dataframe").read_parquet(path).repartition(npartitions=3),
    "spark": on_spark,
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("engine", ENGINES)
def test_tally_counts_every_row_on_every_engine(engine, tmp_path):
    import pyarrow.parquet

    rng = np.random.default_rng(1)
    risk = rng.choice(np.float32([0.05, 0.1, 0.7, np.nan]), len(ROWS))  # in single precision, 0.7 is under 0.7
    columns = {"sex": ROWS.sex, "late": ROWS.late, "risk score": pyarrow.array(risk, mask=ROWS.job.to_numpy() == 2)}
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "rows.parquet")
    table = fg.tally(
        ENGINES[engine](tmp_path / "rows.parquet"), prediction="risk score", threshold=0.7, by="sex", target="late"
    )
    decision = pd.Series(risk > 0.5, dtype=float).mask(np.isnan(risk) | (ROWS.job == 2))
    expected = ROWS.assign(d=decision).groupby(["sex", "d", "late"], dropna=False).size()
    assert list(table) == ["sex", "risk score", "late", "n"] and table.n.tolist() == expected.tolist()
    assert np.array_equal(table["risk score"].astype(float), expected.index.get_level_values("d"), equal_nan=True)
