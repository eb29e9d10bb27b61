"""Render the HTML page of a study."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from fitstudy.atomic_io import write_text
from fitstudy.metrics.registry import list_metrics
from fitstudy.parallel import get_job_thread_count, is_job_process, run_tasks
from fitstudy.report.rendering import (
    FigureFile,
    RenderedFigure,
    embed_figure,
    render_figure,
    render_page,
    write_figures,
)
from fitstudy.report.study import tables
from fitstudy.report.study.conclusions import CONCLUSION_TITLES, build_conclusions
from fitstudy.report.study.figures import draw_figures, list_figure_groups
from fitstudy.report.study.methods import build_methods_paragraph
from fitstudy.report.study.validation_curves import list_validation_curves
from fitstudy.report.study.view_model import MAX_CLASSES, MAX_DETAILED_MODELS, StudyViewModel
from fitstudy.report.study.warnings import list_warnings
from fitstudy.report.text_table import TextTable, render_latex, render_markdown

_TEMPLATE_PATH = Path(__file__).parent / "templates" / "study.html"
# Only the templates write tags: the text of users is escaped.
_LINK_MARKUP = re.compile(r"<nav\b.*?</nav>|</?a\b[^>]*>", re.DOTALL)


class PageSection(NamedTuple):
    """One section of the page. It is omitted if its template renders only whitespace."""

    anchor: str
    title: str
    template: str


SECTIONS = (
    PageSection("ranking", "Ranking", "ranking.html"),
    PageSection("predictions", "Predictions", "predictions.html"),
    PageSection("importance", "Feature importance", "importance.html"),
    PageSection("coefficients", "Coefficients", "coefficients.html"),
    PageSection("sweeps", "Tuning", "tuning.html"),
    PageSection("resamples", "Random splits", "resamples.html"),
    PageSection("learning", "Learning curves", "learning_curves.html"),
    PageSection("data", "Data", "data.html"),
    PageSection("methods", "Methods", "methods.html"),
    PageSection("files", "Files", "files.html"),
)


def write_study_page(path: Path, view_model: StudyViewModel) -> None:
    """Write the page to `path`, with the directories `figures` and `tables` beside it."""
    tasks = [partial(_render_figures, draw_group) for draw_group in list_figure_groups(view_model)]
    figure_files: dict[str, FigureFile] = {}
    main_tables = tables.build_main_tables(view_model)
    for figures in run_tasks(tasks, get_job_thread_count() if is_job_process() else 1):
        figure_files |= write_figures(path.parent / "figures", figures)
    for name, text_tables in main_tables.items():
        write_text(path.parent / "tables" / f"{name}.tex", render_latex(text_tables))
        write_text(path.parent / "tables" / f"{name}.md", render_markdown(text_tables))
    write_text(path, _render_study_page(view_model, SECTIONS, figure_files, main_tables))


def _render_figures(draw_group: Callable[[], dict[str, Figure]]) -> dict[str, RenderedFigure]:
    return {name: render_figure(figure, with_pdf=True) for name, figure in draw_group().items()}


def render_standalone_page(view_model: StudyViewModel) -> str:
    """Return the page with its figures embedded, and without links, since it has no URL."""
    figure_files = {name: embed_figure(figure) for name, figure in draw_figures(view_model).items()}
    sections = [section for section in SECTIONS if section.anchor != "files"]
    page = _render_study_page(
        view_model, sections, figure_files, tables.build_main_tables(view_model)
    )
    return _LINK_MARKUP.sub("", page)


def _render_study_page(
    view_model: StudyViewModel,
    sections: Sequence[PageSection],
    figure_files: dict[str, FigureFile],
    main_tables: dict[str, list[TextTable]],
) -> str:
    evaluation = view_model.evaluation
    return render_page(
        _TEMPLATE_PATH,
        sections=sections,
        figures=figure_files,
        main_tables=main_tables,
        conclusions=build_conclusions(view_model),
        warnings=list_warnings(view_model),
        methods_paragraph=build_methods_paragraph(view_model),
        view_model=view_model,
        study=view_model.study,
        evaluation=evaluation,
        protocol=evaluation.protocol,
        metric=evaluation.metric,
        task_metrics=[spec.name for spec in list_metrics(evaluation.task)],
        tables=tables,
        list_validation_curves=list_validation_curves,
        CONCLUSION_TITLES=CONCLUSION_TITLES,
        MAX_CLASSES=MAX_CLASSES,
        MAX_DETAILED_MODELS=MAX_DETAILED_MODELS,
    )
