"""Order the coefficients of a model by their standardized size, and format them as tables."""

from collections.abc import Callable
from functools import partial
from itertools import batched

from fitstudy.evaluation.results import CoefficientEstimate, FitSummary
from fitstudy.models.registry import get_model_spec
from fitstudy.report.formatting import MISSING_TEXT, format_bounds, format_list, format_number
from fitstudy.report.study.view_model import MAX_CLASSES, StudyViewModel
from fitstudy.report.text_table import Cell, TextTable
from fitstudy.statistics.estimate import Estimate

MAX_TERMS = 30
_CLASSES_PER_TABLE = 6  # more columns of coefficients do not fit a printed page
_INTERCEPT = "intercept"
_STANDARDIZED_NOTE = "A standardized coefficient is the change per standard deviation of its term."

type CellFormatter = Callable[[CoefficientEstimate], Cell]


def sort_coefficients(fit: FitSummary) -> list[CoefficientEstimate]:
    """Return the estimable coefficients by descending absolute standardized value.

    In a fit with standard errors, a coefficient without one is infinite or not identified, so its
    stored value is arbitrary.
    """
    return sorted(
        (
            each
            for each in fit.coefficients
            if each.std_error is not None or not fit.standard_error_method
        ),
        key=lambda each: (each.standardized_value is None, -abs(each.standardized_value or 0)),
    )


def standardize_estimate(coefficient: CoefficientEstimate) -> Estimate | None:
    """Return the standardized value with its interval, or None for an intercept."""
    value, low, high = coefficient.standardized_value, coefficient.low, coefficient.high
    if value is None:
        return None
    if low is None or high is None or coefficient.value == 0:
        return Estimate(value=value)
    standard_deviation = value / coefficient.value
    return Estimate(value=value, low=low * standard_deviation, high=high * standard_deviation)


def describe_response(view_model: StudyViewModel, name: str) -> str:
    """Return what the terms of the model `name` sum to, such as "log-odds of y = 1"."""
    study, evaluation = view_model.study, view_model.evaluation
    hyperparameters = view_model.get_hyperparameters(name)
    if not evaluation.classes:
        return f"log({study.target})" if hyperparameters.has_log_target else study.target
    if len(evaluation.classes) > 2:
        return f"the score of each class of {study.target}"
    scale = "log-odds of" if get_model_spec(hyperparameters.kind).is_probabilistic else "score for"
    return f"the {scale} {study.target} = {evaluation.positive_class}"


def build_coefficient_tables(view_model: StudyViewModel, name: str) -> list[TextTable]:
    """Return the largest coefficients of the model `name`, in one table or terms × classes."""
    fit = view_model.fit_summaries.fits[name]
    coefficients = sort_coefficients(fit)
    all_terms = dict.fromkeys(each.term for each in coefficients)
    slope_terms = [term for term in all_terms if term != _INTERCEPT][:MAX_TERMS]
    terms = slope_terms + [_INTERCEPT] * (_INTERCEPT in all_terms)
    classes = list(dict.fromkeys(each.class_name for each in fit.coefficients))
    label = view_model.get_selected_label(name) or name
    title = f"Coefficients of {label} for {describe_response(view_model, name)}"
    notes = ["The largest standardized coefficient is first."]
    if len(terms) < len(all_terms):
        notes.append(f"These are {len(terms)} of {len(all_terms):,} terms.")
    if omitted := dict.fromkeys(
        each.term for each in fit.coefficients if each.term not in all_terms
    ):
        notes.append(
            f"Not estimable, because of separation or collinearity: {format_list(omitted)}."
        )
    if getattr(view_model.get_hyperparameters(name), "degree", 1) > 1:
        notes.append("A feature that occurs in powers or products has no single effect.")
    if len(classes) > MAX_CLASSES:
        notes.append(f"These are the first {MAX_CLASSES} of {len(classes):,} classes.")
    note = " ".join([*notes, *_describe_inference(view_model, name)])
    if len(classes) == 1:
        by_term = {each.term: each for each in coefficients}
        return [_build_term_table(title, note, [by_term[term] for term in terms])]
    build_tables = partial(_build_class_tables, coefficients, classes[:MAX_CLASSES])
    tables = build_tables(terms, title, note, _format_raw_cell)
    if any(each.standardized_value is not None for each in coefficients):
        title = f"Standardized coefficients of {label}"
        tables += build_tables(slope_terms, title, _STANDARDIZED_NOTE, _format_standardized_cell)
    return tables


def _describe_inference(view_model: StudyViewModel, name: str) -> list[str]:
    fit, notes = view_model.fit_summaries.fits[name], []
    if fit.standard_error_method:
        notes.append(f"Standard errors are {fit.standard_error_method}.")
    elif view_model.get_hyperparameters(name).penalty.is_penalized:
        notes.append("The penalty shrinks them toward zero, so they have no confidence intervals.")
    if fit.reference_levels:
        levels = (f"{column} = {level}" for column, level in fit.reference_levels.items())
        notes.append(f"Reference levels: {format_list(levels, max_count=None)}.")
    return notes


def _build_term_table(title: str, note: str, coefficients: list[CoefficientEstimate]) -> TextTable:
    """Return one row per term, without the columns in which no term has a value."""
    has_intervals = any(each.low is not None for each in coefficients)
    suffix = " (95% CI)" * has_intervals
    formatters: dict[str, CellFormatter] = {
        "Term": lambda each: Cell(each.term),
        f"Coefficient{suffix}": _format_raw_cell,
        "Std. error": lambda each: Cell(format_number(each.std_error, 2)),
        "Standardized": _format_standardized_cell,
        f"Odds ratio{suffix}": _format_odds_ratio_cell,
    }
    columns = {
        heading: cells
        for heading, format_cell in formatters.items()
        if set(cells := list(map(format_cell, coefficients))) != {Cell(MISSING_TEXT)}
    }
    note += f" {_STANDARDIZED_NOTE}"
    if f"Odds ratio{suffix}" in columns:
        note += " An odds ratio is per unit of its term."
    return TextTable(title, note, list(columns), list(zip(*columns.values(), strict=True)))


def _build_class_tables(
    coefficients: list[CoefficientEstimate],
    classes: list[str],
    terms: list[str],
    title: str,
    note: str,
    format_cell: CellFormatter,
) -> list[TextTable]:
    cells = {
        (each.term, each.class_name): format_cell(each)
        for each in coefficients
        if each.term in terms
    }
    empty = Cell(MISSING_TEXT)
    tables: list[TextTable] = []
    for batch in batched(classes, _CLASSES_PER_TABLE, strict=False):
        rows = [[Cell(term), *(cells.get((term, each), empty) for each in batch)] for term in terms]
        caption = (f"{title}, continued", "") if tables else (title, note)
        tables.append(TextTable(*caption, ["Term", *batch], rows))
    return tables


def _format_raw_cell(coefficient: CoefficientEstimate) -> Cell:
    return Cell(format_number(coefficient.value, 4), format_bounds(coefficient))


def _format_standardized_cell(coefficient: CoefficientEstimate) -> Cell:
    return Cell(format_number(coefficient.standardized_value))


def _format_odds_ratio_cell(coefficient: CoefficientEstimate) -> Cell:
    if coefficient.odds_ratio is None or coefficient.term == _INTERCEPT:
        return Cell(MISSING_TEXT)
    ratio = coefficient.odds_ratio
    digits = 4 if abs(ratio.value - 1) < 0.1 else 3
    return Cell(format_number(ratio.value, digits), format_bounds(ratio, digits))
