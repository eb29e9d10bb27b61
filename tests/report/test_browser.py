"""Pages as Chromium renders them on a phone and in print."""

import io
import re
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import sync_playwright
from pypdf import PdfReader

pytestmark = pytest.mark.slow

PHONE_VIEWPORT = {"width": 360, "height": 740}
PAGE_SUMMARY_SCRIPT = """() => ({
    links: [...document.links].map(link => link.href),
    anchors: [...document.querySelectorAll("[id]")].map(element => element.id),
    images: [...document.images].map(i => ({url: i.src, alt: i.alt, width: i.naturalWidth})),
    script_count: document.scripts.length,
    width: document.documentElement.scrollWidth,
})"""
CLIPPED_TEXT_SCRIPT = """() => {
    const frame = document.documentElement.getBoundingClientRect();
    return [...document.querySelectorAll("text")].filter(text => {
        const box = text.getBoundingClientRect();
        return box.left < frame.left - 1 || box.right > frame.right + 1
            || box.top < frame.top - 1 || box.bottom > frame.bottom + 1;
    }).map(text => text.textContent);
}"""
A4_TEXT_WIDTH = 680  # CSS pixels between the margins


@pytest.fixture
def raw_evaluation(raw_evaluation):
    """Without Chinese text in tables, because a machine may have no font to print it."""
    raw_evaluation["importance"]["curved"][0]["feature"] = "a_feature_with_a_long_name_" * 2
    return raw_evaluation


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def reports(browser, tmp_path_factory):
    """The reports directory of the bundled studies and the course."""
    directory = tmp_path_factory.mktemp("browser") / "study"
    fitstudy = Path(sys.executable).with_name("fitstudy")
    subprocess.run([fitstudy, "init", directory], check=True)
    subprocess.run([fitstudy, "run"], cwd=directory, check=True)
    return directory / "reports"


def summarize_page(page, path):
    page.goto(path.as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(element => element.open = true)")
    return page.evaluate(PAGE_SUMMARY_SCRIPT)


def convert_url_to_path(url):
    return Path(unquote(urlsplit(url).path))


def normalize_text(text):
    """Remove whitespace and expand ligatures, in which a PDF's text differs from the page's."""
    return re.sub(r"\s", "", unicodedata.normalize("NFKC", text))


def assert_pdf_has_all_table_rows(browser, path):
    """Print the page at `path`, check every cell of every table row, and return the PDF's text."""
    page = browser.new_page(viewport={"width": A4_TEXT_WIDTH, "height": 1000})
    page.goto(path.as_uri())
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= A4_TEXT_WIDTH, path
    rows = page.locator("tr").all_text_contents()
    pdf = PdfReader(io.BytesIO(page.pdf(format="A4")))
    page.close()
    text = normalize_text("".join(pdf_page.extract_text() for pdf_page in pdf.pages))
    assert [row for row in rows if normalize_text(row) not in text] == [], path
    return text


@pytest.mark.parametrize(
    ("class_count", "min_count"), [(6, 1000), (7, 1000), (14, 10_000), (20, 10_000)]
)
def test_printed_study_page_has_every_table_column(
    browser, render_page, page_path, raw_evaluation, raw_fits, class_count, min_count
):
    classes = [f"A_class_with_a_long_name_{index}" for index in range(class_count)]
    raw_evaluation["classes"] = classes
    for key in ("train_class_counts", "test_class_counts"):
        raw_evaluation["protocol"][key] = [5] * class_count
    raw_evaluation["diagnostics"]["curved"]["confusion"] = [
        [min_count + class_count * row + column for column in range(class_count)]
        for row in range(class_count)
    ]
    raw_fits["fits"]["margin"]["coefficients"] = [
        {"class_name": name, "term": term, "value": -(index + 1) / 7e4, "std_error": 0.5}
        | {"low": -1 / 7e3, "high": 1 / 7e5, "standardized_value": -1 / 7e4}
        for index, name in enumerate(classes)
        for term in ("intercept", "a_term_with_a_long_name_" * 3)
    ]
    raw_evaluation["importance"] = {
        f"a_model_with_a_long_name_{index}": raw_evaluation["importance"]["curved"]
        for index in range(5)
    }
    render_page()

    text = assert_pdf_has_all_table_rows(browser, page_path)
    assert f"{min_count + class_count**2 - 1:,}" in text  # the last cell of the confusion matrix
    assert "curved−baseline" in text  # in a closed <details>
    assert "Allstudies" not in text  # breadcrumbs
    assert "RankingPredictions" not in text  # table of contents


def test_printed_binary_study_has_odds_ratios_and_decisions(browser, render_page, page_path):
    render_page()
    text = assert_pdf_has_all_table_rows(browser, page_path)
    for expected in ("1.35 0.820 to 2.23", "Calibration slope 0.75", "Sensitivity 50.0%"):
        assert normalize_text(expected) in text


def test_printed_bundled_pages_have_every_table_column(browser, reports):
    paths = sorted(reports.rglob("*.html"))
    assert reports / "water" / "index.html" in paths
    for path in paths:
        assert_pdf_has_all_table_rows(browser, path)


def test_bundled_pages_work_offline_and_fit_phone(browser, reports):
    requests, clipped_texts = [], {}
    page = browser.new_page(viewport=PHONE_VIEWPORT, offline=True)
    page.on("request", lambda request: requests.append(request.url))
    summaries = {path: summarize_page(page, path) for path in sorted(reports.rglob("*.html"))}
    for path in sorted(reports.rglob("*.svg")):
        page.goto(path.as_uri())
        clipped_texts[path] = page.evaluate(CLIPPED_TEXT_SCRIPT)

    assert {reports / "index.html", reports / "water" / "index.html"} <= summaries.keys()
    assert [url for url in requests if not url.startswith(reports.as_uri())] == []
    assert {path: texts for path, texts in clipped_texts.items() if texts} == {}
    image_urls = (image["url"] for summary in summaries.values() for image in summary["images"])
    assert set(map(convert_url_to_path, image_urls)) == clipped_texts.keys()
    for path, summary in summaries.items():
        assert summary["width"] <= PHONE_VIEWPORT["width"], path
        assert summary["script_count"] == 0, path
        assert len(summary["anchors"]) == len(set(summary["anchors"])), path
        assert all(image["alt"].strip() and image["width"] for image in summary["images"]), path
        for link in filter(lambda link: link.startswith("file:"), summary["links"]):
            assert convert_url_to_path(link).is_file(), (path, link)
            if anchor := unquote(urlsplit(link).fragment):
                assert anchor in summaries[convert_url_to_path(link)]["anchors"], (path, link)
