"""Tells when a row of nulls may stand for a tombstone, so that it is not written as a record.

`to_table` gives a tombstone as a row of nulls. If every field of the record takes null, that row is
also a valid record, and a copy of the topic would keep the keys that were deleted. So `from_table`
refuses such a row where there is a sign of tombstones. There are two signs:

- The table's metadata has a mark. It reaches other processes, but polars and pandas drop it.
- A deserializer of this process has met a tombstone, and has made a table of the same fields.
"""

from collections.abc import Iterable
from typing import Any

from avrocore._model.types import Record

TOMBSTONES_KEY = b"avrocore.tombstones"
# The names of the fields of each such table. There is one entry for each shape, not for each table.
_fields_in_doubt: set[frozenset[str]] = set()


class TablesMade:
    """Remembers the fields of one deserializer's tables, and whether any had a tombstone.

    A table of tombstones alone has no fields, until it is joined with the deserializer's others.
    """

    def __init__(self) -> None:
        self._fields: set[frozenset[str]] = set()
        self._had_tombstone = False

    def add(self, fields: Iterable[str], *, has_tombstone: bool) -> None:
        if names := frozenset(fields):
            self._fields.add(names)
        self._had_tombstone |= has_tombstone
        if self._had_tombstone:
            _fields_in_doubt.update(self._fields)


def may_hold_tombstones(data: Any, record: Record) -> bool:
    """Return whether a row of nulls in `data`, to be written as `record`, may be a tombstone.

    Columns may have been added to the table that was read, or else dropped from it.
    """
    schema = getattr(data, "schema", None) if hasattr(data, "__arrow_c_stream__") else None
    metadata = getattr(schema, "metadata", None)
    if isinstance(metadata, dict) and TOMBSTONES_KEY in metadata:
        return True
    names = {field.name for field in record.fields}
    return bool(names) and any(names <= one or one <= names for one in _fields_in_doubt.copy())
