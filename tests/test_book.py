"""The book reads forwards, its menus are whole, and the build's checks find what they are for."""

import json
import re

import pytest

import fairgauss as fg
from book import reference, site
from book.checks import faults
from book.prose import ROOT, link_names

BOOK = re.findall(r"(?:root|file): ([\w/]+)", (ROOT / "book/_toc.yml").read_text())


def code_cells(name):
    cells = json.loads((ROOT / f"nbs/{name}.ipynb").read_text("utf-8"))["cells"]
    return [cell for cell in cells if cell["cell_type"] == "code"]


def code(name):
    return "\n".join("".join(cell["source"]) for cell in code_cells(name))


def test_the_book_lists_every_notebook_once_and_the_site_all_that_export_nothing():
    notebooks = [path for path in (ROOT / "nbs").rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts]
    assert sorted(BOOK) == sorted(path.relative_to(ROOT / "nbs").with_suffix("").as_posix() for path in notebooks)
    prose = [name for name in BOOK if "default_exp" not in code(name) and not name.startswith("estimators/")]
    assert prose == site.PAGES


def test_no_chapter_uses_a_later_one():
    earlier = set()
    for name in BOOK:
        source = code(name)
        used = set(re.findall(r"^\s*from fairgauss\.([\w.]+) import", source, re.MULTILINE))
        assert used <= earlier or name.startswith("guides/"), (name, used - earlier)
        for module in re.findall(r"default_exp ([\w.]+)", source):
            earlier.add(module.removesuffix(".__init__"))


def test_every_figure_has_a_caption():
    for name in BOOK:
        for cell in code_cells(name):
            draws = any("image/png" in output.get("data", {}) for output in cell["outputs"])
            assert draws == ("#| fig-cap" in "".join(cell["source"])), name


def test_the_reference_lists_each_public_name_once():
    assert sorted(name for names in reference.topics().values() for name in names) == fg.__all__


def test_a_reference_page_has_each_method_parameter_and_default():
    page = reference.page("FairModelWrapper")
    assert "### fit" in page and '(default `"g_tc"`)' in page and "`sample_weight`" in page and ">>> " in page
    assert not any(re.search("__main__| at 0x", reference.page(name)) for name in fg.__all__)


def test_names_are_linked_in_prose_alone():
    untouched = "# `sweep`\n[`certify`](x.ipynb) `sweeps`\n```python\n`sweep`\n```\n"
    assert link_names(untouched + "`fg.load`", "../") == untouched + '<a href="../reference/load.html">`fg.load`</a>'


@pytest.mark.parametrize(
    ("menu", "body", "fault"),
    [
        ('<li><a href="a.html">A</a></li>', '<a href="https://example.invalid">Out</a>', None),
        ("", '<a href="a.html">A</a>', "a.html is in no menu"),
        ('<li><a href="a.html">A</a></li><li>0?_*.ipynb</li>', "", "no target: 0?_*.ipynb"),
        ('<li><a href="a.html">A</a></li>', '<script src="//example.invalid/a.js"></script>', "outside file"),
        ('<li><a href="a.html#gone">A</a></li>', "", "broken link: a.html#gone"),
    ],
)
def test_the_build_finds_each_fault(menu, body, fault, tmp_path):
    home = '<li><a href="index.html">Home</a></li>'
    (tmp_path / "index.html").write_text(f'<nav id="quarto-sidebar"><ul>{home}{menu}</ul></nav>{body}')
    (tmp_path / "a.html").write_text("<p>A</p>")
    assert [fault in found for found in faults(tmp_path)] == ([True] if fault else [])
