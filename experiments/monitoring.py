"""How often a monitor raises a false alarm or says "met" wrongly, and how soon it notices a fall."""

from typing import Any

import numpy as np
import pandas as pd
from omegaconf import DictConfig

from fairgauss.data.checks import Array
from fairgauss.evidence.e_values import PairCounts, alarm_bets, log_wealth, pooled_evidence
from fairgauss.evidence.measures import GAP, RATIO, Comparison

PERIODS = 60
LEVEL = np.log(20)
Rng = np.random.Generator
ON_THE_BOUND = {  # The comparison, its bound, each group's rate, and the first group's share of the rows
    "Ratio of 0.8": (RATIO, 0.8, (0.4, 0.32), 0.5),
    "Gap of 0.05": (GAP, 0.05, (0.4, 0.35), 0.5),
    "Ratio of 0.8, rare decisions and a small group": (RATIO, 0.8, (0.04, 0.05), 0.1),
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


def run(config: DictConfig) -> dict[str, pd.DataFrame]:
    trials = config.profile.trials
    rows = [_on_the_bound(name, size, trials) for name in ON_THE_BOUND for size in (1000, 50)]
    rows += [
        {"case": f"Alarm, for a fall after period {before}"} | _delay(before, 0.65, 0, trials) for before in (1, 12, 48)
    ]
    rows += [{"case": f"Met, for a ratio of {ratio}"} | _delay(0, ratio, 1, trials) for ratio in (1, 0.9)]
    return {"monitoring": pd.DataFrame(rows)}
