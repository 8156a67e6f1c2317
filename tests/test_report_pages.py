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
from axe_playwright_python.sync_playwright import Axe
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import fairgauss as fg
from fairgauss.cli import main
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
    box = page.split('class="verdict')[1].split("</details>")[0]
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


THREE = [fg.Rule("sex", 0.05), fg.Rule("team", 0.8, "demographic_parity_ratio"), fg.Rule("sex", 0.1, "equalized_odds")]
PLAIN = Q.assign(team=np.where(Q.team == HOSTILE, "north", "south"))


def stages(folder):
    table = Q.assign(screen=X.skill > -1, offer=(SCORE > 0.5).where(X.skill > -1))
    table.to_csv(folder / "export.csv", index=False)
    options = "--prediction screen --prediction offer --sensitive team --bound 0.2"
    main(["audit", str(folder / "export.csv"), *options.split(), "--out", str(folder / "out")])
    return (folder / "out/report.html").read_text("utf-8")


def alarm():
    running = fg.monitor(SCORE[:2500], Q[:2500], bound=0.1, period="2026-01")
    return running.update(SCORE[2500:], Q[2500:], period="2026-02").to_html()


def page_of(kind, fitted, folder):
    """The status that a kind of page should show, and the page."""
    if kind in AUDITS:
        rule, status = AUDITS[kind]
        return status, fg.audit_predictions(SCORE, Q, y_true=Y, X=X, **rule).to_html()
    chances = fg.GroupProbabilities(pd.DataFrame({HOSTILE: expit(X.skill), "other": expit(-X.skill)}))
    review = {"sensitive_features": Q.sex, "bound": 0.15, "random_state": 0}
    status, make = {
        "model": ("met", lambda: fitted[1]),
        "undecided model": ("undecided", lambda: report(0.01)[1]),
        "three rules": ("not_met", lambda: fg.audit_predictions(SCORE, PLAIN, y_true=Y, X=X, rules=THREE).to_html()),
        "strata": ("not_met", lambda: fg.audit_predictions(SCORE, Q, within="team", bound=0.1).to_html()),
        "probabilities": ("undecided", lambda: fg.audit_predictions(SCORE, chances, bound=0.05).to_html()),
        "stages": ("met", lambda: stages(folder)),
        "alarm": ("not_met", alarm),
        "review": ("not_met", lambda: fg.review(LogisticRegression(), X, Y, **review).to_html()),
    }[kind]
    return status, make()


KINDS = [*AUDITS, "model", "undecided model", "three rules", "strata", "probabilities", "stages", "alarm", "review"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow
def test_in_a_browser(kind, browser, fitted, tmp_path):
    status, text = page_of(kind, fitted, tmp_path)
    path = tmp_path / "report.html"
    path.write_text(text, "utf-8")
    page = browser.new_page()
    events = []
    for name in ("console", "pageerror", "dialog"):
        page.on(name, lambda event: events.append(event))
    page.on("request", lambda request: request.url.startswith("data:") or events.append(request.url))
    page.goto(path.as_uri())
    screens = [(1280, 800), (390, 720)] if kind not in ("audit", "stages") else [(1280, 800)]  # long names, thrice
    for width, height in screens:
        page.set_viewport_size({"width": width, "height": height})
        answer = page.locator(f".verdict.{status}").bounding_box()
        assert answer["y"] + answer["height"] <= height and page.locator(".rules tbody tr").count()
    sheets = {size: pypdf.PdfReader(io.BytesIO(page.pdf(format=size))).pages for size in ("A4", "Letter")}
    assert all("Signature" in each[0].extract_text() and len(each) <= 12 for each in sheets.values())

    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert events == [path.as_uri()] and HOSTILE in page.inner_text("main")
    assert [each["id"] for each in Axe().run(page).response["violations"]] == []
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")

    for width in (320, 390, 720, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        edges = page.evaluate("[...document.querySelectorAll('td, img, dd')].map(e => e.getBoundingClientRect().right)")
        assert min(edges) > 0 and max(edges) <= width and page.evaluate("document.documentElement.scrollWidth") <= width

    headings = page.locator("figure h3").all_inner_texts()
    sheets = sheets["A4"]
    texts = [unicodedata.normalize("NFKC", sheet.extract_text()) for sheet in sheets]  # "ff" prints as one letter
    lines = [[" ".join(line.split()) for line in text.splitlines()] for text in texts]
    for sheet, text in zip(sheets, lines, strict=True):
        assert sum(line in headings for line in text) == len(sheet.images)
        assert text[-1] not in page.locator("h2, h3").all_inner_texts()
    assert sum(len(sheet.images) for sheet in sheets) == len(headings)
    assert headings or kind in ("probabilities", "stages")
