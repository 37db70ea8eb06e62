from collections.abc import Callable
from typing import Any, Self, final

from avrocore._engine.program import Program

@final
class BatchBuilder:
    rows: int
    size: int
    bad_message: int | None
    largest: int
    taken: int
    input_size: int
    def __new__(cls, shape: Any, allocate: Callable[[int], object]) -> Self: ...
    def finish(self) -> object: ...
    def open_block(
        self, program: Program, count: int, data: bytes, offset: int, before: int
    ) -> None: ...
    def open_run(self, program: Program, buffer: object, index: int) -> None: ...
    def fill(self) -> bool: ...
    def add_messages(
        self,
        buffers: list[Any],
        first: int,
        programs: Program | list[Program | None],
        starts: list[int] | None,
    ) -> int: ...
