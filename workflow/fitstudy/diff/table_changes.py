"""Changes in the rows and columns of a study's table."""

import tokenize
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fitstudy.diff.records import StoredEvaluation, StoredTable
from fitstudy.diff.sources import ResultSource
from fitstudy.report.formatting import format_list

BATCH_CELL_COUNT = 131_072
HASH_MULTIPLIER = 0x9E3779B97F4A7C15
MAX_LEVELS = 100  # a column with more is an identifier, whose levels change with the rows
COUNT_TITLES = {
    "read": "read",
    "filtered_out": "filtered out",
    "without_target": "without a target",
    "zero_weight": "with a weight of 0",
}


class ColumnChecksums(NamedTuple):
    """One number for each column. It detects changes; it is not cryptographic."""

    unordered: list[int]  # does not depend on the order of the rows
    ordered: list[int]


def describe_rows(before: StoredEvaluation, after: StoredEvaluation) -> str:
    """Return the used, training and test rows of both sides."""
    old, new = ((e.protocol.train_row_count, e.protocol.test_row_count) for e in (before, after))
    train, test = map(_format_count_change, old, new, strict=True)
    return f"Rows: {_format_count_change(sum(old), sum(new))} (training {train}, test {test})"


def describe_dropped_rows(before: StoredTable, after: StoredTable) -> list[str]:
    """Return a line on the rows that are read but not used, if their counts changed."""
    pairs = {key: (before.counts.get(key, 0), after.counts.get(key, 0)) for key in COUNT_TITLES}
    if all(old == new for key, (old, new) in pairs.items() if key != "read"):
        return []
    counts = (f"{_format_count_change(*p)} {COUNT_TITLES[k]}" for k, p in pairs.items() if any(p))
    return [f"Rows of the file: {', '.join(counts)}"]


def describe_columns(before: StoredTable, after: StoredTable) -> list[str]:
    """Return one line for each kind of change in the names, roles, types and levels of columns."""
    old, new = ({name: levels for name, levels, _ in side.columns} for side in (before, after))
    common = [name for name in new if name in old]
    new_features, old_features = set(after.features), set(before.features)
    names_by_title = {
        "Columns added": [name for name in new if name not in old],
        "Columns removed": [name for name in old if name not in new],
        "Now features": [name for name in common if name in new_features - old_features],
        "No longer features": [name for name in common if name in old_features - new_features],
        "Now categories": [name for name in common if old[name] is None and new[name] is not None],
        "Now numbers": [name for name in common if new[name] is None and old[name] is not None],
    }
    lines = [f"{title}: {format_list(names)}" for title, names in names_by_title.items() if names]
    for name in common:
        old_levels, new_levels = set(old[name] or ()), set(new[name] or ())
        if old_levels and new_levels and max(map(len, (old_levels, new_levels))) <= MAX_LEVELS:
            changes = (("added", new_levels - old_levels), ("removed", old_levels - new_levels))
            lines += [
                f"Levels of '{name}' {verb}: {format_list(sorted(levels))}"
                for verb, levels in changes
                if levels
            ]
    return lines


def describe_values(
    before: StoredTable, after: StoredTable, old: ColumnChecksums, new: ColumnChecksums
) -> list[str]:
    """Return a line on the columns whose values differ, for tables with equal row counts."""
    old_indices = {name: index for index, (name, *_) in enumerate(before.columns)}
    changed, reordered = [], []
    for index, (name, levels, _) in enumerate(after.columns):
        if (old_index := old_indices.get(name)) is None:
            continue
        is_same_coding = before.columns[old_index][1] == levels
        if not is_same_coding or old.unordered[old_index] != new.unordered[index]:
            changed.append(name)
        elif old.ordered[old_index] != new.ordered[index]:
            reordered.append(name)
    names_by_title = {"Values changed in": changed, "Same values in another order in": reordered}
    return [f"{title}: {format_list(names)}" for title, names in names_by_title.items() if names]


def compute_checksums(source: ResultSource, path: Path, column_count: int) -> ColumnChecksums:
    """Read table.npy at `path` in batches, so that memory does not depend on its size."""
    unordered, ordered = np.zeros((2, column_count), np.uint64)
    batch_size, start = 8 * column_count * max(BATCH_CELL_COUNT // max(column_count, 1), 1), 0
    try:
        with source.open_file(path) as stream:
            np.lib.format.read_magic(stream)
            shape, is_column_major, dtype = np.lib.format.read_array_header_1_0(stream)
            if shape[1:] != (column_count,) or is_column_major or dtype != "<f8":
                raise ValueError(f"expected float64 rows of {column_count} columns")
            while content := stream.read(batch_size):
                values = np.frombuffer(content, "<f8").reshape(-1, column_count)
                hashes = np.where(np.isnan(values), np.inf, values).view(np.uint64)
                for _ in range(2):
                    hashes = (hashes ^ (hashes >> 32)) * np.uint64(HASH_MULTIPLIER)
                row_numbers = np.arange(start + 1, start + len(values) + 1, dtype=np.uint64)
                unordered += hashes.sum(axis=0)
                ordered += (hashes * row_numbers[:, None]).sum(axis=0)
                start += len(values)
    except ValueError, KeyError, FileNotFoundError, tokenize.TokenError:
        raise source.create_error(path) from None
    return ColumnChecksums(unordered.tolist(), ordered.tolist())


def _format_count_change(old: int, new: int) -> str:
    return f"{new:,}" if old == new else f"{old:,} -> {new:,}"
