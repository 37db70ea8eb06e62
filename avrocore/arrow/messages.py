"""A batch of messages as a table."""

from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa

from avrocore._columns.tables import TableOptions, TableReader
from avrocore._compile.cache import compile_schema
from avrocore._compile.options import LogicalTypes
from avrocore._dataset.messages import table_of
from avrocore.limits import Limits
from avrocore.types import Schema


def decode_messages(
    messages: Iterable[Any],
    writer_schema: Schema,
    reader_schema: Schema | None = None,
    *,
    columns: Sequence[str] | None = None,
    logical_types: LogicalTypes = True,
    limits: Limits | None = None,
) -> pa.Table:
    """A table with one row for each message, which holds one datum and nothing else.

    `messages` are bytes-like, or an Arrow array of them. The options are those of `read_table`.
    """
    writer = compile_schema(writer_schema, limits)
    reader = compile_schema(reader_schema, limits) if reader_schema else writer
    table = reader.derive(TableReader, TableOptions.of(columns, logical_types, limits))
    if hasattr(messages, "to_pylist"):
        messages = messages.to_pylist()
    buffers = messages if type(messages) is list else list(messages)
    return table_of(table, table.program(writer), buffers, None)
