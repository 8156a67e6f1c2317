"""A Keras model that is steered to a bound in one fit: against a sweep on Adult, and its wrong "met" in simulations."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from omegaconf import DictConfig
from scipy.special import expit

import fairgauss as fg
from experiments.tasks import Rows, Task, cut_down, network, training
from fairgauss.data.splits import stratified_split

BOUND = 0.05
WEIGHTS = [0, 0.5, 1, 1.5, 2, 2.5, 3, 4, 5, 7, 10, 20]
Rng = np.random.Generator


def _figures(model: Any, test: Rows) -> dict[str, float]:
    X, y, q = test
    decided = np.ravel(model(X)) >= 0.5
    return {"accuracy": float(np.mean(decided == y)), "gap": fg.demographic_parity_difference(decided, q)}


def against_a_sweep(config: DictConfig, seed: int) -> list[dict[str, Any]]:
    """One split. Both methods train the same network on the same rows, and are certified on the same others."""
    import keras

    data = fg.adult_split("ten", seed=seed)
    (X, y, q), test, _ = cut_down(Task(data[0::2], data[1::2], True), config.profile.max_rows)
    parts = stratified_split(2 * pd.factorize(q)[0] + y, (0.2, 0.2), np.random.default_rng(seed))
    train, steering, held = ((X[rows], y[rows], q[rows]) for rows in parts)
    options = training(config, "adult", True)

    keras.utils.set_random_seed(seed)
    fair = fg.FairModelWrapper(network(True), bound=BOUND)
    fair.compile(options["optimizer"], options["loss"])
    sizes = {name: options[name] for name in ("epochs", "batch_size")}
    fair.fit(*train, steering_data=steering, certificate_data=held, verbose=0, **sizes)
    found = [
        {"method": "steered", "mu": fair.mu, "status": fair.certificate_.status, **_figures(fair.base_model, test)}
    ]

    weights = WEIGHTS if config.profile.variants else WEIGHTS[-1:]
    options = training(config, "adult", True)
    runs = fg.sweep(partial(network, True), *train[:2], q=train[2], weights=weights, seeds=[seed], **options)
    for mu in weights:
        model = runs.model("g_tc", mu, seed)
        status = fg.certify(np.asarray(model(held[0])), held[2], bound=BOUND, threshold=0.5).status
        found.append({"method": "swept", "mu": mu, "status": status, **_figures(model, test)})
    return [{"split": seed} | each for each in found]


def free(rng: Rng, n: int) -> Rows:
    """One feature is shifted by the group, and the model can give it up."""
    q = rng.integers(0, 2, n)
    X = rng.standard_normal((n, 2)) + np.c_[q, 0 * q]
    return X, (rng.random(n) < expit(2 * X.sum(axis=1) - 1)).astype(int), q


def stuck(rng: Rng, n: int) -> Rows:
    """The only feature is 1 or -1, so any model that uses it has a gap of 0.1001: just outside the bound."""
    q = rng.integers(0, 2, n)
    sign = np.where(rng.random(n) < 0.45 + 0.1001 * q, 1.0, -1.0)
    return np.c_[sign, 0 * q], (rng.random(n) < expit(3 * sign)).astype(int), q


def wrong_met(draw: Callable[[Rng, int], Rows], trials: int) -> dict[str, float]:
    """Train to a bound of 0.1. The truth is the gap on a million more rows."""
    import keras

    rng = np.random.default_rng(0)
    X, _, q = draw(rng, 1_000_000)
    keras.utils.set_random_seed(0)
    fair = fg.FairModelWrapper(keras.Sequential([keras.Input((2,)), keras.layers.Dense(1, "sigmoid")]), bound=0.1)
    fair.compile(keras.optimizers.Adam(0.05), "binary_crossentropy")
    start = fair.get_weights()
    met, wrong = np.zeros((2, trials), bool)
    for trial in range(trials):
        fair.set_weights(start)
        train, steering, held = (draw(rng, n) for n in (3000, 2000, 2000))
        fair.fit(*train, steering_data=steering, certificate_data=held, epochs=10, batch_size=300, verbose=0)
        met[trial] = fair.certificate_.status == "met" and not fair.certificate_.collapsed
        decided = np.ravel(fair.base_model(X)) >= 0.5
        wrong[trial] = met[trial] and (draw is stuck or abs(decided[q == 1].mean() - decided[q == 0].mean()) > 0.1)
    return {"trials": trials, "met": met.mean(), "wrongly_met": wrong.mean()}


def run(config: DictConfig) -> dict[str, pd.DataFrame]:
    """`one_fit` has each model's figures on the test rows."""
    trials = max(config.profile.trials // 5, 1)
    cases = [free, stuck] if config.profile.variants else [free]
    return {
        "one_fit": pd.DataFrame(
            [row for seed in range(config.profile.splits) for row in against_a_sweep(config, seed)]
        ),
        "one_fit_verdicts": pd.DataFrame([{"case": draw.__name__} | wrong_met(draw, trials) for draw in cases]),
    }
