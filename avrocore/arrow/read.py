"""Container files as Arrow tables and streams."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from avrocore._columns.tables import TableOptions
from avrocore._compile.cache import compile_schema
from avrocore._compile.options import LogicalTypes
from avrocore._container.source import Split
from avrocore._dataset.batch_reader import BatchReader
from avrocore._dataset.scan import Part, Scan
from avrocore._storage.locations import StorageOptions, expand, locate
from avrocore.limits import Limits
from avrocore.types import Schema


def _scan(parts: list[Part], reader_schema: Schema | None, options: TableOptions) -> Scan:
    reader = compile_schema(reader_schema, options.limits) if reader_schema else None
    return Scan(parts, reader, options)


def read_table(
    source: Any,
    *,
    columns: Sequence[str] | None = None,
    reader_schema: Schema | None = None,
    threads: int | None = None,
    logical_types: LogicalTypes = True,
    limits: Limits | None = None,
    storage_options: StorageOptions = None,
) -> pa.Table:
    """Read container files into one table, in the order of their rows.

    Args:
        source: A path, a folder, a glob, an fsspec URL, a binary stream, or a list of these.
        columns: The top-level fields to read, in this order. The others are skipped.
        reader_schema: The schema to resolve every file to. By default, it is that of the last file
            whose schema takes the data of all of them without loss.
        threads: How many decode blocks at once; by default, one for each processor.
        logical_types: False gives columns of underlying values; `"vendor"` also converts the types
            of Debezium, Kafka Connect and BigQuery.
        storage_options: Passed to fsspec for a URL.
    """
    parts = [Part(location) for location in expand(source, storage_options)]
    scan = _scan(parts, reader_schema, TableOptions.of(columns, logical_types, limits))
    return scan.table(threads)


def read_batches(
    source: Any,
    *,
    columns: Sequence[str] | None = None,
    reader_schema: Schema | None = None,
    threads: int | None = None,
    logical_types: LogicalTypes = True,
    limits: Limits | None = None,
    storage_options: StorageOptions = None,
) -> pa.RecordBatchReader:
    """As `read_table`, but a stream of batches that holds only a few of them at a time.

    Closing it ends its threads and closes its files.
    """
    parts = [Part(location) for location in expand(source, storage_options)]
    scan = _scan(parts, reader_schema, TableOptions.of(columns, logical_types, limits))
    return BatchReader(scan, threads)


def read_split(
    source: Any,
    start: int,
    end: int,
    *,
    columns: Sequence[str] | None = None,
    reader_schema: Schema | None = None,
    threads: int | None = None,
    logical_types: LogicalTypes = True,
    limits: Limits | None = None,
    storage_options: StorageOptions = None,
) -> pa.Table:
    """As `read_table`, for one byte range of one file. Ranges that tile it hold each row once."""
    location = locate(source, storage_options)
    if location.name is None:
        source.seek(0)
    options = TableOptions.of(columns, logical_types, limits)
    scan = _scan([Part(location, Split(start, end))], reader_schema, options)
    return scan.table(threads)
