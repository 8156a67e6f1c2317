"""A running audit: its figures, its alarm, its state and its command."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import fairgauss as fg
from fairgauss.cli import main
from fairgauss.evidence.e_values import PairCounts, alarm_bets, log_wealth, pooled_evidence
from fairgauss.evidence.measures import GAP, RATIO

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")
RATIO = {"bound": 0.8, "constraint": "demographic_parity_ratio"}


def months(ratios, n=1000, seed=0):
    rng = np.random.default_rng(seed)
    month = np.arange(len(ratios)).repeat(n)
    sex, area = rng.choice(["f", "m"], len(month)), rng.choice(["north", "south", "west"], len(month))
    approved = rng.random(len(month)) < 0.4 * np.where(sex == "f", np.array(ratios)[month], 1)
    repaid = rng.random(len(month)) < 0.4 + 0.3 * approved
    return pd.DataFrame({"month": month + 1, "sex": sex, "area": area, "approved": approved, "repaid": repaid})


def follow(table, **options):
    return fg.monitor(table.approved, table.sex, period=table.month, **options or RATIO)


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
    alone = [fg.certify(month.approved, month.sex, **RATIO) for _, month in table.groupby("month")]
    found = follow(table)
    assert np.mean([each.status == "undecided" for each in alone]) > 0.5 and (found.status, found.alarm) == (
        "met",
        None,
    )
    assert found.periods.gap.tolist() == pytest.approx([each.gap for each in alone]) and "from 1 to 12" in found.verdict
    once = fg.certify(table.approved, table.sex, **RATIO)
    assert found.findings[0].gap == pytest.approx(once.gap) and found.findings[0].limit < once.limit


def test_every_kind_of_rule_gives_certifys_figure_and_the_alarm_names_the_broken_one():
    table = months([0.5] * 4)
    kinds = [("equalized_odds", 0.4), ("recall_floor", 0.2), ("precision_parity", 0.2), ("error_rate_parity", 0.3)]
    rules = [fg.Rule(["sex", "area"], 0.05), fg.Rule("area", 0.7, "demographic_parity_ratio", reference="west")]
    rules += [fg.Rule("sex", bound, name) for name, bound in kinds]
    found = fg.monitor(table.approved, table, period=table.month, rules=rules, y_true=table.repaid)
    once = fg.certify(table.approved, table, rules=rules, y_true=table.repaid)
    assert [each.gap for each in found.findings] == pytest.approx([each.gap for each in once.findings])
    assert [each.status for each in found.findings] == ["not_met"] + ["met"] * 5 and "Rule 6" in found.to_html()


def test_a_new_group_changes_no_earlier_evidence_and_a_small_or_unknown_one_blocks_met():
    table = months([1] * 9)
    first = follow(table[table.month < 9])
    last = table[table.month == 9]
    rare = first.update(last.approved, last.sex.mask(np.arange(1000) < 5, "x"), period=9)
    assert rare.periods.evidence[:8].tolist() == first.periods.evidence.tolist()
    assert (first.status, rare.status, rare.findings[0].small_groups) == ("met", "undecided", ["x"])
    hidden = table.assign(sex=table.sex.mask(~table.approved & (table.index % 4 == 0)))
    assert (follow(hidden).status, follow(hidden, **RATIO, ignore_unknown=True).status) == ("undecided", "met")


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
    given = {"y_pred": table.approved, "sensitive_features": table.sex, "period": table.month, **RATIO}
    with pytest.raises(ValueError, match=message):
        fg.monitor(**given | options)


def test_the_command_adds_each_month_once_and_stops_a_pipeline(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = months([1, 1, 0.2]).assign(month=lambda rows: "2026-0" + rows.month.astype(str), person=range(3000))
    for month, rows in table.groupby("month"):
        rows.to_csv(f"{month}.csv", index=False)
    pd.concat([table[2000:]] * 2).to_csv("twice.csv", index=False)

    def add(name, *options):
        return main(["monitor", f"{name}.csv", "--prediction=approved", "--period=month", "--state=state", *options])

    rule = ["--sensitive=sex", "--bound=0.8", "--constraint=demographic_parity_ratio"]
    assert add("2026-01", *rule, "--require-met") == 3 and add("2026-02", *rule) == 0
    before = (tmp_path / "state").read_bytes()
    for refused, message in [
        (["2026-02"], "counted already"),
        (["2026-03", "--bound=0.1"], "other settings: the rules"),
        (["2026-03", "--threshold=0.7"], "other settings: --threshold"),
        (["twice"], "independent rows"),
    ]:
        capsys.readouterr()
        assert add(*refused) == 2 and message in capsys.readouterr().err and (tmp_path / "state").read_bytes() == before
    assert add("2026-03", "--out=out") == 3
    assert json.loads((tmp_path / "out/monitor.json").read_text())["alarm"].startswith("2026-03")
