"""The text conventions of a table file, which are stored with the models fitted to it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FileFormat:
    """How a table was written. A field is None where it does not apply to the file's format.

    Attributes
    ----------
    encoding
        The name of a Python codec.
    separator
        The character between cells. A space stands for any run of whitespace.
    decimal
        The decimal mark, or None if neither the file nor `data.decimal` determined it.
    first_row
        The `data.first_row` with which the file was read.
    cell_count
        The number of cells in a row of a file without a header, whose columns are matched by index.
    """

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    first_row: int | None = None
    cell_count: int | None = None
