"""Check that every link within a built site leads somewhere."""

from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup


@cache
def _page(path: Path) -> tuple[set[str], list[str]]:
    """A page's anchors, and the addresses that it uses."""
    tags = BeautifulSoup(path.read_text("utf-8"), "html.parser").find_all(True)
    return {str(tag.get("id")) for tag in tags}, [
        str(tag[key]) for tag in tags for key in ("href", "src") if tag.get(key)
    ]


def broken_links(site: Path) -> list[str]:
    broken = []
    for page in site.rglob("*.html"):
        for address in [] if "_static" in page.parts else _page(page)[1]:
            if (url := urlsplit(address)).scheme or url.netloc:
                continue
            target = (page.parent / unquote(url.path)).resolve() if url.path else page
            anchored = url.fragment and target.suffix == ".html"
            if not target.exists() or (anchored and unquote(url.fragment) not in _page(target)[0]):
                broken.append(f"{page.relative_to(site)}: {address}")
    return broken
