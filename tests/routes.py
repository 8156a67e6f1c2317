"""How each route of combinations.py is taken, as a user would take it, and the table that it is taken on."""

import contextlib
import copy
import io
import json
import tempfile
import warnings
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pandas as pd
from combinations import CUTOFFS, FITS, ON_GIVEN_SCORES, REGRESSORS
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.naive_bayes import GaussianNB

import fairgauss as fg
from fairgauss.cli import main

FEATURES = ["x", "u"]
OF_A_RULE = ["attribute", "reference", "one_sided", "within", "min_group_size"]
NAME_A_COLUMN = ["sample_weight", "clusters", "lists", "counts"]
FLAGS = {
    "counts": "count",
    "sample_weight": "weight",
    "clusters": "cluster",
    "lists": "list",
    "probabilities": "probability",
}


@cache
def make_table(case, n=None):
    """Rows on which every option matters. The scores differ by group, by sex and by job, and `region` is idle."""
    rng = np.random.default_rng(0)
    n = n or (2000 if case.route in FITS else 800)
    row = np.arange(n)
    person = row // 2
    level = rng.integers(3, size=n)[person]
    is_woman = (rng.random(n) < 0.5)[person]
    is_senior = rng.random(n) < 0.35 + 0.15 * level
    group = np.array(["a", "b", "c"])[level]
    x = 0.9 * (level - 1) + 0.3 * is_woman + 0.5 * is_senior - 0.4 + 0.7 * rng.normal(size=n)
    u = rng.normal(size=n)
    if "min_group_size" in case.options:
        is_rare = person % (n // 16) == 0
        group[is_rare] = "d"
        x[is_rare] -= 3
    merit = 0.7 * x + 1.5 * u
    table = pd.DataFrame(
        {
            "x": x,
            "u": u,
            "group": group,
            "sex": np.where(is_woman, "f", "m"),
            "region": rng.choice(["north", "south"], n)[person],
            "job": np.where(is_senior, "senior", "junior"),
            "opening": row // 20 * 2 + row % 2,  # ten rows each; a person applies to two
            "person": person,
            "month": row % 3 + 1,
            "weight": rng.uniform(0.5, 1.5, n) * np.where((level == 2) & (u > 0), 2, 1),
            "part": np.where(row < n // 2, "train", "certificate"),
            "score": expit(merit),
            "y": (merit + rng.logistic(size=n) > 0).astype(int),
        }
    )
    table[["a", "b", "c"]] = softmax(3 * np.eye(3)[level] + rng.normal(size=(n, 3)), axis=1)
    table["has_outcome"] = (row % 7 > 1) | ("late" not in case.options)
    table["decision"] = (table.score >= 0.5).astype(int)
    if "classes" in case.options:
        logits = np.c_[merit, 0.5 + 0.3 * x, -merit]
        table[["score_0", "score_1", "score_2"]] = softmax(logits, axis=1)
        table["y"] = (logits + rng.gumbel(size=(n, 3))).argmax(axis=1)
        table["decision"] = logits.argmax(axis=1)
    elif "pos_label" in case.arguments:
        table[["y", "decision"]] = 1 - table[["y", "decision"]]
    if "lower_is_better" in case.options:
        table["score"] = 1 - table.score
    if "decisions" in case.options and {*case.options} & {*CUTOFFS, "lower_is_better"}:
        table[["y", "decision"]] = np.where(table[["y", "decision"]], "yes", "no")  # 0 and 1 could be cut as scores
    if case.route in REGRESSORS:
        table["years"] = rng.uniform(0.2, 1, n) if "exposure" in case.options else 1.0
        table["y"] = table.years * np.exp(0.3 * merit + 0.1 * rng.normal(size=n))
    if "counts" in case.options:
        table = table[: n // 2].assign(twins=row[: n // 2]).loc[np.repeat(row[: n // 2], 2)].reset_index(drop=True)
    return table


def outcomes(table):
    """The outcomes that have arrived."""
    return table.y.where(table.has_outcome)


def given_predictions(case, table):
    """The scores and the decisions that a case hands over. One of the two is `None`."""
    if "decisions" in case.options:
        return None, table.decision
    if "classes" in case.options:
        classes = sorted(table.y.unique())
        return table[[f"score_{name}" for name in classes]].set_axis(classes, axis=1), None
    return table.score, None


class Answer(NamedTuple):
    findings: list  # One for each rule
    rows: pd.DataFrame  # Those that were judged
    scores: object
    decisions: object
    audit: object = None


class Refused(Exception):
    """The product refused the call, with this message."""


class Call:
    """A case's arguments, shared out between its rules and the call itself."""

    def __init__(self, case, table, bound, arguments, before=(), after=()):
        self.case = case
        self.table = table
        self.options = {key: value for key, value in arguments.items() if key not in OF_A_RULE}
        rule = {"attribute": ["group"], "bound": bound, "constraint": case.measure}
        rule |= {key: arguments[key] for key in OF_A_RULE if key in arguments}
        if "reference" in rule:
            named = {name: rule["reference"][name] for name in rule["attribute"]}
            rule["reference"] = named if len(named) > 1 else named["group"]
        self.stated = [*before, rule, *after]
        columns = [name for each in self.stated for name in [*each["attribute"], each.get("within")] if name]
        self.sensitive = sorted(set(columns))
        self.probabilities = self.options.pop("probabilities", None)

    def rules(self):
        unnamed = {"attribute": None} if self.probabilities else {}
        return [fg.Rule(**each | unnamed) for each in self.stated]

    def attribute(self, rows):
        if self.probabilities:
            return fg.GroupProbabilities(rows[self.probabilities], assume="weighted")
        return rows[self.sensitive]

    def keywords(self):
        return {key: self.table[value] if key in NAME_A_COLUMN else value for key, value in self.options.items()}


# The functions


def _as_counts(call):
    """With counts, the same call on a table whose twin rows are one."""
    if "counts" not in call.case.options:
        return call
    counted = copy.copy(call)
    counted.table = call.table.groupby("twins").head(1).assign(people=2)
    counted.options = call.options | {"counts": "people"}
    return counted


def _test(function, call, **more):
    call = _as_counts(call)
    more = {name: call.table[column] for name, column in more.items()}
    scores, decisions = given_predictions(call.case, call.table)
    y_pred = decisions if scores is None else scores.to_numpy()
    attribute = call.attribute(call.table)
    return function(y_pred, attribute, rules=call.rules(), y_true=outcomes(call.table), **call.keywords(), **more)


def _on_given(call, findings, audit=None):
    return Answer(findings, call.table, *given_predictions(call.case, call.table), audit)


def certify(call):
    return _on_given(call, _test(fg.certify, call).findings)


def audit(call):
    found = _test(fg.audit_predictions, call)
    return _on_given(call, found.certificate.findings, found)


def monitor(call):
    return _on_given(call, _test(fg.monitor, call, period="month").findings)


# The fits

SMALL_BOOSTER = {"n_estimators": 30, "num_leaves": 6, "learning_rate": 0.2, "n_jobs": 1, "verbose": -1}
MODELS = {
    "trees": {"model": "trees"},
    "score_column": {"model": fg.ScoreColumn("score")},
    "booster": {"model": LGBMClassifier(**SMALL_BOOSTER), "method": "retrain"},
    "reweighted": {"model": GaussianNB(), "method": "retrain"},
    "logistic": {"model": LogisticRegression(), "method": "retrain"},
    "network": {"max_iter": 100},
    "trees_regressor": {"model": "trees"},
    "booster_regressor": {"model": LGBMRegressor(**SMALL_BOOSTER), "method": "retrain"},
    "linear_regressor": {"model": PoissonRegressor(alpha=0), "method": "retrain"},
    "network_regressor": {"max_iter": 100},
}


def _score_columns(call):
    if "classes" in call.case.options:
        return [f"score_{name}" for name in sorted(call.table.y.unique())]
    return ["score"]


def _features(call):
    return FEATURES + (_score_columns(call) if call.case.route in ON_GIVEN_SCORES else [])


def _predicted(call, model, findings, rows=None):
    """What a fitted estimator gives for some rows; by default, the certificate's."""
    rows = call.table[call.table.part == "certificate"] if rows is None else rows
    X = rows[_features(call)]
    predicted = pd.Series(model.predict(X), rows.index)
    if call.case.route in REGRESSORS:
        return Answer(findings, rows, predicted, None)
    return Answer(findings, rows, pd.DataFrame(model.predict_proba(X), rows.index, model.classes_), predicted)


def estimator(call, population=None):
    """With a `population`, the fit draws its own rows, and its answer has that table's predictions."""
    keywords = call.keywords()
    of_rows = {key: keywords.pop(key) for key in ("sample_weight", "clusters") if key in keywords}
    of_rows |= {"exposure": call.table.years} if "exposure" in call.case.options else {}
    settings = MODELS[call.case.route] | keywords
    if call.case.route == "score_column" and "classes" in call.case.options:
        settings["model"] = fg.ScoreColumn(_score_columns(call))
    kind = fg.FairRegressor if call.case.route in REGRESSORS else fg.FairClassifier
    model = kind(rules=call.rules(), random_state=0, verbose=False, **settings)
    table = call.table
    held_out = (table.part == "certificate").to_numpy() if population is None else None
    X = table[_features(call)]
    model.fit(X, outcomes(table), sensitive_features=call.attribute(table), certificate_rows=held_out, **of_rows)
    return _predicted(call, model, model.certificate_.findings, population)


def review(call):
    """The unchanged model's findings. test_review.py shows that each alternative's are of the same question."""
    table, older = call.table, make_table(call.case, 1000)
    options = call.keywords() | {"rules": call.rules(), "sensitive_features": call.attribute(table), "random_state": 0}
    fitted = LogisticRegression().fit(older[FEATURES], older.y)
    model = fg.review(fitted, table[FEATURES], outcomes(table), **options).models["unchanged"]
    return _predicted(call, model, model.certificate_.findings, table.iloc[model.certificate_rows_])


def wrapper(call):
    import keras

    settings = dict(call.options)
    weight, cluster = (settings.pop(key, None) for key in ("sample_weight", "clusters"))
    train, rows = (call.table[call.table.part == part] for part in ("train", "certificate"))

    def arrays(part):
        named = [part[name].to_numpy() if name else None for name in (weight, cluster)]
        return part[FEATURES].to_numpy("float32"), outcomes(part).to_numpy(), call.attribute(part), *named

    has_two = "classes" not in call.case.options
    layer = keras.layers.Dense(*((1, "sigmoid") if has_two else (3, "softmax")), kernel_initializer="zeros")
    fair = fg.FairModelWrapper(keras.Sequential([layer]), rules=call.rules(), **settings)
    fair.compile(keras.optimizers.Adam(0.1), "binary_crossentropy" if has_two else "sparse_categorical_crossentropy")
    *data, clusters = arrays(train)
    fair.fit(*data, clusters=clusters, certificate_data=arrays(rows), epochs=15, batch_size=len(train) // 3, verbose=0)
    output = np.asarray(fair.base_model(arrays(rows)[0]), float)
    scores = pd.DataFrame(np.c_[1 - output, output] if has_two else output, rows.index)
    decisions = scores.idxmax(axis=1)
    if has_two:
        positive = settings.get("pos_label", 1)
        decisions[:] = np.where(scores[positive] >= fair.threshold_, positive, 1 - positive)
    return Answer(fair.certificate_.findings, rows, scores, decisions)


# The commands


def command(*arguments):
    """Run a command, and give what it printed."""
    printed, errors = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(errors):
        try:
            status = main([str(each) for each in arguments])
        except SystemExit as stop:
            status = stop.code
    if status == 2:
        raise Refused(errors.getvalue().rpartition("error:")[2])
    return printed.getvalue()


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value)


def _flags(options):
    for key, value in options.items():
        flag = "--" + FLAGS.get(key, key).replace("_", "-")
        for each in value if isinstance(value, list) else [value]:
            yield from [flag] if each is True else [flag, each]


def _run(name, call, folder, columns, *more):
    """Write the columns that a command needs and its rules, and run it."""
    call = _as_counts(call)
    options = dict(call.options)
    columns = [*columns, "y", *(options[key] for key in NAME_A_COLUMN if key in options)]
    table = call.table.assign(y=outcomes(call.table))
    table[columns + (call.probabilities or call.sensitive)].to_csv(folder / "rows.csv", index=False)
    if call.probabilities and name == "audit":
        [rule] = call.stated
        options |= {key: value for key, value in rule.items() if key != "attribute"} | {"assume": "weighted"}
    else:
        lines = [["[[rule]]", *(f"{key} = {_toml(value)}" for key, value in each.items())] for each in call.stated]
        options["rules"] = folder / "rules.toml"
        options["rules"].write_text("\n".join(line for each in lines for line in each))
    options["probabilities"] = call.probabilities or []
    return command(name, folder / "rows.csv", "--target", "y", *_flags(options), *more)


def _findings(fields):
    return [SimpleNamespace(**each | {"parts": _findings(each["parts"])}) for each in fields]


def _test_file(name, call, columns=(), *more):
    column = "decision" if "decisions" in call.case.options else "score"
    with tempfile.TemporaryDirectory() as folder:
        return json.loads(_run(name, call, Path(folder), [column, *columns], "--prediction", column, "--json", *more))


def audit_command(call):
    return _on_given(call, _findings(_test_file("audit", call)["certificate"]["findings"]))


def monitor_command(call):
    return _on_given(call, _findings(_test_file("monitor", call, ["month"], "--period", "month")["findings"]))


def _fit_file(name, call, *more):
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "out"
        _run(name, call, Path(folder), [*_features(call), "part"], "--split", "part", "--out", out, *more)
        findings = _findings(json.loads((out / "certificate.json").read_text("utf-8"))["findings"])
        return _predicted(call, fg.load(out / "model.fairgauss"), findings)


def fit_command(call):
    return _fit_file("fit", call, "--model", "trees", "--task", "classification")


def adjust_command(call):
    return _fit_file("adjust", call, "--score", "score", "--features", *FEATURES)


def take(call):
    """Take a call's route: an estimator of `MODELS`, or else the function here that has its name."""
    route = estimator if call.case.route in MODELS else globals()[call.case.route]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", fg.FairGaussWarning)
        try:
            return route(call)
        except (ValueError, TypeError) as error:
            raise Refused(str(error)) from error
