"""Format numbers, scores and lists for display, independently of the locale."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Protocol

from fitstudy.metrics.registry import METRICS

MISSING_TEXT = "–"
SPLIT_TITLES = {
    "test": "Test rows",
    "cv": "Cross-validation",
    "train": "Training rows",
    "resampled": "Random splits",
}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class HasInterval(Protocol):
    """A record with the bounds of an interval, which are None if it has no interval."""

    @property
    def low(self) -> float | None: ...
    @property
    def high(self) -> float | None: ...


def format_number(value: float | None, digits: int = 3) -> str:
    """Return `digits` significant digits and the full integer part: 0.500, 12,346, −1.20×10⁻⁹."""
    if value is None or math.isnan(value):
        return MISSING_TEXT
    if value == 0 or math.isinf(value):
        return _replace_hyphen(f"{value + 0.0:g}".replace("inf", "∞"))
    exponent = get_decimal_exponent(value, digits)
    if -4 <= exponent < max(digits, 9):
        return format_fixed(value, max(0, digits - 1 - exponent))
    mantissa = f"{value:.{digits - 1}e}".partition("e")[0]
    return _replace_hyphen(mantissa) + format_power_of_ten(exponent)


def format_compact(value: float, digits: int = 15) -> str:
    """Return at most `digits` significant digits, without trailing zeros: 0.125, 10⁴, 2.5×10⁻⁷."""
    if not math.isfinite(value):
        return format_number(value)
    mantissa, _, exponent = f"{value:.{digits - 1}e}".partition("e")
    if -3 <= int(exponent) < 4:
        return _replace_hyphen(f"{value:.{max(digits, int(exponent) + 1)}g}")
    text = f"{float(mantissa):.{digits}g}" + format_power_of_ten(int(exponent))
    return _replace_hyphen(text.removeprefix("1×"))


def format_fixed(value: float | None, decimals: int = 2) -> str:
    """Return `value` with `decimals` decimals and thousands separators."""
    if value is None or math.isnan(value):
        return MISSING_TEXT
    return _replace_hyphen(f"{value:z,.{decimals}f}")


def format_percent(fraction: float | None, decimals: int = 1) -> str:
    """Return `fraction` as a percentage with `decimals` decimals."""
    if fraction is None or math.isnan(fraction):
        return MISSING_TEXT
    return f"{format_fixed(100 * fraction, decimals)}%"


def format_p_value(p_value: float) -> str:
    """Return two significant digits, or more if rounding would move `p_value` across 0.05."""
    if p_value < 0.001:
        return "< 0.001"
    digits = next(n for n in range(2, 18) if (float(f"{p_value:.{n}g}") < 0.05) == (p_value < 0.05))
    return format_number(p_value, digits)


def format_p_statement(p_value: float) -> str:
    """Return "p = 0.31" or "p < 0.001"."""
    text = format_p_value(p_value)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def format_score(value: float, metric: str) -> str:
    """Return `value` in the format of the metric named `metric`."""
    spec = METRICS[metric]
    if spec.is_percentage:
        return format_percent(value)
    # A metric without an upper bound may have the target's units, and so any magnitude.
    if math.isinf(spec.maximum) or abs(value) >= 10:
        return format_number(value, 4)
    return format_fixed(value, 3)


def format_difference(value: float, metric: str) -> str:
    """Return a difference of two scores for a sentence: "0.012" or "1.2 percentage points"."""
    if METRICS[metric].is_percentage:
        return f"{format_fixed(100 * value, 1)} percentage points"
    return format_number(value)


def format_interval(estimate: HasInterval, metric: str) -> str:
    """Return the interval of `estimate`, such as "66.0% to 85.4%", or "" if it has none."""
    return join_bounds(estimate, partial(format_score, metric=metric))


def format_bounds(estimate: HasInterval, digits: int = 3) -> str:
    """Return the interval of `estimate` with `digits` significant digits, or "" if it has none."""
    return join_bounds(estimate, partial(format_number, digits=digits))


def join_bounds(estimate: HasInterval, format_bound: Callable[[float], str]) -> str:
    """Return "LOW to HIGH" with `format_bound` applied, or "" if `estimate` has no interval."""
    if estimate.low is None or estimate.high is None:
        return ""
    return f"{format_bound(estimate.low)} to {format_bound(estimate.high)}"


def format_metric_title(metric: str) -> str:
    """Return the capitalized title of the metric named `metric`."""
    return capitalize_first(METRICS[metric].title)


def format_option_value(value: bool | float | str, digits: int = 15) -> str:
    """Return `value` as in a study file, but a very large or small float with a power of ten."""
    if isinstance(value, float):
        return format_compact(value, digits)
    return str(value).lower() if isinstance(value, bool) else str(value)


def format_options(options: Mapping[str, bool | float | str]) -> str:
    """Return `options` as "degree = 2, l2 = 0.1"."""
    return ", ".join(f"{name} = {format_option_value(value)}" for name, value in options.items())


def format_count(count: int, noun: str, plural: str | None = None) -> str:
    """Return "1 row" or "1,200 rows". `plural` defaults to `noun` + "s"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def format_list(
    items: Iterable[object], max_count: int | None = 12, conjunction: str = "and"
) -> str:
    """Return "a, b and c". More than `max_count` items end in "and 3 more"; None lists all."""
    words = [str(item) for item in items]
    if max_count is not None and len(words) > max_count:
        words = [*words[: max_count - 1], f"{len(words) - max_count + 1:,} more"]
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def capitalize_first(text: str) -> str:
    """Uppercase the first character. Unlike `str.capitalize`, keep the case of the others."""
    return text[:1].upper() + text[1:]


def get_decimal_exponent(value: float, digits: int = 12) -> int:
    """Return the exponent of `value` in scientific notation with `digits` significant digits."""
    return int(f"{value:.{digits - 1}e}".partition("e")[2])


def format_power_of_ten(exponent: int) -> str:
    """Return the factor of scientific notation, such as "×10⁻⁹"."""
    return "×10" + str(exponent).translate(_SUPERSCRIPTS)


def _replace_hyphen(text: str) -> str:
    return text.replace("-", "\N{MINUS SIGN}")
