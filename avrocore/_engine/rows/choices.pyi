from collections.abc import Callable, Collection
from typing import Any, Self, final

from avrocore._model.fit import Loss, Unfit
from avrocore._model.types import Type, Union
from avrocore._plan.dispatch import Takes

@final
class Choices:
    @property
    def branches(self) -> tuple[Type, ...]: ...
    @property
    def union(self) -> Union | None: ...
    def __new__(
        cls,
        union: Union | None,
        branches: tuple[Type, ...],
        takes: Callable[[Type], Takes],
        branch_finder: Callable[[tuple[Type, ...]], Callable[[type], int | None]],
        shortlist: Callable[[Any], tuple[Collection[int], Any] | Unfit | None] | None = None,
    ) -> Self: ...
    def copy(self) -> Self: ...

@final
class Fill:
    def __new__(
        cls, make: Callable[[Any], bytes | Unfit], field: Any, loss: Loss | None
    ) -> Self: ...
    def copy(self) -> Self: ...
