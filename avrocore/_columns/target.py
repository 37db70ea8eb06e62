"""Describes what each column operation reads, so that its errors can name the type and path."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from avrocore._columns.time_ranges import range_of
from avrocore._model.logical import DURATION, TIME
from avrocore._model.types import Type
from avrocore._plan.steps import Mismatch
from avrocore.errors import OUT_OF_RANGE, SMALLER_SCALE, UNDERLYING_VALUES, ValueRangeError

Steps = tuple[str, ...]
COMMON_DIGITS = 38  # The highest precision of a decimal in polars, Spark and DuckDB.


class Target(NamedTuple):
    """The context from which the errors of one reading operation are built.

    Attributes:
        expected: The reader's type.
        steps: The path to the value, innermost first, as in `(".price", "[]", ".items")`.
        mismatches: For an enum, one for each of the writer's symbols, or None where it resolves.
        column: The Arrow type, if the column holds logical values.
        takes_any_time: Whether infinity and times outside a day are accepted, for
            `time_ranges` to replace.
        stored: The writer's type.
    """

    expected: Type
    steps: Steps
    mismatches: Sequence[Mismatch | None] = ()
    column: Any = None
    takes_any_time: bool = False
    stored: Type | None = None

    def unfit(self) -> ValueRangeError:
        """Return the error for a value that the column cannot hold."""
        logical, digits = self.expected.logical, getattr(self.column, "precision", 0)
        if logical and digits == COMMON_DIGITS < logical.precision:
            cause = f"a stored {logical} has more than the {digits} digits that its column holds"
            return ValueRangeError(cause).advising(SMALLER_SCALE)
        error = ValueRangeError(f"a stored value {', or '.join(self._causes())}")
        if self.column is None:
            return error
        return error.advising(OUT_OF_RANGE if self._may_be_out_of_range() else UNDERLYING_VALUES)

    def _may_be_out_of_range(self) -> bool:
        """Return whether the option `out_of_range` could have let the value pass."""
        wanted = self.expected.logical
        stored = (self.stored and self.stored.logical) or wanted
        if self.takes_any_time or not (stored and range_of(wanted)):
            return False
        return self.expected.kind == "string" or stored.family is TIME or stored.has_infinity

    def _causes(self) -> Iterator[str]:
        """Yield each way in which a value of these types can fail. Most types have only one."""
        wanted = self.expected.logical
        stored = (self.stored and self.stored.logical) or wanted
        if not (wanted and stored) or stored.scale != wanted.scale:
            yield f"is no exact {wanted or self.expected}"
        if not (wanted and stored):
            return
        if self.expected.kind == "string":
            yield f"is infinity, or no {wanted} in ISO 8601 form to the microsecond"
        elif wanted.family is TIME:
            yield f"is 24:00:00 or outside a day, which a column of {wanted} cannot hold"
        elif stored.has_infinity:
            yield f"is infinity, which a column of {wanted} cannot hold"
        elif wanted.family is DURATION:
            yield "has 2**31 months or days or more, which Arrow's intervals cannot hold"
        elif stored.scale == wanted.scale:
            yield f"has more digits than a column of {wanted} can hold"
