"""Every measure, written slowly and plainly in pandas. It imports nothing from fairgauss, so that it can check it."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd


class Measured(NamedTuple):
    """A measure in one grouping of the rows."""

    figure: float
    quotable: dict  # The rates that a verdict may quote, each by group: those that give the figure


# From predictions to decisions


def select(rows, threshold=0.5, selection_rate=None, top_k=None, lists=None, lower_is_better=False):
    """Which rows the cutoff selects, by their `score`."""
    merit = -rows.score if lower_is_better else rows.score
    if top_k is not None:
        return merit.groupby(rows[lists]).rank(ascending=False) <= top_k
    if selection_rate is not None:
        share = rows.w.groupby(merit).sum().sort_index(ascending=False).cumsum() / rows.w.sum()
        return merit >= (share - selection_rate).abs().idxmin()
    return rows.score < threshold if lower_is_better else rows.score >= threshold


def read(table, scores, decisions, sample_weight=None, pos_label=None, **cutoff):
    """The rows with a weight `w`, a `label` and a `decision`, and their scores as a table.

    `scores` is one column for the positive class, or a column for each class, or `None`. Decisions that are not given
    are made from it. With a positive class, labels and decisions are true or false; otherwise they are classes.
    """
    rows = table.assign(w=table[sample_weight] if sample_weight else 1.0)
    positive = 1 if pos_label is None and rows.y.nunique() == 2 else pos_label
    if scores is None:
        scores = (decisions == positive).astype(float)
    if scores.ndim == 2:
        if decisions is None and not cutoff:
            decisions = scores.idxmax(axis=1)
        if positive is not None:
            scores = scores[positive]
    if decisions is None:
        rows["decision"] = select(rows.assign(score=scores), **cutoff)
    else:
        rows["decision"] = decisions if positive is None else decisions == positive
    rows["label"] = rows.y if positive is None else rows.y == positive
    return rows, pd.DataFrame(scores)


# Each rate is the mean of some values, among some rows


def selection_rates(rows, scores):
    if rows.decision.dtype == bool:
        return {"selection rate": (rows.decision, True)}
    return {f"rate of {each}": (rows.decision == each, True) for each in rows.label.unique()}


def true_positive_rates(rows, scores):
    if rows.decision.dtype == bool:
        return {"true-positive rate": (rows.decision, rows.label)}
    return {f"recall of {each}": (rows.decision == each, rows.label == each) for each in rows.label.unique()}


def false_positive_rate(rows, scores):
    return {"false-positive rate": (rows.decision, ~rows.label)}


def odds(rows, scores):
    if rows.decision.dtype == bool:
        return true_positive_rates(rows, scores) | false_positive_rate(rows, scores)
    classes = rows.label.unique()
    return {f"rate of {d} among {y}": (rows.decision == d, rows.label == y) for d in classes for y in classes}


def precision(rows, scores):
    return {"precision": (rows.label, rows.decision)}


def error_rate(rows, scores):
    return {"error rate": (rows.decision != rows.label, True)}


def mean(rows, scores):
    return {f"mean of {name}": (scores[name], True) for name in scores}


def mean_error(rows, scores):
    return {"mean absolute error": ((scores.iloc[:, 0] - rows.y).abs(), True)}


def shared_strata(rows, among, groups, within):
    """The strata that hold all of `groups`, among some rows."""
    counted = rows[(rows.w * among > 0) & rows.g.isin(groups)]
    held = counted.groupby(within).g.nunique()
    return held.index[held == len(groups)]


def rate_by_group(rows, values, among, within=None, groups=None):
    """Each group's weighted mean of `values`.

    With strata, `groups` are compared in the strata that hold them all. Each is given the mix of all the rows there.
    """
    w = rows.w * among
    if within is None:
        return ((w * values).groupby(rows.g).sum() / w.groupby(rows.g).sum()).dropna()
    shared = shared_strata(rows, among, groups, within)
    cells = [rows.g, rows[within]]
    rates = ((w * values).groupby(cells).sum() / w.groupby(cells).sum()).unstack().loc[list(groups), shared]
    mix = w.groupby(rows[within]).sum()[shared]
    return rates @ (mix / mix.sum()) if len(shared) else pd.Series()


def pairs_of(judged, reference):
    return [pair for pair in combinations(judged, 2) if reference is None or reference in pair]


# How the groups' rates are compared


def gap(rates, reference):
    return rates.max() - rates.min() if reference is None else (rates - rates[reference]).abs().max()


def ratio(rates, reference):
    over = rates.max() if reference is None else rates[reference]
    others = rates if reference is None else rates.drop(reference)
    return others.min() / over if over else 1.0


def lowest(rates, reference):
    return rates.min()


# Measures of whole distributions


def ks_distance(rows, score, judged, reference, within):
    """The largest difference between two groups in the share of rows with a score up to any value."""
    rows = rows.assign(stratum=rows[within] if within else 0, score=score)
    distances = []
    for first, second in pairs_of(judged, reference):
        kept = rows[rows.stratum.isin(shared_strata(rows, True, [first, second], "stratum"))]
        cell = kept.groupby(["g", "stratum"]).w.transform("sum")
        mass = kept.w / cell * kept.groupby("stratum").w.transform("sum") / kept.w.sum()
        cdf = mass.groupby([kept.score, kept.g]).sum().unstack(fill_value=0).sort_index().cumsum()
        distances.append((cdf[first] - cdf[second]).abs().max())
    return max(distances)


def distance_correlation(rows, score, judged, reference, within):
    """Székely's distance correlation, where rows of different groups are at a distance of 1."""
    kept = rows.g.isin(judged)
    w = (rows.w[kept] / rows.w[kept].sum()).to_numpy()
    z = score[kept].to_numpy(float)
    group = pd.factorize(rows.g[kept])[0]

    def centred(distance):
        means = distance @ w
        return distance - means[:, None] - means + w @ means

    a = centred(abs(z[:, None] - z))
    b = centred((group[:, None] != group).astype(float))
    scale = np.sqrt((w @ a**2 @ w) * (w @ b**2 @ w))
    return np.sqrt(max(w @ (a * b) @ w, 0) / scale) if np.ptp(z) else 0.0


RATES = {
    "demographic_parity": (selection_rates, gap),
    "demographic_parity_ratio": (selection_rates, ratio),
    "equalized_odds": (odds, gap),
    "equal_opportunity": (true_positive_rates, gap),
    "equal_opportunity_ratio": (true_positive_rates, ratio),
    "false_positive_rate_parity": (false_positive_rate, gap),
    "precision_parity": (precision, gap),
    "error_rate_parity": (error_rate, gap),
    "recall_floor": (true_positive_rates, lowest),
    "mean_ratio": (mean, ratio),
    "mean_error_parity": (mean_error, gap),
}
ON_OUTCOMES = [name for name, (terms, _) in RATES.items() if terms not in (selection_rates, mean)]
DISTRIBUTIONS = {"score_parity": ks_distance, "distance_correlation": distance_correlation}


def is_floor(measure):
    """Whether the bound is a least value."""
    return measure in RATES and RATES[measure][1] is not gap


def worst(measure, figures):
    return min(figures) if is_floor(measure) else max(figures)


def is_beyond(measure, figure, bound):
    return figure < bound if is_floor(measure) else figure > bound


def measure_groups(measure, rows, scores, reference=None, min_group_size=None, within=None):
    """A measure between the groups in the column `g`."""
    sizes = rows.g.value_counts()
    judged = sizes.index[sizes >= (min_group_size or 0)]
    terms, compare = RATES.get(measure, (mean, None))
    rates = [
        (name, rate_by_group(rows, *each, within, groups).filter(groups))
        for name, each in terms(rows, scores).items()
        for groups in (pairs_of(judged, reference) if within else [judged])
    ]
    if measure in DISTRIBUTIONS:
        figure = max(DISTRIBUTIONS[measure](rows, scores[name], judged, reference, within) for name in scores)
        return Measured(figure, dict(rates))
    figures = [(compare(each, reference), name, each) for name, each in rates if len(each)]
    figure = worst(measure, [each[0] for each in figures])
    return Measured(figure, {name: each for own, name, each in figures if np.isclose(own, figure)})


def measure_probabilities(measure, rows, probabilities, reference=None, min_group_size=None):
    """The weighted estimate: each row counts in each group, by its probability of being in it."""
    judged = [name for name in probabilities if rows[name].sum() >= (min_group_size or 0)]
    w = rows[judged].mul(rows.w, axis=0)
    rates = w.mul(rows.decision, axis=0).sum() / w.sum()
    return Measured(RATES[measure][1](rates, reference), {"selection rate": rates})


def judge(
    measure,
    table,
    scores=None,
    decisions=None,
    attribute=("group",),
    reference=None,
    min_group_size=None,
    within=None,
    probabilities=None,
    **reading,
):
    """A rule's measure in each grouping: the intersections of its columns, and each alone.

    `reference` gives a group for each column. The result is keyed by the grouping's columns.
    """
    rows, scores = read(table, scores, decisions, **reading)
    if measure in ON_OUTCOMES and "has_outcome" in rows:
        rows, scores = rows[rows.has_outcome], scores[rows.has_outcome]
    if probabilities:
        named = reference and reference["group"]
        return {("group",): measure_probabilities(measure, rows, probabilities, named, min_group_size)}
    found = {}
    for columns in dict.fromkeys([tuple(attribute), *((name,) for name in attribute)]):
        first, *others = (rows[name] for name in columns)
        grouped = rows.assign(g=first.str.cat(others, sep=" ") if others else first)
        named = reference and " ".join(reference[name] for name in columns)
        found[columns] = measure_groups(measure, grouped, scores, named, min_group_size, within)
    return found
