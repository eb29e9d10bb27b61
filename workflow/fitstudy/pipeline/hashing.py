"""SHA-256 digests of values, files and tables."""

import hashlib
import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from fitstudy.paths import STATE
from fitstudy.tables.table_files import find_format_catalog, list_table_files

DIGEST_CACHE = STATE / "digests"
MIN_CACHED_BYTES = 2**20
# File systems round timestamps, some to two seconds. A file younger than this could be written
# again without getting a later timestamp, so its digest is not cached.
MIN_CACHED_AGE_SECONDS = 2.5


def compute_value_digest(value: object) -> str:
    """Return the digest of `value` serialized as JSON."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def format_checksums(digests: Mapping[str, str]) -> str:
    """Return `digests` (by file name) in the format of `sha256sum --check`."""
    return "".join(f"{digest}  {name}\n" for name, digest in sorted(digests.items()))


def read_file_digest(path: Path) -> str:
    """Return the digest of the file `path`, bypassing the cache."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def get_file_digest(path: Path, use_cache: bool = True) -> str | None:
    """Return the digest of `path`, or None if it is not a file.

    With `use_cache`, that of a large file is cached in the current directory.
    """
    try:
        status = path.stat()
        if not use_cache or status.st_size < MIN_CACHED_BYTES:
            return read_file_digest(path)
        if digest := _read_cache_entry(path, status):
            return digest
        is_cacheable = time.time() - status.st_ctime > MIN_CACHED_AGE_SECONDS
        digest = read_file_digest(path)
    except FileNotFoundError, IsADirectoryError, NotADirectoryError:
        return None
    if is_cacheable:
        _write_cache_entry(path, status, digest)
    return digest


def get_table_digest(path: Path, use_cache: bool = True) -> str | None:
    """Return the digest of a table file or partitioned directory, or None if there is none."""
    if not (path.is_dir() or find_format_catalog(path)):
        return get_file_digest(path, use_cache)
    # The relative paths are hashed too, because they hold the values of the partition columns.
    digests = {
        file.relative_to(path, walk_up=True).as_posix(): get_file_digest(file, use_cache)
        for file in list_table_files(path)
    }
    return compute_value_digest(digests) if digests else None


@contextmanager
def keep_cached_digest(path: Path) -> Iterator[None]:
    """Keep the cache entry of `path` valid while the block changes only the file's link count."""
    digest = _read_cache_entry(path, path.stat())
    yield
    if digest:
        _write_cache_entry(path, path.stat(), digest)


def _format_cache_key(status: os.stat_result) -> str:
    """The key includes the inode's change time, which every write advances and nothing resets."""
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _get_cache_path(path: Path) -> Path:
    return DIGEST_CACHE / compute_value_digest(str(path))


def _read_cache_entry(path: Path, status: os.stat_result) -> str | None:
    with suppress(OSError, ValueError):
        key, digest = json.loads(_get_cache_path(path).read_bytes())
        if key == _format_cache_key(status):
            return digest
    return None


def _write_cache_entry(path: Path, status: os.stat_result, digest: str) -> None:
    with suppress(OSError):  # a read-only work directory only costs time
        DIGEST_CACHE.mkdir(parents=True, exist_ok=True)
        _get_cache_path(path).write_text(json.dumps([_format_cache_key(status), digest]))
