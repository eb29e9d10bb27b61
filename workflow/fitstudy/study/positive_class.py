"""Choose the class that curves, odds ratios and decision thresholds describe."""

from collections.abc import Sequence
from decimal import Decimal, InvalidOperation

AFFIRMATIVE_LABELS = ("1", "yes", "true")
# These decide only between classes of equal size.
OUTCOME_LABELS = ("case", "positive", "pos", "event", "y", "t")


def choose_positive_class(classes: Sequence[str], row_counts: Sequence[int]) -> int:
    """Return the index of the default positive class among two `classes`."""
    labels = [label.casefold() for label in classes]
    is_affirmative = [label in AFFIRMATIVE_LABELS for label in labels]
    if sum(is_affirmative) == 1:
        return is_affirmative.index(True)
    return min((1, 0), key=lambda index: (row_counts[index], labels[index] not in OUTCOME_LABELS))


def find_class(classes: Sequence[str], label: str) -> int | None:
    """Return the index of `label` in `classes`, ignoring letter case and number format."""
    if label in classes:
        return classes.index(label)
    keys = [_normalize_label(name) for name in classes]
    return keys.index(key) if (key := _normalize_label(label)) in keys else None


def _normalize_label(label: str) -> str:
    try:
        return str(Decimal(label).normalize())
    except InvalidOperation:
        return label.strip().casefold()
