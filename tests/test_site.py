"""The built site and book in Chromium, on a desk and on a phone. `python -m book` makes them."""

import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote_plus

import pytest

import fairgauss as fg
from book.checks import pages
from book.contents import PARTS, chapter_names
from book.prose import ROOT
from book.reference import methods
from book.site import address_of, search_terms

SITE = Path(os.environ.get("FAIRGAUSS_SITE", ROOT / "_docs")).resolve()
if "FAIRGAUSS_SITE" not in os.environ and not SITE.exists():
    pytest.skip("The site is not built", allow_module_level=True)

pytestmark = pytest.mark.slow
DESK, PHONE = {"width": 1280, "height": 900}, {"width": 390, "height": 844}
SHARES = 8  # so that the workers can share the pages
CHAPTERS = PARTS["Chapters"][1:]
METHODS = [(name, method) for name in fg.__all__ for method, _ in methods(getattr(fg, name))]
FAULTS = """() => {
    const all = selector => [...document.querySelectorAll(selector)];
    const stretch = image => Math.abs(image.height - image.width * image.naturalHeight / image.naturalWidth);
    const scrolls = box => /auto|scroll/.test(getComputedStyle(box).overflowX) && box.scrollWidth > box.clientWidth + 2;
    const hinted = box => box.previousElementSibling?.matches(".scroll-hint:not([hidden])");
    const outside = box => box.getBoundingClientRect().right > innerWidth;
    const shrunk = svg => svg.getBoundingClientRect().width < 0.7 * svg.viewBox.baseVal.width;
    const faults = {
        "scrolls with no sign of it": all("main *").some(box => scrolls(box) && !hinted(box)),
        "pushes the search button away": all(".quarto-search-button, .search-button__button").some(outside),
        "cuts off code on a desk": innerWidth > 1000 && all("main :is(.cell_input, .sourceCode) pre").some(scrolls),
        "shrinks a diagram": all("main svg.flowchart").some(shrunk),
        "has a wide figure on a phone": innerWidth < 600 && all("main img").some(image => image.naturalWidth > 1130),
        "stretches an image": all("main img").some(image => stretch(image) > 3),
        "is wider than the window": document.documentElement.scrollWidth > innerWidth,
        "has an image that cannot be seen or enlarged": all("main img").some(i => !i.naturalWidth || !i.closest("a")),
        "has a cramped table": all("main td").some(cell => parseFloat(getComputedStyle(cell).paddingLeft) < 4),
        "cuts off a description": all("main dd").some(text => text.scrollWidth > text.clientWidth + 1),
    };
    return Object.keys(faults).filter(fault => faults[fault]);
}"""


SETTLED = """async () => {
    const frame = () => new Promise(requestAnimationFrame);
    await window.MathJax?.startup?.promise;
    while (document.querySelector("pre.mermaid:not(:has(svg))")) await frame();
    await frame();
    await Promise.allSettled([document.fonts.ready, ...[...document.images].map(image => image.decode())]);
    const sliding = () => document.getAnimations().some(each => each instanceof CSSTransition);  // such as the menu
    do await frame(); while (sliding());
    await frame();  // a frame's callbacks run before its resize observers, so those of the one before have now run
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


@pytest.mark.parametrize("part", range(SHARES))
def test_every_page_loads_cleanly_at_both_widths(part, tab, address):
    found = []
    tab.on("console", lambda message: message.type == "error" and found.append((tab.url, message.text)))
    tab.on("pageerror", lambda error: found.append((tab.url, error.message)))
    tab.on("request", lambda request: request.url.startswith((address, "data:")) or found.append(request.url))
    chosen = pages(SITE)[part::SHARES]
    for path, widths in zip(chosen, [(DESK, PHONE), (PHONE, DESK)] * len(chosen), strict=False):
        tab.goto(f"{address}/{path.relative_to(SITE).as_posix()}")
        for width in widths:
            tab.set_viewport_size(width)
            tab.evaluate(SETTLED)
            found += [(tab.url, width, fault) for fault in tab.evaluate(FAULTS)]
    assert chosen and found == []


@pytest.mark.parametrize(("front", "menu"), [("index.html", "#quarto-sidebar"), ("book/index.html", "nav.bd-links")])
def test_the_menu_opens_with_the_numbered_chapters_and_folds_the_internals(front, menu, tab, address):
    tab.goto(f"{address}/{front}")
    shown = [text.strip() for text in tab.locator(f"{menu} a:visible").all_inner_texts() if text.strip()]
    design, *others = (title for title in shown if title != "fairgauss")
    assert design == "Design" and [title[:2] for title in others[: len(CHAPTERS)]] == [page[:2] for page in CHAPTERS]
    assert "CSV files" not in shown and "Internals" in tab.inner_text(menu)


QUERIES = {
    "names": {name: f"reference/{name}.html" for name in fg.__all__},
    "methods": {f"{name}.{method}": f"reference/{name}.html" for name, method in METHODS},
    "chapters": {name: address_of(page) for page in CHAPTERS for name in chapter_names(page)},
    "jobs": {term: search_terms()[term] for term in ("audit csv", "adverse impact", "fg.FairModelWrapper.fit")},
}


@pytest.mark.parametrize("kind", QUERIES)
def test_a_search_of_the_site_finds_the_page_first(kind, tab, address):
    tab.goto(f"{address}/index.html")
    for query, page in QUERIES[kind].items():
        tab.locator("#quarto-search input").fill(query)
        first = tab.locator(".aa-Item a").first
        first.and_(tab.locator(f"[href*='{page}?q=']")).wait_for(timeout=10_000)


@pytest.mark.parametrize(
    ("query", "page"),
    [("00", "00_flows"), ("03", "03_bisection"), ("chapter 7", "07_adult"), ("FairModelWrapper.fit", "00_wrapper")],
)
def test_a_search_of_the_book_finds_the_page_first(query, page, tab, address):
    tab.goto(f"{address}/book/search.html?q={quote_plus(query)}")
    assert f"{page}.html" in tab.locator("ul.search li a").first.get_attribute("href")


def test_the_site_works_by_keyboard_and_in_the_dark_and_draws_its_equations(tab, address):
    tab.emulate_media(color_scheme="dark")
    tab.goto(f"{address}/flows.html")
    tab.evaluate(SETTLED)
    tab.keyboard.press("Tab")
    assert tab.evaluate("document.activeElement.textContent") == "Skip to the content"
    tab.get_by_role("button", name="Guides").press("Enter")
    tab.get_by_role("link", name="An audit", exact=True).wait_for()
    assert tab.locator("body.quarto-dark mjx-container svg").count() > 10
    assert "01" in tab.inner_text(".nav-page-next") and "Design" in tab.inner_text(".nav-page-previous")


def test_a_chapter_shows_its_definitions_and_folds_its_plots_and_checks(tab, address):
    tab.goto(f"{address}/losses.html")
    seen = tab.inner_text("main")
    assert "def cross_energy" in seen and "test_close(" not in seen and "panels(" not in seen
    tab.get_by_text("The figure’s code").click()
    assert "panels(" in tab.inner_text("main")


@pytest.mark.parametrize("page", ["guides/a_new_penalty", "book/guides/17_a_new_penalty"])
def test_the_guide_to_a_new_penalty_shows_its_notebook_whole(page, tab, address):
    tab.goto(f"{address}/{page}.html")
    assert all(line in tab.inner_text("main") for line in ("#| hide", "#| export", "class VarianceLoss"))


def test_a_copied_example_runs(tab, address):
    tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.goto(f"{address}/reference/LogSearch.html")
    tab.locator("#trials .code-copy-button").last.dispatch_event("click")
    names = {}
    exec(tab.evaluate("navigator.clipboard.readText()"), names)
    assert isinstance(names["search"], fg.LogSearch)


def test_a_page_leads_to_its_notebook_and_the_book_leads_back(tab, address):
    tab.goto(f"{address}/reference/certify.html")
    tab.get_by_role("link", name="Read it in the book").click()
    tab.wait_for_url("**/book/evidence/19_certify.html")
    assert "def certify" in tab.inner_text("main")
    tab.get_by_role("link", name="The site").click()
    tab.wait_for_url(f"{address}/index.html")
    assert tab.locator("main table a").count() > 10
