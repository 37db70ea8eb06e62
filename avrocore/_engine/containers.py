"""Other spellings of records, arrays, maps and union branches, made plain for the loop."""

import array
import enum
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from avrocore._engine.classes import branch_of_class
from avrocore._engine.coerce import CONVERTED, EXACT, numpy_kind
from avrocore._model.types import Record, Type, Union
from avrocore.errors import LimitError

_ABSENT = object()
# A dict or list, its grade, and the length that the original must keep while it is encoded.
Plain = tuple[Any, int, int | None] | None


def plain(expected: Type, value: Any, exact_only: bool) -> Plain:
    if expected.kind == "array":
        return _items(value, exact_only)
    grade = EXACT if isinstance(value, Mapping) else CONVERTED  # Such as a row of a data frame.
    if grade == CONVERTED and (exact_only or _is_table(value) or not _has_keys(value)):
        return None
    size = len(value)
    if not isinstance(expected, Record):
        entries = dict(value.items())
        return (entries, grade, size) if len(entries) == size else None
    # Asked field by field, since a mapping may answer to keys that it does not list.
    asked = ((field.name, value.get(field.name, _ABSENT)) for field in expected.fields)
    fields = {name: found for name, found in asked if found is not _ABSENT}
    if len(fields) < size:
        fields |= {key: value[key] for key in list(value.keys()) if key not in fields}
    return fields, grade, size


def _has_keys(value: Any) -> bool:
    return all(hasattr(type(value), name) for name in ("__len__", "get", "items", "keys"))


def _is_table(value: Any) -> bool:
    """Whether this is a data frame, which would give its column names in place of its values."""
    return hasattr(type(value), "columns")


def _items(value: Any, exact_only: bool) -> Plain:
    if isinstance(value, str | bytes | bytearray | memoryview | Mapping):
        return None
    if kind := numpy_kind(value):
        if value.ndim == 0:
            return None
        # tolist() would turn datetime64[ns] into bare integers.
        return list(value) if kind in "Mm" else value.tolist(), EXACT, None
    if isinstance(value, Sequence | array.array):
        return list(value), EXACT, len(value)
    if exact_only or not isinstance(value, Iterable) or _is_table(value):
        return None
    try:
        return [_settled(item) for item in value], CONVERTED, None
    except RecursionError:
        raise LimitError("an item of a lazy array is nested too deeply") from None


def _settled(item: Any) -> Any:
    """The item as it is now: its producer may reuse or exhaust it on moving to the next."""
    if type(item) is dict:
        return {key: _settled(part) for key, part in item.items()}
    if type(item) is list or isinstance(item, Iterator):
        return [_settled(part) for part in item]
    return bytes(item) if type(item) is bytearray else item


def named_branch(indexes: dict[Any, int], value: tuple[Any, ...]) -> int | None:
    """The branch that a `(name, value)` pair names."""
    if len(value) != 2 or not isinstance(value[0], str | Type):
        return None
    return indexes.get(value[0])


def branch_of_object(union: Union, value: Any) -> int | None:
    """The branch that a value's own marks pick, if it has any."""
    cls: type = type(value)
    if isinstance(value, enum.Enum):
        return branch_of_class(union, cls, "enum")
    if hasattr(cls, "__dataclass_fields__"):
        return branch_of_class(union, cls, "record")
    name = value.get("-type") if isinstance(value, Mapping) else None
    if name is None:
        return None
    records = (i for i, one in enumerate(union.branches) if isinstance(one, Record))
    return next((index for index in records if union.branches[index].label == name), None)
