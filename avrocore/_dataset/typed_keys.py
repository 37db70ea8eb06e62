"""A partition's values in a reader schema, whose fields may give them types of their own."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress

from avrocore._compile.cache import CompiledSchema, compile_schema
from avrocore._compile.options import ReadOptions, WriteOptions
from avrocore._dataset.hive import Partition, value_of
from avrocore._dataset.versions import field_names
from avrocore._engine.rows.streams import from_bytes, to_bytes
from avrocore._json.avro_writing import json_forms
from avrocore._json.plain_reading import PlainJson
from avrocore._json.plain_values import Number
from avrocore._model.json_values import spell_bytes
from avrocore._model.render import render
from avrocore._model.types import Json, Record, Type, Union
from avrocore.errors import SchemaResolutionError, UsageError

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")


def stored_value(
    reader: CompiledSchema, key: str, text: str | None
) -> tuple[CompiledSchema, bytes]:
    """The type of the reader's field `key`, and the folder's text as a datum of that type."""
    schema = reader.derive(_type_of_field, key)
    plain = PlainJson(schema.root, WriteOptions(), logical_types=True, no_extras=True)
    with suppress(ValueError):
        return schema, to_bytes(
            plain.binding, None if text is None else _as_json(text, schema.root)
        )
    raise SchemaResolutionError(f"the folder's value {text!r} for {key} is no {schema.root}")


def _type_of_field(reader: CompiledSchema, key: str) -> CompiledSchema:
    root = reader.root
    type = next(f.type for f in root.fields if f.name == key) if isinstance(root, Record) else root
    return compile_schema(render(type), any_default=True)


def _as_json(text: str, type: Type) -> Json:
    """What `avrocore write` would be given for the text, or a `ValueError`."""
    type = getattr(type, "optional", None) or type
    if isinstance(type, Union) or (type.vendor and type.kind != "string"):
        raise ValueError("the text could mean more than one value")
    if type.logical or type.kind in ("string", "enum"):
        return text
    if type.kind in ("bytes", "fixed"):
        return spell_bytes(text.encode())
    if type.kind == "boolean":
        return json.loads(text.lower())
    return Number(text) if _NUMBER.fullmatch(text) else text


def with_keys(schema: CompiledSchema, types: Mapping[str, str]) -> CompiledSchema:
    """The schema of all files, with a field for each key that is not one already."""
    return reader_for_file(schema, types, {}, schema)


def reader_for_file(
    reader: CompiledSchema, types: Mapping[str, str], partition: Partition, writer: CompiledSchema
) -> CompiledSchema:
    """The reader schema that gives the rows of one file its partition's values, as defaults.

    A file that has a field of a key's name keeps its own values.
    """
    if not types:
        return reader
    if not isinstance(reader.root, Record):
        raise UsageError("only records can take the values of key=value folders; name the files")
    whole = render(reader.root)
    fields = {field["name"]: field for field in whole["fields"]}
    for key, kind in types.items():
        if key not in fields:
            value = value_of(partition.get(key), kind)
            fields[key] = {"name": key, "type": ["null", kind], "default": value}
        elif key in partition and key not in field_names(writer):
            type, data = stored_value(reader, key, partition[key])
            as_json = json_forms(type, None, ReadOptions(), wrap_unions=False)
            fields[key] = fields[key] | {"default": from_bytes(as_json, data)}
    return compile_schema(whole | {"fields": list(fields.values())}, any_default=True)
