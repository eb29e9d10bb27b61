"""The front page, rendered from the generative and regression chapters."""

import csv
import re
import shutil

import pytest

from fitstudy.lessons.front_page import write_front_page


@pytest.fixture(scope="module")
def reports(generative_chapter, regression_chapter, tmp_path_factory):
    directory = tmp_path_factory.mktemp("reports")
    chapters = (generative_chapter, regression_chapter)
    for chapter in chapters:
        shutil.copytree(chapter.render_pages(), directory / "course" / chapter.name)
    chapter_paths = {chapter.name: chapter.directory / "chapter.json" for chapter in chapters}
    write_front_page(directory / "index.html", directory / "claims.csv", chapter_paths, [], {})
    return directory


@pytest.mark.parametrize("url", ["index.html", "course/generative/story.html"])
def test_step_table_shows_verdicts_of_claims_csv(reports, read_page_text, url):
    rows = csv.DictReader((reports / "claims.csv").read_text().splitlines())
    expected = [row["verdict"] for row in rows if row["id"].startswith("story.")]
    assert expected == ["differs", "explained", "explained", "reproduced"]
    text = read_page_text(reports / url)
    assert re.findall(r"\d%(reproduced|explained|differs|agrees)", text) == expected


@pytest.mark.slow
def test_causes_and_figure_are_on_first_screen_of_laptop(reports, open_page):
    page = open_page(reports / "index.html", 1366, 768)
    causes = page.locator("#causes")
    assert "centred on the Water mean" in causes.inner_text()
    assert "has no inverse" in causes.inner_text()
    toolbar_height = 110  # the browser's own tabs and address bar
    for element in (causes, page.locator("#story img").first):
        box = element.bounding_box()
        assert box["y"] + box["height"] <= 768 - toolbar_height
