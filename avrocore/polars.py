"""Reads and writes container files as polars LazyFrames."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import compress
from typing import Any

from avrocore._extras import require

pl = require("polars", "polars")
pa = require("pyarrow", "polars")

from avrocore._columns.kinds import retyped  # noqa: E402
from avrocore._columns.layouts import batch_as  # noqa: E402
from avrocore._columns.tables import TableOptions  # noqa: E402
from avrocore._compile.options import LogicalTypes, OutOfRange  # noqa: E402
from avrocore._dataset.layout import Query, Rescans, TableLayout, plan_columns  # noqa: E402
from avrocore._dataset.listing import files_and_digest  # noqa: E402
from avrocore._dataset.modes import Mode  # noqa: E402
from avrocore._dataset.plan import OnError  # noqa: E402
from avrocore._dataset.scan import Scan, checked_row_count  # noqa: E402
from avrocore._dataset.sources import reader_of  # noqa: E402
from avrocore._model.logical import DURATION, UUID  # noqa: E402
from avrocore._storage.locations import StorageOptions  # noqa: E402
from avrocore.arrow import write_dataset  # noqa: E402
from avrocore.limits import Limits  # noqa: E402
from avrocore.types import Schema  # noqa: E402


def scan_avro(
    source: Any,
    *,
    columns: Sequence[str] | None = None,
    filter: Any = None,
    n_rows: int | None = None,
    filename: str | None = None,
    on_error: OnError | None = None,
    reader_schema: Schema | None = None,
    threads: int | None = None,
    logical_types: LogicalTypes = True,
    out_of_range: OutOfRange = "error",
    limits: Limits | None = None,
    storage_options: StorageOptions = None,
) -> Any:
    """Return a LazyFrame that reads only the columns, partitions and rows that a query needs.

    The arguments are those of `avrocore.arrow.read_table`. The files are listed, and their headers
    read, during this call. A `uuid` or a `duration` keeps its underlying value, since polars has no
    type for it.
    """
    options = TableOptions.of(columns, logical_types, limits, out_of_range)
    options = options.converting(without=(UUID, DURATION), has_common_decimals=True)
    found, digest = files_and_digest(source, storage_options)
    query = Query(options, filter, filename, digest)
    scans = Rescans(plan_columns(found, reader_schema, query, on_error))

    def frames(
        wanted: list[str] | None, predicate: Any, n_rows: int | None, _: int | None
    ) -> Iterator[Any]:
        layout, needed = scans.next(), wanted
        if predicate is not None and wanted is not None:
            needed = list(dict.fromkeys([*wanted, *predicate.meta.root_names()]))
        if predicate is not None and n_rows is None:  # A limit counts rows before the predicate.
            layout = _pruned(layout, predicate)
        with closing(Scan(layout.narrowed(needed), n_rows, on_error).batches(threads)) as batches:
            for batch in batches:
                frame = _frame(batch)
                frame = frame if predicate is None else frame.filter(predicate)
                yield frame if wanted == needed else frame.select(wanted)

    schema = _frame(scans.layout.no_rows()).schema
    lazy = pl.io.plugins.register_io_source(frames, schema=schema)
    return lazy if n_rows is None else lazy.head(checked_row_count(n_rows))


def sink_avro(
    frame: Any,
    folder: str | os.PathLike[str],
    *,
    partition_by: str | Sequence[str] = (),
    mode: Mode = "error",
    **options: Any,
) -> list[str]:
    """Run a LazyFrame's query, write its rows to a folder as they come, and return the paths.

    `frame` may also be a DataFrame. The other arguments are those of
    `avrocore.arrow.write_dataset`.
    """
    lazy = frame.lazy()
    empty = pl.DataFrame(schema=lazy.collect_schema())

    def batches() -> Generator[Any, None, None]:
        for part in lazy.collect_batches():
            yield from reader_of(part)

    with closing(batches()) as running:
        rows = pa.RecordBatchReader.from_batches(reader_of(empty).schema, running)
        return write_dataset(rows, folder, partition_by, mode=mode, **options)


def _frame(batch: Any) -> Any:
    batch = batch_as(batch, pa.schema([retyped(field, _in_polars) for field in batch.schema]))
    columns = zip(batch.schema.names, batch.columns, strict=True)
    series = {name: pl.Series(column) for name, column in columns}
    return pl.DataFrame(series or None, height=len(batch))


def _in_polars(type: Any) -> Any:
    return pa.binary() if pa.types.is_fixed_size_binary(type) else type  # polars refuses size 0.


def _pruned(layout: TableLayout, predicate: Any) -> TableLayout:
    """Drop the files whose partition keys rule the predicate out.

    Only the conditions that use nothing but partition keys count, and polars itself evaluates them.
    """
    places, files = layout.places, layout.plan.files
    for condition in _conditions(predicate):
        names = list(dict.fromkeys(condition.meta.root_names()))
        if all(name in places.added for name in names):
            files = list(compress(files, places.judged(files, names, partial(_passes, condition))))
    return layout.with_files(files)


def _passes(condition: Any, table: Any) -> Any:
    return _frame(table.to_batches()[0]).select(condition).to_series()


def _conditions(predicate: Any) -> list[Any]:
    """Split the predicate `a & b & c` into `[a, b, c]`."""
    parts = predicate.meta.pop()
    if len(parts) == 2 and any((a & b).meta.eq(predicate) for a, b in (parts, parts[::-1])):
        return [one for part in parts for one in _conditions(part)]
    return [predicate]
