"""Render Jinja templates and figures as static pages that need no network and no scripts."""

from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote
from xml.etree import ElementTree

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
lazy from latex2mathml.converter import convert
lazy from matplotlib.figure import Figure

from fitstudy.atomic_io import open_atomic, write_text
from fitstudy.report import formatting
lazy from fitstudy.report.plotting.pdf import render_pdf
lazy from fitstudy.report.plotting.svg import render_svg

TEMPLATE_DIRECTORY = Path(__file__).parent / "templates"


class FigureFile(NamedTuple):
    """An SVG file, with its URL (relative to the page, or a data URL) and its size in points."""

    url: str
    width: int
    height: int


class RenderedFigure(NamedTuple):
    """The content of a figure's files by suffix, and its size in points."""

    contents: dict[str, bytes]
    size: tuple[int, int]


def render_figure(figure: Figure, with_pdf: bool = False) -> RenderedFigure:
    """Return `figure` as SVG and, `with_pdf`, as PDF."""
    contents = {"svg": render_svg(figure).encode()}
    if with_pdf:
        contents["pdf"] = render_pdf(figure)
    width, height = (round(72 * inches) for inches in figure.get_size_inches())
    return RenderedFigure(contents, (width, height))


def write_figures(directory: Path, figures: Mapping[str, RenderedFigure]) -> dict[str, FigureFile]:
    """Write each figure to `directory`/NAME.SUFFIX, for a page in the parent of `directory`."""
    figure_files = {}
    for name, figure in figures.items():
        for suffix, content in figure.contents.items():
            with open_atomic(directory / f"{name}.{suffix}") as stream:
                stream.write(content)
        figure_files[name] = FigureFile(quote(f"{directory.name}/{name}.svg"), *figure.size)
    return figure_files


def embed_figure(figure: Figure) -> FigureFile:
    """Return `figure` as a data URL, for a page without other files."""
    contents, size = render_figure(figure)
    return FigureFile(f"data:image/svg+xml;base64,{b64encode(contents['svg']).decode()}", *size)


def read_figure_file(page_directory: Path, url: str) -> FigureFile:
    """Read the size of the SVG file at `url`, which is relative to `page_directory`."""
    view_box = ElementTree.parse(page_directory / url).getroot().attrib["viewBox"]
    _, _, width, height = view_box.split()
    return FigureFile(url, int(width), int(height))


def write_page(
    path: Path, template_path: Path, template_directories: Sequence[Path] = (), **context: Any
) -> None:
    """Write the result of `render_page` to `path`."""
    write_text(path, render_page(template_path, template_directories, **context))


def render_page(
    template_path: Path, template_directories: Sequence[Path] = (), **context: Any
) -> str:
    """Render the template at `template_path` with the variables `context`.

    Templates that it extends, imports or includes are searched for in its own directory, then in
    `template_directories`, then in `TEMPLATE_DIRECTORY`.
    """
    environment = _create_environment(template_path.parent, *template_directories)
    return environment.get_template(template_path.name).render(context)


def render_math(latex: str, block: bool = False) -> Markup:
    """Convert `latex` to MathML, inline or as a `block`. It is not escaped: pass no user text."""
    formula = Markup(convert(latex, display="block" if block else "inline"))
    return Markup('<div class="formula">{}</div>').format(formula) if block else formula


_FILTERS: dict[str, Callable[..., str]] = {
    "capitalize_first": formatting.capitalize_first,
    "format_compact": formatting.format_compact,
    "format_count": formatting.format_count,
    "format_fixed": formatting.format_fixed,
    "format_interval": formatting.format_interval,
    "format_list": formatting.format_list,
    "format_metric_title": formatting.format_metric_title,
    "format_number": formatting.format_number,
    "format_options": formatting.format_options,
    "format_p_value": formatting.format_p_value,
    "format_percent": formatting.format_percent,
    "format_score": formatting.format_score,
    "render_math": render_math,
}


@cache
def _create_environment(*directories: Path) -> Environment:
    environment = Environment(
        loader=FileSystemLoader([*directories, TEMPLATE_DIRECTORY]),
        extensions=["jinja2.ext.do"],
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= _FILTERS
    environment.globals["SPLIT_TITLES"] = formatting.SPLIT_TITLES
    return environment
