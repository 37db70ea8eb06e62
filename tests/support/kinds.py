"""Defines one class in each of the ways that users do."""

import sys
import types
from itertools import count

_NUMBERS = count()
_COMMON = """
import datetime as dt, enum
from collections.abc import Mapping, Sequence, Set
from decimal import Decimal
from typing import Annotated, Any, Generic, Literal, NewType, Self, TypeVar
from typing_extensions import TypeAliasType
from avrocore.records import As
T = TypeVar("T")
record = lambda cls: cls
"""
_DATACLASS_FIELDS = """
import dataclasses
factory = lambda make: dataclasses.field(default_factory=make)
renamed = lambda name: dataclasses.field(metadata={"avro_name": name})
"""
_PYDANTIC_FIELDS = """
import pydantic
factory = lambda make: pydantic.Field(default_factory=make)
renamed = lambda name: pydantic.Field(alias=name)
config = pydantic.ConfigDict(arbitrary_types_allowed=True)
class Model(pydantic.BaseModel):
    model_config = config
"""
_ATTRS_FIELDS = """
import attrs
factory, renamed = attrs.Factory, lambda name: attrs.field(alias=name)
"""
_MSGSPEC_FIELDS = """
import msgspec
factory = lambda make: msgspec.field(default_factory=make)
renamed = lambda name: msgspec.field(name=name)
"""
# The module's preamble, the base class and the name of the hook that runs after `__init__`.
KINDS = {
    "dataclass": (_DATACLASS_FIELDS + "record = dataclasses.dataclass", "", "__post_init__"),
    "slotted dataclass": (
        _DATACLASS_FIELDS + "record = dataclasses.dataclass(slots=True, frozen=True, kw_only=True)",
        "",
        "__post_init__",
    ),
    "attrs": (_ATTRS_FIELDS + "record = attrs.define", "", "__attrs_post_init__"),
    "frozen attrs": (
        _ATTRS_FIELDS + "record = attrs.frozen(slots=False, cache_hash=True)",
        "",
        "__attrs_post_init__",
    ),
    "msgspec": (_MSGSPEC_FIELDS, "msgspec.Struct", "__post_init__"),
    "pydantic": (_PYDANTIC_FIELDS, "Model", "model_post_init"),
    "pydantic dataclass": (
        _PYDANTIC_FIELDS + "record = pydantic.dataclasses.dataclass(config=config)",
        "",
        "__post_init__",
    ),
    "NamedTuple": ("from typing import NamedTuple", "NamedTuple", None),
    "TypedDict": ("from typing_extensions import TypedDict", "TypedDict", None),
}


def define(kind, source):
    """A module in which `class Name(Record):` is of that kind, and `HOOK` is its hook's name."""
    preamble, base, hook = KINDS[kind]
    lines = []
    for line in source.splitlines():
        if line.startswith("class ") and "(Record" in line:
            lines.append("@record")
            line = line.replace("Record, ", f"{base}, " if base else "").replace("Record", base)
        lines.append(line.replace("HOOK", str(hook)))
    module = types.ModuleType(f"defined_{next(_NUMBERS)}")
    sys.modules[module.__name__] = module
    exec("\n".join([_COMMON, preamble, *lines]), vars(module))
    return module
