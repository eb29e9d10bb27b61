"""Reading an archive, which is untrusted input."""

import hashlib
import json
import shutil
import zipfile
import zlib
from collections import Counter
from pathlib import Path, PurePosixPath

from fitstudy.archive.constants import (
    CHECKSUMS_NAME,
    DATA_DIRECTORY,
    FORMAT_VERSION,
    MANIFEST_NAME,
)
from fitstudy.errors import StudyError
from fitstudy.paths import STUDIES

MAX_METADATA_BYTES = 64 * 2**20  # of each member that is read into memory
# zipfile decompresses the other methods without a bound on memory.
COMPRESSION_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
# What zipfile raises for a damaged or encrypted member.
READ_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


def open_archive(path: Path) -> zipfile.ZipFile:
    """Open the zip file at `path`, after checking the names and compression of its members."""
    try:
        archive = zipfile.ZipFile(path)
    except READ_ERRORS as error:
        raise StudyError(f"{path} is damaged or is not a zip file: {error}.") from None
    name_counts = Counter(archive.namelist())
    for member in archive.infolist():
        member_path = PurePosixPath(member.filename)
        if name_counts[member.filename] > 1:
            problem = "is repeated"
        elif member_path.is_absolute() or ".." in member_path.parts:
            problem = "points outside the archive"
        elif member.compress_type not in COMPRESSION_METHODS:
            problem = "is not compressed with Deflate"
        else:
            continue
        archive.close()
        raise StudyError(f"{path}: the member {member.filename!r} {problem}.")
    return archive


def check_archive_size(archive: zipfile.ZipFile, max_gigabytes: float) -> None:
    """Raise StudyError if the members total more than `max_gigabytes` when uncompressed.

    zipfile returns no more than the declared size of a member, so nothing is decompressed here.
    """
    gigabytes = sum(member.file_size for member in archive.infolist()) / 1e9
    if gigabytes > max_gigabytes:
        raise StudyError(
            f"{archive.filename} expands to {gigabytes:,.3g} GB, and the limit is "
            f"{max_gigabytes:g} GB. If that size is expected, raise --max-gigabytes."
        )


def read_creator_version(archive: zipfile.ZipFile) -> str:
    """Return the version of fitstudy that wrote `archive`, if its format is supported."""
    text = read_metadata(archive, MANIFEST_NAME)
    try:
        manifest = json.loads(text)
        if (format_version := manifest["format"]) == FORMAT_VERSION:
            return str(manifest["fitstudy"])
    except ValueError, KeyError, TypeError:
        raise StudyError(f"{archive.filename}: {MANIFEST_NAME} is damaged.") from None
    raise StudyError(
        f"{archive.filename}: {MANIFEST_NAME} gives format {format_version}, and this fitstudy "
        f"reads format {FORMAT_VERSION}. Upgrade fitstudy, or follow the archive's README.md."
    )


def read_listed_digests(archive: zipfile.ZipFile) -> dict[str, str]:
    """Return the digests in SHA256SUMS by member name."""
    lines = read_metadata(archive, CHECKSUMS_NAME).splitlines()
    return {name: digest for digest, _, name in (line.partition("  ") for line in lines)}


def compute_member_digests(archive: zipfile.ZipFile) -> dict[str, str]:
    """Return the digest of each file but SHA256SUMS by name; "" for an unreadable one."""
    return {
        member.filename: _compute_member_digest(archive, member)
        for member in archive.infolist()
        if not member.is_dir() and member.filename != CHECKSUMS_NAME
    }


def extract_inputs(archive: zipfile.ZipFile, output_directory: Path) -> None:
    """Extract the studies and tables. zipfile creates neither links nor executable files."""
    members = [
        member
        for member in archive.infolist()
        if member.filename.startswith((f"{STUDIES}/", f"{DATA_DIRECTORY}/"))
    ]
    byte_count = sum(member.file_size for member in members)
    if byte_count > shutil.disk_usage(output_directory).free:
        raise StudyError(
            f"{archive.filename}: its data takes {byte_count / 1e9:,.1f} GB, more than is free in "
            f"{output_directory.parent}. Set TMPDIR to a larger disk."
        )
    archive.extractall(output_directory, members)


def read_metadata(archive: zipfile.ZipFile, name: str) -> str:
    """Return the text of the member `name`, which every archive must have."""
    if name not in archive.namelist():
        raise StudyError(f"{archive.filename} has no {name}, so it is not a fitstudy archive.")
    try:
        with archive.open(name) as stream:
            return stream.read(MAX_METADATA_BYTES).decode(errors="replace")
    except READ_ERRORS:
        raise StudyError(f"{archive.filename}: {name} is damaged.") from None


def _compute_member_digest(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> str:
    try:
        with archive.open(member) as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
    except READ_ERRORS:
        return ""
