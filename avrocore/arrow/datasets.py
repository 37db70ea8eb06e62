"""Defines `Dataset`, a set of container files that can be scanned any number of times."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from avrocore._columns.tables import TableOptions, column_names
from avrocore._compile.options import LogicalTypes, OutOfRange
from avrocore._dataset.batch_reader import BatchReader
from avrocore._dataset.digests import DIGEST_KEY
from avrocore._dataset.layout import Query, Rescans, plan_columns
from avrocore._dataset.listing import files_and_digest
from avrocore._dataset.plan import OnError
from avrocore._dataset.scan import Scan
from avrocore._storage.locations import StorageOptions
from avrocore.limits import Limits
from avrocore.types import Schema


class Dataset:
    """Container files that can be scanned repeatedly. Make one with `dataset`.

    DuckDB takes it as a table, and so does `polars.scan_pyarrow_dataset`.

    Attributes:
        schema: The Arrow schema of its rows.
    """

    def __init__(self, scans: Rescans, on_error: OnError | None, threads: int | None) -> None:
        self._scans, self._on_error, self._threads = scans, on_error, threads
        # Other rows may be given this schema, and must not pass for rows of these files.
        metadata = scans.layout.schema.metadata
        metadata.pop(DIGEST_KEY, None)
        self.schema: pa.Schema = scans.layout.schema.with_metadata(metadata)

    @property
    def files(self) -> list[str]:
        """The paths or URLs that a scan reads."""
        return [str(file.location.name) for file in self._scans.layout.plan.files]

    def _scan(self, columns: Sequence[str] | None, filter: Any, n_rows: int | None) -> Scan:
        layout = self._scans.next().narrowed(column_names(columns), filter)
        return Scan(layout, n_rows, self._on_error)

    def to_table(
        self, columns: Sequence[str] | None = None, filter: Any = None, *, n_rows: int | None = None
    ) -> pa.Table:
        """Read the rows into one table.

        The arguments are those of `read_table`. They narrow the dataset's own columns and filter.
        """
        return self._scan(columns, filter, n_rows).table(self._threads)

    def to_batches(
        self,
        columns: Sequence[str] | None = None,
        filter: Any = None,
        *,
        n_rows: int | None = None,
        batch_size: int | None = None,
    ) -> pa.RecordBatchReader:
        """Read the same rows as `to_table`, as a stream of batches of at most `batch_size` rows."""
        return BatchReader(self._scan(columns, filter, n_rows), self._threads, batch_size)

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_batches().__arrow_c_stream__(requested_schema)


def dataset(
    source: Any,
    *,
    columns: Sequence[str] | None = None,
    filter: Any = None,
    filename: str | None = None,
    on_error: OnError | None = None,
    reader_schema: Schema | None = None,
    threads: int | None = None,
    logical_types: LogicalTypes = True,
    out_of_range: OutOfRange = "error",
    limits: Limits | None = None,
    storage_options: StorageOptions = None,
) -> Dataset:
    """Find the files and their schema now, and read rows later, as often as needed.

    The arguments are those of `read_table`, but a source cannot be a stream. A decimal has at most
    38 digits, since DuckDB refuses more.
    """
    options = TableOptions.of(columns, logical_types, limits, out_of_range).converting(
        has_common_decimals=True
    )
    files, digest = files_and_digest(source, storage_options)
    query = Query(options, filter, filename, digest)
    layout = plan_columns(files, reader_schema, query, on_error)
    return Dataset(Rescans(layout), on_error, threads)
