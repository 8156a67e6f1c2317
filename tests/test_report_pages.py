"""What a report says, and how it behaves in Chromium: on a desk, on a phone and in print."""

import datetime
import html
import io
import re
import unicodedata

import numpy as np
import pandas as pd
import pypdf
import pytest
from scipy.special import expit

import fairgauss as fg
from fairgauss.reporting.terms import TERMS

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")
HOSTILE = "<img src=x onerror=alert(1)>"
rng = np.random.default_rng(0)
N = 5000
Q = pd.DataFrame({"sex": rng.choice(["f", "m"], N), "team": rng.choice([HOSTILE, "a_long_name_" * 6], N)})
X = pd.DataFrame({"skill": rng.normal(size=N), f"{HOSTILE} $x$": rng.normal(3 * (Q.sex == "m"))})
SCORE = expit(2 * X.skill + X.iloc[:, 1] - 1.5)
Y = pd.Series(np.where(rng.random(N) < SCORE, "yes", "no"), name="hired")


def report(bound, q=Q):
    model = fg.FairClassifier(bound, model="trees", random_state=7, verbose=False).fit(X, Y, sensitive_features=q)
    return model, fg.render_report(model, X, Y, sensitive_features=q)


@pytest.fixture(scope="module")
def fitted():
    return report(0.25)


def facts(page):
    return {
        name: html.unescape(text)
        for name, text in re.findall("<dt>(.*?)</dt><dd>(.*?)</dd>", page.split("<h2>Terms")[0])
    }


def test_the_report_says_what_it_was_made_from(fitted):
    model, page = fitted
    found = facts(page)
    held_out = len(model.certificate_rows_)
    assert found["Split"] == f"{N - held_out:,} rows for training; {held_out:,} rows for the certificate"
    assert found["Features"] == ", ".join(X) and found["Attribute as an input"].startswith("No, but it is estimated")
    assert [found[name] for name in ("Rows", "Positive class", "Cutoff", "Seed")] == ["5,000", "yes", "0.5", "7"]
    assert fg.__version__ in found["Version"] and datetime.date.fromisoformat(found["Date"])
    again = eval(found["Command"], {"fg": fg, "X": X, "y": Y, "q": Q})
    assert again.certificate_ == model.certificate_


def test_the_verdict_gives_what_got_worse_and_every_alternative_is_listed(fitted):
    model, page = fitted
    box = page.split('class="verdict')[1].split("</section>")[0]
    before, after = (
        f"{card['accuracy']:.3f}" for card in (model.certificate_.baseline_metrics, model.certificate_.metrics)
    )
    assert re.search("Better: .*Parity gap fell", box) and f"Worse: Accuracy fell from {before} to {after}" in box
    assert page.count('data-label="Outcome"') == len(model.frontier_) and page.count(">Chosen. ") == 1
    assert all(html.unescape(page).count(text) <= 1 for text in TERMS.values()) and "<dt>KS gap</dt>" in page


def test_it_says_when_no_change_was_needed():
    assert "No change was needed" in report(0.3, Q.team)[1]


AUDITS = {
    "audit": ({}, "none"),
    "not met": ({"bound": 0.05}, "not_met"),
    "undecided": ({"bound": fg.demographic_parity_difference(SCORE, Q) + 0.002}, "undecided"),
}


@pytest.mark.parametrize("kind", [*AUDITS, "model", "undecided model"])
@pytest.mark.slow
def test_in_a_browser(kind, browser, fitted, tmp_path):
    if kind in AUDITS:
        rule, status = AUDITS[kind]
        text = fg.audit_predictions(SCORE, Q, y_true=Y, X=X, **rule).to_html()
    else:
        status, (_, text) = ("met", fitted) if kind == "model" else ("undecided", report(0.01))
    path = tmp_path / "report.html"
    path.write_text(text, "utf-8")
    page = browser.new_page()
    events = []
    for name in ("console", "pageerror", "dialog"):
        page.on(name, lambda event: events.append(event))
    page.on("request", lambda request: request.url.startswith("data:") or events.append(request.url))
    page.goto(path.as_uri())
    assert events == [path.as_uri()] and HOSTILE in page.inner_text("main")
    assert page.locator(f".verdict.{status}").bounding_box()["y"] < 400
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")

    for width in (320, 390, 720, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        edges = page.evaluate("[...document.querySelectorAll('td, img, dd')].map(e => e.getBoundingClientRect().right)")
        assert min(edges) > 0 and max(edges) <= width and page.evaluate("document.documentElement.scrollWidth") <= width

    headings = page.locator("figure h3").all_inner_texts()
    sheets = pypdf.PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
    texts = [unicodedata.normalize("NFKC", sheet.extract_text()) for sheet in sheets]  # "ff" prints as one letter
    lines = [[" ".join(line.split()) for line in text.splitlines()] for text in texts]
    for sheet, text in zip(sheets, lines, strict=True):
        assert sum(line in headings for line in text) == len(sheet.images)
        assert text[-1] not in page.locator("h2, h3").all_inner_texts()
    assert sum(len(sheet.images) for sheet in sheets) == len(headings) > 0
