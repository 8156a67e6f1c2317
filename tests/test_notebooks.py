from pathlib import Path

import pytest

NBS = Path(__file__).parent.parent / "nbs"
NOTEBOOKS = sorted(p.relative_to(NBS) for p in NBS.rglob("*.ipynb") if ".ipynb_checkpoints" not in p.parts)


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=str)
def test_notebook(notebook, run):
    # One process each: nbdev's own workers fork, which hangs under a parent that has used JAX.
    assert "Success" in run("nbdev-test", NBS / notebook, "--n-workers", 0).stdout
