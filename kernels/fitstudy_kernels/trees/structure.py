"""The representation of a tree, and prediction.

A tree is a sequence of splits. It starts as leaf 0. Split s divides one of the leaves 0, …, s: the
rows that go left stay in that leaf, and the rows that go right form leaf s + 1.
"""

from typing import NamedTuple

import numpy as np

from fitstudy_kernels.runtime.interrupts import is_interrupted
from fitstudy_kernels.runtime.jit import (
    jit_entry_point,
    jit_inline,
    jit_internal,
    jit_no_allocation,
)
from fitstudy_kernels.runtime.parallel import (
    compute_chunk_count,
    get_chunk_range,
    make_parallel_for,
)
from fitstudy_kernels.simd.arrays import make_unsigned_range
from fitstudy_kernels.simd.load_store import slice_from

# The kinds of split. A row goes right if:
#   MISSING_LEFT   bin > rule
#   MISSING_RIGHT  bin - 1 > rule, where the missing bin wraps around to the largest value
#   INLINE_SET     bit `bin` of rule is set
#   POOLED_SET     bit `bin` is set in the tree's level words from index rule
MISSING_LEFT, MISSING_RIGHT, INLINE_SET, POOLED_SET = range(4)
WORD_BITS = 2**5
SPLIT_DTYPE = np.dtype(
    [
        ("leaf", np.uint32),
        ("feature", np.uint32),
        ("kind", np.uint32),
        ("rule", np.uint32),
        # The next split on each side, or ~leaf. `link_splits` derives them from `leaf`.
        ("left", np.int32),
        ("right", np.int32),
    ],
    align=True,
)
TILE_ROWS = 1024
_MAX_SWEEP_COST = 128  # in numeric splits; about the cost of a descent
_POOLED_SET_COST = 32  # Its lookup does not vectorize.
TREE_COST = 16  # predicting one row with one tree, in arithmetic operations


class Tree(NamedTuple):
    """One tree."""

    splits: np.ndarray  # of SPLIT_DTYPE, shape (split_count,)
    level_words: np.ndarray  # uint32
    leaf_values: np.ndarray  # float32, shape (split_count + 1, output_count)


class TreeSequence(NamedTuple):
    """The concatenated arrays of several trees."""

    splits: np.ndarray
    level_words: np.ndarray
    leaf_values: np.ndarray
    split_starts: np.ndarray  # shape (tree_count + 1,)
    word_starts: np.ndarray  # shape (tree_count + 1,)


@jit_internal
def get_tree(trees: TreeSequence, index: int) -> Tree:
    """Return views of tree `index`. Its `level_words` and `leaf_values` extend past its end."""
    start = trees.split_starts[index]
    return Tree(
        trees.splits[start : trees.split_starts[index + 1]],
        trees.level_words[trees.word_starts[index] :],
        trees.leaf_values[start + index :],
    )


@jit_inline
def is_right(bin_index: int, kind: int, rule: int, level_words: np.ndarray) -> np.bool_:
    """Return whether a split of `kind` and `rule` sends `bin_index` to the right."""
    if kind <= MISSING_RIGHT:
        return np.uint16(bin_index - kind) > np.uint16(rule)
    word = rule if kind == INLINE_SET else level_words[np.uint32(rule + (bin_index >> 5))]
    return np.uint32(word >> np.uint32(bin_index & (WORD_BITS - 1))) & np.uint32(1) != 0


@jit_no_allocation
def link_splits(splits: np.ndarray, next_splits: np.ndarray) -> None:
    """Set `left` and `right` of `splits`. `next_splits` is scratch, with one element per leaf."""
    for leaf in range(len(splits) + 1):
        next_splits[leaf] = ~leaf
    for index in range(len(splits) - 1, -1, -1):
        split = splits[index]
        split.left, split.right = next_splits[split.leaf], next_splits[index + 1]
        next_splits[split.leaf] = index


@jit_entry_point
def link_trees(trees: TreeSequence) -> None:
    """Apply `link_splits` to every tree."""
    next_splits = np.empty(len(trees.splits) + 1, np.int32)
    for index in range(len(trees.split_starts) - 1):
        link_splits(get_tree(trees, index).splits, next_splits)


class LeafFinder(NamedTuple):
    """Scratch arrays of TILE_ROWS elements for `add_leaf_values`."""

    leaves: np.ndarray  # uint16
    nodes: np.ndarray  # int32; receives ~leaf
    active_rows: np.ndarray  # uint16
    active_nodes: np.ndarray  # int32


@jit_internal
def create_leaf_finder() -> LeafFinder:
    """Allocate the scratch arrays of one thread."""
    return LeafFinder(
        np.empty(TILE_ROWS, np.uint16),
        np.empty(TILE_ROWS, np.int32),
        np.empty(TILE_ROWS, np.uint16),
        np.empty(TILE_ROWS, np.int32),
    )


@jit_inline
def _sweep_splits(tree: Tree, bins: np.ndarray, start: int, count: int, finder: LeafFinder) -> None:
    """Apply every split to every row. This vectorizes, so it is the faster way for small trees."""
    leaves = finder.leaves
    for row in make_unsigned_range(0, count):
        leaves[row] = 0
    for index in range(len(tree.splits)):
        split = tree.splits[index]
        column, kind, rule = slice_from(bins[split.feature], start), split.kind, split.rule
        leaf, new_leaf = np.uint16(split.leaf), np.uint16(index + 1)
        for row in make_unsigned_range(0, count):
            is_moved = (leaves[row] == leaf) & is_right(column[row], kind, rule, tree.level_words)
            leaves[row] = max(leaves[row], np.uint16(new_leaf * is_moved))
    for row in make_unsigned_range(0, count):
        finder.nodes[row] = ~np.int32(leaves[row])


@jit_inline
def _descend_tree(tree: Tree, bins: np.ndarray, start: int, count: int, finder: LeafFinder) -> None:
    """Move all rows down one level at a time, so that their memory accesses overlap."""
    active_rows, active_nodes = finder.active_rows, finder.active_nodes
    for row in make_unsigned_range(0, count):
        active_rows[row], active_nodes[row] = row, 0
    while count > 0:
        for index in make_unsigned_range(0, count):
            split = tree.splits[np.uint32(active_nodes[index])]
            bin_index = bins[split.feature, np.uint64(start + active_rows[index])]
            goes_right = is_right(bin_index, split.kind, split.rule, tree.level_words)
            active_nodes[index] = split.left + goes_right * (split.right - split.left)
        active_count = 0
        for index in make_unsigned_range(0, count):
            active_row, node = active_rows[index], active_nodes[index]
            active_rows[np.uint64(active_count)] = active_row
            finder.nodes[active_row] = active_nodes[np.uint64(active_count)] = node
            active_count += node >= 0
        count = active_count


@jit_no_allocation
def add_leaf_values(
    tree: Tree, bins: np.ndarray, start: int, finder: LeafFinder, scores: np.ndarray
) -> None:
    """Add the prediction of `tree` to `scores`, for up to TILE_ROWS rows from `start`.

    `bins` has shape (feature_count, row_count), and `scores` (output_count, ≥ row_count).
    """
    count = min(TILE_ROWS, bins.shape[1] - start)
    sweep_cost = len(tree.splits)
    for index in range(min(sweep_cost, _MAX_SWEEP_COST)):
        sweep_cost += _POOLED_SET_COST * (tree.splits[index].kind == POOLED_SET)
    if sweep_cost <= _MAX_SWEEP_COST:
        _sweep_splits(tree, bins, start, count, finder)
    else:
        _descend_tree(tree, bins, start, count, finder)
    for output in range(len(scores)):
        output_scores = slice_from(scores[output], start)
        for row in make_unsigned_range(0, count):
            output_scores[row] += tree.leaf_values[np.uint32(~finder.nodes[row]), output]


@jit_inline
def count_row_tiles(row_count: int) -> int:
    """Return the number of tiles of TILE_ROWS rows."""
    return (row_count + TILE_ROWS - 1) // TILE_ROWS


@jit_internal
def _predict_chunk(
    chunk: int, chunk_count: int, trees: TreeSequence, bins: np.ndarray, scores: np.ndarray
) -> None:
    finder, tree_count = create_leaf_finder(), len(trees.split_starts) - 1
    for tile in get_chunk_range(chunk, chunk_count, count_row_tiles(bins.shape[1])):
        for index in range(tree_count):
            if is_interrupted(tile * tree_count + index, TILE_ROWS * TREE_COST):
                return
            add_leaf_values(get_tree(trees, index), bins, tile * TILE_ROWS, finder, scores)


_predict_chunks = make_parallel_for(_predict_chunk)


@jit_entry_point
def add_tree_predictions(trees: TreeSequence, bins: np.ndarray, scores: np.ndarray) -> None:
    """Add the predictions of all `trees` to `scores`. `add_leaf_values` gives the shapes."""
    cost = TREE_COST * bins.shape[1] * len(trees.split_starts)
    chunk_count = compute_chunk_count(cost, count_row_tiles(bins.shape[1]), 0)
    _predict_chunks(chunk_count, (trees, bins, scores))
