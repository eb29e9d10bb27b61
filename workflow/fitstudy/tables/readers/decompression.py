"""Opening compressed files, and the limit on the size to which any table file may expand."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from fitstudy.errors import StudyError

# A file may expand to the larger of these two limits. Ordinary tables expand 3 to 30 times.
MAX_EXPANDED_BYTES = 1_000_000_000
MAX_EXPANSION_RATIO = 100
MAX_CACHED_BYTES = 128_000_000
CHUNK_BYTES = 1 << 20


def compute_size_limit(file_size: int) -> int:
    """Return the number of bytes to which a file of `file_size` bytes may expand."""
    return max(MAX_EXPANDED_BYTES, MAX_EXPANSION_RATIO * file_size)


def check_expanded_size(path: str, file_size: int, expanded_size: int) -> None:
    """Raise StudyError if `expanded_size` exceeds the limit for `file_size`, both in bytes."""
    limit = compute_size_limit(file_size)
    if expanded_size > limit:
        raise StudyError(
            f"{path} expands from {_format_size(file_size)} to about "
            f"{_format_size(expanded_size)} or more, and the limit is {_format_size(limit)} "
            f"(the larger of {_format_size(MAX_EXPANDED_BYTES)} and {MAX_EXPANSION_RATIO} times "
            "the file's size). If the table is that large, save it as uncompressed CSV."
        )


def _format_size(byte_count: int) -> str:
    for unit, unit_size in (("GB", 10**9), ("MB", 10**6)):
        if byte_count >= unit_size:
            return f"{byte_count / unit_size:,.1f} {unit}"
    return f"{byte_count / 1000:.1f} kB"


def _open_zip_member(file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    members = [m for m in archive.infolist() if not re.search("/$|^__MACOSX/", m.filename)]
    if len(members) != 1:
        raise StudyError(
            f"{file.name} holds {len(members)} files, expected 1. Unpack it and name the table."
        )
    check_expanded_size(file.name, Path(file.name).stat().st_size, members[0].file_size)
    try:
        return archive.open(members[0].filename)
    except RuntimeError as error:  # encryption, or an unsupported compression method
        raise StudyError(f"{file.name} cannot be read ({error}). Unpack it first.") from None


DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
    ".zip": _open_zip_member,
}


class ByteSource:
    """The decompressed content of the file at `path`, which can be read any number of times.

    The constructor checks the size limit before any of the content is parsed. Streams do not
    declare their size reliably, so it decompresses the file, and caches the result if it is small.
    """

    def __init__(self, path: str) -> None:
        self._path = path
        self._decompress = DECOMPRESSORS.get(Path(path).suffix.lower())
        self._content = self._scan_content(self._decompress) if self._decompress else None

    @contextmanager
    def open_stream(self) -> Iterator[IO[bytes]]:
        """Open the content at its first byte."""
        if self._content is not None:
            yield io.BytesIO(self._content)
            return
        with Path(self._path).open("rb") as file:
            yield self._decompress(file) if self._decompress else file

    def _scan_content(self, decompress: Callable[[IO[bytes]], Any]) -> bytes | None:
        file_size = Path(self._path).stat().st_size
        cache, expanded_size = io.BytesIO(), 0
        with Path(self._path).open("rb") as file, decompress(file) as stream:
            while chunk := stream.read(CHUNK_BYTES):
                expanded_size += len(chunk)
                if expanded_size > compute_size_limit(file_size):
                    extrapolated_size = expanded_size * file_size // file.tell()
                    check_expanded_size(self._path, file_size, extrapolated_size)
                if expanded_size <= MAX_CACHED_BYTES:
                    cache.write(chunk)
        return cache.getvalue() if expanded_size <= MAX_CACHED_BYTES else None
