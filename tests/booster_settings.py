"""An example of each setting that retraining takes, and the check of it against the library alone.

A bad setting can end the process, so test_booster_settings.py runs this as a child: `python booster_settings.py NAME`.
"""

import json
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import clone, is_classifier

import fairgauss as fg

SIGNS = [1, 0, 0, 0]
FILES = {
    "forcedsplits_filename": {"feature": 0, "threshold": 0.0},
    "forcedbins_filename": [{"feature": 0, "bin_upper_bound": [-0.3, 0.3]}],
}

# Settings that draw rows or columns at random give a model as good as the library's, and the others the same model.
LIGHTGBM = {
    "same": [
        {"objective": "binary", "num_class": 1, "boost_from_average": False, "learning_rate": 0.3},
        {"is_unbalance": True, "num_iterations": 25, "max_depth": 2},
        {"scale_pos_weight": 2, "min_data_in_leaf": 50, "min_sum_hessian_in_leaf": 3},
        {"objective": "poisson", "poisson_max_delta_step": 0.3},
        {"objective": "tweedie", "tweedie_variance_power": 1.2},
        {"num_leaves": 12, "min_gain_to_split": 0.2, "max_delta_step": 1.5, "lambda_l1": 0.5, "lambda_l2": 3},
        {"path_smooth": 5, "feature_contri": [1, 0.5, 1, 1]},
        {"cegb_tradeoff": 0.5, "cegb_penalty_split": 1e-4, "cegb_penalty_feature_coupled": [1, 2, 1, 5]},
        {"monotone_constraints": SIGNS, "monotone_constraints_method": "intermediate", "monotone_penalty": 1},
        {"monotone_constraints": SIGNS, "monotone_constraints_method": "advanced"},
        {"interaction_constraints": [[0], [1, 2, 3]]},
        {"forcedsplits_filename": None, "forcedbins_filename": None},
        {"min_data_per_group": 10, "max_cat_threshold": 4, "cat_l2": 1, "cat_smooth": 3, "max_cat_to_onehot": 2},
        {"categorical_feature": [3]},
        {"max_bin": 15, "min_data_in_bin": 20, "bin_construct_sample_cnt": 500, "data_random_seed": 3},
        {"max_bin_by_feature": [8, 16, 32, 64], "use_missing": False},
        {"feature_pre_filter": False, "is_enable_sparse": False, "enable_bundle": False},
        {"num_threads": 2, "deterministic": True, "force_col_wise": True, "histogram_pool_size": 64, "two_round": True},
        {"force_row_wise": True, "verbosity": -2, "saved_feature_importance_type": 1},
        {"alpha": 0.5, "top_rate": 0.3, "other_rate": 0.2, "linear_lambda": 1, "objective_seed": 3},  # all idle
        {"drop_rate": 0.2, "max_drop": 3, "skip_drop": 0.1, "drop_seed": 3},  # and so are these
    ],
    "as good": [
        {"bagging_fraction": 0.6, "bagging_freq": 1, "bagging_seed": 3},
        {"bagging_fraction": 0.3, "bagging_freq": 4, "seed": 3},
        {"feature_fraction": 0.75, "feature_fraction_bynode": 0.8, "feature_fraction_seed": 3},
        {"zero_as_missing": True},  # rounding decides a tie in which way the missing values go
        {"extra_trees": True, "extra_seed": 3},
        {"early_stopping_round": 5, "metric": "auc", "first_metric_only": True},
    ],
}
XGBOOST = {
    "same": [
        {"objective": "binary:logistic", "learning_rate": 0.2, "base_score": 0.3, "scale_pos_weight": 2},
        {"eta": 0.2, "min_split_loss": 0.2, "alpha": 0.5, "lambda": 3, "nthread": 1, "n_estimators": 25},
        {"objective": "reg:tweedie", "tweedie_variance_power": 1.2},
        {"objective": "count:poisson", "max_delta_step": 0.5},
        {"objective": "multi:softprob", "num_class": 3},
        {"booster": "gbtree", "num_parallel_tree": 2},
        {"tree_method": "approx", "max_bin": 32},
        {"tree_method": "exact", "enable_categorical": False},
        {"tree_method": "hist", "grow_policy": "lossguide", "max_leaves": 6, "max_depth": 0},
        {"min_child_weight": 5, "gamma": 0.2, "max_delta_step": 1, "reg_alpha": 0.5, "reg_lambda": 3},
        {"monotone_constraints": tuple(SIGNS), "interaction_constraints": "[[0], [1, 2, 3]]"},
        {"max_cat_to_onehot": 2, "max_cat_threshold": 3},
        {"feature_types": ["q", "q", "q", "c"], "missing": 0.0},
        {"n_jobs": 2, "verbosity": 0, "validate_parameters": False, "importance_type": "cover"},
        {"max_cached_hist_node": 4, "use_label_encoder": False},
    ],
    "as good": [
        {"subsample": 0.6, "random_state": 3},
        {"subsample": 0.6, "seed": 3, "seed_per_iteration": True},
        {"colsample_bytree": 0.75, "colsample_bylevel": 0.9, "colsample_bynode": 0.9, "feature_weights": [3, 3, 1, 1]},
        {"early_stopping_rounds": 5, "eval_metric": "auc"},
        {"callbacks": None},
    ],
}
EXAMPLES = {"lightgbm": LIGHTGBM, "xgboost": XGBOOST}


def table(n, seed, settings):
    rng = np.random.default_rng(seed)
    man, kind = rng.integers(0, 2, n), rng.integers(0, 6, n)
    X = pd.DataFrame({"skill": rng.normal(size=n), "job": rng.normal(2 * man), "gappy": rng.normal(size=n)})
    merit = 1.8 * X.skill + 0.7 * X.job + 0.2 * X.gappy + 0.5 * (kind % 2) - 1
    is_coded = {"categorical_feature", "feature_types"} & set(settings) or settings.get("tree_method") == "exact"
    X = X.assign(gappy=X.gappy.mask(rng.random(n) < 0.2), kind=kind if is_coded else pd.Categorical(kind))
    objective = settings.get("objective", "binary")
    if "poisson" in objective or "tweedie" in objective:
        return X, rng.poisson(np.exp(merit / 4)), man
    if "multi" in objective:
        return X, np.digitize(merit + rng.logistic(size=n), [-1, 1]), man
    return X, (rng.random(n) < expit(merit)).to_numpy(int), man


def booster(library, settings, folder):
    module = __import__(library)
    settings = dict(settings)
    for name in FILES.keys() & settings:
        settings[name] = str(folder / f"{name}.json")
        Path(settings[name]).write_text(json.dumps(FILES[name]))
    if "callbacks" in settings:
        settings["callbacks"] = [module.callback.EarlyStopping(rounds=5)]
    kind = (
        "Regressor" if any(word in settings.get("objective", "") for word in ("poisson", "tweedie")) else "Classifier"
    )
    if library == "lightgbm":
        usual = {"n_estimators": 40, "num_leaves": 6, "learning_rate": 0.2, "verbosity": -1, "n_jobs": 1}
        return getattr(module, f"LGBM{kind}")(**usual | settings)
    usual = {"n_estimators": 40, "max_depth": 3, "n_jobs": 1, "enable_categorical": True}
    return getattr(module, f"XGB{kind}")(**usual | settings)


def parity_gap(decided, man):
    return np.ptp(pd.crosstab(man, decided, normalize="index").to_numpy(), axis=0).max()


def faults(given, settings, is_same):
    (X, y, man), (new, new_y, new_man) = table(1500, 0, settings), table(6000, 1, settings)
    classifies = is_classifier(given)
    kind = fg.FairClassifier if classifies else fg.FairRegressor
    aimed = {"model": given, "method": "retrain", "confidence": None, "random_state": 0, "verbose": False}

    def outputs(model):
        return model.predict_proba(new) if classifies else model.predict(new)

    def error(model):
        return np.mean((outputs(model) - (np.eye(y.max() + 1)[new_y] if classifies else new_y)) ** 2)

    stopping = {
        name: None for name in ("early_stopping_round", "early_stopping_rounds", "callbacks") if name in settings
    }
    seed = {} if given.random_state is not None else {"random_state": np.random.RandomState(0).randint(2**31 - 1)}
    alone = clone(given).set_params(**stopping, **seed).fit(X, y)
    plain = kind(**aimed).fit(X, y)
    if is_same and not np.allclose(outputs(plain), outputs(alone), rtol=1e-3, atol=1e-4):
        yield f"with no rule it is off by {abs(outputs(plain) - outputs(alone)).max():.3g}"
    if error(plain) > 1.05 * error(alone):
        yield f"with no rule its error is {error(plain):.3f}, against {error(alone):.3f}"
    fair = kind(0.08, **aimed).fit(X, y, sensitive_features=man)
    measure = parity_gap if classifies else fg.ks_gap
    before, after = (measure(model.predict(new), new_man) for model in (alone, fair))
    if not after < min(0.16, 0.7 * before):
        yield f"under a rule the gap goes from {before:.3f} to {after:.3f}"
    if error(fair) > 1.35 * error(alone):
        yield f"under a rule its error is {error(fair):.3f}, against {error(alone):.3f}"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    _, library = sys.argv
    found = []
    with tempfile.TemporaryDirectory() as folder:
        for group, examples in EXAMPLES[library].items():
            for settings in examples:
                print("Trying", settings, file=sys.stderr, flush=True)
                own = faults(booster(library, settings, Path(folder)), settings, group == "same")
                found += [f"{settings}: {fault}" for fault in own]
    sys.exit("\n".join(found) or None)
