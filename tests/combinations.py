"""What works with what: the one list of measures, options and routes, and of the pairs that are refused.

A pair that is not listed here must work. The laws' cases are generated from these lists, and so is the guide "What
works with what". After a change, run `python tests/combinations.py` to rewrite the guide.

A new measure takes a line here and one in reference.py; a new route, a line here and a model or a function in
routes.py; and a new option, a line here and, if it changes the figure, an argument in reference.py.
"""

import json
import random
from functools import cache
from itertools import combinations, islice, product
from pathlib import Path
from typing import NamedTuple

ON_DECISIONS = [
    "demographic_parity",
    "demographic_parity_ratio",
    "equalized_odds",
    "equal_opportunity",
    "equal_opportunity_ratio",
    "false_positive_rate_parity",
    "precision_parity",
    "error_rate_parity",
    "recall_floor",
]
ON_SCORES = ["score_parity", "distance_correlation", "mean_ratio", "mean_error_parity"]
MEASURES = ON_DECISIONS + ON_SCORES


class Option(NamedTuple):
    title: str  # In the guide
    words: str  # A pattern for how a message names it
    arguments: dict  # Of a rule or of the call. With none, the option is a form of the table: see routes.py


OPTIONS = {
    "sample_weight": Option("`sample_weight`", "weight", {"sample_weight": "weight"}),
    "clusters": Option("`clusters`", "cluster", {"clusters": "person"}),
    "confidence": Option("`confidence`", "confidence", {"confidence": 0.8}),
    "reference": Option("`reference`", "reference", {"reference": {"group": "b", "sex": "f"}}),
    "one_sided": Option("`one_sided`", "one.sided", {"reference": {"group": "b", "sex": "f"}, "one_sided": True}),
    "min_group_size": Option("`min_group_size`", "min.group.size", {"min_group_size": 20}),
    "within": Option("`within`", "within", {"within": "job"}),
    "threshold": Option("`threshold`", "threshold", {"threshold": 0.6}),
    "selection_rate": Option("`selection_rate`", "selection.rate", {"selection_rate": 0.35}),
    "top_k": Option("`top_k`", "top.k", {"top_k": 4, "lists": "opening"}),
    "lower_is_better": Option("`lower_is_better`", "lower.is.better", {"lower_is_better": True}),
    "pos_label": Option("`pos_label`", "pos.label", {"pos_label": 0}),
    "decisions": Option("named classes in place of scores", "classes|decisions", {}),
    "classes": Option("three or more classes", "classes|column", {}),
    "columns": Option("several sensitive columns", "columns|attribute", {"attribute": ["group", "sex"]}),
    "late": Option("outcomes that are missing", "outcome|NaN", {}),
    "counts": Option("`counts`", "count", {}),
    "exposure": Option("`exposure`", "exposure", {}),
    "probabilities": Option("`GroupProbabilities`", "probabilit", {"probabilities": ["a", "b", "c"]}),
}


class Route(NamedTuple):
    title: str  # In the guide
    words: str  # A pattern for how a message names it
    call: str  # How a user takes it


A_MONITOR = "monitor|only in certify"
A_FIT = "fit|train|adjust|Classifier|Regressor|scores that exist|only in certify"
A_REGRESSOR = f"{A_FIT}|regress|amounts"
ROUTES = {
    "certify": Route("certifying", "certify", "`certify`"),
    "audit": Route("the audit", "audit", "`audit_predictions`"),
    "audit_command": Route("the `audit` command", "audit", "`fairgauss audit`"),
    "monitor": Route("the monitor", A_MONITOR, "`monitor`"),
    "monitor_command": Route("the `monitor` command", A_MONITOR, "`fairgauss monitor`"),
    "trees": Route("adjusted trees", A_FIT, '`FairClassifier` with `model="trees"`'),
    "score_column": Route("adjusted scores", A_FIT, "`FairClassifier` with a `ScoreColumn`"),
    "booster": Route("a retrained booster", A_FIT, '`FairClassifier` with LightGBM and `method="retrain"`'),
    "reweighted": Route("a reweighted model", A_FIT, '`FairClassifier` with scikit-learn and `method="retrain"`'),
    "logistic": Route("a retrained logistic regression", A_FIT, "The same, with a `LogisticRegression`"),
    "network": Route("the network", A_FIT, "`FairClassifier` with its default model"),
    "review": Route("a review", f"{A_FIT}|review", "`review`"),
    "wrapper": Route("the wrapper", f"{A_FIT}|wrapper|penalty", "`FairModelWrapper` with `rules`"),
    "fit_command": Route("the `fit` command", A_FIT, "`fairgauss fit`"),
    "adjust_command": Route("the `adjust` command", A_FIT, "`fairgauss adjust`"),
    "trees_regressor": Route("an adjusted regressor", A_REGRESSOR, '`FairRegressor` with `model="trees"`'),
    "booster_regressor": Route("a retrained regressor", A_REGRESSOR, '`FairRegressor` with `method="retrain"`'),
    "linear_regressor": Route("a fair GLM", A_REGRESSOR, '`FairRegressor` with a linear model and `method="retrain"`'),
    "network_regressor": Route("a network regressor", A_REGRESSOR, "`FairRegressor` with its default model"),
}
AUDITS = ["certify", "audit", "audit_command"]
MONITORS = ["monitor", "monitor_command"]
FITS = [name for name in ROUTES if name not in AUDITS + MONITORS]
REGRESSORS = [name for name in FITS if name.endswith("regressor")]
WITH_FOLDS = ["trees", "score_column", "booster", "reweighted"]
ON_GIVEN_SCORES = ["score_column", "adjust_command"]


def but(names, *left_out):
    return [name for name in names if name not in left_out]


class Refusal(NamedTuple):
    """Each of `first` is refused with each of `second`."""

    first: list
    second: list
    reason: str
    unless: str | None = None  # An option that settles it
    on: list = list(ROUTES)

    def holds(self, first, second):
        return first in self.first and second in self.second


CUTOFFS = ["threshold", "selection_rate", "top_k"]
ONE_CLASS = ["demographic_parity_ratio", "equal_opportunity_ratio", "recall_floor"]
ONE_CLASS += ["false_positive_rate_parity", "precision_parity"]
TWO_CLASSES_IN_A_FIT = ["error_rate_parity", "recall_floor"]
RATIOS = ["demographic_parity_ratio", "equal_opportunity_ratio", "mean_ratio"]
NOT_FOR_A_REGRESSOR = [
    "within",
    "lower_is_better",
    "pos_label",
    "decisions",
    "classes",
    "late",
    "probabilities",
    "counts",
]
PER_PERSON = ["sample_weight", "clusters", "selection_rate", "top_k", "probabilities"]
PARITY = ["demographic_parity", "demographic_parity_ratio"]

REFUSED = [
    # A route with a measure
    Refusal(MONITORS, ON_SCORES, "A monitor keeps only counts of decisions."),
    Refusal(FITS, ["precision_parity"], "Precision is taken among the selected rows, which a fit moves."),
    Refusal(FITS, ["mean_error_parity"], "A fit could even out the errors only by making some worse."),
    Refusal(["reweighted"], but(ON_SCORES, "mean_error_parity"), "Weights on rows steer decisions, and not scores."),
    Refusal(["wrapper"], ["recall_floor", "error_rate_parity"], "No penalty on dependence keeps it."),
    Refusal(REGRESSORS, but(ON_DECISIONS, "demographic_parity", "precision_parity"), "A regressor decides nothing."),
    Refusal(["review"], but(ON_SCORES, "mean_error_parity"), "It compares models by their decisions."),
    # A route with an option
    Refusal(MONITORS, ["sample_weight", "clusters"], "A monitor's test counts independent rows, each once."),
    Refusal(MONITORS, ["selection_rate", "top_k"], "A monitor needs a fixed cutoff. Pass it the decisions."),
    Refusal(MONITORS, ["classes"], "A monitor counts one class against the rest.", unless="pos_label"),
    Refusal(["reweighted", "logistic"], ["classes"], "Reweighting and a GLM need two classes."),
    Refusal(["review"], ["classes"], "It compares models at one volume, so it needs two classes."),
    Refusal(MONITORS + FITS, ["within"], "Only an audit pools strata."),
    Refusal(MONITORS + FITS, ["probabilities"], "Only an audit can do without each row's group."),
    Refusal(FITS, ["top_k"], "A model decides each row alone. Fit with `selection_rate`, and then audit the lists."),
    Refusal(["wrapper"], ["lower_is_better"], "Its outputs score the positive class."),
    Refusal(but(FITS, *ON_GIVEN_SCORES, "review"), ["late"], "A model that is trained here needs every row's outcome."),
    Refusal(REGRESSORS, ["threshold", "selection_rate", "pos_label", "lower_is_better"], "A regressor has no classes."),
    # A measure with an option
    Refusal(["recall_floor", "distance_correlation"], ["reference", "within"], "It compares no pairs of groups."),
    Refusal(["mean_ratio"], ["lower_is_better"], "A ratio of means takes more as better."),
    Refusal(["mean_error_parity"], ["pos_label"], "It compares amounts, which have no positive class."),
    Refusal(["mean_ratio"], ["classes"], "It takes one amount for each row.", unless="pos_label"),
    Refusal(["mean_error_parity"], ["classes"], "It takes one amount for each row."),
    Refusal(ONE_CLASS, ["classes"], "It sets one class against the rest.", unless="pos_label"),
    Refusal(TWO_CLASSES_IN_A_FIT, ["classes"], "A fit keeps it by moving one cutoff.", on=FITS),
    Refusal(but(MEASURES, *PARITY), ["probabilities"], "Probabilities of groups bound only the selection rates."),
    Refusal(but(MEASURES, *RATIOS), ["one_sided"], "Only a ratio to a `reference` looks one way."),
    Refusal(but(ON_SCORES, "score_parity"), ["counts"], "It needs a row for each person."),
    # Two options
    Refusal(["counts"], PER_PERSON, "It needs a row for each person."),
    Refusal(["threshold"], ["selection_rate", "top_k"], "Each sets the cutoff."),
    Refusal(["selection_rate"], ["top_k"], "Each sets the cutoff."),
    Refusal(["decisions"], [*CUTOFFS, "lower_is_better"], "There are no scores to cut."),
    Refusal(["classes"], ["threshold", "selection_rate"], "A cutoff is on one class's score.", unless="pos_label"),
    Refusal(["classes"], ["threshold", "selection_rate"], "A model gives the most probable class.", on=FITS),
    Refusal(["classes"], ["top_k", "lower_is_better"], "It needs one column of scores."),
    Refusal(["probabilities"], ["classes"], "The bounds are on the rate of one class.", unless="pos_label"),
    Refusal(["probabilities"], ["selection_rate"], "The bounds need a fixed cutoff."),
    Refusal(["probabilities"], ["within"], "The probabilities need not hold inside each stratum."),
]

# There is no way to ask for these, so there is nothing to refuse.
CANNOT_BE_STATED = [
    Refusal(but(ROUTES, *REGRESSORS), ["exposure"], "Only a regressor has an exposure."),
    Refusal(["exposure"], but(MEASURES, *ON_SCORES[:3], "demographic_parity"), "No regressor keeps it."),
    Refusal(["exposure"], [*CUTOFFS, *NOT_FOR_A_REGRESSOR], "No regressor takes it."),
    Refusal(FITS, ["counts"], "A fit takes a row for each person."),
    Refusal(FITS, ["decisions"], "A fit makes its own decisions."),
    Refusal([*REGRESSORS, "adjust_command"], ["classes"], "It has one column of scores."),
    Refusal(["audit_command", "monitor_command"], ["classes"], "It reads one column.", unless="decisions"),
    Refusal(["probabilities"], ["columns"], "The probabilities stand for the whole attribute."),
    Refusal(["probabilities"], ["reference", "one_sided", "within"], "It needs a file of rules.", on=["audit_command"]),
    Refusal(["score_parity", "distance_correlation"], ["decisions"], "It compares scores."),
]

# An estimator's arguments that only a network uses, each with a sound value and a senseless one.
NETWORK_ARGUMENTS = {
    "penalty": ("hsic", "nonsense"),
    "max_iter": (300, -5),
    "batch_size": (256, 0),
    "learning_rate": (0.1, -1.0),
    "validation_fraction": (0.3, 7),
}


class Case(NamedTuple):
    route: str
    measure: str
    options: tuple = ()

    def __str__(self):
        return "-".join(self.parts)

    @property
    def parts(self):
        return (self.route, self.measure, *self.options)

    @property
    def pairs(self):
        return set(map(frozenset, combinations(self.parts, 2)))

    @property
    def arguments(self):
        arguments = {key: value for name in self.options for key, value in OPTIONS[name].arguments.items()}
        scores_its_own_risk = self.route in but(FITS, *ON_GIVEN_SCORES, *REGRESSORS) and "lower_is_better" in arguments
        return arguments | ({"pos_label": 0} if scores_its_own_risk else {})  # the risk is then that of the class 1


# Faults that take three parts to show, which a cover of the pairs may miss.
ALSO = [
    Case("certify", "mean_ratio", ("pos_label", "decisions")),
    Case("certify", "score_parity", ("pos_label", "classes")),
    Case("certify", "equalized_odds", ("reference", "classes")),
    Case("trees", "recall_floor", ("selection_rate",)),
    Case("wrapper", "mean_ratio", ("pos_label",)),
]


NEVER = {"score_parity", "counts", "within"}  # Any two of these work, and all three are refused


@cache
def entries(pair):
    """What the two lists say about a pair."""
    return [each for each in REFUSED + CANNOT_BE_STATED if each.holds(*pair) or each.holds(*list(pair)[::-1])]


def conflicts(case):
    """The pairs of a case that do not go together, each with its entry."""
    found = [(pair, each) for pair in case.pairs for each in entries(pair)]
    return [(pair, each) for pair, each in found if case.route in each.on and each.unless not in case.options]


def can_be_stated(pair):
    return not any(each in CANNOT_BE_STATED and not each.unless and each.on == list(ROUTES) for each in entries(pair))


def can_work(pair):
    return all(each.unless or each.on != list(ROUTES) for each in entries(pair))


def cases_with(pair, routes, extras):
    """The cases that hold a pair, with each of `extras` as further options."""
    own_routes = [name for name in ROUTES if name in pair] or (["linear_regressor"] if "exposure" in pair else routes)
    measures = [name for name in MEASURES if name in pair] or MEASURES
    for extra, route, measure in product(extras, own_routes, measures):
        yield Case(route, measure, tuple(name for name in OPTIONS if name in pair or name in extra))


def cover(pairs, routes):
    """Few cases that work, and hold all of `pairs`. Each has few options, so that no fault hides another."""
    rng = random.Random(0)
    settlers = sorted({each.unless for each in REFUSED + CANNOT_BE_STATED if each.unless})
    settling = [*combinations(settlers, 1), settlers]
    chosen, covered = [], set()
    for pair in map(frozenset, pairs):
        if pair in covered or not can_work(pair):
            continue
        room = 2 - len(pair & set(OPTIONS))
        extras = [extra for size in range(room + 1) for extra in combinations(OPTIONS, size)]
        candidates = list(cases_with(pair, routes, extras))
        rng.shuffle(candidates)
        working = list(islice((case for case in candidates if not conflicts(case) and NEVER - {*case.parts}), 150))
        working = working or [case for case in cases_with(pair, routes, settling) if not conflicts(case)]
        chosen.append(max(working, key=lambda case: len(case.pairs - covered)))
        covered |= chosen[-1].pairs
    return chosen


def working_cases():
    """Every pair that works: first on the routes that train nothing, and then each fit with each measure and option."""
    quick = AUDITS + MONITORS
    pairs = [*product(quick, [*MEASURES, *OPTIONS]), *product(MEASURES, OPTIONS), *combinations(OPTIONS, 2)]
    return list(dict.fromkeys(cover(pairs, ["certify"]) + cover(product(FITS, [*MEASURES, *OPTIONS]), FITS) + ALSO))


def refused_cases():
    """For each pair that is refused, the plainest case in which nothing else is wrong."""
    found = {}
    for refusal in REFUSED:
        for pair in product(refusal.first, refusal.second):
            candidates = cases_with(pair, refusal.on, [(), ("pos_label",), ("decisions",)])
            found[next(case for case in candidates if conflicts(case) == [(frozenset(pair), refusal)])] = pair
    return found


def words(name):
    """A pattern for how a message names a route, a measure or an option."""
    return name if name in MEASURES else (ROUTES | OPTIONS)[name].words


# The guide

GUIDE = Path(__file__).parent.parent / "nbs/guides/19_what_works_with_what.ipynb"
FAMILIES = {
    "fits": FITS,
    "fits that train their own scores": but(FITS, *ON_GIVEN_SCORES, "review"),
    "regressors": REGRESSORS,
    "monitors": MONITORS,
    "any measure but demographic parity and its ratio": but(MEASURES, *PARITY),
    "measures on scores": ON_SCORES,
}


def titles(names):
    """What the guide calls `names`, with a whole family in place of its members."""
    found = []
    for family, members in FAMILIES.items():
        if {*members} <= {*names}:
            found.append(family)
            names = but(names, *members)
    return found + [f"`{name}`" if name in MEASURES else (ROUTES | OPTIONS)[name].title for name in names]


def either(names):
    *others, last = titles(names)
    return f"{', '.join(others)} or {last}" if others else last


def capital(text):
    return text[0].upper() + text[1:]


def condition(refusal):
    where = " in a fit" if refusal.on == FITS else ""
    return where + (f" without `{refusal.unless}`" if refusal.unless else "")


def refused_with(name, others):
    """Which of `others` a name is refused with, in words."""
    by_condition = {}
    for other in others:
        for refusal in entries(frozenset([name, other])):
            if refusal in REFUSED:
                by_condition.setdefault(condition(refusal), []).append(other)
    found = [title + when for when, names in sorted(by_condition.items()) for title in titles(names)]
    return capital(", ".join(found)) if found else "None"


def table(header, rows):
    return "\n".join(f"| {first} | {second} |" for first, second in [header, ("---", "---"), *rows])


def refusals(header, names, others):
    return table(header, [(capital(either([name])), refused_with(name, others)) for name in names])


def reasons(refused):
    lines = [f"{either(each.first)}, with {either(each.second)}{condition(each)}. {each.reason}" for each in refused]
    return "\n".join(f"- {capital(line)}" for line in lines)


def guide_sections():
    on_routes = [each for each in REFUSED if each.first[0] in ROUTES]
    on_measures = [each for each in REFUSED if each.first[0] in MEASURES]
    on_options = [each for each in REFUSED if each.first[0] in OPTIONS]
    *some, last = (f"`{name}`" for name in NETWORK_ARGUMENTS)
    return [
        ["# What works with what", "> Any two things work together, or are refused by a message that names both."],
        [
            "A rule has a *measure*, such as equalized odds, and *options*, such as weights. You test it or keep it by"
            " some *route*, such as an audit or a fit. This page lists the pairs that are refused. The others work."
        ],
        [
            "## The routes",
            "The first three are *audits*, the next two are *monitors*, and the rest are *fits*. An audit or a monitor"
            " trains nothing, so it needs no flow.",
            table(("Route", "How to take it"), [(capital(each.title), each.call) for each in ROUTES.values()]),
        ],
        [
            "## Measures and routes",
            f"The measures from `{ON_SCORES[0]}` down are on scores, and the others are on decisions. A regressor reads"
            " `demographic_parity` as `score_parity`.",
            refusals(("Measure", "Routes that refuse it"), MEASURES, ROUTES),
        ],
        [
            "## Options and routes",
            refusals(("Option", "Routes that refuse it"), OPTIONS, ROUTES),
            f"Only a network uses {', '.join(some)} and {last}, so an estimator with any other model refuses them.",
            "A fit that adjusts or retrains may take a [cross-fitted test](../22_spending_rows.ipynb) under any measure"
            " on decisions, with any of these options.",
            "`counts` is for audits and monitors. With `within`, it takes only measures on decisions.",
            "The stages of a process take no `--target`, `--selection-rate`, `--top-k` or `--probability`.",
            "`exposure` is for regressors, and for `fit` and `adjust` with a numeric target.",
            "The commands read one column of predictions, so `audit` and `monitor` take several classes by name.",
        ],
        [
            "## Measures and options",
            "A cutoff never changes a measure on scores. It serves the rules on decisions that are tested beside it.",
            refusals(("Measure", "Options that it refuses"), MEASURES, OPTIONS),
        ],
        ["## Why a pair is refused", "### Two options", reasons(on_options)],
        ["### A measure and an option", reasons(on_measures)],
        ["### A route, and a measure or an option", reasons(on_routes)],
        [
            "## How this is checked",
            "The tests try every pair against a plain pandas version of each measure, in `tests/reference.py`. They"
            " require four things:",
            "1. The figure, and each rate that a verdict quotes, agrees with that version.\n"
            "2. No option is ignored.\n"
            "3. The order of rules and rows, the names of classes and groups, and a rule that holds already change"
            " nothing, beyond a fit's randomness.\n"
            '4. A figure beyond its bound is never "met".',
            "A cross-fitted figure is an estimate, so it is checked against that version on a large new table.",
            "The tests and this page come from one list, in `tests/combinations.py`. Run it to rewrite the page.",
        ],
    ]


def guide():
    """The guide's notebook, as text."""
    sources = ["\n\n".join(section).splitlines(keepends=True) for section in guide_sections()]
    cells = [
        {"cell_type": "markdown", "id": f"works{number:03}", "metadata": {}, "source": source}
        for number, source in enumerate(sources)
    ]
    kernel = {"display_name": "python3", "language": "python", "name": "python3"}
    notebook = {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    GUIDE.write_text(guide(), "utf-8")
