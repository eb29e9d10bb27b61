"""Arrays as JSON strings, which are several times smaller and faster than lists of numbers."""

import base64

import numpy as np

_STORED_DTYPES = ("|u1", "<u2", "<u4", "<u8", "<f4", "<f8")


def pack_array(array: np.ndarray) -> str:
    """Return "DTYPE:BASE64" for the flattened `array` of floats or non-negative integers."""
    is_float = array.dtype.kind == "f"
    dtype = (array.dtype if is_float else np.min_scalar_type(array.max(initial=0))).newbyteorder(
        "<"
    )
    return f"{dtype.str}:{base64.b64encode(array.astype(dtype).tobytes()).decode()}"


def unpack_array(text: str, dtype: type[np.generic], size: int | None = None) -> np.ndarray:
    """Invert `pack_array`. Raise ValueError unless `text` has `size` values that fit `dtype`."""
    stored_dtype, _, content = text.partition(":")
    if stored_dtype not in _STORED_DTYPES or not np.can_cast(stored_dtype, dtype):
        raise ValueError(f"expected an array of {np.dtype(dtype)}, got {stored_dtype[:8]!r}.")
    array = np.frombuffer(base64.b64decode(content, validate=True), stored_dtype)
    if size is not None and len(array) != size:
        raise ValueError(f"expected an array of {size} values, got {len(array)}.")
    return array.astype(dtype)


def compute_starts(counts: np.ndarray) -> np.ndarray:
    """Return the start of each segment with these `counts`, and then the end of the last."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])
