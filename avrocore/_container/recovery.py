"""Saving the intact blocks of a damaged file."""

import io
from collections import deque
from collections.abc import Iterator
from typing import IO

from avrocore._compile.options import ReadOptions
from avrocore._container.codecs import decompressor
from avrocore._container.frames import SYNC_SIZE, Frames, frame_size, frame_starts
from avrocore._container.header import Header
from avrocore._container.source import Block
from avrocore._container.sync import find_sync, read_at
from avrocore._engine.channel import write_all
from avrocore._engine.rows.block_reading import Records
from avrocore._storage.files import PathOrStream
from avrocore._storage.locations import check_distinct, locate, rereading
from avrocore.errors import DecodeError, LimitError
from avrocore.limits import DEFAULT_LIMITS, Limits

# A shorter stretch of records could pass for a block by chance, where no marker precedes it.
_SMALLEST_UNMARKED = 64
_MOST_GUESSES = 64  # Real data gives one or two; crafted data must not cost quadratic time.


def recover(
    source: PathOrStream, destination: PathOrStream, *, limits: Limits | None = None
) -> list[tuple[int, int]]:
    """Copy every intact block of a damaged file, and return the `(start, end)` ranges skipped.

    A block is intact if it ends in the sync marker, decompresses, and decodes within the limits to
    exactly its count of records. The header must be intact, since it holds the schema.

    Args:
        source: A path, a URL or a stream. It is never changed.
        destination: A path or a URL, which is replaced atomically, or a stream.
    """
    old, new = locate(source), locate(destination)
    check_distinct(old, new)
    skipped = []
    with rereading(old) as stream, new.replace() as out:
        damaged = _DamagedFile(stream, limits or DEFAULT_LIMITS)
        done = damaged.header.size
        write_all(out, read_at(stream, 0, done))
        for start, block in damaged.intact_blocks():
            if start > done:
                skipped.append((done, start))
            write_all(out, block)
            done = start + len(block)
    return [*skipped, (done, damaged.size)] if done < damaged.size else skipped


class _DamagedFile:
    def __init__(self, stream: IO[bytes], limits: Limits) -> None:
        stream.seek(0, io.SEEK_END)
        self.size = stream.tell()
        stream.seek(0)
        self.header = Header.read(stream, limits)
        self._stream = stream
        self._limits = limits
        self._decompress = decompressor(self.header.codec)
        options = ReadOptions(logical_types=False, limits=limits)
        self._binding = self.header.schema.reading(None, options)

    def intact_blocks(self) -> Iterator[tuple[int, bytes]]:
        """The offset and the bytes of each, with its marker."""
        start = self.header.size
        while start < self.size:
            block = self._block_at(start)
            if block is None:
                marker = find_sync(self._stream, self.header.sync, start, self.size)
                if marker is None:
                    return
                start, block = self._block_before(marker, start)
            if block:
                yield start, block
            start += len(block)

    def _block_at(self, start: int) -> bytes | None:
        size = frame_size(read_at(self._stream, start, 20))
        if size is None or start + size > self.size:
            return None
        if read_at(self._stream, start + size, SYNC_SIZE) != self.header.sync:
            return None
        block = read_at(self._stream, start, size + SYNC_SIZE)
        try:
            count, stored = next(Frames(io.BytesIO(block), self.header.sync, start))
            data = self._decompress(stored, self._limits, start)
            deque(Records(self._binding, [Block(count, data, start, len(stored))]), maxlen=0)
        except (DecodeError, LimitError):
            return None
        return block

    def _block_before(self, marker: int, damage: int) -> tuple[int, bytes]:
        """A block that ends at the marker though the damage took the marker before it, if any."""
        first = max(damage + 1, marker - self._limits.max_block_size)
        window = read_at(self._stream, first, marker - first)
        starts = [first + start for start in frame_starts(window, _SMALLEST_UNMARKED)]
        size = frame_size(read_at(self._stream, damage, 20))
        if size is not None and damage + size + SYNC_SIZE < marker:
            starts.insert(0, damage + size + SYNC_SIZE)  # Only the marker itself may be damaged.
        for start in starts[:_MOST_GUESSES]:
            if block := self._block_at(start):
                return start, block
        return marker + SYNC_SIZE, b""
