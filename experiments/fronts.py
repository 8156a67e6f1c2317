"""Each penalty's front on one task, at raw and calibrated weights, and comparisons at matched fairness."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from omegaconf import DictConfig

import fairgauss as fg
from experiments import tasks
from fairgauss.training.sweeping import Sweep


def joint(estimator: str = "auto", num_blocks: int = 2) -> Any:
    """A joint form of G-TC, with its flow fitted on each seed's warm-up."""

    def make(z: Any, q: Any) -> Any:
        flow, _ = fg.fit_and_freeze_joint(z, q, num_blocks=num_blocks, epochs=0)
        return fg.GaussianizedTotalCorrelationLoss(flow, estimator=estimator)

    return make


def tune_sigma(config: DictConfig, task: tasks.Task) -> float:
    """The CKA bandwidth with the best score at the comparison's gap, on held-out training rows."""
    settings, penalties = config.tasks[config.stage], {sigma: tasks.cka(task, sigma) for sigma in config.profile.sigmas}
    if len(penalties) == 1:
        return next(iter(penalties))
    runs = tasks.sweep(config, config.stage, task.holding_out(), penalties=penalties, weights=settings.near, seeds=1)

    def merit(sigma: float) -> tuple[float, float]:
        front = fg.pareto_front(runs.results[runs.results.penalty == sigma], settings.gap, settings.score)
        gaps, scores = front[settings.gap], front[settings.score]
        return -max(gaps.min(), settings.level), float(np.interp(settings.level, gaps, scores))

    return max(penalties, key=merit)


def _joined(first: Sweep, second: Sweep) -> Sweep:
    """Two sweeps with the same seeds, and so the same warm-ups and batches, as one."""
    tables = {
        name: pd.concat([getattr(first, name), getattr(second, name)], ignore_index=True)
        for name in ("results", "history")
    }
    return replace(first, **tables, predictions=np.r_[first.predictions, second.predictions])


def _table(stage: str, runs: Sweep, weights: str) -> pd.DataFrame:
    table = runs.results.assign(weights=weights)
    if stage == "quadratic":
        test, z = fg.make_quadratic(8000, seed=1), runs.predictions[:, :, 0]
        q, signal = test.q[: z.shape[1]], test.signal[: z.shape[1]]
        table["abs_pearson_q2"] = [abs(fg.pearson_corr(each, q**2)) for each in z]
        table["signal_r2"] = [fg.pearson_corr(each, signal) ** 2 for each in z]
        table["spread"] = z.std(axis=1)
    return table


def _comparisons(config: DictConfig, runs: Sweep) -> pd.DataFrame:
    """G-TC against each other penalty. One that misses the gap on any seed has no interval."""
    settings, rows = config.tasks[config.stage], []
    where = {name: settings[name] for name in ("gap", "level", "score")}
    reaches = runs.results.groupby(["penalty", "seed"])[settings.gap].min().groupby("penalty").max() <= settings.level
    for other in runs.results.penalty.unique():
        row = {"other": other, **where, "reaches": reaches[other]}
        if other != "g_tc" and reaches[other] and reaches["g_tc"]:
            row |= fg.compare_penalties(runs, "g_tc", other, **where, n_resamples=config.profile.resamples)._asdict()
        rows.append(row)
    return pd.DataFrame(rows)


def run(config: DictConfig) -> dict[str, pd.DataFrame]:
    stage, profile = config.stage, config.profile
    task, names = tasks.load(stage, profile.max_rows), list(profile.penalties)
    sigma = tune_sigma(config, task)
    raw = tasks.sweep(config, stage, task, penalties=names, weights=profile.weights, seeds=profile.claim_seeds)
    if profile.variants:
        variants = {"cka_debiased": tasks.cka(task, debiased=True)} | (
            {} if sigma == 1 else {"cka_tuned": tasks.cka(task, sigma)}
        )
        weights = config.tasks[stage].near
        raw = _joined(
            raw, tasks.sweep(config, stage, task, penalties=variants, weights=weights, seeds=profile.claim_seeds)
        )
    calibrated = tasks.sweep(config, stage, task, penalties=names, weights=profile.calibrated_weights, calibrate=True)
    tables = [_table(stage, raw, "raw"), _table(stage, calibrated, "calibrated")]
    if stage == "quadratic" and profile.variants:
        forms = {"g_tc_joint": joint(), "g_tc_nll": joint("nll")}
        tables.append(_table(stage, tasks.sweep(config, stage, task, penalties=forms, weights=profile.weights), "raw"))
    history = raw.history.query("mu in [0, 10]").groupby(["penalty", "mu", "epoch"], sort=False, as_index=False).mean()
    return {
        stage: pd.concat(tables),
        f"{stage}_history": history.drop(columns="seed"),
        f"{stage}_matched": _comparisons(config, raw).assign(tuned_sigma=float(sigma)),
    }
