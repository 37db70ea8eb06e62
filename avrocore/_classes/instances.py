"""How the writers take instances of the user's classes."""

import enum
from collections.abc import Callable, Container, Mapping
from functools import partial
from typing import Any, NamedTuple

from avrocore._classes.adapter import Adapter, Attribute, Dumped, by_field_name
from avrocore._classes.adapters import adapter_for
from avrocore._classes.names import BranchesByName, names_of
from avrocore._model.containers import as_list
from avrocore._model.fit import Coerced, Loss, Unfit
from avrocore._model.scalars import as_string
from avrocore._model.types import Record, Type
from avrocore.errors import IGNORE_EXTRA


class Holding(NamedTuple):
    """Where the instances of one class hold the fields of one record.

    Attributes:
        attributes: The name of the attribute for each field, or None.
        in_dict: Those of them that are best taken from the instance's `__dict__`.
        as_dict: Gives all that an instance holds, by the record's names where it has some; and
            why the record cannot store that, if so.
        has_extras: The class has attributes that the record lacks.
        needs_dict: Only `as_dict` gives the values, or knows whether they may be written.
        is_namesake: The class is named after the record.
        objection: Why the class is no value of the record, if it is none.
    """

    attributes: list[str | None]
    in_dict: frozenset[str]
    as_dict: Callable[[Any], tuple[dict[str, Any] | None, Unfit | None]]
    has_extras: bool
    needs_dict: bool
    is_namesake: bool
    objection: Unfit | None


def _writing_adapter(cls: type) -> Adapter | None:
    """A mapping is asked for its keys, unless it is a dataclass and no dict."""
    is_mapping = issubclass(cls, dict if hasattr(cls, "__dataclass_fields__") else Mapping)
    return None if is_mapping else adapter_for(cls)


def _source_of(cls: type) -> type:
    return cls.source if issubclass(cls, Dumped) else cls


def holding_of(
    given: type, record: Record, keys: list[tuple[str, ...]], *, ignore_extra: bool
) -> Holding | None:
    """None for a class that is no record. `keys` has the names that each field is known by."""
    if (adapter := _writing_adapter(cls := _source_of(given))) is None:
        return None
    stored, computed = [one for one in adapter.attributes if one.is_written], adapter.computed()
    known = {key for names in keys for key in names}
    found = by_field_name(stored + computed, known)
    used = [next((key for key in names if key in found), None) for names in keys]
    held = {key: found[key] for key in used if key is not None}
    written = {one.name for one in held.values()}
    extras = {one.avro_name: one for one in stored if one.name not in written}
    private = {key for key, one in extras.items() if one.name.startswith("_")}
    names, extra_values = names_of(cls), adapter.extra_values()
    objection = names.objection_to(record)
    values: Callable[[Any], Any] = partial(_attributes_of, extras | held, extra_values)
    if dump := (dict if given is not cls else adapter.dumper()):
        values = partial(_renamed, dump, {one.name: key for key, one in held.items()})
    allowed = None if ignore_extra else known | private | {one.name for one in computed}
    is_refused = not ignore_extra and extras.keys() - private
    has_getters = any(one.getter for one in held.values())
    return Holding(
        attributes=[None if key is None else held[key].name for key in used],
        in_dict=frozenset(one.name for one in stored if adapter.is_in_dict),
        as_dict=partial(_as_dict, values, record, allowed),
        has_extras=bool(extras),
        needs_dict=bool(dump or extra_values or has_getters or is_refused),
        is_namesake=names.distance(record) is not None,
        objection=Unfit(objection) if objection else None,
    )


def _attributes_of(
    attributes: dict[str, Attribute],
    extra_values: Callable[[Any], dict[str, Any]] | None,
    instance: Any,
) -> dict[str, Any]:
    values = {key: one.value_in(instance) for key, one in attributes.items()}
    return extra_values(instance) | values if extra_values else values


def _renamed(dump: Callable[[Any], Any], keys: dict[str, str], instance: Any) -> Any:
    values = dump(instance)
    return {keys.get(k, k): v for k, v in values.items()} if isinstance(values, dict) else values


def _as_dict(
    values_of: Callable[[Any], Any], record: Record, allowed: Container[str] | None, instance: Any
) -> tuple[dict[str, Any] | None, Unfit | None]:
    values, name = values_of(instance), type(instance).__name__
    if not isinstance(values, dict):
        return None, Unfit(
            f"must be {record}, but the serializer of {name} gives {type(values).__name__}"
        )
    if allowed is not None and (lacking := [key for key in values if key not in allowed]):
        return values, Unfit(f"{record} has no field for {name}.{lacking[0]}", IGNORE_EXTRA)
    return values, None


def branch_finder(branches: tuple[Type, ...]) -> Callable[[type], int | None]:
    """What gives the position of the branch that a class is named after, if there is one."""
    by_name = BranchesByName(branches)

    def position(given: type) -> int | None:
        cls = _source_of(given)
        return by_name.best(cls) if issubclass(cls, enum.Enum) or _writing_adapter(cls) else None

    return position


def as_array(expected: Type, value: Any) -> Coerced:
    """Iterating over a pydantic model gives its fields, which are no items."""
    is_model = getattr(getattr(type(value), "__iter__", None), "__module__", "") == "pydantic.main"
    return None if is_model else as_list(expected, value)


def as_text(expected: Type, value: Any) -> Coerced:
    if isinstance(value, enum.Enum) and not isinstance(value, str):
        return (value.value, Loss.CONVERTED) if type(value.value) is str else None
    return (str(value), Loss.RESPELLED) if is_url(type(value)) else as_string(expected, value)


def is_url(cls: type) -> bool:
    """Whether it is one of pydantic's classes for URLs."""
    return hasattr(cls, "unicode_string") and any(
        base.__module__.startswith("pydantic") for base in cls.__mro__
    )
