"""Get the site ready for Quarto in `_proc/`."""

import json
import posixpath
import re
import shutil
from pathlib import Path
from typing import Any

import yaml
from fastcore.nbio import write_nb
from nbdev.doclinks import nbpath2html
from nbdev.frontmatter import FrontmatterProc
from nbdev.process import NBProcessor
from nbdev.processors import hide_, strip_ansi

import fairgauss
from book import reference
from book.contents import NBS, PARTS, SITE_PAGES, chapter_names
from book.prose import ROOT, link_names, up_from

STAGE = ROOT / "_proc"
FILES = ["dark.scss", "icon.svg", "references.bib", "scrolling.js", "site.js", "styles.css"]


def _prose(text: str, page: str) -> str:
    """Point names at the reference, and links to notebooks that are not on the site at the book."""

    def target(match: re.Match[str]) -> str:
        other = posixpath.normpath(posixpath.join(posixpath.dirname(page), match[1]))
        return match[0] if other in SITE_PAGES else f"]({up_from(page)}book/{other}.html"

    return link_names(re.sub(r"\]\(([\w./]+)\.ipynb", target, text), up_from(page))


def fold_label(source: str, is_exported: bool, in_chapter: bool) -> str | None:
    """What stands for a cell of code that is folded, or `None` if it is shown. A guide's code is there to be read."""
    lines = [line for line in source.splitlines() if line and not line.startswith(("#|", " ", ")"))]
    if all(line.startswith(("assert ", "test_")) for line in lines):
        return "The check"
    if not in_chapter:
        return None
    if lines[0].startswith(("import ", "from ")):
        return "The imports"
    if is_exported:
        return None
    if "fig-cap" in source:
        return "The figure's code"
    return "The check" if re.search(r"^\s*(assert |test_|np\.testing)", source, re.MULTILINE) else None


def _inline_tables(cell: dict[str, Any]) -> None:
    """Turn HTML outputs into Markdown. For an HTML one, Quarto would load jQuery and RequireJS from a CDN."""
    for data in (output.get("data", {}) for output in cell.get("outputs", [])):
        if "text/html" in data:
            data["text/markdown"] = f"```{{=html}}\n{''.join(data.pop('text/html'))}\n```"


def _source_line(notebook: str, top: str) -> str:
    read = f"[Read it in the book]({top}book/{notebook}.html)"
    file = f"{top}book/_sources/{notebook}.ipynb?download"  # without a query, Quarto takes it for one of its pages
    download = f'<a href="{file}" download>download it</a>'
    return f"::: {{.source}}\nThe source is the notebook `nbs/{notebook}.ipynb`. {read}, or {download}.\n:::\n"


def _stage_notebook(page: str) -> None:
    def for_quarto(cell: Any) -> None:
        if cell.cell_type == "markdown":
            cell.source = _prose(cell.source, page)
        elif cell.cell_type == "code":
            _inline_tables(cell)
            if label := fold_label(cell.source, "export" in cell.directives_, page in PARTS["Chapters"]):
                cell.source = f'#| code-fold: true\n#| code-summary: "{label}"\n{cell.source}'

    steps = [FrontmatterProc, hide_, strip_ansi, for_quarto]
    notebook = NBProcessor(NBS / f"{page}.ipynb", steps, rm_directives="quarto", process=True).nb
    footer = _source_line(page, up_from(page))
    notebook.cells.append({"cell_type": "markdown", "id": "source", "metadata": {}, "source": footer})
    write_nb(notebook, STAGE / f"{page}.ipynb")


def _stage_reference() -> None:
    for name in vars(fairgauss)["__all__"]:
        source = _source_line(reference.notebook_of(getattr(fairgauss, name)), "../")
        (STAGE / f"reference/{name}.md").write_text(f"{link_names(reference.page(name), '../')}\n{source}", "utf-8")


def _menu() -> list[Any]:
    """The book's menu, with a page for each public name. The internals are in the book alone."""
    guides, general = ([f"{page}.ipynb" for page in PARTS[part]] for part in ("Guides", "Reference"))
    topics = [
        {"section": topic, "contents": [f"reference/{name}.md" for name in names]}
        for topic, names in reference.topics().items()
    ]
    internals = [
        {"text": (NBS / f"{page}.md").read_text("utf-8").splitlines()[0].lstrip("# "), "href": f"book/{page}.html"}
        for page in PARTS["Internals"]
        if page.endswith("README")
    ]
    return [
        *(f"{page}.ipynb" for page in ["index", *PARTS["Chapters"]]),
        {"section": "Guides", "contents": guides},
        {"section": "Reference", "contents": general + topics},
        {"section": "Internals", "contents": internals},
        {"text": "The book, with all the code", "href": "book/index.html"},
    ]


def stage() -> None:
    for folder in ("guides", "reference"):
        (STAGE / folder).mkdir(parents=True)
    for name in FILES:
        shutil.copy(NBS / name, STAGE)
    for page in SITE_PAGES:
        _stage_notebook(page)
    _stage_reference()
    settings = yaml.safe_load((ROOT / "_quarto.yml").read_text("utf-8"))
    settings["website"]["sidebar"]["contents"] = _menu()
    (STAGE / "_quarto.yml").write_text(yaml.safe_dump(settings), "utf-8")


def address_of(page: str) -> str:
    """Where a notebook is on the site. nbdev leaves out its number."""
    return nbpath2html(Path(f"{page}.ipynb")).as_posix()


JOBS = {
    "guides/04_an_audit": ["audit csv", "audit a file", "adverse impact", "disparate impact", "four-fifths rule"],
    "guides/07_a_review": ["less discriminatory alternative"],
}


def search_terms() -> dict[str, str]:
    """What a reader may type, and where it should lead: a job, a chapter's number, or a name as code spells it."""
    pages = JOBS | {page: chapter_names(page) for page in PARTS["Chapters"]}
    terms = {term: address_of(page) for page, own in pages.items() for term in own}
    for name in vars(fairgauss)["__all__"]:
        spellings = [name, *(f"{name}.{method}" for method, _ in reference.methods(getattr(fairgauss, name)))]
        terms |= {f"fg.{each}": f"reference/{name}.html" for each in spellings}
    return terms


def index_terms(search_index: Path) -> None:
    """Add those terms to the search. Alone, a chapter's digits would match figures such as 0.03 as well."""
    entries = json.loads(search_index.read_text("utf-8"))
    titles = {entry["href"].partition("#")[0]: entry["title"] for entry in entries}
    for term, address in search_terms().items():
        entries.append({"objectID": term, "href": address, "title": titles[address], "section": term, "text": term})
    search_index.write_text(json.dumps(entries), "utf-8")
