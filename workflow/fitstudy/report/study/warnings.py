"""Collect the warnings of a study from loading, evaluation and the final fits."""

from collections.abc import Iterator

from fitstudy.errors import StudyWarning
from fitstudy.report.formatting import format_list
from fitstudy.report.study.view_model import StudyViewModel

MAX_LISTED_LABELS = 6


def list_warnings(view_model: StudyViewModel) -> list[StudyWarning]:
    """Return every warning: on the data, on the design, and then on the fits."""
    warnings = [*view_model.load_report.warnings, *view_model.evaluation.warnings]
    return list(dict.fromkeys([*warnings, *_generate_fit_warnings(view_model)]))


def _generate_fit_warnings(view_model: StudyViewModel) -> Iterator[StudyWarning]:
    for message, labels in view_model.group_failures().items():
        names = format_list(labels, MAX_LISTED_LABELS)
        yield StudyWarning("fit_failed", f"Fitting failed for {names}. {message}")
    reported_messages = {warning.message for warning in view_model.evaluation.warnings}
    for message, labels in view_model.group_fit_warnings().items():
        if labels := [each for each in labels if f"'{each}': {message}" not in reported_messages]:
            names = format_list((f"'{label}'" for label in labels), MAX_LISTED_LABELS)
            yield StudyWarning("fit_warning", f"{names}: {message}")
    if labels := view_model.unconverged_candidates:
        yield StudyWarning(
            "candidate_not_converged",
            f"Tuning rejected {format_list(labels, MAX_LISTED_LABELS)}, which did not converge. "
            "The scores are those of the last step, and a converged fit may do better.",
        )
