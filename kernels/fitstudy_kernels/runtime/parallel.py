"""Parallel loops whose results do not depend on the thread count.

A loop is divided into chunks by the shape of the data alone. Each chunk writes its own partial
result, and the partial results are added in chunk order.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fitstudy_kernels.runtime.c_api import INT64, emit_callback
from fitstudy_kernels.runtime.jit import jit_inline, jit_no_allocation
from fitstudy_kernels.runtime.thread_pool import get_pool_size, run_chunks

# These constants determine the order of summation, so changing one changes results.
_MAX_CHUNKS = 64
_MIN_CHUNK_COST = 2**19  # multiplications; about the cost of waking a thread
_MAX_PARTIAL_SUMS = 2**19  # elements in all chunks' results, above which adding them is slow
_MIN_CHUNK_LIMIT = 4  # _MAX_PARTIAL_SUMS never limits the chunk count below this

_MIN_EXACT_CHUNK_COST = 2**17  # about the cost of passing a chunk to a spinning thread


@jit_no_allocation
def compute_chunk_count(cost: int, item_count: int, result_size: int) -> int:
    """Return the number of chunks: a power of two, which common thread counts divide.

    The loop has `item_count` iterations and `cost` multiplications in total, and each chunk's
    partial result has `result_size` elements.
    """
    memory_limit = max(_MIN_CHUNK_LIMIT, _MAX_PARTIAL_SUMS // max(1, result_size))
    max_count = min(_MAX_CHUNKS, cost // _MIN_CHUNK_COST, item_count, memory_limit)
    chunk_count = 1
    while 2 * chunk_count <= max_count:
        chunk_count *= 2
    return chunk_count


@jit_inline
def compute_exact_chunk_count(cost: int, max_count: int) -> int:
    """Return one chunk for each thread, for a loop whose result is the same with any chunks."""
    if cost < 2 * _MIN_EXACT_CHUNK_COST:
        return 1
    return max(1, min(get_pool_size(), cost // _MIN_EXACT_CHUNK_COST, max_count))


@jit_inline
def get_chunk_range(chunk: int, chunk_count: int, item_count: int) -> range:
    """Return the indices of the items that belong to `chunk`."""
    return range(chunk * item_count // chunk_count, (chunk + 1) * item_count // chunk_count)


@jit_no_allocation
def sum_chunks(sums: Any, chunk_count: int, row_count: int, column_count: int) -> None:
    """Add all blocks of `sums`, shape (chunk_count · row_count, ≥ column_count), to the first."""
    for chunk in range(1, chunk_count):
        for row in range(row_count):
            total, partial_sum = sums[row], sums[chunk * row_count + row]
            for column in range(np.uint64(column_count)):  # unsigned, so that it vectorizes
                total[column] = total[column] + partial_sum[column]


def make_parallel_for(chunk_function: Any) -> Callable[[int, tuple[Any, ...]], None]:
    """Return `parallel_for(chunk_count, arguments)`, for use in compiled code.

    It calls `chunk_function(chunk, chunk_count, *arguments)` for every chunk, on the thread pool.
    `chunk_function` is decorated with `jit_internal` or `jit_no_allocation`.
    """

    def define_parallel_for(typing_context: Any, chunk_count: Any, arguments: Any) -> Any:
        int64, arguments = types.int64, types.unliteral(arguments)
        chunk_type, runner_type = map(
            typing_context.resolve_value_type, (chunk_function, run_chunks)
        )
        resolve_call = typing_context.resolve_function_type
        chunk_signature = resolve_call(chunk_type, (int64, int64, *arguments), {})
        runner_signature = resolve_call(runner_type, (int64, int64, int64), {})

        def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pointer = cgutils.alloca_once_value(builder, values[1])

            def unpack_arguments(body: Any, chunk: Any, count: Any, address: Any) -> list[Any]:
                packed = body.load(body.inttoptr(address, pointer.type))
                return [chunk, count, *cgutils.unpack_tuple(body, packed)]

            compiled = chunk_function.dispatcher.overloads[chunk_signature.args]
            callback = emit_callback(context, builder, compiled, 3, unpack_arguments)
            call_runner = context.get_function(runner_type, runner_signature)
            return call_runner(builder, [callback, values[0], builder.ptrtoint(pointer, INT64)])

        return types.none(int64, arguments), emit_code

    return cast(Any, intrinsic(define_parallel_for))
