"""Programs written for release 0.1.0 keep working. The fixture lists its modules' names and its public signatures."""

import importlib
import inspect
import json
from functools import reduce
from pathlib import Path

import pytest

import fairgauss as fg
from fairgauss.old_paths import MERGED, OLD_MODULES

RELEASED = json.loads((Path(__file__).parent / "fixtures/released_names.json").read_text())
NEW_DEFAULTS = {("FairClassifier", "confidence"): 0.95, ("FairRegressor", "confidence"): 0.95}


def test_the_table_has_every_released_module():
    assert {*OLD_MODULES, "base"} == set(RELEASED["modules"])


@pytest.mark.parametrize("old", RELEASED["modules"])
def test_names_import_from_their_old_module(old):
    starred = {}
    exec(f"from fairgauss.{old} import *", starred)
    module = importlib.import_module(f"fairgauss.{old}")
    assert getattr(fg, old) is module
    for name in RELEASED["modules"][old]:
        if f"{old}.{name}" in MERGED:
            assert name not in dir(fg)
            with pytest.raises(AttributeError, match="replaced by"):
                getattr(module, name)
        else:
            assert getattr(module, name) is starred[name]
            if name in dir(fg) and old != "commands":
                assert starred[name] is getattr(fg, name)


def released_parameters(signature):
    namespace = {}
    exec(f"def function{signature}: ...", namespace)
    return list(inspect.signature(namespace["function"]).parameters.values())


def test_public_names_keep_their_arguments():
    for name, signature in RELEASED["signatures"].items():
        if name == "Status":  # its signature is Python's own, and differs between versions
            continue
        today = inspect.signature(reduce(getattr, name.split("."), fg)).parameters
        released = released_parameters(signature)
        for position, old in enumerate(released):
            default = NEW_DEFAULTS.get((name, old.name), old.default)
            assert today[old.name].kind == old.kind, (name, old.name)
            assert default is old.empty or today[old.name].default == default, (name, old.name)
            assert old.kind != old.POSITIONAL_OR_KEYWORD or list(today)[position] == old.name, (name, old.name)
        added = today.keys() - {old.name for old in released}
        required = [new for new in added if today[new].default is inspect.Parameter.empty]
        assert all(today[new].kind == inspect.Parameter.VAR_KEYWORD for new in required), name


def test_an_unknown_module_or_name_is_still_an_error():
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("fairgauss.nothing")
    assert not any(hasattr(module, "nothing") for module in (fg, fg.metrics, fg.training, fg.inputs))
