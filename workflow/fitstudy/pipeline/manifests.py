"""The manifest that a finished job writes: digests of everything that it read and wrote."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from fitstudy.atomic_io import read_json, write_json
from fitstudy.paths import is_output_path
from fitstudy.pipeline.hashing import get_file_digest

type Digests = dict[str, str | None]


class JobManifest(NamedTuple):
    """The field names are the keys of the stored JSON object. It holds no time or host name."""

    settings: str  # Job.settings_digest
    document: str  # Job.document_digest
    shard_count: int | None
    data: Digests  # by the keys of Job.data
    inputs: Digests  # by path; outputs of other jobs
    in_conda: bool  # whether it ran in the environment of rules/environment.yaml
    libraries: dict[str, str | None]  # versions
    code: Digests  # by source file
    files: Digests  # its outputs, by path


def read_manifest(path: Path) -> JobManifest | None:
    """Return the manifest at `path`, or None if it is missing, damaged or of another format."""
    try:
        manifest = JobManifest(**read_json(path))
    except OSError, ValueError, TypeError:
        return None
    sections = (manifest.data, manifest.inputs, manifest.code, manifest.files)
    return manifest if all(isinstance(section, dict) for section in sections) else None


def write_manifest(path: Path, manifest: JobManifest) -> None:
    write_json(path, manifest._asdict())


def read_output_digests(manifest_path: Path) -> dict[Path, str]:
    """Return the outputs that a manifest of any version lists, or nothing if it is unreadable."""
    try:
        outputs = {Path(name): digest for name, digest in read_json(manifest_path)["files"].items()}
    except OSError, ValueError, TypeError, KeyError, AttributeError:
        return {}
    # The manifest may come from an archive, and these files get replaced and deleted.
    return {path: digest for path, digest in outputs.items() if is_output_path(path)}


def compute_file_digests(paths: Iterable[Path | str]) -> Digests:
    """Return the digest of each of `paths`, sorted by path."""
    return {name: get_file_digest(Path(name)) for name in sorted(map(str, paths))}
