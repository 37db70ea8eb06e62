"""The Avro schema for Arrow data that comes without one."""

import json
from collections.abc import Container
from contextlib import suppress

import pyarrow as pa
from pyarrow import types

from avrocore._columns.kinds import inner_type, is_binary, is_list, is_text, is_wrapped
from avrocore._columns.logical import logical_schema
from avrocore._columns.shapes import Converted, Shapes
from avrocore._columns.tables import SCHEMA_KEY, TableOptions, TableReader
from avrocore._compile.cache import CompiledSchema, compile_foreign, compile_schema
from avrocore._model.parser import is_simple_name
from avrocore._model.render import Renderer
from avrocore._model.types import Field, Json, Record, takes_null
from avrocore.errors import AvroError, EncodeError
from avrocore.limits import Limits

_AS_READ = Converted(), Converted(vendor=True)


class Derived(dict[str, Json]):
    """A schema that was derived ahead of its data. Nobody asked it to narrow a value."""


def schema_for(
    arrow: pa.Schema, limits: Limits, without_nulls: Container[str] = (), name: str | None = None
) -> CompiledSchema:
    """A column that was read from Avro keeps its type, if that is standard Avro.

    Such a column becomes optional if it is nullable, unless it is known to be `without_nulls`.
    """
    if text := (arrow.metadata or {}).get(SCHEMA_KEY):
        with suppress(AvroError):
            carried = compile_foreign(text, limits)
            if name is None and _is_as_read(arrow, carried, limits, without_nulls):
                return compile_schema(carried.source, limits, any_default=True)
            record = _Deriver(limits, carried, without_nulls).table(list(arrow), name)
            return compile_schema(record, limits, any_default=True)
    return compile_schema(_Deriver(limits).record(list(arrow), name or "Row"), limits)


def _is_as_read(
    arrow: pa.Schema, carried: CompiledSchema, limits: Limits, without_nulls: Container[str]
) -> bool:
    for converted in _AS_READ:
        with suppress(AvroError):  # A column that was left out may be one that Arrow cannot hold.
            whole = carried.derive(TableReader, TableOptions(None, converted, limits)).schema
            if len(whole) == len(arrow) and all(
                (old.name, old.type) == (new.name, new.type)
                and (old.nullable >= new.nullable or new.name in without_nulls)
                for old, new in zip(whole, arrow, strict=True)
            ):
                return True
    return False


class _Deriver:
    """`carried` is the schema that some of the columns were read with."""

    def __init__(
        self,
        limits: Limits,
        carried: CompiledSchema | None = None,
        without_nulls: Container[str] = (),
    ) -> None:
        self._limits, self._without_nulls = limits, without_nulls
        self._carried = carried.root if carried else None
        self._names: set[str] = set(carried.parser.names) if carried else set()
        self._renderer = Renderer()

    def _unique(self, name: str) -> str:
        while name in self._names:
            name += "_"
        self._names.add(name)
        return name

    def table(self, columns: list[pa.Field], name: str | None) -> Json:
        """The record for a table in which some columns may be as they were read."""
        root = self._carried
        assert root
        fields = root.fields if isinstance(root, Record) else [_value_field(root)]
        by_name = {field.name: field for field in fields}
        kept = {
            column.name: by_name[column.name]
            for column in columns
            if column.name in by_name and self._is_unchanged(column)
        }
        if not isinstance(root, Record) or not kept:
            return self.record(columns, name or "Row", kept)
        self._names.remove(root.full_name)
        described = {
            key: root.attributes[key] for key in ("doc", "aliases") if key in root.attributes
        }
        return self.record(columns, name or root.full_name, kept) | described

    def _is_unchanged(self, column: pa.Field) -> bool:
        assert self._carried
        with suppress(AvroError):
            shapes = (Shapes(one, self._limits) for one in _AS_READ)
            tables = (one.table(self._carried, [column.name], False) for one in shapes)
            return any(table.children[0].field.type == column.type for table in tables)
        return False

    def record(
        self, fields: list[pa.Field], name: str, kept: dict[str, Field] | None = None
    ) -> Json:
        name, listed, seen = self._unique(name), [], set()
        for field in fields:
            if not is_simple_name(field.name) or field.name in seen:
                fault = "is no Avro name ([A-Za-z_][A-Za-z0-9_]*)"
                fault = "is used twice" if field.name in seen else fault
                raise EncodeError(f"the column name {field.name!r} {fault}; rename it")
            seen.add(field.name)
            if kept and field.name in kept:
                listed.append(self._kept(kept[field.name], field, name.rpartition(".")[0]))
                continue
            try:
                entry = {"name": field.name, "type": self._field(field, f"{name}_{field.name}")}
            except AvroError as error:
                error.within(f".{field.name}")
                raise
            listed.append(entry | {"default": None} if field.nullable else entry)
        return {"type": "record", "name": name, "fields": listed}

    def _kept(self, field: Field, column: pa.Field, namespace: str) -> Json:
        entry = field.attributes | {"type": self._renderer.render(field.type, namespace)}
        if column.nullable and not (takes_null(field.type) or column.name in self._without_nulls):
            entry |= {"type": _with_null(entry["type"]), "default": None}
        return entry

    def _field(self, field: pa.Field, name: str) -> Json:
        schema = self._type(field.type, name)
        return _with_null(schema) if field.nullable or isinstance(schema, list) else schema

    def _type(self, type: pa.DataType, name: str) -> Json:
        if is_wrapped(type):
            return self._type(inner_type(type), name)
        if types.is_struct(type):
            return self.record(list(type), name)
        if types.is_union(type):
            children = [self._type(field.type, name) for field in type]
            branches = [one for child in children for one in _branches(child)]
            return list({json.dumps(branch): branch for branch in branches}.values())
        if types.is_map(type) and is_text(type.key_type):
            return {"type": "map", "values": self._field(type.item_field, name)}
        if types.is_map(type):
            raise EncodeError(f"the keys of an Avro map are strings, not {type.key_type}")
        if is_list(type):
            return {"type": "array", "items": self._field(type.value_field, name)}
        schema = logical_schema(type) or _plain(type)
        is_fixed = isinstance(schema, dict) and schema["type"] == "fixed"
        return {"type": "fixed", "name": self._unique(name)} | schema if is_fixed else schema


def _value_field(type: Json) -> Field:
    return Field("value", type, None, (), {"name": "value"})


def _branches(schema: Json) -> list[Json]:
    return schema if isinstance(schema, list) else [schema]


def _with_null(schema: Json) -> Json:
    others = [branch for branch in _branches(schema) if branch != "null"]
    return ["null", *others] if others else "null"


def _plain(type: pa.DataType) -> Json:
    if types.is_null(type) or types.is_boolean(type):
        return "null" if types.is_null(type) else "boolean"
    if types.is_integer(type):
        return "int" if type.bit_width + types.is_unsigned_integer(type) <= 32 else "long"
    if types.is_floating(type):
        return "double" if type.bit_width == 64 else "float"
    if types.is_fixed_size_binary(type):
        return {"type": "fixed", "size": type.byte_width}
    if is_text(type) or is_binary(type):
        return "string" if is_text(type) else "bytes"
    raise EncodeError(f"Avro has no type for {type}")
