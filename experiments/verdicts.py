"""How often the verdict is "met", in simulations whose truth is known.

Each case draws one sample and returns whether it was met. Unless it measures power, its truth is just outside
the bound, so every "met" is wrong.
"""

import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from omegaconf import DictConfig
from scipy.optimize import brentq
from scipy.special import expit, logit
from scipy.stats import norm

import fairgauss as fg
from experiments.learners import Leaning
from fairgauss.data.attributes import check_attribute
from fairgauss.data.checks import Array
from fairgauss.embeddings.leak_search import HELD_OUT_SHARE, held_out_leak_test, search_leak

Rng = np.random.Generator
RATIO = "demographic_parity_ratio"
OUTSIDE = 1.001  # The truth over a ceiling, or a floor over the truth
COST = {"fit": 4, "leak": 20}  # The slow kinds of case get this many times fewer trials


def _met(*arrays: Any, **rule: Any) -> bool:
    return fg.certify(*arrays, **rule).status == "met"


def rates(rng: Rng, true: list[float], size: int, **rule: Any) -> bool:
    q = np.arange(len(true)).repeat(size)
    return _met(rng.random(len(q)) < np.array(true)[q], q, **rule)


def true_positive_rates(rng: Rng, **rule: Any) -> bool:
    q, y = rng.integers(0, 2, (2, 2000))
    chance = np.where(y == 1, np.where(q == 1, 0.8, 0.64), 0.2)
    return _met(rng.random(2000) < chance, q, y_true=y, **rule)


def top_share(rng: Rng, estimated: bool) -> bool:
    """A fifth of the rows are in a group that crowds round the cutoff, which is the hard case."""
    q = rng.random(3000) < 0.2
    score = np.where(q, rng.normal(0.38, 0.1, 3000), rng.standard_normal(3000))
    cutoff = brentq(lambda c: 0.8 * norm.sf(c) + 0.2 * norm.sf(c, 0.38, 0.1) - 0.3, -3, 3)
    bound = OUTSIDE * norm.sf(cutoff, 0.38, 0.1) / norm.sf(cutoff)
    if estimated:
        return _met(score, q, bound=bound, constraint=RATIO, selection_rate=0.3)
    return _met(score, q, bound=bound, constraint=RATIO, threshold=np.quantile(score, 0.7))


def weights(rng: Rng) -> bool:
    """A tenth of the rows have nine times the weight, and hold all of the gap."""
    q = rng.integers(0, 2, 3000)
    heavy = rng.random(3000) < 0.1
    decided = rng.random(3000) < np.where(heavy & (q == 1), 0.5, 0.3)
    return _met(decided, q, bound=0.1 / OUTSIDE, sample_weight=np.where(heavy, 9, 1))


def clusters(rng: Rng, declared: bool) -> bool:
    """Each of 400 people has 1 to 19 rows, and a rate of their own."""
    person = np.arange(400).repeat(rng.integers(1, 20, 400))
    q = np.arange(400) % 2
    mean = np.where(q == 1, 0.4, 0.3)
    decided = rng.random(len(person)) < rng.beta(mean, 1 - mean)[person]
    return _met(decided, q[person], bound=0.1 / OUTSIDE, clusters=person if declared else None)


def rivals(rng: Rng) -> bool:
    """Each post has one applicant from either group, and takes exactly one."""
    first = rng.random(1000) < 0.55
    post = np.tile(np.arange(1000), 2)
    return _met(np.r_[first, ~first], np.arange(2).repeat(1000), bound=0.1 / OUTSIDE, clusters=post)


def rare_large_people(rng: Rng, constraint: str = "demographic_parity") -> bool:
    """Of 200 people in each group, 1% have 40 rows. In one group those are always selected."""
    size = np.where(rng.random(400) < 0.01, 40, 1)
    person = np.arange(400).repeat(size)
    q = person % 2
    decided = rng.random(len(person)) < np.where((size[person] == 40) & (q == 1), 1, 0.3)
    gap = 0.7 * 0.4 / 1.39
    return _met(decided, q, bound=gap / OUTSIDE, constraint=constraint, clusters=person)


def branches(rng: Rng) -> bool:
    """There are 35 branches of 200 rows, and one in 15 selects all of one group and none of the other."""
    branch = np.arange(35).repeat(200)
    q = np.arange(7000) % 2
    decided = np.where((rng.random(35) < 1 / 15)[branch], q == 1, rng.random(7000) < 0.3)
    return _met(decided, q, bound=1 / 15 / OUTSIDE, clusters=branch)


def rare_full_clusters(rng: Rng) -> bool:
    """Each group has 40 clusters of 50 rows, at a rate of 0.1. In one group, 5% have a rate of 1."""
    cluster = np.arange(80).repeat(50)
    rate = np.where((rng.random(80) < 0.05) & (np.arange(80) % 2 == 1), 1, 0.1)
    return _met(rng.random(4000) < rate[cluster], cluster % 2, bound=0.045 / OUTSIDE, clusters=cluster)


def rare_correlation(rng: Rng) -> bool:
    """The rates are 0.06 in 60 rows and 0.005 in 2,940. For two flags, distance correlation is Pearson's."""
    q = np.arange(3000) < 60
    overall = 0.02 * 0.06 + 0.98 * 0.005
    true = 0.055 * math.sqrt(0.02 * 0.98 / (overall * (1 - overall)))
    decided = rng.random(3000) < np.where(q, 0.06, 0.005)
    return _met(decided, q, bound=true / OUTSIDE, constraint="distance_correlation")


def equal_people(rng: Rng, agreement: float) -> bool:
    """Two groups of 1,000 people have 1 to 9 rows each. `agreement` is the correlation of one person's rows."""
    person = np.arange(2000).repeat(rng.integers(1, 10, 2000))
    strength = 1 / agreement - 1
    rate = rng.beta(0.3 * strength, 0.7 * strength, 2000)
    return _met(rng.random(len(person)) < rate[person], person % 2, bound=0.05, clusters=person)


def several_rules(rng: Rng) -> bool:
    """Two rules hold with room to spare, which is the hard case, and the third is just broken."""
    people = pd.DataFrame(rng.integers(0, 2, (4000, 3)), columns=["sex", "race", "age"])
    decided = rng.random(4000) < np.where(people.sex == 1, 0.35, 0.3)
    rules = [fg.Rule("race", 0.6, RATIO), fg.Rule("age", 0.15), fg.Rule("sex", 0.05 / OUTSIDE)]
    return _met(decided, people, rules=rules)


def scores(rng: Rng) -> bool:
    q = rng.integers(0, 2, 2000)
    return _met(rng.normal(q / 4), q, bound=(2 * norm.cdf(1 / 8) - 1) / OUTSIDE, constraint="score_parity")


def quantity(rng: Rng, r: float = 0.15) -> bool:
    """The distance correlation of a normal pair is in Székely, Rizzo and Bakirov (2007), theorem 7."""
    covariance = r * np.arcsin(r) + np.sqrt(1 - r**2) - r * np.arcsin(r / 2) - np.sqrt(4 - r**2) + 1
    true = np.sqrt(covariance / (1 + np.pi / 3 - np.sqrt(3)))
    z, age = rng.multivariate_normal([0, 0], [[1, r], [r, 1]], 3000).T
    return _met(z, age, bound=true / OUTSIDE, constraint="distance_correlation")


def _true_rates(lean: float, threshold: float) -> Array:
    """Each group's rate under `Score(lean)`, when the second feature has the means -1 and 1."""
    return norm.sf(logit(threshold), np.array([-lean, lean]), np.hypot(1, lean))


def _leans_for_gaps(*gaps: float) -> Array:
    return np.array([brentq(lambda lean, gap=gap: np.ptp(_true_rates(lean, 0.5)) - gap, 0, 5) for gap in gaps])


def _leans_for_ratios(*ratios: float) -> Array:
    """The leans that give these ratios when 30% are selected."""
    lower_rates = 0.6 * np.array(ratios) / (1 + np.array(ratios))
    shift = (norm.ppf(0.6 - lower_rates) - norm.ppf(lower_rates)) / 2
    return shift / np.sqrt(1 - shift**2)


def whole_fit(rng: Rng, leans: Array, bound: float, **rule: Any) -> bool:
    """Whether a fit says "met" of a model that truly breaks its bound."""
    q = rng.integers(0, 2, 6000)
    X = np.c_[rng.standard_normal(6000), rng.normal(2 * q - 1)]
    y = rng.random(6000) < expit(2 * X.sum(axis=1))
    learner = Leaning(leans)
    model = fg.FairClassifier(bound, model=learner, certificate_fraction=0.2, verbose=False, **rule)
    model.set_params(random_state=int(rng.integers(2**31)))
    certificate = model.fit(X, y, sensitive_features=q).certificate_
    if certificate.status != "met":
        return False
    low, high = _true_rates(model.model_.lean, model.threshold_)
    return bool(low / high < bound if certificate.is_floor else high - low > bound)


def fitted_scores(rng: Rng, bound: float) -> bool:
    """A column of scores whose true gap is just over the bound. It is first tested unchanged, on all its rows."""
    [lean] = _leans_for_gaps(bound * OUTSIDE)

    def draw(n: int) -> tuple[pd.DataFrame, Array]:
        q = rng.integers(0, 2, n)
        return pd.DataFrame({"score": expit(rng.standard_normal(n) + lean * rng.normal(2 * q - 1))}), q

    X, q = draw(6000)
    model = fg.FairClassifier(bound, model=fg.ScoreColumn("score"), use_attribute=True, verbose=False)
    model.set_params(random_state=int(rng.integers(2**31))).fit(X, sensitive_features=q)
    if model.certificate_.status != "met" or model.mu_ == 0:
        return bool(model.certificate_.status == "met")
    X, q = draw(400_000)
    return fg.demographic_parity_difference(model.predict(X, sensitive_features=q), q) > bound


def error_rates(rng: Rng, constraint: str, bound: float) -> bool:
    """Half of the rows are positive. Recall is 0.64 or 0.8, and the false-positive rate 0.1 or 0.2."""
    q, y = rng.integers(0, 2, (2, 2000))
    chance = np.array([[0.1, 0.64], [0.2, 0.8]])[q, y]
    return _met(rng.random(2000) < chance, q, y_true=y, constraint=constraint, bound=bound)


def amounts(rng: Rng, constraint: str, bound: float, tail: float = 1.0) -> bool:
    """Log-normal amounts, whose means are 1 and 1.25. Against outcomes of 0, those are the errors too."""
    q = rng.integers(0, 2, 2000)
    amount = rng.lognormal(-(tail**2) / 2, tail, 2000) * (1 + q / 4)
    return _met(amount, q, y_true=np.zeros(2000), constraint=constraint, bound=bound)


def strata(rng: Rng) -> bool:
    """The groups apply for different jobs, whose gaps of 0.02, 0.1 and 0.18 pool to 0.1."""
    job = rng.integers(0, 3, 3000)
    q = (rng.random(3000) < 0.8 - 0.3 * job).astype(int)
    selected = rng.random(3000) < 0.3 + 0.1 * job + q * (0.02 + 0.08 * job)
    return _met(selected, {"q": q, "job": job}, rules=[fg.Rule("q", 0.1 / OUTSIDE, within="job")])


def probable_groups(rng: Rng, assume: str | None) -> bool:
    """The true gap is 0.1. Without an assumption the groups are all but known, so the range is at its narrowest."""
    vagueness = 0.3 if assume else 0.002
    p = rng.beta(vagueness, vagueness, 4000)
    q = rng.random(4000) < p
    lean = (p - 0.5) / 0.625 if assume == "weighted" else q  # E[p | q] differs by 0.625 between the groups
    groups = fg.GroupProbabilities({"a": 1 - p, "b": p}, assume)
    return _met(rng.random(4000) < 0.3 + 0.1 * lean, groups, bound=0.1 / OUTSIDE)


def leak_search(rng: Rng, leaks: list[float], bound: float, n: int = 3000) -> bool:
    """Each candidate is Gaussian noise, shifted for one group so that the best possible AUC is its given leak."""
    q = rng.integers(0, 2, n)
    shifts = np.sqrt(2) * norm.ppf(leaks)
    candidates = ((float(candidate), rng.normal(shift * q)[:, None]) for candidate, shift in enumerate(shifts))
    held = np.arange(int(HELD_OUT_SHARE * n))
    leak_test = held_out_leak_test(check_attribute(q), held, int(rng.integers(2**30)), len(leaks))
    with warnings.catch_warnings(action="ignore"):
        search, _ = search_leak(candidates, np.asarray, leak_test, bound)
    return search.status == "met"


WRONG: dict[str, Callable[[Rng], bool]] = {
    "Gap": partial(rates, true=[0.3, 0.35], size=1000, bound=0.05 / OUTSIDE),
    "Gap, rare decisions": partial(rates, true=[0.01, 0.04], size=300, bound=0.03 / OUTSIDE),
    "Six groups": partial(rates, true=[0.26, 0.295, 0.295, 0.295, 0.295, 0.33], size=2000, bound=0.07 / OUTSIDE),
    "Ratio": partial(rates, true=[0.24, 0.3], size=1000, bound=0.8 * OUTSIDE, constraint=RATIO),
    "Equalized odds": partial(true_positive_rates, bound=0.16 / OUTSIDE, constraint="equalized_odds"),
    "Ratio of true-positive rates": partial(
        true_positive_rates, bound=0.8 * OUTSIDE, constraint="equal_opportunity_ratio"
    ),
    "Top 30%": partial(top_share, estimated=True),
    "Weights": weights,
    "Clusters": partial(clusters, declared=True),
    "Clusters of rivals": rivals,
    "Rare people with 40 rows": rare_large_people,
    "The same, for score parity": partial(rare_large_people, constraint="score_parity"),
    "One branch in 15 is unfair": branches,
    "Rare clusters that select everyone": rare_full_clusters,
    "Score parity": scores,
    "Distance correlation": quantity,
    "Distance correlation, rare decisions": rare_correlation,
    "Three rules, one broken": several_rules,
    "False-positive rates": partial(error_rates, constraint="false_positive_rate_parity", bound=0.1 / OUTSIDE),
    "Precision": partial(error_rates, constraint="precision_parity", bound=(0.64 / 0.74 - 0.8) / OUTSIDE),
    "Error rates": partial(error_rates, constraint="error_rate_parity", bound=0.03 / OUTSIDE),
    "A floor under recall": partial(error_rates, constraint="recall_floor", bound=0.64 * OUTSIDE),
    "Ratio of means": partial(amounts, constraint="mean_ratio", bound=0.8 * OUTSIDE),
    "Ratio of means, heavy tails": partial(amounts, constraint="mean_ratio", bound=0.8 * OUTSIDE, tail=2),
    "Mean errors": partial(amounts, constraint="mean_error_parity", bound=0.25 / OUTSIDE),
    "Within strata": strata,
    "Group probabilities": partial(probable_groups, assume=None),
    "The same, assuming the weighted estimate": partial(probable_groups, assume="weighted"),
    "The same, assuming the regression": partial(probable_groups, assume="regression"),
}
FITS: dict[str, Callable[[Rng], bool]] = {
    "Fit, candidates on both sides": partial(
        whole_fit, leans=_leans_for_gaps(0.4, 0.13, 0.11, 0.1001, 0.08, 0.04, 0.01), bound=0.1
    ),
    "Fit, every candidate outside": partial(
        whole_fit, leans=_leans_for_gaps(0.4, 0.104, 0.103, 0.102, 0.101, 0.1001), bound=0.1
    ),
    "Fit, fitted scores just outside": partial(fitted_scores, bound=0.1),
    "Fit, ratio for the top 30%": partial(
        whole_fit, leans=_leans_for_ratios(0.3, 0.55, 0.58, 0.595, 0.8), bound=0.6, constraint=RATIO, selection_rate=0.3
    ),
}
LEAKS: dict[str, Callable[[Rng], bool]] = {
    "Three candidates just outside": partial(leak_search, leaks=[0.6 * OUTSIDE] * 3, bound=0.6),
    "One candidate that hides the group": partial(leak_search, leaks=[0.5], bound=0.6),
}
MISUSED: dict[str, Callable[[Rng], bool]] = {
    "Top 30%, passed as a threshold": partial(top_share, estimated=False),
    "Clusters, not declared": partial(clusters, declared=False),
}
POWER: dict[str, Callable[[Rng], bool]] = {
    "Six equal groups of 2,000, bound 0.07": partial(rates, true=[0.3] * 6, size=2000, bound=0.07),
    "Two equal groups of 2,000, bound 0.05": partial(rates, true=[0.3] * 2, size=2000, bound=0.05),
    "Two equal groups of 2,000, ratio 0.8": partial(rates, true=[0.3] * 2, size=2000, bound=0.8, constraint=RATIO),
    "Two equal groups of 1,000 people, correlation 0.2, bound 0.05": partial(equal_people, agreement=0.2),
    "Two equal groups of 1,000 people, correlation 0.5, bound 0.05": partial(equal_people, agreement=0.5),
}


def run(config: DictConfig) -> dict[str, pd.DataFrame]:
    rows = []
    kinds = {"wrong": WRONG, "fit": FITS, "leak": LEAKS, "misused": MISUSED, "power": POWER}
    for kind, cases in kinds.items():
        trials = math.ceil(config.profile.trials / COST.get(kind, 1))
        for name, case in cases.items():
            rng = np.random.default_rng(0)
            rows.append({"kind": kind, "case": name, "trials": trials, "met": sum(case(rng) for _ in range(trials))})
    return {"verdicts": pd.DataFrame(rows)}
