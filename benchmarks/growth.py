"""How time and memory grow with the number of rows, and with the number of fits."""

import gc
import subprocess
import sys
import tempfile
import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics.pairwise import euclidean_distances

import fairgauss as fg
from benchmarks.common import Figures, adult_rows, peak_gib, timed
from experiments.tasks import network
from fairgauss.data.checks import Array

FITS = 20


def _metrics(score: Array, y: Array, q: Array, continuous: Array) -> None:
    for metric in (fg.demographic_parity_difference, fg.ks_gap, fg.pearson_corr, fg.distance_correlation):
        metric(score, q)
    fg.equalized_odds_difference(y, score, q)
    fg.distance_correlation(score, continuous)


def scale(name: str, n: int) -> Figures:
    """One fit with the default settings, which for the classifier aims at its bound; or six metrics."""
    X, table = adult_rows(n)
    y, q, score = table.income.to_numpy(), table.sex.to_numpy(), np.random.default_rng(0).random(n)
    settings: dict[str, dict[str, Any]] = {"FairClassifier": {"confidence": None}, "trees": {"model": "trees"}}
    settings["retrained"] = {"model": "trees", "method": "retrain"}
    kind = None if name == "metrics" else getattr(fg, "FairClassifier" if name in settings else name)
    model = kind and kind(random_state=0, verbose=False, **settings.get(name, {}))
    with timed() as figures:
        if model:
            model.fit(X, y, sensitive_features=q)
        else:
            _metrics(score, y, q, X[:, 0])
    return figures


def neighbours(cloud: str, columns: int, n: int) -> Figures:
    """The 90 nearest neighbours of every row, and their recall on 300 rows. Clusters are round Gaussian clouds."""
    from fairgauss.embeddings.neighbours import nearest

    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, columns), np.float32)
    if clusters := {"noise": 0, "clusters": 200, "more-clusters": n // 250}[cloud]:
        X += 2 * rng.standard_normal((clusters, columns), np.float32)[rng.integers(0, clusters, n)]
    with timed() as figures:
        _, found = nearest(X, X, 90)
    true = euclidean_distances(X[:300], X).argpartition(90, axis=1)[:, :90]
    return figures | {"recall": float(np.mean([np.isin(*pair).mean() for pair in zip(true, found, strict=False)]))}


def certify(case: str, n: int = 1_000_000) -> Figures:
    """One certificate, for decisions and six groups that are both given as text."""
    rng = np.random.default_rng(0)
    score, q = rng.random(n), pd.Series(rng.choice(list("abcdef"), n))
    cases: dict[str, dict[str, Any]] = {
        "decisions": {},
        "weights and clusters": {"sample_weight": rng.lognormal(size=n), "clusters": rng.integers(0, n // 3, n)},
        "top 30% of scores": {"y_pred": score, "selection_rate": 0.3},
    }
    arguments = {"y_pred": pd.Series(np.where(score > 0.7, "yes", "no"))} | cases[case]
    run = fg.certify  # the first use imports it
    with timed() as figures:
        run(sensitive_features=q, bound=0.05, **arguments)
    return figures


def audit(case: str, n: int = 1_000_000) -> Figures:
    """Scores with labels, by sex and three races, with a verdict, two features and the page."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"sex": rng.choice(["f", "m"], n), "race": rng.choice(["a", "b", "c"], n)})
    table["score"] = rng.random(n).round(6)
    table["hired"] = rng.binomial(1, table.score)
    table["age"] = rng.integers(18, 80, n)
    table["town"] = rng.choice(["Ely", "Bath", "York"], n)
    rule: dict[str, Any] = {
        "bound": 0.8,
        "constraint": "demographic_parity_ratio",
        "selection_rate": 0.3 if "30%" in case else None,
    }
    if case == "command":
        return _audit_by_command(table)
    run = fg.audit_predictions  # the first use imports it
    with timed() as figures:
        run(table.score, table[["sex", "race"]], y_true=table.hired, X=table[["age", "town"]], **rule).to_html()
    return figures


_COMMAND = """
import re, sys
from fairgauss.cli import main
main(sys.argv[1:])
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def _audit_by_command(table: pd.DataFrame) -> Figures:
    """In a process of its own, so the time includes the imports and the memory is the command's alone. Linux only."""
    options = "audit rows.csv --prediction score --target hired --sensitive sex --sensitive race --bound 0.05 --out ."
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(f"{folder}/rows.csv", index=False)
        with timed() as figures:
            printed = subprocess.check_output([sys.executable, "-c", _COMMAND, *options.split()], cwd=folder, text=True)
    return figures | {"peak_gib": int(printed.split()[-1]) / 2**20}


def _small_fit(name: str, seed: int) -> None:
    X, table = adult_rows(1000, seed)
    if name == "FairModelWrapper":
        model = fg.FairModelWrapper(network(True))
        model.compile("adam", "binary_crossentropy")
        model.fit(X, table.income, q=table.sex, epochs=2, batch_size=500, verbose=0)
    else:
        getattr(fg, name)(max_iter=100, verbose=False).fit(X, table.income, sensitive_features=table.sex)


def repeats(name: str) -> Figures:
    """The peak memory after each quarter of many short fits, each to another sample."""
    figures = {}
    warnings.simplefilter("ignore", fg.FairGaussWarning)  # fits this short are poor, and say so
    for count in range(1, FITS + 1):
        _small_fit(name, count)
        gc.collect()
        if count == 1 or count % (FITS // 4) == 0:
            figures[f"gib_after_{count}"] = peak_gib()
    return figures


def tally(n_rows: int = 100_000_000) -> Figures:
    """An audit of a Parquet file through DuckDB, with its page. Another process writes the file."""
    import duckdb

    columns = "['f', 'm'][1 + (random() < 0.5)::int] sex, floor(random() * 6)::int race, random()::float score"
    with tempfile.TemporaryDirectory() as folder:
        query = f"copy (select {columns}, random() < 0.3 outcome from range({n_rows})) to '{folder}/rows.parquet'"
        subprocess.run([sys.executable, "-c", f"import duckdb; duckdb.sql({query!r})"], check=True)
        with timed() as figures:
            rows = duckdb.read_parquet(f"{folder}/rows.parquet")
            table = fg.tally(rows, prediction="score", threshold=0.7, by=["sex", "race"], target="outcome")
            audit = fg.audit_predictions(
                table.score, table[["sex", "race"]], y_true=table.outcome, counts=table.n, bound=0.01
            )
            audit.to_html()
    return figures | {"million_rows": audit.tables["sex"].n.sum() / 1e6}
