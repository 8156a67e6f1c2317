"""Rules within strata, and the top of each list."""

import json

import numpy as np
import pandas as pd
import pytest
import reference
from combinations import MEASURES, Case, conflicts
from scipy.stats import binom

import fairgauss as fg
from experiments import strata as designs
from fairgauss.cli import main
from fairgauss.evidence.rate_constraints import RateConstraint
from fairgauss.metrics.rates import RECALL, SELECTION, Rates

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")
RATIO = {"bound": 0.8, "constraint": "demographic_parity_ratio"}
TAKE_WITHIN = [name for name in MEASURES if not conflicts(Case("certify", name, ("within",)))]
WITHIN = [fg.Rule("sex", 0.1, within="job")]


def applications(rates, n=8000, seed=0):
    """Women apply mostly for job 0. `rates` has a row for each job, and a column for women and for men."""
    rng = np.random.default_rng(seed)
    is_man = rng.integers(0, 2, n)
    job = (rng.random(n) < 0.2 + 0.6 * is_man).astype(int)
    hired = rng.random(n) < np.array(rates)[job, is_man]
    return pd.DataFrame(
        {"hired": hired, "sex": np.array(["f", "m"])[is_man], "job": np.array(["clerk", "driver"])[job]}
    )


@pytest.mark.parametrize(
    ("rates", "overall", "within"),
    [
        ([[0.2, 0.2], [0.7, 0.7]], "not_met", "met"),
        ([[0.7, 0.9], [0.37, 0.57]], "met", "not_met"),
        ([[0.6, 0.3], [0.3, 0.6]], "met", "undecided"),
    ],
    ids=["the mix makes a gap", "the mix hides one", "two gaps cancel"],
)
def test_simpsons_paradox_neither_makes_nor_hides_a_gap(rates, overall, within):
    table = applications(rates)
    audit = fg.audit_predictions(table.hired, table[["sex", "job"]], rules=WITHIN)
    standardised = table.job.value_counts(normalize=True) @ table.pivot_table("hired", "job", "sex")
    assert fg.certify(table.hired, table.sex, bound=0.1).status == overall and audit.certificate.status == within
    assert audit.certificate.findings[0].rates == pytest.approx(standardised.to_dict()) and list(audit.tables) == [
        "sex"
    ]
    assert "By sex, within job" in audit.to_html() and set(audit.to_dict()["certificate"]["findings"][0]["strata"]) == {
        "clerk",
        "driver",
    }


def test_true_positive_rates_are_standardised_among_the_positives():
    table = applications([[0.3, 0.4], [0.7, 0.6]]).assign(able=np.arange(8000) % 3 > 0)
    table.loc[table.job == "clerk", "able"] &= np.arange((table.job == "clerk").sum()) % 2 > 0
    rule = fg.Rule("sex", 0.1, "equal_opportunity", within="job")
    able = table[table.able]
    expected = able.job.value_counts(normalize=True) @ able.pivot_table("hired", "job", "sex")
    assert fg.certify(table.hired, table, rules=[rule], y_true=table.able).gap == pytest.approx(np.ptp(expected))


def bound_for(measure):
    return 0.8 if reference.is_floor(measure) else 0.05


def find(table, measure, attribute="group", *, call=None, **options):
    rule = fg.Rule(attribute, options.pop("bound", bound_for(measure)), measure, within="job", **options)
    return fg.certify(table.score, table, rules=[rule], y_true=table.y, **call or {}).findings[0]


def uneven_strata(n=6000):
    """The job with 70% of the rows favours b over a, and has nobody from c. One job has only c, and d is rare."""
    rng = np.random.default_rng(0)
    job = rng.choice(["big", "x", "y", "lonely"], n, p=[0.7, 0.14, 0.14, 0.02])
    group = np.select([job == "big", job == "lonely"], [rng.choice(["a", "b"], n), "c"], rng.choice(["a", "b", "c"], n))
    group[:8] = "d"
    rate = np.where(job == "big", np.where(group == "a", 0.1, 0.5), 0.3)
    selected = rng.random(n) < rate
    return pd.DataFrame(
        {
            "score": (selected + rng.random(n)) / 2,
            "y": (rng.random(n) < 0.2 + selected * rate).astype(int),
            "group": group,
            "sex": rng.choice(["f", "m"], n),
            "job": job,
            "weight": rng.uniform(0.5, 2, n),
            "person": np.arange(n) // 2,
        }
    )


@pytest.mark.parametrize("measure", TAKE_WITHIN)
@pytest.mark.parametrize("option", ["plain", "weights and clusters", "reference", "unknown rows", "columns"])
def test_each_pair_is_compared_over_the_strata_that_hold_both(measure, option):
    table = uneven_strata()
    attribute = ["group", "sex"] if option == "columns" else ["group"]
    rule = {"min_group_size": 20, "reference": {"group": "b"} if option == "reference" else None}
    is_weighted = option == "weights and clusters"
    if option == "unknown rows":
        table.loc[::9, "group"] = None
    call = {"sample_weight": table.weight, "clusters": table.person} if is_weighted else {}
    finding = find(table, measure, attribute, call=call, **rule)
    weight = "weight" if is_weighted else None
    expected = reference.judge(measure, table, table.score, None, attribute, within="job", sample_weight=weight, **rule)
    for part in finding.parts or [finding]:
        assert part.gap == pytest.approx(expected[tuple(part.attribute.split(" × "))].figure)
        assert part.interval[0] <= part.gap <= part.interval[1]
    assert finding.status != "met" or not reference.is_beyond(measure, finding.gap, finding.bound)
    if measure in reference.RATES and option != "columns":
        assert finding.rates == pytest.approx(
            expected[("group",)]
            .quotable[
                finding.rate_name.replace("mean", "mean of score") if measure == "mean_ratio" else finding.rate_name
            ]
            .to_dict()
        )


@pytest.mark.parametrize("min_group_size", [None, 1, 30])
def test_a_stratum_that_lacks_a_third_group_still_counts(min_group_size):
    table = uneven_strata().query("group != 'd'")
    finding = find(table, "demographic_parity_ratio", min_group_size=min_group_size)
    assert finding.status == "not_met" and finding.strata["big"]["outcome"] == "outside the bound"
    of_c = table[table.group == "c"]
    assert finding.compared == pytest.approx({"a": 1, "b": 1, "c": (of_c.job != "lonely").mean()})
    assert finding.strata["lonely"]["outcome"] == "nothing to compare"


@pytest.mark.parametrize(("n_miners", "status"), [(50, "met"), (2200, "undecided")])
def test_half_of_each_group_must_be_compared(n_miners, status):
    table = applications([[0.3, 0.3], [0.3, 0.3]])
    men = table.index[table.sex == "m"]
    table.loc[men[:n_miners], "job"] = "miner"
    table.loc[table.index[-400:], "job"] = None
    certificate = fg.certify(table.hired, table, rules=WITHIN)
    assert certificate.status == status and f"{int(100 * (1 - n_miners / len(men)))}% of 'm'" in certificate.verdict
    assert "pooled figure" in certificate.verdict and certificate.findings[0].strata["(unknown)"]["n_rows"] == 400


def test_requisitions_with_few_of_each_race_are_pooled():
    rng = np.random.default_rng(0)
    group = rng.choice(list("abcde"), 5800, p=[0.55, 0.2, 0.13, 0.09, 0.03])
    table = pd.DataFrame(
        {"score": rng.random(5800), "y": np.arange(5800) % 2, "group": group, "job": rng.integers(40, size=5800)}
    )
    finding = find(table, "demographic_parity", bound=0.2, min_group_size=30)
    expected = reference.judge("demographic_parity", table, table.score, within="job")[("group",)]
    assert finding.status == "met" and finding.gap == pytest.approx(expected.figure)


def test_a_group_far_over_the_reference_is_a_doubt_whichever_pair_is_worst():
    table = uneven_strata(20_000).query("group != 'd'")
    table["score"] = (np.random.default_rng(1).random(len(table)) < np.where(table.group == "c", 0.6, 0.3)).astype(
        float
    )
    table["y"] = table.score.astype(int)
    doubted, allowed = (
        find(table, "demographic_parity_ratio", reference="a", one_sided=each) for each in (False, True)
    )
    assert (doubted.status, allowed.status) == ("undecided", "met") and "one_sided" in doubted.verdict


def test_unknown_rows_that_break_the_bound_within_strata_are_a_doubt():
    table = applications([[0.3, 0.3], [0.5, 0.5]])
    table.loc[::10, ["sex", "hired"]] = None, False
    doubted, aside = (fg.certify(table.hired, table, rules=WITHIN, ignore_unknown=each) for each in (False, True))
    assert (doubted.status, aside.status) == ("undecided", "met")


def small_strata(effect):
    """40 strata of 150 rows. Each favours one group, in turn, by `effect`."""
    rng = np.random.default_rng(0)
    job = np.arange(6000) // 150
    is_a = rng.random(6000) < 0.5
    tilt = effect * np.where(is_a == job % 2, 0.5, -0.5)
    selected = rng.random(6000) < 0.5 + tilt
    y = rng.random(6000) < np.where(selected, 0.55 + tilt, 0.45 - tilt)
    columns = {
        "score": np.where(selected, 0.95, 0.05),
        "y": y.astype(int),
        "group": np.where(is_a, "a", "b"),
        "job": job,
    }
    return pd.DataFrame(columns | {"weight": rng.uniform(0.5, 2, 6000), "person": np.arange(6000) // 2})


@pytest.mark.parametrize("measure", TAKE_WITHIN)
def test_opposite_gaps_in_small_strata_are_a_doubt(measure):
    tables = [small_strata(effect) for effect in (0.25, 0)]
    if measure == "false_positive_rate_parity":  # those outcomes would offset the gap in this one rate
        tables = [table.assign(y=table.index % 2) for table in tables]
    opposed, fair = (find(table, measure) for table in tables)
    assert opposed.status == "undecided" and any("strata" in each for each in opposed.doubts) and not fair.doubts


@pytest.mark.parametrize("option", ["sample_weight", "clusters", "reference"])
def test_opposite_ratios_are_a_doubt_with_any_option(option):
    for effect, status in [(0.2, "undecided"), (0, "met")]:
        table = small_strata(effect)
        call = {"sample_weight": {option: table.weight}, "clusters": {option: table.person}}.get(option)
        rule = {"reference": "a", "one_sided": True} if option == "reference" else {}
        assert find(table, "demographic_parity_ratio", call=call, **rule).status == status


def test_lists_that_each_select_one_gender_are_not_met():
    opening = np.arange(3000) // 10
    sex = np.arange(3000) % 2
    score = np.random.default_rng(0).random(3000) + (sex == opening % 2)
    rule = fg.Rule("sex", **RATIO, within="opening")
    certificate = fg.certify(score, {"sex": sex, "opening": opening}, rules=[rule], top_k=2, lists=opening)
    assert (certificate.status, certificate.gap) == ("undecided", pytest.approx(1)) and "cancel" in certificate.verdict


def test_a_stratum_with_under_five_of_a_group_has_its_figure_withheld():
    table = applications([[0.3, 0.3], [0.5, 0.5]], 2000)
    table.loc[:1, ["hired", "sex", "job"]] = [[True, "f", "chief"], [False, "m", "chief"]]
    audit = fg.audit_predictions(table.hired, table[["sex", "job"]], rules=WITHIN)
    exported = audit.to_dict()["certificate"]["findings"][0]["strata"]
    assert (
        audit.certificate.findings[0].strata["chief"]["gap"] == 1
        and "1.000" not in audit.to_html().split("chief")[1][:99]
    )
    assert (exported["chief"]["n_rows"], exported["chief"]["gap"]) == (2, None) and exported["clerk"]["gap"] is not None


def test_what_cannot_be_pooled_is_refused():
    class Overlapping(RateConstraint):
        name = meaning = "overlapping"
        rates = Rates(*SELECTION.rates, *RECALL.rates)

    row = np.arange(6000)
    table = pd.DataFrame({"score": row % 7 / 7, "y": (row % 7 > 2).astype(int), "group": row % 2, "job": row // 100})
    for changed, message in [
        ({"job": row // 2}, "3,000 strata"),
        ({"group": (row % 100).astype(str)}, "4,950 pairs"),
        ({"job": row % 2}, "No stratum of job holds two groups"),
    ]:
        with pytest.raises(ValueError, match=message):
            find(table.assign(**changed), "demographic_parity", call={"attribute_kinds": "category"})
    with pytest.raises(ValueError, match="overlapping share rows, so within"):
        find(table, Overlapping(), bound=0.1)


@pytest.mark.parametrize(("sizes", "shift", "status"), [([1000] * 5, -0.72, "not_met"), ([500] * 30, 0, "met")])
def test_a_few_long_lists_decide(sizes, shift, status):
    table = designs.applicants(np.random.default_rng(0), np.array(sizes), shift=shift)
    rates = reference.select(table, top_k=50, lists="list").groupby(table.q).mean()
    for sign in (1, -1):
        cut = {"top_k": 50, "lists": table.list, "lower_is_better": sign < 0}
        c = fg.audit_predictions(sign * table.score, table.q, min_group_size=100, **cut, **RATIO).certificate
        assert (c.status, c.gap) == (status, pytest.approx(rates.min() / rates.max()))
        assert (c.n_lists, c.n_clusters, c.threshold) == (len(sizes), None, None) and "top 50" in c.verdict
    with pytest.raises(ValueError, match="go together"):
        fg.certify(table.score, table.q, top_k=2, **RATIO)


def test_people_who_recur_in_lists_are_clusters():
    table = designs.applicants(np.random.default_rng(0), np.full(100, 40), shift=0, copies=4)
    apart, people, lists = (
        fg.certify(table.score, table.q, top_k=10, lists=table.list, clusters=each, **RATIO)
        for each in (None, table.person, table.list)
    )
    assert (people.n_clusters, lists.n_clusters) == (1000, 100)
    assert people.gap - people.limit > 1.5 * (apart.gap - apart.limit)


def test_the_command_takes_strata_and_lists(tmp_path, capsys):
    table = applications([[0.2, 0.2], [0.7, 0.7]], 4000)
    table.assign(score=np.arange(4000) % 7, opening=np.arange(4000) // 5).to_csv(tmp_path / "a.csv", sep=";")

    def audit(*options):
        common = ["--sensitive=sex", "--bound=0.1", "--cluster=none", "--json", f"--out={tmp_path / 'out'}"]
        assert main(["audit", str(tmp_path / "a.csv"), *common, *options]) == 0
        return json.loads(capsys.readouterr().out)["certificate"]

    within = audit("--prediction=hired", "--within=JOB")
    assert within["gap"] == pytest.approx(fg.certify(table.hired, table, rules=WITHIN).gap)
    in_lists = audit("--prediction=score", "--top-k=1", "--list=opening")
    assert (in_lists["selected"], in_lists["n_lists"]) == (0.2, 800)


def is_rare(trial, trials):
    """Whether it happens at most 5% of the time, within the simulation's error."""
    return designs.count(trial, trials) <= binom.isf(0.005, trials, 0.05)


@pytest.mark.slow
@pytest.mark.parametrize("case", designs.WRONG_IN_STRATA)
def test_strata_are_seldom_wrongly_met(case):
    assert is_rare(designs.WRONG_IN_STRATA[case], 40)


@pytest.mark.slow
@pytest.mark.parametrize("case", designs.LISTS)
def test_lists_are_seldom_wrongly_met(case):
    assert is_rare(designs.on_the_bound(draws=300, **designs.LISTS[case]), 150)


@pytest.mark.slow
@pytest.mark.parametrize("case", designs.FALSE_DOUBTS)
def test_fair_strata_are_seldom_doubted(case):
    assert is_rare(designs.FALSE_DOUBTS[case], 150)


@pytest.mark.parametrize(("size", "raised"), [(5000, 1), (100, 100)], ids=["in one stratum", "in many small ones"])
def test_a_reference_hides_no_harm_in_a_stratum(size, raised):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"g": rng.choice(["a", "b", "ref"], 40_000), "s": np.arange(40_000) // size})
    flagged = rng.random(40_000) < np.where((table.g == "a") & (table.s < raised), 0.55, 0.3)
    both_ways, one_way = (
        fg.certify(flagged, table, rules=[fg.Rule("g", **RATIO, reference="ref", within="s", one_sided=each)])
        for each in (False, True)
    )
    [doubt] = both_ways.findings[0].doubts
    assert (both_ways.status, one_way.status) == ("undecided", "met") and "strata" in doubt and "one_sided" in doubt


def test_groups_on_either_side_of_the_reference_are_not_set_against_each_other():
    table = pd.DataFrame({"g": np.tile(["a", "b", "ref"], 40_000), "s": np.arange(120_000) // 60_000})
    selected = np.arange(120_000) // 3 % 100 < table.g.map({"a": 43, "b": 59, "ref": 50})
    assert fg.certify(selected, table, rules=[fg.Rule("g", **RATIO, reference="ref", within="s")]).status == "met"


def test_gaps_are_not_said_to_cancel_if_the_pooled_figure_is_outside_the_bound():
    table = pd.DataFrame({"sex": np.arange(4000) % 2, "job": np.arange(4000) // 20})
    rate = np.where(table.sex == table.job % 2, 7, 3) + table.sex * (table.job % 5 < 3)
    certificate = fg.certify(np.arange(4000) // 2 % 10 < rate, table, rules=[fg.Rule("sex", 0.05, within="job")])
    assert certificate.gap == pytest.approx(0.06) and "Taken together" in certificate.verdict
    assert "cancel" not in certificate.verdict


@pytest.mark.parametrize(("partner", "status"), [("c", "met"), ("b", "undecided")])
def test_a_stray_row_joins_no_pair(partner, status):
    """Group b has a stratum of its own, with `partner`, and one row in the stratum of a and c."""
    table = pd.DataFrame({"sex": ["a", "c"] * 2000 + ["b", partner] * 2000, "job": np.arange(8000) // 4000})
    table.loc[0, "sex"] = "b"
    certificate = fg.certify(np.arange(8000) % 4 < 2, table, rules=WITHIN)
    assert certificate.status == status and certificate.gap < 0.001 and "100.0%" not in certificate.verdict
    assert "'a' with 'b'" in certificate.verdict and ("Under half" in certificate.verdict) == (partner == "b")


@pytest.mark.parametrize("kind", ["recorded", "probable", "lower is better"])
@pytest.mark.parametrize(("only_men", "status"), [(True, "undecided"), (False, "met")])
def test_ties_do_not_dilute_a_ratio(only_men, status, kind):
    rng = np.random.default_rng(0)
    is_man = rng.random(12_000) < 0.5
    is_best = (is_man | (not only_men)) & (rng.random(12_000) < 0.2)
    grade = np.where(is_best, 3.0, np.where(rng.random(12_000) < 0.7, 2.0, 1.0))
    q = fg.GroupProbabilities(pd.DataFrame({"f": 1.0 - is_man, "m": 1.0 * is_man})) if kind == "probable" else is_man
    turned = {"lower_is_better": True} if kind == "lower is better" else {}
    certificate = fg.certify(-grade if turned else grade, q, top_k=5, lists=np.arange(12_000) // 20, **RATIO, **turned)
    assert certificate.gap > 0.85 and certificate.status == status
    assert ("for 3,000 places" in certificate.verdict) == only_men


@pytest.mark.parametrize(("lift", "status"), [(1, "undecided"), (0, "met")])
def test_lists_that_each_select_one_row_of_one_gender_are_not_met(lift, status):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"sex": rng.integers(2, size=6000), "job": np.arange(6000) // 20})
    score = rng.random(6000) + lift * (table.sex == table.job % 2)
    assert fg.certify(score, table, rules=WITHIN, top_k=1, lists=table.job).status == status
    winners = score.groupby(table.job).rank(ascending=False) == 1
    assert "cannot be seen" in fg.certify(winners, table, rules=WITHIN).verdict


def test_a_stray_row_in_a_small_stratum_joins_no_pair():
    table = pd.DataFrame({"sex": ["a", "c"] * 2000 + ["b", "c"] * 2000 + ["a", "b"], "job": np.arange(8002) // 4000})
    assert fg.certify(np.arange(8002) % 4 < 2, table, rules=WITHIN).status == "met"


def test_stray_rows_still_count_in_their_own_stratum():
    table = pd.DataFrame({"sex": ["a", "b"] * 4000 + ["a"] * 1000 + ["b"] * 4, "job": np.arange(9004) // 8000})
    hired = np.r_[np.arange(8000) % 4 < 2, table.sex[8000:] == "a"]
    [finding] = fg.certify(hired, table, rules=WITHIN).findings
    assert finding.status == "undecided" and finding.strata["1"]["outcome"] == "outside the bound"
