"""The figures that auditors ask for, a hiring export with several stages, and a report on new rows."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact, ttest_ind
from statsmodels.stats.contingency_tables import StratifiedTable
from statsmodels.stats.proportion import proportions_ztest

import fairgauss as fg
from fairgauss.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")
RNG = np.random.default_rng(0)
N = 4000
ROWS = pd.DataFrame({"race": RNG.choice(["a", "b", "c"], N, p=[0.6, 0.385, 0.015]), "job": RNG.integers(0, 4, N)})
ROWS["score"] = RNG.normal(0.2 * (ROWS.race == "a") + 0.3 * ROWS.job)


def test_the_customary_figures_are_scipys_and_statsmodels():
    audit = fg.audit_predictions(ROWS.score, ROWS[["race", "job"]], threshold=1, within="job", reference="a")
    line, (b, a) = audit.tables["race"].loc["b"], (ROWS[ROWS.race == name] for name in "ba")
    hits, sizes = [(each.score >= 1).sum() for each in (b, a)], [len(b), len(a)]
    assert line.z == pytest.approx(proportions_ztest(hits, sizes)[0])
    assert line.fisher_p == pytest.approx(fisher_exact([hits, np.subtract(sizes, hits)])[1])
    assert line.shortfall == pytest.approx(len(b) * sum(hits) / sum(sizes) - hits[0])
    assert line.smd == pytest.approx(ttest_ind(b.score, a.score).statistic * (1 / len(a) + 1 / len(b)) ** 0.5)
    pair = pd.concat([a, b])
    theirs = StratifiedTable(
        [pd.crosstab(each.race == "a", each.score < 1).to_numpy() for _, each in pair.groupby("job")]
    )
    expected = [theirs.oddsratio_pooled, theirs.test_null_odds().pvalue, theirs.test_equal_odds().pvalue]
    assert line[["mh_odds_ratio", "mh_p", "breslow_day_p"]].tolist() == pytest.approx(expected)
    assert audit.strata["race"].selection_rate["2", "b"] == pytest.approx((b.score[b.job == 2] >= 1).mean())
    assert audit.certificate is None and "Mantel-Haenszel p" in audit.to_html()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sample_weight": 1 + ROWS.job}, "have weights"),
        ({"clusters": ROWS.index // 2}, "come in clusters"),
        ({"top_k": 3, "lists": ROWS.index // 20, "threshold": None}, "compete"),
    ],
)
def test_they_are_left_out_where_rows_are_not_independent_and_alike(options, cause):
    audit = fg.audit_predictions(ROWS.score, ROWS[["race"]], **{"threshold": 1} | options)
    assert not {"z", "fisher_p", "shortfall", "smd"} & set(audit.tables["race"]) and cause in audit.to_html()


def test_a_group_under_a_share_is_set_aside_and_listed():
    options = {"threshold": 0, "bound": 0.8, "constraint": "demographic_parity_ratio"}
    audit = fg.audit_predictions(ROWS.score, ROWS[["race"]], min_group_size=0.02, **options)
    assert audit.tables["race"].small.to_dict() == {"a": False, "b": False, "c": True}
    assert audit.certificate.gap == fg.certify(ROWS.score, ROWS.race, min_group_size=80, **options).gap
    assert "smaller than 2% of the rows: c" in audit.certificate.verdict
    assert fg.certify(ROWS.score, ROWS.race, min_group_size=0.01, **options).small_groups == []


# Stages


def export():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"sex": rng.choice(["f", "m"], 20_000)})
    passes = rng.random((3, len(table))) < np.where(table.sex == "f", 0.68, 0.78)
    table["screen"] = np.where(passes[0], "Pass", "Fail")
    table["interview"] = pd.Series(np.where(passes[1], "yes", "no")).where(passes[0])
    return table.assign(
        test=pd.Series(np.where(passes[2], 80, 40) + rng.random(len(table))).where(passes[0] & passes[1])
    )


EXPORT = export()
STAGES = "--prediction screen --prediction interview --prediction test --pos-label pass --threshold 60 --sensitive sex"


@pytest.fixture
def audit(tmp_path, capsys):
    def audit(table, *more):
        table.to_csv(tmp_path / "export.csv", index=False)
        rule = ["--bound=0.8", "--constraint=demographic_parity_ratio"]
        status = main(["audit", str(tmp_path / "export.csv"), *STAGES.split(), *rule, "--json", *more])
        printed = capsys.readouterr()
        return status, json.loads(printed.out) if status != 2 else printed.err

    return audit


def test_each_stage_is_judged_on_the_rows_that_reached_it_and_so_is_the_whole(audit, tmp_path):
    status, found = audit(EXPORT, "--out", str(tmp_path / "out"))
    stages = found["stages"]
    rates = (EXPORT.interview.dropna() == "yes").groupby(EXPORT.sex).mean()
    assert stages["interview"]["certificate"]["gap"] == pytest.approx(rates["f"] / rates["m"])
    assert stages["test"]["flow"]["not_reached"] == EXPORT.test.isna().sum()
    assert [each["certificate"]["status"] for each in stages.values()] == [
        "met",
        "met",
        "met",
        "not_met",
    ] and status == 3
    assert set(pd.read_csv(tmp_path / "out/audit.csv").stage) == set(stages)
    assert audit(EXPORT.fillna({"interview": "no"}))[1]["stages"]["interview"] == stages["interview"]


def test_a_blank_after_a_pass_is_asked_about(audit):
    table = EXPORT.assign(interview=EXPORT.interview.mask((EXPORT.interview == "no") & (EXPORT.index % 5 == 0)))
    status, message = audit(table)
    assert status == 2 and "--withdrew" in message and "'interview'" in message
    stages, n_gone = (
        audit(table, "--withdrew")[1]["stages"],
        table.interview.isna().sum() - EXPORT.interview.isna().sum(),
    )
    assert stages["interview"]["flow"]["withdrawn"] == n_gone == len(table) - stages["The whole process"]["rows"]


def test_a_stage_that_selects_those_who_never_reached_it_is_refused(audit):
    status, message = audit(EXPORT.fillna({"interview": "yes"}))
    assert status == 2 and "the stage before did not" in message


def test_a_no_for_those_who_never_reached_a_stage_cannot_dilute_it(audit):
    table = EXPORT.fillna({"interview": "no"})
    table.loc[table.index[table.screen == "Fail"][:2], "interview"] = ["yes", None]
    assert "the stage before did not" in audit(table)[1]


def test_a_withdrawal_in_words_is_no_refusal(audit):
    is_gone = (EXPORT.interview == "no") & (EXPORT.index % 5 == 0)
    table = EXPORT.assign(interview=EXPORT.interview.mask(is_gone, "Withdrew"))
    assert "--withdrew" in audit(table, "--pos-label=yes")[1]
    assert audit(table, "--withdrew")[1]["stages"]["interview"]["flow"]["withdrawn"] == is_gone.sum()
    assert audit(table, "--pos-label=yes", "--keep=Withdrew")[1]["stages"]["interview"]["flow"]["withdrawn"] == 0


def test_the_answer_names_the_pair_that_gives_the_figure():
    group = np.repeat(["a", "ref", "c"], 1000)
    decided = np.arange(3000) % 100 < np.repeat([80, 50, 49], 1000)
    shown = repr(fg.audit_predictions(decided, {"g": group}, rules=[fg.Rule("g", 0.1, reference="ref")]))
    assert "'ref' has the lower selection rate: 50.0%, against 80.0% for 'a'" in shown
    simpson = pd.DataFrame({"sex": [*"ffmm"] * 2, "job": [*"xxxxyyyy"], "hired": [1, 0] * 4})
    counts = [80, 20, 540, 360, 180, 720, 15, 85]
    shown = repr(fg.audit_predictions(simpson.hired, simpson[["sex", "job"]], within="job", counts=counts))
    assert "0.75" in shown and "'m', against 'f' in the same strata" in shown


def test_no_person_s_outcome_follows_from_the_strata():
    rows = pd.DataFrame({"g": ["x"] * 21 + ["y"] * 200, "job": ["q"] + ["p"] * 120 + ["q"] * 100})
    found = fg.audit_predictions(rows.index % 2 == 0, rows, within="job").to_dict()["strata"]["g"]
    assert [each["selection_rate"] for each in found if each["group"] == "x"] == [None, None]
    person = np.where(rows.g == "x", 0, rows.index)
    found = fg.audit_predictions(
        rows.index % 2 == 0, rows.assign(job=rows.job.shift(-1).ffill()), within="job", clusters=person
    ).to_dict()["strata"]["g"]
    assert [each["selection_rate"] for each in found if each["group"] == "x"] == [None]


def test_a_published_table_is_not_misread_as_counts():
    with pytest.raises(ValueError, match="two rows for each group"):
        fg.audit_predictions([270, 480], ["f", "m"], counts=[600, 800], pos_label=480)
    with pytest.raises(ValueError, match="is a total"):
        fg.audit_predictions([1, 0] * 3, [*"ffmm", "Total", "Total"], counts=[20, 30, 40, 50, 60, 80])


def test_a_score_column_of_risks_needs_no_pos_label():
    X, _, q, signal = fg.make_linear(3000)
    table, default = pd.DataFrame({"risk": 1 / (1 + np.exp(-signal)), "a": X[:, 0]}), (signal > 0).astype(int)
    settings = {"model": fg.ScoreColumn("risk"), "threshold": 0.4, "lower_is_better": True, "random_state": 0}
    read, told = (
        fg.FairClassifier(0.2, pos_label=each, **settings).fit(table, default, sensitive_features=q)
        for each in (None, 0)
    )
    assert read.pos_label_ == 0 and np.array_equal(read.predict(table), told.predict(table))
    assert read.certificate_.verdict == told.certificate_.verdict


# A report on new rows


def test_rows_that_are_too_alike_to_be_known_again_must_be_vouched_for():
    X, _, q, signal = fg.make_linear(2000)
    X, y = X[:, :3].round().clip(-1, 1), (signal > 0).astype(int)
    model = fg.FairClassifier(0.25, model="trees", random_state=0).fit(X, y, sensitive_features=q)
    with pytest.raises(ValueError, match="new_rows=True"):
        fg.render_report(model, X[::-1], y[::-1], sensitive_features=q[::-1])
    assert "2,000 new rows" in fg.render_report(model, X, y == 1, sensitive_features=q, new_rows=True)


def test_a_report_takes_new_rows_and_says_which_it_used():
    X, _, q, signal = fg.make_linear(3000)
    y, old, new = signal > 0, slice(2000), slice(2000, None)
    model = fg.FairClassifier(0.25, model="trees", random_state=0).fit(X[old], y[old], sensitive_features=q[old])
    page = fg.render_report(model, X[new], y[new], sensitive_features=q[new], system="Screener 3", data="The test set")
    certificate = fg.certify(model.predict(X[new]), q[new], bound=0.25)
    assert "these new rows alone" in page and f"it is {certificate.gap:.3f}, on 1,000" in page
    assert "<b>Tested:</b> Screener 3" in page and "<b>Data:</b> The test set" in page
    assert "1,000 new rows" in fg.render_report(model, X[new], sensitive_features=q[new])
    assert "the fit&#39;s 2,000" in fg.render_report(model, X[old], y[old], sensitive_features=q[old])
    with pytest.raises(ValueError, match="new_rows=True"):
        fg.render_report(model, X[1800:], y[1800:], sensitive_features=q[1800:])


def test_what_only_looks_like_a_withdrawal_is_refused(audit):
    some = EXPORT.test.notna() & (EXPORT.index % 5 == 0)
    skipped = EXPORT.assign(interview=EXPORT.interview.mask(some), test=EXPORT.test.mask(some, 40))
    assert "If they skipped a stage" in audit(skipped, "--withdrew")[1]
    taken_back = EXPORT.assign(interview=EXPORT.interview.mask(some, "Offer withdrawn"))
    assert "--keep 'Offer withdrawn'" in audit(taken_back, "--withdrew")[1]


def test_a_class_that_may_be_bad_to_get_is_read_both_ways():
    denied = np.arange(2000) % 100 < np.repeat([65, 45], 1000)
    shown = repr(fg.audit_predictions(np.where(denied, "deny", "approve"), np.repeat(["a", "b"], 1000), bound=0.1))
    assert "if low is worse" in shown and "if high is" in shown
