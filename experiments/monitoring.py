"""How often a monitor raises a false alarm or says "met" wrongly, how soon it notices a fall, and its status."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from omegaconf import DictConfig

from fairgauss.data.checks import Array
from fairgauss.evidence.e_values import PairCounts, alarm_bets, log_wealth, pooled_evidence
from fairgauss.evidence.measures import GAP, RATIO, Comparison
from fairgauss.evidence.period_counts import Settings
from fairgauss.evidence.rules import Rule
from fairgauss.evidence.sequential import follow

PERIODS = 60
LEVEL = np.log(20)
Rng = np.random.Generator
ON_THE_BOUND = {  # The comparison, its bound, each group's rate, and the first group's share of the rows
    "Ratio of 0.8": (RATIO, 0.8, (0.4, 0.32), 0.5),
    "Gap of 0.05": (GAP, 0.05, (0.4, 0.35), 0.5),
    "Ratio of 0.8, rare decisions and a small group": (RATIO, 0.8, (0.04, 0.05), 0.1),
}
HISTORIES: dict[str, Callable[[Rng], Array]] = {  # The true ratio in each month so far
    "Steady at 0.9, in a month of its second year": lambda rng: np.full(rng.integers(13, 25), 0.9),
    "Steady at 0.9, in a month of its third to fifth": lambda rng: np.full(rng.integers(25, 61), 0.9),
    "24 months at 1, then 12 at 0.75": lambda _: np.repeat([1, 0.75], [24, 12]),
    "24 months at 1, then 12 at 0.79": lambda _: np.repeat([1, 0.79], [24, 12]),
}


def _counts(rng: Rng, rates: Array, rows: int, share: float) -> PairCounts:
    """Both ordered pairs of two groups, given their rates in each period."""
    first = rng.binomial(rows, share, len(rates))
    n = np.c_[first, rows - first]
    hits = rng.binomial(n, rates)
    return PairCounts(hits, n, hits[:, ::-1], n[:, ::-1])


def _looks(counts: PairCounts, comparison: Comparison, bound: float) -> tuple[Array, Array]:
    """After each period, whether the alarm is up, and whether the pooled limit is within the bound."""
    line = comparison.line(bound)
    _, evidence = log_wealth(alarm_bets(counts, *line), np.full(counts.n_a.shape, True))
    return evidence >= LEVEL, pooled_evidence(counts, *line).min(axis=1) >= LEVEL


def _on_the_bound(name: str, rows: int, trials: int) -> dict[str, Any]:
    comparison, bound, rates, share = ON_THE_BOUND[name]
    rng = np.random.default_rng(0)
    runs = [_looks(_counts(rng, np.tile(rates, (PERIODS, 1)), rows, share), comparison, bound) for _ in range(trials)]
    alarm, met = np.any(runs, axis=2).mean(axis=0)
    return {"case": name, "rows": rows, "trials": trials, "alarm": alarm, "met": met}


def _delay(before: int, ratio: float, which: int, trials: int) -> dict[str, float]:
    """Periods until the alarm (0) or "met" (1), once a ratio of 0.85 has become `ratio`."""
    rng = np.random.default_rng(0)
    rates = 0.4 * np.c_[np.ones(before + PERIODS), np.where(np.arange(before + PERIODS) < before, 0.85, ratio)]
    seen = [_looks(_counts(rng, rates, 1000, 0.5), RATIO, 0.8)[which][before:] for _ in range(trials)]
    delays = [np.argmax(np.r_[each, True]) + 1 for each in seen]
    return {
        "rows": 1000,
        "trials": trials,
        "median": float(np.median(delays)),
        "nine_in_ten": float(np.quantile(delays, 0.9)),
    }


def _status(rng: Rng, ratios: Array) -> str:
    """The whole monitor's status, doubts included, after periods of 1,000 rows of which about 40% are selected."""
    rates = 0.8 * np.c_[np.ones_like(ratios), ratios] / (1 + ratios[:, None])
    hits, n, *_ = _counts(rng, rates, 1000, 0.5)
    cells = pd.MultiIndex.from_product([range(len(ratios)), ["a", "b"], [0, 1]], names=["period", "group", "decision"])
    counts = cells.to_frame(index=False).assign(attribute="group", label=0, n=np.stack([n - hits, hits], -1).ravel())
    [finding] = follow(Settings([Rule("group", 0.8, "demographic_parity_ratio")]), counts).findings
    return finding.status


def _statuses(name: str, trials: int) -> dict[str, Any]:
    """Each trial is a new monitor, seen in one month, so the trials are independent."""
    rng = np.random.default_rng(0)
    statuses = pd.Series([_status(rng, HISTORIES[name](rng)) for _ in range(trials)])
    shares = {f"is_{status}": (statuses == status).mean() for status in ("met", "undecided", "not_met")}
    return {"case": name, "rows": 1000, "trials": trials} | shares


def run(config: DictConfig) -> dict[str, pd.DataFrame]:
    trials = config.profile.trials
    rows = [_on_the_bound(name, size, trials) for name in ON_THE_BOUND for size in (1000, 50)]
    rows += [
        {"case": f"Alarm, for a fall after period {before}"} | _delay(before, 0.65, 0, trials) for before in (1, 12, 48)
    ]
    rows += [{"case": f"Met, for a ratio of {ratio}"} | _delay(0, ratio, 1, trials) for ratio in (1, 0.9)]
    rows += [_statuses(name, max(trials // 10, 1)) for name in HISTORIES]
    return {"monitoring": pd.DataFrame(rows)}
