"""Run every notebook's own assertions.

nbdev's workers fork, which hangs under a parent that has used JAX, so each group is a new process.
Notebooks in a group run one after another, and share the cost of importing Keras.
"""

import re
from pathlib import Path

import pytest

NBS = Path(__file__).parent.parent / "nbs"
GROUPS = {
    "basics": r"data/|storage/|metrics/|evidence/|package/",
    "flows": r"0[01]_|flows/",
    "penalties": r"02_|penalties/",
    "training": r"04_|loops/|training/|steering/",
    "embeddings": r"03_|embeddings/",
    "estimators": r"1[12]_|postprocessing/|estimators/|adjusting/|retraining/|network/",
    "tools": r"reporting/|reviewing/|cli/",
    "guides": r"guides/",
    "chapters": r"",
}


def group_of(path):
    return next(name for name, pattern in GROUPS.items() if re.match(pattern, path.relative_to(NBS).as_posix()))


@pytest.mark.parametrize("group", GROUPS)
def test_notebooks(group, run):
    paths = sorted(p for p in NBS.rglob("*.ipynb") if ".ipynb_checkpoints" not in p.parts and group_of(p) == group)
    names = "|".join(re.escape(str(path.relative_to(NBS.parent))) for path in paths)
    printed = run("nbdev-test", "--n-workers", 0, "--do-print", "--path-re", f"({names})$").stdout
    assert "Success" in printed and printed.count("Completed") == len(paths) > 0
