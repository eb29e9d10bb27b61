"""Rendering of the pages and figures of one chapter."""

from importlib import import_module
from pathlib import Path

from fitstudy.lessons.claims import collect_claims
from fitstudy.lessons.navigation import PAGES
from fitstudy.lessons.serialization import ChapterResults, LessonResult, select_computed_lessons
from fitstudy.lessons.syllabus import CHAPTERS, Lesson
from fitstudy.lessons.templates import COURSE_TEMPLATE_DIRECTORY, write_course_page
from fitstudy.report.plotting.figure import finalize_figure, use_style
from fitstudy.report.rendering import FigureFile, render_figure, write_figures

_LESSONS_DIRECTORY = Path(__file__).parent


def write_chapter_pages(chapter_name: str, results: ChapterResults, output_directory: Path) -> None:
    """Write index.html, and SLUG.html and figures/SLUG-*.svg for each lesson of a chapter.

    Parameters
    ----------
    chapter_name : str
        A key of `CHAPTERS`.
    results : dict
        The result of `load_chapter`. The page of a skipped lesson shows its error message.
    output_directory : Path
        reports/course/CHAPTER.
    """
    claims = collect_claims(select_computed_lessons(chapter_name, results))
    for lesson in CHAPTERS[chapter_name].lessons:
        key, result = f"{chapter_name}/{lesson.name}", results[lesson.name]
        path = output_directory / f"{lesson.slug}.html"
        if isinstance(result, str):
            template_path = COURSE_TEMPLATE_DIRECTORY / "skipped.html"
            write_course_page(path, template_path, current_page=PAGES[key], reason=result)
        else:
            figures = _write_lesson_figures(chapter_name, lesson, result, output_directory)
            template_path = _LESSONS_DIRECTORY / key / "page.html"
            write_course_page(
                path,
                template_path,
                current_page=PAGES[key],
                result=result,
                figures=figures,
                claims=claims,
            )
    write_course_page(
        output_directory / "index.html",
        _LESSONS_DIRECTORY / chapter_name / "page.html",
        current_page=PAGES[chapter_name],
    )


def _write_lesson_figures(
    chapter_name: str, lesson: Lesson, result: LessonResult, output_directory: Path
) -> dict[str, FigureFile]:
    """Write the figures of `lesson`, and return their files by the keys of `draw_figures`."""
    module = import_module(f"fitstudy.lessons.{chapter_name}.{lesson.name}.figures")
    with use_style():
        axes_by_name = module.draw_figures(result)
        figures = {
            f"{lesson.slug}-{name}": render_figure(finalize_figure(axes))
            for name, axes in axes_by_name.items()
        }
    files = write_figures(output_directory / "figures", figures)
    return dict(zip(axes_by_name, files.values(), strict=True))
