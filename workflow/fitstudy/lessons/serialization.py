"""The JSON file of a chapter: the results of each lesson, or the reason why it was skipped."""

from pathlib import Path
from typing import Any

from fitstudy.atomic_io import read_json, write_json

# JSON values and NumPy arrays. The values under "claims" are written to claims.csv by claim id.
type LessonResult = dict[str, Any]
# By lesson name. A string is the error message of a skipped lesson.
type ChapterResults = dict[str, LessonResult | str]


def save_chapter(path: Path, results: ChapterResults) -> None:
    """Write `results` to `path`. Arrays and tuples become lists."""
    write_json(path, results)


def load_chapter(path: Path) -> ChapterResults:
    """Read the file that `save_chapter` wrote to `path`."""
    results: ChapterResults = read_json(path)
    return results


def select_computed_lessons(chapter_name: str, results: ChapterResults) -> dict[str, LessonResult]:
    """Return the results of the lessons that were not skipped, with keys CHAPTER/LESSON."""
    return {
        f"{chapter_name}/{lesson_name}": result
        for lesson_name, result in results.items()
        if not isinstance(result, str)
    }
