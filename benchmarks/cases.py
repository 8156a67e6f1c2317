"""The groups of cases. The cases of a group are run one after the other, and share a table."""

from collections.abc import Callable
from functools import partial

from benchmarks import mortgages, pricing
from benchmarks.common import Figures
from benchmarks.erasing import METHODS, WITHIN_LABELS, biographies, many_vectors, sentences
from benchmarks.growth import audit, certify, neighbours, repeats, scale, tally
from benchmarks.objectives import (
    lender,
    met_on_acs,
    network_on_acs,
    one_rule_on_acs,
    rare_positives,
    three_rules,
    weak_signal,
)
from benchmarks.peers import classifier, pca, tsne
from benchmarks.retraining import cost, monotone, motor_claims
from benchmarks.rules import RULES, prefit, rule, spreads
from benchmarks.training import penalty, sweep, to_a_bound, wrapper

SIZES = {"FairClassifier": 500_000, "FairPCA": 1_000_000, "metrics": 1_000_000, "FairTSNE": 200_000}
GROUPS: dict[str, dict[str, Callable[..., Figures]]] = {
    "penalty": {f"{name} {n}": partial(penalty, name, n) for n in (512, 8192) for name in ("g_tc", "cka")},
    "wrapper": {"g_tc": partial(wrapper, True), "plain": partial(wrapper, False)},
    "bound": {"steered": partial(to_a_bound, True), "fixed": partial(to_a_bound, False)},
    "sweep": {"sweep": partial(sweep, False), "loop": partial(sweep, True)},
    "classifier": {
        name: partial(classifier, name) for name in ("trees", "retrained", "network", "fairlearn", "oxonfair")
    },
    "prefit": {name: partial(prefit, name) for name in ("fairgauss", "oxonfair")},
    "rules": {f"{name}: {side}": partial(rule, name, side) for name, each in RULES.items() for side in each.libraries},
    "three_rules": {case: partial(three_rules, case) for case in ("trees", "one rule", "retrained", "network")},
    "acs_rules": {case: partial(three_rules, case) for case in ("trees", "one rule", "retrained")},
    "acs": {name: partial(one_rule_on_acs, name) for name in ("fairgauss", "oxonfair")},
    "acs_met": {"adjusted": met_on_acs},
    "acs_network": {learner: partial(network_on_acs, learner) for learner in ("network", "trees")},
    "lender": {"with the stakes": partial(lender, "limit"), "ignoring them": partial(lender, None)},
    "weak_signal": {f"seed {seed}": partial(weak_signal, seed) for seed in range(5)},
    "rare_positives": {f"base {base}": partial(rare_positives, base) for base in (-1.8, -2.1, -2.5)},
    "motor": {method: partial(motor_claims, method) for method in ("unconstrained", "retrain", "adjust")},
    "mortgages": {case: partial(mortgages.calibration, case) for case in mortgages.CASES},
    "rating": {
        case: partial(pricing.rating_table, case) for case in ("unconstrained", "certified", "aimed", "adjusted")
    },
    "rating_flow": {
        f"{target}, {'flow' if has_flow else 'no flow'}": partial(pricing.penalty_path, target, has_flow)
        for target in pricing.TARGETS
        for has_flow in (True, False)
    },
    "monotone": {
        f"{method}, {'monotone' if kept else 'free'}": partial(monotone, method, kept)
        for method in ("retrain", "adjust")
        for kept in (True, False)
    },
    "retraining_cost": {
        f"{constraint}, {confidence}": partial(cost, constraint, confidence)
        for constraint in ("demographic_parity", "score_parity")
        for confidence in (None, 0.95)
    },
    "retrained": {str(rows): partial(scale, "retrained", rows) for rows in (100_000, 1_000_000)},
    "spreads": {"trees": partial(spreads, "trees"), "network": partial(spreads, None)},
    "trees": {str(rows): partial(scale, "trees", rows) for rows in (100_000, 1_000_000)},
    "tsne": {
        f"{name} {n}": partial(tsne, name, n) for n in (10_000, 48_842) for name in ("balanced", "plain", "openTSNE")
    },
    "neighbours": {
        f"{cloud} {columns} {rows}": partial(neighbours, cloud, columns, rows)
        for cloud, sizes in {
            "clusters": (50_000, 500_000),
            "more-clusters": (50_000, 500_000),
            "noise": (20_000, 100_000),
        }.items()
        for columns in (50, 384)
        for rows in sizes
    },
    "scale": {f"{name} {rows}": partial(scale, name, rows) for name, n in SIZES.items() for rows in (n // 10, n)},
    "certify": {case: partial(certify, case) for case in ("decisions", "weights and clusters", "top 30% of scores")},
    "audit": {case: partial(audit, case) for case in ("Python", "Python, top 30%", "command")},
    "tally": {"DuckDB": tally},
    "review": {"mortgages": mortgages.review},
    "repeats": {name: partial(repeats, name) for name in ("FairModelWrapper", "FairClassifier", "FairTSNE")},
    "gap": {method: partial(sentences, method) for method in METHODS},
    "bios": {method: partial(biographies, method) for method in WITHIN_LABELS},
    "hatecheck": {method: partial(sentences, method) for method in METHODS},
    "eraser": {str(rows): partial(many_vectors, rows) for rows in (100_000, 300_000)},
    "pca": {"FairPCA": partial(pca, delta=0.06), "PCA": partial(pca, relative_delta=2)},
}
FILES = {"pca": "splits", "acs": "acs", "acs_rules": "acs", "motor": "motor"}  # The option that names each group's data
FILES |= {"acs_met": "acs", "acs_network": "acs", "gap": "gap", "hatecheck": "hatecheck", "bios": "bios"}
FILES |= {"rating": "motor", "rating_flow": "motor", "mortgages": "hmda", "review": "hmda"}
ROUNDS = {
    "acs": 3,
    "wrapper": 9,
    "bound": 5,
    "prefit": 5,
}  # short cases near their target take turns, and the median is kept
