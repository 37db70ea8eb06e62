"""How dataclasses and enums name the parts of a schema."""

from functools import lru_cache
from typing import Any

from avrocore._model.types import Named, Type, Union

NAME_KEY = "avro_name"  # In a dataclass field's metadata.


def avro_name(field: Any) -> str:
    return str(field.metadata.get(NAME_KEY, field.name))


@lru_cache(1024)
def attribute_names(cls: type) -> tuple[tuple[str, str], ...] | None:
    """Each field's name in a schema and in Python, or None if this is no dataclass."""
    if not hasattr(cls, "__dataclass_fields__"):
        return None
    import dataclasses

    return tuple((avro_name(field), field.name) for field in dataclasses.fields(cls))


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


@lru_cache(1024)
def branch_of_class(union: Union, cls: type, kind: str) -> int | None:
    """The branch of that kind which the class, or else its nearest base, is named after."""
    for base in cls.__mro__:
        ranks = [kinship(base, branch) * (branch.kind == kind) for branch in union.branches]
        if max(ranks, default=0):
            return ranks.index(max(ranks))
    return None
