"""Slice a sweep into validation curves: the candidates that differ in one option only."""

from operator import itemgetter
from typing import NamedTuple

from fitstudy.evaluation.results import OptionValue, Sweep


class ValidationCurve(NamedTuple):
    """The candidates that differ from the selected one in `option` only."""

    option: str
    values: dict[str, OptionValue]  # of `option` by label, in ascending order
    selected_label: str
    fixed_options: dict[str, OptionValue]  # the other swept options


def list_validation_curves(sweep: Sweep) -> list[ValidationCurve]:
    """Return one curve per swept option, or none if no candidate was selected."""
    if (selected_label := sweep.tuning_result.label) is None:
        return []
    curves = []
    selected_options = sweep.candidates[selected_label]
    for option in selected_options:
        fixed_options = {key: value for key, value in selected_options.items() if key != option}
        values = [
            (label, options[option])
            for label, options in sweep.candidates.items()
            if fixed_options.items() <= options.items()
        ]
        values.sort(key=itemgetter(1))
        curves.append(ValidationCurve(option, dict(values), selected_label, fixed_options))
    return curves
