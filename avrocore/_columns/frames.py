"""A pandas DataFrame as columns. pyarrow would guess a type for Python objects, and change them."""

import math
from collections.abc import Container, Iterator, Mapping
from typing import Any

import pyarrow as pa

from avrocore._columns.encoders import Rows
from avrocore._model.types import Record, Type, takes_null
from avrocore.errors import EncodeError

_ROWS_WITH_OBJECTS = 16_384  # Their size is unknown, so so many make a batch.


def is_frame(data: Any) -> bool:
    return any(
        cls.__name__ == "DataFrame" and cls.__module__.partition(".")[0] == "pandas"
        for cls in type(data).__mro__
    )


def unnamed_index_column(level: int) -> str:
    """What pandas and pyarrow call it."""
    return f"__index_level_{level}__"


class Frame:
    """The frame's columns, and after them each level of its index that has a name.

    A level with no name is a column only if `fields` asks for it.
    """

    def __init__(self, frame: Any, fields: Container[str] = ()) -> None:
        self._length = len(frame)
        self.columns = [
            (str(name), _dense(frame.iloc[:, i])) for i, name in enumerate(frame.columns)
        ]
        for level, label in enumerate(frame.index.names):
            name = unnamed_index_column(level) if label is None else str(label)
            if label is None and name not in fields:
                continue
            values = frame.index.get_level_values(level).to_series(index=frame.index)
            twins = [column for other, column in self.columns if other == name]
            if not twins:
                self.columns.append((name, values))
            elif not twins[0].equals(values):
                raise EncodeError(f"the index and a column are both named {name!r}; rename one")
        self.names = [name for name, _ in self.columns]

    def header_entries(self) -> dict[str, bytes]:
        return {}

    def without_nulls(self) -> set[str]:
        return set()

    def arrow_schema(self, wanted: Container[str]) -> pa.Schema:
        columns = [(name, column) for name, column in self.columns if name in wanted]
        return pa.schema([(name, _arrow_type(name, column)) for name, column in columns])

    def batches(self, root: Type, keys: Mapping[str, Type]) -> Iterator[Rows]:
        fields = (
            {field.name: field.type for field in root.fields} if isinstance(root, Record) else {}
        )
        names, arrays, objects = self.names, [], {}
        for index, (name, column) in enumerate(self.columns):
            expected = keys.get(name) or (fields.get(name) if isinstance(root, Record) else root)
            if expected is None:  # It is refused or ignored, whatever it holds.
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
    """Also true where pyarrow has no type, or would take a category's NaN for null."""
    dtype = column.dtype
    if hasattr(dtype, "categories"):
        return bool(dtype.categories.inferred_type != "string")
    if hasattr(column.array, "__arrow_array__"):
        return False
    return bool(dtype.kind in "Oc")


def _cells(column: Any, nan_is_null: bool) -> list[Any]:
    if hasattr(
        column.dtype, "categories"
    ):  # With a gap, pandas would pass integers through floats.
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
        return pa.array(column if nan_is_null else column.to_numpy(), from_pandas=nan_is_null)
    except (pa.ArrowException, OverflowError, TypeError, ValueError) as error:
        raise EncodeError(f"its values have no one type; pass a schema: {error}").within(
            f".{name}"
        ) from None


def _arrow_type(name: str, column: Any) -> pa.DataType:
    return _array(name, column if column.dtype.kind == "O" else column.iloc[:0], True).type
