"""What is written to a file, and how older states and constraints' names reach it.

Run `python tests/test_format.py` to renew the snapshot of each tag's fields.
"""

import copy
import enum
import io
import json
import pickle
import pkgutil
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest

import fairgauss as fg
from fairgauss.catalogue import CATALOGUE, HOMES
from fairgauss.cli.program import make_parser
from fairgauss.evidence.names import CONSTRAINTS
from fairgauss.metrics.cutoffs import DecisionPolicy
from fairgauss.storage import pickling, saved_types, saving
from fairgauss.storage.format_versions import FORMAT_VERSION, Migration
from fairgauss.storage.saved_types import SAVED_TYPES, field_names, from_state, state_of, tag_of, tag_of_class
from fairgauss.storage.saving import save_object

FIXTURES = Path(__file__).parent / "fixtures"
SNAPSHOT = FIXTURES / "saved_fields.json"
REMEDY = (
    "What a file holds has changed. Raise FORMAT_VERSION if a release has written this one, add a migration in "
    "nbs/package/02_migrations.ipynb, and run `python tests/test_format.py`."
)


def declared_fields():
    kinds = {tag: pkgutil.resolve_name(home) for tag, home in HOMES.items()}
    return {
        tag: " ".join(sorted([each.value for each in kind] if issubclass(kind, enum.Enum) else field_names(kind)))
        for tag, kind in kinds.items()
    }


def fitted_fields():
    X, y, q, _ = fg.make_linear(240)
    X = pd.DataFrame(X[:, :3], columns=["a", "b", "c"])
    quick = {"random_state": 0, "verbose": False}
    fits = [
        fg.FairClassifier(0.3, model="trees", confidence=None, **quick).fit(X, y > 1.5, sensitive_features=q),
        fg.FairRegressor(0.4, model="trees", confidence=None, **quick).fit(X, y, sensitive_features=q),
        fg.FairPCA(**quick).fit(X, sensitive_features=q),
        fg.FairEraser(**quick).fit(X, sensitive_features=q),
        fg.FairAutoencoder(hidden=(4,), max_iter=5, **quick).fit(X, sensitive_features=q),
        fg.FairTSNE(perplexity=5, max_iter=10, **quick).fit(X, sensitive_features=q),
    ]
    return {tag_of(fit): " ".join(sorted(state_of(fit, tag_of(fit))["fitted"])) for fit in fits}


def test_each_tag_has_the_fields_of_the_snapshot():
    snapshot = json.loads(SNAPSHOT.read_text())
    assert declared_fields() == snapshot["declared"], REMEDY
    assert set(snapshot["constraints"]) <= set(CONSTRAINTS), REMEDY
    assert snapshot["format_version"] == FORMAT_VERSION, REMEDY


@pytest.mark.usefixtures("unoptimised")
@pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")
def test_each_fit_learns_the_fields_of_the_snapshot():
    assert fitted_fields() == json.loads(SNAPSHOT.read_text())["fitted"], REMEDY


def test_each_home_is_where_its_class_is_defined():
    assert [tag_of_class(pkgutil.resolve_name(home)) for home in SAVED_TYPES.values()] == list(SAVED_TYPES)


def test_each_migration_reads_an_earlier_version():
    assert {each.version for each in CATALOGUE.migrations} <= set(range(1, FORMAT_VERSION))


def test_the_package_and_its_help_import_nothing_heavy():
    program = "import sys, fairgauss.cli.program as p; p.make_parser(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "pandas", "scipy", "sklearn", "keras"} & set(loaded)


class OwnPCA(fg.FairPCA):
    pass


@pytest.fixture
def one_more_component(monkeypatch):
    """A migration from version 2 that shows how often it has run."""
    added = [
        Migration(2, ("pca",), lambda state: state | {"n_components": state["n_components"] + 1}),
        Migration(2, ("retired",), lambda state: state["kept"]),
    ]
    monkeypatch.setattr(saved_types, "_catalogue", CATALOGUE._replace(migrations=[*CATALOGUE.migrations, *added]))


def through_an_archive(value):
    buffer = io.BytesIO()
    saving.write_archive(value, buffer)
    return fg.loading.load_object(buffer)


def through_a_pickle(value):
    return pickle.loads(pickle.dumps(value))


def through_a_subclass(value):
    return through_a_pickle(OwnPCA(**value.get_params()))


def through_a_wrappers_record(value):
    from fairgauss.steering.record import Record

    record = Record()
    record.restore(Record(result={"value": value}).to_bytes(None))
    return record.result["value"]


@pytest.mark.usefixtures("one_more_component")
@pytest.mark.parametrize("route", [through_an_archive, through_a_pickle, through_a_subclass, through_a_wrappers_record])
@pytest.mark.parametrize(("version", "expected"), [(2, 6), (FORMAT_VERSION, 5)])
def test_a_migration_runs_once_on_an_older_state_by_every_route(route, version, expected, monkeypatch):
    for writer in (saving, pickling):
        monkeypatch.setattr(writer, "FORMAT_VERSION", version)
    assert route(fg.FairPCA(5)).n_components == expected


@pytest.mark.usefixtures("one_more_component")
def test_a_pickle_with_no_version_is_migrated_and_its_copies_are_not():
    model = joblib.load(FIXTURES / "v2_e000370" / "pca.joblib")
    assert model.n_components == len(model.components_) + 1
    assert copy.deepcopy(model).n_components == copy.copy(model).n_components == model.n_components


@pytest.mark.usefixtures("one_more_component")
def test_a_retired_tag_opens_only_from_an_older_file():
    assert from_state({"kept": 7}, "retired", 2) == 7
    with pytest.raises(ValueError, match="not something that fairgauss saves"):
        from_state({"kept": 7}, "retired", FORMAT_VERSION)


def test_a_pickle_from_a_newer_release_is_refused():
    with pytest.raises(ValueError, match="upgrade fairgauss"):
        pickling.restore("interval", {}, FORMAT_VERSION + 1)


class Unnamed(fg.DemographicParity):
    pass


class Named(fg.DemographicParity):
    name = "own_parity"


@pytest.mark.parametrize(("kind", "remedy"), [(Unnamed, "a name of its own"), (Named, '"own_parity": ".*:Named"')])
def test_a_subclass_of_a_constraint_is_never_saved_as_its_parent(kind, remedy, tmp_path):
    from fairgauss.steering.rule_settings import RuleSettings

    rule = fg.Rule("sex", 0.1, kind())
    with pytest.raises(TypeError, match=f"{remedy}.*joblib"):
        save_object(fg.FairClassifier(rules=[rule]), tmp_path / "model")
    with pytest.raises(TypeError, match=f"{remedy}.*save_weights"):
        RuleSettings((rule,), DecisionPolicy()).get_config()
    audit = fg.monitor(np.arange(400) % 5 < 2, {"sex": ["f", "m"] * 200}, period=np.arange(400) // 200, rules=[rule])
    with pytest.raises(TypeError, match=remedy):
        audit.save(tmp_path / "state")
    assert type(through_a_pickle(fg.FairClassifier(rules=[rule])).rules[0].measure) is kind


def test_one_line_names_a_constraint_everywhere(monkeypatch):
    monkeypatch.setitem(CONSTRAINTS, "own_parity", f"{__name__}:Named")
    arguments = make_parser().parse_args(["audit", "rows.csv", "--prediction", "p", "--constraint", "own_parity"])
    assert fg.Rule("sex", 0.1, arguments.constraint).measure == Named()
    assert through_an_archive(fg.Rule("sex", 0.1, Named())).measure == Named()


if __name__ == "__main__":
    fields = {"declared": declared_fields(), "fitted": fitted_fields(), "constraints": list(CONSTRAINTS)}
    SNAPSHOT.write_text(json.dumps({"format_version": FORMAT_VERSION} | fields, indent=1) + "\n")
