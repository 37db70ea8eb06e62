"""Converts a pandas DataFrame to columns for writing.

Python objects are kept as they are, because pyarrow would guess a type for them and change them.
"""

import math
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from typing import Any

import pyarrow as pa

from avrocore._columns.encoders import Rows
from avrocore._columns.inference import inferred_array, type_of_objects
from avrocore._columns.remembered import Remembered
from avrocore._columns.tables import SCHEMA_KEY
from avrocore._model.types import Record, Type, fields_by_column, takes_null
from avrocore.errors import AvroError, EncodeError

_ROWS_WITH_OBJECTS = 16_384  # The rows in a batch with Python objects, whose size is unknown.


def is_frame(data: Any) -> bool:
    return any(
        cls.__name__ == "DataFrame" and cls.__module__.partition(".")[0] == "pandas"
        for cls in type(data).__mro__
    )


def unnamed_index_column(level: int) -> str:
    """Return the column name that pandas and pyarrow give to an unnamed level of the index."""
    return f"__index_level_{level}__"


def index_columns(frame: Any, fields: Container[str] = ()) -> dict[int, str]:
    """Map each level of the index to the name of the column that it is written as.

    A single unnamed integer index only numbers the rows, so it is left out unless `fields`, the
    schema's field names, has its name.
    """
    index = frame.index
    names = [
        unnamed_index_column(n) if one is None else str(one) for n, one in enumerate(index.names)
    ]
    is_numbering = list(index.names) == [None] and index.inferred_type in ("integer", "empty")
    return {} if is_numbering and names[0] not in fields else dict(enumerate(names))


class Frame:
    """A DataFrame as a `ColumnSource`: its own columns, followed by those of its index.

    Args:
        fields: The field names of the given schema, which may ask for an unnamed index.
        counted: The names of the `timedelta64` columns to write as a `long` of nanoseconds.
    """

    is_in_memory = True

    def __init__(
        self, frame: Any, fields: Container[str] = (), counted: Container[str] = ()
    ) -> None:
        self._length, self._remembered = len(frame), frame.attrs.get(SCHEMA_KEY.decode())
        self.columns = [
            (str(name), _dense(frame.iloc[:, i])) for i, name in enumerate(frame.columns)
        ]
        for level, name in index_columns(frame, fields).items():
            values = frame.index.get_level_values(level).to_series(index=frame.index)
            twins = [column for other, column in self.columns if other == name]
            if not twins:
                self.columns.append((name, values))
            elif not twins[0].equals(values):
                raise EncodeError(f"the index and a column are both named {name!r}; rename one")
        self.columns = [
            (name, _counted(name, column) if name in counted else column)
            for name, column in self.columns
        ]
        self.names = [name for name, _ in self.columns]

    def close(self) -> None:
        """Do nothing, since a frame is no stream."""

    def header_entries(self) -> dict[str, bytes]:
        return {}

    def digest(self) -> bytes | None:
        return getattr(self._remembered, "digest", None)

    def without_nulls(self) -> set[str]:
        return set()

    def arrow_schema(self, wanted: Container[str]) -> pa.Schema:
        """Return the Arrow schema of the `wanted` columns.

        A column that still fits the Avro type it was read with gets the Arrow type for that.
        """
        remembered = Remembered(self._remembered)
        fields = []
        for name, column in (pair for pair in self.columns if pair[0] in wanted):
            try:
                fields.append(_field(name, column, remembered))
            except AvroError as error:
                raise error.within(f".{name}") from None
        return pa.schema(fields, remembered.metadata())

    def batches(self, root: Type, keys: Mapping[str, Type]) -> Iterator[Rows]:
        own = fields_by_column(root, set(self.names)) if isinstance(root, Record) else {}
        fields = {name: field.type for name, field in own.items()}
        names, arrays, objects = self.names, [], {}
        for index, (name, column) in enumerate(self.columns):
            expected = keys.get(name) or (fields.get(name) if isinstance(root, Record) else root)
            if expected is None:  # A column with no field is refused or ignored, never read.
                arrays.append(pa.nulls(self._length))
            elif _holds_objects(column):
                arrays.append(pa.nulls(self._length))
                objects[index] = column, takes_null(expected)
            else:
                is_real = column.dtype.kind == "f" and not hasattr(column.array, "__arrow_array__")
                nan_is_null = takes_null(expected) or not is_real
                arrays.append(_array(name, column, nan_is_null))
        table = (
            pa.table(arrays, names) if arrays else pa.table({"": pa.nulls(self._length)}).select([])
        )
        start = 0
        for batch in table.to_batches(_ROWS_WITH_OBJECTS if objects else None) or [_no_rows(table)]:
            end = start + len(batch)
            cells = {
                i: _cells(column.iloc[start:end], nulls) for i, (column, nulls) in objects.items()
            }
            yield Rows(batch.to_struct_array(), cells)
            start = end


def _dense(column: Any) -> Any:
    return column.sparse.to_dense() if hasattr(column.dtype, "fill_value") else column


def _no_rows(table: pa.Table) -> pa.RecordBatch:
    return pa.record_batch([pa.nulls(0, type) for type in table.schema.types], table.schema)


def _holds_objects(column: Any) -> bool:
    """Return whether the column must be encoded from Python objects, not from an Arrow array.

    Besides the `object` dtype, that covers complex numbers, which pyarrow has no type for, and
    categories other than strings, among which pyarrow would take NaN for null.
    """
    dtype = column.dtype
    if hasattr(dtype, "categories"):
        return bool(dtype.categories.inferred_type != "string")
    if hasattr(column.array, "__arrow_array__"):
        return False
    return bool(dtype.kind in "Oc")


def _cells(column: Any, nan_is_null: bool) -> list[Any]:
    if hasattr(
        column.dtype, "categories"
    ):  # If a value is missing, pandas would convert integer categories through floats.
        codes = column.cat.codes.to_numpy()
        values = codes.astype(object)
        values[codes < 0] = math.nan
        values[codes >= 0] = column.cat.categories.take(codes[codes >= 0]).astype(object).to_numpy()
    else:
        values = column.astype(object).to_numpy(copy=True)
    if nan_is_null:
        values[column.isna().to_numpy()] = None
    return list(values.tolist())


def _array(name: str, column: Any, nan_is_null: bool) -> pa.Array:
    try:
        return _plain_array(column, nan_is_null)
    except AvroError as error:
        raise error.within(f".{name}") from None


def _plain_array(column: Any, nan_is_null: bool) -> pa.Array:
    return inferred_array(column if nan_is_null else column.to_numpy(), nan_is_null=nan_is_null)


def _counted(name: str, column: Any) -> Any:
    import pandas as pd

    if column.dtype.kind != "m":
        return column
    try:
        counts = pa.array(column).cast(pa.duration("ns")).cast(pa.int64())
    except pa.ArrowInvalid:
        cause = "a timedelta beyond 292 years is no long of nanoseconds; pass a schema"
        raise EncodeError(cause).within(f".{name}") from None
    return pd.Series(pd.arrays.ArrowExtensionArray(counts))


def _field(name: str, column: Any, remembered: Remembered) -> pa.Field:
    """Return a column's Arrow field: the one it was read as if it still fits, or a new one."""
    before, is_real = remembered.columns(name), column.dtype.kind == "f"
    array, cells = None, None
    if column.dtype == object:
        cells = _cells(column, True)
    else:
        array = _plain_array(column if before else column.iloc[:0], not is_real)
    for as_read in before:
        with suppress(AvroError):
            type = array.type if array is not None else type_of_objects(cells or [], as_read.type)
            if remembered.holds(as_read, type, array, cells):
                is_nullable = as_read.nullable or (not is_real and bool(column.isna().any()))
                return as_read.with_nullable(is_nullable)
    remembered.forget(name)
    if array is not None:
        return pa.field(name, array.type)
    for as_read in before:  # A map stays one, even with other values.
        with suppress(AvroError):
            return pa.field(name, type_of_objects(cells or [], as_read.type))
    return pa.field(name, type_of_objects(cells or []))
