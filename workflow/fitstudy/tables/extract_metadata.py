"""The first line of an extract: the CSV file in which an archive stores the cells a study uses.

Planning a run imports this module, so it imports no table library.
"""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, NonNegativeFloat, NonNegativeInt, ValidationError

from fitstudy.errors import StudyError
from fitstudy.tables.file_format import FileFormat

SIGNATURE = b"# fitstudy extract "


class ExtractMetadata(BaseModel):
    """What a study needs to know about the original file. The stored field names must not change.

    Attributes
    ----------
    file_format
        The format of the original, by which `predict` reads new files.
    decimal, is_decimal_certain
        The `NumberFormat` of the cells that are stored as text.
    numeric_columns
        The zero-based indices, not counting the row number, of the columns that are stored as
        float64 values with a decimal point. The other columns hold their original text.
    categorical_columns
        The indices, counted likewise, of the original's `TableReader.categorical_indices`.
    filtered_out, without_target, zero_weight
        The number of rows of the original that the study dropped for each reason.
    table_megabytes, column_count
        The size estimate for the original, which determines the number of shards.
    """

    file_format: FileFormat
    decimal: Literal[".", ","]
    is_decimal_certain: bool
    numeric_columns: tuple[int, ...]
    categorical_columns: tuple[int, ...] = ()
    filtered_out: NonNegativeInt
    without_target: NonNegativeInt
    zero_weight: NonNegativeInt = 0
    table_megabytes: NonNegativeFloat
    column_count: NonNegativeInt = 0  # 0 if it is unknown

    def format_line(self) -> bytes:
        """Return the first line of the extract, with its line break."""
        return SIGNATURE + self.model_dump_json().encode() + b"\n"


def read_extract_metadata(path: Path) -> ExtractMetadata | None:
    """Return the metadata in the first line of `path`, or None if `path` is not an extract."""
    if not path.is_file():
        return None
    with path.open("rb") as stream:
        if stream.read(len(SIGNATURE)) != SIGNATURE:
            return None
        try:
            return ExtractMetadata.model_validate_json(stream.readline())
        except ValidationError:
            raise StudyError(
                f"{path}, line 1: the metadata of this extract is invalid. "
                "Unpack the file from its archive again."
            ) from None
