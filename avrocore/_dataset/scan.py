"""Reads files, or splits of them, as a stream of record batches."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import pyarrow as pa

from avrocore._columns.tables import BATCH, TableOptions, TableReader
from avrocore._compile.cache import CompiledSchema
from avrocore._container.codecs import decompressor
from avrocore._container.header import Header
from avrocore._container.source import Split, stored_blocks
from avrocore._dataset.parallel import in_order, thread_count
from avrocore._dataset.versions import widest_schema
from avrocore._storage.locations import Location
from avrocore.errors import AvroError
from avrocore.limits import Limits

_SMALLEST_TASK, _USUAL_TASK, _LARGEST_TASK = 1 << 16, 1 << 18, 1 << 20  # In stored bytes.
Block = tuple[int, bytes, int]  # Its count of records, its bytes and its offset.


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
            reader = widest_schema((header.schema for header in headers), options.columns)
            # A path is opened again later, but a stream has given its header for good.
            self._headers = [
                None if p.location.name else h for p, h in zip(parts, headers, strict=True)
            ]
        self._table = reader.derive(TableReader, options)
        self.schema = self._table.schema

    def batches(self, threads: int | None) -> Iterator[pa.RecordBatch]:
        workers = thread_count(threads)
        return in_order(self._tasks(workers), workers)

    def _tasks(self, workers: int) -> Iterator[Iterator[pa.RecordBatch]]:
        """For one worker, a task reads a file as it goes. For several, each holds its blocks."""
        for (location, split), known in zip(self._parts, self._headers, strict=True):
            with _in_file(location), location.open() as stream:
                header = known or Header.read(stream, self._table.limits)
                blocks, before = stored_blocks(stream, header, split), 0
                if workers == 1:
                    yield self._decode(location, header, blocks, before)
                    continue
                end = (
                    None
                    if location.name is None
                    else min(location.size(), split.end if split else 2**63)
                )
                for group in _groups(blocks, end, workers):
                    yield self._decode(location, header, group, before)
                    before += sum(block[0] for block in group)

    def _decode(
        self, location: Location, header: Header, blocks: Iterable[Block], before: int
    ) -> Iterator[pa.RecordBatch]:
        table = self._table
        damage: list[AvroError] = []

        def expanded() -> Iterator[Block]:
            try:
                for count, stored, offset in blocks:
                    yield count, decompress(stored, table.limits, offset), offset
            except AvroError as error:  # The whole blocks before it are delivered first.
                damage.append(error)

        with _in_file(location):
            program, decompress = table.program(header.schema), decompressor(header.codec)
            with table.builder() as builder:
                for count, data, offset in expanded():
                    if builder.taken >= BATCH and not isinstance(blocks, list):
                        yield table.finish(builder)
                    builder.open_block(program, count, data, offset, before)
                    while not builder.fill():
                        yield table.finish(builder)
                    before += count
                last = [table.finish(builder)] if builder.rows else []
            yield from last
            if damage:
                raise damage.pop()


def _groups(blocks: Iterator[Block], end: int | None, workers: int) -> Iterator[list[Block]]:
    """Groups shrink towards the `end` of a file, if that is known, so that workers end together."""
    group: list[Block] = []
    size = 0
    try:
        for block in blocks:
            group.append(block)
            size += len(block[1]) + 64  # Even empty blocks fill a group in the end.
            share = _USUAL_TASK if end is None else (end - block[2]) // (workers + 1)
            if size >= min(max(share, _SMALLEST_TASK), _LARGEST_TASK):
                yield group
                group, size = [], 0
    except AvroError:
        yield group
        raise
    yield group
