"""The index page of the reports, with one card per study."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from fitstudy.report.rendering import TEMPLATE_DIRECTORY, write_page
from fitstudy.report.study.summary import StudySummary
from fitstudy.study.schema import Study


class StudyCard(NamedTuple):
    """One study on the index. With neither `summary` nor `error`, its data is not downloaded."""

    name: str
    title: str
    summary: StudySummary | None = None
    error: str | None = None


def build_study_cards(
    studies: Sequence[Study],
    summaries: Mapping[str, StudySummary],
    errors: Mapping[str, str] | None = None,
) -> list[StudyCard]:
    """Return the cards that the template `studies.html` takes as `study_cards`.

    Parameters
    ----------
    studies : sequence of Study
    summaries : mapping of str to StudySummary
        By name, for the studies that have a page.
    errors : mapping of str to str, optional
        The message by name, for the studies that failed. They need not be in `studies`.
    """
    errors = errors or {}
    titles = {study.name: study.title for study in studies}
    titles |= {name: name for name in errors if name not in titles}
    return [
        StudyCard(name, title, None if name in errors else summaries.get(name), errors.get(name))
        for name, title in titles.items()
    ]


def write_index_page(
    path: Path, study_cards: Sequence[StudyCard], missing_course_parts: Sequence[str] = ()
) -> None:
    """Write the index page without the course, naming any `missing_course_parts` as the reason."""
    write_page(
        path,
        TEMPLATE_DIRECTORY / "index.html",
        study_cards=study_cards,
        missing_course_parts=missing_course_parts,
    )
