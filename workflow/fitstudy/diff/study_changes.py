"""The text of `fitstudy diff`, and its short form after a rerun."""

import textwrap
from typing import NamedTuple, Self

from fitstudy.diff import table_changes
from fitstudy.diff.estimate_changes import (
    format_changes,
    list_coefficient_changes,
    list_score_changes,
)
from fitstudy.diff.records import StoredEvaluation, StoredFits, StoredTable
from fitstudy.diff.setting_changes import describe_settings, has_later_edits, read_settings
from fitstudy.diff.sources import ResultSource
from fitstudy.paths import get_study_paths
from fitstudy.report.formatting import format_list

INDENT = "  "
STALE_NOTE = (
    "The earlier study was edited after its last run, so the changes above may be inaccurate."
)
MARGIN_NOTE = (
    "A margin is the distance from the earlier value to the end of its 95% interval, in the "
    "direction of the change.\nThis describes the size of a change. It is not a significance test."
)


class StudyResults(NamedTuple):
    """The stored table metadata and evaluation of one study."""

    table: StoredTable
    evaluation: StoredEvaluation

    @classmethod
    def from_source(cls, source: ResultSource, study_name: str) -> Self:
        paths = get_study_paths(study_name)
        return cls(
            StoredTable.from_file(source, paths.table_metadata),
            StoredEvaluation.from_file(source, paths.evaluation),
        )


def format_diff(before: ResultSource, after: ResultSource, study_names: list[str]) -> str:
    """Return how the results changed from `before` to the present `study_names` of `after`."""
    old_names, new_names = _list_evaluated_studies(before), study_names
    sections, has_changes = [], set(old_names) != set(new_names)
    for name in sorted({*old_names, *new_names}):
        if name not in new_names:
            sections.append(f"{name}: results only in {before.location}")
        elif name not in old_names:
            sections.append(f"{name}: results only here")
        elif lines := _describe_study(before, after, name):
            has_changes = True
            sections.append(f"{name}\n{textwrap.indent('\n'.join(lines), INDENT)}")
        else:
            sections.append(f"{name}: no change")
    if not has_changes:
        return _escape_controls(
            f"Nothing changed since {before.location}: the same rows, columns, settings, scores "
            f"and leading coefficients in {format_list(new_names) or 'no study'}."
        )
    if any(" margins" in section for section in sections):
        sections.append(MARGIN_NOTE)
    return _escape_controls("\n\n".join([f"From {before.location} to the present:", *sections]))


def format_short_diff(before: ResultSource, after: ResultSource, name: str, target: str) -> str:
    """Return a few lines on the rows, columns and best model, or "" if none of them changed."""
    old_table, old = StudyResults.from_source(before, name)
    new_table, new = StudyResults.from_source(after, name)
    lines = [*table_changes.describe_columns(old_table, new_table), *_describe_models(old, new)]
    # The previous study file is gone. If `target` was not its target, it was a feature or unused.
    reserved_names = {column[0] for column in old_table.columns} - set(old_table.features)
    is_comparable = old.task == new.task and target in reserved_names
    changes = list_score_changes(old, new) if is_comparable else []
    moved = [change for change in changes if change.has_moved]
    if not (lines or moved or _has_other_rows_or_selection(old, new)):
        return ""
    lines = [table_changes.describe_rows(old, new), *lines, _describe_selection(old, new)]
    for change in moved:
        if change.keys[:2] == moved[0].keys[:2]:
            old_text, new_text, _, assessment = change.format_cells()
            model, metric, split = change.keys
            line = f"{metric} of {model}, {split}: {old_text} -> {new_text}"
            lines.append(line + (assessment and f"; earlier interval: {assessment}"))
    body = textwrap.indent("\n".join(lines), INDENT)
    return _escape_controls(f"Changes in {name} since the previous run\n{body}")


def _list_evaluated_studies(source: ResultSource) -> list[str]:
    names = source.list_study_names()
    return [name for name in names if source.has_file(get_study_paths(name).evaluation)]


def _describe_study(before: ResultSource, after: ResultSource, name: str) -> list[str]:
    """Return the lines on the study `name`, or none if it did not change."""
    old, new = (StudyResults.from_source(source, name) for source in (before, after))
    old_settings, new_settings = read_settings(before, name), read_settings(after, name)
    column_names = {column[0] for side in (old, new) for column in side.table.columns}
    settings = describe_settings(old_settings, new_settings, column_names)
    lines = [
        *table_changes.describe_dropped_rows(old.table, new.table),
        *table_changes.describe_columns(old.table, new.table),
        *_describe_values(before, after, name, old.table, new.table),
        *(["Settings:", *(INDENT + line for line in settings)] if settings else []),
        *_describe_models(old.evaluation, new.evaluation),
    ]
    is_same_target = old_settings.content.get("target") == new_settings.content.get("target")
    if not is_same_target or old.evaluation.task != new.evaluation.task:
        tables = ["The target or the task changed, so scores and coefficients are not comparable."]
    else:
        tables = _describe_estimates(before, after, name, old.evaluation, new.evaluation)
    if not (lines or tables or _has_other_rows_or_selection(old.evaluation, new.evaluation)):
        return []
    return [
        table_changes.describe_rows(old.evaluation, new.evaluation),
        *lines,
        *([STALE_NOTE] if has_later_edits(before, name, old_settings.content) else []),
        _describe_selection(old.evaluation, new.evaluation),
        *(tables or ["The scores and leading coefficients of the common models are unchanged."]),
    ]


def _describe_values(
    before: ResultSource, after: ResultSource, name: str, old: StoredTable, new: StoredTable
) -> list[str]:
    if old.counts.get("used") != new.counts.get("used"):
        return []  # every column differs
    checksums = (
        table_changes.compute_checksums(source, get_study_paths(name).table, len(table.columns))
        for source, table in ((before, old), (after, new))
    )
    return table_changes.describe_values(old, new, *checksums)


def _describe_estimates(
    before: ResultSource,
    after: ResultSource,
    name: str,
    old: StoredEvaluation,
    new: StoredEvaluation,
) -> list[str]:
    """Return the tables of scores and coefficients. One in which nothing moved is omitted."""
    path = get_study_paths(name).fits
    old_fits, new_fits = (StoredFits.from_file(source, path) for source in (before, after))
    scores = list_score_changes(old, new)
    coefficients, notes = list_coefficient_changes(old_fits, new_fits, new)
    lines = []
    if any(change.has_moved for change in scores):
        lines += ["", *format_changes(["model", "metric", "rows"], scores)]
    if any(change.has_moved for change in coefficients):
        lines += ["", *format_changes(["model", "coefficient"], coefficients), *notes]
    return lines


def _describe_models(old: StoredEvaluation, new: StoredEvaluation) -> list[str]:
    names_by_title = {
        "Models added": [name for name in new.ranking if name not in old.ranking],
        "Models removed": [name for name in old.ranking if name not in new.ranking],
    }
    lines = [f"{title}: {format_list(names)}" for title, names in names_by_title.items() if names]
    return lines + [f"Metric: {old.metric} -> {new.metric}"] * (old.metric != new.metric)


def _describe_selection(old: StoredEvaluation, new: StoredEvaluation) -> str:
    if old.selected_label == new.selected_label:
        return f"Selected model: {new.selected_label}, unchanged"
    note = " (fitstudy 0.1.0 ranked the models on the test rows)" * (old.ranked_on == "test")
    return f"Selected model changed: {old.selected_label} -> {new.selected_label}{note}"


def _has_other_rows_or_selection(old: StoredEvaluation, new: StoredEvaluation) -> bool:
    return old.protocol != new.protocol or old.selected_label != new.selected_label


def _escape_controls(text: str) -> str:
    """Keep the names in another person's results from sending commands to the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
