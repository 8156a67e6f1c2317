"""Four laws, on cases that cover every pair of route, measure and option in combinations.py.

1. The figure, and each rate that a verdict quotes, is the reference's. Or the case is refused, naming both sides.
2. No option is ignored.
3. The order of rules and of rows, the names of classes and groups, and a slack rule change nothing.
4. Where the reference is beyond the bound, the status is not "met".
"""

import re
from functools import cache
from itertools import product

import numpy as np
import pytest
import reference
from combinations import (
    AUDITS,
    FITS,
    GUIDE,
    MEASURES,
    MONITORS,
    NETWORK_ARGUMENTS,
    ON_DECISIONS,
    OPTIONS,
    REGRESSORS,
    ROUTES,
    WITH_FOLDS,
    Case,
    can_be_stated,
    conflicts,
    guide,
    refused_cases,
    words,
    working_cases,
)
from routes import MODELS, Call, Refused, estimator, given_predictions, make_table, take

import fairgauss as fg
from fairgauss.estimators import problem
from fairgauss.estimators.planning import Plan

CASES = working_cases()
REFUSED = refused_cases()
ONLY_FOR_THE_LIMITS = ["clusters", "confidence"]
NOT_IN_THE_FIGURE = [*ONLY_FOR_THE_LIMITS, "one_sided"]  # test_reference_groups.py shows what one_sided does
CUTOFF = ["threshold", "selection_rate", "top_k", "lists", "lower_is_better"]


def each_of(cases):
    marked = [pytest.param(case, marks=[pytest.mark.slow] * (case.route in FITS)) for case in cases]
    return pytest.mark.parametrize("case", marked, ids=str)


def measure_of(case):
    """What a case measures. For a regressor, parity is that of the scores."""
    return "score_parity" if case.route in REGRESSORS and case.measure == "demographic_parity" else case.measure


@cache
def expected(case, without=()):
    """What the reference finds in each grouping, if the arguments in `without` are left out."""
    left_out = [*NOT_IN_THE_FIGURE, *without]
    if case.route in FITS:
        _, rows, scores, decisions, _ = answer_to(case)
        left_out += CUTOFF
    else:
        rows = make_table(case)
        scores, decisions = given_predictions(case, rows)
    arguments = {key: value for key, value in case.arguments.items() if key not in left_out}
    return reference.judge(measure_of(case), rows, scores, decisions, **arguments)


def figure_of(case, groupings):
    return reference.worst(measure_of(case), [each.figure for each in groupings.values()])


def plain_bound(case):
    return 0.7 if reference.is_floor(case.measure) else 0.2


@cache
def bound_of(case):
    """For a fit, a bound that takes some work. Otherwise, one that the reference only just breaks."""
    if case.route in FITS:
        return plain_bound(case)
    figure = figure_of(case, expected(case))
    return float(np.clip(figure + 0.002, 0.5, 1) if reference.is_floor(case.measure) else min(figure * 0.99, 0.5))


def ask(case, table=None, arguments=None, **other_rules):
    table = make_table(case) if table is None else table
    return take(Call(case, table, bound_of(case), case.arguments if arguments is None else arguments, **other_rules))


@cache
def answer_to(case):
    return ask(case)


def exactly(value):
    """A network's outputs are in single precision, and may differ in the last place from one batch to another."""
    return pytest.approx(value, abs=1e-5)


def by_group(rates, groups):
    """The rates of `groups`, with the name of an intersection spelt as the reference spells it."""
    spelt = {" ".join(re.findall(r"[^\W×]+", name)): value for name, value in rates.items()}
    return {name: spelt.get(name) for name in groups}


def test_the_cases_hold_every_pair():
    tried = {pair for case in [*CASES, *REFUSED] for pair in case.pairs}
    pairs = {
        frozenset(each) for each in [*product(ROUTES, MEASURES), *product([*ROUTES, *MEASURES, *OPTIONS], OPTIONS)]
    }
    assert [pair for pair in pairs - tried if len(pair) == 2 and can_be_stated(pair)] == []


def test_the_guide_is_current():
    assert GUIDE.read_text("utf-8") == guide(), "Run `python tests/combinations.py`"


# Law 1


@each_of(CASES)
def test_the_figure_is_the_references(case):
    [finding] = answer_to(case).findings
    figure = figure_of(case, expected(case))
    assert finding.constraint == measure_of(case)
    assert finding.gap == exactly(figure)


@each_of(CASES)
def test_the_quoted_rates_are_the_references(case):
    [finding] = answer_to(case).findings
    for part in finding.parts or [finding]:
        columns = ("group",) if "probabilities" in case.options else tuple(part.attribute.split(" × "))
        quotable = expected(case)[columns].quotable
        if part.rate_name in quotable:
            quotable = {part.rate_name: quotable[part.rate_name]}
        if part.rates or (measure_of(case) in reference.RATES and "probabilities" not in case.options):
            quoted = [by_group(part.rates, each.index) == exactly(each.to_dict()) for each in quotable.values()]
            assert any(quoted), f"It quotes the {part.rate_name}, {part.rates}, for {quotable}"


@each_of([case for case in CASES if case.route == "audit" and "probabilities" not in case.options])
def test_an_audits_table_has_the_references_rates(case):
    answer = answer_to(case)
    reading = {key: value for key, value in case.arguments.items() if key in [*CUTOFF, "sample_weight", "pos_label"]}
    rows, scores = reference.read(answer.rows, answer.scores, answer.decisions, **reading)
    rows["g"] = rows.group
    terms = {}
    if rows.decision.dtype == bool:
        terms = reference.selection_rates(rows, scores) | reference.odds(rows, scores)
        terms |= reference.precision(rows, scores)
    if answer.scores is not None and answer.scores.ndim == 1 and "lower_is_better" not in case.options:
        terms |= {"mean score": (answer.scores, True), "outcome rate": (rows.label, True)}
    terms["accuracy"] = (rows.decision == rows.label, True)
    for name, each in terms.items():
        counts = True if name in ("selection rate", "mean score") else rows.has_outcome
        rates = reference.rate_by_group(rows, each[0], each[1] & counts).drop("d", errors="ignore")
        column = answer.audit.tables["group"][re.sub("[ -]", "_", name)]
        assert by_group(column, rates.index) == exactly(rates.to_dict()), name


@each_of(REFUSED)
def test_a_refusal_names_both_sides(case):
    with pytest.raises(Refused) as refusal:
        take(Call(case, make_table(case), plain_bound(case), case.arguments))
    message = str(refusal.value)
    has_no_such_argument = re.search("(?i)unexpected keyword|unrecognized (keyword )?arguments", message)
    sides = [name for name in REFUSED[case] if not (name in ROUTES and has_no_such_argument)]
    assert [name for name in sides if not re.search(words(name), message, re.IGNORECASE)] == [], message


@pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")
@each_of([case for case in CASES if case.route in WITH_FOLDS and case.measure in ON_DECISIONS])
def test_a_cross_fitted_figure_is_near_the_references_on_new_rows(case, monkeypatch):
    """Half as much again as the interval allows, since there are dozens of cases."""
    monkeypatch.setattr(problem, "plan_rows", lambda *_: Plan(is_cross_fitted=True))  # however small a case's groups
    bound = 0.85 if reference.is_floor(case.measure) else 0.12
    call = Call(case, make_table(case, 3000), bound, case.arguments)
    [finding], rows, scores, decisions, _ = estimator(call, population=make_table(case, 30_000))
    arguments = {key: value for key, value in case.arguments.items() if key not in [*NOT_IN_THE_FIGURE, *CUTOFF]}
    truth = figure_of(case, reference.judge(case.measure, rows, scores, decisions, **arguments))
    low, high = finding.gap + 1.5 * (np.array(finding.interval) - finding.gap)
    assert finding.n_rows > 2000
    assert low <= truth <= high


# Law 2


def moves_the_figure(case, arguments):
    return figure_of(case, expected(case, arguments)) != exactly(figure_of(case, expected(case)))


@cache
def options_that_matter(case):
    """The options of a case without which the reference would find another figure, or that bear on the limits."""
    found = []
    for name in case.options:
        without = tuple(OPTIONS[name].arguments)
        is_needed = name == "pos_label" and conflicts(case._replace(options=tuple({*case.options} - {name})))
        if name in ONLY_FOR_THE_LIMITS or is_needed or (without and moves_the_figure(case, without)):
            found.append(name)
    return found


@each_of([case for case in CASES if case.route not in FITS and case.arguments])
def test_leaving_out_an_option_changes_the_answer(case):
    [finding] = answer_to(case).findings
    for name in options_that_matter(case):
        if case.route not in ("certify", "monitor") and name not in ONLY_FOR_THE_LIMITS:
            continue  # these routes are slower, and the first law has shown that the option moves its figure
        arguments = {key: value for key, value in case.arguments.items() if key not in OPTIONS[name].arguments}
        try:
            [other] = ask(case, arguments=arguments).findings
        except Refused:
            continue
        if name == "min_group_size" and "late" in case.options and other.small_groups:
            assert other.small_groups == finding.small_groups and other.min_group_size is None
            continue  # the rare group has so few outcomes that it is too small by default
        assert (other.gap, *other.interval) != pytest.approx((finding.gap, *finding.interval), abs=1e-9), name


def test_every_option_matters_in_some_case():
    """Otherwise the laws would hold of an option that is ignored."""
    matter = {name for case in CASES if case.route not in FITS for name in options_that_matter(case)}
    assert matter == {name for name, option in OPTIONS.items() if option.arguments}


@each_of([case for case in CASES if case.route in FITS and {*case.options} & {*CUTOFF, *ONLY_FOR_THE_LIMITS}])
def test_a_fit_keeps_to_its_options(case):
    """These leave no mark on the figure, once the model's decisions are given. The first law checks the others."""
    answer, arguments = answer_to(case), case.arguments
    [finding] = answer.findings
    confidence = arguments.get("confidence", 0.95)
    assert finding.confidence == (
        pytest.approx(1 - (1 - confidence) / 3, abs=1e-3) if case.route == "review" else confidence
    )
    judged = (
        answer.rows[answer.rows.has_outcome] if fg.Rule("g", 0.5, case.measure).measure.demands.labels else answer.rows
    )
    assert finding.n_clusters == (judged.person.nunique() if "clusters" in arguments else None)
    if case.route in REGRESSORS or "classes" in case.options:
        return
    positive = arguments.get("pos_label", 1)
    selected = answer.decisions == positive
    if "selection_rate" in arguments:
        weight = answer.rows.weight if "sample_weight" in arguments else None
        assert np.average(selected, weights=weight) == pytest.approx(arguments["selection_rate"], abs=0.06)
    elif "lower_is_better" not in arguments:
        assert selected.equals(answer.scores[positive] >= arguments.get("threshold", 0.5))
    if "lower_is_better" in arguments:
        assert answer.rows.score[selected].mean() < answer.rows.score[~selected].mean()


@pytest.mark.slow
@pytest.mark.parametrize("argument", NETWORK_ARGUMENTS)
@pytest.mark.parametrize("route", [name for name in MODELS if not name.startswith("network")])
def test_a_networks_argument_is_refused_by_other_models(route, argument):
    case = Case(route, "demographic_parity")
    sound, _ = NETWORK_ARGUMENTS[argument]
    with pytest.raises(Refused, match=argument):
        ask(case, make_table(case)[::4], {argument: sound})


@pytest.mark.slow
@pytest.mark.parametrize("argument", NETWORK_ARGUMENTS)
@pytest.mark.parametrize("route", ["network", "trees", "booster"])
def test_a_senseless_value_is_refused(route, argument):
    case = Case(route, "demographic_parity")
    _, senseless = NETWORK_ARGUMENTS[argument]
    with pytest.raises(Refused, match=argument):
        ask(case, make_table(case)[::4], {argument: senseless})


# Law 3

GROUPS = {"a": "west", "b": "ever", "c": "dale", "d": "moor", "f": "woman", "m": "man"}


def renamed(case, n=None):
    """A case's table and arguments with the rows in another order, and names that sort in another order."""
    table, arguments = make_table(case, n).sample(frac=1, random_state=0).reset_index(drop=True), case.arguments
    table = table.rename(columns=GROUPS).assign(group=table.group.map(GROUPS), sex=table.sex.map(GROUPS))
    if "reference" in arguments:
        arguments["reference"] = {column: GROUPS[name] for column, name in arguments["reference"].items()}
    if "probabilities" in arguments:
        arguments["probabilities"] = sorted(GROUPS[name] for name in arguments["probabilities"])
    if case.route in [*REGRESSORS, "wrapper"] or case.measure == "mean_error_parity":
        return table, arguments  # the outcomes must be numbers
    if "classes" in case.options:
        classes = {0: "top", 1: "bottom", 2: "middle"}
    else:
        classes = {0: "won", 1: "lost"} if "pos_label" in arguments else {0: "no", 1: "yes"}
    if "pos_label" in arguments:
        arguments["pos_label"] = classes[arguments["pos_label"]]
    table = table.rename(columns={f"score_{old}": f"score_{new}" for old, new in classes.items()})
    return table.assign(y=table.y.map(classes), decision=table.decision.map(classes)), arguments


def slack_rule(case):
    """A rule that holds already: if it can be, on scores beside one on decisions, and the reverse."""
    kinds = ["score_parity", "demographic_parity"][:: 1 if case.measure in ON_DECISIONS else -1]
    kinds = kinds[::-1] if case.route == "logistic" else kinds  # it keeps rules of one kind, and refuses a mix
    of_the_call = tuple(name for name in case.options if name != "one_sided")
    measure = next(name for name in kinds if not conflicts(Case(case.route, name, of_the_call)))
    return {"attribute": ["region"], "bound": 0.5, "constraint": measure}


def to_repeat():
    """The cases of `certify` and the monitor, and a share of those on the slower routes that are built on them."""
    for route in AUDITS + MONITORS:
        yield from [case for case in CASES if case.route == route][:: 1 if route in ("certify", "monitor") else 4]


def assert_same(finding, other):
    assert finding.gap == exactly(other.gap)
    assert sorted(finding.rates.values()) == exactly(sorted(other.rates.values()))
    assert (finding.status == "met") == (other.status == "met")


@each_of(to_repeat())
def test_names_and_the_order_of_rows_change_nothing(case):
    assert_same(*ask(case, *renamed(case)).findings, *answer_to(case).findings)


@each_of([case for case in to_repeat() if (case.route, "probabilities" in case.options) != ("audit_command", True)])
def test_a_slack_rule_in_front_changes_nothing(case):
    assert_same(ask(case, before=[slack_rule(case)]).findings[1], *answer_to(case).findings)


MANY_ROWS = 12_000  # so that a fit's randomness is small


def to_fit_again():
    """A fit takes too long to repeat for every case, so each kind takes the hardest measure that it can."""
    for route in [*MODELS, "wrapper"]:
        cases = [Case(route, name) for name in ("recall_floor", "equal_opportunity", "score_parity")]
        yield next(case for case in cases if not conflicts(case))


def fit_again(case, table, arguments, **other_rules):
    """A floor is set far above what the unconstrained model reaches, so that dropping it shows."""
    return take(Call(case, table, 0.85 if reference.is_floor(case.measure) else 0.2, arguments, **other_rules))


@cache
def steady_fit(case):
    return fit_again(case, make_table(case, MANY_ROWS), {})


def skill(answer):
    """The accuracy, or a regressor's R²."""
    if answer.decisions is None:
        return 1 - ((answer.scores - answer.rows.y) ** 2).mean() / answer.rows.y.var()
    return (answer.decisions == answer.rows.y).mean()


def assert_fitted_alike(answer, other, position=0):
    assert answer.findings[position].gap == pytest.approx(other.findings[0].gap, abs=0.08)
    assert skill(answer) == pytest.approx(skill(other), abs=0.03)


@each_of(to_fit_again())
def test_names_and_the_order_of_rows_change_no_fit(case):
    assert_fitted_alike(fit_again(case, *renamed(case, MANY_ROWS)), steady_fit(case))


@each_of(to_fit_again())
def test_a_slack_rule_in_either_place_changes_no_fit(case):
    table, slack = make_table(case, MANY_ROWS), [slack_rule(case)]
    assert_fitted_alike(fit_again(case, table, {}, before=slack), steady_fit(case), position=1)
    assert_fitted_alike(fit_again(case, table, {}, after=slack), steady_fit(case))


# Law 4


@each_of(CASES)
def test_a_broken_bound_is_not_met(case):
    [finding] = answer_to(case).findings
    is_beyond = reference.is_beyond(measure_of(case), figure_of(case, expected(case)), bound_of(case))
    assert is_beyond or case.route in FITS, "The case's bound is meant to be broken"
    assert not (is_beyond and finding.status == "met")
