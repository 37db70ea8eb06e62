"""Which attribute of a dataclass holds each field of a record."""

from functools import lru_cache
from typing import Any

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
