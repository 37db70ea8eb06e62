"""The Avro schema for Arrow data that comes without one."""

from contextlib import suppress
from typing import Any

import pyarrow as pa
from pyarrow import types

from avrocore._compile.cache import CompiledSchema, compile_foreign, compile_schema
from avrocore._model.parser import is_simple_name
from avrocore._model.types import Json
from avrocore.arrow.kinds import is_binary, is_list, is_text, is_uuid, storage_of
from avrocore.arrow.tables import SCHEMA_KEY, TableOptions, TableReader
from avrocore.errors import AvroError, EncodeError
from avrocore.limits import Limits

_UNITS = {"s": "millis", "ms": "millis", "us": "micros", "ns": "nanos"}


def schema_for(arrow: pa.Schema, limits: Limits) -> CompiledSchema:
    """The schema that the data was read with, if its columns are unchanged, or else a new one."""
    if text := (arrow.metadata or {}).get(SCHEMA_KEY):
        with suppress(AvroError):
            carried = compile_foreign(text, limits)
            if carried.derive(TableReader, TableOptions(limits=limits)).schema.equals(arrow):
                return compile_schema(carried.source, limits)  # Only if it is standard Avro.
    return compile_schema(_Deriver().record(list(arrow), "Row"), limits)


class _Deriver:
    def __init__(self) -> None:
        self._names: set[str] = set()

    def _unique(self, name: str) -> str:
        while name in self._names:
            name += "_"
        self._names.add(name)
        return name

    def record(self, fields: list[pa.Field], name: str) -> Json:
        name, listed, seen = self._unique(name), [], set()
        for field in fields:
            if not is_simple_name(field.name) or field.name in seen:
                fault = (
                    "is used twice"
                    if field.name in seen
                    else "is no Avro name ([A-Za-z_][A-Za-z0-9_]*)"
                )
                raise EncodeError(f"the column name {field.name!r} {fault}; rename it")
            seen.add(field.name)
            try:
                entry = {"name": field.name, "type": self._field(field, f"{name}_{field.name}")}
            except AvroError as error:
                error.within(f".{field.name}")
                raise
            listed.append(entry | {"default": None} if field.nullable else entry)
        return {"type": "record", "name": name, "fields": listed}

    def _field(self, field: pa.Field, name: str) -> Json:
        schema = self._type(field.type, name)
        if isinstance(schema, list):
            return ["null", *(branch for branch in schema if branch != "null")]
        return ["null", schema] if field.nullable and schema != "null" else schema

    def _type(self, type: pa.DataType, name: str) -> Json:
        if is_uuid(type):
            return {"type": "string", "logicalType": "uuid"}
        if isinstance(type, pa.BaseExtensionType):
            return self._type(storage_of(type), name)
        if types.is_dictionary(type) or types.is_run_end_encoded(type):
            return self._type(type.value_type, name)
        if types.is_struct(type):
            return self.record(list(type), name)
        if types.is_union(type):
            return [self._type(field.type, name) for field in type]
        if types.is_map(type) and is_text(type.key_type):
            return {"type": "map", "values": self._field(type.item_field, name)}
        if types.is_map(type):
            raise EncodeError(f"the keys of an Avro map are strings, not {type.key_type}")
        if is_list(type):
            return {"type": "array", "items": self._field(type.value_field, name)}
        if types.is_fixed_size_binary(type):
            return {"type": "fixed", "name": self._unique(name), "size": type.byte_width}
        if types.is_interval(type) or types.is_duration(type):
            return {
                "type": "fixed",
                "name": self._unique(name),
                "size": 12,
                "logicalType": "duration",
            }
        return _scalar(type)


def _logical(kind: str, name: str, **parameters: Any) -> Json:
    return {"type": kind, "logicalType": name, **parameters}


def _scalar(type: pa.DataType) -> Json:
    if types.is_null(type) or types.is_boolean(type):
        return "null" if types.is_null(type) else "boolean"
    if types.is_integer(type):
        return "int" if type.bit_width + types.is_unsigned_integer(type) <= 32 else "long"
    if types.is_floating(type):
        return "double" if type.bit_width == 64 else "float"
    if is_text(type) or is_binary(type):
        return "string" if is_text(type) else "bytes"
    if types.is_decimal(type):
        precision = max(type.precision - min(type.scale, 0), type.scale)
        return _logical("bytes", "decimal", precision=precision, scale=max(type.scale, 0))
    if types.is_date(type):
        return _logical("int", "date")
    if types.is_time(type):
        return (
            _logical("int", "time-millis")
            if types.is_time32(type)
            else _logical("long", "time-micros")
        )
    if types.is_timestamp(type):
        return _logical("long", f"{'' if type.tz else 'local-'}timestamp-{_UNITS[type.unit]}")
    raise EncodeError(f"Avro has no type for {type}")
