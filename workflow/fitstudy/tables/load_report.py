"""The record of what was read from a study's files, and what was left out."""

from collections.abc import Sequence
from typing import NamedTuple

from fitstudy.errors import StudyWarning

MAX_NOTE_COUNT = 50  # of one kind, since a wide table can have a note for each column


def truncate_notes(notes: Sequence[str]) -> list[str]:
    """Return the first `MAX_NOTE_COUNT` of `notes`, and a sentence that counts any others."""
    if (omitted_count := len(notes) - MAX_NOTE_COUNT) <= 1:
        return list(notes)
    return [*notes[:MAX_NOTE_COUNT], f"{omitted_count:,} more such notes are omitted."]


class RowCounts(NamedTuple):
    """Rows of `data.path` and `split.test_path` together. The others sum to `read`."""

    read: int
    filtered_out: int  # by `data.where` and `data.exclude`
    without_target: int
    used: int
    zero_weight: int = 0


class LoadReport(NamedTuple):
    """The part of table.json that is addressed to the user.

    Attributes
    ----------
    features
        The study's `features`, or the detected ones if it lists none.
    counts
        The number of rows read, dropped and used.
    notes
        Sentences on excluded columns, missing values and skipped lines.
    warnings
        Findings that may invalidate the results. The report shows them at the top of the page.
    """

    features: tuple[str, ...]
    counts: RowCounts
    notes: tuple[str, ...]
    warnings: tuple[StudyWarning, ...] = ()
