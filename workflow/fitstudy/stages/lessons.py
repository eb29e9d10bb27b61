"""Compute the lessons of one chapter."""

from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace

from fitstudy.lessons.chapter import compute_chapter
from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.serialization import save_chapter
from fitstudy.lessons.syllabus import CHAPTERS, POKEMON_PATH
from fitstudy.study.schema import Study


def run_stage(
    inputs: SimpleNamespace,
    outputs: SimpleNamespace,
    chapter_name: str,
    studies: Mapping[str, Study],
) -> None:
    lesson_inputs = LessonInputs(
        studies=studies,
        result_directories={path.parent.name: path.parent for path in inputs.study_results},
        pokemon_path=Path(POKEMON_PATH) if CHAPTERS[chapter_name].files else None,
    )
    save_chapter(outputs.results, compute_chapter(chapter_name, lesson_inputs))
