"""Carries out a plan: the blocks of its files become record batches, on several threads."""

import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from typing import NamedTuple, Self

import pyarrow as pa

from avrocore._columns.julian import check_gregorian
from avrocore._columns.tables import BATCH, Budget, TableReader
from avrocore._container.codecs import decompressor
from avrocore._container.header import Header
from avrocore._dataset.layout import Layout, Query, Values, plan_columns
from avrocore._dataset.listing import File
from avrocore._dataset.opening import in_file, is_fault_of_file, opened, with_first_part
from avrocore._dataset.parallel import in_order, side_by_side, thread_count
from avrocore._dataset.plan import OnError, report
from avrocore._engine.program import Program
from avrocore.errors import UsageError
from avrocore.types import Schema

_SMALLEST_TASK, _LARGEST_TASK = 1 << 16, 1 << 20  # In stored bytes.
_TASK = BATCH * 2 // 3  # In the bytes of input and of columns that a task should come to.
_WAITING = 8 << 20  # Such bytes, for each thread of a stream.
_FEW_ROWS = 1 << 16  # For no more than these, nothing is read ahead.


class _Source:
    """A file whose header has been read, and how its blocks are decoded."""

    def __init__(self, file: File, header: Header, layout: Layout, before: Self | None) -> None:
        self.schema, self.decompress = header.schema, decompressor(header.codec)
        self.values, self.is_julian = layout.values(file, header.schema), header.is_julian()
        self.filled = tuple(self.values)
        if before and before.schema is self.schema and before.filled == self.filled:
            self.table: TableReader = before.table
            self.program: Program = before.program
        else:
            self.table = layout.table(without=self.filled)
            self.program = self.table.program(header.schema)

    def shares_batch_with(self, other: Self) -> bool:
        return self.filled == other.filled and not (self.is_julian or other.is_julian)


class _Piece(NamedTuple):
    """What came of some blocks: batches that end in the file of that number, or its error."""

    number: int
    batches: list[pa.RecordBatch]
    input_size: int = 0
    size: int = 0
    error: Exception | None = None


# A file's number and source, and a block's count of records, bytes, offset and records before it.
_Block = tuple[int, _Source, int, bytes, int, int]


class _Batch:
    """A batch under construction. Small files share one."""

    def __init__(self, number: int, source: _Source, layout: Layout) -> None:
        self.number, self.source, self._layout = number, source, layout
        self.builder = source.table.take_builder()
        self.stored_size = self._delivered = 0
        self._runs: list[tuple[Values, int]] = []
        self._counted = 0

    def expansion(self) -> float:
        """The bytes of input and of columns for each stored byte so far."""
        return (self._delivered + self.builder.taken + 1) / self.stored_size

    def go_on_with(self, number: int, source: _Source) -> None:
        self._runs.append((self.source.values, self.builder.rows - self._counted))
        self.number, self.source, self._counted = number, source, self.builder.rows

    def pieces(self, *, is_last: bool) -> Iterator[_Piece]:
        """The rows so far. Unless they are the last, the builder goes on in its block."""
        self.go_on_with(self.number, self.source)
        builder, table, runs = self.builder, self.source.table, self._runs
        self._delivered += builder.taken
        input_size, size, batch = builder.input_size, builder.size, table.finish(builder)
        self._runs, self._counted = [], 0
        if is_last:
            table.give_back(self.builder)
            del self.builder, builder  # Or its memory would wait here beside the batch.
        if self.source.is_julian:
            check_gregorian(batch)
        for rows, added in self._layout.completed(batch, runs) if len(batch) else ():
            yield _Piece(self.number, [rows] if len(rows) else [], input_size, size + added)
            input_size = size = 0


class Scan:
    """One pass over the layout's files."""

    def __init__(
        self,
        layout: Layout,
        n_rows: int | None = None,
        on_error: OnError | None = None,
    ) -> None:
        if n_rows is not None and not (hasattr(n_rows, "__index__") and n_rows >= 0):
            raise UsageError(f"n_rows must be 0 or more, not {n_rows!r}")
        self.plan = layout.plan
        self._layout, self.schema, self._on_error = layout, layout.schema, on_error
        self._stack, self._limits = ExitStack(), layout.query.options.limits
        self._files = layout.plan.files if n_rows != 0 else []
        self._most = sys.maxsize if n_rows is None else int(n_rows)
        self._is_brief = self._most <= _FEW_ROWS and not layout.tests_rows
        self._failed = -1  # The number of the last file that was reported.
        self._expansion: float | None = None  # What a stored byte became in the last batch.
        self._task_size = _SMALLEST_TASK

    @classmethod
    def once(
        cls,
        files: list[File],
        reader_schema: Schema | None,
        query: Query,
        n_rows: int | None = None,
        on_error: OnError | None = None,
        *,
        needs_headers: bool = False,
    ) -> Self:
        """Plan a scan of the files. The arguments are those of `read_table`."""
        with ExitStack() as stack:
            layout = plan_columns(
                files, reader_schema, query, on_error, stack, needs_headers=needs_headers
            )
            scan = cls(layout, n_rows, on_error)
            scan._stack = stack.pop_all()
        return scan

    def table(self, threads: int | None) -> pa.Table:
        """A file that turns out bad is left out whole, so it is read to its end."""
        budget, left = Budget(self._limits), self._most
        kept: list[tuple[int, pa.RecordBatch]] = []
        with closing(self._pieces(threads, is_stream=False)) as pieces:
            for piece in pieces:
                if left <= 0 and piece.number != kept[-1][0]:
                    break
                while piece.error and kept and kept[-1][0] == piece.number:
                    left += len(kept.pop()[1])
                if left > 0:
                    budget.spend(piece.input_size, piece.size)
                    kept += [(piece.number, batch) for batch in piece.batches]
                    left -= sum(map(len, piece.batches))
                if left <= 0 and not self._on_error:
                    break
        table = pa.Table.from_batches([batch for _, batch in kept], self.schema)
        return table if left >= 0 else table.slice(0, self._most)

    def batches(
        self, threads: int | None, batch_size: int | None = None
    ) -> Generator[pa.RecordBatch, None, None]:
        return self._batches(thread_count(threads), max(batch_size or sys.maxsize, 1))

    def _batches(self, workers: int, most_rows: int) -> Generator[pa.RecordBatch, None, None]:
        left = self._most
        with closing(self._pieces(workers, is_stream=True)) as pieces:
            for batch in (batch for piece in pieces for batch in piece.batches):
                for start in range(0, min(len(batch), left), most_rows):
                    yield batch.slice(start, min(most_rows, left - start))
                if (left := left - len(batch)) <= 0:
                    return

    def close(self) -> None:
        self._stack.close()

    def _pieces(self, threads: int | None, *, is_stream: bool) -> Generator[_Piece, None, None]:
        """A file's pieces end at its error, which is reported here, on the caller's thread."""

        def most_ahead() -> int:
            if self._expansion is None:
                return 2
            return max(2, int(workers * _WAITING / (self._task_size * self._expansion + 1)))

        with self._stack:
            workers = thread_count(threads)
            workers = 1 if self._is_brief else workers
            tasks = self._tasks(workers)
            pieces = in_order(tasks, workers, most_ahead) if is_stream else in_order(tasks, workers)
            with closing(pieces):
                for piece in (piece for piece in pieces if piece.number != self._failed):
                    if piece.error:
                        file, self._failed = self._files[piece.number], piece.number
                        on_error = self._on_error if is_fault_of_file(piece.error) else None
                        report(on_error, file, in_file(piece.error, file))
                    yield piece

    def _tasks(self, workers: int) -> Generator[Iterator[_Piece], None, None]:
        """For one worker, a task reads the files as it goes. For several, each holds its blocks."""
        with closing(self._blocks()) as blocks:
            if workers == 1:
                yield self._decoded(blocks)
                return
            # Tasks shrink towards the end of a lone file, so that workers end together.
            size = self._files[0].location.size() if len(self._files) == 1 else None
            group: list[_Block | _Piece] = []
            stored = 0
            for block in blocks:
                group.append(block)
                if isinstance(block, _Piece):
                    continue
                stored += len(block[3]) + 64  # Even empty blocks fill a task in the end.
                share = (size - block[4]) // (workers + 1) if size else _LARGEST_TASK // 4
                fitting = _TASK / self._expansion if self._expansion else _SMALLEST_TASK
                if stored >= min(max(share, _SMALLEST_TASK), _LARGEST_TASK, fitting):
                    self._task_size = stored
                    yield self._decoded(group)
                    group, stored = [], 0
            yield self._decoded(group)

    def _blocks(self) -> Generator[_Block | _Piece, None, None]:
        """The blocks of every file in turn. An error comes in its place among them, as a piece."""
        files, source = self._files, None
        is_remote = len(files) > 1 and any(file.location.filesystem for file in files)
        ahead = side_by_side(with_first_part, files, is_remote=True)
        with closing(ahead):
            for number, file in enumerate(ahead if is_remote and not self._is_brief else files):
                try:
                    with opened(file, self._limits) as (header, blocks):
                        source, before = _Source(file, header, self._layout, source), 0
                        for count, stored, offset in blocks:
                            yield number, source, count, stored, offset, before
                            before += count
                            if number == self._failed:
                                break
                except Exception as error:
                    yield _Piece(number, [], error=error)

    def _decoded(self, blocks: Iterable[_Block | _Piece]) -> Iterator[_Piece]:
        """The whole blocks before any damage are delivered first."""
        batch: _Batch | None = None
        for block in blocks:
            if isinstance(block, _Piece):
                yield from self._ended(batch)
                batch = None
                yield block
                continue
            number, source, count, data, offset, before = block
            if batch and batch.source is not source:
                # A file that may have to be left out afterwards shares no batch.
                if self._on_error or not source.shares_batch_with(batch.source):
                    yield from self._ended(batch)
                    batch = None
                else:
                    batch.go_on_with(number, source)
            batch = batch or _Batch(number, source, self._layout)
            batch.stored_size += len(data) + 64
            builder = None
            try:
                data = source.decompress(data, self._limits, offset)
                (builder := batch.builder).open_block(source.program, count, data, offset, before)
                while not builder.fill():
                    self._expansion = max(batch.expansion(), len(data) / batch.stored_size)
                    yield from batch.pieces(is_last=False)
                is_full = builder.taken >= BATCH or builder.rows >= self._most
            except Exception as error:
                yield from self._ended(None if builder else batch)  # An error spends a builder.
                yield _Piece(number, [], error=error)
                batch, is_full = None, False
            del builder, data
            if is_full:
                yield from self._ended(batch)
                batch = None
        yield from self._ended(batch)

    def _ended(self, batch: _Batch | None) -> Iterator[_Piece]:
        if batch is not None:
            self._expansion = batch.expansion()
            try:
                yield from batch.pieces(is_last=True)
            except Exception as error:
                yield _Piece(batch.number, [], error=error)
