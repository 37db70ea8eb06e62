"""Hive's `key=value` folders, each of which holds the rows that have that value."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date
from urllib.parse import unquote

from avrocore._compile.cache import CompiledSchema, compile_schema
from avrocore._model.json_values import spell_bytes
from avrocore._model.logical import DATE
from avrocore._model.render import render
from avrocore._model.types import Json, Record, Type, branches_of
from avrocore.errors import UsageError

Partition = Mapping[str, str | None]  # The text of each key's value.
_NULL = "__HIVE_DEFAULT_PARTITION__"
# What Spark escapes, and Windows refuses or drops. Spark would not unescape other than ASCII.
_ESCAPED = re.compile(r"""[\x00-\x1f\x7f"#%'*/:<=>?\[\\\]^{|}]|[. ]\Z""")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")


def folder_name(key: str, value: str | None) -> str:
    text = _NULL if value is None else "%5F" + _NULL[1:] if value == _NULL else _escaped(value)
    return f"{_escaped(key)}={text}"


def _escaped(text: str) -> str:
    return _ESCAPED.sub(lambda found: f"%{ord(found[0]):02X}", text)


def _unescaped(text: str) -> str:
    try:
        return unquote(text, errors="strict").encode().decode()
    except UnicodeError:
        raise UsageError(f"a partition folder's name holds {text!a}, which is not UTF-8") from None


def partition_of(folders: Sequence[str]) -> Partition:
    found: dict[str, str | None] = {}
    for key, equals, text in (name.partition("=") for name in folders):
        if key and equals:
            value = None if text == _NULL else _unescaped(text)
            if found.setdefault(_unescaped(key), value) != value:
                raise UsageError(f"the folder {'/'.join(folders)} gives {key} two values")
    return found


def key_types(partitions: Iterable[Partition]) -> dict[str, str]:
    """`long` for a key whose every value prints back the same as a number, or else `string`."""
    values: dict[str, set[str | None]] = {}
    for partition in partitions:
        for key, text in partition.items():
            values.setdefault(key, set()).add(text)
    return {key: "long" if _are_longs(texts) else "string" for key, texts in values.items()}


def _are_longs(values: set[str | None]) -> bool:
    texts = [text for text in values if text is not None]
    return bool(texts) and all(
        _INTEGER.fullmatch(text) and -(2**63) <= int(text) < 2**63 for text in texts
    )


def value_of(text: str | None, kind: str) -> str | int | None:
    return int(text) if text is not None and kind == "long" else text


def _as_default(text: str | None, type: Type) -> Json:
    """The folder's value for a field that has a type of its own. A misfit stays text, and fails."""
    type = getattr(type, "optional", None) or type
    if text is None:
        return None
    # A default spells bytes as characters, so the text would be taken for a decimal's bytes.
    as_bytes = [one for one in branches_of(type) if one.kind in ("bytes", "fixed")]
    if any((one.vendor or one).logical for one in as_bytes):
        raise UsageError(f"the command cannot read the folder's value {text!r} as a {type}")
    with suppress(ValueError):
        if type.logical and type.logical.family is DATE:
            return (date.fromisoformat(text) - date(1970, 1, 1)).days
        if type.kind in ("boolean", "int", "long") and not type.logical:
            return json.loads(text) if type.kind == "boolean" else int(text)
    return spell_bytes(text.encode()) if type in as_bytes else text


def with_partition(
    schema: CompiledSchema, types: Mapping[str, str], partition: Partition | None
) -> CompiledSchema:
    """The reader schema that gives the rows of one file its partition's values, as defaults.

    A file that has a field of a key's name keeps its own values. With no partition, it is the
    schema of all files.
    """
    if not types:
        return schema
    if not isinstance(schema.root, Record):
        raise UsageError("only records can take the values of key=value folders; name the files")
    whole = render(schema.root)
    fields = {field["name"]: field for field in whole["fields"]}
    for key, kind in types.items():
        if key not in fields:
            value = value_of((partition or {}).get(key), kind)
            fields[key] = {"name": key, "type": ["null", kind], "default": value}
        elif partition and key in partition:
            own = next(field.type for field in schema.root.fields if field.name == key)
            fields[key] = fields[key] | {"default": _as_default(partition[key], own)}
    return compile_schema(whole | {"fields": list(fields.values())}, any_default=True)
