"""No setting is accepted and ignored, and a report is made only on the rows that were certified."""

import copy
import pickle

import keras
import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import fairgauss as fg
from fairgauss.cli.program import main

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")
QUIET = {"random_state": 0, "verbose": False}
rng = np.random.default_rng(0)
PEOPLE = pd.DataFrame({"sex": rng.choice(["f", "m"], 1500), "race": rng.choice(["a", "b"], 1500)})
X = pd.DataFrame({"skill": rng.normal(size=1500), "area": rng.normal(PEOPLE.sex == "m")})
Y = (X.skill + X.area + rng.logistic(size=1500) > 0.5).to_numpy(int)


class Constant(fg.Learner):
    def offer(self, task, judge):
        return [judge(0.0, None, np.tile(task.constant, (len(judge.X), 1)))]


NETWORK = {"penalty": "g_tc", "max_iter": 100, "batch_size": 64, "learning_rate": 0.01}
OTHER_MODELS = {
    "'trees' has its scores adjusted": {"model": "trees"},
    "'trees' is retrained": {"model": "trees", "method": "retrain"},
    "LogisticRegression": {"model": LogisticRegression()},
    "ScoreColumn": {"model": fg.ScoreColumn("skill")},
}


@pytest.mark.parametrize("model", OTHER_MODELS)
@pytest.mark.parametrize(("name", "value"), [*NETWORK.items(), ("validation_fraction", 0.2)])
def test_a_networks_setting_is_refused_with_another_model_even_at_its_default(model, name, value):
    with pytest.raises(ValueError, match=f"{name} would have no effect: model={model}"):
        fg.FairClassifier(**OTHER_MODELS[model], **{name: value}).fit(X, Y, sensitive_features=PEOPLE.sex)


@pytest.mark.parametrize(("name", "value"), [*NETWORK.items(), ("method", "adjust")])
def test_a_learner_takes_no_setting_of_another_method(name, value):
    with pytest.raises(ValueError, match=f"{name} would have no effect: model=Constant"):
        fg.FairRegressor(model=Constant(), **{name: value}).fit(X, Y, sensitive_features=PEOPLE.sex)


def test_a_learner_gets_the_shares_that_were_stated():
    model = fg.FairRegressor(model=Constant(), validation_fraction=0.1, certificate_fraction=0.4, **QUIET)
    sizes = model.fit(X, Y, sensitive_features=PEOPLE.sex).split_sizes_
    assert sizes == pytest.approx({"training": 750, "validation": 150, "certificate": 600}, abs=5)


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({"bound": 0.02, "rules": [fg.Rule("sex", 0.1)]}, {}, "rules, or a bound"),
        ({"constraint": "demographic_parity", "rules": [fg.Rule("sex", 0.1)]}, {}, "rules, or a bound"),
        ({"method": "adjust"}, {}, "method would have no effect: model=None is a network"),
        ({"certificate_fraction": 0.2}, {"certificate_rows": np.arange(300)}, "_fraction or certificate_rows"),
        ({"validation_fraction": 0.2}, {"validation_rows": np.arange(300)}, "_fraction or validation_rows"),
        ({}, {"certificate_rows": np.arange(300), "sensitive_features": None}, "need sensitive_features"),
    ],
)
def test_settings_that_conflict_are_refused(settings, arguments, message):
    with pytest.raises(ValueError, match=message):
        fg.FairClassifier(**settings).fit(X, Y, **{"sensitive_features": PEOPLE} | arguments)


@pytest.mark.parametrize(
    ("kind", "rule"), [(fg.FairClassifier, (0.02, "demographic_parity")), (fg.FairRegressor, (0.05, "score_parity"))]
)
def test_the_default_rule_is_the_documented_one(kind, rule):
    c = kind(model=Constant(), **QUIET).fit(X, Y, sensitive_features=PEOPLE.sex).certificate_
    assert (c.bound, c.constraint) == rule


@pytest.mark.parametrize(
    "options",
    [{"confidence": 0.95}, {"min_group_size": 5}, {"ignore_unknown": True}, {"threshold": 0.5}, {"pos_label": 0}],
    ids=str,
)
def test_a_wrappers_option_that_needs_a_bound_is_refused_without_one(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} would have no effect.*need a bound"):
        fg.FairModelWrapper(keras.Sequential([keras.layers.Dense(1)]), **options)


def test_a_wrappers_criterion_is_refused_beside_rules():
    with pytest.raises(ValueError, match="leave criterion out"):
        fg.FairModelWrapper(keras.Sequential(), criterion="demographic_parity", rules=[fg.Rule("sex", 0.1)])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("monitor --prediction=y --as-period=1 --sensitive=race", "--sensitive race would not be tested"),
        ("monitor --prediction=y --as-period=1 --confidence=none", "--confidence none is for a fit"),
        ("fit --target=y --sensitive=race", "--sensitive race would not be tested"),
        ("adjust --score=skill --features area --sensitive=race", "--sensitive race would not be tested"),
        ("fit --target=y --model=network --method=adjust", "--method adjust is for --model trees"),
    ],
)
def test_a_command_refuses_an_option_that_it_would_ignore(command, message, tmp_path, capsys):
    X.join(PEOPLE).assign(y=Y).to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "sex.toml").write_text('[[rule]]\nattribute = "sex"\nbound = 0.1')
    name, *options = command.split()
    files = [str(tmp_path / "rows.csv"), f"--rules={tmp_path / 'sex.toml'}", f"--out={tmp_path / 'out'}"]
    assert main([name, *files, *options]) == 2
    assert message in capsys.readouterr().err


@pytest.fixture(scope="module")
def fitted():
    return fg.FairClassifier(rules=[fg.Rule("sex", 0.2)], model="trees", **QUIET).fit(X, Y, sensitive_features=PEOPLE)


def test_there_is_no_model_to_leave_out_of_boosted_trees(fitted, tmp_path):
    with pytest.raises(ValueError, match="with_model=False"):
        fitted.save(tmp_path / "model", with_model=False)


def test_a_report_does_not_say_that_a_column_with_no_rule_is_bounded(fitted):
    page = fg.render_report(pickle.loads(pickle.dumps(fitted)), X, Y, sensitive_features=PEOPLE)
    assert "its dependence on sex." in page and "By race" not in page


@pytest.mark.parametrize("name", ["X", "y", "sensitive_features", "sample_weight"])
def test_a_report_refuses_rows_that_differ_in_one_held_out_cell(fitted, name):
    given = {"X": X.copy(), "y": Y.copy(), "sensitive_features": PEOPLE.copy(), "sample_weight": np.ones(len(Y))}
    row = fitted.certificate_rows_[0]
    if name == "X":
        given[name].loc[row, "skill"] += 0.001
    elif name == "sensitive_features":
        given[name].loc[row, "sex"] = {"f": "m", "m": "f"}[PEOPLE.sex[row]]
    else:
        given[name][row] = 1 - given[name][row]
    with pytest.raises(ValueError, match=f"not the rows.*{name} differs"):
        fg.render_report(fitted, **given)


def test_a_report_refuses_other_text_that_only_the_users_model_reads():
    texts = [f"{'good' if skill > 0 else 'poor'} case {number}" for number, skill in enumerate(X.skill)]
    model = fg.FairClassifier(0.3, model=make_pipeline(CountVectorizer(), LogisticRegression()), **QUIET)
    model.set_params(use_attribute=True).fit(texts, Y, sensitive_features=PEOPLE.sex)
    with pytest.raises(ValueError, match="X differs"):
        fg.render_report(model, texts[::-1], Y, sensitive_features=PEOPLE.sex)


def test_a_fit_with_no_checksum_is_held_to_its_certificates_figures(fitted):
    older = copy.copy(fitted)
    del older._held_out_checksums
    rows = fitted.certificate_rows_
    is_right = fitted.predict(X.iloc[rows]) == Y[rows]
    swapped = Y.copy()
    swapped[[rows[is_right][0], rows[~is_right][0]]] ^= 1  # which leaves the accuracy as it was
    with pytest.raises(ValueError, match="its figures differ"):
        fg.render_report(older, X, swapped, sensitive_features=PEOPLE)
