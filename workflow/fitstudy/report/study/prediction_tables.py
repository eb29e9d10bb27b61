"""The predictions for the test rows as tables of columns: the content of predictions.csv."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from fitstudy.dataset import Table
from fitstudy.evaluation.results import HeldOutPredictions
from fitstudy.tables.csv_writer import CodedColumn, CsvColumn

type NamedIdentifiers = tuple[str, CodedColumn]  # the name of `data.id`, and its value in each row


def get_identifiers(table: Table, id_name: str | None) -> NamedIdentifiers | None:
    """Return the column `id_name` of `table`, or None if the study has no `data.id`."""
    if id_name is None:
        return None
    return id_name, CodedColumn(table.get_column(id_name).levels or (), table[id_name])


def generate_prediction_tables(
    predictions: Iterable[HeldOutPredictions],
    classes: Sequence[str],
    row_numbers: np.ndarray,
    identifiers: NamedIdentifiers | None = None,
) -> Iterator[dict[str, CsvColumn]]:
    """Yield a table without rows, and then one for each model with a row per test row.

    Parameters
    ----------
    predictions : iterable of HeldOutPredictions
        Consumed one model at a time, so that memory does not grow with the number of models.
    classes : sequence of str
        The class names; empty for regression.
    row_numbers : ndarray of shape (row_count,)
        For each row of the table, its number in the source file.
    identifiers : NamedIdentifiers, optional
        They become the last column.
    """
    header = ["model", "row", "truth", "prediction", *(f"p_{name}" for name in classes)]
    if identifiers:
        id_name, id_column = identifiers
        header.append(f"id_{id_name}" if id_name in header else id_name)
    yield dict.fromkeys(header, ())
    test_identifiers: list[CsvColumn] = []
    for model_predictions in predictions:
        if identifiers and not test_identifiers:  # all models have the same test rows
            test_identifiers = [_select_rows(id_column, model_predictions.row_indices)]
        columns = _generate_prediction_columns(model_predictions, classes, row_numbers)
        yield dict(zip(header, [*columns, *test_identifiers], strict=True))


def _select_rows(column: CodedColumn, row_indices: np.ndarray) -> CodedColumn:
    """Keep only the levels of `row_indices`, because the writer escapes every level."""
    used_codes, codes = np.unique(column.codes[row_indices].astype(np.int64), return_inverse=True)
    return CodedColumn([column.levels[code] for code in used_codes.tolist()], codes)


def _generate_prediction_columns(
    predictions: HeldOutPredictions, classes: Sequence[str], row_numbers: np.ndarray
) -> Iterator[CsvColumn]:
    row_count = len(predictions.row_indices)
    yield CodedColumn([predictions.model], np.zeros(row_count, np.int8))
    yield row_numbers[predictions.row_indices]
    for values in (predictions.y_true, predictions.y_predicted):
        yield CodedColumn(classes, values) if classes else values
    if predictions.probabilities is None:
        yield from [np.full(row_count, np.nan)] * len(classes)
    else:
        yield from predictions.probabilities.T
