"""Building the design matrix from a table, one tile at a time.

A *tile* has shape (term_count, 64) and holds 64 table rows transposed, so that each SIMD lane is
one row. Term 0 is the constant. It is 1 for a real row and 0 for the padding of the last tile,
where all other terms are also 0, so it serves as the row mask.
"""

from typing import Any, NamedTuple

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
from fitstudy_kernels.simd.arrays import (
    align_matrix,
    allocate_aligned_zeros,
    pad_length,
)
from fitstudy_kernels.simd.double_double import cast_to_precision, round_to_float64
from fitstudy_kernels.simd.load_store import (
    gather_vectors,
    load_row,
    load_vector,
    prefetch_element,
    slice_from,
    store_rows,
    store_vectors,
)
from fitstudy_kernels.simd.vectors import (
    LANES,
    Vector,
    broadcast_vector,
    fma,
    reduce_sum,
    transpose_block,
    where,
)
from fitstudy_kernels.splines import evaluate_spline

TILE_WIDTH = LANES * LANES
PADDING_TERMS = LANES  # allocated after the last term, because terms are read 8 at a time
UNSCALED = np.empty(0)
UNWEIGHTED = np.empty(0)
NO_SPLINES = np.empty((0, 5))

_MAX_PREFETCHED_COLUMNS = 64  # The processor continues along a longer row by itself.
_LANE_INDICES = np.arange(float(TILE_WIDTH))

# Encodings of a column x as an input: x, x == level, x > level, or spline(x).
NUMBER, EQUALS, ABOVE, SPLINE = range(4)
INPUT_DTYPE = np.dtype(
    [
        ("column", np.int64),
        ("encoding", np.int64),
        ("level", np.float64),
        ("imputation_value", np.float64),  # replaces NaN: in x for SPLINE, else in the input
        ("origin", np.float64),  # subtracted before inputs are multiplied
        ("first_piece", np.int64),  # for SPLINE, its range in `spline_pieces`
        ("end_piece", np.int64),
    ],
    align=True,
)


class DesignMatrixSpec(NamedTuple):
    """A table, and the definition of each term as a product of inputs."""

    values: np.ndarray  # flat; [row, column] is at row·row_stride + column·column_stride
    column_count: int
    row_stride: int
    column_stride: int
    unseen_levels: np.ndarray  # (count, 2): the (column, level) pairs that are treated as NaN
    inputs: np.ndarray  # of INPUT_DTYPE
    factors: np.ndarray  # (term_count, degree): indices into `inputs`, padded with -1
    spline_pieces: np.ndarray = NO_SPLINES  # (piece_count, 5); see `splines`
    sample_weights: np.ndarray = UNWEIGHTED  # (table_row_count,): for Gram matrices and moments


class TileReader(NamedTuple):
    """The buffers with which one thread fills tiles."""

    design: DesignMatrixSpec
    row_indices: np.ndarray
    row_offsets: np.ndarray  # (64,): the start of each lane's row in `design.values`
    # (column_count + 8, 64): the table's columns, the row mask, the weights, and a spline's values
    columns: np.ndarray


@jit_inline
def count_tiles(row_count: int) -> int:
    """Return the number of tiles that hold `row_count` rows."""
    return (row_count + TILE_WIDTH - 1) // TILE_WIDTH


@jit_inline
def estimate_row_cost(design: DesignMatrixSpec) -> int:
    """Return the time that computing one row's terms takes, in multiplications."""
    return 8 * (design.column_count + design.factors.size)


@jit_internal
def create_reader(design: DesignMatrixSpec, row_indices: np.ndarray) -> TileReader:
    """Allocate a reader for the table rows `row_indices`."""
    columns = allocate_aligned_zeros(design.column_count + LANES, TILE_WIDTH)
    return TileReader(design, row_indices, np.empty(TILE_WIDTH, np.int64), columns)


@jit_inline
def _gather_columns(reader: TileReader, tile_index: int) -> None:
    """Fill `reader.columns` for one tile."""
    design, row_indices, row_offsets, columns = reader
    tile_rows = slice_from(row_indices, tile_index * TILE_WIDTH)
    row_count, max_offset = min(TILE_WIDTH, len(tile_rows)), 0
    for lane in range(row_count):
        row_offsets[lane] = tile_rows[lane] * design.row_stride
        max_offset = max(max_offset, row_offsets[lane])
    for lane in range(row_count, TILE_WIDTH):
        row_offsets[lane] = max_offset
    # Loading 8 columns at a time reads past the end of a row, which must stay inside the table.
    is_in_bounds = max_offset + pad_length(design.column_count) <= len(design.values)
    if design.column_stride == 1 and is_in_bounds:
        for lane in range(0, TILE_WIDTH, LANES):
            for column in range(0, design.column_count, LANES):
                square = gather_vectors(design.values, slice_from(row_offsets, lane), column)
                store_rows(columns, column, lane, transpose_block(square), LANES)
    else:
        for column in range(design.column_count):
            values = design.values[column * design.column_stride :]
            for lane in range(TILE_WIDTH):
                columns[column, lane] = values[np.uint64(row_offsets[lane])]
    store_vectors(columns, design.column_count, 0, load_row(_LANE_INDICES, 0) < float(row_count))
    if len(design.sample_weights):
        for lane in range(TILE_WIDTH):
            weight = design.sample_weights[tile_rows[lane]] if lane < row_count else 0.0
            columns[design.column_count + 1, lane] = weight
    for column, level in design.unseen_levels:
        codes = load_row(columns, column)
        store_vectors(columns, column, 0, where(codes == float(level), np.nan, codes))


@jit_inline
def _prefetch_rows(reader: TileReader, start: int, count: int) -> None:
    """Prefetch the table rows `reader.row_indices[start : start + count]`."""
    design, row_indices = reader.design, reader.row_indices
    stop = min(start + count, len(row_indices))
    width = min(design.column_count, _MAX_PREFETCHED_COLUMNS)
    while start < stop:
        first_row = row_indices[np.uint64(start)]
        is_range = (  # Consecutive narrow rows share cache lines.
            width == design.row_stride
            and row_indices[np.uint64(stop - 1)] - first_row == stop - 1 - start
        )
        row_count = stop - start if is_range else 1
        for index in range(0, row_count * width, LANES):
            prefetch_element(design.values, first_row * design.row_stride + index)
        start += row_count


@jit_no_allocation
def _fill_spline_values(pieces: np.ndarray, spec: Any, columns: np.ndarray, out_row: int) -> None:
    spline = pieces[spec.first_piece : spec.end_piece]
    for lane in range(0, TILE_WIDTH, LANES):
        x = load_vector(columns, spec.column, lane)
        value = evaluate_spline(spline, where(x == x, x, spec.imputation_value))
        store_vectors(columns, out_row, lane, value)


@jit_inline
def _encode_input(x: Vector, encoding: int, level: float, imputation_value: float) -> Vector:
    if encoding == NUMBER:
        return where(x == x, x, imputation_value)
    if encoding == EQUALS:
        return where(x == x, x == level, imputation_value)
    if encoding == ABOVE:  # Adding x·0 turns an infinite x into NaN, which is detected.
        return where(x == x, fma(x, 0.0, x > level), imputation_value)
    return x


@jit_inline
def _multiply_by_input(
    reader: TileReader, spec: Any, tile: Any, source_term: int, term: int, center: float
) -> Vector:
    """Set tile[term] = tile[source_term]·input - center. Return 0s, or NaNs if it is not finite."""
    design, columns, column = reader.design, reader.columns, spec.column
    if spec.encoding == SPLINE:
        column = design.column_count + 2
        _fill_spline_values(design.spline_pieces, spec, columns, column)
    encoding = (spec.encoding, spec.level, spec.imputation_value)
    origin, shift = cast_to_precision(tile, spec.origin), cast_to_precision(tile, -center)
    even_check = odd_check = broadcast_vector(0.0)  # two sums, which the processor overlaps
    for lane in range(0, TILE_WIDTH, LANES):
        x = cast_to_precision(tile, _encode_input(load_vector(columns, column, lane), *encoding))
        product = load_vector(tile, source_term, lane) * (x - origin)
        value = fma(load_vector(tile, 0, lane), shift, product)
        store_vectors(tile, term, lane, value)
        even_check, odd_check = odd_check, fma(round_to_float64(value), 0.0, even_check)
    return even_check + odd_check


@jit_no_allocation
def fill_tile(reader: TileReader, tile_index: int, center: np.ndarray, tile: Any) -> bool:
    """Set tile[j] = term j - center[j], and return whether all values are finite.

    `tile` has shape (≥ term_count, 64), and is float64 or double-double.
    """
    _gather_columns(reader, tile_index)
    design, columns = reader.design, reader.columns
    term_count, degree = design.factors.shape
    store_vectors(tile, 0, 0, cast_to_precision(tile, load_row(columns, design.column_count)))
    nonfinite_accumulator = broadcast_vector(0.0)
    # The next tile's rows are prefetched a few after each term.
    prefetch_count = 0
    if design.column_stride == 1:
        prefetch_count = (TILE_WIDTH + term_count - 2) // max(1, term_count - 1)
    for term in range(1, term_count):
        factors, index, is_last = design.factors[np.uint64(term)], 0, False
        while not is_last:
            is_last = index + 1 == degree or factors[np.uint64(index + 1)] < 0
            spec = design.inputs[np.uint64(factors[np.uint64(index)])]
            offset = center[np.uint64(term)] if is_last else 0.0
            nonfinite_accumulator += _multiply_by_input(
                reader, spec, tile, term if index else 0, term, offset
            )
            index += 1
        prefetched_count = (term - 1) * prefetch_count
        if prefetched_count < TILE_WIDTH:
            _prefetch_rows(reader, (tile_index + 1) * TILE_WIDTH + prefetched_count, prefetch_count)
    return reduce_sum(nonfinite_accumulator) == 0.0


@jit_inline
def load_weights(reader: TileReader) -> Vector:
    """Return the weights of the last filled tile's rows: 1 if unweighted, and 0 in the padding."""
    design = reader.design
    return load_row(reader.columns, design.column_count + (len(design.sample_weights) > 0))


@jit_no_allocation
def apply_weights(reader: TileReader, tile: Any, out: Any) -> None:
    """Set out[j] = weights·tile[j] for the last filled tile's rows."""
    for term in range(len(tile)):
        weights = cast_to_precision(tile, load_weights(reader))
        store_vectors(out, term, 0, weights * load_row(tile, term))


@jit_no_allocation
def fill_responses(
    reader: TileReader, tile_index: int, responses: np.ndarray, center: np.ndarray, tile: Any
) -> None:
    """Set tile[k] = responses[rows, k] - center[k] for the tile's rows, and 0 in the padding."""
    tile_rows = reader.row_indices[tile_index * TILE_WIDTH : (tile_index + 1) * TILE_WIDTH]
    for k in range(responses.shape[1]):
        offset = cast_to_precision(tile, center[k])
        for lane in range(TILE_WIDTH):
            value = responses[tile_rows[lane], k] if lane < len(tile_rows) else center[k]
            tile[k, lane] = cast_to_precision(tile, value) - offset


@jit_internal
def _pack_chunk(
    chunk: int,
    chunk_count: int,
    design: DesignMatrixSpec,
    response: np.ndarray,
    row_indices: np.ndarray,
    center: np.ndarray,
    scale: np.ndarray,
    tiles: np.ndarray,
) -> None:
    reader, term_count = create_reader(design, row_indices), len(design.factors)
    response_center = center[term_count:] if len(center) > term_count else np.zeros(1)
    for tile_index in get_chunk_range(chunk, chunk_count, count_tiles(len(row_indices))):
        if is_interrupted(tile_index, TILE_WIDTH * estimate_row_cost(design)):
            break
        tile = tiles[tile_index * (term_count + 1) :]
        fill_tile(reader, tile_index, center, tile)
        fill_responses(reader, tile_index, response, response_center, tile[term_count:])
        for term in range(len(scale)):
            store_vectors(tile, term, 0, load_row(tile, term) * scale[term])


_pack_chunks = make_parallel_for(_pack_chunk)


@jit_entry_point
def _pack_into_buffer(
    design: DesignMatrixSpec,
    response: np.ndarray,
    row_indices: np.ndarray,
    center: np.ndarray,
    scale: np.ndarray,
    buffer: np.ndarray,
) -> np.ndarray:
    tiles = align_matrix(buffer, len(buffer) // TILE_WIDTH, TILE_WIDTH)
    tiles[-PADDING_TERMS:] = 0.0
    row_count = len(row_indices)
    cost = row_count * estimate_row_cost(design)
    chunk_count = compute_chunk_count(cost, count_tiles(row_count), 0)
    _pack_chunks(chunk_count, (design, response, row_indices, center, scale, tiles))
    return tiles


def pack_tiles(
    design: DesignMatrixSpec,
    response: np.ndarray,
    row_indices: np.ndarray,
    center: np.ndarray,
    scale: np.ndarray = UNSCALED,
) -> np.ndarray:
    """Build all tiles of (term - center)·scale, for solvers that make many passes.

    Parameters
    ----------
    design : DesignMatrixSpec
    response : ndarray of shape (table_row_count, 1)
    row_indices : ndarray of shape (row_count,)
    center : ndarray of shape (term_count,) or (term_count + 1,)
        An extra element is subtracted from the response.
    scale : ndarray of shape (term_count,), or UNSCALED

    Returns
    -------
    ndarray of shape (tile_count · (term_count + 1) + PADDING_TERMS, 64)
        The tiles in order, each followed by the response of its rows.
    """
    height = count_tiles(len(row_indices)) * (len(design.factors) + 1) + PADDING_TERMS
    # NumPy requests huge pages. numba's allocator does not, and its page faults are far slower.
    buffer = np.empty(height * TILE_WIDTH + LANES)
    return _pack_into_buffer(design, response, row_indices, center, scale, buffer)


def pack_row_values(values: np.ndarray) -> np.ndarray:
    """Return `values`, one for each row, padded with zeros to the shape (tile_count, 64)."""
    packed = np.zeros((-(-len(values) // TILE_WIDTH), TILE_WIDTH))
    packed.reshape(-1)[: len(values)] = values
    return packed
