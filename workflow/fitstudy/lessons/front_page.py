"""The front page of a work directory that contains the course."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from fitstudy.lessons.claims import collect_claims, write_claims
from fitstudy.lessons.serialization import LessonResult, load_chapter, select_computed_lessons
from fitstudy.lessons.templates import COURSE_TEMPLATE_DIRECTORY, write_course_page
from fitstudy.report.rendering import read_figure_file
from fitstudy.report.site import build_study_cards
from fitstudy.report.study.summary import StudySummary
from fitstudy.study.schema import Study


def write_front_page(
    page_path: Path,
    claims_path: Path,
    chapter_paths: Mapping[str, Path],
    studies: Sequence[Study],
    summaries: Mapping[str, StudySummary],
    errors: Mapping[str, str] = frozendict(),
) -> None:
    """Write the front page and the verdicts on the published values.

    Parameters
    ----------
    page_path : Path
        reports/index.html. The chapters' figures must exist below course/ in its directory.
    claims_path : Path
        reports/claims.csv.
    chapter_paths : mapping of str to Path
        The file of each chapter's results, by chapter name.
    studies, summaries, errors
        The arguments of `build_study_cards`.
    """
    results: dict[str, LessonResult] = {}
    for chapter_name, path in chapter_paths.items():
        results |= select_computed_lessons(chapter_name, load_chapter(path))
    claims = collect_claims(results)
    write_claims(claims_path, claims)
    write_course_page(
        page_path,
        COURSE_TEMPLATE_DIRECTORY / "front.html",
        results=results,
        claims=claims,
        study_cards=build_study_cards(studies, summaries, errors),
        unfetched_studies={study.name for study in studies} - summaries.keys() - errors.keys(),
        load_figure=partial(read_figure_file, page_path.parent),
    )
