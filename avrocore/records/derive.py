"""The schema that a class's annotations describe."""

import enum
import inspect
import json
import re
from typing import Any, Literal, Optional, get_args, get_origin

from avrocore._classes.adapter import NO_VALUE, Adapter, Attribute, Conversion, by_field_name
from avrocore._classes.adapters import adapter_for
from avrocore._classes.annotations import (
    LOCAL_TIMESTAMP,
    Alternative,
    As,
    alternatives,
    container_of,
)
from avrocore._classes.enums import own_symbols
from avrocore._classes.instances import is_url
from avrocore._classes.names import generic_parts, own_name
from avrocore._classes.stated import stated_by, stating_class
from avrocore._compile.cache import compile_schema
from avrocore._compile.options import WriteOptions
from avrocore._compile.schema_json import standard_text
from avrocore._json.avro_writing import json_form_of
from avrocore._model.logical import FAMILIES
from avrocore._model.parser import is_simple_name
from avrocore._model.render import Renderer, outline, render
from avrocore._model.types import ELEMENT_KEYS, Enum, Json, Named, Record
from avrocore.errors import AvroError, ClassMismatchError

_SCALARS: dict[Any, Json] = {
    type(None): "null",
    bool: "boolean",
    int: "long",
    float: "double",
    bytes: "bytes",
    str: "string",
    **{cls: schema for family in FAMILIES for cls, schema in family.derived_schemas().items()},
}
_JSON_MARK = "pydantic.types.Json"
_STEADY_FACTORIES = (list, dict, tuple, set, frozenset)  # Any other may differ from call to call.


def schema_of(cls: Any) -> Any:
    """The schema of a class, or of any annotation. A class that states its schema gives that."""
    base = stating_class(cls) if isinstance(cls, type) else None
    if base and (text := stated_by(base)[1]) and _is_as_stated(cls, base):
        return json.loads(text)
    deriver = _Deriver()
    try:
        schema = deriver.type(cls, "Root", "")
    except RecursionError:
        raise ClassMismatchError(f"{cls} holds itself with no record between") from None
    deriver.add_defaults(schema)
    return json.loads(standard_text(compile_schema(schema, None, None, True)))


def _own_fields(cls: Any, base: type) -> list[Attribute]:
    """Those that a subclass adds to the generated class that it comes from."""
    stated, adapter = stated_by(base)[0], adapter_for(cls)
    if cls is base or not (adapter and isinstance(stated, Record)):
        return []
    known = by_field_name(adapter.attributes, {field.name for field in stated.fields})
    inherited = {one.name for one in known.values()}
    return [one for one in adapter.attributes if one.name not in inherited]


def _is_renamed(cls: Any, base: type) -> bool:
    return any("__avro_name__" in vars(one) for one in cls.__mro__[: cls.__mro__.index(base)])


def _is_as_stated(cls: Any, base: type) -> bool:
    return not (_is_renamed(cls, base) or _own_fields(cls, base))


def _last(marks: tuple[Any, ...], name: str) -> Any:
    """What the outermost mark that has this setting gives for it."""
    settings = (getattr(mark, name, None) for mark in reversed(marks))
    return next((one for one in settings if one is not None), None)


def _scalar(cls: type, marks: tuple[Any, ...]) -> Json:
    """The marks are those of pydantic, msgspec and dataclasses-avroschema."""
    schema = _SCALARS[cls]
    logical = schema["logicalType"] if isinstance(schema, dict) else None
    precision, scale = _last(marks, "max_digits"), _last(marks, "decimal_places")
    if logical == "big-decimal" and None not in (precision, scale):
        return {"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale}
    if logical == "timestamp-micros" and _last(marks, "tz") is False:
        return LOCAL_TIMESTAMP
    return schema


def _doc(cls: type) -> dict[str, str]:
    doc = vars(cls).get("__doc__") or ""
    is_written = doc and not doc.startswith(f"{cls.__name__}(")  # Not what dataclass makes up.
    return {"doc": inspect.cleandoc(doc)} if is_written else {}


class _Deriver:
    def __init__(self) -> None:
        self._names: dict[Any, str] = {}  # Of the classes that are defined.
        self._contents: dict[str, Any] = {}  # What tells apart two types of one name.
        self._defaults: list[tuple[str, Json, Attribute, Any]] = []

    def type(self, annotation: Any, hint: str, scope: str) -> Json:
        """`hint` names a type that has no name of its own."""
        branches: list[Json] = []
        for one in sorted(alternatives(annotation), key=lambda one: one.type is not type(None)):
            schema = self._alternative(one, hint, scope)
            for branch in schema if isinstance(schema, list) else [schema]:
                if branch not in branches:
                    branches.append(branch)
        return branches if len(branches) != 1 or isinstance(schema, list) else branches[0]

    def _alternative(self, alternative: Alternative, hint: str, scope: str) -> Json:
        annotation, marks = alternative
        if given := [mark.schema for mark in marks if isinstance(mark, As)]:
            return json.loads(json.dumps(given[-1]))
        if any(f"{type(mark).__module__}.{type(mark).__name__}" == _JSON_MARK for mark in marks):
            return "null" if annotation is type(None) else "string"
        if get_origin(annotation) is Literal:
            symbols = list(get_args(annotation))
            is_enum = all(map(is_simple_name, symbols))
            return {"type": "enum", "name": hint, "symbols": symbols} if is_enum else "string"
        if isinstance(annotation, type) and annotation in _SCALARS:
            return _scalar(annotation, marks)
        if isinstance(annotation, type) and is_url(annotation):
            return "string"
        if adapter_for(annotation) or isinstance(annotation, enum.EnumType):
            return self._names.get(annotation) or self._named(annotation, scope)
        for kind, key in ELEMENT_KEYS.items():
            if container := container_of(annotation, kind):
                return {"type": kind, key: self.type(container[1], hint, scope)}
        raise ClassMismatchError(
            f"Avro has no type for {annotation}; give one with Annotated[..., As(...)]"
        )

    def _claim(self, name: str, content: Any) -> bool:
        """Whether the name is new. One that is not must stand for the same as before."""
        is_new = name not in self._contents
        if self._contents.setdefault(name, content) != content:
            raise ClassMismatchError(f"two classes are named {name}; give one an __avro_name__")
        return is_new

    def _named(self, annotation: Any, scope: str) -> Json:
        """A class with no `__avro_name__` takes the namespace of its first use."""
        cls, adapter = get_origin(annotation) or annotation, adapter_for(annotation)
        base = stating_class(cls)
        if base and _is_as_stated(cls, base):
            return self._renderer().render(stated_by(base)[0], scope)
        if base and not _is_renamed(cls, base):
            name = stated_by(base)[0].full_name
        elif "." not in (name := own_name(annotation)) and scope:
            name = f"{scope}.{name}"
        self._names[annotation] = name
        if not self._claim(name, annotation if adapter else tuple(own_symbols(cls))):
            return name
        head = {"name": name, **_doc(generic_parts(annotation)[0])}
        if adapter is None:
            return {"type": "enum", **head, "symbols": own_symbols(cls)}
        inherited, attributes = {"type": "record", "fields": []}, adapter.attributes
        if base:
            inherited = self._definition_to_extend(stated_by(base)[0], name, scope)
            attributes = _own_fields(cls, base)
        annotations = adapter.annotations(get_args(annotation))
        fields = [
            self._field(name, adapter, one, annotations.get(one.name, Any))
            for one in attributes
            if one.is_written
        ]
        rest = {key: value for key, value in inherited.items() if key not in ("fields", *head)}
        return {"type": "record", **head, **rest, "fields": [*inherited["fields"], *fields]}

    def _definition_to_extend(self, stated: Named, name: str, scope: str) -> Json:
        renderer, namespace = self._renderer(), name.rpartition(".")[0]
        if name == stated.full_name:
            return renderer.define(stated, scope)
        assert isinstance(stated, Record)
        return {"fields": renderer.fields(stated.fields, namespace)}

    def _renderer(self) -> Renderer:
        """It refers by name to the types that are defined already."""
        return Renderer(lambda named: not self._claim(named.full_name, _content(named)))

    def _field(self, record: str, adapter: Adapter, attribute: Attribute, annotation: Any) -> Json:
        name, default = attribute.avro_name, attribute.default
        if attribute.factory in _STEADY_FACTORIES:
            default = attribute.factory()
        elif adapter.lacks_keys and not attribute.is_required:
            annotation, default = Optional[annotation], None  # noqa: UP045
        try:
            hint = f"{record}_{re.sub(r'[^A-Za-z0-9_]', '_', name)}"
            entry = {"name": name, "type": self.type(annotation, hint, record.rpartition(".")[0])}
        except AvroError as error:
            error.within(f".{name}")
            raise
        docs = (_last(one.marks, "description") for one in alternatives(annotation))
        if isinstance(doc := next(filter(None, docs), None), str):
            entry["doc"] = doc
        if default is not NO_VALUE:
            self._defaults.append((record, entry, attribute, default))
        return entry

    def add_defaults(self, schema: Json) -> None:
        """Once all types are known, since a default may be of any of them."""
        names = compile_schema(schema, None, None, True).parser.names
        options = WriteOptions(disable_tuple_notation=True, unrounded_floats=True)
        for record, entry, attribute, value in self._defaults:
            type = next(f.type for f in names[record].fields if f.name == entry["name"])  # type: ignore[attr-defined]
            try:
                compiled = compile_schema(render(type), None, None, True)
                entry["default"] = json_form_of(compiled, options, False, None)(value)
            except AvroError as error:
                if attribute.conversion is Conversion.CUSTOM:  # It is meant for the converter.
                    continue
                raise ClassMismatchError(
                    f"the default of {record}.{entry['name']}: {error}"
                ) from None
            # Readers before Avro 1.12 want the default's branch first. Null defines no names.
            if value is not None and isinstance(entry["type"], list) and entry["type"][0] == "null":
                entry["type"].append(entry["type"].pop(0))


def _content(named: Named) -> Any:
    return named.symbols if isinstance(named, Enum) else outline(named)
