"""Pages, CSV and JSON give only the count of a group of under five."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import fairgauss as fg
from fairgauss.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")
SECRET = 0.87654  # The score of everyone in the tiny group


def people(tiny=1, label="solo"):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"g": ["a", "b"] * 300 + [label] * tiny, "score": np.r_[rng.random(600), [SECRET] * tiny]})
    return frame.assign(y=np.r_[rng.binomial(1, frame.score[:600]), [1] * tiny], person=np.arange(len(frame)))


def passed_on(audit, folder):
    audit.to_csv(folder / "tables.csv")
    page = re.sub(r'src="[^"]*"', "", audit.to_html())
    return {"page": page, "csv": (folder / "tables.csv").read_text(), "json": json.dumps(audit.to_dict())}


def cells_of(label, page):
    rows = re.findall(rf"<th scope=\"row\"[^>]*>{re.escape(label)}[^<]*</th>(.*?)</tr>", page, re.DOTALL)
    return [re.sub("<.*?>", "", cell) for row in rows for cell in re.findall(r"<td.*?</td>", row)]


@pytest.mark.parametrize("constraint", ["demographic_parity", "score_parity"])
@pytest.mark.parametrize("least", [None, 1, 30])
@pytest.mark.parametrize(("label", "name"), [("solo", "solo"), (None, "(unknown)")])
def test_one_persons_figures_are_in_no_file(label, name, least, constraint, tmp_path):
    frame = people(label=label)
    audit = fg.audit_predictions(
        frame.score, frame.g, y_true=frame.y, bound=0.1, constraint=constraint, min_group_size=least
    )
    assert audit.with_unknown("g").mean_score[name] == pytest.approx(SECRET)
    files = passed_on(audit, tmp_path)
    assert [kind for kind, text in files.items() if re.search(r"0\.8765|87\.7%", text)] == []
    assert set(cells_of(name, files["page"])) == {"1", "–"} and "withheld" in files["page"]
    row = pd.read_csv(tmp_path / "tables.csv", index_col="group").loc[name]
    assert list(row.dropna().index) == ["attribute", "n", "small", "reference"] and row.n == 1
    [finding] = json.loads(files["json"])["certificate"]["findings"]
    assert set(finding["rates"]) == {"a", "b"} and finding["unknown_rate"] is None


@pytest.mark.parametrize(("size", "is_shown"), [(4, False), (5, True)])
def test_the_line_is_at_five(size, is_shown, tmp_path):
    frame = people(size)
    files = passed_on(fg.audit_predictions(frame.score, frame.g), tmp_path)
    assert [("0.8765" in text) for text in files.values()] == [is_shown] * 3


@pytest.mark.parametrize("how", ["clusters", "sample_weight"])
def test_fifty_rows_can_be_one_person(how, tmp_path):
    frame = people(50)
    given = frame.person.clip(upper=600) if how == "clusters" else (frame.person <= 600).astype(float)
    audit = fg.audit_predictions(frame.score, frame.g, bound=0.1, constraint="score_parity", **{how: given})
    assert not any("0.8765" in text for text in passed_on(audit, tmp_path).values())


@pytest.mark.parametrize("constraint", ["demographic_parity_ratio", "mean_ratio"])
def test_in_a_tiny_table_one_person_is_neither_judged_nor_the_reference(constraint):
    frame = people().tail(49)
    audit = fg.audit_predictions(frame.score, frame.g, bound=0.8, constraint=constraint)
    others = fg.certify(frame.score[:-1], frame.g[:-1], bound=0.8, constraint=constraint)
    assert audit.certificate.gap == pytest.approx(others.gap) and "solo" not in audit.references["g"].values()


def test_the_command_prints_and_writes_none(tmp_path, capsys):
    people().to_csv(tmp_path / "rows.csv", index=False)
    options = ["--prediction", "score", "--sensitive", "g", "--target", "y", "--out", str(tmp_path / "out")]
    main(["audit", str(tmp_path / "rows.csv"), *options])
    assert not re.search(r"solo.*1\.0", capsys.readouterr().out)
    assert not any("0.8765" in path.read_text("utf-8") for path in (tmp_path / "out").iterdir())


def test_a_models_report_withholds_them_and_its_file_does_not(tmp_path):
    frame = people(2)
    frame["score"] = frame.score.where(frame.g != "a", frame.score**3)
    frame["amount"] = 1 + frame.person % 7
    X, held_out = frame[["g", "score", "amount"]], np.arange(300, 602)
    settings = {"objective": fg.Payoff(1, 1, "amount"), "use_attribute": True, "min_group_size": 30, "random_state": 0}
    model = fg.FairClassifier(0.2, model=fg.ScoreColumn("score"), **settings)
    model.fit(X, frame.y, sensitive_features="g", certificate_rows=held_out)
    page = fg.render_report(model, X, frame.y, sensitive_features="g")
    assert "Decisions that changed" in page and set(cells_of("solo", page)) == {"2", "–", "Withheld"}
    model.save(tmp_path / "model")
    assert fg.load(tmp_path / "model").certificate_.findings[0].rates["solo"] == 1
