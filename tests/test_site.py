"""The built site and book in Chromium, on a desk and on a phone. `python -m book` makes them."""

import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import fairgauss as fg
from book.checks import pages
from book.prose import ROOT

SITE = Path(os.environ.get("FAIRGAUSS_SITE", ROOT / "_docs")).resolve()
if "FAIRGAUSS_SITE" not in os.environ and not SITE.exists():
    pytest.skip("The site is not built", allow_module_level=True)

DESK, PHONE = {"width": 1280, "height": 900}, {"width": 390, "height": 844}
PARTS = 8  # so that the workers can share the pages
FAULTS = """() => {
    const all = selector => [...document.querySelectorAll(selector)];
    const stretch = image => Math.abs(image.height - image.width * image.naturalHeight / image.naturalWidth);
    const faults = {
        "stretches an image": all("main img").some(image => stretch(image) > 3),
        "is wider than the window": document.documentElement.scrollWidth > innerWidth,
        "has an image that cannot be seen or enlarged": all("main img").some(i => !i.naturalWidth || !i.closest("a")),
        "has a cramped table": all("main td").some(cell => parseFloat(getComputedStyle(cell).paddingLeft) < 4),
        "cuts off a description": all("main dd").some(text => text.scrollWidth > text.clientWidth + 1),
    };
    return Object.keys(faults).filter(fault => faults[fault]);
}"""


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def address():
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=SITE)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def tab(browser):
    with browser.new_page(viewport=DESK) as tab:
        yield tab


@pytest.mark.parametrize("part", range(PARTS))
def test_every_page_loads_cleanly_at_both_widths(part, tab, address):
    found = []
    tab.on("console", lambda message: message.type == "error" and found.append((tab.url, message.text)))
    tab.on("pageerror", lambda error: found.append((tab.url, error.message)))
    tab.on("request", lambda request: request.url.startswith((address, "data:")) or found.append(request.url))
    chosen = pages(SITE)[part::PARTS]
    for path, widths in zip(chosen, [(DESK, PHONE), (PHONE, DESK)] * len(chosen), strict=False):
        tab.goto(f"{address}/{path.relative_to(SITE).as_posix()}")
        for width in widths:
            tab.set_viewport_size(width)
            found += [(tab.url, width, fault) for fault in tab.evaluate(FAULTS)]
    assert chosen and found == []


def test_a_search_for_a_public_name_finds_its_page_first(tab, address):
    tab.goto(f"{address}/index.html")
    box = tab.locator("#quarto-search input")
    for name in fg.__all__:
        box.fill(name)
        first = tab.locator(".aa-Item a").first
        first.and_(tab.locator(f"[href*='reference/{name}.html?q={name}']")).wait_for(timeout=10_000)


def test_a_page_leads_to_its_notebook_and_the_book_leads_back(tab, address):
    tab.goto(f"{address}/reference/certify.html")
    tab.get_by_role("link", name="Read it in the book").click()
    tab.wait_for_url("**/book/evidence/07_certify.html")
    assert "def certify" in tab.inner_text("main")
    tab.get_by_role("link", name="The site").click()
    tab.wait_for_url(f"{address}/index.html")
    assert tab.locator("main table a").count() > 10
