"""Counter-based random numbers: each is a SplitMix64 hash of (seed, stream, index).

A resample uses its own index as the stream, so its values do not depend on which job draws it.
"""

import numpy as np

from fitstudy_kernels.elementary import compute_log
from fitstudy_kernels.runtime.jit import jit_entry_point, jit_inline, jit_no_allocation

_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


@jit_inline
def _hash_integer(z: np.uint64) -> np.uint64:
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@jit_inline
def draw_bits(seed: int, stream: int, index: int) -> np.uint64:
    """Return 64 random bits."""
    state = _hash_integer(_hash_integer(np.uint64(seed) + _GOLDEN_GAMMA) + np.uint64(stream))
    return _hash_integer(state + np.uint64(index + 1) * _GOLDEN_GAMMA)


@jit_inline
def _draw_float(seed: int, stream: int, index: int) -> float:
    return float(np.int64(draw_bits(seed, stream, index) >> np.uint64(11))) * 2.0**-53


@jit_inline
def draw_integer_below(bound: int, seed: int, stream: int, index: int) -> int:
    """Return a random integer in [0, bound)."""
    return int(_draw_float(seed, stream, index) * bound)


@jit_no_allocation
def shuffle_items(items: np.ndarray, seed: int, stream: int) -> None:
    """Shuffle `items` in place by the Fisher-Yates algorithm."""
    for i in range(len(items) - 1, 0, -1):
        j = draw_integer_below(i + 1, seed, stream, i)
        items[i], items[j] = items[j], items[i]


@jit_entry_point
def hash_keys(keys: np.ndarray, seed: int, stream: int) -> np.ndarray:
    """Return 64 random bits for each of the int64 `keys`. Equal keys get equal bits."""
    hashes = np.empty(len(keys), np.int64)
    for index in range(len(keys)):
        hashes[index] = draw_bits(seed, stream, keys[index])
    return hashes


@jit_entry_point
def draw_permutation(count: int, seed: int, stream: int) -> np.ndarray:
    """Return a random permutation of range(count)."""
    permutation = np.empty(count, np.int64)
    for index in range(count):
        permutation[index] = index
    shuffle_items(permutation, seed, stream)
    return permutation


@jit_entry_point
def draw_uniform(count: int, seed: int, stream: int) -> np.ndarray:
    """Return `count` values that are uniform in [0, 1)."""
    values = np.empty(count)
    for index in range(count):
        values[index] = _draw_float(seed, stream, index)
    return values


@jit_entry_point
def draw_normal(count: int, seed: int, stream: int) -> np.ndarray:
    """Return `count` standard normal values by Marsaglia's polar method, which needs no sine."""
    values = np.empty(count)
    filled_count = drawn_count = 0
    while filled_count < count:
        u = 2.0 * _draw_float(seed, stream, drawn_count) - 1.0
        v = 2.0 * _draw_float(seed, stream, drawn_count + 1) - 1.0
        drawn_count += 2
        squared_radius = u * u + v * v
        if 0.0 < squared_radius < 1.0:
            values[filled_count] = u * np.sqrt(-2.0 * compute_log(squared_radius) / squared_radius)
            filled_count += 1
    return values
