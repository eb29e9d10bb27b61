"""The summary of a study as `fitstudy run` prints it."""

import textwrap

from tabulate import tabulate

from fitstudy.evaluation.results import SplitName
from fitstudy.metrics.registry import METRICS
from fitstudy.report.formatting import MISSING_TEXT, SPLIT_TITLES, format_interval, format_score
from fitstudy.report.study.summary import RankedModel, StudySummary
from fitstudy.report.text_table import collapse_whitespace

LINE_WIDTH = 100


def format_study_summary(summary: StudySummary) -> str:
    """Return the ranking, the conclusions and every warning, in plain text."""
    paragraphs = list(summary.conclusions.values())
    paragraphs += [f"Warning: {warning.message}" for warning in summary.warnings]
    wrapper = textwrap.TextWrapper(
        LINE_WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    lines = (wrapper.fill(collapse_whitespace(paragraph)) for paragraph in paragraphs)
    return "\n".join([format_ranking(summary), "", *lines])


def format_ranking(summary: StudySummary) -> str:
    """Return a table of each model's held-out scores, best first."""
    held_out_splits: tuple[SplitName, ...] = ("cv", "test")
    splits = [split for split in held_out_splits if split in summary.scores] or ["train"]
    title = METRICS[summary.metric].title
    headings = ["model", *(f"{title}, {SPLIT_TITLES[split].lower()}" for split in splits)]
    rows = [
        [model.label, *(_format_cell(model, split, summary.metric) for split in splits)]
        for model in summary.ranking
    ]
    return tabulate(rows, headings, disable_numparse=True)


def _format_cell(model: RankedModel, split: SplitName, metric: str) -> str:
    if (score := model.scores.get(split)) is None:
        return "failed" if split in model.failed_splits else MISSING_TEXT
    interval = format_interval(score, metric)
    return format_score(score.value, metric) + (interval and f" ({interval})")
