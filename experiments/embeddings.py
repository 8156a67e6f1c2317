"""The paper's experiment, and the other embeddings, each with its audit."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from omegaconf import DictConfig

import fairgauss as fg
from experiments import tasks
from fairgauss.data.checks import Array
from fairgauss.data.tables import describe_table

Case = tuple[str, Array, Any, pd.DataFrame, Any, Any]  # Method, map, attribute, features, labels and model


def _adult_maps(
    table: pd.DataFrame, seed: int, paper: bool, options: dict[str, Any]
) -> Iterator[tuple[str, Array, Any]]:
    """Each method's name, map and model. Only the paper's experiment has sex among the features."""
    balanced = fg.FairTSNE(random_state=seed, **options).fit(table, sensitive_features="sex")
    yield "balanced", balanced.embedding_, balanced
    if not paper:
        return
    yield "plain, without sex", balanced.vanilla_embedding_, None
    methods: dict[str, dict[str, Any]] = {
        "mmd, 1/2": {"relative_delta": 1 / 2},
        "mmd, 1/2, rho 0.1": {"relative_delta": 1 / 2, "rho": 0.1},
        "mmd, 1/50": {"relative_delta": 1 / 50},
        "Algorithm 1, 1/2": {"relative_delta": 1 / 2, "search": fg.Algorithm1(max_steps=8)},
    }
    for name, settings in methods.items():
        model = fg.FairTSNE("mmd", random_state=seed, **settings, **options).fit(table, sensitive_features=table.sex)
        yield name, model.embedding_, model
    yield "plain", model.vanilla_embedding_, None
    pca = fg.FairPCA().fit(table, sensitive_features="sex")
    yield "plain PCA", (pca.encode(table) - pca.mean_) @ pca.vanilla_components_.T, None
    yield "PCA", pca.transform(table), pca
    autoencoder = fg.FairAutoencoder(random_state=seed, **options).fit(table, sensitive_features="sex")
    yield "autoencoder", autoencoder.transform(table), autoencoder


def _row(Y: Array, q: Any, table: pd.DataFrame, y: Any, model: Any) -> dict[str, Any]:
    audit = fg.audit_embedding(Y, q, X=describe_table(table).encode(table), y=y)
    row = audit.summary().to_dict() | {"nn15": audit.adversaries.loc["15-NN"].max()}
    if search := getattr(model, "search_", None):
        row["status"] = str(search.status)
    if search and getattr(model, "method", None) == "mmd":
        row["relative_mmd"] = search.value / search.trace.value[0]
    if model is not None:
        row |= {"own_leak": model.leak_, "chance": model.leak_chance_}
    return row


def _adult(profile: DictConfig, seed: int, options: dict[str, Any]) -> Iterator[Case]:
    for n in profile.embedding_rows:
        sample = fg.load_adult().sample(n, random_state=seed)
        table = sample.drop(columns="income")
        for method, Y, model in _adult_maps(table, seed, n == profile.embedding_rows[0], options):
            yield method, Y, sample.sex, table, sample.income, model


def _compas(profile: DictConfig, seed: int, options: dict[str, Any]) -> Iterator[Case]:
    sample = tasks.compas_table().sample(profile.max_rows or 2000, random_state=seed)
    table, race = sample.drop(columns=["two_year_recid", "race"]), sample.race
    settings: dict[str, dict[str, Any]] = {
        "balanced, not reseated": {"reseat": False},
        "balanced": {},
        "max_leak 0.58": {"max_leak": 0.58},
    }
    for method, chosen in settings.items():
        model = fg.FairTSNE(random_state=seed, **chosen, **options).fit(table, sensitive_features=race)
        yield method, model.embedding_, race, table, sample.two_year_recid, model
    yield "plain", model.vanilla_embedding_, race, table, sample.two_year_recid, None


def _eight_groups(profile: DictConfig, seed: int, options: dict[str, Any]) -> Iterator[Case]:
    sample = fg.load_adult().sample(profile.max_rows or 4000, random_state=seed)
    q = pd.DataFrame({"sex": sample.sex, "age": pd.qcut(sample.age, 4).astype(str)})
    table = sample.drop(columns=["income", "sex", "age"])
    for method, reseat in {"balanced, not reseated": False, "balanced": True}.items():
        model = fg.FairTSNE(reseat=reseat, random_state=seed, **options).fit(table, sensitive_features=q)
        yield method, model.embedding_, q, table, sample.income, model


DATA = {"adult": _adult, "compas": _compas, "adult, eight groups": _eight_groups}
DRAWN = ["plain", "mmd, 1/2, rho 0.1", "mmd, 1/50", "balanced", "PCA", "autoencoder"]


def run(config: DictConfig) -> dict[str, pd.DataFrame]:
    profile, rows, maps = config.profile, [], []
    options = {"max_iter": profile.max_iter} if profile.max_iter else {}
    for data, cases in DATA.items():
        for seed in range(profile.seeds):
            for method, Y, q, table, y, model in cases(profile, seed, options):
                rows.append(
                    {"data": data, "rows": len(Y), "seed": seed, "method": method} | _row(Y, q, table, y, model)
                )
                if seed == 0 and len(Y) <= 2000 and method in DRAWN and data in ("adult", "compas"):
                    across, up = np.round(Y / Y.std(), 2).T
                    maps.append(
                        pd.DataFrame({"data": data, "method": method, "row": table.index, "x": across, "y": up})
                    )
    return {"embeddings": pd.DataFrame(rows), "maps": pd.concat(maps)}
