"""What an annotation says: its alternatives, their marks, and the elements of a container."""

import datetime as dt
import enum
import sys
import typing
from collections import OrderedDict, deque
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from types import NoneType, SimpleNamespace
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, get_args, get_origin

from typing_inspection import typing_objects
from typing_inspection.introspection import (
    UNKNOWN,
    AnnotationSource,
    get_literal_values,
    inspect_annotation,
    is_union_origin,
)

from avrocore._classes.generics import bound
from avrocore.errors import UnusableClassError


class As:
    """Gives a field's Avro type outright: `Annotated[int, As("int")]`."""

    def __init__(self, schema: Any) -> None:
        self.schema = schema


class Alternative(NamedTuple):
    """One member of a union, with the marks of every `Annotated` around it, innermost first."""

    type: Any
    marks: tuple[Any, ...] = ()


LOCAL_TIMESTAMP = {"type": "long", "logicalType": "local-timestamp-micros"}
# Classes that serve only as annotations, and have no instances.
_STAND_INS = {
    "pydantic.types.NaiveDatetime": Annotated[dt.datetime, As(LOCAL_TIMESTAMP)],
    "pydantic.types.AwareDatetime": dt.datetime,
    "pydantic.types.PastDatetime": dt.datetime,
    "pydantic.types.FutureDatetime": dt.datetime,
    "pydantic.types.PastDate": dt.date,
    "pydantic.types.FutureDate": dt.date,
    "pydantic.networks.EmailStr": str,
    "dataclasses_avroschema.types.Fixed": bytes,
}
_SERIALIZERS = ("PlainSerializer", "WrapSerializer")
# The first that an abstract class allows is built.
_ARRAYS: tuple[Any, ...] = (list, set, frozenset, tuple, deque)
_MAPS: tuple[Any, ...] = (dict, OrderedDict)


def alternatives(annotation: Any) -> list[Alternative]:
    """The members of a union, or the annotation alone. All literal strings make one member."""
    try:
        found = list(_members(annotation, ()))
    except NameError as error:
        raise UnusableClassError(f"{annotation} does not resolve: {error}") from None
    # Those with a type of their own, such as an enum given by `As`, stay apart.
    literals = [one for one in found if get_origin(one.type) is Literal and not _has_as(one)]
    if literals[1:]:
        symbols = tuple(symbol for one in literals for symbol in get_args(one.type))
        merged = literals[0]._replace(type=Literal[symbols])
        return [merged if one is literals[0] else one for one in found if one not in literals[1:]]
    return found


def _has_as(alternative: Alternative) -> bool:
    return any(isinstance(mark, As) for mark in alternative.marks)


def _members(annotation: Any, outer_marks: tuple[Any, ...]) -> Iterator[Alternative]:
    inspected = inspect_annotation(annotation, annotation_source=AnnotationSource.ANY)
    annotation, marks = inspected.type, (*_unpacked(inspected.metadata), *outer_marks)
    origin = get_origin(annotation)
    if is_union_origin(origin):
        for part in get_args(annotation):
            yield from _members(part, marks)
    elif typing_objects.is_literal(origin):
        values = list(get_literal_values(annotation))
        if symbols := tuple(value for value in values if type(value) is str):
            yield Alternative(Literal[symbols], marks)
        for cls in dict.fromkeys(type(value) for value in values if type(value) is not str):
            yield Alternative(cls, marks)
    elif (meant := _meaning(annotation)) is not annotation:
        yield from _members(meant, marks)
    else:
        yield Alternative(annotation, marks)


def _unpacked(marks: list[Any]) -> Iterator[Any]:
    """pydantic's `Field` holds marks of its own."""
    for mark in marks:
        if isinstance(inner := getattr(mark, "metadata", None), list):
            yield from _unpacked(inner)
        yield mark


def _meaning(annotation: Any) -> Any:
    """What another name for a type stands for; any other annotation as it is."""
    alias = get_origin(annotation) or annotation
    if typing_objects.is_typealiastype(alias):
        holder = SimpleNamespace(__annotations__={"value": alias.__value__})  # It may be quoted.
        names = vars(sys.modules.get(alias.__module__ or "", typing))
        own = {alias.__name__: alias}
        value = typing.get_type_hints(holder, names, own, include_extras=True)["value"]
        return bound(value, dict(zip(alias.__type_params__, get_args(annotation), strict=False)))
    if typing_objects.is_newtype(annotation):
        return annotation.__supertype__
    if isinstance(annotation, TypeVar):
        limit = annotation.__bound__ or Any
        return typing.Union[annotation.__constraints__ or (limit,)]  # noqa: UP007
    if isinstance(annotation, type):
        return _STAND_INS.get(f"{annotation.__module__}.{annotation.__name__}", annotation)
    return NoneType if annotation is None else Any if annotation is UNKNOWN else annotation


def serialized_as(function: Any, settings: Any) -> Any:
    """What a serializer of pydantic is declared to give, or None if it is not or does not run."""
    returned = getattr(settings, "return_type", None)
    if type(returned).__name__ == "PydanticUndefinedType":
        returned = function if isinstance(function, type) else None
        with suppress(NameError, TypeError):
            returned = returned or typing.get_type_hints(function, include_extras=True).get(
                "return"
            )
    return None if returned in (Any, object) or settings.when_used.startswith("json") else returned


def written_alternatives(annotation: Any) -> Iterator[Alternative]:
    """As `alternatives`, each after the last serializer among its marks, unless it has an `As`."""
    for one in alternatives(annotation):
        marks = [mark for mark in one.marks if type(mark).__name__ not in _SERIALIZERS]
        last = next((m for m in reversed(one.marks) if type(m).__name__ in _SERIALIZERS), None)
        is_skipped = last and last.when_used == "unless-none" and one.type is NoneType
        if (
            not last
            or is_skipped
            or _has_as(one)
            or not (returned := serialized_as(last.func, last))
        ):
            yield one
        else:
            yield from (new._replace(marks=(*new.marks, *marks)) for new in alternatives(returned))


def qualifiers_of(annotation: Any) -> Collection[str]:
    """Such as `"not_required"`."""
    return inspect_annotation(annotation, annotation_source=AnnotationSource.ANY).qualifiers


def types_in(annotation: Any) -> list[Any]:
    return [one.type for one in alternatives(annotation)]


def container_of(annotation: Any, kind: str) -> tuple[Callable[[Any], Any], Any] | None:
    """What builds it of an array's list or a map's dict, and the annotation of its elements."""
    origin, parts = get_origin(annotation) or annotation, get_args(annotation)
    if not isinstance(origin, type) or origin is object or hasattr(origin, "__required_keys__"):
        return None
    cls = next(
        (one for one in (_MAPS if kind == "map" else _ARRAYS) if issubclass(one, origin)), None
    )
    if cls is None or (kind == "map" and not hasattr(origin, "items")):
        return None
    if kind == "array":
        is_uniform = cls is not tuple or all(part in (parts[0], ...) for part in parts)
        return (cls, parts[0] if parts else Any) if is_uniform else None
    [key, *other_keys], value = types_in(parts[0] if parts else str), parts[1] if parts else Any
    if other_keys:
        return None
    if isinstance(key, enum.EnumType) and issubclass(key, str):
        return lambda entries: cls({key(text): item for text, item in entries.items()}), value
    return (cls, value) if key in (str, Any) or get_origin(key) is Literal else None
