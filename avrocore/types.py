"""Type aliases for annotations."""

from decimal import Decimal
from typing import Any, TypeAlias

AvroMessage: TypeAlias = (
    bool | int | float | Decimal | str | bytes | list[Any] | dict[Any, Any] | None
)
DictSchema: TypeAlias = dict[Any, Any]
Schema: TypeAlias = str | list[Any] | DictSchema
NamedSchemas: TypeAlias = dict[str, DictSchema]
