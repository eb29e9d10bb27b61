"""Readers that turn a table file into named columns of text or numbers."""

import errno
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from compression import zstd
from contextlib import contextmanager
from pathlib import Path

lazy import pyarrow as pa

from fitstudy.errors import StudyError
from fitstudy.study.data_options import DataOptions
from fitstudy.tables.extract_metadata import read_extract_metadata
from fitstudy.tables.file_format import FileFormat
from fitstudy.tables.table_files import PARQUET_SUFFIXES, list_table_files
lazy from fitstudy.tables.readers.arff import ArffReader
lazy from fitstudy.tables.readers.base import TableReader
lazy from fitstudy.tables.readers.decompression import DECOMPRESSORS
lazy from fitstudy.tables.readers.delimited import DelimitedReader
lazy from fitstudy.tables.readers.extract import ExtractReader
lazy from fitstudy.tables.readers.parquet import ParquetReader
lazy from fitstudy.tables.readers.statistical_packages import StatisticalPackageReader
lazy from fitstudy.tables.readers.workbook import WorkbookReader

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
STATISTICAL_PACKAGE_SUFFIXES = (".dta", ".sav", ".zsav", ".por", ".sas7bdat", ".xpt")
DECOMPRESSION_ERRORS = (EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile)


@contextmanager
def open_table(
    path: str, options: DataOptions, training_format: FileFormat | None = None
) -> Iterator[TableReader]:
    """Open the table at `path` with the reader that its suffix selects.

    Parameters
    ----------
    path
        A file, or a directory of Parquet files.
    options
        The `data` section of the study. Its unset keys are detected from the file.
    training_format
        For a test or prediction table, the `file_format` of the training table's reader.

    Raises
    ------
    StudyError
        Also for decoding, I/O and memory errors inside the `with` block.
    """
    if not list_table_files(path):
        is_downloadable = options.url is not None and path == options.path
        hint = "Get it with `fitstudy fetch`." if is_downloadable else "Check the path."
        problem = "the directory has no data files" if Path(path).is_dir() else "no such file"
        raise StudyError(f"{path}: {problem}. {hint}")
    try:
        yield _select_reader(Path(path))(path, options, training_format)
    except (MemoryError, OSError, pa.ArrowException, *DECOMPRESSION_ERRORS) as error:
        if _is_out_of_memory(error):
            raise StudyError(
                f"{path} does not fit in the available memory. Allow more memory, list fewer "
                "columns under features, or use a file with fewer rows."
            ) from None
        is_denied = isinstance(error, PermissionError)
        hint = "Check its permissions." if is_denied else "Save or copy it again."
        raise StudyError(f"{path} cannot be read ({error}). {hint}") from None


def _select_reader(path: Path) -> type[TableReader]:
    if read_extract_metadata(path):
        return ExtractReader
    if path.is_dir() or path.suffix.lower() in PARQUET_SUFFIXES:
        return ParquetReader
    if path.suffix.lower() in STATISTICAL_PACKAGE_SUFFIXES:
        return StatisticalPackageReader
    uncompressed = path.with_suffix("") if path.suffix.lower() in DECOMPRESSORS else path
    if uncompressed.suffix.lower() == ".arff":
        return ArffReader
    return WorkbookReader if path.suffix.lower() in WORKBOOK_SUFFIXES else DelimitedReader


def _is_out_of_memory(error: BaseException) -> bool:
    return (
        isinstance(error, MemoryError)
        or getattr(error, "errno", None) == errno.ENOMEM
        # Arrow's error when the stack of a new thread exceeds the address space limit.
        or "Failed to launch worker thread" in str(error)
    )
