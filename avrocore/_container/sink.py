"""Puts a header and blocks on a stream, or carries on a file that is there."""

import io
import os
import sys
from collections.abc import Mapping
from typing import IO, Literal

from avrocore._compile.cache import CompiledSchema
from avrocore._compile.transcode import Transcoder
from avrocore._container.codecs import compressor
from avrocore._container.frames import SYNC_SIZE
from avrocore._container.header import Header
from avrocore._engine.cursor import read_up_to
from avrocore._engine.program import Binding
from avrocore._engine.rows.blocks import BlockBuffer, Channel, Records
from avrocore._engine.rows.streams import varint
from avrocore._plan.changes import check_nothing_dropped, keeps_bytes
from avrocore._plan.resolution import resolve
from avrocore.errors import RECOVER, CorruptFileError, UsageError
from avrocore.limits import Limits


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


def header_to_append_to(stream: IO[bytes], limits: Limits) -> Header:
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
        raise CorruptFileError("cannot append to a file whose last block is torn").advising(RECOVER)
    return header


def _transcoder(
    given: CompiledSchema, stored: CompiledSchema, limits: Limits, exact: bool, logical_types: bool
) -> Transcoder | Literal[False]:
    step = resolve(given.root, stored.root)
    if keeps_bytes(step):
        return False
    if exact:
        check_nothing_dropped(step)
    return Transcoder(step, limits, exact=exact, logical_types=logical_types)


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

    def transcoder(
        self, schema: CompiledSchema, *, exact: bool = True, logical_types: bool = True
    ) -> Transcoder | None:
        """What blocks of that schema need; None if they fit as they are."""
        stored = self.header.schema
        return schema.derive(_transcoder, stored, self._limits, exact, logical_types) or None

    def copy(self, transcoder: Transcoder | None, count: int, data: bytes, offset: int) -> None:
        """Add a block of another file. If a record is refused, nothing is added."""
        if transcoder is None:
            self.channel.send(self.frame(count, data))
            return
        converted = io.BytesIO()
        pending = BlockBuffer(transcoder.writing, sys.maxsize, self.frame, Channel(converted))
        pending.extend(Records(transcoder.reading, [(count, data, offset)]))
        pending.finish()
        self.channel.send(converted.getvalue())

    def check_usable(self) -> None:
        if self.channel.failed:
            cause = "an earlier write failed and may have torn the file"
            raise CorruptFileError(cause).advising(RECOVER)

    def is_undisturbed(self) -> bool:
        """Whether the stream is open and stands where the last block ended."""
        if self.channel.failed or getattr(self.stream, "closed", False):
            return False
        return self._start is None or position_of(self.stream) == self._start + self.channel.sent
