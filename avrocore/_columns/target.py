"""What a node that reads a column stands for, so that its errors can say so."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from avrocore._model.types import Type
from avrocore._plan.steps import Mismatch
from avrocore.errors import SMALLER_SCALE, UNDERLYING_VALUES, ValueRangeError

Steps = tuple[str, ...]
COMMON_DIGITS = 38  # The most in a decimal of polars, Spark or DuckDB.


class Target(NamedTuple):
    """The reader's type, and its path as errors hold it.

    Attributes:
        mismatches: For an enum, one for each of the writer's symbols, or None where it resolves.
        column: The Arrow type, if the column holds logical values.
        takes_any_time: As in `Converted`.
    """

    expected: Type
    steps: Steps
    mismatches: Sequence[Mismatch | None] = ()
    column: Any = None
    takes_any_time: bool = False

    def unfit(self) -> ValueRangeError:
        """The error for a value that the column cannot hold."""
        logical, digits = self.expected.logical, getattr(self.column, "precision", 0)
        if logical and digits == COMMON_DIGITS < logical.precision:
            cause = f"a stored {logical} has more than the {digits} digits that its column holds"
            return ValueRangeError(cause).advising(SMALLER_SCALE)
        error = ValueRangeError(f"a stored value is no exact {self.expected}")
        return error.advising(None if self.column is None else UNDERLYING_VALUES)
