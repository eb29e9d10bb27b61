"""How far scores and coefficients moved, measured against their earlier 95% intervals."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from tabulate import tabulate

from fitstudy.diff.records import (
    StoredCoefficient,
    StoredEstimate,
    StoredEvaluation,
    StoredFit,
    StoredFits,
)
from fitstudy.metrics.registry import METRICS
from fitstudy.report.formatting import (
    MISSING_TEXT,
    format_list,
    format_number,
    format_score,
    join_bounds,
)

SPLIT_NAMES = {"cv": "cross-validation", "test": "test", "resampled": "random splits"}
MAX_LEADING_COEFFICIENTS = 5
MAX_PRINTED_MARGINS = 100
RELATIVE_TOLERANCE = 1e-9  # another version may round differently
Z_CRITICAL = 1.96  # release 0.1.0 stored standard errors, but no intervals


class EstimateChange(NamedTuple):
    """One score or coefficient on both sides. A side is None where it is undefined or failed."""

    keys: tuple[str, ...]  # the first cells of its row
    before: StoredEstimate | None
    after: StoredEstimate | None
    format_value: Callable[[float], str]

    @property
    def has_moved(self) -> bool:
        if self.before is None or self.after is None:
            return self.before is not self.after
        return not math.isclose(self.before.value, self.after.value, rel_tol=RELATIVE_TOLERANCE)

    def format_cells(self) -> tuple[str, str, str, str]:
        """Return the earlier value, the present value, their difference, and its assessment."""
        old, new = self.before, self.after
        values = (self._format_estimate(old), self._format_estimate(new))
        if old is None or new is None:
            return *values, "", ""
        if not self.has_moved:
            return *values, "0", ""
        difference = new.value - old.value
        change = "+" * (difference > 0) + self.format_value(difference)
        bound = old.high if difference > 0 else old.low
        if bound is None:
            return *values, change, "no interval"
        if not (margin := abs(bound - old.value)):
            return *values, change, "outside"
        ratio = abs(difference) / margin
        size = f"over {MAX_PRINTED_MARGINS}" if ratio > MAX_PRINTED_MARGINS else f"{ratio:.2f}"
        return *values, change, f"{'inside' if ratio <= 1 else 'outside'}, {size} margins"

    def _format_estimate(self, estimate: StoredEstimate | None) -> str:
        if estimate is None:
            return MISSING_TEXT
        interval = join_bounds(estimate, self.format_value)
        return self.format_value(estimate.value) + (interval and f" ({interval})")


def format_changes(headings: list[str], changes: list[EstimateChange]) -> list[str]:
    """Return the lines of a table of `changes`, whose `keys` have the `headings`."""
    rows = [(*change.keys, *change.format_cells()) for change in changes]
    headings = [*headings, "before", "after", "change", "earlier interval"]
    return tabulate(rows, headings, disable_numparse=True).splitlines()


def list_score_changes(before: StoredEvaluation, after: StoredEvaluation) -> list[EstimateChange]:
    """Return the study's metric for each common model, then the selected model's other metrics.

    The keys are the model, the metric's title and the split.
    """
    names = [name for name in after.ranking if name in before.ranking]
    old_metrics, new_metrics = map(_list_scored_metrics, (before, after))
    metrics = [name for name in METRICS if name in old_metrics & new_metrics]
    metrics.sort(key=lambda name: name != after.metric)
    pairs = [(name, metric) for name in names for metric in metrics[:1]]
    pairs += [(name, metric) for name in names[:1] for metric in metrics[1:]]
    return [change for pair in pairs for change in _compare_scores(before, after, *pair)]


def _list_scored_metrics(evaluation: StoredEvaluation) -> set[str]:
    splits = (split for scores in evaluation.scores.values() for split in scores.values())
    return {metric for split in splits for metric in split}


def _compare_scores(
    before: StoredEvaluation, after: StoredEvaluation, name: str, metric: str
) -> Iterator[EstimateChange]:
    old, new = before.scores.get(name, {}), after.scores.get(name, {})
    splits = [split for split in SPLIT_NAMES if split in old or split in new]
    for split in splits or ["train"]:
        estimates = old.get(split, {}).get(metric), new.get(split, {}).get(metric)
        if any(estimates):
            keys = (name, METRICS[metric].title, SPLIT_NAMES.get(split, "training"))
            yield EstimateChange(keys, *estimates, partial(format_score, metric=metric))


def list_coefficient_changes(
    before: StoredFits, after: StoredFits, evaluation: StoredEvaluation
) -> tuple[list[EstimateChange], list[str]]:
    """Return the changes of the leading coefficients, and notes on their meaning.

    The models are the best one with coefficients, and the best one whose earlier coefficients have
    intervals, by the ranking of the present `evaluation`. The keys are the model and the term.
    """
    candidates, notes = {}, []
    for name in evaluation.ranking:
        if name in before.fits and name in after.fits:
            old, new = before.fits[name], after.fits[name]
            if changes := _compare_fits(name, old, new, evaluation.classes):
                candidates[name] = changes
    with_intervals = [
        name
        for name, changes in candidates.items()
        if any(change.before and change.before.low is not None for change in changes)
    ]
    names = dict.fromkeys([*list(candidates)[:1], *with_intervals[:1]])
    for name in names:
        old_levels, new_levels = (side.fits[name].reference_levels for side in (before, after))
        columns = [key for key, level in new_levels.items() if old_levels.get(key, level) != level]
        if columns:
            notes.append(f"The reference level changed for {format_list(columns)}.")
    return [change for name in names for change in candidates[name]], list(dict.fromkeys(notes))


def _compare_fits(
    name: str, before: StoredFit, after: StoredFit, classes: list[str]
) -> list[EstimateChange]:
    """Return the terms of both fits that have the largest standardized coefficients."""
    old = {(each.class_name, each.term): _add_interval(each) for each in before.coefficients}
    old_classes, new_classes = ({c.class_name for c in fit.coefficients} for fit in (before, after))
    if len(classes) == 2 and len(old_classes) == 1 and old_classes ^ new_classes == set(classes):
        [positive_class] = new_classes  # it was the other class, which reverses every sign
        old = {(positive_class, term): _negate_estimate(each) for (_, term), each in old.items()}
    common = [c for c in after.coefficients if (c.class_name, c.term) in old]
    common = [coefficient for coefficient in common if coefficient.term != "intercept"]
    common.sort(key=lambda coefficient: -abs(coefficient.standardized_value or 0))
    return [
        EstimateChange(
            (name, f"{each.term} ({each.class_name})" if len(new_classes) > 1 else each.term),
            old[each.class_name, each.term],
            each,
            format_number,
        )
        for each in common[:MAX_LEADING_COEFFICIENTS]
    ]


def _add_interval(coefficient: StoredCoefficient) -> StoredEstimate:
    if coefficient.low is not None or coefficient.std_error is None:
        return coefficient
    value, margin = coefficient.value, Z_CRITICAL * coefficient.std_error
    return coefficient.model_copy(update={"low": value - margin, "high": value + margin})


def _negate_estimate(estimate: StoredEstimate) -> StoredEstimate:
    low, high = (None if bound is None else -bound for bound in (estimate.high, estimate.low))
    return estimate.model_copy(update={"value": -estimate.value, "low": low, "high": high})
