"""The estimators aimed at their bound, with `confidence=None`, and scored on test rows that they never saw."""

from typing import Any

import numpy as np
import pandas as pd
from omegaconf import DictConfig

import fairgauss as fg
from experiments import tasks
from fairgauss.metrics.scorecards import scorecard


def _compas(with_race: bool) -> tasks.Task:
    compas = fg.load_compas()
    return tasks.split(
        compas.drop(columns=["two_year_recid"] + ["race"] * (not with_race)), compas.two_year_recid, compas.race
    )


def _row(task: tasks.Task, **settings: Any) -> dict[str, Any]:
    (X, y, q), (X_test, y_test, q_test) = task[:2]
    kind = fg.FairClassifier if task.classify else fg.FairRegressor
    penalty = None if settings.get("constraint") == "equalized_odds" else "g_tc"
    model = kind(confidence=None, penalty=penalty, **settings).fit(X, y, sensitive_features=q)
    attribute, c, y_test = fg.check_attribute(q_test), model.certificate_, np.asarray(y_test)
    judged = ~np.isin(np.array(attribute.coding.labels)[attribute.group], c.small_groups)
    z, plain, plain_train = (
        network.predict(model.encode(rows), batch_size=8192, verbose=0)
        for network, rows in ((model.model_, X_test), (model.baseline_model_, X_test), (model.baseline_model_, X))
    )
    row = {"status": str(c.status), "certified_gap": c.gap, "collapsed": c.collapsed}
    row |= scorecard(y_test, z, attribute, task.classify, judged)
    row |= {
        f"baseline_{name}": value for name, value in scorecard(y_test, plain, attribute, task.classify, judged).items()
    }
    if not task.classify and not attribute.coding.continuous:
        repaired = tasks.barycentre_repair(plain[:, 0], q_test, plain_train[:, 0], q)
        row["barycentre_r2"] = scorecard(y_test, repaired[:, None], attribute, False)["r2"]
    return row


def run(config: DictConfig) -> dict[str, pd.DataFrame]:
    profile, adult, linear = config.profile, tasks.adult_table(), tasks.load("synthetic")
    (X, y, q), (X_test, y_test, q_test) = linear[:2]
    cases: dict[str, tuple[tasks.Task, dict[str, Any]]] = {
        "Adult, parity 0.02": (adult, {}),
        "Linear, in millions": (tasks.Task((X, 1e6 * y, q), (X_test, 1e6 * y_test, q_test), False), {}),
    }
    if profile.variants:
        cases |= {
            "Adult, score parity 0.05": (adult, {"bound": 0.05, "constraint": "score_parity"}),
            "Adult, equalized odds 0.04": (adult, {"bound": 0.04, "constraint": "equalized_odds"}),
            "COMPAS, race not a feature": (_compas(False), {}),
            "COMPAS, race a feature": (_compas(True), {}),
            "Quadratic": (tasks.load("quadratic"), {}),
        }
    rows = [
        {"case": name, "seed": seed}
        | _row(tasks.cut_down(task, profile.max_rows), random_state=seed, max_iter=profile.max_iter, **settings)
        for name, (task, settings) in cases.items()
        for seed in range(profile.seeds)
    ]
    return {"estimators": pd.DataFrame(rows)}
