"""What must hold of the built pages. Each check yields a line for every fault."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup

MENUS = "#quarto-sidebar, nav.bd-links"  # Quarto's and Jupyter Book's
SPHINX_PAGES = {"genindex.html", "search.html"}


class Page(NamedTuple):
    anchors: set[str]
    addresses: list[str]
    loads: list[str]  # The addresses of its scripts, styles and images
    menu: list[str]  # Where each entry of its menu leads
    dead_entries: list[str]


@cache
def _read(path: Path) -> Page:
    soup = BeautifulSoup(path.read_text("utf-8"), "lxml")
    entries = soup.select(f":is({MENUS}) li")
    return Page(
        {str(tag["id"]) for tag in soup.find_all(id=True)},
        [str(tag[key]) for tag in soup.find_all(True) for key in ("href", "src") if tag.get(key)],
        [str(tag.get("src") or tag["href"]) for tag in soup.select("[src], link[href]")],
        [str(link["href"]) for entry in entries for link in entry.find_all("a", href=True)],
        [entry.get_text(strip=True) for entry in entries if not entry.find("a", href=True)],
    )


def pages(site: Path) -> list[Path]:
    return sorted(page for page in site.resolve().rglob("*.html") if "_static" not in page.parts)


def _is_outside(address: str) -> bool:
    url = urlsplit(address)
    return bool(url.scheme or url.netloc)


def _target(page: Path, address: str) -> Path:
    path = unquote(urlsplit(address).path)
    return (page.parent / path).resolve() if path else page


def _broken_links(page: Path) -> Iterator[str]:
    for address in set(_read(page).addresses):
        if _is_outside(address):
            continue
        target = _target(page, address)
        anchor = unquote(urlsplit(address).fragment)
        if not target.exists() or (anchor and target.suffix == ".html" and anchor not in _read(target).anchors):
            yield address


def faults(site: Path) -> Iterator[str]:
    """Broken links, menu entries with no target, pages that no menu reaches, and files loaded from outside."""
    fronts = [page for page in pages(site) if page.name == "index.html"]
    reached = {_target(front, address) for front in fronts for address in _read(front).menu}
    for page in pages(site):
        name = page.relative_to(site.resolve()).as_posix()
        outside = [address for address in _read(page).loads if _is_outside(address) and not address.startswith("data:")]
        yield from (f"{name} has a broken link: {address}" for address in _broken_links(page))
        yield from (f"{name} has a menu entry with no target: {entry}" for entry in _read(page).dead_entries)
        yield from (f"{name} loads an outside file: {address}" for address in outside)
        if page not in reached and page.name not in SPHINX_PAGES:
            yield f"{name} is in no menu"
