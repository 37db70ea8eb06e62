"""Container files as a polars LazyFrame."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import compress
from typing import Any

from avrocore._extras import require

pl = require("polars", "polars")
pa = require("pyarrow", "polars")

from avrocore._columns.kinds import retyped  # noqa: E402
from avrocore._columns.tables import TableOptions  # noqa: E402
from avrocore._compile.options import LogicalTypes  # noqa: E402
from avrocore._dataset.layout import Layout, Query  # noqa: E402
from avrocore._dataset.listing import File, find_files  # noqa: E402
from avrocore._dataset.opening import OnError, Rescans, open_files  # noqa: E402
from avrocore._dataset.scan import Scan, gathered  # noqa: E402
from avrocore._model.logical import DURATION, UUID  # noqa: E402
from avrocore._storage.locations import StorageOptions  # noqa: E402
from avrocore.limits import Limits  # noqa: E402
from avrocore.types import Schema  # noqa: E402


def scan_avro(
    source: Any,
    *,
    columns: Sequence[str] | None = None,
    filter: Any = None,
    filename: str | None = None,
    on_error: OnError | None = None,
    reader_schema: Schema | None = None,
    threads: int | None = None,
    logical_types: LogicalTypes = True,
    limits: Limits | None = None,
    storage_options: StorageOptions = None,
) -> Any:
    """A LazyFrame that reads only the columns, the partitions and the rows that a query needs.

    The arguments are those of `avrocore.arrow.dataset`. The files are found, and their headers
    read, now. polars has no type for a `uuid` or a `duration`, which keep their underlying values,
    nor for a decimal above 38 digits, which is text.
    """
    options = TableOptions.of(columns, logical_types, limits)
    options = options._replace(converted=options.converted.without(UUID, DURATION))
    found, query = find_files(source, storage_options), Query(options, filter, filename)
    scans = Rescans(open_files(found, reader_schema, query, on_error, once=False))

    def frames(
        wanted: list[str] | None, predicate: Any, n_rows: int | None, _: int | None
    ) -> Iterator[Any]:
        opened = scans.next()
        files, needed = opened.files, wanted
        if predicate is not None and wanted is not None:
            needed = list(dict.fromkeys([*wanted, *predicate.meta.root_names()]))
        if predicate is not None and n_rows is None:  # A limit counts rows before the predicate.
            files = _pruned(opened.layout, files, predicate)
        scan = Scan(
            opened._replace(layout=opened.layout.narrowed(needed), files=files), n_rows, on_error
        )
        with closing(scan.batches(threads)) as batches:
            for some in gathered(batches, pa.RecordBatch.get_total_buffer_size):
                frame = _frame(pa.Table.from_batches(some))
                frame = frame if predicate is None else frame.filter(predicate)
                yield frame if wanted == needed else frame.select(wanted)

    schema = _frame(pa.Table.from_batches([], scans.layout.schema)).schema
    return pl.io.plugins.register_io_source(frames, schema=schema)


def _frame(table: Any) -> Any:
    columns = {
        field.name: pl.Series(column.cast(retyped(field, _in_polars).type))
        for field, column in zip(table.schema, table.columns, strict=True)
    }
    return pl.DataFrame(columns, height=len(table))


def _in_polars(type: Any) -> Any:
    return pa.string() if pa.types.is_decimal256(type) else type


def _pruned(layout: Layout, files: list[File], predicate: Any) -> list[File]:
    """polars itself judges each condition that is only of partition keys."""
    places = layout.places
    for condition in _conditions(predicate):
        names = list(dict.fromkeys(condition.meta.root_names()))
        if files and names and all(name in places.fields for name in names):
            values = pl.from_arrow(places.table(files, names))
            files = list(compress(files, values.select(condition).to_series()))
    return files


def _conditions(predicate: Any) -> list[Any]:
    """The parts of `a & b & c`."""
    parts = predicate.meta.pop()
    if len(parts) == 2 and any((a & b).meta.eq(predicate) for a, b in (parts, parts[::-1])):
        return [one for part in parts for one in _conditions(part)]
    return [predicate]
