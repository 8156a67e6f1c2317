"""Simulations with a known true gap."""

import numpy as np
import pytest
from scipy.stats import norm

import fairgauss as fg
from experiments import verdicts

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")

TRIALS = 300


def simulate(constraint, sizes, shifts, bound):
    """Scores are Φ(noise + shift), whatever the label."""
    rng, q = np.random.default_rng(0), np.repeat(range(len(sizes)), sizes)
    attribute = fg.check_attribute(q)
    for _ in range(TRIALS):
        z = norm.cdf(rng.normal(np.array(shifts)[q]))[:, None]
        y = rng.integers(0, 2, len(q))
        yield fg.certify(z, attribute, y_true=y, bound=bound, constraint=constraint, lower_is_better=False).to_dict()


@pytest.mark.parametrize("constraint", ["demographic_parity", "equalized_odds", "equal_opportunity", "score_parity"])
@pytest.mark.parametrize(
    ("sizes", "shifts"), [((400, 400), (0, 0)), ((600, 60), (-1.5, -1)), ((300, 300, 100, 40), (-0.2, 0.2, 0, 0.2))]
)
@pytest.mark.slow
def test_intervals_cover_and_met_is_rarely_wrong(constraint, sizes, shifts):
    true = 2 * norm.cdf(np.ptp(shifts) / 2) - 1 if constraint == "score_parity" else np.ptp(norm.cdf(shifts))
    results = list(simulate(constraint, sizes, shifts, bound=0.999 * true or 1e-9))
    assert np.mean([r["status"] == "met" for r in results]) <= 0.05
    assert np.mean([r["interval"][0] <= true <= r["interval"][1] for r in results]) >= 0.93  # 0.95, less sampling error


@pytest.mark.parametrize(
    "design", [verdicts.rare_large_people, verdicts.branches, verdicts.rare_full_clusters, verdicts.rare_correlation]
)
@pytest.mark.slow
def test_met_is_rarely_wrong_when_the_trouble_is_too_rare_to_be_seen(design):
    rng = np.random.default_rng(0)
    assert np.mean([design(rng) for _ in range(TRIALS)]) <= 0.05


@pytest.mark.slow
def test_clusters_keep_their_power():
    rng = np.random.default_rng(0)
    assert np.mean([verdicts.equal_people(rng, agreement=0.2) for _ in range(TRIALS)]) > 0.9


def test_met_and_not_met_are_reachable():
    assert np.mean([r["status"] == "met" for r in simulate("demographic_parity", (3000, 3000), (0, 0), 0.05)]) > 0.9
    assert all(r["status"] == "not_met" for r in simulate("score_parity", (300, 300), (0, 1), 0.05))


def test_a_tiny_group_is_named_and_blocks_met():
    result = next(simulate("demographic_parity", (3000, 3000, 5), (0, 0, 0), 0.5))
    assert result["small_groups"] == ["2"] and result["status"] == "undecided" and result["gap"] < 0.04
