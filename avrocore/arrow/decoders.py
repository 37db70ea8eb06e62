"""Compiles a plan into the program that reads it into columns."""

import itertools
from array import array

from avrocore._compile.ops import BITS, collection_op, record_op, underlying_op
from avrocore._compile.options import ReadOptions
from avrocore._compile.readers import Readers
from avrocore._engine.program import Code, Op, Program
from avrocore._model.types import Record, Type
from avrocore._plan.resolution import resolve
from avrocore._plan.steps import (
    Branches,
    Elements,
    Fields,
    IntoBranch,
    Mismatch,
    Reinterpret,
    Rescale,
    Step,
    Symbols,
)
from avrocore.arrow.shapes import Shape, field_types
from avrocore.arrow.target import Steps, Target
from avrocore.errors import LimitError
from avrocore.limits import Limits

_MOST_NODES = 1_000_000


def column_program(writer: Type, reader: Type, table: Shape, limits: Limits) -> Program:
    """The program that appends one row to the table's struct."""
    decoders, step = _Decoders(limits), resolve(writer, reader)
    if isinstance(reader, Record):
        return Program(decoders.op(step, table, ()), writer, limits)
    limits = limits._replace(max_depth=limits.max_depth + 1)  # The row is no level of the data.
    row = Op(Code.RECORD, Target(reader, ()))
    if table.children:
        return Program(row.add(decoders.op(step, table.children[0], ())), writer, limits)
    return Program(row.add(decoders.skip(writer, ())), writer, limits)


class _Decoders:
    def __init__(self, limits: Limits) -> None:
        self._rows = Readers(ReadOptions(logical_types=False, limits=limits))
        self._count = itertools.count()

    def op(self, step: Step, shape: Shape, steps: Steps) -> Op:
        if next(self._count) > _MOST_NODES:
            raise LimitError("the writer schema is too intricate to be read into columns")
        if isinstance(step, IntoBranch):
            return self._into(step, shape, steps)
        target = Target(step.reader, steps)
        if isinstance(step, Mismatch):
            return _unresolved(target, step.cause)
        if isinstance(step, Branches):
            op = Op(Code.UNION, target)
            for branch in step.branches:
                op.add(self.op(branch, shape, steps))
            codes = [child.code for child, _, _ in op.slots]
            if len(codes) == 2 and codes.count(Code.NULL_) == 1 and shape.nullable:
                null = codes.index(Code.NULL_)
                other = op.slots[1 - null][0]
                nullable = Op(
                    Code.NULLABLE,
                    target,
                    size=null,
                    scale=other.code,
                    weight=other.weight,
                    data=other.data,
                )
                op = nullable.add(op.slots[0][0]).add(op.slots[1][0])
        elif isinstance(step, Fields):
            op = self._record(step, shape, steps)
        elif isinstance(step, Elements):
            items = (
                shape.children[0] if step.writer.kind == "array" else shape.children[0].children[1]
            )
            op = collection_op(step.writer, self.op(step.element, items, ("[]", *steps)))
            if step.writer.kind == "map":
                op.add(Op(Code.STRING, target))
        elif isinstance(step, Symbols):
            return _symbols(step, target)
        else:
            return _scalar(step, shape, target)
        op.type = target
        return op

    def _into(self, into: IntoBranch, shape: Shape, steps: Steps) -> Op:
        if into.reader.optional is not None or into.step.reader.kind == "null":
            return self.op(into.step, shape, steps)
        place = shape.places[into.index]
        branch = shape.children[place]
        op = Op(Code.LABEL, Target(into.reader, steps), size=place)
        return op.add(self.op(into.step, branch, steps))

    def skip(self, type: Type, steps: Steps) -> Op:
        op = self._rows.passing(type)
        op.type = Target(type, steps)
        return op

    def _record(self, fields: Fields, shape: Shape, steps: Steps) -> Op:
        field_types(fields.writer)  # A repeated name would fill its column twice.
        op = record_op(fields.writer)
        for member in fields.members:
            inner = (f".{member.name}", *steps)
            place = shape.places.get(member.name) if member.reader else None
            if place is None or member.reader is None:
                if member.writer:
                    op.add(self.skip(member.writer.type, inner))
                continue
            child = self.op(member.step, shape.children[place], inner)
            if not (member.writer or isinstance(member.step, Mismatch)):
                data, target = (
                    self._rows.defaults.of(member.reader),
                    Target(member.reader.type, inner),
                )
                child = (
                    _unresolved(target, data)
                    if isinstance(data, str)
                    else Op(Code.DEFAULT, target, data=data).add(child)
                )
            child.column = place
            op.add(child)
        return op


def _unresolved(target: Target, cause: str) -> Op:
    return Op(Code.MISMATCH, target._replace(causes=[cause]))


def _symbols(step: Symbols, target: Target) -> Op:
    indexes = {symbol: index for index, symbol in enumerate(step.reader.symbols)}
    table = array("i", [indexes[one] if isinstance(one, str) else -1 for one in step.outcomes])
    causes = [one.cause if isinstance(one, Mismatch) else None for one in step.outcomes]
    return Op(
        Code.ENUM,
        target._replace(causes=causes),
        size=len(table),
        weight=len(table),
        data=table.tobytes(),
    )


def _scalar(step: Step, shape: Shape, target: Target) -> Op:
    """The column has the reader's type, whatever logical type the writer had."""
    writer, reader = step.writer, step.reader
    family = shape.logical.family if shape.logical else None
    shift = step.shift if isinstance(step, Rescale) else 0
    if isinstance(step, Reinterpret) or (shift and family is None and writer.kind not in BITS):
        return _unresolved(target, f"a column of {reader} cannot take a {writer}")
    if reader.kind == "null":
        return Op(Code.NULL_, target)
    if shape.logical and family == "decimal":
        bound, size = 10**shape.logical.precision, underlying_op(writer).size
        safe = min(8, (bound - 1).bit_length() // 8)
        return Op(
            Code.DECIMAL,
            target,
            size=size,
            scale=shift,
            weight=safe,
            data=bound.to_bytes(32, "little"),
        )
    if family == "duration" or (family == "uuid" and reader.kind == "string"):
        return Op(Code.DURATION if family == "duration" else Code.UUID_TEXT, target)
    if shift or family == "time" or (writer.kind, reader.kind) == ("int", "long"):
        factor = 10**shift if shift >= 0 else -(10**-shift)
        is_time = reader.logical and reader.logical.family == "time"
        day = 86_400 * 10**reader.logical.scale if reader.logical and is_time else 0
        return Op(Code.TIME, target, size=BITS[writer.kind], scale=factor, weight=day)
    if writer.kind in ("int", "long") and reader.kind in ("float", "double"):
        return Op(Code.PROMOTE, target, size=BITS[writer.kind])
    if (writer.kind, reader.kind) == ("float", "double"):
        return Op(Code.PROMOTE, target, weight=1)
    op = underlying_op(reader)
    op.type = target
    return op
