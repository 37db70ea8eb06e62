"""Which named type a class stands for, and which symbol a member of an `Enum` does."""

import enum
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from avrocore._model.fit import UNFIT, Coerced, Loss
from avrocore._model.parser import is_simple_name
from avrocore._model.scalars import as_string
from avrocore._model.types import Enum, Named, Record, Type


def declared_name(cls: type) -> str:
    return str(vars(cls).get("__avro_name__", cls.__name__))


def kinship(cls: type, named: Type) -> int:
    """2 if the class bears the type's full name, 1 if its short name or an alias, and else 0."""
    if not isinstance(named, Named):
        return 0
    name = declared_name(cls)
    if name == named.full_name:
        return 2
    return name.rpartition(".")[2] == named.name or name in named.aliases


def branch_of_object(branches: tuple[Type, ...], value: Any) -> int | None:
    """The branch that a value's class or its "-type" key picks, if any."""
    cls: type = type(value)
    if isinstance(value, enum.Enum):
        return _branch_of_class(branches, cls, "enum")
    if hasattr(cls, "__dataclass_fields__"):
        return _branch_of_class(branches, cls, "record")
    name = value.get("-type") if isinstance(value, Mapping) else None
    if name is None:
        return None
    records = (i for i, branch in enumerate(branches) if isinstance(branch, Record))
    return next((i for i in records if branches[i].label == name), None)


@lru_cache(1024)
def _branch_of_class(branches: tuple[Type, ...], cls: type, kind: str) -> int | None:
    """The branch of that kind which the class, or else its nearest base, is named after."""
    for base in cls.__mro__:
        ranks = [kinship(base, branch) * (branch.kind == kind) for branch in branches]
        if max(ranks, default=0):
            return ranks.index(max(ranks))
    return None


def _members(cls: type[enum.Enum]) -> list[enum.Enum]:
    """Without aliases, but with the named members of a `Flag` that iterating leaves out."""
    return [member for name, member in cls.__members__.items() if member.name == name]


def own_symbols(cls: type[enum.Enum]) -> list[str]:
    """The symbols of a class's own schema: its values if all are Avro names, or else its names."""
    values = [member.value for member in _members(cls)]
    by_value = all(isinstance(value, str) and is_simple_name(value) for value in values)
    return values if by_value else [member.name for member in _members(cls)]


@lru_cache(1024)
def members_by_symbol(cls: type[enum.Enum], expected: Enum) -> dict[str, enum.Enum]:
    """One way of spelling serves the whole class, so that no member is taken for another."""
    symbols, members = set(expected.symbols), _members(cls)
    values = [member.value if isinstance(member.value, str) else "" for member in members]
    names = [member.name for member in members]
    spellings = next((one for one in (values, names) if symbols.issuperset(one)), own_symbols(cls))
    found = dict(zip(spellings, members, strict=True))
    for member, value, spelling in zip(members, values, spellings, strict=True):
        if spelling not in symbols:  # The other way, unless that is another member's.
            found.setdefault(value if value in symbols else member.name, member)
    return {symbol: member for symbol, member in found.items() if symbol in symbols}


@lru_cache(1024)
def _coerced_members(cls: type[enum.Enum], expected: Enum) -> dict[str, Coerced]:
    """By the member's name. One that is a number or text itself is more that than a stranger's."""
    is_kin = any(kinship(base, expected) for base in cls.__mro__)
    is_data = issubclass(cls, int | float | str | bytes)
    return {
        member.name: (
            symbol,
            Loss.NARROWED if is_data and not is_kin and member.value != symbol else None,
        )
        for symbol, member in members_by_symbol(cls, expected).items()
    }


def as_symbol(expected: Type, value: Any) -> Coerced:
    if isinstance(value, enum.Enum):
        return _coerced_members(type(value), expected).get(value._name_, UNFIT)
    return as_string(expected, value)
