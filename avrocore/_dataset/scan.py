"""Reads files, or splits of them, as a stream of record batches."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from typing import IO, NamedTuple

import pyarrow as pa

from avrocore._columns.tables import BATCH, Budget, TableOptions, TableReader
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
        self._budget: Budget | None = None
        # Of many files each is opened again later, but a stream gives its header only once.
        self._opened: dict[int, tuple[IO[bytes], Header]] = {}
        with ExitStack() as files:
            if reader is None:
                headers = [
                    self._header(index, files, options.limits) for index in range(len(parts))
                ]
                reader = widest_schema((header.schema for header in headers), options.columns)
            self._table = reader.derive(TableReader, options)
            self._files = files.pop_all()
        self.schema = self._table.schema

    def _header(self, index: int, files: ExitStack, limits: Limits) -> Header:
        location = self._parts[index].location
        if location.can_reopen and len(self._parts) > 1:
            return read_header(location, limits)
        with _in_file(location):
            stream = files.enter_context(location.open())
            self._opened[index] = stream, Header.read(stream, limits)
        return self._opened[index][1]

    def table(self, threads: int | None) -> pa.Table:
        self._budget = Budget(self._table.limits)
        return pa.Table.from_batches(self.batches(threads), self.schema)

    def batches(self, threads: int | None) -> Generator[pa.RecordBatch, None, None]:
        workers = thread_count(threads)
        return in_order(self._tasks(workers), workers)

    def close(self) -> None:
        self._files.close()

    def _tasks(self, workers: int) -> Generator[Iterator[pa.RecordBatch], None, None]:
        """For one worker, a task reads a file as it goes. For several, each holds its blocks."""
        with self._files:
            for index, (location, split) in enumerate(self._parts):
                stream, known = self._opened.get(index, (None, None))
                with (
                    _in_file(location),
                    nullcontext(stream) if stream else location.open() as stream,
                ):
                    header = known or Header.read(stream, self._table.limits)
                    yield from self._file_tasks(location, split, stream, header, workers)

    def _file_tasks(
        self,
        location: Location,
        split: Split | None,
        stream: IO[bytes],
        header: Header,
        workers: int,
    ) -> Iterator[Iterator[pa.RecordBatch]]:
        blocks, before = stored_blocks(stream, header, split), 0
        if workers == 1:
            yield self._decode(location, header, blocks, before)
            return
        end = min(location.size(), split.end if split else 2**63) if location.can_reopen else None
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
                        yield table.finish(builder, self._budget)
                    builder.open_block(program, count, data, offset, before)
                    while not builder.fill():
                        yield table.finish(builder, self._budget)
                    before += count
                last = [table.finish(builder, self._budget)] if builder.rows else []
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
