"""The reader for ARFF, the text format of Weka and OpenML."""

import csv
import io
import itertools
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import arff
import pyarrow as pa

from fitstudy.errors import StudyError
from fitstudy.study.data_options import DataOptions
from fitstudy.tables.file_format import FileFormat
from fitstudy.tables.readers import dialect
from fitstudy.tables.readers.base import TableReader
from fitstudy.tables.readers.decompression import ByteSource, check_expanded_size
from fitstudy.tables.readers.delimited import ENCODING_HINT, MAX_LINE_LENGTH
from fitstudy.tables.readers.text import normalize_text
from fitstudy.tables.readers.value_labels import Code, apply_labels, convert_to_text

BATCH_CELL_COUNT = 1_000_000
QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
VALUE = rf"""(?:{QUOTED}|[^\s,{{}}'"]++)"""
# The library's own pattern takes exponential time on an invalid list, so only valid ones reach it.
ATTRIBUTE = re.compile(
    rf"@attribute\s+(?P<name>{QUOTED}|[^\s{{]++)\s*(?:"
    rf"(?P<nominal>\{{\s*{VALUE}(?:\s*,\s*{VALUE})*+\s*\}})"
    r"|(?P<numeric>numeric|real|integer)(?:\s*[\[(].*)?|string"
    rf"|date(?:\s+(?P<date_format>{VALUE}))?)\s*(?:%.*)?",
    re.IGNORECASE,
)
# The fields of Java's date patterns that are translated. Others are left to the usual detection.
DATE_FIELDS = {"yyyy": "%Y", "MM": "%m", "dd": "%d", "HH": "%H", "mm": "%M", "ss": "%S"}
PROBLEMS = {
    arff.BadAttributeName: "the attribute's name is repeated",
    arff.BadDataFormat: "the number of values is not that of the attributes",
    arff.BadNominalValue: "a value is not among those that its attribute declares",
    arff.BadNumericalValue: "a numeric attribute has a value that is not a number",
}


class ArffReader(TableReader):
    """Parses the whole file on construction. Nominal attributes are categories."""

    def __init__(self, path: str, options: DataOptions, training_format: FileFormat | None) -> None:
        super().__init__(path, options, training_format)
        self._line_number = 0
        self._date_formats: list[str | None] = []  # of each attribute
        with (source := ByteSource(path)).open_stream() as stream:
            head = stream.read(dialect.ENCODING_SAMPLE_BYTES)
        training_encoding = training_format.encoding if training_format else None
        is_stated = options.encoding not in (None, training_encoding)
        self._encoding = (
            options.encoding if is_stated else dialect.detect_encoding(head, training_encoding)
        )
        if self._encoding is None:
            raise StudyError(f"{path} is not text, so it is no ARFF file. Save or copy it again.")
        try:
            with source.open_stream() as stream:
                self._parse_lines(self._iter_lines(io.TextIOWrapper(stream, self._encoding)))
        except UnicodeError:
            raise StudyError(f"{path} is not valid {self._encoding}. {ENCODING_HINT}") from None
        except StudyError:
            raise
        except (arff.ArffException, ValueError, csv.Error) as error:
            problem = PROBLEMS.get(type(error), "this is not valid ARFF, or the file ends early")
            raise self._create_error(problem) from None

    @property
    def file_format(self) -> FileFormat:
        return FileFormat(encoding=self._encoding)

    def read_columns(
        self, column_indices: list[int], text_indices: Collection[int]
    ) -> Iterator[pa.ChunkedArray]:
        for index in column_indices:
            column = self._columns[index]
            if date_format := self._date_formats[index]:
                column = _normalize_dates(column, date_format)
            elif isinstance(levels := self._types[index], list):
                self.mark_categorical(index, list(filter(None, levels)))
            is_text = index in text_indices
            yield convert_to_text(column, self.number_format.decimal) if is_text else column

    def _parse_lines(self, lines: Iterable[str]) -> None:
        content = arff.load(lines, return_type=arff.DENSE_GEN)
        self.header = [normalize_text(name) for name, _ in content["attributes"]]
        self._types = [attribute_type for _, attribute_type in content["attributes"]]
        types = [pa.float64() if each == "NUMERIC" else pa.large_string() for each in self._types]
        chunks: list[list[pa.Array]] = [[] for _ in types]
        file_size, expanded_size = Path(self.path).stat().st_size, 0
        batch_size = max(BATCH_CELL_COUNT // len(types), 1)
        for rows in itertools.batched(content["data"], batch_size, strict=False):
            for index, cells in enumerate(zip(*rows, strict=True)):
                chunks[index].append(pa.array(cells, types[index]))
                expanded_size += chunks[index][-1].nbytes
                check_expanded_size(self.path, file_size, expanded_size)  # rows may be sparse
        self._columns = list(map(pa.chunked_array, chunks, types, strict=True))

    def _iter_lines(self, stream: io.TextIOBase) -> Iterator[str]:
        """Yield the lines of `stream`, with the declarations in the form that the library reads."""
        while line := stream.readline(MAX_LINE_LENGTH + 1):
            self._line_number += 1
            if len(line) > MAX_LINE_LENGTH:
                raise self._create_error(f"the line has over {MAX_LINE_LENGTH:,} characters")
            line = line.removeprefix("\ufeff").strip()
            keyword = line[:10].lower()
            if keyword == "@attribute":
                yield self._rewrite_attribute(line)
            else:
                yield "@relation table" if keyword.startswith("@relation") else line

    def _rewrite_attribute(self, line: str) -> str:
        """The library truncates the values of `integer`, and rejects `date`."""
        if not (match := ATTRIBUTE.fullmatch(line)):
            raise self._create_error(
                "expected a name, then numeric, string, date or a list such as {a, 'b c'}"
            )
        self._date_formats.append(match["date_format"])
        attribute_type = match["nominal"] or ("numeric" if match["numeric"] else "string")
        return f"@attribute {match['name']} {attribute_type}"

    def _create_error(self, problem: str) -> StudyError:
        return StudyError(f"{self.path}, line {self._line_number}: {problem}. Correct the file.")


def _normalize_dates(column: pa.ChunkedArray, java_format: str) -> pa.ChunkedArray:
    """Return the cells that match `java_format` as ISO 8601, and the others unchanged."""
    pattern = re.sub(r"\\?['\"]", "", java_format)
    fields = {match[0] for match in re.finditer(r"([a-zA-SU-Z])\1*", pattern)}
    if "yyyy" not in fields or not fields <= DATE_FIELDS.keys():
        return column
    pattern = re.sub("|".join(DATE_FIELDS), lambda match: DATE_FIELDS[match[0]], pattern)
    dates: dict[Code, str] = {}
    for text in column.unique().drop_null().to_pylist():
        with suppress(ValueError, re.PatternError):
            dates[text] = str(datetime.strptime(text, pattern)).removesuffix(" 00:00:00")
    return apply_labels(column, dates)
