"""The format version of archives, and the member names that the writer and the reader share."""

from pathlib import Path

FORMAT_VERSION = 1

MANIFEST_NAME = "fitstudy-archive.json"
CHECKSUMS_NAME = "SHA256SUMS"
RO_CRATE_NAME = "ro-crate-metadata.json"
LIBRARIES_NAME = "libraries.txt"
CODE_DIRECTORY = "code"
# Every table is stored below this directory, so that none can replace a profile or other setting.
DATA_DIRECTORY = "data"

DEFAULT_MAX_GIGABYTES = 20.0  # the uncompressed size up to which `verify` reads an archive


def is_in_data_directory(path: Path) -> bool:
    """Return whether the relative `path` stays below `DATA_DIRECTORY`."""
    return path.is_relative_to(DATA_DIRECTORY) and ".." not in path.parts
