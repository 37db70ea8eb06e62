"""Many messages as one table."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from avrocore._columns.tables import BATCH, Budget, TableOptions, TableReader
from avrocore._compile.cache import CompiledSchema
from avrocore._dataset.versions import widest_schema
from avrocore.limits import Limits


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
    table = (reader or widest_schema(distinct, options.columns)).derive(TableReader, options)
    programs: dict[Any, Any] = {writer: table.program(writer) for writer in distinct}
    return table_of(table, list(map(programs.get, writers)), buffers, starts)


def table_of(
    table: TableReader, programs: Any, buffers: list[Any], starts: list[int] | None
) -> pa.Table:
    batches, done, budget = [], 0, Budget(table.limits)
    with table.builder() as builder:
        while done < len(buffers):
            done = builder.add_messages(buffers, done, programs, starts)
            if builder.taken >= BATCH or done == len(buffers):
                batches.append(table.finish(builder, budget))
    return pa.Table.from_batches(batches, table.schema)
