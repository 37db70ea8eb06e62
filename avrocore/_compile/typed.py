"""Compiles a plan into the program that reads it as dataclasses and enums."""

import dataclasses
import enum
import inspect
import json
import typing
from collections.abc import Sequence
from types import MemberDescriptorType
from typing import Any

from avrocore._classes.annotations import (
    Attribute,
    alternatives,
    attributes_of,
    element_of,
    is_dataclass,
)
from avrocore._classes.names import declared_name, kinship, members_by_symbol
from avrocore._compile.hooks import LOGICAL_READERS, custom_hook
from avrocore._compile.logical_ops import read_logical
from avrocore._compile.options import ReadOptions
from avrocore._compile.readers import Readers, enum_op, mismatch_op
from avrocore._compile.rescale import rescaled_op
from avrocore._engine.program import Op, Program
from avrocore._engine.rows import operations
from avrocore._model.parser import Parser
from avrocore._model.types import PRIMITIVES, Collection, Named, Record, Type, Union
from avrocore._plan.changes import held_to_reader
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


def logical_class(type: Type) -> type | None:
    """The class of the type's logical values, if Python has one that holds them."""
    return type.logical.value_class if type.logical else None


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


def _holds_logical(annotation: Any, type: Type) -> bool:
    if type.logical is None or not type.logical.has_values:
        return False
    family = type.logical.family
    return annotation in (family.value_class(), *family.derived_schemas())


def _gives_row_values(type: Type, annotation: Any) -> bool:
    """Whether the annotation asks for no other classes of scalars than a row would hold."""
    choices = alternatives(annotation)
    if isinstance(type, Union):
        return all(_gives_row_values(branch, annotation) for branch in type.branches)
    if isinstance(type, Collection):
        elements = (element_of(choice, type.kind) for choice in choices)
        return any(one is not None and _gives_row_values(type.element, one) for one in elements)
    if logical_class(type):
        return any(_holds_logical(choice, type) for choice in choices)
    return type.kind not in UNDERLYING_CLASSES or UNDERLYING_CLASSES[type.kind] in choices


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
            return operations.read_union(step.writer, branches)
        if isinstance(step, Fields | Symbols):
            choices = _candidates(choices, step.reader, among)
        if isinstance(step, Elements):
            choices.sort(key=lambda one: not _gives_row_values(step.reader, one))
        elif isinstance(step, Fields | Symbols):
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
            items = self.op(step.element, element)
            op = operations.read_collection(step.writer, items, self._plain.handler)
            is_tuple = (typing.get_origin(annotation) or annotation) is tuple
            return operations.call(op, tuple) if is_tuple else op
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
        if _holds_logical(annotation, reader):
            if isinstance(step, Rescale) and logical_class(writer) is None:
                return rescaled_op(step, True, self._options.limits)
            return read_logical(writer if writer.logical else reader)
        if annotation is UNDERLYING_CLASSES[reader.kind]:
            held = held_to_reader(step, self._plain.converts(writer))
            return mismatch_op(held) if isinstance(held, Mismatch) else self._raw.scalar(step)
        if annotation is float and reader.kind == "int" and not (writer.logical or reader.logical):
            return operations.integer_as_real(writer, PRIMITIVES["double"])
        return None

    def _enum(self, step: Symbols, annotation: Any) -> Op | None:
        members: dict[str, Any]
        if annotation is str:
            return enum_op(step, step.outcomes)
        if typing.get_origin(annotation) is typing.Literal:
            members = {symbol: symbol for symbol in typing.get_args(annotation)}
        elif isinstance(annotation, type) and issubclass(annotation, enum.Enum):
            members = members_by_symbol(annotation, step.reader)
        else:
            return None
        if missing := [one for one in step.outcomes if isinstance(one, str) and one not in members]:
            raise ClassMismatchError(f"{_spelled(annotation)} lacks the symbol {missing[0]}")
        return enum_op(
            step, [members[one] if isinstance(one, str) else one for one in step.outcomes]
        )

    def _object(self, fields: Fields, cls: Any) -> Op:
        attributes, plainly = attributes_of(cls), _is_made_plainly(cls)
        if plainly:
            post_init = getattr(cls, "__post_init__", None)
            result = op = operations.read_object(fields.writer, cls, post_init)
        else:
            op = operations.read_record(fields.writer, {}, stores_none=True)
            result = operations.call(op, lambda keywords: cls(**keywords))
        self._objects[fields, cls] = result

        def add(child: Op, name: str) -> None:
            slot = getattr(cls, name, None)
            is_slot = isinstance(slot, MemberDescriptorType)
            operations.add_read_field(op, child, name, slot if is_slot else None)

        for member in fields.members:
            attribute = attributes.get(member.name) if member.reader else None
            if attribute is None or not (plainly or attribute.field.init):
                if member.writer:
                    operations.add_read_field(op, self._plain.skip(member.writer), member.name)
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
    field, nothing = attribute.field, operations.underlying(PRIMITIVES["null"])
    if field.default is not dataclasses.MISSING:
        return operations.call(nothing, lambda _: field.default)
    if (factory := field.default_factory) is not dataclasses.MISSING:
        return operations.call(nothing, lambda _: factory())
    if field.init:
        raise ClassMismatchError(
            f"{cls.__name__}.{field.name} has no default, and {record} has no such field"
        )
    return None
