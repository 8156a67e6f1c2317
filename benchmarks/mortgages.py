"""A lender's monotone XGBoost model of high-priced mortgages, under three four-fifths rules."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import fairgauss as fg
from benchmarks.common import Figures, timed
from benchmarks.rules import SEEDS
from fairgauss.reporting.balance import calibration_error
from fairgauss.storage.foreign_models import import_library

REFERENCES = {"race": "white", "ethnicity": "non_hispanic", "sex": "male"}
RULES = [
    fg.Rule(name, 0.8, "demographic_parity_ratio", reference=group, min_group_size=100, one_sided=True)
    for name, group in REFERENCES.items()
]
RISING = ("term_360", "conforming", "no_intro_rate_period", "debt_to_income", "loan_to_value")
CASES: dict[str, dict[str, Any]] = {
    "unconstrained": {"threshold": 0.15},
    "retrained at a cutoff": {"method": "retrain", "threshold": 0.15},
    "retrained at a rate": {"method": "retrain", "selection_rate": 0.85},
    "adjusted at a cutoff": {"threshold": 0.15},
    "adjusted at a rate": {"selection_rate": 0.7},
}


def _split(path: Path, seed: int) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    warnings.simplefilter("ignore", fg.FairGaussWarning)
    loans = pd.read_parquet(path).sample(frac=1, random_state=seed)
    return loans[:28_000], loans[28_000:], [name for name in loans if name not in [*REFERENCES, "high_priced"]]


def _booster(features: list[str], is_monotone: bool) -> Any:
    signs = {name: 1 if name.startswith(RISING) else -1 for name in features} if is_monotone else None
    settings = {"n_estimators": 120, "max_depth": 4, "learning_rate": 0.08, "monotone_constraints": signs}
    return import_library("xgboost").XGBClassifier(**settings)


def calibration(case: str, path: Path) -> Figures:
    """What the rules do to the volume and to the risks. An adjustment needs columns that are not monotone."""
    runs = []
    for seed in SEEDS:
        train, test, features = _split(path, seed)
        booster = _booster(features, is_monotone=not case.startswith("adjusted"))
        model = fg.FairClassifier(rules=RULES, model=booster, lower_is_better=True, random_state=seed, **CASES[case])
        if case == "unconstrained":
            model.set_params(rules=None).fit(train[features], train.high_priced)
        else:
            model.fit(train[features], train.high_priced, sensitive_features=train[list(REFERENCES)])
        risk, y = model.adjusted_scores(test), test.high_priced.to_numpy()
        approved = pd.Series(model.predict(test) == 0, test.index)
        rates = approved.groupby(test.race).mean()
        figures = {"selected": approved.mean(), "race_ratio": rates.min() / rates["white"], "mean_risk": risk.mean()}
        figures |= {"observed": y.mean(), "calibration_error": calibration_error(risk, y, np.ones(len(y)))}
        runs.append(figures | {"met": model.certificate_ is not None and model.certificate_.status == "met"})
    return pd.DataFrame(runs).mean().to_dict()


def review(path: Path) -> Figures:
    """The whole review with its page, for the monotone model."""
    train, _, features = _split(path, seed=0)
    settings: dict[str, Any] = {"threshold": 0.15, "lower_is_better": True, "random_state": 0}
    with timed() as figures:
        found = fg.review(
            _booster(features, True), train[[*features, *REFERENCES]], train.high_priced, rules=RULES, **settings
        )
        found.to_html()
    return figures
