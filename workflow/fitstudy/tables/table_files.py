"""The files behind a table path. Planning a run imports this module, so it imports no library."""

from pathlib import Path

PARQUET_SUFFIXES = (".parquet", ".pq")


def list_table_files(path: str | Path) -> list[Path]:
    """Return the files that hold the table at `path`, in sorted order.

    That is `path` itself for a file, followed by any SAS format catalog, and nothing if `path`
    does not exist. A directory is a partitioned Parquet dataset, in which names that start with
    `.` or `_` are metadata.
    """
    path = Path(path)
    if path.is_file():
        return [path, *filter(None, [find_format_catalog(path)])]
    return sorted(
        file
        for file in path.rglob("*")
        if file.is_file() and not any(map(_is_metadata, file.relative_to(path).parts))
    )


def find_format_catalog(path: Path) -> Path | None:
    """Return the file beside the SAS table `path` that holds its value labels, if there is one."""
    if path.suffix.lower() != ".sas7bdat":
        return None
    candidates = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    return next(filter(Path.is_file, candidates), None)


def _is_metadata(name: str) -> bool:
    return name.startswith((".", "_")) and "=" not in name
