"""How often a reader who picks any "met" alternative of a review is wrong."""

from typing import Any

import numpy as np
import pandas as pd
from omegaconf import DictConfig
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import fairgauss as fg
from fairgauss.data.checks import Array

BOUND = 0.8


def _applicants(n: int, rng: np.random.Generator) -> tuple[pd.DataFrame, Array, Array]:
    """Skill differs a little by group, so that dropping the postcode leaves the ratio just under the bound."""
    group = rng.integers(0, 2, n)
    X = pd.DataFrame({"skill": rng.normal(0.3 * group), "postcode": rng.normal(2 * group), "noise": rng.normal(size=n)})
    return X, rng.random(n) < expit(2 * X.skill + 0.6 * X.postcode - 1).to_numpy(), group


def one_review(model: Any, n: int, seed: int) -> dict[str, Any]:
    """Review a sample, and measure each model that is "met" on a large new one."""
    rng = np.random.default_rng(seed)
    (X, y, group), (new, _, new_group) = _applicants(n, rng), _applicants(200_000, rng)
    found = fg.review(
        model, X, y, sensitive_features=group, bound=BOUND, constraint="demographic_parity_ratio", random_state=seed
    )
    met = [each for each in found.models.values() if each.certificate_.status == "met"]
    ratios = [fg.demographic_parity_ratio(each.predict(new), new_group) for each in met]
    return {"rows": n, "n_met": len(met), "any_met": bool(met), "any_wrong": min(ratios, default=1) < BOUND}


def run(config: DictConfig) -> dict[str, pd.DataFrame]:
    runs = pd.DataFrame([one_review(LogisticRegression(), 4000, seed) for seed in range(config.profile.reviews)])
    return {"reviews": runs.groupby("rows").mean().assign(runs=len(runs)).reset_index()}
