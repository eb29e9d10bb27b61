"""Saving and loading compiled kernels.

This replaces numba's cache, which passes damaged machine code to LLVM, requires a writable
directory, and has an index file that concurrent processes can leave pointing at the wrong entry.
Here each signature has one file: a SHA-256 checksum followed by the pickled compilation result.
"""

import hashlib
import inspect
import pickle
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

from fitstudy_kernels.runtime.cache import get_cache_directory

_CHECKSUM_SIZE = hashlib.sha256().digest_size


class CodeCache(NullCache):
    """The cache entries of one function. A missing, unreadable or damaged entry is a cache miss."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the compilation result for `signature`, or None."""
        _initialize_context(context)
        path = self._get_path(signature, context.codegen())
        try:
            content = path.read_bytes()
        except OSError:
            return None
        checksum, payload = content[:_CHECKSUM_SIZE], content[_CHECKSUM_SIZE:]
        if checksum != _compute_checksum(path, payload):
            return None
        return CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, result: Any) -> None:
        """Write the entry atomically. If the write fails, the next process compiles again."""
        if result.library.has_dynamic_globals:
            return  # The code contains addresses that are valid only in this process.
        path = self._get_path(signature, result.codegen)
        payload = serialize.dumps(result._reduce())
        temporary_path = path.with_suffix(f".{uuid.uuid4().hex}.tmp")
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                temporary_path.write_bytes(_compute_checksum(path, payload) + payload)
                temporary_path.replace(path)
            finally:
                temporary_path.unlink(missing_ok=True)

    def _get_path(self, signature: Any, codegen: Any) -> Path:
        function = self._function
        # The source file is part of the key for functions outside this package, such as in tests.
        source = Path(inspect.getfile(function)).read_bytes()
        key = _hash_values(source, function.__module__, function.__qualname__, str(signature))
        return _get_target_directory(codegen.magic_tuple()) / f"{function.__name__}-{key}.nbc"


@cache
def _initialize_context(context: Any) -> None:
    """Register the runtime functions that compiled code calls."""
    context.refresh()


@cache
def _get_target_directory(target: tuple[str, ...]) -> Path:
    """Return the directory for `target` (triple, CPU name, CPU features) and these libraries."""
    config: Any = numba.config
    versions = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
    return get_cache_directory() / _hash_values(target, versions, config.BOUNDSCHECK)


def _hash_values(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


def _compute_checksum(path: Path, payload: bytes) -> bytes:
    """The file name is included, so that a copy of another entry is rejected."""
    return hashlib.sha256(path.name.encode() + payload).digest()
