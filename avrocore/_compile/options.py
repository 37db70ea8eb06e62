"""The options that are fixed when a program is compiled.

`for_json` selects a private variant of the binary encoding that JSON passes through unchanged: a
float takes eight bytes, and a string field is a union that may also hold an integer, because
fastavro's JSON functions pass one through and its tests rely on that.
"""

from typing import Any, Literal, NamedTuple

from avrocore.limits import DEFAULT_LIMITS, Limits

LogicalTypes = bool | Literal["all"]


class ReadOptions(NamedTuple):
    return_record_name: bool | None = False
    return_record_name_override: bool | None = False
    handle_unicode_errors: str = "strict"
    return_named_type: bool | None = False
    return_named_type_override: bool | None = False
    logical_types: LogicalTypes = True
    limits: Limits = DEFAULT_LIMITS
    type: Any = None
    for_json: bool = False


class WriteOptions(NamedTuple):
    strict: bool = False
    strict_allow_default: bool = False
    disable_tuple_notation: bool = False
    limits: Limits = DEFAULT_LIMITS
    validating: bool = False
    underlying: bool = False  # Values are complete and underlying: no logical types, no defaults.
    for_json: bool = False
    no_extras: bool = False  # Refuse extra keys, but fill in absent fields as usual.
