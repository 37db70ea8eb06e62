"""The schema that a class's annotations describe."""

import dataclasses
import enum
import inspect
import json
import typing
from typing import Any

from avrocore._classes.annotations import (
    Attribute,
    alternatives,
    attributes_of,
    element_of,
    is_dataclass,
)
from avrocore._classes.names import declared_name, own_symbols
from avrocore._compile.cache import compile_schema
from avrocore._compile.options import WriteOptions
from avrocore._compile.schema_json import standard_text
from avrocore._compile.typed import carried_type
from avrocore._json.avro_writing import json_form_of
from avrocore._model.logical import FAMILIES
from avrocore._model.render import render
from avrocore._model.types import ELEMENT_KEYS, Json
from avrocore.errors import AvroError, ClassMismatchError
from avrocore.limits import DEFAULT_LIMITS

_SCALARS: dict[Any, Json] = {
    type(None): "null",
    bool: "boolean",
    int: "long",
    float: "double",
    bytes: "bytes",
    str: "string",
    **{cls: schema for family in FAMILIES for cls, schema in family.derived_schemas().items()},
}


class As:
    """Gives a field's Avro type outright: `Annotated[int, As("int")]`."""

    def __init__(self, schema: Any) -> None:
        self.schema = schema


def schema_of(cls: Any) -> Any:
    """The schema of a dataclass, or of any annotation. A generated class gives its own."""
    if (carried := carried_type(cls, DEFAULT_LIMITS)) is not None:
        whole = vars(cls)["__avro_schema__"]
        return json.loads(json.dumps(whole if carried.attributes == whole else render(carried)))
    deriver = _Deriver()
    schema = deriver.type(cls, "Root", "")
    deriver.add_defaults(schema)
    return json.loads(standard_text(compile_schema(schema)))


class _Deriver:
    def __init__(self) -> None:
        self._names: dict[str, Any] = {}
        self._records: dict[Any, str] = {}
        self._defaults: list[tuple[str, Json, Any]] = []

    def type(self, annotation: Any, hint: str, scope: str) -> Json:
        """`hint` names a type that has no name of its own."""
        choices = sorted(
            alternatives(annotation, extras=True), key=lambda one: one is not type(None)
        )
        if len(choices) > 1:
            return [self.type(choice, hint, scope) for choice in choices]
        [annotation] = choices
        origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
        if origin is typing.Annotated:
            given = [part.schema for part in parts if isinstance(part, As)]
            return json.loads(json.dumps(given[-1])) if given else self.type(parts[0], hint, scope)
        if origin is typing.Literal and all(isinstance(part, str) for part in parts):
            return {"type": "enum", "name": hint, "symbols": list(parts)}
        if annotation in _SCALARS:
            return _SCALARS[annotation]
        if is_dataclass(annotation) or isinstance(annotation, enum.EnumType):
            return self._named(annotation, scope)
        for kind, key in ELEMENT_KEYS.items():
            if (element := element_of(annotation, kind)) is not None:
                return {"type": kind, key: self.type(element, hint, scope)}
        raise ClassMismatchError(
            f"Avro has no type for {annotation}; give one with Annotated[..., As(...)]"
        )

    def _named(self, cls: Any, scope: str) -> Json:
        """A class with no `__avro_name__` takes the namespace of its first use."""
        if cls in self._records:
            return self._records[cls]
        if (carried := carried_type(cls, DEFAULT_LIMITS)) is not None:
            return {**render(carried), "namespace": ""}
        name = declared_name(cls)
        name = self._records[cls] = f"{scope}.{name}" if scope and "." not in name else name
        if self._names.setdefault(name, cls) is not cls:
            raise ClassMismatchError(f"two classes are named {name}; give one an __avro_name__")
        doc = vars(cls).get("__doc__") or ""
        written = doc and not doc.startswith(f"{cls.__name__}(")  # Not what dataclass makes up.
        head = {"name": name, **({"doc": inspect.cleandoc(doc)} if written else {})}
        if not is_dataclass(cls):
            return {"type": "enum", **head, "symbols": own_symbols(cls)}
        fields = [self._field(name, *entry) for entry in attributes_of(cls).items()]
        return {"type": "record", **head, "fields": fields}

    def _field(self, record: str, name: str, attribute: Attribute) -> Json:
        try:
            schema = self.type(attribute.annotation, f"{record}_{name}", record.rpartition(".")[0])
        except AvroError as error:
            error.within(f".{name}")
            raise
        field, entry = attribute.field, {"name": name, "type": schema}
        if field.default is not dataclasses.MISSING:
            self._defaults.append((record, entry, field.default))
        elif field.default_factory in (
            list,
            dict,
            tuple,
        ):  # Any other may differ from call to call.
            self._defaults.append((record, entry, field.default_factory()))
        return entry

    def add_defaults(self, schema: Json) -> None:
        """Once all types are known, since a default may be of any of them."""
        names = compile_schema(schema).parser.names
        for record, entry, value in self._defaults:
            type = next(f.type for f in names[record].fields if f.name == entry["name"])  # type: ignore[attr-defined]
            options = WriteOptions(disable_tuple_notation=True, unrounded_floats=True)
            try:
                entry["default"] = json_form_of(compile_schema(render(type)), options, False, None)(
                    value
                )
            except AvroError as error:
                raise ClassMismatchError(
                    f"the default of {record}.{entry['name']}: {error}"
                ) from None
            # Readers before Avro 1.12 want the default's branch first. Null defines no names.
            if value is not None and isinstance(entry["type"], list) and entry["type"][0] == "null":
                entry["type"].append(entry["type"].pop(0))
