"""The default fit on Adult, over several splits: how often it is "met", and what holds on the test rows."""

from typing import Any

import numpy as np
import pandas as pd
from omegaconf import DictConfig

import fairgauss as fg
from experiments import tasks

TOP = {"bound": 0.8, "constraint": "demographic_parity_ratio", "selection_rate": 0.3}


def _row(task: tasks.Task, **settings: Any) -> dict[str, Any]:
    (X, y, q), (X_test, y_test, q_test), _ = task
    model = fg.FairClassifier(**settings).fit(X, y, sensitive_features=q)
    decided = model.predict(X_test)
    return {
        "status": str(model.certificate_.status),
        "certified": model.certificate_.gap,
        "accuracy": np.mean(decided == y_test),
        "precision": np.mean(y_test[decided == 1]),
        "selected": decided.mean(),
        "parity_gap": fg.demographic_parity_difference(decided, q_test),
        "parity_ratio": fg.demographic_parity_ratio(decided, q_test),
    }


def run(config: DictConfig) -> dict[str, pd.DataFrame]:
    profile = config.profile
    cases: list[tuple[str, int, dict[str, Any]]] = [("Gap of 0.05", profile.splits, {"bound": 0.05})]
    if profile.variants:
        cases.append(("Four fifths, top 30%", profile.seeds, TOP))
    rows = []
    for name, splits, settings in cases:
        for seed in range(splits):
            task = tasks.cut_down(tasks.adult_table(seed), profile.max_rows)
            rows.append(
                {"case": name, "split": seed} | _row(task, random_state=seed, max_iter=profile.max_iter, **settings)
            )
    return {"defaults": pd.DataFrame(rows)}
