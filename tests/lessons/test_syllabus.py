"""The registry, the layout of the lesson directories and the imports of each entry point."""

import subprocess
import sys

import pytest

from fitstudy.lessons.navigation import PAGES
from fitstudy.lessons.syllabus import CHAPTERS
from fitstudy.paths import PACKAGE

LESSON_KEYS = [key for key, page in PAGES.items() if not page.is_chapter]
RELEASED_SLUGS = {
    "regression": "descent learning_rate scaling solvers degrees species ridge",
    "generative": "bayes gaussians story replay luck sigmoid naive_bayes",
    "discriminative": (
        "least_squares mistakes cross_entropy contest many_classes curved exponential_family"
    ),
    "networks": "xor clusters",
}


def list_lesson_modules(module_name):
    return [f"fitstudy.lessons.{key.replace('/', '.')}.{module_name}" for key in LESSON_KEYS]


def test_released_page_urls_still_exist():
    expected = {
        f"{chapter_name}/{slug}.html"
        for chapter_name, slugs in RELEASED_SLUGS.items()
        for slug in ("index", *slugs.split())
    }
    assert expected <= {page.url for page in PAGES.values()}


@pytest.mark.parametrize("file_name", ["compute.py", "figures.py", "page.html"])
def test_lesson_directories_match_registry(file_name):
    root = PACKAGE / "lessons"
    paths = [path for name in CHAPTERS for path in (root / name).glob(f"*/{file_name}")]
    assert {path.parent.relative_to(root).as_posix() for path in paths} == set(LESSON_KEYS)


@pytest.mark.parametrize(
    ("modules", "forbidden"),
    [
        (["fitstudy.lessons.syllabus"], {"numpy", "numba", "matplotlib", "jinja2"}),
        (["fitstudy.lessons.chapter", *list_lesson_modules("compute")], {"matplotlib", "jinja2"}),
        (["fitstudy.lessons.pages", *list_lesson_modules("figures")], {"numba"}),
        (["fitstudy.lessons.front_page"], {"numba", "matplotlib"}),
    ],
    ids=["syllabus", "compute", "pages", "front_page"],
)
def test_entry_point_does_not_import_unneeded_libraries(modules, forbidden):
    script = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    imported = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert imported >= set(modules)
    assert imported & forbidden == set()
