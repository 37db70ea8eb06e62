from collections.abc import Callable

from avrocore._engine.program import Program

def encode_blocks(
    program: Program,
    capsule: object,
    interval: int,
    largest_shared: int,
    frame: Callable[[int, memoryview], bytes],
) -> list[bytes] | None: ...
