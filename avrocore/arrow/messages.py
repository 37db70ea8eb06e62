"""A batch of messages as a table."""

from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa

from avrocore._compile.cache import CompiledSchema, compile_schema
from avrocore._compile.covering import covering_schema
from avrocore.arrow.tables import BATCH, TableOptions, TableReader
from avrocore.limits import Limits
from avrocore.types import Schema


def decode_messages(
    messages: Iterable[Any],
    writer_schema: Schema,
    reader_schema: Schema | None = None,
    *,
    columns: Sequence[str] | None = None,
    logical_types: bool = True,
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
    return _decode(table, table.program(writer), buffers, None)


def mixed_table(
    writers: list[CompiledSchema | None],
    buffers: list[Any],
    starts: list[int],
    reader: CompiledSchema | None,
    *,
    columns: Sequence[str] | None = None,
    logical_types: object = True,
    limits: Limits | None = None,
) -> pa.Table:
    """A table of messages that each have a schema of their own. None gives a row of nulls."""
    options = TableOptions.of(columns, logical_types, limits)._replace(nullable=True)
    distinct = [writer for writer in dict.fromkeys(writers) if writer]
    if not (reader or distinct):
        return pa.table({"": pa.nulls(len(buffers))}).select([])
    table = (reader or covering_schema(distinct, options.columns)).derive(TableReader, options)
    programs: dict[Any, Any] = {writer: table.program(writer) for writer in distinct}
    return _decode(table, list(map(programs.get, writers)), buffers, starts)


def _decode(
    table: TableReader, programs: Any, buffers: list[Any], starts: list[int] | None
) -> pa.Table:
    batches, done = [], 0
    with table.builder() as builder:
        while done < len(buffers):
            done = builder.add_messages(buffers, done, programs, starts)
            if builder.taken >= BATCH or done == len(buffers):
                batches.append(table.finish(builder))
    return pa.Table.from_batches(batches, table.schema)
