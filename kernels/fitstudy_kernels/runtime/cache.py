"""The location of the on-disk kernel cache. This module does not import numba."""

import hashlib
import os
from functools import cache
from pathlib import Path

import platformdirs

_PACKAGE_DIRECTORY = Path(__file__).parent.parent


def list_source_files() -> list[Path]:
    """Return the paths of all source files of `fitstudy_kernels`, sorted."""
    return sorted(_PACKAGE_DIRECTORY.rglob("*.py"))


@cache
def compute_source_digest() -> str:
    """Hash all kernel sources together, since a compiled kernel contains its callees' code."""
    digest = hashlib.sha256()
    for path in list_source_files():
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def get_cache_directory() -> Path:
    """Return the cache directory for this version of the kernels, without creating it.

    It is under `NUMBA_CACHE_DIR` if that is set, and otherwise under the user's cache directory.
    If that is not writable (compute nodes often mount home directories read-only), it is under
    `.cache/fitstudy` in the working directory. If neither is writable, it is the first of the two,
    whose existing entries can still be read.
    """
    roots = [Path(".cache", "fitstudy")]
    if configured_root := os.environ.get("NUMBA_CACHE_DIR"):
        roots.insert(0, Path(configured_root))
    elif Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~")).is_absolute():  # noqa: PTH111
        roots.insert(0, platformdirs.user_cache_path("fitstudy"))
    root = next(filter(_is_writable, roots), roots[0])
    return root.absolute() / f"kernels-{compute_source_digest()}"


def _is_writable(directory: Path) -> bool:
    """Return whether `directory` is writable, or could be created."""
    existing = next(filter(os.path.lexists, (directory, *directory.parents)), directory)
    return existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)
