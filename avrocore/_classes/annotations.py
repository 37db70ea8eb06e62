"""What a dataclass's annotations and fields say."""

import dataclasses
import types
import typing
from typing import Any, NamedTuple

from avrocore._engine.values.attributes import avro_name
from avrocore.errors import ClassMismatchError


class Attribute(NamedTuple):
    field: "dataclasses.Field[Any]"
    annotation: Any


def attributes_of(cls: type) -> dict[str, Attribute]:
    """The fields of a dataclass by their names in a schema."""
    try:
        try:
            hints = typing.get_type_hints(cls, include_extras=True)
        except NameError:  # A class in a function can still refer to itself.
            hints = typing.get_type_hints(cls, localns={cls.__name__: cls}, include_extras=True)
    except (NameError, TypeError) as error:
        raise ClassMismatchError(
            f"the annotations of {cls.__name__} do not resolve: {error}"
        ) from None
    fields = dataclasses.fields(cls)
    attributes = {avro_name(field): Attribute(field, hints[field.name]) for field in fields}
    if len(attributes) < len(fields):
        raise ClassMismatchError(f"two fields of {cls.__name__} have the same avro_name")
    return attributes


def alternatives(annotation: Any, *, extras: bool = False) -> list[Any]:
    """The members of a union, or the annotation alone. `Annotated` stays only with `extras`."""
    origin = typing.get_origin(annotation)
    if origin in (typing.Union, types.UnionType):
        return [
            one for part in typing.get_args(annotation) for one in alternatives(part, extras=extras)
        ]
    if origin is typing.Final or (origin is typing.Annotated and not extras):
        return alternatives(typing.get_args(annotation)[0], extras=extras)
    if isinstance(annotation, typing.NewType):
        return alternatives(annotation.__supertype__, extras=extras)
    if type(annotation).__name__ == "TypeAliasType":
        return alternatives(annotation.__value__, extras=extras)
    return [type(None) if annotation is None else annotation]


def element_of(annotation: Any, kind: str) -> Any:
    """The annotation of an array's items or a map's values, or None if this is no such thing."""
    origin, parts = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if not isinstance(origin, type) or origin is object:
        return None
    if kind == "map":
        fits = (
            issubclass(dict, origin)
            and hasattr(origin, "items")
            and parts[:1] in ((), (str,), (Any,))
        )
    else:
        fits = issubclass(list, origin) or (
            origin is tuple and parts[1:] in ((), (...,)) and len(parts) != 1
        )
    if not fits:
        return None
    element = parts[kind == "map"] if parts else Any
    return type(None) if element is None else element


def is_dataclass(annotation: Any) -> bool:
    return isinstance(annotation, type) and dataclasses.is_dataclass(annotation)
