"""A running audit: its figures, its alarm, its state and its command."""

import io
import json
import re
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairgauss as fg
from fairgauss.cli import main, monitoring
from fairgauss.evidence.e_values import PairCounts, alarm_bets, log_wealth, pooled_evidence
from fairgauss.evidence.measures import GAP, RATIO

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")
FOUR_FIFTHS = {"bound": 0.8, "constraint": "demographic_parity_ratio"}


def months(ratios, n=1000, seed=0):
    rng = np.random.default_rng(seed)
    month = np.arange(len(ratios)).repeat(n)
    sex, area = rng.choice(["f", "m"], len(month)), rng.choice(["north", "south", "west"], len(month))
    approved = rng.random(len(month)) < 0.4 * np.where(sex == "f", np.array(ratios)[month], 1)
    repaid = rng.random(len(month)) < 0.4 + 0.3 * approved
    return pd.DataFrame({"month": month + 1, "sex": sex, "area": area, "approved": approved, "repaid": repaid})


def follow(table, **options):
    return fg.monitor(table.approved, table.sex, period=table.month, **options or FOUR_FIFTHS)


@pytest.mark.parametrize("n", [50, 1000])
@pytest.mark.parametrize(("comparison", "bound", "rates"), [(RATIO, 0.8, [0.4, 0.32]), (GAP, 0.05, [0.08, 0.03])])
def test_a_model_on_its_bound_seldom_raises_the_alarm_or_is_met(comparison, bound, rates, n):
    rng = np.random.default_rng(0)
    line, sizes, ever = comparison.line(bound), np.full((60, 2), n // 2), []
    for _ in range(200):
        hits = rng.binomial(sizes, rates)
        counts = PairCounts(hits, sizes, hits[:, ::-1], sizes)
        ever.append(
            [
                log_wealth(alarm_bets(counts, *line), sizes > 0)[1].max(),
                pooled_evidence(counts, *line).min(axis=1).max(),
            ]
        )
    assert (np.array(ever) >= np.log(20)).mean(axis=0).max() <= 0.05


def test_a_fall_raises_the_alarm_soon_and_nothing_later_takes_it_back():
    delays = [follow(months([0.85] * 12 + [0.65] * 12, seed=seed)).alarm - 12 for seed in range(7)]
    assert min(delays) > 0 and np.median(delays) <= 6
    mended = follow(months([0.4] * 2 + [1] * 40))
    assert mended.alarm <= 2 and mended.findings[0].limit > 0.8 and mended.status == "not_met"


def test_months_that_are_each_undecided_pool_to_met():
    table = months([0.92] * 12, n=600, seed=1)
    alone = [fg.certify(month.approved, month.sex, **FOUR_FIFTHS) for _, month in table.groupby("month")]
    found = follow(table)
    assert np.mean([each.status == "undecided" for each in alone]) > 0.5 and (found.status, found.alarm) == (
        "met",
        None,
    )
    assert found.periods.gap.tolist() == pytest.approx([each.gap for each in alone]) and "from 1 to 12" in found.verdict
    once = fg.certify(table.approved, table.sex, **FOUR_FIFTHS)
    assert found.findings[0].gap == pytest.approx(once.gap) and found.findings[0].limit < once.limit


def test_every_kind_of_rule_gives_certifys_figure_and_the_alarm_names_the_broken_one():
    table = months([0.5] * 4)
    kinds = [("equalized_odds", 0.4), ("recall_floor", 0.2), ("precision_parity", 0.2), ("error_rate_parity", 0.3)]
    rules = [fg.Rule(["sex", "area"], 0.05), fg.Rule("area", 0.7, "demographic_parity_ratio", reference="west")]
    rules += [fg.Rule("sex", bound, name) for name, bound in kinds]
    found = fg.monitor(table.approved, table, period=table.month, rules=rules, y_true=table.repaid)
    once = fg.certify(table.approved, table, rules=rules, y_true=table.repaid)
    assert [each.gap for each in found.findings] == pytest.approx([each.gap for each in once.findings])
    assert [each.status for each in found.findings] == ["not_met"] + ["met"] * 5 and "Rule 6" in found.verdict


def test_a_new_group_changes_no_earlier_evidence_and_a_small_or_unknown_one_blocks_met():
    table = months([1] * 9)
    first = follow(table[table.month < 9])
    last = table[table.month == 9]
    rare = first.update(last.approved, last.sex.mask(np.arange(1000) < 5, "x"), period=9)
    assert rare.periods.evidence[:8].tolist() == first.periods.evidence.tolist()
    assert (first.status, rare.status, rare.findings[0].small_groups) == ("met", "undecided", ["x"])
    hidden = table.assign(sex=table.sex.mask(~table.approved & (table.index % 4 == 0)))
    assert (follow(hidden).status, follow(hidden, **FOUR_FIFTHS, ignore_unknown=True).status) == ("undecided", "met")


def test_the_state_holds_only_counts_and_goes_on_from_dates(tmp_path):
    table = months([1, 0.9, 0.8]).assign(month=lambda rows: pd.to_datetime("2026-" + rows.month.astype(str)))
    early, late = table[:2000], table[2000:]
    follow(early.sample(frac=1, random_state=0)).save(tmp_path / "state")
    resumed = fg.load(tmp_path / "state").update(late.approved, late.sex.str.upper(), period="2026-03-01")
    assert resumed.to_dict() == follow(table).to_dict()
    with zipfile.ZipFile(tmp_path / "state") as archive:
        arrays = [np.load(io.BytesIO(archive.read(name))) for name in archive.namelist() if name.endswith(".npy")]
    assert {len(each) for each in arrays} == {8}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clusters": np.arange(2000) % 1500}, "500 rows repeat"),
        ({"period": ["Jan", "Feb"] * 1000}, "not clear"),
        ({"period": [1, None] * 1000}, "missing in row 1"),
        ({"constraint": "score_parity", "bound": 0.1}, "cannot follow score_parity"),
        ({"constraint": None, "bound": None}, "needs a bound"),
        ({"sensitive_features": np.linspace(18, 80, 2000)}, "fixed ones"),
        ({"y_pred": ["hired", "rejected"] * 1000}, "pos_label"),
    ],
)
def test_what_a_monitor_cannot_follow_is_named(options, message):
    table = months([1, 1])
    given = {"y_pred": table.approved, "sensitive_features": table.sex, "period": table.month, **FOUR_FIFTHS}
    with pytest.raises(ValueError, match=message):
        fg.monitor(**given | options)


def test_the_command_adds_each_month_once_and_stops_a_pipeline(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = months([1, 1, 0.2]).assign(month=lambda rows: "2026-0" + rows.month.astype(str), person=range(3000))
    for month, rows in table.groupby("month"):
        rows.to_csv(f"{month}.csv", index=False)
    pd.concat([table[2000:]] * 2).to_csv("twice.csv", index=False)
    table[1000:1999].to_csv("shorter.csv", index=False)

    def add(name, *options):
        return main(["monitor", f"{name}.csv", "--prediction=approved", "--period=month", "--state=state", *options])

    rule = ["--sensitive=sex", "--bound=0.8", "--constraint=demographic_parity_ratio"]
    assert add("2026-01", *rule, "--require-met") == 3 and add("2026-02", *rule) == 0
    before = (tmp_path / "state").read_bytes()
    for refused, message in [
        (["shorter"], "counted already"),
        (["2026-03", "--bound=0.1"], "other settings: the rules"),
        (["2026-03", "--threshold=0.7"], "other settings: --threshold"),
        (["twice", "--cluster=person"], "independent rows"),
    ]:
        capsys.readouterr()
        assert add(*refused) == 2 and message in capsys.readouterr().err and (tmp_path / "state").read_bytes() == before
    assert add("2026-03", "--out=out") == 3
    assert json.loads((tmp_path / "out/monitor.json").read_text())["alarm"].startswith("2026-03")


# A monitor is about now


def add(running, table, **changes):
    given = {"y_pred": table.approved, "sensitive_features": table.sex, "period": table.month}
    return running.update(**given | changes)


def test_two_fair_years_do_not_cover_for_a_bad_one():
    for seed in range(5):
        table = months([1] * 24 + [0.75] * 12, seed=seed)
        found, year = follow(table), table[table.month > 24]
        rates = year.groupby("sex").approved.mean()
        assert found.findings[0].judged_status == "met" and found.status != "met"
        assert f"last 12 periods the figure is {rates.f / rates.m:.3f}" in found.verdict


@pytest.mark.parametrize(("ratios", "words"), [([0.7] * 6, "last 6"), ([0.7] * 3, "last 3"), ([0.6], "latest period")])
def test_a_recent_fall_withholds_met_before_any_alarm(ratios, words):
    found = follow(months([1] * 60 + ratios))
    assert (found.alarm, found.status) == (None, "undecided") and words in found.findings[0].doubts[0]


def test_a_period_on_another_scale_is_a_doubt_for_twelve_periods():
    table = months([0.92] * 16, n=500).assign(approved=lambda rows: np.where(rows.approved, 700, 500))
    table["approved"] = table.approved.mask(table.month == 4, table.approved / 1000)
    statuses = []
    for last in (4, 15, 16):
        found = follow(table[table.month <= last], bound=0.1, threshold=600)
        statuses.append((found.status, "In 4, 0.0% of the rows were selected" in found.verdict))
    assert statuses == [("undecided", True), ("undecided", True), ("met", False)]


def test_a_group_that_has_gone_is_a_doubt():
    table = months([1] * 12)
    table = table[(table.month < 8) | (table.area != "west")]
    found = fg.monitor(table.approved, table.area, period=table.month, bound=0.1)
    assert found.status == "undecided" and "no rows for 'west' from 8 on" in found.verdict
    alone = follow(table[(table.month < 8) | (table.sex == "m")])
    assert (alone.status, alone.latest) == ("undecided", [None]) and "lack the groups" in alone.verdict


@pytest.mark.parametrize("left", [0, 3])
@pytest.mark.parametrize("blank", [False, True])
def test_one_month_without_a_common_group_is_a_doubt(left, blank):
    table = months([1] * 12)
    table["sex"] = table.sex.mask(table.index % 5 == 0)
    gone = table.query("month == 12 and sex == 'f'").index[left:]
    found = follow(table.assign(sex=table.sex.mask(table.index.isin(gone))) if blank else table.drop(gone))
    assert (follow(table).status, found.status) == ("met", "undecided") and "'f' from 12 on" in found.verdict


def test_a_rare_group_may_miss_a_month_and_outcomes_may_be_late_but_not_for_one_group():
    table = months([1] * 30)
    rare = table.assign(sex=table.sex.mask((table.index % 250 == 0) & (table.month < 30), "x"))
    found = follow(rare, bound=0.3)
    assert found.status == "met" and "no rows of 'x' since 29" in found.verdict

    def without(is_missing):
        repaid = table.repaid.astype(float).mask(is_missing)
        rule = {"bound": 0.1, "constraint": "equal_opportunity"}
        return fg.monitor(table.approved, table.area, period=table.month, y_true=repaid, **rule)

    assert without(table.month > 28).status == "met"
    stopped = without((table.month > 24) & (table.area == "west"))
    assert stopped.status == "undecided" and "no outcomes for 'west' from 25 on" in stopped.verdict


def test_a_wrong_scale_is_a_doubt_for_as_long_as_it_goes_on():
    table = months([1] * 27).assign(approved=lambda rows: np.where(rows.approved & (rows.month < 4), 700, 0.5))
    for last in (15, 16, 27):
        assert follow(table[table.month <= last], bound=0.05, threshold=600).status == "undecided"
    assert "From 4 on, few or no rows were selected" in follow(table, bound=0.05, threshold=600).verdict


def test_recent_periods_that_fail_the_other_way_round_are_a_doubt_only_beyond_chance():
    rule = fg.Rule("sex", 0.8, "demographic_parity_ratio", reference="m")
    found = follow(months([1] * 22 + [2] * 2), rules=[rule])
    assert found.status == "undecided" and "other way round" in found.verdict
    assert found.with_rules([replace(rule, one_sided=True)]).status == "met"
    assert "Impact ratio" in found.to_html() and "over the highest" not in found.to_html()
    stray = follow(months([1] * 23 + [1.3], seed=1), rules=[rule])
    assert stray.latest[0].gap > 1.25 and stray.status == "met"


def test_unknown_rows_that_fare_badly_of_late_are_a_doubt():
    table = months([1] * 24)
    is_unknown = table.area == "west"
    is_denied = is_unknown & (table.month > 22) & (table.index % 8 > 0)
    table = table.assign(sex=table.sex.mask(is_unknown), approved=table.approved & ~is_denied)
    assert follow(table).status == "undecided" and "unknown rows as a group" in follow(table).verdict
    assert follow(table, **FOUR_FIFTHS, ignore_unknown=True).status == "met"


def test_a_pooled_figure_that_rests_on_a_group_of_under_five_is_withheld():
    found = fg.monitor(np.r_[np.arange(500) < 189, True], ["a"] * 500 + ["solo"], period=1, bound=0.1)
    assert found.findings[0].gap == pytest.approx(0.622) and found.to_dict()["findings"][0]["gap"] is None
    assert "0.62" not in json.dumps(found.to_dict()) + repr(found) + found.to_html()


def test_a_skipped_month_is_named_and_a_late_one_has_a_remedy():
    table = months([1, 1, 1]).assign(month=lambda rows: "2026-0" + (rows.month + 2).astype(str))
    found = follow(table[table.month != "2026-04"])
    assert "Nothing was counted between 2026-03 and 2026-05" in found.verdict and "Nothing" not in follow(table).verdict
    assert (
        repr(found).startswith("No alarm")
        and re.search(r"n +ratio +evidence", repr(found))
        and "raised at 20" in repr(found)
    )
    with pytest.raises(ValueError, match="as part of the next period"):
        add(found, table[table.month == "2026-04"])


def test_the_latest_period_has_certifys_figures_everywhere():
    table = months([1, 1, 0.7])
    found, last = follow(table), table[table.month == 3]
    [once], [latest] = fg.certify(last.approved, last.sex, **FOUR_FIFTHS).findings, found.latest
    assert (latest.gap, *latest.interval) == pytest.approx((once.gap, *once.interval))
    assert found.to_dict()["latest"][0]["rates"] == pytest.approx(once.rates)
    assert f"In 3 alone, the figure is {once.gap:.3f}" in repr(found) and f"{once.gap:.3f}</span> ✕" in found.to_html()


def test_a_group_of_under_five_is_counted_and_its_figures_are_withheld():
    table = months([1, 1])
    table = pd.concat([table[(table.month == 1) | (table.sex == "m")], table.query("month == 2 and sex == 'f'")[:3]])
    found = follow(table.assign(sex=table.sex.mask(table.index < 2, "x")), bound=0.1)
    exported = found.to_dict()
    assert found.counts.n.sum() == len(table) and found.periods.gap.notna().all()
    assert exported["periods"]["2"]["gap"] is None and exported["latest"] == [None]
    assert f"{found.periods.gap[2]:.3f}" not in found.to_html() + repr(found)
    assert exported["findings"][0]["group_sizes"]["x"] == 2 and set(exported["findings"][0]["rates"]) == {"f", "m"}


def test_a_ratio_to_a_reference_passes_1_and_is_a_doubt_until_the_rule_is_one_sided():
    table = months([2] * 4)
    rule = fg.Rule("sex", 0.8, "demographic_parity_ratio", reference="m")
    found = follow(table, rules=[rule])
    low, high = found.findings[0].interval
    assert found.status == "undecided" and 1.7 < low < 2 < high < 2.3
    assert found.with_rules([replace(rule, one_sided=True)]).status == "met"
    with pytest.raises(ValueError, match="only in one_sided"):
        found.with_rules([replace(rule, bound=0.7)])
    lately = follow(months([1] * 48 + [1.5] * 12), rules=[rule])
    assert lately.findings[0].gap < 1.25 and lately.status == "undecided" and "other way round" in lately.verdict


# Which periods can be added


def test_a_repeated_run_changes_nothing_and_a_copy_is_refused():
    table = months([1, 0.9])
    found, last = follow(table), table[table.month == 2]
    assert add(found, last) is found and add(found, table) is found
    assert add(follow(table[:1000]), table).to_dict() == found.to_dict()
    with pytest.raises(ValueError, match="rows of 3 are those of 2"):
        add(found, last, period=3)
    with pytest.raises(ValueError, match="counted already"):
        add(found, last[1:])
    assert add(found, last[::-1]) is add(found, last, y_true=last.repaid) is found
    assert len(add(found, last[::-1], period=3).periods) == 3  # equal counts alone are no copy
    older = replace(found, checksums={})
    assert add(older, last[::-1]) is older


def test_a_shuffled_copy_is_refused_at_once_if_it_has_scores_and_soon_if_not():
    table = months([1])
    scored = table.assign(approved=np.random.default_rng(0).random(1000))
    with pytest.raises(ValueError, match="rows of 2 are those of 1"):
        add(follow(scored), scored.sample(frac=1, random_state=0), period=2)
    found = follow(table)  # with two coarse columns, equal counts can come by chance, even twice
    for period in (2, 3):
        found = add(found, table.sample(frac=1, random_state=period), period=period)
    with pytest.raises(ValueError, match="rows of 4 are those of 1"):
        add(found, table.sample(frac=1, random_state=4), period=4)


def test_sorted_rows_may_match_by_chance_but_not_again_and_again():
    honest = months([1] * 150, n=12).sort_values(["month", "sex", "approved"])
    found = follow(honest)
    assert len(set(found.checksums.values())) < len(found.periods) == 150
    rows = months([0.9]).sort_values(["sex", "approved"])
    with pytest.raises(ValueError, match="rows of 3 are those of 1"):
        add(add(follow(rows), rows, period=2), rows, period=3)


def test_a_later_period_may_select_nobody_or_lack_positive_classes():
    table = months([1])
    scores = np.random.default_rng(0).random(1000)
    found = add(follow(table.assign(approved=scores)), table, y_pred=scores * 0.4, period=2)
    assert found.counts.query("period == 2").decision.max() == 0
    grades = np.resize(list("abcd"), 1000)
    found = follow(table.assign(approved=grades), bound=0.1, pos_label=["a", "b"])
    for period, classes in enumerate(["acdd", "Bccc", "cd"], 2):
        found = add(found, table, y_pred=np.resize(list(classes), 1000), period=period)
    assert found.counts.eval("n * decision").groupby(found.counts.period).sum().tolist() == [500, 250, 250, 0]


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_hours_are_read_over_midnight_and_a_change_of_clocks_and_time_stamps_are_refused(zone, tmp_path):
    hours = pd.date_range("2026-10-24 22:00", periods=7, freq="h", tz=zone)
    table = months([1] * 7, n=100).assign(month=hours.repeat(100))
    follow(table[:300]).save(tmp_path / "state")
    assert add(fg.load(tmp_path / "state"), table).periods.n.tolist() == [100] * 7
    with pytest.raises(ValueError, match="under 5 rows.*month"):
        follow(table.assign(month=table.month + pd.to_timedelta(table.index % 100, "s")))


def test_too_many_comparisons_are_refused_before_any_is_made():
    row = np.arange(49_000)
    rules = [fg.Rule("group", bound) for bound in (0.1, 0.2, 0.3, 0.4)]
    approved = np.random.default_rng(0).random(len(row)) < 0.5
    with pytest.raises(ValueError, match="100 groups for 490 periods, make 19,600,000"):
        fg.monitor(approved, {"group": (row % 100).astype(str)}, period=row // 100, rules=rules)


# Outcomes that are missing

WITH_OUTCOMES = [
    fg.Rule("sex", 0.1),
    fg.Rule("sex", 0.15, "equal_opportunity"),
    fg.Rule("sex", 0.15, "precision_parity"),
]


def test_parity_uses_every_row_and_other_rules_those_with_an_outcome():
    table = months([1] * 4)
    is_known = (table.month > 1) & (table.index % 3 > 0)
    repaid = table.repaid.map({True: "yes", False: "no"}).where(is_known)
    table["approved"] = table.approved.map({True: "yes", False: "no"})
    first = follow(table[:1000], rules=WITH_OUTCOMES, y_true=repaid[:1000])
    assert [each.status for each in first.findings[1:]] == ["undecided"] * 2 and "No groups can" in first.to_html()
    json.dumps(first.to_dict(), allow_nan=False)
    found = add(first, table[1000:], y_true=repaid[1000:])
    recall = table[repaid == "yes"].groupby("sex").approved.agg(lambda each: (each == "yes").mean())
    assert found.findings[1].rates == pytest.approx(recall.to_dict()) and found.status == "met"
    assert [each.n_rows for each in found.findings] == [4000, 2000, 2000]
    assert found.periods.n_labelled.tolist() == is_known.groupby(table.month).sum().tolist()
    assert "Of the 4,000 rows, 2,000 have an outcome" in found.verdict


def test_outcomes_for_the_selected_alone_can_show_only_precision():
    table = months([1] * 4)
    found = follow(table, rules=WITH_OUTCOMES, y_true=table.repaid.astype(float).where(table.approved))
    assert [each.status for each in found.findings] == ["met", "undecided", "met"]
    assert "with one decision, and 100% of the others" in found.verdict


def test_outcomes_that_follow_the_decision_only_of_late_or_in_one_group_are_a_doubt():
    table = months([1] * 100)
    table["sex"] = np.where(table.index % 25 == 0, "f", "m")
    rules = WITH_OUTCOMES[1:2]
    assert follow(table, rules=rules, y_true=table.repaid).status == "met"
    for is_hit, words in [(table.month > 97, "over the last"), (table.sex == "f", "of the rows of 'f'")]:
        repaid = table.repaid.astype(float).mask(is_hit & ~table.approved & (table.index % 4 > 0))
        [finding] = follow(table, rules=rules, y_true=repaid).findings
        assert any(words in doubt and "Outcomes are known" in doubt for doubt in finding.doubts)


# The command as a gate

START = ["--prediction=approved", "--period=month", "--sensitive=sex", "--bound=0.1"]


@pytest.fixture
def gate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(table, *options):
        name = f"{table.month.iloc[0]}.csv"
        table.to_csv(name, index=False)
        return main(["monitor", name, "--state=state", *options])

    return run


@pytest.mark.parametrize(("ratio", "status"), [(1, 0), (0.2, 3)])
def test_a_command_that_runs_again_changes_nothing(gate, ratio, status):
    table = months([ratio])
    assert gate(table, *START) == status
    before = Path("state").stat()
    assert gate(table, *START) == gate(table) == status
    assert gate(table.assign(month=2)) == gate(table[1:]) == 2
    assert (Path("state").stat().st_ino, Path("state").stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


def test_two_commands_at_once_keep_both_periods(gate, monkeypatch):
    table = months([1, 0.2, 1])
    gate(table[:1000], *START)
    has_read, other_has_read = threading.Event(), threading.Event()
    added = monitoring._added

    def slowly(args, earlier):
        if has_read.is_set():
            other_has_read.set()
        else:
            has_read.set()
            other_has_read.wait(1)  # with no lock, the other reads the same state now
        return added(args, earlier)

    monkeypatch.setattr(monitoring, "_added", slowly)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(gate, table[1000:2000])
        has_read.wait(60)
        assert [gate(table[2000:]), first.result()] == [3, 3]
    assert (fg.load("state").periods.index.tolist(), fg.load("state").alarm) == ([1, 2, 3], 2)


def test_the_state_keeps_how_the_files_are_read_and_no_persons_record(gate, capsys):
    table = months([1, 1, 1]).assign(person=lambda rows: "person-" + rows.index.astype(str))
    table["sex"] = table.sex.replace("f", "NA").mask(table.index % 100 == 0, "refused")
    table["repaid"] = table.repaid.where(table.index % 2 == 0)
    options = ["--cluster=person", "--keep=NA", "--missing=refused", "--target=repaid", "--constraint=equalized_odds"]
    assert gate(table[:1000], *START, *options) == gate(table[1000:2000]) == 0
    state = fg.load("state")
    assert set(state.findings[0].group_sizes) == {"NA", "m"} and state.periods.n_labelled.tolist() == [500, 500]
    assert gate(table[2000:].assign(person="person-1")) == 2 and "999 rows repeat" in capsys.readouterr().err
    with zipfile.ZipFile("state") as archive:
        assert b"person-" not in b"".join(map(archive.read, archive.namelist()))


def test_people_who_seem_to_repeat_are_a_doubt_that_lasts_until_it_is_settled(gate, capsys):
    table = months([1, 1]).assign(customer_id=lambda rows: 7 * rows.index)
    first = pd.concat([table[:1000]] * 3)
    assert gate(first, *START, "--require-met") == gate(table[1000:], "--require-met") == 3
    assert "In 1, some people seem to have several rows" in capsys.readouterr().out
    assert gate(table[1000:], "--require-met", "--cluster=none") == 0 and fg.load("state").status == "met"


@pytest.mark.parametrize("option", ["--one-sided", "--rules=told.toml"])
def test_a_state_can_be_told_that_a_rule_is_one_sided(gate, option):
    rule = '[[rule]]\nattribute = "sex"\nbound = 0.8\nconstraint = "demographic_parity_ratio"\nreference = "m"\n'
    Path("rules.toml").write_text(rule)
    Path("told.toml").write_text(f"{rule}one_sided = true\n")
    table = months([2, 2])
    assert gate(table[:1000], *START[:2], "--rules=rules.toml", "--require-met") == 3
    assert gate(table[:1000], option, "--require-met") == gate(table[1000:], "--require-met") == 0
    assert gate(table, *START, "--one-sided") == 2


def test_one_sided_is_kept_until_the_rules_take_it_back(gate, capsys):
    rule = '[[rule]]\nattribute = "sex"\nbound = 0.8\nconstraint = "demographic_parity_ratio"\nreference = "m"\n'
    Path("rules.toml").write_text(rule)
    table, options = months([2, 2]), [*START[:2], "--rules=rules.toml", "--require-met"]
    assert gate(table[:1000], *options, "--one-sided") == gate(table[1000:], *options) == 0
    Path("rules.toml").write_text(f"{rule}one_sided = false\n")
    assert gate(table[1000:], *options) == 3 and "no longer one-sided" in capsys.readouterr().err


def test_a_month_is_known_again_in_any_order_or_kind_of_file(gate, capsys):
    table = months([1]).assign(approved=np.random.default_rng(0).random(1000).round(4), exported="2026-02-01")
    assert gate(table, *START, "--target=repaid") == 0
    state = Path("state").read_bytes()
    again = table.sample(frac=1, random_state=0).assign(exported="2026-03-01")
    again.to_parquet("again.parquet")
    assert gate(again.assign(extra=range(1000))) == main(["monitor", "again.parquet", "--state=state"]) == 0
    assert gate(again.assign(month=2)) == gate(again.assign(month=2), "--as-period=2") == 2
    assert capsys.readouterr().err.count("are those of 1") == 2 and Path("state").read_bytes() == state


def test_a_setting_that_differs_from_the_states_is_refused_or_named(gate, capsys):
    table = months([1, 1])
    assert gate(table[:1000]) == 2 and "There is no state at state" in capsys.readouterr().err
    gate(table[:1000], *START[:3], "--bound=0.8", "--constraint=demographic_parity_ratio", "--missing=x")
    for option, status, words in [
        ("--prediction=repaid", 2, "other settings: --prediction 'approved'"),
        ("--bound=0.9", 2, "demographic_parity_ratio')]"),
        ("--bound=0.8", 0, ""),
        ("--missing=y", 0, "['y'] takes the place of ['x']"),
    ]:
        assert gate(table[1000:], option) == status and words in capsys.readouterr().err


@pytest.mark.parametrize("name", ["report.html", "monitor.json"])
def test_a_lost_result_is_written_again_and_another_file_of_its_name_is_kept(gate, name):
    table = months([1])
    gate(table, *START, "--out=out")
    Path("out", name).unlink()
    assert gate(table, "--out=out") == 0 and Path("out", name).exists()
    Path("out", name).write_text("mine")
    assert gate(table, "--out=out") == 2 and Path("out", name).read_text() == "mine"
