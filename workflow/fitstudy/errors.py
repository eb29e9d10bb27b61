"""Exceptions and warnings whose messages are written for users."""

import difflib
from collections.abc import Iterable
from typing import NamedTuple

MAX_LISTED_CHOICES = 12


class StudyError(ValueError):
    """Invalid input. The message names the file, the location and the fix."""


class OptionError(StudyError):
    """The option of a model at `key_path` is invalid."""

    def __init__(self, key_path: tuple[str, ...], message: str) -> None:
        super().__init__(message)
        self.key_path = key_path

    def __reduce__(self) -> tuple[type, tuple[tuple[str, ...], str]]:
        return type(self), (self.key_path, str(self))


class FitError(ValueError):
    """A model cannot be fitted to these rows. The study continues and reports it as failed."""


class NumericOverflowError(FitError):
    """A term, a sum or a prediction is not finite in float64."""

    def __str__(self) -> str:
        return "Some terms overflow float64. Rescale the columns or lower the degree."


class StudyWarning(NamedTuple):
    """A problem with the data or the design, shown at the top of a study's page."""

    code: str  # stable and snake_case, for programs
    message: str


def format_suggestion(name: str, choices: Iterable[str]) -> str:
    """Return a sentence with the item of `choices` closest to `name`, or with the first few."""
    by_folded_name = {choice.casefold(): choice for choice in choices}
    if matches := difflib.get_close_matches(name.casefold(), by_folded_name, n=1):
        return f"Did you mean '{by_folded_name[matches[0]]}'?"
    names = list(by_folded_name.values())
    ending = ", …" if len(names) > MAX_LISTED_CHOICES else "."
    return f"Choose from: {', '.join(names[:MAX_LISTED_CHOICES])}{ending}"
