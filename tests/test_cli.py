"""The command line, and files as people save them."""

import json

import numpy as np
import pandas as pd
import pytest

import fairgauss as fg
from fairgauss.cli import main

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "sex": rng.choice(["Male", "Female"], 600),
        "skill": rng.normal(size=600).round(2),
        "town": rng.choice(["Zürich", "=cmd()", "<b>Ely</b>"], 600),
    }
)
TABLE["score"] = (1 / (1 + np.exp(-TABLE.skill - (TABLE.sex == "Male")))).round(3)
TABLE["hired"] = np.where(TABLE.score > rng.random(600), "yes", "no")
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")
AUDIT = ["--prediction", "score", "--sensitive", "sex", "--target", "hired", "--json"]
SAVED = {
    "semicolons and decimal commas": TABLE.to_csv(index=False, sep=";", decimal=",").encode(),
    "tabs in UTF-16": TABLE.to_csv(index=False, sep="\t").encode("utf-16"),
    "byte-order mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "blank rows": ("\n" + CLEAN.replace("\n", "\n\n,,,,\n", 9)).encode(),
    "title": ("Hiring, 2024\nSource: HR,,,,\n" + CLEAN).encode(),
    "letter case": CLEAN.replace("Male", "male ", 50).replace("yes", " YES", 20).encode(),
}


@pytest.fixture
def cli(capsys):
    def cli(*args):
        status = main(list(map(str, args)))
        return status, *capsys.readouterr()

    return cli


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "clean.csv").write_text(CLEAN, "utf-8")
    return path


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(form, file, tmp_path):
    (path := tmp_path / "saved.csv").write_bytes(SAVED[form])
    pd.testing.assert_frame_equal(fg.read_table(path), fg.read_table(file))
    assert fg.read_table(path).score.tolist() == TABLE.score.tolist()


def test_audit_of_csv_and_parquet(cli, file, tmp_path):
    TABLE.rename(columns=str.upper).to_parquet(tmp_path / "table.parquet")
    result, other = (json.loads(cli("audit", path, *AUDIT)[1]) for path in (file, tmp_path / "table.parquet"))
    assert result == other and result["groups"]["Male"]["count"] == (TABLE.sex == "Male").sum()
    assert result["equalized_odds_difference"] == fg.equalized_odds_difference(TABLE.hired, TABLE.score, TABLE.sex)
    assert "ks gap" in cli("audit", file, "--prediction", "skill", "--sensitive", "sex", "--sensitive", "town")[1]
    assert "distance correlation" in cli("audit", file, "--prediction", "score", "--sensitive", "skill")[1]


def test_help_and_audit_do_not_import_keras(run, file):
    for arguments in (["--help"], ["audit", file, *AUDIT]):
        imports = run("fairgauss", *arguments, PYTHONPROFILEIMPORTTIME="1").stderr
        assert "argparse" in imports and " keras" not in imports and " jax" not in imports


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("sex,", "sexe,", 1), "Did you mean 'sexe'"),
        (CLEAN.replace("skill", "score", 1), "more than one column called 'score'"),
        (CLEAN + "Male,1,Ely,0.5,yes,extra\n", "line 602: 6 cells"),
        (CLEAN + "Male,1,Ely,high,yes\n", "line 602 has 'high'"),
        (CLEAN + "Male,1,Ely,,yes\n", "'score' is empty in 1 rows"),
        (CLEAN.replace("Female", "Male"), "single group"),
        (TABLE.assign(sex=[f"id{i}" for i in range(600)]).to_csv(index=False), "identifier"),
        (CLEAN + "Total,1,,300.5,\n", "looks like a total"),
        (CLEAN.replace("Ely", "\0"), "not a text file"),
        (TABLE.assign(sex=range(600)).to_csv(index=False), "'sex' has 600 levels"),
        ("", "no rows"),
        ("sex,score,hired\n", "no rows"),
    ],
    ids=lambda value: value[:20].strip(),
)
def test_user_errors_are_one_line(cli, tmp_path, text, message):
    (path := tmp_path / "bad.csv").write_text(text, "utf-8")
    status, out, err = cli("audit", path, *AUDIT)
    assert (status, out, err.count("\n")) == (2, "", 1) and message in err


def test_a_huge_file_is_refused_at_once(cli, tmp_path):
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2**28 + 1)
    assert "limit of 256 MiB" in cli("audit", path, *AUDIT)[2]


def test_fit_then_predict(cli, file, tmp_path):
    out = tmp_path / "new" / "folder"
    status, printed, progress = cli(
        "fit", file, "--target", "Hired", "--sensitive", "town", "--ignore", "score", "--bound", 0.3, "--out", out
    )
    certificate, page = json.loads((out / "certificate.json").read_text()), (out / "report.html").read_text("utf-8")
    assert status == 0 and f"Status: {certificate['status']}" in printed and "Fitting" in progress
    assert "<b>Ely" not in page and "&lt;b&gt;Ely" in page and "://" not in page
    TABLE.drop(columns="hired").to_csv(tmp_path / "new.csv", sep=";", decimal=",", index=False)
    assert cli("predict", out, tmp_path / "new.csv", "--out", tmp_path / "predictions.csv")[0] == 0
    predictions = pd.read_csv(tmp_path / "predictions.csv")
    assert predictions.prediction.tolist() == fg.load(out).predict(TABLE).tolist() and "'=cmd()" in set(
        predictions.town
    )


def test_audit_certifies_the_users_rule(cli, tmp_path):
    table = TABLE.assign(person=np.arange(600) // 2, weight=1 + np.arange(600) % 3, district=np.arange(600) % 24)
    table.replace({"hired": {"yes": "approved", "no": "denied"}}).to_csv(path := tmp_path / "rule.csv", index=False)
    rule = ["--constraint", "equal_opportunity_ratio", "--selection-rate", 0.3, "--pos-label", "Approved"]
    arguments = ["audit", path, *AUDIT, *rule, "--weight", "weight", "--cluster", "person", "--min-group-size", 40]
    status, printed, _ = cli(*arguments, "--bound", 0.8)
    options = {"selection_rate": 0.3, "sample_weight": table.weight}
    expected = fg.equal_opportunity_ratio(table.hired, table.score, table.sex, **options)
    result = json.loads(printed)
    assert status == 3 and result["positive_class"] == "approved" and result["certificate"]["n_clusters"] == 300
    assert result["certificate"]["gap"] == result["equal_opportunity_ratio"] == pytest.approx(expected)
    assert "almost anything" in cli(*arguments, "--bound", 0.05)[2]
    assert "a ratio or a floor needs its own" in cli(*arguments)[2]

    by_district = ["audit", path, "--prediction", "score", "--sensitive", "district"]
    assert "--category" in cli(*by_district)[2]
    assert len(json.loads(cli(*by_district, "--category", "District", "--json")[1])["groups"]) == 24


def test_a_penalty_is_for_a_network(cli, file, tmp_path):
    arguments = ["fit", file, "--target", "hired", "--sensitive", "sex", "--out", tmp_path / "model", "--penalty"]
    assert "penalty would have no effect" in cli(*arguments, "g_tc", "--model", "trees")[2]
    assert "g_tc" in cli(*arguments, "nonsense")[2]


@pytest.mark.slow
def test_fit_takes_the_users_rule(cli, tmp_path):
    part = np.repeat(["train", "Validation", "certificate"], 200)
    TABLE.assign(person=np.arange(600) // 2, w=1 + np.arange(600) % 3, part=part).to_csv(
        tmp_path / "t.csv", index=False
    )
    arguments = ["fit", tmp_path / "t.csv", "--target", "hired", "--sensitive", "sex", "--out", tmp_path]
    arguments += ["--constraint", "demographic_parity_ratio", "--selection-rate", 0.3, "--pos-label", "no"]
    assert "a ratio or a floor needs its own" in cli(*arguments)[2]
    cli(*arguments, "--bound", 0.5, "--confidence", "none", "--weight", "w", "--cluster", "person", "--split", "part")
    model = fg.load(tmp_path)
    assert model.confidence is None and sorted(model.certificate_rows_) == list(range(400, 600))
    assert model.certificate_.weighted and model.certificate_.n_clusters == 100
    assert list(model.feature_names_in_) == ["skill", "town", "score"]
    selected = model.predict(TABLE[200:400]) == "no"
    assert np.average(selected, weights=1 + np.arange(200, 400) % 3) == pytest.approx(0.3, abs=0.01)


@pytest.mark.slow
def test_embed_and_the_status_for_not_met(cli, file, tmp_path):
    arguments = ["embed", file, "--sensitive", "sex", "--label", "hired", "--method", "pca", "--out", tmp_path]
    status, out, _ = cli(*arguments)  # the score and the skill together give the sex away
    assert status == 3 and "the attribute can be read" in out
    assert cli(*arguments, "--ignore", "score")[0] == 0 and pd.read_csv(tmp_path / "embedding.csv").shape == (600, 2)
    status, _, err = cli(*arguments, "--delta", 1e-6)
    assert status == 3 and "not met" in err and json.loads((tmp_path / "audit.json").read_text())["status"] == "not_met"


def test_an_interrupt_while_writing_leaves_earlier_outputs(cli, file, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    (out := tmp_path / "out").mkdir()
    (out / "embedding.csv").write_text("old")
    monkeypatch.setattr("fairgauss.cli.embedding.plot_embeddings", interrupt)
    assert cli("embed", file, "--sensitive", "sex", "--method", "pca", "--out", out)[0] == 130
    assert {path.name: path.read_text() for path in out.iterdir()} == {"embedding.csv": "old"}
