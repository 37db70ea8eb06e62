"""The blocks of a file, checked and decompressed."""

from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

from avrocore._container.codecs import decompressor
from avrocore._container.frames import SYNC_SIZE, Frames
from avrocore._container.header import Header
from avrocore._container.sync import find_sync
from avrocore._storage.files import descriptor_of, is_pipe
from avrocore.errors import CorruptFileError, UsageError
from avrocore.limits import Limits


class Split(NamedTuple):
    """A byte range of a file. It owns each block whose preceding sync marker starts inside it."""

    start: int
    end: int


class Block:
    """The decompressed bytes of so many records, and the block's offset and size in its file."""

    __slots__ = ("count", "data", "offset", "stored_size")

    def __init__(self, count: int, data: bytes, offset: int | None, stored_size: int) -> None:
        self.count = count
        self.data = data
        self.offset = offset
        self.stored_size = stored_size


def stored_blocks(
    stream: IO[bytes], header: Header, split: Split | None = None
) -> Iterator[tuple[int, bytes, int]]:
    """The record count, stored bytes and offset of each block, of the file or of a split of it."""
    offset, records = header.size, 0
    if split:
        if not 0 <= split.start <= split.end:
            raise UsageError(f"{split.start} to {split.end} is no range of bytes")
        if is_pipe(descriptor_of(stream)):
            raise UsageError("a range of bytes can be read only from a file, not from a pipe")
        # The search skips the header's metadata, which may hold the marker too.
        marker = find_sync(stream, header.sync, max(split.start, offset - SYNC_SIZE), split.end)
        if marker is None:
            return
        stream.seek(offset := marker + SYNC_SIZE)
    frames = Frames(stream, header.sync, offset)
    try:
        for count, stored in frames:
            yield count, stored, offset
            offset, records = frames.offset, records + count
            if split and offset - SYNC_SIZE >= split.end:
                return
    except CorruptFileError as error:
        error.args = (f"{error.reason}; the {records:,} records before it are intact",)
        raise


def blocks(
    stream: IO[bytes],
    header: Header,
    limits: Limits,
    split: Split | None = None,
    *,
    owned: bool = False,
) -> Iterator[Block]:
    """As `stored_blocks`, decompressed. An `owned` stream is closed at the end."""
    try:
        yield from expanded(stored_blocks(stream, header, split), header, limits)
    finally:
        if owned:
            stream.close()


def expanded(
    stored_blocks: Iterable[tuple[int, bytes, int]], header: Header, limits: Limits
) -> Iterator[Block]:
    decompress = decompressor(header.codec)
    for count, stored, offset in stored_blocks:
        yield Block(count, decompress(stored, limits, offset), offset, len(stored))
