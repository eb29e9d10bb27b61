"""The templates that the pages of the course share, and the function that renders with them."""

from pathlib import Path
from typing import Any

from fitstudy.lessons.navigation import PAGES
from fitstudy.report.rendering import write_page

COURSE_TEMPLATE_DIRECTORY = Path(__file__).parent


def write_course_page(path: Path, template_path: Path, **context: Any) -> None:
    """Render `template_path` to `path`, with the shared templates and the variable `pages`."""
    write_page(path, template_path, (COURSE_TEMPLATE_DIRECTORY,), pages=PAGES, **context)
