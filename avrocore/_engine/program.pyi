from collections.abc import Callable
from typing import Self, final

from avrocore._model.types import Type
from avrocore.limits import Limits

@final
class Op: ...

@final
class Child: ...

@final
class Program:
    @property
    def limits(self) -> Limits: ...
    def __init__(
        self,
        root: Op,
        written: Type,
        limits: Limits,
        *,
        tuples: bool = True,
        validating: bool = False,
        exact: bool = False,
    ) -> None: ...

@final
class Binding:
    def __new__(cls, build: Callable[[], Program]) -> Self: ...

def programs_epoch() -> int: ...
def outdate_programs() -> None: ...
