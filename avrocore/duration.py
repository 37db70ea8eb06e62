"""The Python value of Avro's `duration`."""

from datetime import timedelta
from typing import Any, NamedTuple, Self

from avrocore.const import DAYS_PER_MONTH


class DurationParts(NamedTuple):
    """The three numbers that Avro stores."""

    months: int
    days: int
    milliseconds: int


class Duration(timedelta):
    """A `timedelta` that remembers its months, days and milliseconds in `parts`.

    As a `timedelta` it counts 30 days to the month. Writing it stores the parts unchanged.
    """

    __slots__ = ("_parts",)
    _parts: DurationParts

    def __new__(cls, months: int = 0, days: int = 0, milliseconds: int = 0) -> Self:
        self = super().__new__(cls, months * DAYS_PER_MONTH + days, milliseconds=milliseconds)
        self._parts = DurationParts(months, days, milliseconds)
        return self

    @property
    def parts(self) -> DurationParts:
        """The months, days and milliseconds as stored."""
        return self._parts

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(self._parts)

    def __repr__(self) -> str:
        return "Duration(months={}, days={}, milliseconds={})".format(*self._parts)
