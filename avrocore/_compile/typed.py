"""Compiles a plan into the program that reads it as dataclasses and enums."""

import dataclasses
import datetime as dt
import enum
import inspect
import json
import typing
from collections.abc import Sequence
from decimal import Decimal
from types import MemberDescriptorType
from typing import Any
from uuid import UUID

from avrocore._compile.annotations import (
    Attribute,
    alternatives,
    attributes_of,
    element_of,
    is_dataclass,
)
from avrocore._compile.hooks import LOGICAL_READERS, custom_hook
from avrocore._compile.ops import collection_op, logical_op, record_op
from avrocore._compile.options import ReadOptions
from avrocore._compile.readers import Readers, call_op
from avrocore._compile.rescale import rescaled_op
from avrocore._engine.classes import declared_name, kinship
from avrocore._engine.coerce import symbol_of
from avrocore._engine.program import Code, Op, Program
from avrocore._model.parser import Parser
from avrocore._model.types import Named, Record, Type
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
from avrocore.duration import Duration
from avrocore.errors import AvroError, ClassMismatchError
from avrocore.limits import Limits

UNDERLYING_CLASSES: dict[str, type] = {
    "null": type(None),
    "boolean": bool,
    **dict.fromkeys(("int", "long"), int),
    **dict.fromkeys(("float", "double"), float),
    **dict.fromkeys(("bytes", "fixed"), bytes),
    "string": str,
}
_LOGICAL_CLASSES: dict[str, type] = {
    **dict.fromkeys(("decimal", "big-decimal"), Decimal),
    **dict.fromkeys(("timestamp", "local-timestamp"), dt.datetime),
    "date": dt.date,
    "time": dt.time,
    "uuid": UUID,
    "duration": dt.timedelta,
}


def logical_class(type: Type) -> type | None:
    """The class of the type's logical values, if Python has one that holds them."""
    if type.logical is None or type.logical.name.endswith("-nanos"):
        return None
    return _LOGICAL_CLASSES[type.logical.family]


def carried_type(cls: Any, limits: Limits) -> Named | None:
    """The type that a generated class was made from."""
    if not isinstance(cls, type) or "__avro_schema__" not in vars(cls):
        return None
    parser = Parser(limits, foreign=True)
    parser.parse(json.loads(json.dumps(vars(cls)["__avro_schema__"])))
    return parser.names[declared_name(cls)]


def typed_program(writer: Type, reader: Type | None, options: ReadOptions) -> Program:
    step = resolve(writer, reader or writer)
    if isinstance(step, Mismatch):
        raise ClassMismatchError(step.cause)
    return Program(_Typed(options).op(step, options.type), writer, options.limits)


def _spelled(annotation: Any) -> str:
    return annotation.__name__ if isinstance(annotation, type) else str(annotation)


def _candidates(choices: list[Any], named: Named, among: Sequence[Type]) -> list[Any]:
    """Names decide if there are several such branches, or several such classes."""

    def is_kin(choice: Any) -> bool:
        return (
            is_dataclass(choice) if isinstance(named, Record) else isinstance(choice, enum.EnumType)
        )

    def rank(cls: type) -> list[int]:
        return [kinship(base, named) for base in cls.__mro__]

    classes = list(filter(is_kin, choices))
    if matching := [cls for cls in classes if any(rank(cls))]:
        return sorted(matching, key=rank, reverse=True)
    if len(classes) < 2 and sum(type(branch) is type(named) for branch in among) < 2:
        return choices
    if others := [one for one in choices if one is str or element_of(one, "map") is not None]:
        return others
    if classes:
        raise ClassMismatchError(f"no class is named like the branch {named}")
    return choices


def _is_made_plainly(cls: Any) -> bool:
    """Whether setting its fields and calling `__post_init__` is all that making one does."""
    code = getattr(cls.__init__, "__code__", None)
    if code is None or code.co_filename != "<string>" or cls.__new__ is not object.__new__:
        return False
    taken = code.co_argcount + code.co_kwonlyargcount - 1  # More than the fields, with an InitVar.
    sets_plainly = cls.__dataclass_params__.frozen or cls.__setattr__ is object.__setattr__
    return bool(sets_plainly and taken == sum(field.init for field in dataclasses.fields(cls)))


class _Typed:
    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._plain = Readers(options)
        self._raw = Readers(options._replace(logical_types=False))
        self._objects: dict[tuple[Step, type], Op] = {}

    def op(self, step: Step, annotation: Any, among: Sequence[Type] = ()) -> Op:
        """`among` holds the branches of the union that the value is in."""
        choices = alternatives(annotation)
        hooked = self._options.logical_types and custom_hook(LOGICAL_READERS, step.writer)
        if Any in choices or object in choices or hooked or isinstance(step, Mismatch):
            return self._plain.compile(step)
        if isinstance(step, IntoBranch):
            return self.op(step.step, annotation, step.reader.branches)
        if isinstance(step, Branches):
            branches = [self.op(one, annotation, step.writer.branches) for one in step.branches]
            return self._plain.union(step, branches)
        if isinstance(step, Fields | Symbols):
            choices = _candidates(choices, step.reader, among)
        if isinstance(step, Fields | Elements | Symbols):
            choices.sort(key=lambda one: one is str or element_of(one, "map") is not None)
        else:
            choices.sort(key=lambda one: (one is float, one in UNDERLYING_CLASSES.values()))
        failure = None
        for choice in choices:
            made = dict(self._objects)
            try:
                if op := self._fitted(step, choice):
                    return op
            except ClassMismatchError as error:
                failure, self._objects = failure or error, made
        raise failure or ClassMismatchError(f"{_spelled(annotation)} cannot hold a {step.reader}")

    def _fitted(self, step: Step, annotation: Any) -> Op | None:
        if isinstance(step, Fields):
            if is_dataclass(annotation):
                step = self._as_generated(step, annotation)
                return self._objects.get((step, annotation)) or self._object(step, annotation)
            return (
                self._plain.compile(step)
                if element_of(annotation, "map") in (Any, object)
                else None
            )
        if isinstance(step, Elements):
            element = element_of(annotation, step.reader.kind)
            if element is None:
                return None
            op = collection_op(step.writer, self.op(step.element, element))
            op.data = self._plain.handler
            return (
                call_op(op, tuple) if (typing.get_origin(annotation) or annotation) is tuple else op
            )
        if isinstance(step, Symbols):
            return self._enum(step, annotation)
        return self._scalar(step, annotation)

    def _as_generated(self, step: Fields, cls: type) -> Fields:
        """With no reader schema, that of a generated class applies, with its aliases."""
        base = next((one for one in cls.__mro__ if "__avro_schema__" in vars(one)), None)
        if base is None or step.reader is not step.writer:
            return step
        added = attributes_of(cls).keys() - attributes_of(base).keys()
        if any(field.name in added for field in step.writer.fields):
            return step  # The base's schema would skip what a subclass asks for.
        carried = carried_type(base, self._options.limits)
        assert carried
        if not isinstance(resolved := resolve(step.writer, carried), Fields):
            raise ClassMismatchError(f"{cls.__name__} is made for {carried}, not {step.writer}")
        return resolved

    def _scalar(self, step: Step, annotation: Any) -> Op | None:
        writer, reader = step.writer, step.reader
        if isinstance(step, Reinterpret):
            raise ClassMismatchError(f"the writer's {writer} cannot become a {reader}")
        wanted = dt.timedelta if annotation is Duration else annotation
        if wanted is logical_class(reader):
            if isinstance(step, Rescale) and logical_class(writer) is None:
                return rescaled_op(step, True, self._options.limits)
            return logical_op(writer if writer.logical else reader)
        if wanted is UNDERLYING_CLASSES[reader.kind]:
            return self._raw.scalar(step)
        if wanted is float and reader.kind == "int" and not reader.logical:
            return Op(Code.PROMOTE, writer, size=32, scale=64)
        return None

    def _enum(self, step: Symbols, annotation: Any) -> Op | None:
        op, symbols = self._raw.build(step), step.reader.symbols
        if annotation is str:
            return op
        if typing.get_origin(annotation) is typing.Literal:
            members = {symbol: symbol for symbol in typing.get_args(annotation)}
        elif isinstance(annotation, type) and issubclass(annotation, enum.Enum):
            members = {symbol_of(member, symbols): member for member in annotation}
        else:
            return None
        if missing := [one for one in op.data if isinstance(one, str) and one not in members]:
            raise ClassMismatchError(f"{_spelled(annotation)} lacks the symbol {missing[0]}")
        op.data = tuple(members.get(one, one) for one in op.data)
        return op

    def _object(self, fields: Fields, cls: Any) -> Op:
        attributes, plainly = attributes_of(cls), _is_made_plainly(cls)
        op = record_op(fields.writer, Code.OBJECT if plainly else Code.RECORD)
        op.data = (cls, getattr(cls, "__post_init__", None)) if plainly else {}
        op.scale = not plainly  # The dict has no template, so None must be stored too.
        self._objects[fields, cls] = result = op if plainly else call_op(op, lambda kw: cls(**kw))

        def add(child: Op, name: str) -> None:
            slot = getattr(cls, name, None)
            op.add(child, name, slot if isinstance(slot, MemberDescriptorType) else None)

        for member in fields.members:
            attribute = attributes.get(member.name) if member.reader else None
            if attribute is None or not (plainly or attribute.field.init):
                if member.writer:
                    op.add(self._plain.skip(member.writer), member.name)
                continue
            if isinstance(member.step, Mismatch):
                raise ClassMismatchError(member.step.cause).within(f".{member.name}")
            try:
                child = self.op(member.step, attribute.annotation)
            except AvroError as error:
                error.within(f".{member.name}")
                raise
            if member.reader and not member.writer:
                child = self._plain.default(member.reader, child)
            add(child, attribute.field.name)
        read = {member.name for member in fields.members if member.reader}
        for name, attribute in attributes.items():
            if (
                name not in read
                and (default := _class_default(attribute, cls, fields.reader))
                and plainly
            ):
                add(default, attribute.field.name)
        if not plainly:
            given = [one.field for name, one in attributes.items() if name in read]
            try:
                inspect.signature(cls).bind(**{one.name: None for one in given if one.init})
            except TypeError as error:
                raise ClassMismatchError(
                    f"{cls.__name__}() needs other arguments: {error}"
                ) from None
        return result


def _class_default(attribute: Attribute, cls: type, record: Record) -> Op | None:
    field, nothing = attribute.field, Op(Code.NULL_, record)
    if field.default is not dataclasses.MISSING:
        return call_op(nothing, lambda _: field.default)
    if (factory := field.default_factory) is not dataclasses.MISSING:
        return call_op(nothing, lambda _: factory())
    if field.init:
        raise ClassMismatchError(
            f"{cls.__name__}.{field.name} has no default, and {record} has no such field"
        )
    return None
