"""The data that a table is written from, in batches of rows."""

import json
import re
from collections.abc import Container, Iterator, Mapping
from typing import Any, Protocol

import pyarrow as pa

from avrocore._columns.encoders import Rows
from avrocore._columns.frames import Frame, is_frame
from avrocore._columns.tables import SCHEMA_KEY
from avrocore._columns.validity import check_outline
from avrocore._model.types import Record, Type
from avrocore.errors import UsageError


class Source(Protocol):
    names: list[str]

    def arrow_schema(self, wanted: Container[str]) -> pa.Schema:
        """What a schema for those columns is derived from."""

    def without_nulls(self) -> set[str]:
        """The columns that are known in advance to hold no null."""

    def header_entries(self) -> dict[str, bytes]:
        """The metadata of the files that the data was read from."""

    def batches(self, root: Type, keys: Mapping[str, Type]) -> Iterator[Rows]:
        """At least one, so that even a table with no rows is checked against the schema.

        `keys` has the types of the columns that become folders, and so are no fields.
        """


def source_of(data: Any, root: Type | None) -> Source:
    """`root` is the type that the caller gave, if any."""
    fields = {field.name for field in root.fields} if isinstance(root, Record) else set()
    return (
        Frame(data, fields) if is_frame(data) else _Stream(data, None if root is None else fields)
    )


class _Stream:
    def __init__(self, data: Any, fields: set[str] | None) -> None:
        self._data, self._reader = data, _reader_of(data)
        # A given schema need not have a field for an index that pandas stored without a name.
        unnamed = set() if fields is None else _unnamed_index(self._reader.schema) - fields
        self._left_out = list(unnamed)
        self.names = self._reader.schema.names

    def arrow_schema(self, wanted: Container[str]) -> pa.Schema:
        whole = self._reader.schema
        return pa.schema([field for field in whole if field.name in wanted], whole.metadata)

    def without_nulls(self) -> set[str]:
        if not isinstance(self._data, pa.Table | pa.RecordBatch) or not self._data.schema.metadata:
            return set()
        check_outline(self._data)  # Counting nulls trusts the buffers.
        columns = zip(self._data.schema.names, self._data.columns, strict=True)
        return {name for name, column in columns if not column.null_count}

    def header_entries(self) -> dict[str, bytes]:
        entries = self._reader.schema.metadata or {}
        if SCHEMA_KEY not in entries:
            return {}
        return {key.decode("utf-8", "surrogateescape"): value for key, value in entries.items()}

    def batches(self, root: Type, keys: Mapping[str, Type]) -> Iterator[Rows]:
        is_empty = True
        for batch in self._reader:
            is_empty = False
            yield self._rows(batch)
        if is_empty:
            schema = self._reader.schema
            yield self._rows(pa.record_batch([pa.nulls(0) for _ in schema], schema.names))

    def _rows(self, batch: pa.RecordBatch) -> Rows:
        check_outline(batch)
        if self._left_out:
            batch = batch.select(
                [i for i, name in enumerate(batch.schema.names) if name not in self._left_out]
            )
        return Rows(batch.to_struct_array(), {})


def _index_columns(schema: pa.Schema) -> list[Any]:
    """pandas' index, as it describes it in a table: names of columns, or dicts for ranges."""
    try:
        return list(json.loads((schema.metadata or {})[b"pandas"])["index_columns"])
    except (LookupError, TypeError, ValueError):
        return []


def with_range_index(reader: pa.RecordBatchReader, count: int) -> pa.RecordBatchReader:
    """Adds a column for a named index that pandas stored only as a range."""
    schema, indexes = reader.schema, {}
    for index in _index_columns(schema):
        if isinstance(index, dict) and index.get("name") is not None:
            name, values = str(index["name"]), range(index["start"], index["stop"], index["step"])
            # pandas too ignores the range of a table that was cut after it was converted.
            if len(values) == count and name not in schema.names:
                indexes[name] = values
                schema = schema.append(pa.field(name, pa.int64()))

    def batches() -> Iterator[pa.RecordBatch]:
        start = 0
        for batch in reader:
            for name, values in indexes.items():
                batch = batch.append_column(
                    name, pa.array(values[start : start + len(batch)], pa.int64())
                )
            yield batch
            start += len(batch)

    return pa.RecordBatchReader.from_batches(schema, batches()) if indexes else reader


def _unnamed_index(schema: pa.Schema) -> set[str]:
    names = [name for name in _index_columns(schema) if isinstance(name, str)]
    return {name for name in names if re.fullmatch(r"__index_level_\d+__", name)}


def _reader_of(data: Any) -> pa.RecordBatchReader:
    if isinstance(data, pa.RecordBatchReader):
        return data
    if isinstance(data, pa.Table):
        return with_range_index(data.to_reader(), len(data))
    if isinstance(data, pa.RecordBatch):
        return with_range_index(pa.RecordBatchReader.from_batches(data.schema, [data]), len(data))
    if not hasattr(data, "__arrow_c_stream__"):
        raise UsageError(f"a {type(data).__name__} offers no Arrow stream (__arrow_c_stream__)")
    if type(data).__module__.startswith("polars.dataframe"):  # It would export their addresses.
        for name, dtype in data.schema.items():
            if dtype.is_object():
                raise UsageError(f"the column {name} holds Python objects; give it a type")
    try:
        return pa.RecordBatchReader.from_stream(data)
    except pa.ArrowInvalid as error:
        raise UsageError(f"the data is not standard Arrow: {error}") from None
