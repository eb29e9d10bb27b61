"""Keeping the results of the previous run in memory, to say what a rerun changed."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fitstudy.errors import StudyError
from fitstudy.paths import get_study_paths
from fitstudy.study.schema import Study
lazy from fitstudy.diff.sources import DirectorySource, MemorySource
lazy from fitstudy.diff.study_changes import format_short_diff


class PreviousRun:
    """The stored results of `studies` at the time of construction. It writes no file."""

    def __init__(self, studies: Iterable[Study]) -> None:
        self._studies: list[Study] = []
        self._files: dict[Path, bytes] = {}
        for study in studies:
            paths = get_study_paths(study.name)
            with suppress(OSError):  # it has not run yet
                self._files |= {p: p.read_bytes() for p in (paths.table_metadata, paths.evaluation)}
                self._studies.append(study)

    def describe_changes(self) -> list[str]:
        """Return the short diff of each study whose evaluation has changed since construction."""
        sections = []
        for study in self._studies:
            path = get_study_paths(study.name).evaluation
            with suppress(OSError, StudyError):  # the run failed, or replaced damaged results
                if path.read_bytes() != self._files[path]:
                    sources = MemorySource(self._files), DirectorySource(Path())
                    sections.append(format_short_diff(*sources, study.name, study.target))
        return list(filter(None, sections))
