"""The logical types of the specification, and when an annotation is valid."""

import math
from typing import Any, NamedTuple

from avrocore.errors import SchemaParseException


class Logical(NamedTuple):
    """A valid logical type.

    `family` is the name without its unit. A stored number counts units of 10**-`scale`: of a
    second for times and timestamps, of one for decimals.
    """

    name: str
    family: str
    scale: int = 0
    precision: int = 0

    def __str__(self) -> str:
        return f"decimal({self.precision}, {self.scale})" if self.precision else self.name


# (underlying type, logical type) to its meaning; decimals have parameters and are built apart.
_PLAIN = {
    ("bytes", "big-decimal"): Logical("big-decimal", "big-decimal"),
    ("string", "uuid"): Logical("uuid", "uuid"),
    ("fixed", "uuid"): Logical("uuid", "uuid"),
    ("fixed", "duration"): Logical("duration", "duration"),
    ("int", "date"): Logical("date", "date"),
    ("int", "time-millis"): Logical("time-millis", "time", 3),
    ("long", "time-micros"): Logical("time-micros", "time", 6),
    **{
        ("long", f"{family}-{unit}"): Logical(f"{family}-{unit}", family, scale)
        for family in ("timestamp", "local-timestamp")
        for unit, scale in (("millis", 3), ("micros", 6), ("nanos", 9))
    },
}
LOGICAL_NAMES = frozenset({"decimal", *(name for _, name in _PLAIN)})
FIXED_SIZES = {"uuid": 16, "duration": 12}
_LARGEST_SCALE = 2**31 - 1  # Other implementations hold it in an int.


def logical_type(kind: str, attributes: dict[str, Any]) -> Logical | None:
    """The logical type, or None if it is unknown or misplaced. An invalid decimal raises."""
    name = attributes.get("logicalType")
    if name == "decimal" and kind in ("bytes", "fixed"):
        return _decimal(attributes, attributes["size"] if kind == "fixed" else None)
    if not isinstance(name, str) or (
        kind == "fixed" and attributes["size"] != FIXED_SIZES.get(name)
    ):
        return None
    return _PLAIN.get((kind, name))


def _decimal(attributes: dict[str, Any], size: int | None) -> Logical:
    precision, scale = attributes.get("precision"), attributes.get("scale") or 0
    if type(scale) is not int or not 0 <= scale <= _LARGEST_SCALE:
        raise SchemaParseException(f"decimal scale must be a positive integer or 0, not {scale!r}")
    if type(precision) is not int or precision < 1:
        raise SchemaParseException(
            f"decimal precision must be a positive integer, not {precision!r}"
        )
    if scale > precision:
        raise SchemaParseException(
            f"decimal scale must be less than or equal to the precision of {precision}, not {scale}"
        )
    if size is not None and precision > math.floor(math.log10(2) * (8 * size - 1)):
        raise SchemaParseException(
            f"decimal precision of {precision} doesn't fit into array of length {size}"
        )
    return Logical("decimal", "decimal", scale, precision)
