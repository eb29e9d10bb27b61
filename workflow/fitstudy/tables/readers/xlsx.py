"""Rewriting a sheet of an XLSX file where calamine would misread it or exhaust the memory.

calamine returns an empty cell for a formula without a cached value, and allocates the whole
rectangle around a sheet's cells, which one stray cell can enlarge to billions of cells.
"""

import io
import itertools
import posixpath
import re
import string
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from fitstudy.tables.readers.decompression import check_expanded_size

UNCACHED_PREFIX = "#UNCACHED!"  # followed by the cell's reference, in place of its value
MAX_GAP = 2  # the number of consecutive empty rows or columns that compaction keeps
MAX_EMPTY_CELL_COUNT = 100_000  # Below this many, a sheet is not worth compacting.
CELL_BYTES = 32  # calamine's memory per cell of the rectangle

COLUMN_REFERENCE = re.compile(rb' r="([A-Z]{1,3})\d')
ROW_REFERENCE = re.compile(rb' r="[A-Z]{1,3}(\d{1,7})"')
# The start tag of a cell that has content.
FILLED_CELL = re.compile(rb'(<(?:\w+:)?c(?: [^<>]*?)? r=")([A-Z]{1,3})(\d{1,7})(?="[^<>]*(?<!/)>)')
FORMULA_TAG = re.compile(rb"[<:]f[ />]")
FORMULA_CELL = re.compile(
    rb"<(?P<prefix>(?:\w+:)?)c(?P<attributes>(?: [^<>]*)?)(?<!/)>\s*"
    rb"<(?P=prefix)f\b[^<>]*(?:/>|(?<!/)>[^<]*</(?P=prefix)f>)\s*"
    rb"(?:<(?P=prefix)v\s*/>|<(?P=prefix)v>(?P<value>[^<]*)</(?P=prefix)v>)?\s*</(?P=prefix)c>"
)


class RewrittenSheet(NamedTuple):
    """A workbook that holds one rewritten sheet.

    `row_indices` and `column_indices` give the original 0-based index of each row and column of
    that sheet, or are None if no cell was moved.
    """

    workbook: io.BytesIO
    row_indices: list[int] | None
    column_indices: list[int] | None


def prepare_sheet(path: str, sheet_name: str) -> RewrittenSheet | None:
    """Mark the uncached formulas of a sheet and close its large gaps. None if it has neither."""
    with zipfile.ZipFile(path) as archive:
        workbook_part, sheet_parts = _find_parts(archive)
        original = archive.read(sheet_parts[sheet_name])
        needs_calculation = re.search(rb'fullCalcOnLoad="(1|true)"', archive.read(workbook_part))
        xml = _mark_uncached_formulas(original, needs_calculation is not None)
        row_indices = column_indices = None
        if _is_sparse(xml):
            xml, row_indices, column_indices = _remove_gaps(xml, path)
        if xml == original:
            return None
        workbook = io.BytesIO()
        with zipfile.ZipFile(workbook, "w") as copy:
            copy.writestr(sheet_parts[sheet_name], xml)
            for name in set(archive.namelist()) - set(sheet_parts.values()):
                if name.endswith((".xml", ".rels")):
                    copy.writestr(name, archive.read(name))
    workbook.seek(0)
    return RewrittenSheet(workbook, row_indices, column_indices)


def _find_parts(archive: zipfile.ZipFile) -> tuple[str, dict[str, str]]:
    """Return the member name of the workbook, and that of each sheet by the sheet's name."""
    # Part names are case-insensitive, and some writers use backslashes.
    members = {name.replace("\\", "/").lower(): name for name in archive.namelist()}

    def parse_part(name: str) -> ElementTree.Element:
        return ElementTree.fromstring(archive.read(members[name]))

    def resolve_target(directory: str, relationship: ElementTree.Element) -> str:
        target = posixpath.join("/", directory, relationship.attrib["Target"])
        return posixpath.normpath(target).lstrip("/").lower()

    workbook_name = "xl/workbook.xml"
    if workbook_name not in members:
        roots = {r.attrib["Type"].rpartition("/")[2]: r for r in parse_part("_rels/.rels")}
        workbook_name = resolve_target("", roots["officeDocument"])
    directory, file_name = posixpath.split(workbook_name)
    relationships = parse_part(posixpath.join(directory, "_rels", f"{file_name}.rels"))
    targets = {item.attrib["Id"]: resolve_target(directory, item) for item in relationships}
    return members[workbook_name], {
        sheet.attrib["name"]: members[targets[value]]
        for sheet in parse_part(workbook_name).iterfind(".//{*}sheet")
        for key, value in sheet.attrib.items()
        if key.endswith("}id") and targets.get(value) in members
    }


def _mark_uncached_formulas(xml: bytes, needs_calculation: bool) -> bytes:
    """Replace each formula that has no cached value by `UNCACHED_PREFIX` and its reference."""
    if not FORMULA_TAG.search(xml):
        return xml
    # XlsxWriter stores 0 for every formula, and flags the workbook for calculation on loading.
    has_placeholders = needs_calculation and all(
        cell["value"] in (None, b"", b"0") for cell in FORMULA_CELL.finditer(xml)
    )

    def mark_cell(cell: re.Match[bytes]) -> bytes:
        is_empty_text = b't="str"' in cell["attributes"] and not cell["value"]
        if is_empty_text or (cell["value"] and not has_placeholders):
            return cell[0]
        reference = re.search(rb' r="(\w+)"', cell["attributes"])
        attribute, name = (reference[0], reference[1]) if reference else (b"", b"")
        text = UNCACHED_PREFIX.encode() + name
        marked = b'<c%b t="inlineStr"><is><t>%b</t></is></c>' % (attribute, text)
        return re.sub(rb"</?", rb"\g<0>" + cell["prefix"], marked)

    return FORMULA_CELL.sub(mark_cell, xml)


def _is_sparse(xml: bytes) -> bool:
    """Return whether empty cells make up most of the rectangle around the cells of the sheet."""
    columns = COLUMN_REFERENCE.findall(xml)
    if not columns:
        return False
    # Rows are stored in ascending order.
    last_row = ROW_REFERENCE.search(xml, xml.rfind(b' r="' + columns[-1]))
    row_count = int(last_row[1]) if last_row else 0
    column_count = max(map(_parse_column_letters, set(columns))) + 1
    return row_count * column_count > 1.5 * len(columns) + MAX_EMPTY_CELL_COUNT


def _remove_gaps(xml: bytes, path: str) -> tuple[bytes, list[int], list[int]]:
    """Return `xml` with gaps shortened to `MAX_GAP`, and the remaining rows and columns."""
    used_letters, used_numbers = set(), set()
    for cell in FILLED_CELL.finditer(xml):
        used_letters.add(cell[2])
        used_numbers.add(cell[3])
    rows = _list_kept_indices(int(number) - 1 for number in used_numbers)
    columns = _list_kept_indices(map(_parse_column_letters, used_letters))
    check_expanded_size(path, Path(path).stat().st_size, len(rows) * len(columns) * CELL_BYTES)
    new_numbers = {b"%d" % (old + 1): b"%d" % (new + 1) for new, old in enumerate(rows)}
    new_letters = {
        _format_column_letters(old): _format_column_letters(new) for new, old in enumerate(columns)
    }
    xml = FILLED_CELL.sub(lambda cell: cell[1] + new_letters[cell[2]] + new_numbers[cell[3]], xml)
    return re.sub(rb"<(?:\w+:)?dimension [^<>]*/>", b"", xml, count=1), rows, columns


def _list_kept_indices(used_indices: Iterable[int]) -> list[int]:
    """Return `used_indices` in ascending order, each after up to `MAX_GAP` unused ones."""
    return [
        kept
        for previous, index in itertools.pairwise([-1, *sorted(used_indices)])
        for kept in range(max(previous + 1, index - MAX_GAP), index + 1)
    ]


def _parse_column_letters(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number - 1


def _format_column_letters(index: int) -> bytes:
    leading = _format_column_letters(index // 26 - 1) if index >= 26 else b""
    return leading + string.ascii_uppercase[index % 26].encode()
