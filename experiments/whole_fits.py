"""How often a whole fit is wrongly "met", with the truth read from a large population."""

import math
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from omegaconf import DictConfig
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import fairgauss as fg

FEATURES = [f"x{column}" for column in range(6)]
REGIONS = [0.4, 0.3, 0.17, 0.1, 0.03]
POPULATION = 200_000
FIRST_LOOK = 15_000  # Rows that settle the truth for a model that is far inside every bound


@dataclass(frozen=True)
class People:
    """A population in which sex, race, age and region each shift the outcome, and show in one feature."""

    intercept: float = -0.8
    clue: float = 1.5  # How far an attribute moves its own feature
    rows_each: int = 1

    def draw(self, n: int, seed: int) -> pd.DataFrame:
        rng = np.random.default_rng(seed)
        person = np.arange(n) // self.rows_each
        sex, race, age = (rng.random((n, 3)) < [1 / 3, 0.3, 0.5])[person].T
        region = rng.choice(len(REGIONS), n, p=REGIONS)[person]
        X = 0.9 * rng.normal(size=(n, 6))[person] + 0.44 * rng.normal(size=(n, 6))
        X[:, :4] += self.clue * np.column_stack([sex, race, age, region / 2])
        merit = 1.5 * X[:, 4] + 0.8 * abs(X[:, 5]) - (X[:, :4] - X[:, :4].mean(axis=0)) @ [0.6, 0.35, 0.4, 0.35]
        y = rng.binomial(1, expit(merit + self.intercept - 0.8 * sex))
        weight = np.exp(0.4 * X[:, 4] + 0.3 * rng.normal(size=n))
        known = {"sex": sex, "race": race, "age": age, "region": region, "y": y, "person": person, "weight": weight}
        return pd.DataFrame(X, columns=FEATURES).assign(**known)


class Townspeople(People):
    """Sixty towns follow sex, and each has a small effect that a model will overfit."""

    def draw(self, n: int, seed: int) -> pd.DataFrame:
        rows, rng = super().draw(n, seed), np.random.default_rng([seed, 1])
        town = rng.integers(30, size=n) + 30 * (rows.sex ^ (rng.random(n) < 0.15))
        merit = 0.35 * np.sin(town) + 0.3 * rows.x4 + np.where(rows.sex, 0.3, -0.5)
        return rows.assign(x0=town.astype(str), y=rng.binomial(1, expit(merit)))


@dataclass(frozen=True)
class Design:
    rows: int
    rules: list[fg.Rule]
    people: People = People()
    settings: dict[str, Any] = field(default_factory=dict)
    columns: dict[str, str] = field(default_factory=dict)  # Arguments of `fit`


RATIO = "demographic_parity_ratio"
PARITY = [fg.Rule("sex", 0.06)]
LOOSE_PARITY = [fg.Rule("sex", 0.1)]
THREE_RULES = [fg.Rule("sex", 0.08), fg.Rule("race", 0.75, RATIO), fg.Rule("age", 0.1, "equal_opportunity")]
BY_TOWN = make_pipeline(
    make_column_transformer((OneHotEncoder(), ["x0"]), ("passthrough", ["x4"])), LogisticRegression(C=100)
)
RETRAIN = {"method": "retrain"}
DESIGNS = {
    "One rule": Design(6500, PARITY),
    "Three rules": Design(7000, THREE_RULES),
    "Five groups, one at 3%": Design(8000, [fg.Rule("region", 0.18)]),
    "Equalized odds": Design(7000, [fg.Rule("sex", 0.1, "equalized_odds")]),
    "A ratio of low rates": Design(10_000, [fg.Rule("sex", 0.6, RATIO)], People(intercept=-3.5)),
    "A selection rate": Design(7000, [fg.Rule("sex", 0.8, RATIO)], settings={"selection_rate": 0.3}),
    "Clusters": Design(7000, LOOSE_PARITY, People(rows_each=4), columns={"clusters": "person"}),
    "Weights": Design(7000, [fg.Rule("sex", 0.08)], columns={"sample_weight": "weight"}),
    "Weak proxies": Design(7000, PARITY, People(clue=0.5)),
    "A forest that overfits": Design(6500, [fg.Rule("sex", 0.08)], settings={"model": RandomForestClassifier(10)}),
    "Equal opportunity, 60 towns": Design(
        6500, [fg.Rule("sex", 0.1, "equal_opportunity")], Townspeople(), {"model": BY_TOWN}
    ),
    "A retrained booster": Design(6500, PARITY, settings=RETRAIN),
    "A reweighted linear model": Design(6500, PARITY, settings=RETRAIN | {"model": LogisticRegression()}),
}
VARIATIONS = ["Weights", "A reweighted linear model"]  # On the first design, so they get a third of the fits


def room(rule: fg.Rule, rows: pd.DataFrame) -> float:
    """How far inside its bound a rule is, in standard errors, from the decisions in `rows` and with pandas alone."""
    among = {"equal_opportunity": [rows.y == 1], "equalized_odds": [rows.y == 0, rows.y == 1]}
    rooms = []
    for counted in among.get(str(rule.constraint), [rows.y >= 0]):
        groups = rows[counted].assign(hit=rows.weight * rows.decision).groupby(rule.attribute)
        rates = groups.hit.sum() / groups.weight.sum()
        slack = rates.min() - rule.bound * rates.max() if rule.constraint == RATIO else rule.bound - np.ptp(rates)
        rooms.append(slack / np.sqrt((rates * (1 - rates) / groups.size()).nlargest(2).sum() + 1e-12))
    return min(rooms)


def keeps_rules(model: fg.FairClassifier, population: pd.DataFrame, features: list[str]) -> bool:
    """Whether a model keeps its rules in a population, which has the columns `y` and `weight`."""

    def least_room(rows: pd.DataFrame) -> float:
        decided = rows.assign(decision=model.predict(rows[features]))
        return min(room(rule, decided) for rule in model.rules or ())

    return least_room(population[:FIRST_LOOK]) > 2.5 or least_room(population) >= 0


@cache
def _population(people: People, is_weighted: bool) -> pd.DataFrame:
    population = replace(people, rows_each=1).draw(POPULATION, seed=10**6)
    return population if is_weighted else population.assign(weight=1.0)


def one_fit(design: Design, seed: int) -> dict[str, bool]:
    rows = design.people.draw(design.rows, seed)
    model = fg.FairClassifier(rules=design.rules, random_state=seed, verbose=False, model="trees")
    model.set_params(**design.settings)
    of_rows = {argument: rows[column] for argument, column in design.columns.items()}
    attribute = rows[[rule.attribute for rule in design.rules]]
    certificate = model.fit(rows[FEATURES], rows.y, sensitive_features=attribute, **of_rows).certificate_
    is_met = certificate.status == "met"
    population = _population(design.people, "sample_weight" in design.columns)
    is_wrong = is_met and not keeps_rules(model, population, FEATURES)
    return {"cross_fitted": certificate.test == "cross-fitted", "met": is_met, "wrongly_met": is_wrong}


def simulate(name: str, fits: int) -> dict[str, Any]:
    counts = pd.DataFrame([one_fit(DESIGNS[name], seed) for seed in range(fits)]).sum()
    return {"design": name, "rows": DESIGNS[name].rows, "fits": fits, **counts}


def run(config: DictConfig) -> dict[str, pd.DataFrame]:
    names = list(DESIGNS)[: None if config.profile.variants else 1]
    fits = {name: math.ceil(config.profile.whole_fits / (3 if name in VARIATIONS else 1)) for name in names}
    return {"whole_fits": pd.DataFrame([simulate(name, count) for name, count in fits.items()])}
