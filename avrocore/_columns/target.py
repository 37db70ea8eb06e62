"""What a node that reads a column stands for, so that its errors can say so."""

from collections.abc import Sequence
from typing import NamedTuple

from avrocore._model.types import Type
from avrocore._plan.steps import Mismatch

Steps = tuple[str, ...]


class Target(NamedTuple):
    """The reader's type, and its path as errors hold it.

    Attributes:
        mismatches: For an enum, one for each of the writer's symbols, or None where it resolves.
        is_logical: Whether the column holds logical values, so that underlying ones are a way out.
    """

    expected: Type
    steps: Steps
    mismatches: Sequence[Mismatch | None] = ()
    is_logical: bool = False
