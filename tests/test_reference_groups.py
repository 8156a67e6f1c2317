"""A reference group cannot hide harm, and the limits that are shown are those that were tested."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import fairgauss as fg
from fairgauss.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")
FOUR_FIFTHS = 0.8, "demographic_parity_ratio"


def flagged(n=2000, **rates):
    """Decisions with exactly these rates in each group."""
    group = np.repeat(list(rates), n)
    return np.concatenate([np.arange(n) < rate * n for rate in rates.values()]).astype(int), pd.DataFrame({"g": group})


@pytest.mark.parametrize("constraint", ["demographic_parity_ratio", "equal_opportunity_ratio", "mean_ratio"])
@pytest.mark.parametrize(("one_sided", "status"), [(False, "undecided"), (True, "met")])
def test_twice_the_reference_is_shown_as_two_and_is_a_doubt(constraint, one_sided, status):
    flag, people = flagged(control=0.3, other=0.6)
    rule = fg.Rule("g", 0.8, constraint, reference="control", one_sided=one_sided)
    certificate = fg.certify(flag, people, y_true=np.ones(len(flag), int), rules=[rule])
    assert (certificate.gap, certificate.status) == (pytest.approx(2), status)
    assert 1.8 < certificate.interval[0] < 2 < certificate.interval[1] < 2.2
    assert "2.000" in certificate.verdict and ("one_sided=True" in certificate.verdict) != one_sided


@pytest.mark.parametrize(("highest", "status"), [(0.37, "met"), (0.38, "undecided")])
def test_the_doubt_starts_where_the_bound_would_fail_the_other_way(highest, status):
    flag, people = flagged(control=0.3, near=0.3, far=highest)
    certificate = fg.certify(flag, people, rules=[fg.Rule("g", *FOUR_FIFTHS, reference="control")])
    assert (certificate.gap, certificate.status) == (pytest.approx(1), status)
    assert ("that for 'far'" in certificate.verdict) == (status == "undecided")


def test_one_sided_does_not_excuse_a_lower_rate():
    flag, people = flagged(control=0.3, low=0.15, high=0.6)
    certificate = fg.certify(flag, people, rules=[fg.Rule("g", *FOUR_FIFTHS, reference="control", one_sided=True)])
    assert (certificate.gap, certificate.status) == (pytest.approx(0.5), "not_met")


def test_a_reference_that_is_never_selected_gives_valid_json_and_a_page():
    flag, people = flagged(control=0, other=0.2)
    audit = fg.audit_predictions(flag, people, rules=[fg.Rule("g", *FOUR_FIFTHS, reference="control")] * 2)
    assert (audit.certificate.gap, audit.certificate.status) == (np.inf, "undecided")
    json.dumps(audit.to_dict(), allow_nan=False)
    assert not re.search(r"\binf\b", audit.to_html().split("</style>")[1].split("<img")[0])


@pytest.mark.parametrize(("one_sided", "status"), [(False, "undecided"), (True, "met")])
def test_probabilities_raise_the_same_doubt(one_sided, status):
    flag, people = flagged(control=0.3, other=0.6)
    groups = fg.GroupProbabilities(pd.get_dummies(people.g, dtype=float))
    rule = fg.Rule(None, *FOUR_FIFTHS, reference="control", one_sided=one_sided)
    certificate = fg.certify(flag, groups, rules=[rule])
    assert (certificate.gap, certificate.status) == (pytest.approx(2, abs=0.02), status)


@pytest.mark.parametrize(("line", "exit_status"), [("", 3), ("one_sided = true", 0)])
def test_a_file_of_rules_can_say_it(line, exit_status, tmp_path):
    flag, people = flagged(control=0.3, other=0.6)
    people.assign(flag=flag).to_csv(tmp_path / "rows.csv", index=False)
    rule = 'attribute = "g"\nbound = 0.8\nconstraint = "demographic_parity_ratio"\nreference = "control"'
    (tmp_path / "rules.toml").write_text(f"[[rule]]\n{rule}\n{line}")
    arguments = ["audit", tmp_path / "rows.csv", "--prediction", "flag", "--rules", tmp_path / "rules.toml"]
    assert main(list(map(str, arguments))) == exit_status


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"one_sided": True}, "has no reference"),
        ({"one_sided": "no", "reference": "a"}, "True or False"),
    ],
)
def test_one_sided_is_refused_where_it_means_nothing(options, cause):
    with pytest.raises(ValueError, match=cause):
        fg.Rule("g", *FOUR_FIFTHS, **options)


@pytest.mark.parametrize("constraint", ["demographic_parity", "demographic_parity_ratio"])
def test_the_limits_that_are_shown_agree_with_the_status(constraint):
    """The rates sweep across the bound, through the stretches where the 95% interval and the test disagree."""
    bound = 0.8 if constraint.endswith("ratio") else 0.1
    rules = [fg.Rule("g", bound, constraint)] * 3
    disagreements = set()
    for rate in np.arange(0.3, 0.47, 0.002):
        [finding, *_] = fg.certify(*flagged(1000, a=0.5, b=rate), rules=rules).findings

        def status(limits, finding=finding):
            keeps = [limit >= bound if finding.is_floor else limit <= bound for limit in limits]
            return "met" if all(keeps) else "undecided" if any(keeps) else "not_met"

        assert status(finding.limits) == finding.status
        if finding.status != "met":
            printed = re.search(r"puts it from ([\d.]+) to ([\d.]+\d)", finding.verdict).groups()
            assert status(map(float, printed)) == finding.status
        if status(finding.interval) != finding.status:
            disagreements.add(finding.status)
    assert disagreements == {"met", "undecided"}


def test_the_table_of_rules_shows_the_tested_limits():
    audit = fg.audit_predictions(*flagged(1000, a=0.5, b=0.436), rules=[fg.Rule("g", *FOUR_FIFTHS)] * 2)
    finding = audit.certificate.findings[0]
    assert finding.status == "met" and finding.interval[0] < 0.8
    table = audit.to_html().split('<table class="rules">')[1].split("</table>")[0]
    assert f"({finding.limit:.3f}" in table and f"({finding.interval[0]:.3f}" not in table


@pytest.mark.parametrize(("ignore_unknown", "status"), [(False, "undecided"), (True, "met")])
def test_the_unknown_rows_cannot_be_flagged_more_either(ignore_unknown, status):
    flag, people = flagged(a=0.3, b=0.3, gone=0.8)
    rules = [fg.Rule("g", *FOUR_FIFTHS, reference="a")]
    assert fg.certify(flag, people.mask(people == "gone"), rules=rules, ignore_unknown=ignore_unknown).status == status


@pytest.mark.parametrize("confidence", [0.95, None])
def test_a_fit_copes_with_a_reference_that_is_never_selected(confidence):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"g": rng.choice(["f", "m"], 6000), "noise": rng.random(6000)})
    X["score"] = np.where(X.g == "m", 0.45, 0.8) * X.noise
    rules = [fg.Rule("g", *FOUR_FIFTHS, reference="m", one_sided=True), fg.Rule("g", 0.3, "score_parity")]
    model = fg.FairClassifier(rules=rules, model=fg.ScoreColumn("score"), use_attribute=True, confidence=confidence)
    model.set_params(random_state=0).fit(X, rng.binomial(1, X.score))
    assert fg.ks_gap(model.predict_proba(X)[:, 1], X.g) < 0.33 < fg.ks_gap(X.score, X.g)
