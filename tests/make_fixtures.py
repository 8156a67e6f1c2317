"""Save one small example of everything that can be saved, with what a user could read from it at the time.

Run `python tests/make_fixtures.py tests/fixtures/vN` once, with the release that brings in format version N. A later
release of the same format gets a folder `vN_COMMIT`. `test_saved_files.py` opens every such folder.

A folder's record is `public.json.gz`, which `public` wrote. The first three folders have `expected.json`, which
`behaviour` wrote. The records rest on `applicants` and `people`, so those must not change.
"""

import dataclasses
import gzip
import inspect
import json
import sys
import warnings
from pathlib import Path

import docstring_parser
import joblib
import numpy as np
import pandas as pd

import fairgauss as fg
from fairgauss.storage.saving import save_object

PENALTIES = ["g_tc", "g_xcov", "g_mi", "g_hsic", "cka", "hsic", "mmd"]
FEATURES, GROUPS = ["a", "b", "c", "amount"], ["sex", "region"]
RECORD = "public.json.gz"
MODELS = ("model_", "baseline_model_", "estimator_")  # which are recorded by their outputs


# The rows


def people(n=240):
    """Features with text, dates and the attribute among them, and a numeric target."""
    X, y, q, _ = fg.make_linear(n)
    table = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "c": X[:, 2] + 2 * q})
    table["job"] = np.where(X[:, 0] > 0, "cook", "pilot")
    table["hired"] = pd.Timestamp("2020") + pd.to_timedelta(np.arange(n) % 17, "D")
    table["sex"] = np.where(q, "m", "f")
    return table, y


def applicants(n=1500, seed=0):
    """Applicants for loans, whose score leans on both sex and region."""
    random = np.random.RandomState(seed)  # whose numbers NumPy never changes
    a, b, c, noise = random.normal(size=(4, n))
    is_man, region = random.rand(n) < 0.5, random.randint(3, size=n)
    rows = pd.DataFrame({"a": a, "b": b + 0.8 * (region == 0), "c": c + 1.5 * is_man})
    rows["amount"] = random.randint(1, 5, n).astype(float)
    rows["job"] = np.array(["cook", "pilot"])[random.randint(2, size=n)]
    rows["sex"] = np.where(is_man, "m", "f")
    rows["region"] = np.array(["east", "north", "west"])[region]
    signal = 1.5 * rows.a + 0.6 * rows.b + 0.7 * rows.c - 0.7
    rows["score"] = 1 / (1 + np.exp(-signal))
    rows["grade"] = (rows.score * 5).astype(int).astype(float)
    rows["income"] = signal + 0.7 * noise
    rows["repaid"] = np.where(rows.income > 0, "yes", "no")
    rows["weight"] = 1.0 + np.arange(n) % 3
    rows["household"] = np.arange(n) // 2
    return rows


def fit_arguments(name):
    """The features, the target and the other arguments with which the estimator `name` was fitted."""
    rows = applicants(240 if name in EMBEDDINGS else 900 if name == "adjusted_trees" else 1500)
    if name == "eraser_within":
        vectors = rows[FEATURES].assign(c=rows.c + 6 * (rows.sex == "m"))
        units = vectors.div(np.linalg.norm(vectors, axis=1), axis=0)
        return units.assign(sex=rows.sex), rows.repaid, {"sensitive_features": "sex"}
    if name in EMBEDDINGS:
        return rows[[*FEATURES, "sex"]], None, {"sensitive_features": "sex"}
    more = {
        "adjusted_at_a_cutoff": ["score"],
        "adjusted_at_a_rate": ["score"],
        "adjusted_column": ["score"],
        "adjusted_grades": ["grade"],
        "adjusted_quantity": ["score"],
        "adjusted_regressor": ["score"],
        "adjusted_stages": ["score"],
        "adjusted_trees": ["job"],
        "default_bound": ["score"],
        "default_regressor": ["score"],
        "retrained_lightgbm": ["job"],
        "retrained_trees": ["job"],
    }
    groups = ["sex"] if name in BY_SEX_ALONE else GROUPS
    X, y = rows[[*FEATURES, *more.get(name, []), *groups]], rows.income if "regressor" in name else rows.repaid
    options = {"sensitive_features": ["sex", "b"] if name == "adjusted_quantity" else groups}
    if name == "adjusted_regressor":
        options |= {"sample_weight": rows.weight, "clusters": rows.household}
    return X, y, options


def wrapper_arguments():
    """The inputs, the labels and the attribute with which the wrappers were fitted."""
    rows = applicants()
    return rows[["a", "b", "c"]].to_numpy(np.float32), (rows.repaid == "yes").to_numpy(np.float32), rows[GROUPS]


def month(number):
    """The arguments that add one month to a monitor. From the fourth on, women's scores are lower."""
    rows = applicants(600, seed=number)
    score = (rows.score * np.where((rows.sex == "f") & (number > 3), 0.6, 1)).to_numpy()
    region = rows.region.mask(rows.index % 50 == 0)
    known = {"period": f"2026-{number:02d}", "y_true": (rows.repaid == "yes").to_numpy(int)}
    return {"y_pred": score, "sensitive_features": rows[GROUPS].assign(region=region), "clusters": rows.index} | known


# What a user can read


def documented(value):
    """The names of the fields and attributes of `value` that its docstring or its definition promises."""
    described = docstring_parser.parse(inspect.getdoc(type(value)) or "").params
    names = [each.arg_name for each in described if each.args[0] == "attribute"]
    if hasattr(value, "get_params"):
        names += ["n_features_in_", "feature_names_in_", "n_iter_", "owner"]
    elif isinstance(value, fg.Constraint):
        names += ["name"]
    elif dataclasses.is_dataclass(value):
        names += [each.name for each in dataclasses.fields(value)]
    else:
        names += getattr(value, "_fields", [])
    if isinstance(value, fg.PredictionAudit):
        names = [name for name in names if name not in ("outcomes", "attribute")]  # its working, not its results
    return [name for name in dict.fromkeys(names) if not name.startswith("_") and hasattr(value, name)]


def figures(value, recorded=None):
    """`value` as JSON. Given what was `recorded` of it before, the same attributes are read, whatever they are now."""
    if isinstance(value, pd.DataFrame):
        columns = {str(name): figures(column.tolist()) for name, column in value.items()}
        return {"index": list(map(str, value.index)), "columns": columns}
    if isinstance(value, np.ndarray | np.generic):
        if value.size <= 40:
            return figures(value.tolist())
        flat = value.ravel()
        numbers = flat if flat.dtype.kind in "biuf" else np.unique(flat, return_inverse=True)[1]
        moment = np.nanmean(numbers * np.linspace(0, 1, len(flat)))  # which every entry and its place count in
        return {"shape": list(value.shape), "first": figures(flat[:40]), "moment": float(moment)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {str(key): figures(item, part(recorded, str(key))) for key, item in value.items()}
    if isinstance(value, list | tuple) and not hasattr(value, "_fields"):
        return [figures(item, part(recorded, i)) for i, item in enumerate(value)]
    if hasattr(value, "get_weights"):
        return plain(value)
    if isinstance(value, fg.DependenceLoss):
        return {"type": type(value).__name__, **plain(value)}
    names = documented(value) if recorded is None else [name for name in recorded if name not in ("type", "to_dict")]
    found = {name: figures(getattr(value, name), part(recorded, name)) for name in names if name not in MODELS}
    if type(value).__name__ in fg.__all__:
        found["type"] = type(value).__name__
    if hasattr(value, "to_dict"):
        found["to_dict"] = json.loads(json.dumps(value.to_dict()))
    return found


def part(recorded, key):
    """One entry of a record, if there is such a record and entry."""
    try:
        return recorded[key]
    except (TypeError, LookupError):
        return None


def stated_settings(model):
    """The settings that are not defaults. A later release may spell a default in another way."""
    defaults = inspect.signature(type(model)).parameters
    return [name for name, value in model.get_params(deep=False).items() if value != defaults[name].default]


def setting(value, recorded):
    """A setting as JSON. Another library's object is known by its class."""
    is_ours = type(value).__module__.startswith(("fairgauss", "builtins"))
    return figures(value, recorded) if is_ours else type(value).__name__


def estimator_outputs(name, model):
    X, y, _ = fit_arguments(name)
    methods = ["transform"] if name in EMBEDDINGS else ["predict", "predict_proba", "adjusted_scores"]
    found = {method: np.asarray(getattr(model, method)(X)) for method in methods if hasattr(model, method)}
    if name in EMBEDDINGS:
        return found
    x = model.encode(X)
    found["score"] = model.score(X, y)
    found |= {each: np.asarray(getattr(model, each)(x)) for each in ("model_", "baseline_model_")}
    if hasattr(model, "estimator_") and not isinstance(model.estimator_, fg.ScoreColumn):
        own, given = model.estimator_, x if name.startswith("retrained") else X[FEATURES]
        found["estimator_"] = own.predict_proba(given)[:, 1] if hasattr(own, "predict_proba") else own.predict(given)
    return found


def public(name, saved, recorded=None):
    """All that a user can read from `saved`, and what it makes of rows."""
    found = {"attributes": figures(saved, part(recorded, "attributes"))}
    if hasattr(saved, "get_params"):
        settings = part(recorded, "settings") or dict.fromkeys(stated_settings(saved))
        found["settings"] = {each: setting(saved.get_params()[each], was) for each, was in settings.items()}
        found["outputs"] = figures(estimator_outputs(name, saved))
    elif isinstance(saved, fg.RunningAudit):
        found["a month later"] = figures(saved.update(**month(5)), part(recorded, "a month later"))
    elif isinstance(saved, fg.FairModelWrapper):
        x, y, q = wrapper_arguments()
        names = ("mu", "fairness_loss", "certificate_", "threshold_", "certificate_rows_", "frontier_")
        found["fitted"] = figures({each: getattr(saved, each) for each in names}, part(recorded, "fitted"))
        found["outputs"] = figures(np.asarray(saved.base_model(x)))
        found["steps"] = int(saved.optimizer.iterations.value)
        if saved.certificate_ is None:
            found["penalty"] = float(saved.fairness_loss(q.sex[:240], x[:240, 2]))
    elif hasattr(saved, "get_weights"):
        found["outputs"] = figures(np.asarray(saved(wrapper_arguments()[0])))
    return json.loads(json.dumps(found))


# What the first three folders recorded


def plain(value, recorded=None):
    """`value` as nested lists, dicts and numbers. Each field that was `recorded` is read, even if it is a property."""
    if hasattr(value, "get_weights"):
        return [float(np.abs(weights).sum()) for weights in value.get_weights()]
    if hasattr(value, "coef_"):
        return plain(value.coef_)
    if hasattr(value, "num_trees"):
        return value.num_trees()
    if isinstance(value, fg.DependenceLoss):
        return {name: getattr(value, name) for name in value.settings}
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("split"))
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, np.random.RandomState):
        return plain(value.get_state()[1][:4])
    if isinstance(value, dict):
        return {str(key): plain(item, part(recorded, str(key))) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [len(value), *(plain(item, part(recorded, i)) for i, item in enumerate(value[:12], 1))]
    if value is None or isinstance(value, str | int | float):
        return value
    names = vars(value) if recorded is None else [name for name in recorded if name != "type"]
    return {"type": type(value).__name__, **plain({name: getattr(value, name) for name in names}, recorded)}


def behaviour(saved, recorded=None):
    """All that `saved` holds, and what it makes of the table's rows."""
    table, y = people()
    x = table[["a", "b", "c"]].to_numpy(np.float32)
    found = {"state": plain(saved, part(recorded, "state"))}
    if isinstance(saved, fg.FairModelWrapper):
        found["outputs"] = plain(np.asarray(saved.base_model(x)))
        found["penalty"] = float(saved.fairness_loss(table.sex, y))
        found["steps"] = int(saved.optimizer.iterations.value)
    elif hasattr(saved, "get_weights"):
        found["outputs"] = plain(np.asarray(saved(x)))
    for method in ("predict_proba", "predict", "transform"):
        if hasattr(saved, "get_params") and hasattr(saved, method) and getattr(saved, "_places_rows", True):
            found[method] = plain(getattr(saved, method)(table))
    return json.loads(json.dumps(found))


# The examples

EMBEDDINGS = ("eraser", "eraser_within", "linear_eraser", "pca", "autoencoder", "tsne")
NOT_PICKLED = ("adjusted_grades", "adjusted_trees", "retrained_trees")  # to save room
JOBLIB_ALONE = ("adjusted_own", "audit", "audit_probabilities", "constant_regressor", "retrained_sklearn")
BY_SEX_ALONE = (
    "adjusted_at_a_cutoff",
    "adjusted_at_a_rate",
    "retrained_at_a_rate",
    "adjusted_grades",
    "adjusted_quantity",
    "constant_regressor",
    "default_bound",
    "default_regressor",
    "network",
    "network_regressor",
    "retrained_regressor",
    "retrained_trees",
)


class LeastSquares(fg.Learner):
    """A user's learner that offers no fair model, so that the fit keeps a constant."""

    def offer(self, task, judge):
        line = Line(np.linalg.lstsq(task.X, task.y - task.y.mean())[0], task.y.mean())
        return [judge(0, line, line(judge.X))]


@dataclasses.dataclass
class Line:
    slopes: np.ndarray
    intercept: float

    def __call__(self, X):
        return self.intercept + X @ self.slopes


def fitted_by_the_user():
    """The model that the file `adjusted_prefit.fairgauss` leaves out."""
    from sklearn.linear_model import LogisticRegression

    rows = applicants(seed=100)
    return LogisticRegression().fit(rows[FEATURES], rows.repaid)


def estimators():
    import keras
    from lightgbm import LGBMClassifier, LGBMRegressor
    from sklearn.linear_model import LogisticRegression
    from xgboost import XGBClassifier

    by_sex, by_region = fg.Rule("sex", 0.2), fg.Rule("region", 0.3, "equal_opportunity")
    ratio = fg.Rule("region", 0.6, "demographic_parity_ratio", reference="east", min_group_size=10)
    instances = [fg.Rule("sex", 0.08, fg.EqualizedOdds()), fg.Rule("region", 0.6, fg.RecallFloor())]
    on_scores = [fg.Rule("sex", 0.25, "score_parity"), fg.Rule("region", 0.35, fg.ScoreParity())]
    payoff = fg.Payoff(1, 2, stake="amount")
    lightgbm = {"n_estimators": 12, "num_leaves": 4, "learning_rate": 0.4, "verbosity": -1}
    xgboost = XGBClassifier(n_estimators=12, max_depth=2, learning_rate=0.4)
    score, aware, retrain = fg.ScoreColumn("score"), {"use_attribute": True}, {"method": "retrain"}

    def network(activation=None):
        return keras.Sequential([keras.Input((len(FEATURES),)), keras.layers.Dense(1, activation)])

    Classifier, Regressor = fg.FairClassifier, fg.FairRegressor
    models = {
        "retrained_lightgbm": Classifier(
            rules=[by_sex, by_region], objective=payoff, model=LGBMClassifier(**lightgbm), **retrain
        ),
        "retrained_xgboost": Classifier(rules=[by_sex, ratio], objective=fg.Payoff(2, 1), model=xgboost, **retrain),
        "retrained_sklearn": Classifier(
            rules=[by_sex, by_region], objective=payoff, model=LogisticRegression(), **retrain
        ),
        "retrained_trees": Classifier(0.2, fg.DemographicParity(), model="trees", **retrain),
        "retrained_regressor": Regressor(0.25, model=LGBMRegressor(**lightgbm), **retrain),
        "retrained_at_a_rate": Classifier(0.15, model=LGBMClassifier(**lightgbm), selection_rate=0.4, **retrain),
        "adjusted_at_a_rate": Classifier(0.15, model=score, selection_rate=0.4),
        "adjusted_at_a_cutoff": Classifier(0.15, model=score, threshold=0.6),
        "adjusted_trees": Classifier(rules=[by_sex, by_region], objective=payoff, model="trees"),
        "adjusted_column": Classifier(rules=[by_sex, ratio], objective=payoff, model=score, **aware),
        "adjusted_own": Classifier(
            rules=instances, objective=fg.Payoff(1, 2), model=LogisticRegression(), confidence=None, **aware
        ),
        "adjusted_prefit": Classifier(rules=[by_sex, on_scores[1]], model=fitted_by_the_user(), prefit=True, **aware),
        "adjusted_grades": Classifier(0.1, model=fg.ScoreColumn("grade"), threshold=2, confidence=None, **aware),
        "adjusted_quantity": Classifier(0.4, model=score, selection_rate=0.3, certificate_fraction=0.4, **aware),
        "adjusted_regressor": Regressor(rules=on_scores, model=score, **aware),
        "adjusted_stages": Classifier(
            rules=[fg.Rule("sex", 0.15, "score_parity"), fg.Rule("region", 0.85, "recall_floor")], model=score, **aware
        ),
        "default_bound": Classifier(model=score, **aware),
        "default_regressor": Regressor(model=score, **aware),
        "constant_regressor": Regressor(0.01, model=LeastSquares()),
        "network": Classifier(0.25, max_iter=100),
        "network_shifted": Classifier(
            rules=[by_sex, by_region], objective=fg.Payoff(1, 2), model=network("sigmoid"), max_iter=300
        ),
        "network_rules": Classifier(rules=on_scores, model=network("sigmoid"), max_iter=200),
        "network_regressor": Regressor(0.25, penalty=fg.CKALoss(2.0), model=network(), max_iter=100, batch_size=128),
        "eraser": fg.FairEraser(rank=2, max_leak=0.9),
        "eraser_within": fg.FairEraser(criterion="equalized_odds", rank=2),
        "linear_eraser": fg.FairEraser("linear"),
        "pca": fg.FairPCA(delta=0.1, search=fg.LogSearch(2.0)).set_output(transform="pandas"),
        "autoencoder": fg.FairAutoencoder(hidden=(4,), max_iter=20, max_leak=0.8),
        "tsne": fg.FairTSNE(max_iter=50, perplexity=10, max_leak=0.8),
    }
    for name, model in models.items():
        X, y, options = fit_arguments(name)
        model.set_params(random_state=np.random.RandomState(0) if name == "pca" else 0, verbose=False)
        model.fit(X, y, **options)
    models["pca"].owner = "an attribute that a user added"
    return models


def keras_models():
    import keras

    x, y, q = wrapper_arguments()
    keras.utils.set_random_seed(0)

    def network():
        return keras.Sequential([keras.Input((3,)), keras.layers.Dense(1, "sigmoid")])

    rules = [fg.Rule("sex", 0.25), fg.Rule("region", 0.55, fg.EqualOpportunityRatio(), reference="east")]
    models = {
        "wrapper_bound": fg.FairModelWrapper(network(), bound=0.2, threshold=0.4),
        "wrapper_rules": fg.FairModelWrapper(network(), rules=rules),
    }
    for name, wrapper in models.items():
        wrapper.compile(keras.optimizers.Adam(0.1), "binary_crossentropy")
        wrapper.fit(x, y, q=q if name == "wrapper_rules" else q.sex, epochs=8, batch_size=300, verbose=0)

    joint = fg.fit_and_freeze_joint(x[:240, 2], q.sex[:240], num_blocks=1, epochs=0)[0]
    penalties = {name: name for name in PENALTIES} | {"joint": fg.GaussianizedTotalCorrelationLoss(joint)}
    for name, penalty in penalties.items():
        wrapper = models[f"wrapper_{name}"] = fg.FairModelWrapper(network(), 2, penalty)
        wrapper.compile("adam", "mse")
        wrapper.fit(x[:240], y[:240], q=q.sex[:240], epochs=2, batch_size=240, verbose=0)
    return models | {
        "flow": fg.fit_and_freeze(x[:240], num_blocks=1, epochs=0)[0],
        "layers": keras.Sequential([keras.Input((3,)), fg.Householder(1), fg.MixtureCDFGaussianization(2)]),
    }


def monitors():
    """Four months of each. A monitor refuses strata, and takes clusters only to refuse a repeat."""
    rules = [
        fg.Rule("sex", 0.2),
        fg.Rule("region", 0.6, "demographic_parity_ratio", reference="east"),
        fg.Rule(GROUPS, 0.5, fg.EqualizedOdds(), min_group_size=20),
        fg.Rule("region", 0.5, "recall_floor"),
    ]
    models = {
        "monitor_rules": fg.monitor(**month(1), rules=rules, threshold=0.45, confidence=0.9, ignore_unknown=True),
        "monitor_bound": fg.monitor(**month(1), bound=0.42),
        "monitor_met": fg.monitor(**month(1), rules=[fg.Rule("region", 0.3), fg.Rule("sex", 0.3, "precision_parity")]),
    }
    for number in (2, 3, 4):
        models = {name: each.update(**month(number)) for name, each in models.items()}
    return models


def certificates_and_audits():
    rows = applicants()
    score, y, q = rows.score, (rows.repaid == "yes").astype(int), rows[[*GROUPS, "job", "b"]]
    q = q.assign(region=q.region.mask(q.index % 50 == 0))
    rules = [
        fg.Rule("sex", 0.1),
        fg.Rule("region", 0.6, "demographic_parity_ratio", reference="east"),
        fg.Rule(GROUPS, 0.4, fg.EqualizedOdds(), min_group_size=20),
        fg.Rule("b", 0.3),
    ]
    strata = [fg.Rule("sex", 0.35, within="job"), fg.Rule("region", 0.3, "equal_opportunity", within="job")]
    amounts = [fg.Rule("sex", 0.8, "mean_ratio"), fg.Rule("region", 0.5, "mean_error_parity")]
    chance = 1 / (1 + np.exp(1.125 - 1.5 * rows.c))
    chances = pd.DataFrame({"f": 1 - chance, "m": chance})
    weighted = {"sample_weight": rows.weight, "clusters": rows.household}
    return {
        "certificate_rules": fg.certify(score, q, rules=rules, y_true=y, threshold=0.45),
        "certificate_strata": fg.certify(score, q, rules=strata, y_true=y),
        "certificate_clusters": fg.certify(score, q[GROUPS], bound=0.45, selection_rate=0.3, **weighted),
        "certificate_lists": fg.certify(score, q.sex, bound=0.3, top_k=3, lists=rows.index // 10),
        "certificate_amounts": fg.certify(10 * score, q, rules=amounts, y_true=10 * score + rows.a),
        "certificate_probabilities": fg.certify(score, fg.GroupProbabilities(chances), bound=0.3),
        "certificate_assumed": fg.certify(score, fg.GroupProbabilities(chances, assume="weighted"), bound=0.3),
        "audit": fg.audit_predictions(
            score[:400], q[:400], rules=[*rules[:2], strata[0]], y_true=y[:400], X=rows[FEATURES][:400]
        ),
        "audit_probabilities": fg.audit_predictions(score, fg.GroupProbabilities(chances), bound=0.3),
    }


def results(flow):
    """What functions take and return, which has no `save` of its own."""
    rows = applicants(240)
    split = fg.adult_split()
    names = """demographic_parity equalized_odds equal_opportunity demographic_parity_ratio equal_opportunity_ratio
        false_positive_rate_parity precision_parity error_rate_parity recall_floor score_parity distance_correlation
        mean_ratio mean_error_parity"""
    return [
        *(fg.Rule("sex", 0.5, fg.Rule("sex", 0.5, name).measure) for name in names.split()),
        fg.Algorithm1(max_steps=2),
        fg.audit_embedding(rows[["a", "c"]], rows.sex),
        fg.bootstrap_interval(fg.ks_gap, rows.score, rows.sex, n_resamples=20),
        fg.check_attribute(rows.sex.to_numpy()),
        fg.diagnose_flow(flow, rows[["a", "b", "c"]]),
        fg.flow_mutual_information(rows.income, rows.a, epochs=0, num_blocks=1),
        fg.make_linear(3),
        split._make(each[:2] for each in split),
    ]


def save(name, value, path):
    """Save `value` as a user would, and give the path with its suffix."""
    path = path.with_suffix(".keras" if hasattr(value, "get_weights") else ".fairgauss")
    if name == "adjusted_prefit":
        value.save(path, with_model=False)
    elif name == "tsne":
        value.save(path, with_rows=True)
    elif hasattr(value, "save"):
        value.save(path)
    else:
        save_object(value, path)
    return path


def main(folder):
    folder.mkdir()
    warnings.simplefilter("ignore", fg.FairGaussWarning)
    examples = certificates_and_audits() | monitors() | estimators() | keras_models()
    examples["results"] = results(examples["flow"])
    record = {}
    for name, value in examples.items():
        record[name] = public(name, value)
        if name not in JOBLIB_ALONE:
            save(name, value, folder / name)
        is_keras = hasattr(value, "get_weights")  # whose pickle is its own file, so that one example is enough
        if name == "wrapper_rules" or not (is_keras or name in NOT_PICKLED):
            joblib.dump(value, folder / f"{name}.joblib", compress=9)
    (folder / RECORD).write_bytes(gzip.compress(json.dumps(record).encode(), mtime=0))


if __name__ == "__main__":
    import make_fixtures  # so that a pickle finds `LeastSquares` by this module's name

    make_fixtures.main(Path(sys.argv[1]))
