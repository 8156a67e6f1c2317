"""No setting of a booster is assumed to be safe: each is checked against the library alone, or refused by name."""

import pytest
from booster_settings import EXAMPLES, table
from lightgbm import LGBMClassifier
from xgboost import XGBClassifier

import fairgauss as fg
from fairgauss.estimators.retraining import lightgbm_rounds, xgboost_rounds

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TESTED = {"lightgbm": lightgbm_rounds.TESTED, "xgboost": xgboost_rounds.TESTED}


@pytest.mark.parametrize("library", EXAMPLES)
def test_every_setting_on_the_list_has_an_example(library):
    examples = [settings for group in EXAMPLES[library].values() for settings in group]
    assert {name for settings in examples for name in settings} == TESTED[library]


@pytest.mark.parametrize("library", EXAMPLES)
def test_each_example_works_with_and_without_a_rule(library, run):
    assert run("python", "tests/booster_settings.py", library, OMP_NUM_THREADS="1").returncode == 0


@pytest.mark.parametrize(
    ("kind", "settings", "name"),
    [
        (LGBMClassifier, {"neg_bagging_fraction": 0.3, "bagging_freq": 1}, "neg_bagging_fraction=0.3"),
        (LGBMClassifier, {"pos_subsample": 0.5, "bagging_freq": 1}, "pos_bagging_fraction"),
        (LGBMClassifier, {"boosting_type": "goss"}, "boosting_type='goss'"),
        (LGBMClassifier, {"data_sample_strategy": "goss"}, "data_sample_strategy='goss'"),
        (LGBMClassifier, {"linear_tree": True}, "linear_tree"),
        (LGBMClassifier, {"sigmoid": 2}, "sigmoid"),
        (LGBMClassifier, {"use_quantized_grad": True}, "use_quantized_grad"),
        (LGBMClassifier, {"pred_early_stop": True}, "pred_early_stop"),
        (LGBMClassifier, {"monotone_constraints": [0, 0, 0, 1]}, "monotone_constraints has a sign for 'kind'"),
        (XGBClassifier, {"updater": "grow_histmaker"}, "updater"),
        (XGBClassifier, {"rate_drop": 0.0}, "rate_drop"),
        (XGBClassifier, {"multi_strategy": "multi_output_tree"}, "multi_strategy"),
    ],
)
def test_any_other_setting_is_refused_by_name(kind, settings, name):
    X, y, man = table(400, 0, {})
    with pytest.raises(ValueError, match=name):
        fg.FairClassifier(0.1, model=kind(verbosity=0, **settings), method="retrain").fit(X, y, sensitive_features=man)


def test_a_default_may_be_spelt_out():
    X, y, _ = table(400, 0, {})
    models = [
        LGBMClassifier(n_estimators=3, neg_bagging_fraction=1.0, sigmoid=1, device="cpu", verbosity=-1),
        XGBClassifier(n_estimators=3, device="cpu", sampling_method="uniform"),
    ]
    for model in models:
        assert fg.FairClassifier(model=model, method="retrain").fit(X, y).score(X, y) > 0.7
