"""Keeps the Avro types that a DataFrame was read with, while its columns still fit them exactly."""

import io
import sys
from collections import deque
from contextlib import suppress
from typing import Any

import pyarrow as pa
from pyarrow import types

from avrocore._columns.derive import columns_as_read, without_columns
from avrocore._columns.encoders import Rows, encoder_for
from avrocore._columns.kinds import inner_type, is_list, is_wrapped, value_class
from avrocore._columns.row_writers import ColumnOptions
from avrocore._columns.tables import SCHEMA_KEY
from avrocore._columns.validity import SharedParts
from avrocore._compile.cache import CompiledSchema, compile_foreign, compile_schema
from avrocore._compile.schema_json import standard_text
from avrocore._container.sink import Sink, new_header
from avrocore._model.render import render
from avrocore._model.types import Record, takes_null
from avrocore.errors import AvroError
from avrocore.limits import DEFAULT_LIMITS

_ROWS_AT_ONCE = 1 << 16


class Remembered:
    """The schema that a DataFrame was read with. `text` is its JSON from the `attrs`, if any."""

    def __init__(self, text: Any) -> None:
        self._schema: CompiledSchema | None = None
        self._forgotten: set[str] = set()
        with suppress(AvroError):
            self._schema = (
                compile_foreign(text.encode(), DEFAULT_LIMITS) if isinstance(text, str) else None
            )

    def columns(self, name: str) -> list[pa.Field]:
        """Return the Arrow fields that a column is read as, by default and with vendors' types."""
        return (
            list(dict.fromkeys(columns_as_read(self._schema, name, DEFAULT_LIMITS)))
            if self._schema
            else []
        )

    def holds(
        self, as_read: pa.Field, type: pa.DataType, array: Any, cells: list[Any] | None
    ) -> bool:
        """Return whether the remembered Avro type stores the column without changing any value.

        Where the types alone do not tell, the column is encoded as a test, and a value that does
        not fit raises an `AvroError`.

        Args:
            as_read: One of the fields from `columns`.
            type: The Arrow type of the column's current values.
            array: The column as an Arrow array, or None if it holds Python objects.
            cells: Those objects, or None.
        """
        assert self._schema
        if not _are_alike(type, as_read.type):
            return False
        if array is not None and type == as_read.type and types.is_primitive(type):
            return True
        root = self._schema.root
        fields = root.fields if isinstance(root, Record) else ()
        stored = next((field.type for field in fields if field.name == as_read.name), root)
        branches = render(stored) if stored.kind == "union" else [render(stored)]
        # Adding null to a union of one branch would change its column from a struct to that branch.
        is_lone_branch = stored.kind == "union" and len(branches) == 1
        schema = compile_schema(
            branches + ["null"] * (not (takes_null(stored) or is_lone_branch)), any_default=True
        )
        column = pa.nulls(len(cells)) if cells is not None else array
        column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        rows = Rows(pa.StructArray.from_arrays([column], [""]), {} if cells is None else {0: cells})
        options = ColumnOptions(DEFAULT_LIMITS, exact=True)
        sink = Sink(io.BytesIO(), new_header(schema, "null"), None, DEFAULT_LIMITS)
        encoder = encoder_for(schema, rows.columns.type, frozenset(rows.objects), options)
        for start in range(0, len(column), _ROWS_AT_ONCE):
            part = rows.slice(start, _ROWS_AT_ONCE)
            deque(encoder.blocks(part, SharedParts(), sink, sys.maxsize, 0), maxlen=0)
        return True

    def forget(self, name: str) -> None:
        self._forgotten.add(name)

    def metadata(self) -> dict[bytes, str] | None:
        """Return Arrow metadata that carries the schema, less the columns passed to `forget`."""
        schema = self._schema
        if schema is None or ("value" in self._forgotten and not isinstance(schema.root, Record)):
            return None
        return {SCHEMA_KEY: standard_text(without_columns(schema, self._forgotten))}


def _are_alike(now: pa.DataType, before: pa.DataType) -> bool:
    """Return whether values of type `now`, stored as `before`, read back as the same kind."""
    now, before = (inner_type(one) if is_wrapped(one) else one for one in (now, before))
    if types.is_null(now):
        return True
    if types.is_struct(now) and types.is_struct(before):
        children = {field.name: field.type for field in before}
        is_whole = {field.name for field in now} == children.keys()
        return is_whole and all(_are_alike(field.type, children[field.name]) for field in now)
    if types.is_map(now) and types.is_map(before):
        return _are_alike(now.item_type, before.item_type)
    if is_list(now) and is_list(before):
        return _are_alike(now.value_type, before.value_type)
    kinds = [
        (value_class(one), types.is_time(one), types.is_interval(one), not getattr(one, "tz", None))
        for one in (now, before)
    ]
    return kinds[0] == kinds[1] and not (types.is_nested(now) or types.is_nested(before))
