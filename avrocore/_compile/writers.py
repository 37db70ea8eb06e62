"""Compiles a type into the program that writes it."""

from array import array
from itertools import accumulate, chain
from typing import Any

from avrocore._compile.hooks import LOGICAL_WRITERS, custom_hook, is_built_in
from avrocore._compile.json_values import JsonValues
from avrocore._compile.ops import collection_op, logical_op, record_op, underlying_op, union_op
from avrocore._compile.options import WriteOptions
from avrocore._engine.program import Binding, Code, Op, Program
from avrocore._engine.streams import to_bytes
from avrocore._model.render import render
from avrocore._model.types import (
    NO_DEFAULT,
    PRIMITIVES,
    Collection,
    Enum,
    Field,
    Record,
    Type,
    Union,
)
from avrocore._plan.dispatch import VALUE_CLASSES, candidates, takes_null, telltales
from avrocore.errors import AvroError
from avrocore.limits import Limits


def writing_program(type: Type, options: WriteOptions) -> Program:
    strict = (options.strict or options.strict_allow_default) and not options.validating
    return Program(
        _Writers(options).compile(type),
        type,
        options.limits,
        strict=strict or options.no_extras,
        tuples=not options.disable_tuple_notation,
        validating=options.validating,
    )


class Defaults:
    """Encodes defaults. From there on they are treated like any stored value."""

    def __init__(self, limits: Limits, for_json: bool) -> None:
        self._options = WriteOptions(limits=limits, underlying=True, for_json=for_json)
        self._bindings: dict[Type, Binding] = {}
        self._values = JsonValues(self.encode)

    def encode(self, type: Type, value: Any) -> bytes:
        """The bytes of an underlying value."""
        if isinstance(type, Union):  # Only the branch in use needs a program.
            index = self.encode(PRIMITIVES["long"], type.branches.index(value[0]))
            return index + self.encode(*value)
        if type not in self._bindings:
            options = self._options
            self._bindings[type] = Binding(lambda: writing_program(type, options))
        return to_bytes(self._bindings[type], value)

    def of(self, field: Field) -> bytes | str:
        """The bytes of the field's default, or the reason why it has none that is valid."""
        if field.default is NO_DEFAULT:
            return f"no value and no default for {field.name}"
        try:
            return self.encode(field.type, self._values.default(field))
        except (AvroError, RecursionError) as error:
            reason = error.reason if isinstance(error, AvroError) else "it contains itself"
            return f"the default {field.default!r} of field {field.name} is invalid: {reason}"

    def or_null(self, field: Field) -> bytes | str:
        """As `of`, but a field with no default is null if its type allows that."""
        type = field.type
        if field.default is not NO_DEFAULT or not takes_null(type):
            return self.of(field)
        null = type.branches[type.null_index or 0] if isinstance(type, Union) else None
        return self.encode(type, (null, None)) if null else b""


def _packed(table: list[list[int]]) -> bytes:
    """C integers: where each row starts, where the last one ends, and then the rows."""
    starts = accumulate(map(len, table), initial=len(table) + 1)
    return array("i", chain(starts, *table)).tobytes()


class _Writers:
    def __init__(self, options: WriteOptions) -> None:
        self._options = options
        self._defaults = Defaults(options.limits, options.for_json)
        self._ops: dict[Type, Op] = {}
        self._unfilled: list[tuple[Op, Record]] = []

    def compile(self, type: Type) -> Op:
        root = self._op(type)
        while self._unfilled:
            op, record = self._unfilled.pop()
            for field in record.fields:
                aliases = field.aliases if self._options.validating else ()
                child, fill = self._op(field.type), self._when_absent(field)
                if self._options.for_json and field.type is PRIMITIVES["string"]:
                    child = self._text_or_integer()
                    fill = b"\0" + fill if isinstance(fill, bytes) else fill
                op.add(child, field.name, (fill, aliases))
        return root

    def _op(self, type: Type) -> Op:
        op = self._ops.get(type)
        if op is None:
            op = self._unhooked(type)
            if not self._options.underlying and (hook := custom_hook(LOGICAL_WRITERS, type)):
                schema = render(type)
                op = Op(Code.CALL, type, data=lambda value: hook(value, schema)).add(op)
            self._ops[type] = op
        return op

    def _unhooked(self, type: Type) -> Op:
        if isinstance(type, Union):
            return self._union(type)
        if isinstance(type, Record):
            self._unfilled.append((op := record_op(type), type))
            return op
        if isinstance(type, Collection):
            return collection_op(type, self._op(type.element))
        if isinstance(type, Enum):
            return Op(Code.ENUM, type, data={symbol: i for i, symbol in enumerate(type.symbols)})
        if not self._options.underlying and is_built_in(LOGICAL_WRITERS, type, unlisted=True):
            return logical_op(type)
        if self._options.for_json and type.kind == "float":
            return Op(Code.FLOAT, type, scale=1)
        return underlying_op(type)

    def _union(self, union: Union) -> Op:
        hooked = {branch for branch in union.branches if self._op(branch).code == Code.CALL}
        # A hook that comes before null gets to see None.
        op = Op(Code.UNION, union) if hooked and union.null_index else union_op(union)
        for branch, telltale in zip(union.branches, telltales(union), strict=True):
            op.add(self._op(branch), None if branch in hooked else telltale)
        indexes: dict[str | Type, int] = {}
        for index, branch in reversed(list(enumerate(union.branches))):
            indexes[branch.label] = indexes[branch] = index
        op.data = _packed(candidates(union, hooked)), indexes
        return op

    def _text_or_integer(self) -> Op:
        union = Union((PRIMITIVES["string"], PRIMITIVES["long"]), (False, False))
        table = [[int(name == "int")] for name in (*VALUE_CLASSES, "other")]
        op = Op(Code.UNION, union, data=(_packed(table), {}))
        return op.add(self._op(union.branches[0])).add(self._op(union.branches[1]))

    def _when_absent(self, field: Field) -> bytes | str:
        """The bytes that stand in for the field, or the reason why none may."""
        options, defaulted = self._options, field.default is not NO_DEFAULT
        strict = options.strict or options.strict_allow_default
        needs_value = options.underlying or (options.strict and not options.validating)
        if needs_value or (strict and not defaulted):
            return f"Field {field.name} is specified in the schema but missing from the record"
        return self._defaults.or_null(field)
