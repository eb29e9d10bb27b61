"""Error messages without the references to study files and command-line options."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from fitstudy.api.keywords import STUDY_NAME
from fitstudy.errors import FitError, StudyError
from fitstudy.paths import get_study_file, get_study_paths

FILE_LOCATION = re.compile(rf"^{re.escape(str(get_study_file(STUDY_NAME)))}(, line \d+)?: ", re.M)
OPTION_REFERENCE = re.compile(r" \(--[a-z-]+\)| --exclude leaves the column out\.")
OPTION_PREFIX = re.compile(r"(?<![^ ])--(?=interval\b)")


def adapt_message(message: str) -> str:
    """Return a message of the core in the terms of the Python interface."""
    for pattern in (FILE_LOCATION, OPTION_REFERENCE, OPTION_PREFIX):
        message = pattern.sub("", message)
    return message.replace(str(get_study_paths(STUDY_NAME).page), "the report")


@contextmanager
def adapt_errors() -> Iterator[None]:
    """Raise the errors of the core as StudyError, with `adapt_message` and a short traceback."""
    try:
        yield
    except (FitError, StudyError) as error:
        raise StudyError(adapt_message(str(error))) from None
