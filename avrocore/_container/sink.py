"""Puts a header and blocks on a stream, or carries on a file that is there."""

import io
import os
import sys
from collections.abc import Mapping
from typing import IO

from avrocore._compile.cache import CompiledSchema
from avrocore._compile.transcode import transcoding
from avrocore._container.codecs import compressor
from avrocore._container.frames import SYNC_SIZE, varint
from avrocore._container.header import Header
from avrocore._engine.blocks import BlockBuffer, Channel, Records
from avrocore._engine.cursor import read_up_to
from avrocore._engine.program import Binding
from avrocore._plan.dropped import dropped_field
from avrocore._plan.identity import same_bytes
from avrocore.errors import CorruptFileError, UsageError
from avrocore.limits import Limits

_REPAIR = "avrocore.recover(source, destination) or `avrocore repair` saves its intact blocks"


def position_of(stream: IO[bytes]) -> int | None:
    """Where a seekable stream stands. Standard output counts as unseekable."""
    if stream is getattr(sys.stdout, "buffer", None) or getattr(stream, "name", None) == "<stdout>":
        return None
    try:
        return stream.tell() if stream.seekable() else None
    except (AttributeError, OSError):
        return None


def new_header(
    schema: CompiledSchema,
    codec: str,
    level: int | None = None,
    metadata: Mapping[str, str | bytes] | None = None,
    sync: bytes | None = None,
) -> Header:
    compress = compressor(codec)  # A bad codec or level is refused before anything is written.
    if level is not None:
        try:
            compress(b"", level)
        except Exception as error:
            raise UsageError(f"{codec} has no compression level {level!r}") from error
    return Header.new(schema, codec, metadata, sync or os.urandom(SYNC_SIZE))


def check_nothing_dropped(given: CompiledSchema, kept: CompiledSchema) -> None:
    if path := dropped_field(given.root, kept.root):
        raise UsageError(
            f"the file's schema has no field {path}, so its values would be lost; write a new file"
        )


def header_to_append_to(stream: IO[bytes], schema: CompiledSchema | None, limits: Limits) -> Header:
    """The header of the file in the stream, which is left at the end of its last block."""
    if not getattr(stream, "readable", lambda: True)():
        raise UsageError(
            "appending needs the file's header: you must use the 'a+' mode, not just 'a'"
        )
    try:
        stream.seek(0)
        header = Header.read(stream, limits)
        stream.seek(0, io.SEEK_END)
        stream.seek(stream.tell() - SYNC_SIZE)
        whole = read_up_to(stream, SYNC_SIZE) == header.sync
    finally:
        stream.seek(0, io.SEEK_END)
    if not whole:
        raise CorruptFileError(f"cannot append to a file whose last block is torn; {_REPAIR}")
    if schema is not None:
        check_nothing_dropped(schema, header.schema)
    return header


def _same_bytes(given: CompiledSchema, kept: CompiledSchema) -> bool:
    return same_bytes(given.root, kept.root)


class Sink:
    """Compresses and frames blocks."""

    def __init__(
        self, stream: IO[bytes], header: Header, level: int | None, limits: Limits
    ) -> None:
        self.stream = stream
        self.header = header
        self.level = level
        self.channel = Channel(stream)
        self._limits = limits
        self._compress = compressor(header.codec)
        self._start = position_of(stream)

    def start(self) -> None:
        self.channel.send(self.header.to_bytes())

    def frame(self, count: int, data: bytes) -> bytes:
        """A block as the file holds it. Threads may call this at once."""
        stored = self._compress(data, self.level)
        if len(data) > self._limits.block_allowance(len(stored)):
            raise self._limits.exceeded("max_block_size", f"a record of {len(data):,} bytes")
        return self.frame_stored(count, stored)

    def frame_stored(self, count: int, stored: bytes) -> bytes:
        return b"".join((varint(count), varint(len(stored)), stored, self.header.sync))

    def buffer(self, binding: Binding, interval: int) -> BlockBuffer:
        return BlockBuffer(binding, interval, self.frame, self.channel)

    def takes_bytes_of(self, schema: CompiledSchema) -> bool:
        return schema.derive(_same_bytes, self.header.schema)

    def copy(self, schema: CompiledSchema, count: int, data: bytes, offset: int) -> None:
        """Add a block that `schema` wrote: as it is if possible, or else resolved."""
        if self.takes_bytes_of(schema):
            self.channel.send(self.frame(count, data))
            return
        reading, writing = schema.derive(transcoding, self.header.schema, self._limits)
        resolved = self.buffer(writing, sys.maxsize)
        resolved.extend(Records(reading, [(count, data, offset)]))
        resolved.finish()

    def check_usable(self) -> None:
        if self.channel.failed:
            raise CorruptFileError(f"an earlier write failed and may have torn the file; {_REPAIR}")

    def is_undisturbed(self) -> bool:
        """Whether the stream is open and stands where the last block ended."""
        if self.channel.failed or getattr(self.stream, "closed", False):
            return False
        return self._start is None or position_of(self.stream) == self._start + self.channel.sent
