"""Save and load the split, the resampling scores, the result records and the test predictions."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from fitstudy.atomic_io import open_atomic, read_json, write_json
from fitstudy.evaluation.results import Evaluation, FitSummaries, HeldOutPredictions, Record
from fitstudy.model_selection.score_table import ScoreTable
lazy from fitstudy.model_selection.train_test_split import TrainTestSplit


def save_split(path: Path, split: TrainTestSplit) -> None:
    """Write `split` to the .npz file `path`."""
    with open_atomic(path) as stream:
        np.savez(
            stream,
            train=split.train_indices,
            test=split.test_indices,
            groups=split.groups,
            copied_row_count=split.copied_row_count,
        )


def load_split(path: Path) -> TrainTestSplit:
    """Read what `save_split` wrote."""
    with np.load(path) as stored:
        return TrainTestSplit(
            stored["train"], stored["test"], stored["groups"], int(stored["copied_row_count"])
        )


def save_score_table(path: Path, table: ScoreTable) -> None:
    """Write the splits of `table` that have a score or a failure to the .npz file `path`."""
    is_filled = ~np.isnan(table.scores).all(axis=(1, 2)) | (table.failures != "").any(axis=1)
    failures = table.failures[is_filled]
    messages = sorted(set(failures.flat))
    is_predicted = ~np.isnan(table.out_of_fold).all(axis=(0, 2))
    with open_atomic(path) as stream:
        np.savez(
            stream,
            is_predicted=is_predicted,
            out_of_fold=table.out_of_fold[:, is_predicted],
            is_filled=is_filled,
            scores=table.scores[is_filled],
            messages=np.array(messages, str),
            message_indices=np.searchsorted(np.array(messages, object), failures),
        )


def load_score_table(paths: Iterable[Path]) -> ScoreTable:
    """Merge the tables that `save_score_table` wrote for all shards of a study."""
    table = None
    for path in paths:
        with np.load(path) as stored:
            is_filled, scores = stored["is_filled"], stored["scores"]
            is_predicted, response = stored["is_predicted"], stored["out_of_fold"]
            _, label_count, metric_count = scores.shape
            table = table or ScoreTable.allocate_empty(
                len(is_filled), label_count, metric_count, (len(is_predicted), response.shape[2])
            )
            # Several shards may have one split, each with the other models' values as NaN.
            for merged, index, values in (
                (table.out_of_fold, (slice(None), is_predicted), response),
                (table.scores, is_filled, scores),
            ):
                merged[index] = np.where(np.isnan(values), merged[index], values)
            messages = stored["messages"].astype(object)
            table.merge_failures(is_filled, messages[stored["message_indices"]])
    assert table is not None, "a study has at least one shard"
    return table


def save_record(path: Path, record: Record) -> None:
    """Write `record` to the JSON file `path`."""
    write_json(path, record.model_dump())


def load_fit_summaries(path: Path) -> FitSummaries:
    """Read fits.json."""
    return FitSummaries.model_validate(read_json(path))


def load_evaluation(path: Path) -> Evaluation:
    """Read evaluation.json."""
    return Evaluation.model_validate(read_json(path))


def save_predictions(path: Path, predictions: Iterable[HeldOutPredictions]) -> None:
    """Write `predictions` to the .npz file `path`. Unlike `np.savez`, hold one model at a time."""
    with open_atomic(path) as stream, ZipFile(stream, "w") as archive:

        def write_array(key: str, array: np.ndarray) -> None:
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                np.save(member, array)

        names = []
        for index, model in enumerate(predictions):
            if index == 0:
                write_array("row_indices", model.row_indices)
                write_array("y_true", model.y_true)
            write_array(f"y_predicted_{index}", model.y_predicted)
            if model.probabilities is not None:
                write_array(f"probabilities_{index}", model.probabilities)
            names.append(model.model)
        write_array("models", np.array(names, str))


def load_predictions(path: Path) -> Iterator[HeldOutPredictions]:
    """Yield the predictions of one model at a time; none if the study has no test rows."""
    with np.load(path) as stored:
        row_indices, y_true = stored.get("row_indices"), stored.get("y_true")
        for index, name in enumerate(stored["models"].tolist()):
            y_predicted = stored[f"y_predicted_{index}"]
            probabilities = stored.get(f"probabilities_{index}")
            yield HeldOutPredictions(name, row_indices, y_true, y_predicted, probabilities)
