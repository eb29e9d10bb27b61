"""The number, title and URL of each page of the course."""

from collections.abc import Iterator
from typing import NamedTuple

from fitstudy.lessons.syllabus import CHAPTERS


class PageEntry(NamedTuple):
    """The page of a chapter or of a lesson. `number` is, for example, "2" or "2.4"."""

    chapter: str
    slug: str
    number: str
    title: str

    @property
    def is_chapter(self) -> bool:
        return self.slug == "index"

    @property
    def url(self) -> str:
        """The URL relative to reports/course/."""
        return f"{self.chapter}/{self.slug}.html"


def _iter_pages() -> Iterator[tuple[str, PageEntry]]:
    for chapter_number, (name, chapter) in enumerate(CHAPTERS.items(), start=1):
        yield name, PageEntry(name, "index", str(chapter_number), chapter.title)
        for lesson_number, lesson in enumerate(chapter.lessons, start=1):
            number = f"{chapter_number}.{lesson_number}"
            yield f"{name}/{lesson.name}", PageEntry(name, lesson.slug, number, lesson.title)


# In reading order. A key is CHAPTER or CHAPTER/LESSON: the directory of the page's page.html.
PAGES = dict(_iter_pages())
