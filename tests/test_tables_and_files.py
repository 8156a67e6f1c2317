"""Tables as people have them: in files, in other libraries' frames, and with awkward columns."""

import json
import os
import stat
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars
import pytest
from sklearn.linear_model import LogisticRegression

import fairgauss as fg
from fairgauss.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")
rng = np.random.default_rng(0)
N = 600
X = pd.DataFrame(
    {"skill": rng.normal(size=N).round(2), "pay": rng.integers(900, 3000, N), "sex": rng.choice(["f", "m"], N)}
)
Y = (X.skill + rng.normal(0, 0.1, N) > 0).astype(int)
TREES = {"bound": 0.5, "model": "trees", "random_state": 0, "verbose": False}
CARRIED = {
    "phone": ["+4915100000000", "+1 555-0100", "0170 123"],
    "country": ["NA", "DE", "null"],
    "version": ["1.10", "1.20", "-2.50"],
    "name": ["McDonald", "MCDONALD", "MCDONALD"],
    "id": ["9", "", "10"],
    "seen": ["01/02/2024", "03/04/2024", "05/06/2024"],
    "skill": ["0.50", "-1e-1", "2"],
    "pay": ["1000", "2000", "1500"],
}


@pytest.fixture(scope="module")
def fitted():
    return fg.FairClassifier(**TREES).fit(X, Y, sensitive_features="sex")


@pytest.fixture
def here(tmp_path, monkeypatch, fitted):
    monkeypatch.chdir(tmp_path)
    fitted.save("model")
    return tmp_path


def read(here, text, **options):
    (here / "table.csv").write_text(text, "utf-8")
    return fg.read_table("table.csv", **options)


def test_predict_carries_cells_as_they_came(here):
    table = pd.DataFrame(CARRIED | {"note": ["=1+1", "+SUM(A1)", "-2+3"]})
    table.to_csv("in.csv", index=False)
    assert main(["predict", "model", "in.csv", "--out", "out.csv"]) == 0
    out = pd.read_csv("out.csv", dtype=str, keep_default_na=False)
    assert out[list(CARRIED)].to_dict("list") == CARRIED and out.note.tolist() == ["'=1+1", "'+SUM(A1)", "'-2+3"]
    assert out.prediction.tolist() == ["1", "0", "1"]


def test_predict_carries_parquets_own_types(here):
    polars.DataFrame({"skill": [1.0, -1], "pay": [Decimal("1000.50")] * 2, "id": [2**60 + 1, None]}).write_parquet(
        "in.parquet"
    )
    for name in ("out.csv", "out.parquet", "out.xlsx"):
        assert main(["predict", "model", "in.parquet", "--out", name]) == 0
    assert f"1.0,1000.50,{2**60 + 1},1" in (here / "out.csv").read_text()
    assert polars.read_parquet("out.parquet")["id"].to_list() == [2**60 + 1, None]
    assert fg.read_table("out.xlsx").prediction.tolist() == [1, 0]


def test_an_ignored_column_cannot_stop_a_fit(here):
    X.assign(y=Y, seen="01/02/2024").to_csv("in.csv", index=False)
    fit = ["fit", "in.csv", "--target=y", "--sensitive=sex", "--model=trees", "--bound=0.5", "--out=m"]
    assert main(fit) == 2 and main([*fit, "--ignore=Seen"]) == 0


def test_a_group_called_na(here, capsys):
    (here / "in.csv").write_text("region,hired\n" + "NA,0\nEU,1\nAS,1\n" * 40)
    audit = ["audit", "in.csv", "--prediction=hired", "--sensitive=region", "--json"]
    with pytest.warns(fg.FairGaussWarning, match="'NA' in column 'region'.*--keep"):
        fg.read_table("in.csv")
    main([*audit, "--keep", "NA"])
    assert json.loads(capsys.readouterr().out)["demographic_parity_difference"] == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('a,b\n1,"x\n2,y\n3,z', "line 2: a quote"),
        ('a,b\n1,x\n2,"y\n3,"z\n4,w\n', "line 3: a quote"),
        ("a;b\n1.200;x\n2.500;y\n950;z\n", "'1.200' is ambiguous"),
        ("a,b\n1,x\n#DIV/0!,y\n3,z\n", "line 3 has '#DIV/0!'"),
    ],
)
def test_a_doubtful_file_is_refused(here, text, message):
    with pytest.raises(ValueError, match=message):
        read(here, text)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a;b\n1.200;x\n950;z\n", {"decimal": ","}, [1200, 950]),
        ("b;a\n" + "f;0,75\n" * 99, {}, [0.75] * 99),
        ("a,b\n1,NA\n-,EU\n", {"keep": ["NA", "-"]}, [1, pytest.approx(np.nan, nan_ok=True)]),
        ("a;b\n1.200;0,5\n950;2\n", {}, [1200, 950]),
        ("a;b\n1.200;x\n0.5;z\n", {}, [1.2, 0.5]),
        ("a,b\n1.200,x\n+950,z\n", {}, [1.2, 950]),
        ("a,b\n+1,x\n\ufeffA, b\n2,y\n", {}, [1, 2]),
        ('a,b\n1,"two\nlines"\n2,5" disk\n', {}, [1, 2]),
    ],
)
def test_a_file_that_settles_its_doubts_is_read(here, text, options, expected):
    assert read(here, text, **options).a.tolist() == expected


def test_a_workbook_gives_the_same_table_as_a_csv_file(here):
    table = X.assign(hired=pd.Timestamp("2020-01-02"), share=1.234, gap=X.skill.where(X.skill > 0), code="007")
    table.to_csv("in.csv", index=False)
    with pd.ExcelWriter("in.xlsx") as book:
        pd.DataFrame({"Notes": ["See the next sheet"]}).to_excel(book, sheet_name="Cover", index=False)
        table.to_excel(book, sheet_name="Staff", index=False, startrow=2, startcol=1)
        book.sheets["Staff"]["A1"] = "Staff, 2020"
    pd.testing.assert_frame_equal(fg.read_table("in.xlsx", sheet="staff"), fg.read_table("in.csv"))
    assert main(["predict", "model", "in.xlsx", "--sheet=Staff", "--out=out.csv"]) == 0
    with pytest.warns(fg.FairGaussWarning, match="Cover.*Staff"):
        fg.read_table("in.xlsx")
    with pytest.raises(ValueError, match="Its sheets are"):
        fg.read_table("in.xlsx", sheet="Pay")
    (here / "in.xlsx").write_bytes((here / "in.xlsx").read_bytes()[:500])
    with pytest.raises(ValueError, match="damaged"):
        fg.read_table("in.xlsx")


def test_a_workbook_that_is_written_holds_no_formula(here):
    pd.DataFrame({"skill": [1], "pay": [1000], "note": ["=1+1"]}).to_csv("in.csv", index=False)
    main(["predict", "model", "in.csv", "--out=out.xlsx"])
    assert openpyxl.load_workbook("out.xlsx").active["C2"].data_type == "s"


def test_polars_goes_wherever_pandas_does(fitted):
    frame, y = polars.from_pandas(X), polars.Series("y", Y)
    model = fg.FairClassifier(**TREES).fit(frame, y, sensitive_features="sex")
    assert np.array_equal(model.predict_proba(frame[:, ::-1]), fitted.predict_proba(X))
    assert "<dd>skill, pay</dd>" in fg.render_report(model, frame, y, sensitive_features="sex")
    own = fg.FairClassifier(0.5, model=LogisticRegression(), use_attribute=True).fit(
        frame, y, sensitive_features=["sex"], sample_weight="pay"
    )
    assert own.score(frame, y) > 0.9
    assert fg.ks_gap(frame["skill"], frame.select("sex")) == fg.ks_gap(X.skill, X.sex)
    assert fg.certify(y, frame["sex"], bound=0.2) == fg.certify(Y, X.sex, bound=0.2)
    audit = fg.audit_predictions(frame["skill"], frame["sex"], y_true=y, threshold=0, X=frame.drop("sex"))
    assert audit.tables["sex"].equals(fg.audit_predictions(X.skill, X.sex, y_true=Y, threshold=0).tables["sex"])
    codes = [fg.FairPCA(1, relative_delta=2).fit_transform(table, sensitive_features="sex") for table in (frame, X)]
    np.testing.assert_allclose(*codes)


def test_decimals_are_numbers(here, fitted):
    exact = X.assign(skill=X.skill.map(lambda value: Decimal(str(value))))
    exact.to_parquet("in.parquet")
    for table in (exact, fg.read_table("in.parquet"), pd.read_parquet("in.parquet", dtype_backend="pyarrow")):
        model = fg.FairClassifier(**TREES).fit(table, Y, sensitive_features="sex")
        np.testing.assert_allclose(model.predict_proba(table), fitted.predict_proba(X))
    assert fg.check_attribute(exact.skill).coding.continuous


@pytest.mark.parametrize("model", ["trees", None])
def test_a_feature_far_from_zero_keeps_its_digits(model):
    far = np.c_[1.7e9 + 20 * X.skill]
    fair = fg.FairClassifier(**TREES | {"model": model, "max_iter": 100 if model is None else None}).fit(far, Y)
    assert fair.score(far, Y) > 0.93


@pytest.mark.parametrize("model", ["trees", LogisticRegression()])
def test_numbered_columns_are_matched_by_their_numbers(model, here):
    numbered = pd.DataFrame({7: X.skill, 3: X.pay / 1000})
    fair = fg.FairClassifier(**TREES | {"model": model}).fit(numbered, Y, sensitive_features=X.sex)
    assert np.array_equal(fair.predict_proba(numbered[[3, 7]]), fair.predict_proba(numbered.to_numpy()))


def test_a_wrong_column_at_prediction_is_named(fitted):
    with pytest.raises(ValueError, match="More than one column is called 'pay'"):
        fitted.predict(X[["skill", "pay", "pay"]])
    with pytest.raises(ValueError, match="'pay' holds dates"):
        fitted.predict(X.assign(pay=pd.Timestamp("2020")))


def test_two_spellings_of_a_class_are_refused_and_of_a_group_are_kept_apart():
    with pytest.raises(ValueError, match="'Yes' and 'yes'"):
        fg.FairClassifier(**TREES).fit(X, np.where(Y, rng.choice(["Yes", "yes"], N), "no"), sensitive_features="sex")
    with pytest.warns(fg.FairGaussWarning, match="'F' and 'f'"):
        fg.ks_gap([1, 2, 3], ["F", "f", "m"])


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_overwriting_keeps_a_files_mode_and_its_links(here, fitted):
    (here / "private").write_text("old")
    (here / "private").chmod(0o600)
    (here / "link").symlink_to("private")
    fitted.save("link")
    assert (here / "link").is_symlink() and stat.S_IMODE((here / "private").stat().st_mode) == 0o600
    assert fg.load("private").mu_ == fitted.mu_


def test_any_damage_to_a_saved_file_is_called_that(here, fitted):
    whole = (here / "model").read_bytes()
    directory = whole.index(b"PK\x01\x02")
    for position in [*range(40), *range(directory, directory + 60), *range(len(whole) - 22, len(whole))]:
        (here / "broken").write_bytes(whole[:position] + bytes([whole[position] ^ 0x61]) + whole[position + 1 :])
        try:
            assert fg.load("broken").certificate_ == fitted.certificate_  # a byte that nothing reads
        except ValueError as error:
            assert "damaged" in str(error)


def test_a_name_that_the_console_lacks_still_prints(here, run):
    (here / "in.csv").write_text("town,hired\n" + "Łódź,0\nEly,1\n" * 40, "utf-8")
    script = (
        "from fairgauss.cli import main; assert main('audit in.csv --prediction hired --sensitive town'.split()) == 0"
    )
    run("python", "-c", f"import sys; sys.stdout = open('out.txt', 'w', encoding='cp1252'); {script}", cwd=here)
    assert r"\u0141ód\u017a" in (here / "out.txt").read_text("cp1252")
