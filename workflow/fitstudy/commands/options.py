"""The options of `new` and `predict` that say how to read a table."""

from collections.abc import Callable
from typing import Any

import click
lazy from pydantic import ValidationError

lazy from fitstudy.study.data_options import DataOptions
lazy from fitstudy.study.validation import describe_validation_error

READING_OPTIONS = {
    "--encoding": "Text encoding, such as utf-8, cp1252 or gbk.",
    "--sheet": "Sheet of a workbook.",
    "--separator": "One character, or the word tab or space.",
    "--decimal": "Decimal mark: '.' or ','.",
    "--date-order": "Order in dates such as 01/02/2024: dmy, mdy or ymd.",
    "--header": "Line that holds the column names, or none.",
    "--first-row": "Line of the first data row, below any extra header rows.",
}


def add_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Decorate `command` with READING_OPTIONS. Each is a key under `data` in a study file."""
    for option, help_text in reversed(READING_OPTIONS.items()):
        command = click.option(option, help=help_text)(command)
    return command


def parse_data_options(options: dict[str, Any]) -> dict[str, Any]:
    """Return the `options` that the user set, validated and converted as in a study file."""
    raw_options = {key: value for key, value in options.items() if value}
    try:
        data = DataOptions.model_validate({"path": "", **raw_options})
    except ValidationError as error:
        key_path, message = describe_validation_error(error)[0]
        option = f"--{key_path[0]}".replace("_", "-")
        raise click.BadParameter(message, param_hint=option) from None
    return {key: getattr(data, key) for key in raw_options}
