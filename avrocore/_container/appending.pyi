from typing import IO

from avrocore._container.header import Header
from avrocore._storage.locks import FileLock
from avrocore.limits import Limits

def header_to_append_to(stream: IO[bytes], limits: Limits) -> Header: ...

class SharedFile:
    lock: FileLock
    sync: bytes | None
    def __init__(self, stream: IO[bytes], descriptor: int) -> None: ...
    def __enter__(self) -> None: ...
    def __exit__(self, *_: object) -> None: ...
