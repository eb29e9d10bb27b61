"""The reader for Parquet files and partitioned Parquet directories."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fitstudy.errors import StudyError
from fitstudy.study.data_options import DataOptions
from fitstudy.tables.file_format import FileFormat
from fitstudy.tables.readers.arrow_columns import convert_arrow_column, normalize_type
from fitstudy.tables.readers.base import TableReader
from fitstudy.tables.readers.decompression import check_expanded_size
from fitstudy.tables.readers.text import normalize_text
from fitstudy.tables.table_files import list_table_files

HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
BATCH_CELL_COUNT = 4_000_000  # opening a file takes time in proportion to its column count
OFFSET_BYTES = 8  # per cell of a large_string column


class Partition(NamedTuple):
    """One file of a table."""

    path: Path
    metadata: pq.FileMetaData
    schema: pa.Schema
    names: set[str]  # of `schema`
    keys: dict[str, str | None]  # from the `key=value` directories above the file
    stored_sizes: dict[str, int]  # of each column's decompressed pages, in bytes
    dictionary_names: set[str]  # the text columns that are stored as dictionaries


class ParquetReader(TableReader):
    """Reads a few columns at a time, so that the table is never in memory twice."""

    def __init__(self, path: str, options: DataOptions, training_format: FileFormat | None) -> None:
        super().__init__(path, options, training_format)
        if (Path(path) / "_delta_log").is_dir():
            raise StudyError(
                f"{path} is a Delta Lake table, whose files may include deleted rows. "
                "Export it as Parquet."
            )
        self._partitions = [_open_partition(file, Path(path)) for file in list_table_files(path)]
        self._file_size = sum(partition.path.stat().st_size for partition in self._partitions)
        self._fields = self._merge_fields()
        self.header = [normalize_text(field.name) for field in self._fields]

    def find_unreadable_reason(self, column_index: int) -> str | None:
        field = self._fields[column_index]
        if pa.types.is_nested(field.type) or isinstance(field.type, pa.BaseExtensionType):
            return f"it holds values of the type {field.type}"
        if field.type == pa.large_binary() or pa.types.is_fixed_size_binary(field.type):
            # Some writers store text without marking it as such.
            self._check_size(self._estimate_size(field))
            try:
                for chunk in self._read_chunks([field])[0]:
                    is_encoded = pa.types.is_dictionary(chunk.type)
                    (chunk.dictionary if is_encoded else chunk).cast(pa.large_string())
            except pa.ArrowInvalid:
                return "it holds binary data"
        return None

    def read_columns(
        self, column_indices: list[int], text_indices: Collection[int]
    ) -> Iterator[pa.ChunkedArray]:
        expanded_size = sum(self._estimate_size(self._fields[index]) for index in column_indices)
        self._check_size(expanded_size)
        for index in column_indices:
            self.require_readable_column(index)
        fields = [self._fields[index] for index in column_indices]
        for index, field, chunks in zip(
            column_indices, fields, self._iter_chunks(fields), strict=True
        ):
            expanded_size += sum(map(_measure_decoded_text, chunks))
            self._check_size(expanded_size)
            column = pa.chunked_array(
                [chunk if chunk.type == field.type else chunk.cast(field.type) for chunk in chunks],
                field.type,
            )
            chunks.clear()
            yield convert_arrow_column(column, self.number_format.decimal, index in text_indices)

    def _merge_fields(self) -> list[pa.Field]:
        """Return the columns of all files, followed by the partition keys as text columns."""
        schemas = [partition.schema for partition in self._partitions]
        schema = schemas[0]
        if len(schemas) > 1:
            try:
                schema = pa.unify_schemas(schemas, promote_options="permissive")
            except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
                raise StudyError(
                    f"{self.path}: the files have incompatible columns ({error}). "
                    "Write them with one schema."
                ) from None
        keys = dict.fromkeys(key for partition in self._partitions for key in partition.keys)
        return [
            *schema,
            *(pa.field(key, pa.large_string()) for key in keys if key not in schema.names),
        ]

    def _estimate_size(self, field: pa.Field) -> int:
        """Return the decoded size of a column in bytes, apart from its dictionary-encoded text."""
        is_fixed = pa.types.is_primitive(field.type) or pa.types.is_decimal(field.type)
        is_fixed = is_fixed and not pa.types.is_null(field.type)
        is_fixed |= pa.types.is_fixed_size_binary(field.type)
        cell_size = max(field.type.bit_width // 8, 1) if is_fixed else OFFSET_BYTES
        return sum(
            max(partition.metadata.num_rows * cell_size, partition.stored_sizes.get(field.name, 0))
            for partition in self._partitions
        )

    def _check_size(self, expanded_size: int) -> None:
        check_expanded_size(self.path, self._file_size, expanded_size)

    def _iter_chunks(self, fields: Sequence[pa.Field]) -> Iterator[list[pa.Array]]:
        """Yield the items of `_read_chunks(fields)`, which are read in batches."""
        row_count = sum(partition.metadata.num_rows for partition in self._partitions)
        batch_size = max(BATCH_CELL_COUNT // max(row_count, 1), 1)
        for batch in itertools.batched(fields, batch_size, strict=False):
            yield from self._read_chunks(batch)

    def _read_chunks(self, fields: Sequence[pa.Field]) -> list[list[pa.Array]]:
        """Return each column in its stored types, with dictionaries not yet decoded."""
        columns: list[list[pa.Array]] = [[] for _ in fields]
        for partition in self._partitions:
            row_count = partition.metadata.num_rows
            names = [field.name for field in fields if field.name in partition.names]
            encoded = [name for name in names if name in partition.dictionary_names]
            with pq.ParquetFile(
                partition.path, metadata=partition.metadata, read_dictionary=encoded
            ) as file:
                table = file.read(names)
            for field, chunks in zip(fields, columns, strict=True):
                if field.name in partition.names:
                    chunks += table[field.name].chunks
                elif (value := partition.keys.get(field.name)) is not None:
                    chunks.append(pa.repeat(pa.scalar(value, pa.large_string()), row_count))
                else:
                    chunks.append(pa.nulls(row_count, field.type))
        return columns


def _open_partition(path: Path, root: Path) -> Partition:
    try:
        with pq.ParquetFile(path) as file:
            metadata, schema = file.metadata, file.schema_arrow
    except pa.ArrowInvalid:
        if path == root:
            raise
        raise StudyError(
            f"{path} is not a Parquet file, and the directory {root} is read as one Parquet "
            "table. Move the file, or give the path of a single table."
        ) from None
    fields = [field.with_type(normalize_type(field.type)) for field in schema]
    pairs = (name.split("=", 1) for name in path.relative_to(root).parts[:-1] if "=" in name)
    keys = {unquote(key): None if value == HIVE_NULL else unquote(value) for key, value in pairs}
    stored_sizes: dict[str, int] = {}
    encoded_names, delta_names = set(), set()
    for row_group in map(metadata.row_group, range(metadata.num_row_groups)):
        for chunk in map(row_group.column, range(metadata.num_columns)):
            name = chunk.path_in_schema
            stored_sizes[name] = stored_sizes.get(name, 0) + chunk.total_uncompressed_size
            if chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page:
                encoded_names.add(name)
            # Arrow cannot read delta-encoded pages into a dictionary.
            if any(encoding.startswith("DELTA") for encoding in chunk.encodings):
                delta_names.add(name)
    dictionary_names = encoded_names - delta_names
    return Partition(
        path, metadata, pa.schema(fields), set(schema.names), keys, stored_sizes, dictionary_names
    )


def _measure_decoded_text(chunk: pa.Array) -> int:
    """Return the bytes of text that decoding `chunk` allocates if it is a dictionary, else 0."""
    if not pa.types.is_dictionary(chunk.type):
        return 0
    lengths = pc.binary_length(chunk.dictionary).take(chunk.indices)
    return pc.sum(lengths, min_count=0).as_py()
