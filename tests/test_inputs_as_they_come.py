"""Ages, group probabilities, workbooks and rules, as other programs and people write them."""

import gzip
import json
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import fairgauss as fg
from fairgauss.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")
rng = np.random.default_rng(0)
YEARS = rng.integers(18, 80, 4000)
SELECTED = rng.random(4000) < 0.4
CHANCE = rng.beta(0.02, 0.02, 4000)
CHANCES = pd.DataFrame({"a": CHANCE, "b": 1 - CHANCE})


@pytest.fixture
def audit(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda *options: (main(["audit", *options]), *capsys.readouterr())


@pytest.mark.parametrize("name", ["age", "Age", "AGE", "age_years", "Applicant age", "ApplicantAge", "AGE_AT_HIRE"])
def test_an_age_is_a_quantity(name, audit):
    table = pd.DataFrame({name: np.where(np.arange(4000) < 5, np.nan, YEARS), "d": SELECTED})
    found = fg.certify(SELECTED, table[name], bound=0.2)
    declared = fg.certify(SELECTED, table[name], bound=0.2, attribute_kinds="quantity")
    assert found.gap == declared.gap and f"The bands of {name} are cut at" in found.verdict
    table.to_csv("in.csv", index=False)
    assert f"The bands of {name}" in audit("in.csv", "--prediction=d", "--sensitive", name, "--bound=0.2")[1]


@pytest.mark.parametrize(
    "column",
    [{name: YEARS} for name in ("village", "wage", "agency", "age_code", "AgeGroup")]
    + [{"age": np.r_[999, YEARS[1:]]}],
)
def test_other_whole_numbers_may_be_codes(column):
    with pytest.raises(ValueError, match="could be codes"):
        fg.certify(SELECTED, column, bound=0.2)


@pytest.mark.parametrize("assume", [None, "weighted", "regression"])
def test_percentages_and_remainders_are_read(assume):
    remainder = CHANCES.round(4).assign(b=lambda table: 0.9999 - table.a)
    assert remainder.b.min() < 0
    tables = (CHANCES, (100 * CHANCES).round(2), remainder)
    plain, *others = (fg.certify(SELECTED, fg.GroupProbabilities(each, assume), bound=0.2).gap for each in tables)
    assert others == pytest.approx([plain, plain], abs=0.002)


@pytest.mark.parametrize("assume", [None, "weighted", "regression"])
def test_rows_with_no_probabilities_are_unknown(assume, audit):
    known = np.arange(4000) >= 500
    table = CHANCES.copy()
    table[~known] = np.nan
    groups = fg.GroupProbabilities(table, assume)
    found = fg.audit_predictions(SELECTED, groups, bound=0.2)
    weighted = CHANCES[known].T @ SELECTED[known] / CHANCES[known].sum()
    assert found.table.weighted.tolist() == pytest.approx([*weighted, SELECTED[:500].mean()])
    assert (found.certificate.status, found.certificate.n_rows, found.table.n["(unknown)"]) == ("met", 3500, 500)
    harmed = fg.certify(SELECTED & known, groups, bound=0.2)
    assert harmed.status == "undecided" and "500 unknown rows" in harmed.verdict
    assert fg.certify(SELECTED & known, groups, bound=0.2, ignore_unknown=True).status == "met"
    table.assign(d=SELECTED, row=range(4000)).to_csv("in.csv", index=False)
    printed = audit("in.csv", "--prediction=d", "--probability=a", "--probability=b", "--json", "--out=out")[1]
    assert json.loads(printed)["groups"]["a"]["weighted"] == pytest.approx(weighted["a"])


def test_a_row_with_only_some_probabilities_is_refused():
    with pytest.raises(ValueError, match="row 1"):
        fg.GroupProbabilities({"a": [np.nan, 0.5, 0.5], "b": [np.nan, np.nan, 0.5]})


@pytest.mark.parametrize("seed", range(5))
def test_no_rate_or_limit_is_outside_0_and_1(seed):
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet([8, 3, 0.2], 2000)
    selected = rng.random(2000) < 0.5 + 4 * chances[:, 2]
    for assume in (None, "regression"):
        for rule in ({"bound": 0.1}, {"bound": 0.8, "constraint": "demographic_parity_ratio"}):
            found = fg.audit_predictions(selected, fg.GroupProbabilities(chances, assume), **rule)
            figures = np.r_[found.table.drop(columns="n").stack(), found.certificate.interval, found.certificate.limit]
            assert figures.min() >= 0 and figures.max() <= 1


def write_workbook(path, *replacements):
    """A workbook whose column `d` holds formulas, with these changes to its XML."""
    book = openpyxl.Workbook()
    for row in [["sex", "d"], ["f", "=1-1"], ["m", "=1-1"]]:
        book.active.append(row)
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            for pattern, new in replacements:
                text = re.sub(pattern, new, text)
            archive.writestr(name, text)


STORES_0 = (r"</f><v ?/>|</f><v></v>", "</f><v>0</v>")


@pytest.mark.parametrize("waiting", ['fullCalcOnLoad="1"', 'calcMode="manual" calcOnSave="0"'])
def test_a_0_that_waits_to_be_calculated_is_no_value(waiting, tmp_path):
    write_workbook(tmp_path / "in.xlsx", STORES_0, ('fullCalcOnLoad="1"', waiting))
    with pytest.raises(ValueError, match="line 2: column 'd' has a formula with no stored value"):
        fg.read_table(tmp_path / "in.xlsx")
    write_workbook(tmp_path / "in.xlsx", STORES_0, (' fullCalcOnLoad="1"', ""))
    assert fg.read_table(tmp_path / "in.xlsx").d.tolist() == [0, 0]
    write_workbook(tmp_path / "in.xlsx", (STORES_0[0], "</f><v>7</v>"))
    assert fg.read_table(tmp_path / "in.xlsx").d.tolist() == [7, 7]


@pytest.mark.filterwarnings("ignore:File contains an invalid specification")
def test_a_strict_workbook_gets_a_message(tmp_path):
    strict = [
        ("schemas.openxmlformats.org/spreadsheetml/2006/main", "purl.oclc.org/ooxml/spreadsheetml/main"),
        (
            "schemas.openxmlformats.org/officeDocument/2006/relationships",
            "purl.oclc.org/ooxml/officeDocument/relationships",
        ),
    ]
    write_workbook(tmp_path / "in.xlsx", *strict)
    with pytest.raises(ValueError, match="Strict Open XML"):
        fg.read_table(tmp_path / "in.xlsx")


def test_a_name_in_capitals_is_unpacked(tmp_path):
    (tmp_path / "IN.CSV.GZ").write_bytes(gzip.compress(b"sex,d\nf,1\nm,0\n"))
    assert fg.read_table(tmp_path / "IN.CSV.GZ").d.tolist() == [1, 0]


@pytest.mark.parametrize("attribute", ['""', '" "', "[]", '["sex", ""]'])
def test_a_rule_with_an_empty_attribute_gets_a_message(attribute, audit, tmp_path):
    (tmp_path / "in.csv").write_text("sex,d\nf,1\nm,0\n")
    (tmp_path / "rules.toml").write_text(f"[[rule]]\nattribute = {attribute}\nbound = 0.1\n")
    status, _, error = audit("in.csv", "--prediction=d", "--rules=rules.toml")
    assert status == 2 and "rule 1: it needs an attribute" in error
