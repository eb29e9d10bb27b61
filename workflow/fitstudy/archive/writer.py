"""Writing an archive. The same results give the same bytes."""

import hashlib
import io
import json
import zipfile
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

from fitstudy import __version__
from fitstudy.archive import reader
from fitstudy.archive.constants import (
    CHECKSUMS_NAME,
    CODE_DIRECTORY,
    FORMAT_VERSION,
    LIBRARIES_NAME,
    MANIFEST_NAME,
    RO_CRATE_NAME,
)
from fitstudy.archive.ro_crate import build_ro_crate
from fitstudy.archive.staging import StagedTables, prepare_work_directory
from fitstudy.atomic_io import open_atomic
from fitstudy.errors import StudyError
from fitstudy.paths import RESOURCES, get_study_file
from fitstudy.pipeline.fingerprints import get_library_versions, list_source_files
from fitstudy.pipeline.hashing import format_checksums
from fitstudy.pipeline.locks import lock_work_directory
from fitstudy.pipeline.provenance import list_generated_files, require_fresh_results
from fitstudy.pipeline.work_directory import WorkDirectory
from fitstudy.tables.table_files import list_table_files

type MemberContent = Path | bytes

# Relative to RESOURCES.
TOP_LEVEL_RESOURCES = (
    "CITATION.cff",
    "Snakefile",
    "profiles/default/config.yaml",
    "requirements.lock",
)
PACKAGE_RESOURCES = (*TOP_LEVEL_RESOURCES, "LICENSE", "profiles/slurm/config.yaml")
RESOURCES_PREFIX = "fitstudy/resources/"

CHUNK_BYTES = 2**20
UNIX_SYSTEM = 3
REGULAR_FILE_MODE = 0o100644


class ArchiveSummary(NamedTuple):
    file_count: int
    tables: StagedTables


def write_archive(output_path: Path, full_tables: bool = False) -> ArchiveSummary:
    """Pack the current work directory, whose results must be up to date, into `output_path`.

    Unless `full_tables` is true, the archive holds only the rows and columns that studies use.
    """
    _check_output_path(output_path)
    require_fresh_results()  # before the lock, which creates files
    with (
        lock_work_directory(),
        prepare_work_directory(require_fresh_results(), full_tables) as (directory, tables),
        open_atomic(output_path.absolute()) as stream,
        zipfile.ZipFile(stream, "w") as archive,
    ):
        with chdir(directory):
            staged = require_fresh_results()
            members = sorted(_list_members(staged).items())
            digests = {name: _add_member(archive, name, content) for name, content in members}
        ro_crate = build_ro_crate(staged.studies, digests)
        digests[RO_CRATE_NAME] = _add_member(archive, RO_CRATE_NAME, ro_crate)
        _add_member(archive, CHECKSUMS_NAME, format_checksums(digests).encode())
        require_fresh_results()  # fails if an input changed while it was packed
    return ArchiveSummary(len(digests) + 1, tables)


def _check_output_path(path: Path) -> None:
    """Raise StudyError if `path` exists and is anything but an unmodified archive."""
    if not path.exists(follow_symlinks=False):
        return
    try:
        with reader.open_archive(path) as archive:
            reader.read_creator_version(archive)
            if reader.read_listed_digests(archive) == reader.compute_member_digests(archive):
                return
    except StudyError:
        pass
    raise StudyError(
        f"{path} exists and is not an unmodified fitstudy archive. Choose another name."
    )


def _list_members(work_directory: WorkDirectory) -> dict[str, MemberContent]:
    """Return the members by name. Each is listed explicitly, so no other file can be packed."""
    jobs = work_directory.jobs.values()
    paths = [
        *list_generated_files(work_directory),
        *(get_study_file(study.name) for study in work_directory.studies),
        *(file for job in jobs for path in job.data.values() for file in list_table_files(path)),
    ]
    sources = {
        name: path
        for name, path in list_source_files().items()
        if not name.startswith(RESOURCES_PREFIX)
    }
    sources |= {RESOURCES_PREFIX + name: RESOURCES / name for name in PACKAGE_RESOURCES}
    versions = get_library_versions(tuple(sorted({name for job in jobs for name in job.libraries})))
    return {
        **{path.as_posix(): path for path in paths},
        **{f"{CODE_DIRECTORY}/{name}": path for name, path in sources.items()},
        **{name: RESOURCES / name for name in TOP_LEVEL_RESOURCES},
        f"{CODE_DIRECTORY}/LICENSE": RESOURCES / "LICENSE",
        "README.md": Path(__file__).with_name("README.md"),
        LIBRARIES_NAME: "".join(f"{name}=={pin}\n" for name, pin in versions.items()).encode(),
        MANIFEST_NAME: json.dumps({"format": FORMAT_VERSION, "fitstudy": __version__}).encode(),
    }


def _add_member(archive: zipfile.ZipFile, name: str, content: MemberContent) -> str:
    """Store `content` with a fixed date and mode, and return its SHA-256."""
    member = zipfile.ZipInfo(name)
    member.compress_type = zipfile.ZIP_DEFLATED
    member.create_system, member.external_attr = UNIX_SYSTEM, REGULAR_FILE_MODE << 16
    # zipfile decides by the size whether the member needs the ZIP64 format.
    member.file_size = len(content) if isinstance(content, bytes) else content.stat().st_size
    source = io.BytesIO(content) if isinstance(content, bytes) else content.open("rb")
    digest = hashlib.sha256()
    with source, archive.open(member, "w") as output:
        while chunk := source.read(CHUNK_BYTES):
            digest.update(chunk)
            output.write(chunk)
    return digest.hexdigest()
