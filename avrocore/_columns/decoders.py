"""Compiles a resolution plan into the program that decodes data into columns."""

import itertools

from avrocore._columns.logical import read_logical_column
from avrocore._columns.shapes import Converted, Shape, field_types
from avrocore._columns.skipping import Skipping
from avrocore._columns.target import Steps, Target
from avrocore._columns.time_ranges import range_of
from avrocore._compile.options import ReadOptions
from avrocore._compile.readers import Readers, invalid_default
from avrocore._engine.columns import operations
from avrocore._engine.columns.program import ColumnOp, ColumnProgram
from avrocore._model.fit import Unfit
from avrocore._model.types import PRIMITIVES, Enum, Record, Type
from avrocore._plan.changes import KEEP_LOGICAL_TYPE, held_to_reader
from avrocore._plan.resolution import resolve, with_vendor_types
from avrocore._plan.steps import (
    AsText,
    Branches,
    Elements,
    Fields,
    IntoBranch,
    Mismatch,
    Rescale,
    Step,
    Symbols,
)
from avrocore.errors import LimitError
from avrocore.limits import Limits

_MOST_NODES = 1_000_000


def column_program(
    writer: Type, reader: Type, table: Shape, converted: Converted, limits: Limits, merged: bool
) -> ColumnProgram:
    """Compile the program that decodes one datum and appends it to `table` as a row."""
    decoders, step = _Decoders(converted, limits), resolve(writer, reader, merged=merged)
    if isinstance(reader, Record):
        return ColumnProgram(decoders.op(step, table, ()), writer, limits)
    row = operations.row(reader, Target(reader, ()))
    value = (
        decoders.op(step, table.children[0], ())
        if table.children
        else decoders.skipping.op(writer, ())
    )
    operations.add_field(row, value, 0)
    # The row that wraps the value must not count towards the depth limit.
    return ColumnProgram(row, writer, limits._replace(max_depth=limits.max_depth + 1))


class _Decoders:
    def __init__(self, converted: Converted, limits: Limits) -> None:
        self._converted = converted
        self._rows = Readers(ReadOptions(logical_types=False, limits=limits))
        self._count = itertools.count()
        self.skipping = Skipping(self._rows)

    def op(self, step: Step, shape: Shape, steps: Steps) -> ColumnOp:
        """Compile a step of the plan to fill the column `shape`. `steps` is its path in errors."""
        if next(self._count) > _MOST_NODES:
            raise LimitError("the writer schema is too intricate to be read into columns")
        if isinstance(step, IntoBranch):
            return self._into(step, shape, steps)
        if shape.logical and step.reader.vendor:
            step = with_vendor_types(step)
            if isinstance(step, Fields):
                step = Mismatch(
                    step.writer, step.reader, f"{step.writer} is no {shape.logical}", ""
                )
        step = held_to_reader(step, self._converted.has(step.writer))
        column = shape.field.type if shape.logical else None
        is_limited = self._converted.out_of_range != "error" and bool(range_of(shape.logical))
        target = Target(step.reader, steps, (), column, is_limited, step.writer)
        if isinstance(step, Mismatch):
            return _unresolved(step, steps)
        if isinstance(step, Branches):
            branches = [self.op(branch, shape, steps) for branch in step.branches]
            return operations.read_union(step.writer, branches, target)
        if isinstance(step, Fields):
            return self._record(step, shape, target)
        if isinstance(step, Elements):
            return self._collection(step, shape.children[0], target)
        if isinstance(step, Symbols):
            return _symbols(step, target)
        if isinstance(step, AsText):
            return _as_text(step.writer, target)
        if shape.logical and step.reader.kind != "null":
            return read_logical_column(step, target)
        return _underlying(step, target)

    def _into(self, into: IntoBranch, shape: Shape, steps: Steps) -> ColumnOp:
        if into.reader.optional is not None or into.step.reader.kind == "null":
            return self.op(into.step, shape, steps)
        column = shape.places[into.index]
        value = self.op(into.step, shape.children[column], steps)
        return operations.read_branch(into.reader, value, column, Target(into.reader, steps))

    def _collection(self, step: Elements, items: Shape, target: Target) -> ColumnOp:
        steps = ("[]", *target.steps)
        if step.writer.kind == "array":
            return operations.array_of(step.writer, self.op(step.element, items, steps), target)
        key = operations.plain(PRIMITIVES["string"], target)
        value = self.op(step.element, items.children[1], steps)
        return operations.map_of(step.writer, key, value, target)

    def _record(self, fields: Fields, shape: Shape, target: Target) -> ColumnOp:
        field_types(fields.writer)  # Refuses a repeated name, which would fill its column twice.
        op = operations.record(fields.writer, target)
        for member in fields.members:
            steps = (f".{member.name}", *target.steps)
            column = shape.places.get(member.name) if member.reader else None
            if column is None or member.reader is None:
                if member.writer:
                    operations.add_field(op, self.skipping.op(member.writer.type, steps), 0)
                continue
            value = self.op(member.step, shape.children[column], steps)
            if not (member.writer or isinstance(member.step, Mismatch)):
                data = self._rows.defaults.of(member.reader)
                if isinstance(data, Unfit):
                    value = _unresolved(invalid_default(member.reader, data), steps)
                else:
                    type = member.reader.type
                    value = operations.default(type, data, value, Target(type, steps))
            operations.add_field(op, value, column)
        return op


def _unresolved(mismatch: Mismatch, steps: Steps) -> ColumnOp:
    return operations.mismatch(mismatch.writer, Target(mismatch.reader, steps, [mismatch]))


def _symbols(step: Symbols, target: Target) -> ColumnOp:
    known = {symbol: index for index, symbol in enumerate(step.reader.symbols)}
    indexes = [known[one] if isinstance(one, str) else -1 for one in step.outcomes]
    mismatches = [one if isinstance(one, Mismatch) else None for one in step.outcomes]
    return operations.read_enum(step.writer, indexes, target._replace(mismatches=mismatches))


def _as_text(writer: Type, target: Target) -> ColumnOp:
    if isinstance(writer, Enum):
        return operations.symbol_as_text(writer, target)
    return (operations.uuid_as_text if writer.kind == "fixed" else operations.plain)(writer, target)


def _underlying(step: Step, target: Target) -> ColumnOp:
    """Compile a scalar step for a column that holds underlying values, not logical ones."""
    writer, reader = step.writer, step.reader
    is_integer = writer.kind in ("int", "long")
    if (isinstance(step, Rescale) and not is_integer) or writer.kind == "fixed" != reader.kind:
        cause = f"a column of the bytes of a {reader} cannot take a {writer}"
        return _unresolved(Mismatch(writer, reader, cause, KEEP_LOGICAL_TYPE), target.steps)
    if isinstance(step, Rescale):
        refuses = bool(writer.logical and writer.logical.has_infinity)
        return operations.read_scaled(
            writer, target, added_scale=step.shift, refuses_infinity=refuses
        )
    if (writer.kind, reader.kind) == ("int", "long"):
        return operations.int_as_long(writer, target)
    if is_integer and reader.kind in ("float", "double"):
        return operations.integer_as_real(writer, reader, target)
    if (writer.kind, reader.kind) == ("float", "double"):
        return operations.float_as_double(writer, target)
    return operations.plain(reader, target)
