"""Many messages as one table."""

from itertools import compress
from typing import Any, NamedTuple

import pyarrow as pa

from avrocore._columns.tables import BATCH, Budget, TableOptions, TableReader
from avrocore._compile.cache import CompiledSchema
from avrocore._dataset.versions import widest_schema
from avrocore.errors import AvroError


class Batch(NamedTuple):
    """Messages that each have a schema of their own, or None for a row of nulls."""

    writers: list[CompiledSchema | None]
    buffers: list[Any]
    starts: list[int]


class MixedTable:
    """Reads a batch into one table, in which every column is nullable.

    Attributes:
        schema: That of the rows; None if no message has one.
    """

    def __init__(self, batch: Batch, reader: CompiledSchema | None, options: TableOptions) -> None:
        distinct = [writer for writer in dict.fromkeys(batch.writers) if writer]
        self.schema = reader or (widest_schema(distinct, options.columns) if distinct else None)
        self._batch = batch
        if self.schema:
            self._table = self.schema.derive(TableReader, options._replace(nullable=True))
            programs: dict[Any, Any] = {writer: self._table.program(writer) for writer in distinct}
            self._programs = list(map(programs.get, batch.writers))

    def read(self, bad: dict[int, AvroError] | None) -> pa.Table:
        """With `bad`, a message that cannot be read is left out, and noted there by its index."""
        buffers, starts = self._batch.buffers, self._batch.starts
        if self.schema is None:
            return pa.table({"": pa.nulls(len(buffers))}).select([])
        table = table_of(self._table, self._programs, buffers, starts, bad)
        if not bad:
            return table
        good = [index not in bad for index in range(len(buffers))]
        programs, buffers = list(compress(self._programs, good)), list(compress(buffers, good))
        return table_of(self._table, programs, buffers, list(compress(starts, good)))


def table_of(
    table: TableReader,
    programs: Any,
    buffers: list[Any],
    starts: list[int] | None,
    bad: dict[int, AvroError] | None = None,
) -> pa.Table:
    """With `bad`, it goes on after a message that fails, but then only to find the others."""
    batches, done, budget = [], 0, Budget(table.limits)
    while done < len(buffers):
        try:
            with table.builder() as builder:
                while done < len(buffers):
                    done = builder.add_messages(buffers, done, programs, starts)
                    if builder.taken >= BATCH or done == len(buffers):
                        batches.append(table.finish(builder, budget))
        except AvroError as error:
            if bad is None or builder.bad_message is None:
                raise
            bad[builder.bad_message], done = error, builder.bad_message + 1
    return pa.Table.from_batches(batches, table.schema)
