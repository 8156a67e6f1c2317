"""What each part contributes: the probe, the flow's depth, the batch size, the units and refreshing."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from omegaconf import DictConfig

import fairgauss as fg
from experiments import fronts, tasks
from fairgauss.loops.compiled_steps import seeded
from fairgauss.metrics.scorecards import scorecard


def probes(config: DictConfig) -> Iterator[pd.DataFrame]:
    """Probes from one unconstrained model on Adult. One fitted on noise is a straight line: no flow at all."""
    whole = tasks.load("adult", config.profile.max_rows)
    task = whole.holding_out()
    baseline = tasks.sweep(config, "adult", task, weights=[0], seeds=[99]).model("g_tc", 0)
    seen, unseen = (baseline.predict(rows[0], batch_size=4096, verbose=0) for rows in task[:2])
    sources = {"task rows": seen, "held-out rows": unseen, "noise": np.random.default_rng(0).standard_normal(20_000)}
    flows = {name: fg.fit_probe(z) for name, z in sources.items()}
    flows |= {f"depth {depth}": fg.fit_probe(seen, depth) for depth in config.profile.depths}
    kinds: dict[str, type[fg.DependenceLoss]] = {"g_tc": fg.GaussianizedTotalCorrelationLoss}
    kinds |= {"g_xcov": fg.GaussianizedXCovLoss, "g_hsic": fg.GaussianizedHSICLoss} if config.profile.variants else {}
    penalties = {
        f"{penalty}/{name}": kind(flow_z=flow)
        for penalty, kind in kinds.items()
        for name, flow in flows.items()
        if (penalty == "g_tc" and config.profile.variants) or name in ("task rows", "noise")
    }
    runs = tasks.sweep(
        config, "adult", task._replace(test=whole.test), penalties=penalties, weights=[2, 10, 50]
    ).results
    runs[["penalty", "setting"]] = runs.penalty.str.split("/", expand=True)
    yield runs.assign(ablation="probe")


def joint_depth(config: DictConfig) -> Iterator[pd.DataFrame]:
    task = tasks.load("quadratic", config.profile.max_rows)
    _, y, q = task.train
    for depth in config.profile.depths:
        runs = tasks.sweep(
            config, "quadratic", task, penalties={"g_tc_joint": fronts.joint("auto", depth)(y, q)}, weights=[50]
        )
        yield runs.results.assign(ablation="joint depth", setting=depth)


def batch_size(config: DictConfig) -> Iterator[pd.DataFrame]:
    task = tasks.load("adult_ten", config.profile.max_rows)
    penalties = [name for name in config.profile.penalties if name in ("g_tc", "cka")]
    for size in config.profile.batch_sizes:
        runs = tasks.sweep(config, "adult", task, penalties=penalties, weights=[10], batch_size=size)
        yield runs.results.assign(ablation="batch size", setting=size)


def units(config: DictConfig) -> Iterator[pd.DataFrame]:
    task = tasks.load("synthetic", config.profile.max_rows)
    penalties = [name for name in config.profile.penalties if name in ("g_tc", "cka")]
    for scale in config.profile.scales:
        train, test = ((X, scale * y, q) for X, y, q in task[:2])
        runs = tasks.sweep(
            config,
            "synthetic",
            tasks.Task(train, test, False),
            scale,
            penalties=penalties,
            weights=[10],
            calibrate=True,
        )
        yield runs.results.assign(ablation="units", setting=scale)


def refresh(config: DictConfig) -> Iterator[pd.DataFrame]:
    (X, y, q), (X_test, y_test, q_test), _ = tasks.load("adult", config.profile.max_rows)
    for every in (None, 5) if config.profile.variants else (5,):
        for seed in range(config.profile.seeds):
            options = tasks.training(config, "adult", True)
            with seeded(seed):
                model = fg.FairModelWrapper(tasks.network(True), mu=10, refresh_every=every)
            model.compile(options.pop("optimizer"), options.pop("loss"))
            model.fit(X, y, q=q, verbose=0, **options)
            card = scorecard(
                y_test.astype(int), model.predict(X_test, batch_size=4096, verbose=0), fg.check_attribute(q_test), True
            )
            keys = {"penalty": "g_tc", "mu": 10, "seed": seed, "ablation": "refresh", "setting": every or "never"}
            yield pd.DataFrame([keys | card])


def run(config: DictConfig) -> dict[str, pd.DataFrame]:
    return {
        "ablations": pd.concat(
            table for part in (probes, joint_depth, batch_size, units, refresh) for table in part(config)
        )
    }
