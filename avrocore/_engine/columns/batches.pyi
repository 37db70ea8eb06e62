from collections.abc import Callable
from typing import Any

from avrocore._engine.program import Program

class BatchBuilder:
    rows: int
    largest: int
    taken: int
    def __init__(self, shape: Any) -> None: ...
    def finish(self, allocate: Callable[[int], object]) -> object: ...
    def open_block(
        self, program: Program, count: int, data: bytes, offset: int, before: int
    ) -> None: ...
    def fill(self) -> bool: ...
    def add_messages(
        self,
        buffers: list[Any],
        first: int,
        programs: Program | list[Program | None],
        starts: list[int] | None,
    ) -> int: ...
