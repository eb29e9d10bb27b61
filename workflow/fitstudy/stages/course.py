"""Write the pages and figures of one chapter."""

from types import SimpleNamespace

from fitstudy.lessons.pages import write_chapter_pages
from fitstudy.lessons.serialization import load_chapter


def run_stage(inputs: SimpleNamespace, outputs: SimpleNamespace, chapter_name: str) -> None:
    write_chapter_pages(chapter_name, load_chapter(inputs.results), outputs.page.parent)
