"""The book reads forwards, and the site lists the same pages in the same order."""

import json
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
BOOK = re.findall(r"(?:root|file): ([\w/]+)", (ROOT / "book/_toc.yml").read_text())


def code(name):
    cells = json.loads((ROOT / f"nbs/{name}.ipynb").read_text("utf-8"))["cells"]
    return "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")


def test_the_book_and_the_site_list_every_notebook_once():
    notebooks = [path for path in (ROOT / "nbs").rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts]
    assert sorted(BOOK) == sorted(path.relative_to(ROOT / "nbs").with_suffix("").as_posix() for path in notebooks)
    assert re.findall(r"([\w/]+)\.ipynb", (ROOT / "_quarto.yml").read_text()) == BOOK


def test_no_chapter_uses_a_later_one():
    earlier = set()
    for name in BOOK:
        source = code(name)
        used = set(re.findall(r"^\s*from fairgauss\.([\w.]+) import", source, re.MULTILINE))
        assert used <= earlier or name.startswith("guides/"), (name, used - earlier)
        for module in re.findall(r"default_exp ([\w.]+)", source):
            earlier.add(module.removesuffix(".__init__"))
