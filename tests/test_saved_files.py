"""Files saved by every release open whole. `make_fixtures.py` wrote each folder, with the release's own code."""

import functools
import gzip
import html
import json
import pickle
import re
import zipfile
from pathlib import Path

import joblib
import pytest
from sklearn.base import clone

import fairgauss as fg
from fairgauss.storage import pickling
from fairgauss.storage.format_versions import FORMAT_VERSION
from fairgauss.storage.saved_types import SAVED_TYPES, state_of, tag_of
from fairgauss.storage.saving import save_object
from make_fixtures import (
    EMBEDDINGS,
    JOBLIB_ALONE,
    RECORD,
    behaviour,
    fit_arguments,
    fitted_by_the_user,
    month,
    plain,
    public,
    save,
    wrapper_arguments,
)

pytestmark = [
    pytest.mark.usefixtures("unoptimised"),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning"),
    pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning"),
]
FIXTURES = Path(__file__).parent / "fixtures"
FILES = sorted(path for path in FIXTURES.glob("v*/*") if ".json" not in path.suffixes)
WITH_STATE = [path for path in FILES if (path.parent / "expected.json").exists()]
WITH_RECORD = [path for path in FILES if path not in WITH_STATE]


def opened(path):
    if path.suffix == ".joblib":
        return joblib.load(path)
    return fg.load(path, model=fitted_by_the_user() if path.stem == "adjusted_prefit" else None)


@functools.cache
def records(folder):
    return json.loads(gzip.decompress((folder / RECORD).read_bytes()))


def record_of(path):
    return records(path.parent)[path.stem]


def each_file(paths, slow=lambda path: False):
    cases = [
        pytest.param(path, id=f"{path.parent.name}/{path.name}", marks=[pytest.mark.slow] if slow(path) else [])
        for path in paths
    ]
    assert cases
    return pytest.mark.parametrize("path", cases)


def named(*starts):
    return [path for path in WITH_RECORD if path.stem.startswith(starts)]


def is_second_copy(path):
    """Whether the same object is also in a file of our own format."""
    return path.suffix == ".joblib" and path.stem not in JOBLIB_ALONE


def released(paths):
    """Those whose settings need migrating. The present format's are what any new estimator has."""
    return [path for path in paths if path.parent.name != f"v{FORMAT_VERSION}"]


MODELS = named("adjusted", "constant", "default", "network", "retrained")
QUICK_REPORTS = ("adjusted_column", "retrained_lightgbm")
QUICK_REFITS = ("adjusted_column", "default_bound", "default_regressor", "retrained_xgboost")
BOUNDED_WRAPPERS = named("wrapper_bound", "wrapper_rules")


def assert_holds(found, expected, where=""):
    """Everything in `expected` is in `found`. A later release may add fields."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in found, f"{where}/{key}"
            assert_holds(found[key], value, f"{where}/{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for i, value in enumerate(expected):
            assert_holds(found[i], value, f"{where}/{i}")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-3, abs=1e-4, nan_ok=True), where
    else:
        assert found == expected, where


def test_there_are_files_of_every_version():
    assert {path.parent.name[:2] for path in FILES} == {f"v{version}" for version in range(1, FORMAT_VERSION + 1)}


OLD_DEFAULTS = {
    "penalty": "g_tc",
    "learning_rate": 0.01,
    "method": "adjust",
    "validation_fraction": 0.2,
    "certificate_fraction": 0.2,
}


def with_defaults_unstated(state):
    """The classifier's and the regressor's optional settings were once these values by default, and are now `None`."""
    if not isinstance(state, dict) or state.get("type") not in ("FairClassifier", "FairRegressor"):
        return state
    return state | {name: None for name, default in OLD_DEFAULTS.items() if state.get(name) == default}


@each_file(WITH_STATE)
def test_a_saved_file_opens_whole_and_can_be_saved_again(path, tmp_path):
    expected = json.loads((path.parent / "expected.json").read_text())[path.stem]
    expected["state"] = with_defaults_unstated(expected["state"])
    saved = opened(path)
    assert_holds(behaviour(saved, expected), expected)
    if path.suffix != ".keras" and path.stem != "own_model":
        save_object(saved, tmp_path / "again")
        assert_holds(behaviour(fg.load(tmp_path / "again"), expected), expected)


def test_a_recorded_field_may_become_a_property_but_may_not_change_or_go():
    def box(**members):
        return type("Box", (), members)()

    recorded = {"type": "Box", "parts": [1, {"type": "Box", "gap": 0.25}]}
    assert_holds(plain(box(parts=[box(gap=property(lambda _: 0.25))]), recorded), recorded)
    with pytest.raises(AssertionError, match="/parts/1/gap"):
        assert_holds(plain(box(parts=[box(gap=0.5)]), recorded), recorded)
    with pytest.raises(AttributeError, match="gap"):
        plain(box(parts=[box()]), recorded)


def as_a_monitor_is_now(node):
    """A monitor's record, less its words, which are computed, and the unknown rows' rate, which is new."""
    if isinstance(node, list):
        return list(map(as_a_monitor_is_now, node))
    if not isinstance(node, dict):
        return node
    kept = {name: each for name, each in node.items() if name not in ("verdict", "doubts", "unknown_rate")}
    return {name: as_a_monitor_is_now(each) for name, each in kept.items()}


def monitor_record(path):
    """What a monitor of 0.2.0 gave, with the changes that were made on purpose."""
    record = as_a_monitor_is_now(record_of(path))
    if path.stem == "monitor_bound":  # the gap by sex is within 0.42 when pooled, but 0.56 and 0.50 in the latest month
        for stage in record.values():
            for each in (stage, stage["to_dict"]):
                each["findings"][0]["parts"][1]["status"] = "undecided"
    if path.stem == "monitor_rules":  # a ratio to a reference is no longer capped at 1
        later = record["a month later"]
        for each in (later, later["to_dict"]):
            each["findings"][1]["interval"][1] = 1.0018
        later["periods"]["columns"]["gap_2"][4] = later["to_dict"]["periods"]["2026-05"]["gap_2"] = 1.1154
    return record


@each_file(WITH_RECORD)
def test_a_file_gives_all_that_a_user_could_read_and_can_be_saved_again(path, tmp_path):
    """A monitor's record includes its figures and limits after one more month."""
    name, expected, saved = path.stem, record_of(path), opened(path)
    if name.startswith("monitor"):
        expected = monitor_record(path)
    assert_holds(public(name, saved, expected), expected)
    if path.suffix == ".joblib":
        [again] = map(Path, joblib.dump(saved, tmp_path / path.name))
    else:
        again = save(name, saved, tmp_path / name)
    assert_holds(public(name, opened(again), expected), expected)


def assert_shows(page, findings):
    text = html.unescape(page)
    assert findings and all(f"{finding['gap']:.3f}" in text for finding in findings)


@each_file(
    [path for path in MODELS if path in released(MODELS) or not is_second_copy(path)],
    slow=lambda path: is_second_copy(path) or path.stem not in QUICK_REPORTS,
)
def test_an_opened_model_has_a_report(path):
    X, y, options = fit_arguments(path.stem)
    page = fg.render_report(opened(path), X, y, **options)
    assert_shows(page, record_of(path)["attributes"]["certificate_"]["findings"])


@each_file(BOUNDED_WRAPPERS, slow=lambda path: path.name != "wrapper_bound.keras")
def test_an_opened_wrapper_has_a_report(path):
    x, y, q = wrapper_arguments()
    page = fg.render_report(opened(path), x, y, sensitive_features=q if path.stem == "wrapper_rules" else q.sex)
    assert_shows(page, record_of(path)["fitted"]["certificate_"]["findings"])


@each_file(named("audit"))
def test_an_opened_audit_has_a_report(path):
    assert_shows(opened(path).to_html(), record_of(path)["attributes"]["certificate"]["findings"])


@each_file(named("monitor"), slow=is_second_copy)
def test_an_opened_monitor_carries_on(path):
    monitor = opened(path)
    assert_shows(monitor.update(**month(5)).to_html(), record_of(path)["a month later"]["findings"])
    assert monitor.update(**month(4)) is monitor  # it has no checksums, so equal counts are a repeated run
    with pytest.raises(ValueError, match="2026-04"):
        monitor.update(**month(9) | {"period": "2026-04"})


def assert_same_rules(certificate, recorded):
    names = ("attribute", "bound", "constraint", "reference", "min_group_size")
    found = [[getattr(finding, name) for name in names] for finding in certificate.findings]
    assert found == [[finding[name] for name in names] for finding in recorded["findings"]]


@each_file(released(MODELS), slow=lambda path: path.stem not in QUICK_REFITS)
def test_an_opened_model_can_be_fitted_again(path, request):
    if path.stem in ("network_regressor", "network_rules") or path.match("v2_29b931f/adjusted_trees.*"):
        reason = "The saved fit was undecided. A new one is met, which costs these short fits over 0.05 of their score"
        request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError))
    X, y, options = fit_arguments(path.stem)
    expected = record_of(path)
    model = clone(opened(path)).fit(X, y, **options)
    assert_same_rules(model.certificate_, expected["attributes"]["certificate_"])
    assert model.score(X, y) > expected["outputs"]["score"] - 0.05


@each_file(released(named(*EMBEDDINGS)), slow=lambda path: path.name != "linear_eraser.fairgauss")
def test_an_opened_embedding_can_be_fitted_again(path):
    X, _, options = fit_arguments(path.stem)
    expected = record_of(path)
    model = clone(opened(path)).fit(X, **options)
    assert list(model.transform(X).shape) == expected["outputs"]["transform"]["shape"]
    assert model.leak_ == pytest.approx(expected["attributes"]["leak_"], abs=0.15)


@each_file(BOUNDED_WRAPPERS, slow=lambda path: True)
def test_an_opened_wrapper_trains_on(path):
    x, y, q = wrapper_arguments()
    wrapper, expected = opened(path), record_of(path)
    wrapper.fit(x, y, q=q if path.stem == "wrapper_rules" else q.sex, epochs=3, batch_size=300, verbose=0)
    assert_same_rules(wrapper.certificate_, expected["fitted"]["certificate_"])


def tags_in(node):
    """The tags in a saved tree, each of which opens a list of two."""
    if not isinstance(node, list):
        return set()
    own = {node[0]} if len(node) == 2 and isinstance(node[0], str) and node[0] != "dict" else set()
    is_dict = node[:1] == ["dict"]
    return own.union(*map(tags_in, [part for pair in node[1] for part in pair] if is_dict else node))


def test_every_tag_is_in_some_file(monkeypatch):
    found = set()
    for path in WITH_RECORD:
        if path.suffix == ".fairgauss":
            with zipfile.ZipFile(path) as archive:
                found |= tags_in(json.loads(archive.read("fairgauss.json"))["object"])
    monkeypatch.setattr(pickling, "restore", lambda tag, *_: found.add(tag))
    for path in named(*JOBLIB_ALONE):
        joblib.load(path)
    assert set(SAVED_TYPES) - found == set()


@pytest.mark.parametrize("name", ["classifier", "regressor", "pca", "autoencoder", "tsne"])
def test_the_table_lists_all_that_a_fit_learns(name):
    model = joblib.load(FIXTURES / "v2_e000370" / f"{name}.joblib")
    assert set(state_of(model, tag_of(model))["extra"]) <= {"owner", "_sklearn_output_config"}


@pytest.mark.parametrize("name", ["trees", "score_column", "own_model", "pca"])
def test_a_pickle_names_no_class_of_ours(name):
    model = joblib.load(FIXTURES / "v2_e000370" / f"{name}.joblib")
    pickled = pickle.dumps(model, protocol=2)
    assert set(re.findall(rb"cfairgauss[\w.]*\n\w+", pickled)) == {b"cfairgauss.storage.pickling\nrestore"}
    assert_holds(behaviour(pickle.loads(pickled)), behaviour(model))


class Subclass(fg.FairClassifier):
    pass


def test_a_subclass_pickles_as_itself():
    restored = pickle.loads(pickle.dumps(Subclass(0.1, rules=[fg.Rule("sex", 0.1)])))
    assert (type(restored), restored.bound, restored.rules) == (Subclass, 0.1, [fg.Rule("sex", 0.1)])


def test_a_constraint_object_is_saved(tmp_path):
    save_object(fg.FairClassifier(constraint=fg.EqualizedOdds()), tmp_path / "model")
    assert fg.load(tmp_path / "model").constraint == fg.EqualizedOdds()
