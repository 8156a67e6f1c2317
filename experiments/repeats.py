"""Both kinds of error in guessing clusters: repeated people who are missed, and independent rows that are joined.

Each design draws a table with a `group`, a decision `selected` and other columns, and gives the bound to test.
"""

import math
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pandas as pd
from omegaconf import DictConfig

import fairgauss as fg
from fairgauss.evidence.repeats import with_repeats
from fairgauss.metrics.cutoffs import DecisionPolicy
from fairgauss.metrics.question import read_rows

Rng = np.random.Generator
Draw = tuple[pd.DataFrame, float]
OUTSIDE = 1.001  # The true gap over the bound
COST = 4  # Each design gets this many times fewer trials than the profile's


def people(rng: Rng, count: int, rows: int, agreement: float, named: bool = True) -> Draw:
    """The true gap is 0.2, just over the bound. `agreement` is the correlation of one person's decisions."""
    group = np.arange(count) % 2
    mean = 0.3 + 0.2 * group
    strength = 1 / agreement - 1
    rate = rng.beta(mean * strength, (1 - mean) * strength)
    table = pd.DataFrame({"group": group, "selected": rate})
    if named:
        table["customer"] = rng.permutation(count)
    else:
        table[["age", "tenure", "pay"]] = rng.integers([18, 0, 20], [80, 30, 200], (count, 3))
    table = table.loc[table.index.repeat(rng.integers(rows // 2, rows + rows // 2 + 1, count))]
    month = table.groupby(level=0).cumcount()
    return table.assign(selected=rng.random(len(table)) < table.selected, month=month), 0.2 / OUTSIDE


def applicants(rng: Rng, column: str, values: int, sorts_groups: bool, n: int = 3000) -> Draw:
    """Distinct people, with a column that does not bear on the decision. About half of the verdicts are "met"."""
    group = rng.integers(0, 2, n)
    popularity = 1 / np.arange(3, values // 2 + 3)
    value = 2 * rng.choice(values // 2, n, p=popularity / popularity.sum())
    value += group if sorts_groups else rng.integers(0, 2, n)
    table = pd.DataFrame({column: value, "age": rng.integers(18, 70, n), "group": group})
    return table.assign(selected=rng.random(n) < 0.3 + 0.05 * group), 0.08


_adult = cache(fg.load_adult)


def census(rng: Rng, attribute: str, columns: list[str] | None = None, n: int = 4000) -> Draw:
    """Some of Adult's rows, with a decision that its columns settle. The bound is near the tested limit."""
    adult = _adult()
    group = adult[attribute] == adult[attribute].mode()[0]
    selected = (adult["education-num"] >= 10) & (adult.age >= 30) & adult.relationship.isin(["Husband", "Wife"])
    table = adult[columns] if columns else adult.drop(columns=[attribute, "income"])
    table = table.assign(group=group, selected=selected).sample(n, random_state=rng)
    return table, np.ptp(selected.groupby(group).mean()) + 0.02


COARSE = ["age", "education", "education-num", "relationship", "marital-status"]
REPEATED: dict[str, Callable[[Rng], Draw]] = {
    "30 people, 50 rows, correlation 0.3": partial(people, count=30, rows=50, agreement=0.3),
    "30 people, 50 rows, correlation 0.01": partial(people, count=30, rows=50, agreement=0.01),
    "90 people, 50 rows, correlation 0.3": partial(people, count=90, rows=50, agreement=0.3),
    "90 people, 50 rows, correlation 0.01": partial(people, count=90, rows=50, agreement=0.01),
    "300 people, 10 rows, correlation 0.05": partial(people, count=300, rows=10, agreement=0.05),
    "1,000 people, 4 rows, correlation 0.5": partial(people, count=1000, rows=4, agreement=0.5),
    "90 people, 10 rows, no identifier": partial(people, count=90, rows=10, agreement=0.5, named=False),
    "1,000 people, 4 rows, no identifier": partial(people, count=1000, rows=4, agreement=0.5, named=False),
}
INDEPENDENT: dict[str, Callable[[Rng], Draw]] = {
    "First names, each of one group": partial(applicants, column="first_name", values=600, sorts_groups=True),
    "Postcodes, each of one group": partial(applicants, column="postcode", values=120, sorts_groups=True),
    "Dates": partial(applicants, column="date", values=366, sorts_groups=False),
    "Requisitions": partial(applicants, column="requisition_id", values=40, sorts_groups=False),
    "Adult, by sex": partial(census, attribute="sex"),
    "Adult, by race": partial(census, attribute="race"),
    "Adult's five coarse columns, by sex": partial(census, attribute="sex", columns=COARSE),
}


def trial(table: pd.DataFrame, bound: float) -> dict[str, bool]:
    """The verdict with the clusters that an audit would guess, beside the one with none."""
    rows = read_rows(fg.check_attribute(table.group), DecisionPolicy())
    cluster = with_repeats(rows, table.drop(columns=["group", "selected"]), table.selected).cluster
    plain = fg.certify(table.selected, table.group, bound=bound).status
    status = plain if cluster is None else fg.certify(table.selected, table.group, bound=bound, clusters=cluster).status
    return {
        "guessed": cluster is not None,
        "met": status == "met",
        "met_with_none": plain == "met",
        "differs": status != plain,
    }


def counts(design: Callable[[Rng], Draw], trials: int) -> pd.Series:
    rng = np.random.default_rng(0)
    return pd.DataFrame([trial(*design(rng)) for _ in range(trials)]).sum()


def run(config: DictConfig) -> dict[str, pd.DataFrame]:
    trials = math.ceil(config.profile.trials / COST)
    rows = [
        {"kind": kind, "case": name, "trials": trials, **counts(design, trials)}
        for kind, designs in {"repeated": REPEATED, "independent": INDEPENDENT}.items()
        for name, design in designs.items()
    ]
    return {"repeats": pd.DataFrame(rows)}
