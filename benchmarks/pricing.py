"""A rating table for Belgian motor policies: the fair GLM, and its penalty with and without the flow."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import clone
from sklearn.linear_model import GammaRegressor, PoissonRegressor, TweedieRegressor
from sklearn.metrics import d2_tweedie_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import fairgauss as fg
from benchmarks.common import Figures, timed
from fairgauss.data.sample import Sample
from fairgauss.estimators.retraining.glm import Dependence, fit_penalised, fitted_flow
from fairgauss.estimators.retraining.glm_learner import LADDER, as_glm
from fairgauss.estimators.retraining.refitted import Refitted
from fairgauss.estimators.retraining.score_penalty import Cells, freeze
from fairgauss.postprocessing.own_models import OwnModel

BANDS = {"ageph": 8, "bm": 10, "power": 6, "agec": 6, "long": 4, "lat": 4}
NEWTON = {"alpha": 1e-6, "solver": "newton-cholesky"}
TARGETS = {  # The total, its exposure, the model, and the power of its deviance
    "counts": ("nclaims", "expo", PoissonRegressor(**NEWTON), 1),
    "amounts": ("amount", "expo", TweedieRegressor(power=1.5, **NEWTON), 1.5),
    "severity": ("amount", "nclaims", GammaRegressor(**NEWTON), 2),
}
SPLITS = 5


def _splits(target: str, path: Path) -> Iterator[tuple[Any, pd.DataFrame, pd.DataFrame]]:
    """For each split: the unconstrained model, fitted on all its training rows; those rows; and the test rows."""
    total, exposure, glm, _ = TARGETS[target]
    policies = pd.read_csv(path)
    bands = {name: pd.qcut(policies[name], count, duplicates="drop").astype(str) for name, count in BANDS.items()}
    rows = policies[["coverage", "fuel", "use", "fleet", "sex"]].assign(**bands)
    rows = rows.assign(total=policies[total], exposure=policies[exposure]).query("exposure > 0")
    for seed in range(SPLITS):
        train, test = train_test_split(rows, random_state=seed)
        model = make_pipeline(OneHotEncoder(drop="first"), clone(glm))
        weight = {f"{model.steps[-1][0]}__sample_weight": train.exposure}
        yield model.fit(_factors(train), train.total / train.exposure, **weight), train, test


def _factors(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.drop(columns=["sex", "total", "exposure"])


def _tested(target: str, rate: Any, test: pd.DataFrame) -> Figures:
    d2 = d2_tweedie_score(test.total / test.exposure, rate, sample_weight=test.exposure, power=TARGETS[target][3])
    return {"d2": d2, "ks_gap": fg.ks_gap(rate, test.sex)}


def rating_table(case: str, path: Path) -> Figures:
    """Claim counts under a KS gap of 0.03 by sex."""
    warnings.simplefilter("ignore", fg.FairGaussWarning)
    settings = {
        "method": "adjust" if case == "adjusted" else "retrain",
        "confidence": None if case == "aimed" else 0.95,
    }
    runs = []
    for seed, (model, train, test) in enumerate(_splits("counts", path)):
        figures: Figures = {}
        if case != "unconstrained":
            model = fg.FairRegressor(0.03, model=model, random_state=seed, verbose=False, **settings)  # type: ignore[arg-type]
            with timed() as figures:
                model.fit(_factors(train), train.total, sensitive_features=train.sex, exposure=train.exposure)
            figures = {"seconds": figures["seconds"], "met": model.certificate_.status == "met"}
        imbalance = abs(model.predict(_factors(train)) @ train.exposure / train.total.sum() - 1)
        runs.append(_tested("counts", model.predict(_factors(test)), test) | {"imbalance": imbalance} | figures)
    return pd.DataFrame(runs).mean().to_dict()


def penalty_path(target: str, has_flow: bool, path: Path) -> Figures:
    """The test rows' D² and KS gap at each weight. With no flow, the standardised scores are taken to be normal."""
    flow_for = fitted_flow if has_flow else lambda z: freeze(np.zeros(1), np.ones(1))
    runs = []
    for model, train, test in _splits(target, path):
        rate, exposure = (train.total / train.exposure).to_numpy(), train.exposure.to_numpy(float)
        glm, beta = as_glm(Refitted(OwnModel(model), ()), Sample(_factors(train), rate, weight=exposure))
        sex, even = pd.factorize(train.sex)[0], np.full(len(train), 1 / len(train))
        dependence = Dependence([Cells(sex, np.eye(2) / np.bincount(sex, even) - 1, even)], even)
        unit = glm.curvature(glm.X @ beta).sum() * (glm.X @ beta).var()
        design = model[:-1].transform(_factors(test))
        figures: Figures = {}
        for mu in [0, *LADDER[2:]]:
            beta = fit_penalised(glm, dependence, mu * unit, beta, flow_for) if mu else beta
            found = _tested(target, np.exp(design @ beta[:-1] + beta[-1]), test)
            figures |= {f"{name} {mu:.3g}": value for name, value in found.items()}
        runs.append(figures)
    return pd.DataFrame(runs).mean().to_dict()
