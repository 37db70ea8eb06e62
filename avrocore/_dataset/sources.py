"""Presents the data to be written, a pandas frame or any Arrow stream, as batches of rows."""

import json
from collections.abc import Container, Iterator, Mapping
from typing import Any, Protocol

import pyarrow as pa

from avrocore._columns.encoders import Rows
from avrocore._columns.frames import Frame, is_frame, unnamed_index_column
from avrocore._columns.kinds import check_extensions
from avrocore._columns.tables import SCHEMA_KEY
from avrocore._columns.validity import check_outline
from avrocore._dataset.digests import DIGEST_KEY
from avrocore._dataset.notes import COUNTED_MARK, still_true
from avrocore._model.types import Record, Type, fields_by_column
from avrocore.errors import AvroError, UsageError


class ColumnSource(Protocol):
    """The data of one write.

    Attributes:
        names: The names of its columns.
        is_in_memory: Whether it is a table or a pandas frame, and no stream.
    """

    names: list[str]
    is_in_memory: bool

    def arrow_schema(self, wanted: Container[str]) -> pa.Schema:
        """Return the Arrow schema of the `wanted` columns, to derive an Avro schema from."""

    def without_nulls(self) -> set[str]:
        """Return the columns that are known in advance to hold no null."""

    def close(self) -> None:
        """End a stream that was opened on the data. A reader of the caller's stays open."""

    def header_entries(self) -> dict[str, bytes]:
        """Return the header metadata of the Avro files that the data was read from."""

    def digest(self) -> bytes | None:
        """Return the digest of the listing that the data was read from, if it carries one."""

    def batches(self, root: Type, keys: Mapping[str, Type]) -> Iterator[Rows]:
        """Yield the rows in at least one batch, so that even an empty table's columns are checked.

        `root` is the type that the rows are written as. `keys` has the types of the partition
        columns, which become folders and not fields.
        """


def source_of(
    data: Any, root: Type | None, counted: Container[str] = (), ignore_extra: bool = False
) -> ColumnSource:
    """Wrap a pandas frame or Arrow data as a `ColumnSource`.

    Args:
        root: The type that the caller gave, if any.
        counted: The `timedelta64` columns of a frame that are written as counts of nanoseconds.
    """
    own = root.fields if isinstance(root, Record) else ()
    fields = {name for field in own for name in (field.name, *field.original_names)}
    if is_frame(data):
        return Frame(data, fields, counted)
    return _Stream(data, None if root is None else fields, ignore_extra)


class _Stream:
    def __init__(self, data: Any, fields: set[str] | None, ignore_extra: bool) -> None:
        self._data, self._reader = data, reader_of(data)
        self.is_in_memory = isinstance(data, pa.Table | pa.RecordBatch)
        schema = self._reader.schema
        for name in _range_indexes(schema):
            if fields is None or name in fields or not ignore_extra:
                raise UsageError(
                    f"the index {name!r} is only a range in the table's metadata, which sorting or "
                    "cutting has left as it was; write the frame itself, pass preserve_index=True "
                    "to from_pandas, or drop the index with replace_schema_metadata()"
                )
        self._left_out = [] if fields is None else list(_row_numbers(schema) - fields)
        self.names = schema.names

    def arrow_schema(self, wanted: Container[str]) -> pa.Schema:
        whole = self._reader.schema
        return pa.schema([field for field in whole if field.name in wanted], whole.metadata)

    def without_nulls(self) -> set[str]:
        if not self.is_in_memory or not self._data.schema.metadata:
            return set()
        check_outline(self._data)  # Counting nulls trusts the buffers.
        columns = zip(self._data.schema.names, self._data.columns, strict=True)
        return {name for name, column in columns if not column.null_count}

    def close(self) -> None:
        # An error's traceback would keep the stream open, and DuckDB runs no query beside it.
        if self._reader is not self._data:
            self._reader.close()

    def header_entries(self) -> dict[str, bytes]:
        entries = self._reader.schema.metadata or {}
        if SCHEMA_KEY not in entries:
            return {}
        entries.pop(DIGEST_KEY, None)
        carried = {key.decode("utf-8", "surrogateescape"): value for key, value in entries.items()}
        marked = {
            field.name for field in self._reader.schema if COUNTED_MARK in (field.metadata or {})
        }
        return still_true(carried, marked)

    def digest(self) -> bytes | None:
        return (self._reader.schema.metadata or {}).get(DIGEST_KEY)

    def batches(self, root: Type, keys: Mapping[str, Type]) -> Iterator[Rows]:
        schema, is_empty = self._reader.schema, True
        if b"ARROW:extension:name" in schema.serialize().to_pybytes():  # Quicker than the walk.
            self._check_extensions(root, keys)
        for batch in self._reader:
            is_empty = False
            yield self._rows(batch)
        if is_empty:
            yield self._rows(pa.record_batch([pa.nulls(0) for _ in schema], schema.names))

    def _check_extensions(self, root: Type, keys: Container[str]) -> None:
        written = (
            fields_by_column(root, set(self.names)) if isinstance(root, Record) else self.names
        )
        for field in (f for f in self._reader.schema if f.name in written or f.name in keys):
            try:
                check_extensions(field)
            except AvroError as error:
                raise error.within(f".{field.name}") from None

    def _rows(self, batch: pa.RecordBatch) -> Rows:
        check_outline(batch)
        if self._left_out:
            batch = batch.select(
                [i for i, name in enumerate(batch.schema.names) if name not in self._left_out]
            )
        return Rows(batch.to_struct_array(), {})


def _index_columns(schema: pa.Schema) -> list[Any]:
    """Return the index as pandas' metadata describes it: column names, or dicts for ranges."""
    try:
        return list(json.loads((schema.metadata or {})[b"pandas"])["index_columns"])
    except (LookupError, TypeError, ValueError):
        return []


def _range_indexes(schema: pa.Schema) -> dict[str, range]:
    """Return the named indexes that pandas stored only as ranges in the metadata."""
    return {
        str(one["name"]): range(one["start"], one["stop"], one["step"])
        for one in _index_columns(schema)
        if isinstance(one, dict) and one.get("name") is not None
        if str(one["name"]) not in schema.names
    }


def with_range_index(reader: pa.RecordBatchReader, count: int) -> pa.RecordBatchReader:
    """Add a column for each named pandas index that a Parquet file stores only as a range.

    `count` is the number of rows in the file.
    """
    if not (ranges := _range_indexes(schema := reader.schema)):
        return reader
    # pandas too ignores the range of a table that was cut after it was converted.
    indexes = {name: values for name, values in ranges.items() if len(values) == count}
    metadata = {key: value for key, value in schema.metadata.items() if key != b"pandas"}
    schema = pa.schema([*schema, *(pa.field(name, pa.int64()) for name in indexes)], metadata)

    def batches() -> Iterator[pa.RecordBatch]:
        start = 0
        for batch in reader:
            for name, values in indexes.items():
                batch = batch.append_column(
                    name, pa.array(values[start : start + len(batch)], pa.int64())
                )
            yield batch
            start += len(batch)

    return pa.RecordBatchReader.from_batches(schema, batches())


def _row_numbers(schema: pa.Schema) -> set[str]:
    """Return the column in which pandas stored an unnamed index of integers, if there is one."""
    name = unnamed_index_column(0)
    is_there = _index_columns(schema) == [name] and schema.names.count(name) == 1
    return {name} if is_there and pa.types.is_integer(schema.field(name).type) else set()


def reader_of(data: Any) -> pa.RecordBatchReader:
    if isinstance(data, pa.RecordBatchReader):
        return data
    if isinstance(data, pa.Table):
        return data.to_reader()
    if isinstance(data, pa.RecordBatch):
        return pa.RecordBatchReader.from_batches(data.schema, [data])
    if not hasattr(data, "__arrow_c_stream__"):
        raise UsageError(f"a {type(data).__name__} offers no Arrow stream (__arrow_c_stream__)")
    # polars would export a column of Python objects as their addresses.
    if type(data).__module__.startswith("polars.dataframe"):
        for name, dtype in data.schema.items():
            if dtype.is_object():
                raise UsageError(f"the column {name} holds Python objects; give it a type")
    try:
        return pa.RecordBatchReader.from_stream(data)
    except pa.ArrowInvalid as error:
        raise UsageError(f"the data is not standard Arrow: {error}") from None
