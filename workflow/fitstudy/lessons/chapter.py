"""Computation of all lessons of a chapter."""

from importlib import import_module

from fitstudy.errors import FitError, StudyError
from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.serialization import ChapterResults
from fitstudy.lessons.syllabus import CHAPTERS


def compute_chapter(chapter_name: str, inputs: LessonInputs) -> ChapterResults:
    """Call `compute_results(inputs)` of each lesson of `CHAPTERS[chapter_name]`.

    An edited table or study can be invalid for a lesson. The result of that lesson is then the
    error message, and the other lessons are still computed.
    """
    results: ChapterResults = {}
    for lesson in CHAPTERS[chapter_name].lessons:
        module = import_module(f"fitstudy.lessons.{chapter_name}.{lesson.name}.compute")
        try:
            results[lesson.name] = module.compute_results(inputs)
        except (FitError, StudyError) as error:
            results[lesson.name] = str(error)
    return results
