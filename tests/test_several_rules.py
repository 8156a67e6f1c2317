"""Several rules at once, in `certify`, an audit and the command."""

import html
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

import fairgauss as fg
from fairgauss.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")
RATIO = "demographic_parity_ratio"
rng = np.random.default_rng(0)
N = 30_000
PEOPLE = pd.DataFrame(
    {
        "sex": rng.choice(["f", "m"], N),
        "age": rng.choice(["young", "middle", "old", None], N),
        "school": rng.choice(["none", "some", "degree"], N),
    }
)
SCORE = rng.random(N) ** PEOPLE.school.map({"none": 1.6, "some": 1.3, "degree": 0.5})
Y = rng.random(N) < SCORE
RULES = [fg.Rule("sex", 0.05, "equal_opportunity"), fg.Rule("age", 0.8, RATIO), fg.Rule("school", 0.8, RATIO)]
TOML = """
[[rule]]
attribute = "Sex"
bound = 0.05
constraint = "equal_opportunity"

[[rule]]
attribute = "age"
bound = 0.8
constraint = "demographic_parity_ratio"

[[rule]]
attribute = "school"
bound = 0.8
constraint = "demographic_parity_ratio"
"""


def test_each_finding_is_what_its_rule_gives_alone_and_the_status_is_the_worst():
    certificate = fg.certify(SCORE, PEOPLE.assign(code=np.arange(N) % 99), rules=RULES, y_true=Y)
    for rule, finding in zip(RULES, certificate.findings, strict=True):
        alone = fg.certify(SCORE, PEOPLE[rule.attribute], bound=rule.bound, constraint=rule.constraint, y_true=Y)
        assert [replace(finding, limits=alone.limits)] == alone.findings
        assert finding.limits[0] <= alone.limits[0] and finding.limits[1] >= alone.limits[1]  # for the number of rules
        assert finding.n_rows == PEOPLE[rule.attribute].count()
    assert [finding.status for finding in certificate.findings] == ["met", "met", "not_met"]
    assert (certificate.status, certificate.gap) == ("not_met", certificate.findings[2].gap)
    assert fg.certify(SCORE, PEOPLE, rules=RULES[:2], y_true=Y).verdict.startswith("All 2 rules are met")


def test_not_met_allows_for_the_number_of_rules():
    q = pd.DataFrame(dict.fromkeys("abcde", np.arange(4000) % 2))
    selected = np.arange(4000) / 4000 < 0.3 + 0.082 * q.a
    assert fg.certify(selected, q, rules=[fg.Rule("a", 0.05)]).status == "not_met"
    assert fg.certify(selected, q, rules=[fg.Rule(name, 0.05) for name in q]).status == "undecided"


def test_a_rules_reference_is_the_group_that_the_others_are_compared_with():
    rates = (SCORE >= 0.5).groupby(PEOPLE.school).mean()
    scores = dict(list(SCORE.groupby(PEOPLE.school)))
    rules = [
        fg.Rule("school", bound, name, reference="Some")
        for bound, name in [(0.8, RATIO), (0.3, "demographic_parity"), (0.3, "score_parity")]
    ]
    audit = fg.audit_predictions(SCORE, PEOPLE, rules=rules)
    ratio, gap, ks = audit.certificate.findings
    assert ratio.gap == pytest.approx(rates["none"] / rates["some"])
    assert rates["some"] < 0.8 * rates["degree"] and (ratio.status, ratio.judged_status) == ("undecided", "met")
    assert gap.gap == pytest.approx(rates["degree"] - rates["some"]) and "compared with 'some'" in gap.verdict
    assert ks.gap == pytest.approx(ks_2samp(scores["degree"], scores["some"]).statistic)
    assert audit.tables["school"].impact_ratio.min() == pytest.approx(ratio.gap)


def test_a_verdict_names_the_groups_the_rule_the_figure_and_the_rows_left_out():
    finding = fg.certify(SCORE, PEOPLE, rules=RULES[1:2]).findings[0]
    rates = (SCORE >= 0.5).groupby(PEOPLE.age).mean()
    expected = [f"{rate:.1%} for {group!r}" for group, rate in rates.items()]
    expected += ["at least 0.8", f"{rates.min() / rates.max():.3f}", f"{PEOPLE.age.isna().sum():,} rows for which age"]
    assert all(words in finding.verdict for words in expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rules": RULES, "bound": 0.1}, "not both"),
        ({"rules": RULES, "constraint": RATIO}, "not both"),
        ({"rules": []}, "one or more"),
        ({"rules": [("sex", 0.05)]}, "fg.Rule"),
        ({"rules": [fg.Rule("Sex", 0.05)]}, "Did you mean 'sex'"),
        ({"rules": [fg.Rule("sex", 0.05, reference="x")]}, "is not a group"),
        ({"rules": RULES}, "needs the true labels"),
    ],
)
@pytest.mark.parametrize("ask", [fg.certify, fg.audit_predictions])
def test_bad_rules_name_their_cause(ask, arguments, message):
    with pytest.raises(ValueError, match=message):
        ask(SCORE, PEOPLE, **arguments)


def test_a_file_of_rules_gives_one_page_with_every_finding(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    PEOPLE.assign(score=SCORE, y=Y).to_csv("loans.csv", index=False)
    (tmp_path / "rules.toml").write_text(TOML, "utf-8-sig")
    command = ["audit", "loans.csv", "--prediction=score", "--target=y", "--rules=rules.toml"]
    assert main([*command, "--out=audit"]) == 3 and "Rule 3 is not met" in capsys.readouterr().out
    figures = json.loads((tmp_path / "audit/audit.json").read_text())
    expected = fg.certify(SCORE, PEOPLE, rules=RULES, y_true=Y).findings
    findings = figures["certificate"]["findings"]
    assert [each["gap"] for each in findings] == pytest.approx([each.gap for each in expected])
    page = html.unescape((tmp_path / "audit/report.html").read_text("utf-8"))
    assert "A rule is not met" in page and page.count('<td class="status') == 3 and "rules.toml, SHA-256" in page
    assert all(each["verdict"].split(". ", 1)[1] in page for each in findings)
    assert list(figures["tables"]) == ["Sex", "age", "school"]
    for text, message in [
        (TOML.replace("bound = 0.8", "bund = 0.8"), "rule 2"),
        ("[rule", "not TOML"),
        ("", "[[rule]]"),
    ]:
        (tmp_path / "rules.toml").write_text(text)
        assert main(command) == 2 and message in capsys.readouterr().err
