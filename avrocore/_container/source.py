"""The blocks of a file, checked and decompressed."""

from collections.abc import Generator
from typing import IO

from avrocore._container.codecs import decompressor
from avrocore._container.frames import Frames
from avrocore._container.header import Header
from avrocore.errors import AvroError, CorruptFileError
from avrocore.limits import Limits


def blocks(
    stream: IO[bytes], header: Header, limits: Limits, *, owned: bool = False
) -> Generator[tuple[int, bytes, int]]:
    """The record count, bytes and offset of each block. An `owned` stream is closed at the end."""
    frames, records = Frames(stream, header.sync, header.size), 0
    try:
        decompress, offset = decompressor(header.codec), frames.offset
        for count, stored in frames:
            try:
                data = decompress(stored, limits)
            except AvroError as error:
                error.offset = offset
                raise
            yield count, data, offset
            offset, records = frames.offset, records + count
    except CorruptFileError as error:
        error.args = (f"{error.reason}; the {records:,} records before it are intact",)
        raise
    finally:
        if owned:
            stream.close()
