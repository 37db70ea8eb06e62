from collections.abc import Callable
from typing import Any, Self, final

from avrocore._engine.program import Program

@final
class PackedMessages:
    def __new__(cls, array: Any) -> Self: ...
    def __len__(self) -> int: ...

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
        buffers: list[Any] | PackedMessages,
        first: int,
        programs: Program | list[Program | None],
        starts: list[int] | None,
    ) -> int: ...
