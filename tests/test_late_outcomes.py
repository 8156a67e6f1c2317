"""Outcomes that have not arrived yet. Parity uses every row, and any other figure the rows that have one."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import fairgauss as fg
from fairgauss.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")
rng = np.random.default_rng(0)
SEX = pd.Series(rng.choice(["f", "m"], 8000), name="sex")
SCORE = rng.beta(2 + (SEX == "m") / 5, 2)
Y = rng.random(8000) < SCORE
KNOWN = np.arange(8000) >= 3000
FORMS = {
    "numbers": np.where(KNOWN, Y, np.nan),
    "a list of flags": np.where(KNOWN, Y, None).tolist(),
    "a list of words": [("yes" if y else "no") if known else np.nan for y, known in zip(Y, KNOWN, strict=True)],
    "text": pd.Series(np.where(Y, "yes", "no")).where(KNOWN),
    "nullable flags": pd.Series(Y, dtype="boolean").where(KNOWN),
    "categories": pd.Series(np.where(Y, "yes", "no"), dtype="category").where(KNOWN),
}
RULES = [fg.Rule("sex", 0.15), fg.Rule("sex", 0.15, "equal_opportunity")]


def gap_among(rows):
    return np.ptp(pd.Series(SCORE >= 0.5)[rows].groupby(SEX).mean())


@pytest.mark.parametrize("y", FORMS.values(), ids=FORMS)
def test_each_rule_uses_the_rows_that_it_can(y):
    audit = fg.audit_predictions(SCORE, SEX, y_true=y, rules=RULES)
    for certificate in (audit.certificate, fg.certify(SCORE, SEX, y_true=y, rules=RULES)):
        found = [(each.gap, each.n_rows) for each in certificate.findings]
        assert found == [(pytest.approx(gap_among(slice(None))), 8000), (pytest.approx(gap_among(Y & KNOWN)), 5000)]
        assert certificate.status == "met" and certificate.n_labelled == 5000
        assert "3,000 of the 8,000 rows have no outcome" in certificate.notes[0]
    with pytest.warns(fg.FairGaussWarning, match="uses the other 5,000"):
        assert fg.equal_opportunity_difference(y, SCORE, SEX) == pytest.approx(gap_among(Y & KNOWN))
    accuracy = pd.Series((SCORE >= 0.5) == Y)[KNOWN].groupby(SEX).mean()
    for table in (audit.tables["sex"], fg.group_table(SCORE, SEX, y)):
        assert table.accuracy.tolist() == pytest.approx(accuracy.tolist())
        assert np.ptp(table.selection_rate) == pytest.approx(gap_among(slice(None)))
        assert np.ptp(table.true_positive_rate) == pytest.approx(gap_among(Y & KNOWN))


def test_amounts_may_be_late_too():
    paid = np.where(KNOWN, 100 * SCORE + np.where(SEX == "f", 3, 1), np.nan)
    audit = fg.audit_predictions(100 * SCORE, SEX, y_true=paid, constraint="mean_error_parity", bound=0.5)
    assert audit.certificate.gap == pytest.approx(2) and audit.tables["sex"].mean_error.tolist() == pytest.approx(
        [3, 1]
    )


def test_with_no_outcome_yet_only_parity_is_tested():
    none = np.full(8000, np.nan)
    assert fg.audit_predictions(SCORE, SEX, y_true=none, bound=0.15).certificate.n_labelled == 0
    with pytest.raises(ValueError, match="needs the true labels"):
        fg.certify(SCORE, SEX, y_true=none, rules=RULES)


def test_outcomes_of_the_approved_alone_cannot_show_equal_opportunity():
    y = np.where(SCORE >= 0.5, Y, np.nan)
    certificate = fg.certify(SCORE, SEX, y_true=y, constraint="equal_opportunity", bound=0.02)
    assert gap_among(Y) > 0.02 and certificate.status == "undecided" and "distorts" in certificate.verdict
    assert fg.certify(SCORE, SEX, y_true=y, constraint="precision_parity", bound=0.1).status == "met"


def test_one_small_group_whose_outcomes_follow_the_decision_is_a_doubt():
    rng = np.random.default_rng(0)
    is_minor = rng.random(100_000) < 0.05
    y = rng.integers(2, size=100_000)
    decided = rng.random(100_000) < np.where(is_minor, 0.5, 0.8)
    known = decided | ~is_minor | (rng.random(100_000) < 0.25)
    rule = {"constraint": "equal_opportunity", "bound": 0.1}
    assert fg.certify(decided, is_minor, y_true=y, **rule).status == "not_met"
    certificate = fg.certify(decided, is_minor, y_true=np.where(known, y, np.nan), **rule)
    assert certificate.gap < 0.05 and certificate.status == "undecided" and "rows of 'True'" in certificate.verdict


def test_a_fit_on_outcomes_of_the_approved_alone_has_the_same_doubt():
    X = pd.DataFrame({"score": SCORE})
    model = LogisticRegression().fit(X, SCORE >= 0.5)
    fair = fg.FairClassifier(model=model, prefit=True, constraint="equal_opportunity", bound=0.1)
    fair.fit(X, np.where(SCORE >= 0.5, Y, np.nan), sensitive_features=SEX)
    assert fair.certificate_.status == "undecided" and "distorts" in fair.certificate_.verdict


@pytest.mark.parametrize("form", ["numbers", "text"])
def test_the_command_gives_both_counts(form, tmp_path, capsys):
    decided = SCORE if form == "numbers" else np.where(SCORE >= 0.5, "Yes", "No")
    pd.DataFrame({"d": decided, "y": FORMS[form], "sex": SEX}).to_csv(tmp_path / "in.csv", index=False)
    options = ["--prediction=d", "--target=y", "--sensitive=sex", "--constraint=equal_opportunity", "--bound=0.15"]
    assert main(["audit", str(tmp_path / "in.csv"), *options, "--json", f"--out={tmp_path / 'out'}"]) == 0
    certificate = json.loads(capsys.readouterr().out)["certificate"]
    assert certificate["gap"] == pytest.approx(gap_among(Y & KNOWN)) and certificate["n_labelled"] == 5000
    assert "3,000 of the 8,000 rows have no outcome" in (tmp_path / "out/report.html").read_text("utf-8")
