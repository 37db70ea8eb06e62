"""Reads files, or splits of them, as a stream of record batches."""

import io
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, nullcontext, suppress
from typing import IO, NamedTuple, TypeVar

import pyarrow as pa

from avrocore._columns.julian import check_gregorian
from avrocore._columns.tables import BATCH, Budget
from avrocore._container.codecs import decompressor
from avrocore._container.header import Header
from avrocore._container.source import stored_blocks
from avrocore._dataset.listing import File
from avrocore._dataset.opening import OnError, Opened, in_file, is_fault_of_file, report
from avrocore._dataset.parallel import in_order, side_by_side, thread_count
from avrocore._engine.columns.batches import BatchBuilder
from avrocore._storage.locations import EVERYTHING
from avrocore._storage.remote import FIRST_FETCH
from avrocore.errors import AvroError, UsageError

_SMALLEST_TASK, _USUAL_TASK, _LARGEST_TASK = 1 << 16, 1 << 18, 1 << 20  # In stored bytes.
T = TypeVar("T")
_GATHERED = 2 << 20  # In bytes of columns.
_FEW_ROWS = 1 << 16  # For no more than these, nothing is read ahead.
Block = tuple[int, bytes, int]  # Its count of records, its bytes and its offset.


class _Piece(NamedTuple):
    """What came of some blocks of the file with this number: batches, or an error."""

    number: int
    batches: list[pa.RecordBatch]
    input_size: int = 0
    size: int = 0
    error: Exception | None = None


class Scan:
    """One pass over the files. The arguments are those of `read_table`."""

    def __init__(
        self, opened: Opened, n_rows: int | None = None, on_error: OnError | None = None
    ) -> None:
        self._layout, files, self._held, self._stack = opened
        self.schema = self._layout.schema
        if n_rows is not None and not (hasattr(n_rows, "__index__") and n_rows >= 0):
            self.close()
            raise UsageError(f"n_rows must be 0 or more, not {n_rows!r}")
        self._files = self._layout.pruned(files) if n_rows != 0 else []
        self._most = sys.maxsize if n_rows is None else int(n_rows)
        self._is_brief = self._most <= _FEW_ROWS and self._layout.query.filter is None
        self._on_error = on_error

    def table(self, threads: int | None) -> pa.Table:
        """A file that turns out bad is left out whole."""
        budget, kept, left = Budget(self._layout.table.limits), [], self._most
        of_file: list[pa.RecordBatch] = []
        number = None
        with closing(self._pieces(thread_count(threads))) as pieces:
            for piece in pieces:
                if piece.number != number:
                    kept += of_file
                    of_file, number = [], piece.number
                if piece.error:
                    of_file, left = [], left + sum(map(len, of_file))
                budget.spend(piece.input_size, piece.size)
                of_file += piece.batches
                if (left := left - sum(map(len, piece.batches))) <= 0:
                    break
        table = pa.Table.from_batches(kept + of_file, self.schema)
        return table if left >= 0 else table.slice(0, self._most)

    def batches(
        self, threads: int | None, batch_size: int | None = None
    ) -> Generator[pa.RecordBatch, None, None]:
        return self._batches(thread_count(threads), max(batch_size or sys.maxsize, 1))

    def _batches(self, workers: int, most_rows: int) -> Generator[pa.RecordBatch, None, None]:
        left = self._most
        with closing(self._pieces(workers)) as pieces:
            for batch in (batch for piece in pieces for batch in piece.batches):
                for start in range(0, min(len(batch), left), most_rows):
                    yield batch.slice(start, min(most_rows, left - start))
                if (left := left - len(batch)) <= 0:
                    return

    def close(self) -> None:
        self._stack.close()

    def _pieces(self, workers: int) -> Generator[_Piece, None, None]:
        """A file's pieces end at its error, which is reported here, on the caller's thread."""
        workers, failed = 1 if self._is_brief else workers, None
        with closing(in_order(self._tasks(workers), workers)) as pieces:
            for piece in self._filtered(pieces) if self._layout.tests_rows else pieces:
                if piece.number == failed:
                    continue
                if piece.error:
                    report(self._on_error, self._files[failed := piece.number], piece.error)
                yield piece

    def _filtered(self, pieces: Iterator[_Piece]) -> Iterator[_Piece]:
        """Files are filtered together, unless one may have to be left out afterwards."""
        for some in gathered(pieces, lambda piece: piece.size):
            for joined in ([piece] for piece in some) if self._on_error else [some]:
                batches = [batch for piece in joined for batch in piece.batches]
                yield joined[-1]._replace(
                    batches=batches and self._layout.chosen(batches),
                    input_size=sum(piece.input_size for piece in joined),
                    size=sum(piece.size for piece in joined),
                )

    def _tasks(self, workers: int) -> Generator[Iterator[_Piece], None, None]:
        is_remote = len(self._files) > 1 and any(file.location.filesystem for file in self._files)
        files = side_by_side(_fetched, self._files, is_remote=is_remote and not self._is_brief)
        with self._stack, closing(files):
            for number, file in enumerate(files):
                try:
                    if len(self._files) > 1 and not self._is_brief and _is_small(file):
                        yield self._guarded(number, self._small_file(number, file))
                    else:
                        yield from self._file_tasks(number, file, workers)
                except Exception as error:
                    yield iter([self._failure(number, error)])

    def _failure(self, number: int, error: Exception) -> _Piece:
        if self._on_error is None or not is_fault_of_file(error):
            raise error
        return _Piece(number, [], error=error)

    def _small_file(self, number: int, file: File) -> Iterator[_Piece]:
        """One task and one read, since threads would spend more time in taking turns."""
        with file.location.open() as stream:
            whole = io.BytesIO(stream.read())
        header = Header.read(whole, self._layout.table.limits)
        yield from self._decode(number, header, stored_blocks(whole, header), 0)

    def _file_tasks(self, number: int, file: File, workers: int) -> Iterator[Iterator[_Piece]]:
        """For one worker, a task reads a file as it goes. For several, each holds its blocks."""
        location, split = file.location, file.split
        stream: IO[bytes] | None
        stream, header = self._held.get(id(file), (None, None))
        wanted = range(*split) if split else EVERYTHING
        with in_file(location), nullcontext(stream) if stream else location.open(wanted) as stream:
            header = header or Header.read(stream, self._layout.table.limits)
            blocks, before = stored_blocks(stream, header, split), 0
            if workers == 1:
                yield self._guarded(number, self._decode(number, header, blocks, before))
                return
            end = (size := location.size()) and min(size, wanted.stop)
            for group in _groups(blocks, end, workers):
                yield self._guarded(number, self._decode(number, header, group, before))
                before += sum(block[0] for block in group)

    def _guarded(self, number: int, pieces: Iterator[_Piece]) -> Iterator[_Piece]:
        try:
            with in_file(self._files[number].location):
                yield from pieces
        except Exception as error:
            yield self._failure(number, error)

    def _decode(
        self, number: int, header: Header, blocks: Iterable[Block], before: int
    ) -> Iterator[_Piece]:
        table, values = self._layout.for_file(self._files[number], header.schema)
        program, decompress = table.program(header.schema), decompressor(header.codec)
        damage: list[AvroError] = []

        def expanded() -> Iterator[Block]:
            try:
                for count, stored, offset in blocks:
                    yield count, decompress(stored, table.limits, offset), offset
            except AvroError as error:  # The whole blocks before it are delivered first.
                damage.append(error)

        def piece(builder: BatchBuilder) -> _Piece:
            input_size, size, batch = builder.input_size, builder.size, table.finish(builder)
            if header.is_julian():
                check_gregorian(batch)
            return _Piece(number, self._layout.completed(batch, values), input_size, size)

        is_group = isinstance(blocks, list)
        with table.builder() as builder:
            for count, data, offset in expanded():
                builder.open_block(program, count, data, offset, before)
                while not builder.fill():
                    yield piece(builder)
                before += count
                if not is_group and (builder.taken >= BATCH or builder.rows >= self._most):
                    yield piece(builder)
            last = [piece(builder)] if builder.rows else []
        yield from last
        if damage:
            raise damage.pop()


def gathered(items: Iterator[T], size_of: Callable[[T], int]) -> Iterator[list[T]]:
    """Lists that are large enough to repay a call of a query engine, which is slow to start."""
    some: list[T] = []
    size = 0
    try:
        for item in items:
            some.append(item)
            if (size := size + size_of(item) + 1024) >= _GATHERED:
                yield some
                some, size = [], 0
    except Exception:  # What came before the damage is delivered first.
        yield from [some] if some else []
        raise
    yield from [some] if some else []


def _is_small(file: File) -> bool:
    return not file.split and (file.location.size() or sys.maxsize) <= _LARGEST_TASK


def _fetched(file: File) -> File:
    """With the first part of a remote file at hand, which is all of a small one."""
    if (location := file.location).filesystem and not file.split:
        with suppress(OSError), location.open(range(FIRST_FETCH)) as stream:  # It will come again.
            stream.seek(len(location.head))
            stream.read(1)
            return file._replace(location=location.keeping_head(stream))
    return file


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
