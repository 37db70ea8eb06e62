"""Carries out a plan: the blocks of its files become record batches, on several threads."""

import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from typing import NamedTuple, Self

import pyarrow as pa

from avrocore._columns.julian import check_gregorian
from avrocore._columns.tables import BATCH, Budget, TableReader, even_size
from avrocore._container.codecs import expander
from avrocore._container.header import Header
from avrocore._container.source import Group, stored_groups
from avrocore._dataset.layout import Query, TableLayout, Values, plan_columns
from avrocore._dataset.listing import File
from avrocore._dataset.missed_files import note_scan
from avrocore._dataset.opening import in_file, is_fault_of_file, opened, with_first_part
from avrocore._dataset.parallel import in_order, side_by_side, thread_count
from avrocore._dataset.plan import OnError, report
from avrocore._engine.columns.blocks import BlockRows
from avrocore._engine.columns.program import ColumnProgram
from avrocore.errors import UsageError
from avrocore.types import Schema

_SMALLEST_TASK, _LARGEST_TASK = 1 << 16, 1 << 20  # In stored bytes.
_TASK = BATCH * 2 // 3  # What a task should come to, in bytes of input plus columns.
# The bytes of input plus columns that may wait, for each thread, when batches are streamed.
_WAITING = 8 << 20
_FEW_ROWS = 1 << 16  # With `n_rows` up to this, and no rows to filter, nothing is read ahead.


def checked_row_count(n_rows: int) -> int:
    if not (hasattr(n_rows, "__index__") and n_rows >= 0):
        raise UsageError(f"n_rows must be 0 or more, not {n_rows!r}")
    return int(n_rows)


class _OpenFile:
    """How one file's blocks are decoded. It reuses the program of the file `before` if it can."""

    def __init__(
        self, file: File, header: Header, layout: TableLayout, before: Self | None
    ) -> None:
        self.schema, self.expand = header.schema, expander(header.codec)
        self.values, self.is_julian = layout.values(file, header.schema), header.is_julian()
        self.filled = tuple(self.values)
        if before and before.schema is self.schema and before.filled == self.filled:
            self.table: TableReader = before.table
            self.program: ColumnProgram = before.program
        else:
            self.table = layout.table(without=self.filled)
            self.program = self.table.program(header.schema)

    def shares_batch_with(self, other: Self) -> bool:
        return self.filled == other.filled and not (self.is_julian or other.is_julian)


class _Piece(NamedTuple):
    """The result of decoding some blocks: batches, or an error.

    Attributes:
        number: The index of the file in which the batches end, or which has the error.
        input_size: The bytes that were decoded.
        size: The bytes of columns that were built.
    """

    number: int
    batches: list[pa.RecordBatch]
    input_size: int = 0
    size: int = 0
    error: Exception | None = None


_Blocks = tuple[int, _OpenFile, Group]  # A file's index, its decoder, and some of its blocks.


class _Batch:
    """A batch under construction. Small files share one."""

    def __init__(self, number: int, source: _OpenFile, layout: TableLayout) -> None:
        self.number, self.source, self._layout = number, source, layout
        self.builder = source.table.take_builder()
        self.stored_size = self._delivered = 0
        self._runs: list[tuple[Values, int]] = []
        self._counted = 0

    def expansion(self) -> float:
        """Return the bytes of input plus columns that each stored byte has become so far."""
        return (self._delivered + self.builder.taken + 1) / self.stored_size

    def go_on_with(self, number: int, source: _OpenFile) -> None:
        """End the current file's stretch of rows, and continue the batch with another file."""
        self._runs.append((self.source.values, self.builder.rows - self._counted))
        self.number, self.source, self._counted = number, source, self.builder.rows

    def pieces(self, *, is_last: bool) -> Iterator[_Piece]:
        """Yield the rows built so far. Unless `is_last`, the builder then goes on in its block."""
        self.go_on_with(self.number, self.source)
        builder, table, runs = self.builder, self.source.table, self._runs
        self._delivered += builder.taken
        input_size, size, batch = builder.input_size, builder.size, table.finish(builder)
        self._runs, self._counted = [], 0
        if is_last:
            table.give_back(self.builder)
            # Otherwise the builder's memory would stay alive while this generator is paused.
            del self.builder, builder
        if self.source.is_julian:
            check_gregorian(batch)
        for rows, added in self._layout.completed(batch, runs) if len(batch) else ():
            yield _Piece(self.number, [rows] if len(rows) else [], input_size, size + added)
            input_size = size = 0


class Scan:
    """One pass over a layout's files, which gives a table or a stream of batches.

    `stack` holds the files that planning left open. The scan closes it.
    """

    def __init__(
        self,
        layout: TableLayout,
        n_rows: int | None = None,
        on_error: OnError | None = None,
        stack: ExitStack | None = None,
    ) -> None:
        self.plan = layout.plan
        self._layout, self.schema, self._on_error = layout, layout.schema, on_error
        self._stack, self._limits = stack or ExitStack(), layout.query.options.limits
        self._files = layout.plan.files if n_rows != 0 else []
        self._most = sys.maxsize if n_rows is None else checked_row_count(n_rows)
        self._is_brief = self._most <= _FEW_ROWS and not layout.tests_rows
        self._failed = -1  # The index of the last file whose error was reported.
        self._expansion: float | None = None  # `_Batch.expansion` of the latest batch.
        self._task_size = _SMALLEST_TASK
        self._is_one_task = False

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
        """Plan a single scan of the files. `read_table` describes the arguments."""
        stack = ExitStack()
        try:
            layout = plan_columns(
                files, reader_schema, query, on_error, stack, needs_headers=needs_headers
            )
            return cls(layout, n_rows, on_error, stack)
        except BaseException:
            stack.close()
            raise

    def table(self, threads: int | None) -> pa.Table:
        """Read the rows into one table.

        With `on_error`, a bad file is left out whole. So a file is then read to its end even after
        `n_rows` is reached.
        """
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
                note_scan(self._layout.query.digest)  # A write may have begun since the last one.
                for start in range(0, min(len(batch), left), most_rows):
                    yield batch.slice(start, min(most_rows, left - start))
                if (left := left - len(batch)) <= 0:
                    return

    def close(self) -> None:
        self._stack.close()

    def _pieces(self, threads: int | None, *, is_stream: bool) -> Generator[_Piece, None, None]:
        """Yield the decoded pieces in order, and report errors on the caller's thread.

        A file's pieces end at its first error.
        """

        def most_ahead() -> int:
            if self._expansion is None:
                return 2
            return max(2, int(workers * _WAITING / (self._task_size * self._expansion + 1)))

        with self._stack:
            workers = thread_count(threads)
            workers = 1 if self._is_brief else workers
            blocks = self._blocks(workers)
            if workers == 1:  # One task does it all, reading the files as it goes.
                pieces, self._is_one_task = self._decoded(blocks), True
            elif is_stream:
                pieces = in_order(self._tasks(blocks, workers), workers, most_ahead)
            else:
                pieces = in_order(self._tasks(blocks, workers), workers)
            with closing(blocks), closing(pieces):
                for piece in pieces:
                    if piece.number == self._failed:
                        continue
                    if piece.error:
                        file, self._failed = self._files[piece.number], piece.number
                        on_error = self._on_error if is_fault_of_file(piece.error) else None
                        report(on_error, file, in_file(piece.error, file))
                    yield piece

    def _tasks(
        self, blocks: Iterable[_Blocks | _Piece], workers: int
    ) -> Generator[Iterator[_Piece], None, None]:
        """Group blocks into tasks for the threads. Each task holds its blocks in memory.

        Tasks shrink towards the end of a lone file, so that the workers finish together.
        """
        size = self._lone_size
        group: list[_Blocks | _Piece] = []
        stored = 0
        for block in blocks:
            group.append(block)
            if isinstance(block, _Piece):
                continue
            _number, _source, last = block
            stored += last.size
            share = (size - last.end) // (workers + 1) if size else _LARGEST_TASK // 4
            if stored >= min(max(share, _SMALLEST_TASK), _LARGEST_TASK, self._fitting_size()):
                self._task_size = stored
                yield self._decoded(group)
                group, stored = [], 0
        yield self._decoded(group)

    def _blocks(self, workers: int) -> Generator[_Blocks | _Piece, None, None]:
        """Yield the blocks of every file in turn, and a `_Piece` in the place of any error."""

        def group_size() -> int:
            return _LARGEST_TASK if workers == 1 else min(self._fitting_size(), _SMALLEST_TASK)

        files, source = self._files, None
        # With `n_rows`, read block by block, since few blocks may be needed.
        wanted = group_size if self._most == sys.maxsize else None
        is_remote = len(files) > 1 and any(file.location.filesystem for file in files)
        is_fetched = is_remote and not self._is_brief
        ahead = side_by_side(with_first_part, files, is_remote=is_fetched)
        with closing(ahead):
            for number, file in enumerate(ahead if is_fetched else files):
                try:
                    with opened(file, self._limits) as (header, stream):
                        source = _OpenFile(file, header, self._layout, source)
                        for group in stored_groups(stream, header, file.split, wanted):
                            yield number, source, group
                            if number == self._failed:
                                break
                except Exception as error:
                    yield _Piece(number, [], error=error)

    def _fitting_size(self) -> int:
        """Return how many stored bytes should expand to one task's worth of input and columns."""
        return int(_TASK / self._expansion) if self._expansion else _SMALLEST_TASK

    def _decoded(self, blocks: Iterable[_Blocks | _Piece]) -> Generator[_Piece, None, None]:
        """Decode blocks into pieces. The whole blocks before any damage come before its error."""
        batch: _Batch | None = None
        for block in blocks:
            if isinstance(block, _Piece):
                yield from self._ended(batch)
                batch = None
                yield block
                continue
            number, source, group = block
            if batch and batch.source is not source:
                # A file that may have to be left out afterwards shares no batch.
                if self._on_error or not source.shares_batch_with(batch.source):
                    yield from self._ended(batch)
                    batch = None
                else:
                    batch.go_on_with(number, source)
            batch = batch or _Batch(number, source, self._layout)
            batch.stored_size += group.size
            rows = BlockRows(source.program, group.blocks, source.expand, group.before)
            try:
                while not rows.add_to(batch.builder, BATCH):
                    self._expansion = max(batch.expansion(), rows.open_size / batch.stored_size)
                    yield from batch.pieces(is_last=False)
            except Exception as error:
                yield from self._ended(None if batch.builder.is_spent else batch)
                yield _Piece(number, [], error=error)
                batch = None
            del rows
            if batch and self._is_full(batch, group):
                yield from self._ended(batch)
                batch = None
        yield from self._ended(batch)

    def _is_full(self, batch: _Batch, last: Group) -> bool:
        taken = batch.builder.taken
        if taken >= BATCH or batch.builder.rows >= self._most:
            return True
        if taken < BATCH // 2 or not self._is_one_task or not self._lone_size:
            return False
        return taken >= even_size(taken + (self._lone_size - last.end) * batch.expansion())

    @cached_property
    def _lone_size(self) -> int | None:
        """The file's size if there is only one and it is known. It only guides where to cut."""
        with suppress(OSError):
            return self._files[0].location.size() if len(self._files) == 1 else None
        return None

    def _ended(self, batch: _Batch | None) -> Iterator[_Piece]:
        if batch is not None:
            self._expansion = batch.expansion()
            try:
                yield from batch.pieces(is_last=True)
            except Exception as error:
                yield _Piece(batch.number, [], error=error)
