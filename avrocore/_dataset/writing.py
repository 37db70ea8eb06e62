"""Writes a table as one container file, on several threads."""

from collections.abc import Callable, Generator, Iterator
from functools import partial
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from avrocore._columns.encoders import Rows, TableEncoder, encoder_for
from avrocore._columns.row_writers import ColumnOptions
from avrocore._columns.sizes import row_sizes, size_at_most
from avrocore._columns.validity import SharedParts, when_valid
from avrocore._container.sink import Sink
from avrocore._dataset.parallel import in_order
from avrocore._dataset.sources import Source
from avrocore.errors import AvroError

T = TypeVar("T")
_TASK_SIZE = 1 << 20  # The bytes of Arrow data in one task, roughly.
_MOST_ROWS = 1 << 16  # In one task, since rows may take next to no bytes in Arrow.


def write_rows(
    source: Source, sink: Sink, options: ColumnOptions, interval: int, threads: int
) -> None:
    schema = sink.header.schema

    def encode(
        encoder: TableEncoder, rows: Rows, shared: SharedParts, before: int
    ) -> Iterator[list[bytes]]:
        yield encoder.blocks(rows, shared, sink, interval, before)

    def tasks() -> Generator[Iterator[list[bytes]], None, None]:
        before, given, shared = 0, None, SharedParts()
        for batch in source.batches(schema.root):
            # A stream may break its promise, and change the types of its columns on the way.
            if given is None or batch.columns.type != given:
                is_first, given = given is None, batch.columns.type
                encoder = encoder_for(schema, given, frozenset(batch.objects), options)
                if is_first:
                    sink.start()
            shared = shared.next_batch()
            for start, columns in _slices(batch.columns, encoder, shared):
                count = len(columns)
                objects = {i: values[start : start + count] for i, values in batch.objects.items()}
                yield encode(encoder, Rows(columns, objects), shared, before)
                before += count

    for blocks in in_order(tasks(), threads):
        for block in blocks:
            sink.channel.send(block)


def _slices(
    columns: pa.StructArray, encoder: TableEncoder, shared: SharedParts
) -> Iterator[tuple[int, pa.StructArray]]:
    """The rows of each task, after the number of the first."""
    at_most = partial(size_at_most, shared=shared)
    exactly = partial(when_valid, partial(row_sizes, shared=shared), shared)
    total, step = len(columns), _MOST_ROWS
    # The buffers of a slice overstate its size, but its own size is slower to work out.
    if columns.get_total_buffer_size() > 4 * _TASK_SIZE:
        size = int(sum(_of_column(at_most, columns, i) for i in encoder.own_columns))
        step = max(1, min(step, total // (size // _TASK_SIZE or 1)))
    for start in range(0, total, step):
        rows, sharing = columns.slice(start, step), encoder.sharing_columns
        if sum(_of_column(at_most, rows, i) for i in sharing) <= 4 * _TASK_SIZE:
            yield start, rows
            continue
        for first, count in _even_parts([_of_column(exactly, rows, i) for i in sharing], len(rows)):
            yield start + first, rows.slice(first, count)


def _of_column(function: Callable[[pa.Array], T], columns: pa.StructArray, index: int) -> T:
    try:
        return function(columns.field(index))
    except AvroError as error:
        raise error.within(f".{columns.type[index].name}") from None


def _even_parts(sizes: list[pa.Array], count: int) -> Iterator[tuple[int, int]]:
    if sum(pc.sum(one).as_py() for one in sizes) <= 4 * _TASK_SIZE:
        yield 0, count
        return
    total = sizes[0]
    for one in sizes[1:]:
        total = pc.add(total, one)
    tasks = pc.floor(pc.divide(pc.subtract(pc.cumulative_sum(total), total), float(_TASK_SIZE)))
    first = 0
    for end in pc.run_end_encode(tasks).run_ends.to_pylist():
        yield first, end - first
        first = end
