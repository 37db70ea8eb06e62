"""Reads files, or splits of them, as a stream of record batches."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import pyarrow as pa

from avrocore._compile.cache import CompiledSchema
from avrocore._container.codecs import decompressor
from avrocore._container.header import Header
from avrocore._container.source import Split, stored_blocks
from avrocore.arrow.locations import Location
from avrocore.arrow.parallel import in_order, thread_count
from avrocore.arrow.tables import TableOptions, TableReader, covering_schema
from avrocore.errors import AvroError
from avrocore.limits import Limits

# The stored bytes in one task, and so in one batch. Compressed ones expand, and take longer.
_PLAIN_TASK, _COMPRESSED_TASK = 1 << 20, 1 << 18


class Part(NamedTuple):
    """A file, or one split of it."""

    location: Location
    split: Split | None = None


@contextmanager
def _in_file(location: Location) -> Iterator[None]:
    try:
        yield
    except AvroError as error:
        error.source = location.name or error.source
        raise


def read_header(location: Location, limits: Limits) -> Header:
    with _in_file(location), location.open() as stream:
        return Header.read(stream, limits)


class Scan:
    """Without a reader schema, every header is read first to find one that covers all files."""

    def __init__(
        self, parts: Sequence[Part], reader: CompiledSchema | None, options: TableOptions
    ) -> None:
        self._parts = parts
        self._headers: list[Header | None] = [None] * len(parts)
        if reader is None:
            headers = [read_header(part.location, options.limits) for part in parts]
            reader = covering_schema((header.schema for header in headers), options.columns)
            # A path is opened again later, but a stream has given its header for good.
            self._headers = [
                None if p.location.name else h for p, h in zip(parts, headers, strict=True)
            ]
        self._table = reader.derive(TableReader, options)
        self.schema = self._table.schema

    def batches(self, threads: int | None) -> Iterator[pa.RecordBatch]:
        return in_order(self._tasks(), thread_count(threads))

    def _tasks(self) -> Iterator[Iterator[pa.RecordBatch]]:
        for (location, split), known in zip(self._parts, self._headers, strict=True):
            with _in_file(location), location.open() as stream:
                header = known or Header.read(stream, self._table.limits)
                target = _PLAIN_TASK if header.codec == "null" else _COMPRESSED_TASK
                blocks, size, before = [], 0, 0
                try:
                    for block in stored_blocks(stream, header, split):
                        blocks.append(block)
                        size += len(block[1]) + 64  # Even empty blocks fill a task in the end.
                        if size >= target:
                            yield self._decode(location, header, blocks, before)
                            blocks, size, before = [], 0, before + sum(one[0] for one in blocks)
                except AvroError:
                    yield self._decode(location, header, blocks, before)
                    raise
                yield self._decode(location, header, blocks, before)

    def _decode(
        self, location: Location, header: Header, blocks: list[tuple[int, bytes, int]], before: int
    ) -> Iterator[pa.RecordBatch]:
        table = self._table
        with _in_file(location):
            program, decompress = table.program(header.schema), decompressor(header.codec)
            builder = table.builder()
            for count, stored, offset in blocks:
                data = decompress(stored, table.limits, offset)
                builder.open_block(program, count, data, offset, before)
                while not builder.fill():
                    yield table.finish(builder)
                before += count
            if builder.rows:
                yield table.finish(builder)
