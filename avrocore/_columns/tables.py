"""Reads data of any writer schema into Arrow batches with the columns of one reader schema."""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from avrocore._columns.decoders import column_program
from avrocore._columns.shapes import Converted, Shapes
from avrocore._columns.time_ranges import in_range
from avrocore._compile.cache import CompiledSchema
from avrocore._compile.options import (
    LogicalTypes,
    OutOfRange,
    check_logical_types,
    check_out_of_range,
)
from avrocore._compile.schema_json import standard_text
from avrocore._engine.columns.batches import BatchBuilder
from avrocore._engine.columns.blocks import BlockRows
from avrocore._engine.columns.program import ColumnProgram
from avrocore._model.logical import Family
from avrocore._model.parser import check_depth
from avrocore.errors import UsageError
from avrocore.limits import DEFAULT_LIMITS, Limits

SCHEMA_KEY = b"avro.schema"
# A batch ends after a block once its input and its columns come to this many bytes.
BATCH = 6 << 20
_BYTE = pa.uint8()
_LARGEST_IDLE = 2 * BATCH
_idle: deque[tuple["TableReader", BatchBuilder]] = deque(maxlen=4)


class TableOptions(NamedTuple):
    """The options for reading into a table.

    Attributes:
        columns: The names of the columns to read, or None for all.
        converted: The logical types that get Arrow's matching types.
        nullable: Whether every top-level column is nullable, whatever its Avro type.
        merged: Whether the reader schema was merged from several versions. Resolution then allows
            some steps that the specification does not, such as an enum to a string.
    """

    columns: tuple[str, ...] | None = None
    converted: Converted = Converted()
    limits: Limits = DEFAULT_LIMITS
    nullable: bool = False
    merged: bool = False

    @classmethod
    def of(
        cls,
        columns: Sequence[str] | None,
        logical_types: LogicalTypes,
        limits: Limits | None,
        out_of_range: OutOfRange = "error",
    ) -> "TableOptions":
        check_logical_types(logical_types)
        check_out_of_range(out_of_range)
        names, vendor = None if logical_types else (), logical_types == "vendor"
        converted = Converted(names, vendor, out_of_range=out_of_range)
        return cls(column_names(columns), converted, limits or DEFAULT_LIMITS)

    def converting(self, *, without: Sequence[Family] = (), **changes: Any) -> "TableOptions":
        """Return options that leave the families `without` unconverted, for a tool that lacks them.

        `changes` sets other fields of `Converted`.
        """
        converted = self.converted.without(*without) if without else self.converted
        return self._replace(converted=converted._replace(**changes))


def column_names(columns: Sequence[str] | None) -> tuple[str, ...] | None:
    if isinstance(columns, str):
        raise UsageError(f"columns is a list of names: pass [{columns!r}]")
    return None if columns is None else tuple(dict.fromkeys(map(str, columns)))


def _allocate(size: int, address: int) -> None:
    pa.Array.from_buffers(_BYTE, size, [None, pa.allocate_buffer(size)])._export_to_c(address)


def even_size(whole: float) -> int:
    """Return the batch size that cuts `whole` bytes into equal batches of at most `BATCH`.

    A batch is built in memory sized by the one before, and a far smaller one must be copied out.
    """
    return BATCH if whole <= BATCH else int(whole / math.ceil(whole / BATCH))


class Budget:
    """Enforces `max_table_memory` over the batches of one table.

    A stream needs no budget, because its batches do not accumulate.
    """

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._input = self._built = 0

    def spend(self, input_size: int, size: int) -> None:
        self._input += input_size
        self._built += size
        if self._built > self._limits.table_allowance(self._input):
            raise self._limits.exceeded("max_table_memory", "the memory for the table")


class TableReader:
    """Holds a table's Arrow schema, and provides the programs and builders that fill it.

    Get one with `reader.derive(TableReader, options)`, which caches it.
    """

    def __init__(self, reader: CompiledSchema, options: TableOptions) -> None:
        self._root = reader.root
        self._converted, self._merged = options.converted, options.merged
        self.limits = options.limits
        self._shape = Shapes(options.converted, options.limits).table(
            reader.root, options.columns, options.nullable
        )
        # The metadata carries the Avro schema, so that writing the table gives the same types.
        metadata = {SCHEMA_KEY: reader.derive(standard_text)}
        self.schema = self._built = pa.schema(self._shape.field.type, metadata)
        self._in_range = None
        if (out_of_range := options.converted.out_of_range) != "error":
            self._in_range = in_range(self._shape, to_null=out_of_range == "null")
        if self._in_range:
            self.schema = pa.schema(self._in_range.field.type, metadata)

    def program(self, writer: CompiledSchema) -> ColumnProgram:
        return writer.derive(_program, self)

    def take_builder(self) -> BatchBuilder:
        """Return an empty builder, an idle one if possible: reuse saves a fifth of the time."""
        try:
            table, builder = _idle.pop()
        except IndexError:
            table = None
        return builder if table is self else BatchBuilder(self._shape, _allocate)

    def give_back(self, builder: BatchBuilder) -> None:
        """Keep a builder for reuse. It must be empty, and no decoding into it may have failed."""
        if builder.largest <= _LARGEST_IDLE:
            _idle.append((self, builder))

    def finish(self, builder: BatchBuilder) -> pa.RecordBatch:
        batch = builder.finish(self._imported)
        if not self._in_range:
            return batch
        rows = self._in_range.convert(batch.to_struct_array())
        return pa.RecordBatch.from_arrays(rows.flatten(), schema=self.schema)

    def _imported(self, address: int) -> pa.RecordBatch:
        # `__arrow_c_array__` would copy the schema twice for each batch.
        return pa.RecordBatch._import_from_c(address, self._built)


def _program(writer: CompiledSchema, table: TableReader) -> ColumnProgram:
    check_depth(writer.depth, table.limits)
    return column_program(
        writer.root, table._root, table._shape, table._converted, table.limits, table._merged
    )


def column_of(
    schema: CompiledSchema, converted: Converted, blocks: Iterable[tuple[int, bytes]]
) -> pa.Array:
    """Decode `(count, data)` blocks into one Arrow array. The schema must not be a record."""
    table = schema.derive(TableReader, TableOptions(None, converted))
    builder, batches = BatchBuilder(table._shape, _allocate), []
    rows = BlockRows(table.program(schema), [(count, data, 0) for count, data in blocks], None, 0)
    while not rows.add_to(builder):
        batches.append(table.finish(builder))
    last = table.finish(builder).column(0)
    return pa.concat_arrays([*(batch.column(0) for batch in batches), last]) if batches else last
