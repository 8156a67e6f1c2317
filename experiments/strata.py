"""How often a rule within strata, or on the top of each list, is wrongly "met" or wrongly doubted."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from omegaconf import DictConfig

import fairgauss as fg
from fairgauss.data.checks import Array
from fairgauss.evidence.opposite_gaps import break_together
from fairgauss.evidence.rules import RuleTest
from fairgauss.evidence.strata import Strata

Rng = np.random.Generator
Trial = Callable[[Rng], bool]
GAP = "demographic_parity"
RATIO = "demographic_parity_ratio"


def _within(selected: Array, q: Array, job: Array, bound: float, constraint: str) -> fg.Certificate:
    return fg.certify(selected, {"q": q, "job": job}, rules=[fg.Rule("q", bound, constraint, within="job")])


def opposite_gaps(rng: Rng, rates: tuple[float, float], bound: float, constraint: str) -> bool:
    """40 strata of 200 rows, which favour each group in turn."""
    job = np.arange(8000) // 200
    q = rng.integers(2, size=8000)
    selected = rng.random(8000) < np.where(q == job % 2, *rates)
    return _within(selected, q, job, bound, constraint).status == "met"


def missing_groups(rng: Rng) -> bool:
    """Each of six strata lacks one of three groups. The first group is 0.1001 under the second, wherever they meet."""
    job = np.arange(6000) // 1000
    q = (job + rng.integers(2, size=6000)) % 3
    selected = rng.random(6000) < 0.2 + 0.05 * job + np.array([0, 0.1001, 0.05])[q]
    return _within(selected, q, job, 0.1, GAP).status == "met"


def any_doubt(rng: Rng) -> bool:
    """50 fair strata of 20 rows."""
    job = np.arange(1000) // 20
    selected = rng.random(1000) < rng.uniform(0.1, 0.5, 50)[job]
    return bool(_within(selected, rng.integers(2, size=1000), job, 0.05, GAP).findings[0].doubts)


def joint_doubt(
    rng: Rng,
    size: int = 20,
    rate: float = 0.3,
    shares: tuple[float, ...] = (0.5, 0.5),
    constraint: str = GAP,
    is_weighted: bool = False,
    copies: int = 1,
) -> bool:
    """200 fair strata. The bound allows next to nothing, which makes a false doubt as likely as it can be."""
    n = 200 * size
    person = np.arange(n).repeat(copies)
    q = rng.choice(len(shares), n, p=shares)[person]
    rule = fg.Rule(None, 0.999 if "ratio" in constraint else 0.001, constraint)
    z = (rng.random(n) < rate if rule.measure.on_decisions else rng.lognormal(size=n))[person]
    weight = rng.lognormal(0, 0.7, len(q)) if is_weighted else None
    rows = fg.ScoredRows(None, z[:, None], fg.check_attribute(q), weight, person if copies > 1 else None)
    return break_together(RuleTest(rule, 0.95), Strata(rule.measure, rows, person // size, np.arange(len(shares))))


def applicants(
    rng: Rng, sizes: Array, shares: Any = 0.5, shift: float = -0.08, spread: float = 1.0, copies: int = 1
) -> pd.DataFrame:
    """Lists of these `sizes`, with these `shares` of a group whose scores have their own `shift` and `spread`.

    With no `shares`, the groups take turns. With `copies`, a person is in that many lists, with much the same score.
    """
    opening = np.repeat(np.arange(len(sizes)), sizes)
    n = len(opening)
    person = rng.permutation(n) // copies
    q = np.arange(n) % 2 if shares is None else rng.random(n)[person] < np.broadcast_to(shares, len(sizes))[opening]
    score = rng.normal(size=n)[person] + 0.2 * rng.normal(size=n)
    return pd.DataFrame(
        {"score": np.where(q, shift + spread * score, score), "q": q, "list": opening, "person": person}
    )


def _certify_lists(table: pd.DataFrame, top_k: int, bound: float, constraint: str) -> fg.Certificate:
    rule: dict[str, Any] = {"bound": bound, "constraint": constraint}
    return fg.certify(table.score, table.q, top_k=top_k, lists=table.list, clusters=table.person, **rule)


def on_the_bound(top_k: int, constraint: str, draws: int, **design: Any) -> Trial:
    """A trial whose bound is the true figure, which is taken from `draws` other samples."""
    rng = np.random.default_rng(1)
    counts = np.zeros(4)
    for _ in range(draws):
        table = applicants(rng, **design)
        selected = table.score.groupby(table.list).rank(ascending=False) <= top_k
        counts += np.bincount(2 * table.q + selected, minlength=4)
    low, high = sorted(counts[1::2] / (counts[::2] + counts[1::2]))
    truth = low / high if constraint == RATIO else high - low
    return lambda rng: _certify_lists(applicants(rng, **design), top_k, truth, constraint).status == "met"


def is_right(rng: Rng, status: str, top_k: int, **design: Any) -> bool:
    return _certify_lists(applicants(rng, **design), top_k, 0.8, RATIO).status == status


WRONG_IN_STRATA: dict[str, Trial] = {
    "40 strata of 200, with opposite gaps of 0.10; bound 0.05": partial(
        opposite_gaps, rates=(0.45, 0.55), bound=0.05, constraint=GAP
    ),
    "40 strata of 200, with opposite ratios of 0.64; bound 0.8": partial(
        opposite_gaps, rates=(0.256, 0.4), bound=0.8, constraint=RATIO
    ),
    "Strata that each lack a group, on the bound": missing_groups,
}
LISTS: dict[str, dict[str, Any]] = {
    "5 lists of 1,000": {"top_k": 200, "constraint": RATIO, "sizes": np.full(5, 1000), "shift": -0.2},
    "500 lists of 10": {"top_k": 2, "constraint": RATIO, "sizes": np.full(500, 10), "shift": -0.2},
    "1,000 lists of one from each group": {
        "top_k": 1,
        "constraint": GAP,
        "sizes": np.full(1000, 2),
        "shares": None,
        "shift": -0.2,
    },
    "5 lists that differ in size and mix": {
        "top_k": 150,
        "constraint": RATIO,
        "sizes": np.arange(1, 6) * 350,
        "shares": np.linspace(0.35, 0.65, 5),
    },
    "200 lists that differ in size and mix": {
        "top_k": 3,
        "constraint": GAP,
        "sizes": np.repeat([6, 40], 100),
        "shares": np.repeat([0.2, 0.8], 100),
    },
    "3 lists, with a group crowded at the cutoff": {
        "top_k": 500,
        "constraint": GAP,
        "sizes": np.full(3, 1000),
        "shares": 0.15,
        "spread": 0.05,
        "shift": -0.05,
    },
    "100 lists, with each person in four": {
        "top_k": 10,
        "constraint": RATIO,
        "sizes": np.full(100, 40),
        "shift": -0.25,
        "copies": 4,
    },
}
FALSE_DOUBTS: dict[str, Trial] = {
    "Strata of 20": joint_doubt,
    "Strata of 4": partial(joint_doubt, size=4),
    "A rate of 0.05, and a group of a tenth": partial(joint_doubt, rate=0.05, shares=(0.9, 0.1)),
    "A ratio, among five groups": partial(joint_doubt, shares=(0.5, 0.2, 0.15, 0.1, 0.05), constraint=RATIO),
    "Weights": partial(joint_doubt, is_weighted=True),
    "Three rows for each person": partial(joint_doubt, size=10, copies=3),
    "A ratio of skewed amounts": partial(joint_doubt, shares=(0.8, 0.2), constraint="mean_ratio"),
    "Score parity": partial(joint_doubt, constraint="score_parity"),
}
POWER: dict[str, Trial] = {
    '5 lists of 1,000, at a ratio of 0.29: "not met"': partial(
        is_right, status="not_met", top_k=100, sizes=np.full(5, 1000), shift=-0.72
    ),
    '30 lists of 500, at a ratio of 1: "met"': partial(
        is_right, status="met", top_k=50, sizes=np.full(30, 500), shift=0
    ),
}


def count(trial: Trial, trials: int) -> int:
    rng = np.random.default_rng(0)
    return sum(trial(rng) for _ in range(trials))


def run(config: DictConfig) -> dict[str, pd.DataFrame]:
    many = config.profile.trials // 2
    few = math.ceil(config.profile.trials / 8)  # for the designs that are slow, or far from 5%
    plan = [("wrong", case, trial, few) for case, trial in WRONG_IN_STRATA.items()]
    plan += [("wrong", case, on_the_bound(draws=many, **design), many) for case, design in LISTS.items()]
    plan += [("doubt", case, trial, many) for case, trial in FALSE_DOUBTS.items()]
    plan += [("doubt", "Any doubt, in 50 strata of 20; bound 0.05", any_doubt, few)]
    plan += [("power", case, trial, few) for case, trial in POWER.items()]
    rows = [{"kind": kind, "case": case, "trials": n, "count": count(trial, n)} for kind, case, trial, n in plan]
    return {"strata": pd.DataFrame(rows)}
