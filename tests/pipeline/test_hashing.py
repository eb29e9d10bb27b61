import hashlib
import os
import time
from pathlib import Path

import pytest

from fitstudy.pipeline import hashing
from fitstudy.pipeline.hashing import get_file_digest, get_table_digest, keep_cached_digest

LARGE_CONTENT = b"1,2\n" * 2**19


@pytest.fixture
def read_paths(tmp_path, monkeypatch):
    """Create large.csv, and record the paths that are hashed."""
    monkeypatch.chdir(tmp_path)
    Path("large.csv").write_bytes(LARGE_CONTENT)
    paths, read_file_digest = [], hashing.read_file_digest
    monkeypatch.setattr(
        hashing, "read_file_digest", lambda path: paths.append(path) or read_file_digest(path)
    )
    return paths


def test_large_file_is_read_once_and_again_after_a_change_with_the_same_size_and_mtime(
    read_paths, monkeypatch
):
    monkeypatch.setattr(hashing, "MIN_CACHED_AGE_SECONDS", 0.02)
    path = Path("large.csv")
    time.sleep(0.03)
    assert (
        get_file_digest(path) == get_file_digest(path) == hashlib.sha256(LARGE_CONTENT).hexdigest()
    )
    assert len(read_paths) == 1

    before = path.stat()
    with path.open("r+b") as stream:
        stream.write(b"9")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert get_file_digest(path) == hashlib.sha256(b"9" + LARGE_CONTENT[1:]).hexdigest()


def test_file_written_within_the_clock_resolution_is_not_cached(read_paths):
    assert get_file_digest(Path("large.csv")) == get_file_digest(Path("large.csv"))
    assert len(read_paths) == 2


def test_truncated_cache_entry_is_ignored(read_paths, monkeypatch):
    monkeypatch.setattr(hashing, "MIN_CACHED_AGE_SECONDS", -1)
    expected = get_file_digest(Path("large.csv"))
    (entry,) = hashing.DIGEST_CACHE.iterdir()
    entry.write_text(entry.read_text()[:-9])
    assert get_file_digest(Path("large.csv")) == expected


def test_cache_entry_survives_a_hard_link(read_paths, monkeypatch):
    monkeypatch.setattr(hashing, "MIN_CACHED_AGE_SECONDS", -1)
    path = Path("large.csv")
    expected = get_file_digest(path)
    with keep_cached_digest(path):
        Path("link").hardlink_to(path)
    assert get_file_digest(path) == expected
    assert len(read_paths) == 1


def test_digest_of_a_partitioned_table_covers_content_and_partition_names(tmp_path):
    assert get_table_digest(tmp_path) is None
    (tmp_path / "year=1").mkdir()
    (tmp_path / "year=1/part.parquet").write_text("a")
    first = get_table_digest(tmp_path)
    (tmp_path / "_SUCCESS").touch()
    assert get_table_digest(tmp_path) == first
    (tmp_path / "year=1").rename(tmp_path / "year=2")
    renamed = get_table_digest(tmp_path)
    (tmp_path / "year=2/part.parquet").write_text("b")
    assert len({first, renamed, get_table_digest(tmp_path)}) == 3
