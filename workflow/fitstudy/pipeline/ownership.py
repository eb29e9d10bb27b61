"""Telling generated files from the user's, so that only the former are overwritten or deleted.

Before a job writes a file below results/ or reports/, it creates a marker with the same relative
path below .fitstudy/owned/. So even the files of a killed job are known, and a file without a
marker is the user's. A marker holds the digest of the file as written, once that is known.
A log is recognized by its first line.
"""

import re
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from fitstudy.atomic_io import PARTIAL_FILE_PATTERN
from fitstudy.errors import StudyError
from fitstudy.paths import (
    CHECKSUMS,
    INDEX_PAGE,
    REPORTS,
    RESULTS,
    STATE,
    get_manifest_path,
    is_output_path,
    list_files,
)
from fitstudy.pipeline.hashing import get_file_digest
from fitstudy.pipeline.manifests import read_output_digests
lazy from fitstudy.pipeline import migration

MARKER_DIRECTORY = STATE / "owned"
LOG_HEADER = "fitstudy job "
MAX_INSPECTED_BYTES = 2**24
MAX_LISTED_CONFLICTS = 5
CHECKSUM_LINE = re.compile(r"([0-9a-f]{64})  (.+)")


def is_owned(path: Path) -> bool:
    """Return whether fitstudy wrote the file `path` below results/ or reports/."""
    return (MARKER_DIRECTORY / path).is_file()


def claim_output(path: Path) -> None:
    """Mark `path` as generated, before writing it. Raises StudyError if it is the user's."""
    if is_output_path(path):
        require_no_user_files([path])
        _write_marker(path, "")


def require_no_user_files(output_paths: Iterable[Path], log_paths: Iterable[Path] = ()) -> None:
    """Raise StudyError if writing these paths would replace something that is the user's."""
    output_paths, log_paths = set(output_paths), set(log_paths)
    parents = {parent for path in output_paths | log_paths for parent in path.parents}
    conflicts = sorted(
        [path for path in parents if _is_present(path) and not path.is_dir()]
        + [path for path in output_paths if _is_present(path) and not _is_owned_file(path)]
        + [path for path in log_paths if _is_present(path) and not _is_job_log(path)]
    )
    if conflicts:
        names = ", ".join(map(str, conflicts[:MAX_LISTED_CONFLICTS]))
        if len(conflicts) > MAX_LISTED_CONFLICTS:
            names += f" and {len(conflicts) - MAX_LISTED_CONFLICTS} more"
        raise StudyError(
            f"The run would overwrite {names}, which fitstudy did not write. "
            f"Move or delete {'them' if conflicts[1:] else 'it'}, or run in another directory."
        )


def update_markers(current_manifest_paths: Collection[Path]) -> None:
    """Bring the markers up to date with the manifests and reports/all, before jobs replace these.

    This adopts the files of an unpacked archive, of 0.1.0, and of a directory without .fitstudy/.
    A listed file is adopted if it has the listed digest. If there are no markers at all, the
    outputs in `current_manifest_paths` are adopted even if edited, as they would be with markers.
    """
    is_first_update = not MARKER_DIRECTORY.exists()
    for marker in list_files(MARKER_DIRECTORY):
        if not _is_present(marker.relative_to(MARKER_DIRECTORY)):
            marker.unlink()
    digests = dict(_read_checksum_file())
    trusted_paths = {CHECKSUMS} if INDEX_PAGE in digests else set()
    for manifest_path in Path().glob(str(get_manifest_path("*/*"))):
        if outputs := read_output_digests(manifest_path):
            digests |= outputs
            trusted_paths.add(manifest_path)
            if is_first_update and manifest_path in current_manifest_paths:
                trusted_paths.update(outputs)
    if is_first_update:
        trusted_paths.update(migration.list_legacy_marked_files())

    for path in trusted_paths | digests.keys():
        digest = str(digests.get(path, ""))
        if is_owned(path):
            if digest and (MARKER_DIRECTORY / path).read_text() != digest:
                _write_marker(path, digest)
        elif path.is_file() and (path in trusted_paths or get_file_digest(path) == digest):
            _write_marker(path, digest)
    if is_first_update:
        MARKER_DIRECTORY.mkdir(parents=True, exist_ok=True)
        shutil.rmtree(migration.MARKER_DIRECTORY, ignore_errors=True)


def remove_obsolete_reports(current_paths: Collection[Path]) -> None:
    """Delete the generated files below reports/ that are not in `current_paths`.

    A file that was edited since it was generated is kept, and becomes the user's.
    """
    for marker in list_files(MARKER_DIRECTORY / REPORTS):
        path = marker.relative_to(MARKER_DIRECTORY)
        if path in current_paths:
            continue
        if _is_owned_file(path) and marker.read_text() in ("", get_file_digest(path)):
            _remove_file(path, REPORTS)
        _remove_file(marker, MARKER_DIRECTORY)


def remove_partial_files() -> None:
    """Delete the temporary files that killed jobs left."""
    for directory in (REPORTS, RESULTS):
        for path in directory.rglob(PARTIAL_FILE_PATTERN):
            path.unlink(missing_ok=True)


def _is_present(path: Path) -> bool:
    return path.exists(follow_symlinks=False)


def _is_owned_file(path: Path) -> bool:
    return is_owned(path) and not path.is_dir()


def _is_job_log(path: Path) -> bool:
    if not path.is_file():
        return False
    content = _read_head(path)
    # A job that was killed at its start leaves an empty log.
    return (
        not content
        or content.startswith(LOG_HEADER.encode())
        or migration.LOG_PATTERN.search(content) is not None
    )


def _read_checksum_file() -> Iterator[tuple[Path, str]]:
    """Yield the entries of reports/all, if every line has the format that fitstudy writes."""
    lines = (
        _read_head(CHECKSUMS).decode(errors="replace").splitlines() if CHECKSUMS.is_file() else []
    )
    matches = [match for line in lines if (match := CHECKSUM_LINE.fullmatch(line))]
    if len(matches) == len(lines):
        for digest, name in (match.groups() for match in matches):
            if is_output_path(REPORTS / name):
                yield REPORTS / name, digest


def _read_head(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(MAX_INSPECTED_BYTES)


def _write_marker(path: Path, digest: str) -> None:
    marker = MARKER_DIRECTORY / path
    marker.parent.mkdir(parents=True, exist_ok=True)
    marker.write_text(digest)


def _remove_file(path: Path, root: Path) -> None:
    """Delete `path`, and the directories below `root` that this leaves empty."""
    path.unlink(missing_ok=True)
    for directory in path.relative_to(root).parents[:-1]:
        with suppress(OSError):
            (root / directory).rmdir()
