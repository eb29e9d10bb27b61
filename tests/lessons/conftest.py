"""Fixtures that compute and render a chapter in this process, on bundled or edited tables."""

import html
import re
import shutil
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest
import yaml
from playwright.sync_api import sync_playwright

from fitstudy.commands.init import EXAMPLE_FILES
from fitstudy.lessons.chapter import compute_chapter
from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.pages import write_chapter_pages
from fitstudy.lessons.serialization import load_chapter, save_chapter
from fitstudy.lessons.syllabus import CHAPTERS, POKEMON_PATH
from fitstudy.paths import RESOURCES, StudyPaths
from fitstudy.stages import run_study_stages
from fitstudy.study.loader import load_study


class BuiltChapter(NamedTuple):
    name: str
    directory: Path
    inputs: LessonInputs
    results: dict

    def read_table(self, name):
        return pd.read_csv(self.directory / "data" / f"{name}.csv")

    def read_water_rows(self, query="number > 0"):
        return self.read_table("pokemon").query("type1 in ['Water', 'Normal']").query(query)

    def render_pages(self):
        """Write the chapter's pages unless they exist, and return their directory."""
        output_directory = self.directory / "reports" / "course" / self.name
        if not output_directory.exists():
            write_chapter_pages(self.name, self.results, output_directory)
        return output_directory

    def render_texts(self):
        """Return the text of each page by its slug."""
        return {path.stem: extract_text(path) for path in self.render_pages().glob("*.html")}


def extract_text(page_path):
    body = page_path.read_text().partition("<body")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", body)).split())


@pytest.fixture(scope="session")
def read_page_text():
    """A function that returns the text of the HTML file at a path."""
    return extract_text


@pytest.fixture(scope="session")
def build_chapter(tmp_path_factory):
    """A function that runs the studies of a chapter and computes its lessons.

    `fetched` lists files to copy to data/. `overrides` replaces keys of every study file. Each
    other keyword is the name of a table, with a function that edits its DataFrame.
    """

    def build_chapter(chapter_name, fetched=(), overrides=(), **table_edits):
        directory = tmp_path_factory.mktemp(chapter_name)
        for name in EXAMPLE_FILES:
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(RESOURCES / name, directory / name)
        for path in fetched:
            shutil.copy(path, directory / "data")
        for name, edit in table_edits.items():
            path = directory / "data" / f"{name}.csv"
            edit(pd.read_csv(path)).to_csv(path, index=False)
        studies, result_directories = {}, {}
        with chdir(directory):  # the paths in study files are relative
            for name in CHAPTERS[chapter_name].studies:
                study = load_edited_study(name, {"resamples": 0, **dict(overrides)})
                if Path(study.data.path).exists():
                    studies[name], result_directories[name] = study, directory / "results" / name
                    run_study_stages(study, StudyPaths(result_directories[name]))
        inputs = LessonInputs(studies, result_directories, directory / POKEMON_PATH)
        save_chapter(directory / "chapter.json", compute_chapter(chapter_name, inputs))
        return BuiltChapter(
            chapter_name, directory, inputs, load_chapter(directory / "chapter.json")
        )

    return build_chapter


def load_edited_study(name, overrides):
    path = Path("studies", f"{name}.yaml")
    config = yaml.safe_load(path.read_bytes())
    models = config["models"] | overrides.get("models", {})
    path.write_text(yaml.safe_dump({**config, **overrides, "models": models}, sort_keys=False))
    return load_study(path)


@pytest.fixture(scope="session")
def regression_chapter(build_chapter):
    """The regression chapter before `fitstudy fetch`, with the simulated species table."""
    return build_chapter("regression")


@pytest.fixture(scope="session")
def fetched_regression_chapter(build_chapter, reference_data):
    return build_chapter("regression", fetched=[reference_data / "evolutions75.csv"])


@pytest.fixture(scope="session")
def build_generative_chapter(build_chapter):
    """Like `build_chapter`: `edit` changes pokemon.csv, and keywords replace keys of the study."""

    def build_generative_chapter(edit=lambda pokemon: pokemon, **overrides):
        return build_chapter("generative", overrides={"resamples": 40, **overrides}, pokemon=edit)

    return build_generative_chapter


@pytest.fixture(scope="session")
def generative_chapter(build_generative_chapter):
    return build_generative_chapter()


@pytest.fixture(scope="session")
def subsampled_generative_chapter(build_generative_chapter):
    return build_generative_chapter(lambda pokemon: pokemon[pokemon.number % 7 != 0])


@pytest.fixture(scope="session")
def discriminative_chapter(build_chapter):
    return build_chapter("discriminative")


@pytest.fixture(scope="session")
def networks_chapter(build_chapter):
    return build_chapter("networks")


@pytest.fixture
def open_page():
    """A function that opens an HTML file in Chromium with a viewport of `width` × `height`."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()

        def open_page(path, width, height):
            page.set_viewport_size({"width": width, "height": height})
            page.goto(path.as_uri())
            return page

        yield open_page
