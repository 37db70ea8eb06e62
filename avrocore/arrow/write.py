"""Arrow data as a container file."""

from collections.abc import Mapping
from typing import Any

from avrocore._columns.derive import Derived, schema_for
from avrocore._columns.row_writers import ColumnOptions
from avrocore._compile.cache import compile_schema
from avrocore._container.sink import Sink, new_header
from avrocore._dataset.parallel import thread_count
from avrocore._dataset.sources import source_of
from avrocore._dataset.writing import write_rows
from avrocore._storage.files import position_of
from avrocore._storage.locations import StorageOptions, locate
from avrocore.errors import UsageError
from avrocore.limits import DEFAULT_LIMITS, Limits
from avrocore.types import Schema


def write_table(
    data: Any,
    destination: Any,
    *,
    schema: Schema | None = None,
    ignore_extra: bool = False,
    codec: str = "null",
    threads: int | None = None,
    compression_level: int | None = None,
    sync_interval: int = 64_000,
    metadata: Mapping[str, str | bytes] | None = None,
    limits: Limits | None = None,
    storage_options: StorageOptions = None,
) -> None:
    """Write Arrow data as a new container file, in bounded memory.

    The arguments not listed here are those of `avrocore.Writer`.

    Args:
        data: Anything that offers an Arrow stream: a table or reader of pyarrow, a data frame of
            polars or pandas, or a relation of DuckDB.
        destination: A path or an fsspec URL, which is replaced atomically, or a binary stream.
        schema: Columns are matched to its fields by name, and written as their values would be as
            rows. By default it is derived from the data.
        ignore_extra: Leave out the columns that the schema lacks, which are refused by default.
        threads: How many encode blocks at once; by default, one for each processor.
    """
    limits, workers = limits or DEFAULT_LIMITS, thread_count(threads)
    is_derived = schema is None or isinstance(schema, Derived)
    given = None if schema is None else compile_schema(schema, limits)
    source = source_of(data, given.root if given else None)
    avro = given or schema_for(source.arrow_schema(), limits, source.without_nulls())
    header = new_header(avro, codec, compression_level, metadata)
    options = ColumnOptions(limits, exact=is_derived, ignore_extra=ignore_extra)
    with locate(destination, storage_options).replace() as stream:
        if position_of(stream):
            raise UsageError("write_table starts a new file, but the stream is not at its start")
        write_rows(
            source, Sink(stream, header, compression_level, limits), options, sync_interval, workers
        )
        if hasattr(stream, "flush"):
            stream.flush()
