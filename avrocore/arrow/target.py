"""What a node of a column program stands for, so that its errors can say so."""

from collections.abc import Sequence
from typing import NamedTuple

from avrocore._model.types import Type
from avrocore.errors import AvroError, SchemaResolutionError

Steps = tuple[str, ...]


class Target(NamedTuple):
    """`steps` is the path as errors hold it, and `causes` says why each outcome is unresolved."""

    expected: Type
    steps: Steps
    causes: Sequence[str | None] = ()

    def mismatch(self, outcome: int) -> AvroError:
        return SchemaResolutionError(self.causes[outcome])
