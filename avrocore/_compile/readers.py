"""Compiles a plan into the program that reads it as Python objects."""

import codecs
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from avrocore._compile.hooks import LOGICAL_READERS, custom_hook, is_built_in
from avrocore._compile.ops import (
    BITS,
    collection_op,
    logical_op,
    record_op,
    underlying_op,
    union_op,
)
from avrocore._compile.options import ReadOptions
from avrocore._compile.rescale import rescaled_op
from avrocore._compile.writers import Defaults
from avrocore._engine.program import Binding, Code, Op, Program
from avrocore._engine.streams import from_bytes
from avrocore._model.render import render
from avrocore._model.types import PRIMITIVES, Field, Named, Record, Type, Union
from avrocore._plan.resolution import Resolver, resolve
from avrocore._plan.steps import (
    Branches,
    Elements,
    Fields,
    IntoBranch,
    Mismatch,
    Rescale,
    Step,
    Symbols,
)
from avrocore.errors import SchemaResolutionError, UsageError


def _fail(cause: str) -> NoReturn:
    raise SchemaResolutionError(cause)


def mismatch_op(type: Type, cause: str) -> Op:
    return Op(Code.MISMATCH, type, data=partial(_fail, cause))


def call_op(op: Op, function: Callable[[Any], Any]) -> Op:
    return Op(Code.CALL, op.type, data=function).add(op)


class Readers:
    """Builds dicts, lists and logical values. Subclasses build other things from the same plan."""

    def __init__(self, options: ReadOptions) -> None:
        if options.logical_types not in (True, False, "all"):
            raise UsageError(
                f'logical_types is True, False or "all", not {options.logical_types!r}'
            )
        self.options = options
        self.defaults = Defaults(options.limits, options.for_json)
        self._resolving = False
        self.handler = None
        if options.handle_unicode_errors != "strict":
            codecs.lookup_error(options.handle_unicode_errors)
            self.handler = options.handle_unicode_errors.encode()
        self._ops: dict[Step, Op] = {}
        self._unfilled: list[tuple[Op, Fields]] = []
        self._skippers: tuple[Readers, Resolver] | None = None

    def program(self, writer: Type, reader: Type | None) -> Program:
        self._resolving = reader is not None
        return Program(self.compile(resolve(writer, reader or writer)), writer, self.options.limits)

    def compile(self, step: Step) -> Op:
        root = self.op(step)
        while self._unfilled:
            self.fill(*self._unfilled.pop())
        return root

    def op(self, step: Step) -> Op:
        op = self._ops.get(step)
        if op is None:
            op = self._ops[step] = self._hooked(step, self.build(step))
        return op

    def _hooked(self, step: Step, op: Op) -> Op:
        hook = self.options.logical_types and custom_hook(LOGICAL_READERS, step.writer)
        if not hook or isinstance(step, IntoBranch | Mismatch):
            return op
        schemas = render(step.writer), render(step.reader) if self._resolving else None
        return call_op(op, lambda value: hook(value, *schemas))

    def build(self, step: Step) -> Op:
        if isinstance(step, Branches):
            pairs = zip(step.branches, self._labelled(step.writer), strict=True)
            return self.union(step, [self.branch(*pair) for pair in pairs])
        if isinstance(step, IntoBranch):
            return self.op(step.step)
        if isinstance(step, Fields):
            self._unfilled.append((op := record_op(step.writer), step))
            return op
        if isinstance(step, Elements):
            op = collection_op(step.writer, self.op(step.element))
            op.data = self.handler
            return op
        if isinstance(step, Symbols):
            values = tuple(
                partial(_fail, one.cause) if isinstance(one, Mismatch) else one
                for one in step.outcomes
            )
            failing = any(map(callable, values))
            return Op(Code.ENUM, step.writer, size=len(values), scale=failing, data=values)
        if isinstance(step, Mismatch):
            return mismatch_op(step.writer, step.cause)
        return self.scalar(step)

    def union(self, step: Branches, branches: list[Op]) -> Op:
        op = union_op(step.writer)
        if op.code == Code.NULLABLE and branches[op.size].code != Code.NULL_:
            op = Op(Code.UNION, step.writer)  # Null does not simply give None here.
        for branch in branches:
            op.add(branch)
        return op

    def _converts(self, type: Type) -> bool:
        wanted = self.options.logical_types
        if not wanted or (type.logical and type.logical.name.endswith("-nanos")):
            return False
        return is_built_in(LOGICAL_READERS, type, unlisted=wanted == "all")

    def scalar(self, step: Step) -> Op:
        writer, reader = step.writer, step.reader
        if self._converts(writer):
            return logical_op(writer)
        hooked = self.options.logical_types and custom_hook(LOGICAL_READERS, writer)
        if isinstance(step, Rescale) and not hooked:
            return rescaled_op(step, self._converts(reader), self.options.limits)
        if writer.kind in ("int", "long") and reader.kind in ("float", "double") and not hooked:
            return Op(Code.PROMOTE, writer, size=BITS[writer.kind], scale=BITS[reader.kind])
        as_text = reader.kind in ("string", "bytes") and not hooked
        op = underlying_op(reader if as_text else writer, self.options.for_json)
        op.data = self.handler
        return op

    def branch(self, step: Step, labelled: bool) -> Op:
        """The operation for one branch of the writer's union."""
        if not labelled:
            return self.op(step)
        named = step.step.reader if isinstance(step, IntoBranch) else step.writer
        return Op(Code.LABEL, step.writer, data=named.label).add(self.op(step))

    def _labelled(self, union: Union) -> list[bool]:
        """Whether each branch's value comes with its name."""
        options = self.options
        named = [isinstance(branch, Named) for branch in union.branches]
        # As in fastavro, any reference by name counts as a record.
        records = [
            isinstance(branch, Record) or referenced
            for branch, referenced in zip(union.branches, union.referenced, strict=True)
        ]
        if not (options.return_named_type_override and sum(named) == 1):
            if options.return_named_type:
                return named
            if options.return_record_name and not (
                options.return_record_name_override and sum(records) == 1
            ):
                return records
        return [False] * len(named)

    def stored(self, field: Field, op: Op) -> Op:
        """The operation for a field of the writer, given that for its type."""
        if self.options.for_json and field.type is PRIMITIVES["string"]:
            return Op(Code.UNION, field.type).add(op).add(underlying_op(PRIMITIVES["long"]))
        return op

    def skip(self, field: Field) -> Op:
        """The operation that passes over a field of the writer."""
        return self.passing(field.type, lambda op: self.stored(field, op))

    def passing(self, type: Type, wrap: Callable[[Op], Op] = lambda op: op) -> Op:
        if self._skippers is None:
            options = ReadOptions(logical_types=False, for_json=self.options.for_json)
            self._skippers = Readers(options), Resolver()
        skippers, resolver = self._skippers
        return Op(Code.SKIP, type).add(wrap(skippers.compile(resolver.plan(type, type))))

    def default(self, field: Field, op: Op) -> Op:
        """The operation for a field that only the reader has, given that for its type."""
        if op.code == Code.MISMATCH:
            return op
        data = self.defaults.of(field)
        if isinstance(data, str):
            return mismatch_op(field.type, data)
        return Op(Code.DEFAULT, field.type, data=data).add(op)

    def fill(self, op: Op, fields: Fields) -> None:
        template: dict[str, Any] = {}
        op.data = template
        for writer, reader, step in fields.members:
            if reader is None:
                assert writer
                op.add(self.skip(writer), writer.name)
                continue
            op.scale |= reader.name in template
            template[reader.name] = None
            if writer:
                op.add(self.stored(writer, self.op(step)), reader.name)
                continue
            default = self.default(reader, self.op(step))
            if _is_constant(default):
                template[reader.name] = self._evaluate(default.slots[0][0], default.data)
            else:
                op.add(default, None if default.code == Code.MISMATCH else reader.name)

    def _evaluate(self, op: Op, data: bytes) -> Any:
        if op.code == Code.NULLABLE and data[0] == 2 * op.size:
            return None
        return from_bytes(Binding(lambda: Program(op, op.type, self.options.limits)), data)


def _is_constant(default: Op) -> bool:
    """Whether the default is immutable and cannot fail, so that all records may hold one value."""
    if default.code != Code.DEFAULT:
        return False
    op = default.slots[0][0]
    if op.code == Code.NULLABLE:
        return bool(default.data[0] == 2 * op.size or op.slots[1 - op.size][0].code <= Code.ENUM)
    return op.code <= Code.ENUM
