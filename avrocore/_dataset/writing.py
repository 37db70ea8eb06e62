"""Writes a table as one container file, on several threads."""

from collections.abc import Iterator

from avrocore._columns.encoders import Rows, TableEncoder, encoder_for
from avrocore._columns.row_writers import ColumnOptions
from avrocore._container.sink import Sink
from avrocore._dataset.parallel import in_order
from avrocore._dataset.sources import Source

_TASK_SIZE = 1 << 20  # The bytes of Arrow data in one task, roughly.


def write_rows(
    source: Source, sink: Sink, options: ColumnOptions, interval: int, threads: int
) -> None:
    schema = sink.header.schema

    def encode(encoder: TableEncoder, rows: Rows, before: int) -> Iterator[list[bytes]]:
        yield encoder.blocks(rows, sink.frame, interval, before)

    def tasks() -> Iterator[Iterator[list[bytes]]]:
        before, given = 0, None
        for batch in source.batches(schema.root):
            # A stream may break its promise, and change the types of its columns on the way.
            if given is None or batch.columns.type != given:
                is_first, given = given is None, batch.columns.type
                encoder = encoder_for(schema, given, frozenset(batch.objects), options)
                if is_first:
                    sink.start()
            for rows in _slices(batch):
                yield encode(encoder, rows, before)
                before += len(rows.columns)

    for blocks in in_order(tasks(), threads):
        for block in blocks:
            sink.channel.send(block)


def _slices(batch: Rows) -> Iterator[Rows]:
    columns, count = batch.columns, len(batch.columns)
    # The buffers of a slice overstate its size, but its own size is slow to work out.
    size = columns.nbytes if columns.get_total_buffer_size() > 4 * _TASK_SIZE else 0
    step = max(1, count // (size // _TASK_SIZE or 1))
    for start in range(0, count, step):
        objects = {i: values[start : start + step] for i, values in batch.objects.items()}
        yield Rows(columns.slice(start, step), objects) if step < count else batch
