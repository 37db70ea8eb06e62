"""Reads container files as Arrow tables and streams."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from avrocore._columns.tables import TableOptions
from avrocore._compile.options import LogicalTypes, OutOfRange
from avrocore._container.source import Split
from avrocore._dataset.batch_reader import BatchReader
from avrocore._dataset.layout import Query
from avrocore._dataset.listing import File, files_and_digest
from avrocore._dataset.plan import OnError
from avrocore._dataset.scan import Scan
from avrocore._storage.locations import StorageOptions, locate
from avrocore.limits import Limits
from avrocore.types import Schema


def read_table(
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
) -> pa.Table:
    """Read container files into one table, in the order of their rows.

    Args:
        source: A path, a folder, a glob, an fsspec URL, a binary stream, or a list of these.
        columns: The columns to read, in this order. `"after.id"` keeps the struct `after` with
            only that child. The other fields are skipped.
        filter: A `pyarrow.compute` expression over any columns. Partitions that it rules out are
            not opened.
        n_rows: Stop once this many rows have passed the filter.
        filename: Add a last column of this name, with the path or URL of each row's file.
        on_error: Called with each bad file and its error. The table leaves that file out.
        reader_schema: The schema to resolve every file to. The default is the schema of the last
            file that can read the data of all the files without loss. If there is none, the files'
            schemas are merged.
        threads: How many threads decode blocks at once; by default, one for each processor.
        logical_types: False gives columns of underlying values; `"vendor"` also converts the types
            of Debezium, Kafka Connect and BigQuery.
        out_of_range: What to do with infinity, 24:00:00 and years outside 1 to 9999. `"clamp"`
            gives the nearest time that Python can hold, and `"null"` gives a null. `"error"` keeps
            any year, and raises for the other two.
        storage_options: Passed to fsspec for a URL.
    """
    options = TableOptions.of(columns, logical_types, limits, out_of_range)
    files, query = _listed(source, storage_options, Query(options, filter, filename), n_rows)
    return Scan.once(files, reader_schema, query, n_rows, on_error).table(threads)


def read_batches(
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
) -> pa.RecordBatchReader:
    """Read container files as a stream of batches, of which only a few are in memory at a time.

    The arguments are those of `read_table`. The stream can be read once. Closing it ends its
    threads and closes its files. With `on_error`, a damaged file is not left out whole: the batches
    before the damage have been returned already.
    """
    options = TableOptions.of(columns, logical_types, limits, out_of_range)
    files, query = _listed(source, storage_options, Query(options, filter, filename), n_rows)
    return BatchReader(Scan.once(files, reader_schema, query, n_rows, on_error), threads)


def read_split(
    source: Any,
    start: int,
    end: int,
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
) -> pa.Table:
    """Read the rows of one byte range of one file into a table, as Hadoop reads a split.

    Ranges that cover the file without overlap give each row exactly once. With `on_error`, a range
    that holds damage gives no rows, but the file's other ranges still give theirs. The other
    arguments are those of `read_table`.
    """
    location = locate(source, storage_options)
    if location.name is None:
        source.seek(0)
    query = Query(TableOptions.of(columns, logical_types, limits, out_of_range), filter, filename)
    part = File(location, split=Split(start, end))
    return Scan.once([part], reader_schema, query, n_rows, on_error).table(threads)


def _listed(
    source: Any, storage_options: StorageOptions, query: Query, n_rows: int | None
) -> tuple[list[File], Query]:
    """Return the source's files, and the query with the digest of their listing.

    A read of no rows gets no digest. It serves to give other rows the dataset's schema.
    """
    files, digest = files_and_digest(source, storage_options)
    return files, query if n_rows == 0 else query._replace(digest=digest)
