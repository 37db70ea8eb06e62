"""Arrow data as a container file."""

from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from avrocore._compile.cache import compile_schema
from avrocore._container.sink import Sink, new_header, position_of
from avrocore._engine.encode_columns import BatchEncoder
from avrocore.arrow.derive import schema_for
from avrocore.arrow.encoders import row_writer
from avrocore.arrow.locations import StorageOptions, locate
from avrocore.arrow.parallel import in_order, thread_count
from avrocore.errors import UsageError
from avrocore.limits import DEFAULT_LIMITS, Limits
from avrocore.types import Schema

_TASK_SIZE = 1 << 20  # The bytes of Arrow data in one task, roughly.


def _batches_of(data: Any) -> pa.RecordBatchReader:
    if isinstance(data, pa.Table | pa.RecordBatchReader):
        return data.to_reader() if isinstance(data, pa.Table) else data
    if not hasattr(data, "__arrow_c_stream__"):
        raise UsageError(f"a {type(data).__name__} offers no Arrow stream (__arrow_c_stream__)")
    if type(data).__module__.startswith("polars.dataframe"):  # It would export their addresses.
        for name, dtype in data.schema.items():
            if dtype.is_object():
                raise UsageError(f"the column {name} holds Python objects; give it a type")
    try:
        return pa.RecordBatchReader.from_stream(data)
    except pa.ArrowInvalid as error:
        raise UsageError(f"the data is not standard Arrow: {error}") from None


def write_table(
    data: Any,
    destination: Any,
    *,
    schema: Schema | None = None,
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
        schema: Columns are matched to its fields by name, and converted exactly or refused. By
            default it is derived from the data.
        threads: How many encode blocks at once; by default, one for each processor.
    """
    batches = _batches_of(data)
    limits, workers = limits or DEFAULT_LIMITS, thread_count(threads)
    avro = schema_for(batches.schema, limits) if schema is None else compile_schema(schema, limits)
    program, convert = avro.derive(row_writer, pa.struct(list(batches.schema)), limits)
    header = new_header(avro, codec, compression_level, metadata)

    def encode(rows: pa.StructArray, before: int) -> Iterator[list[bytes]]:
        capsule = (convert(rows) if convert else rows).__arrow_c_array__()[1]
        yield [
            sink.frame(*block) for block in BatchEncoder(program, capsule, sync_interval, before)
        ]

    def tasks() -> Iterator[Iterator[list[bytes]]]:
        before = 0
        for batch in batches:
            # The buffers of a slice overstate its size, but its own size is slow to work out.
            size = batch.nbytes if batch.get_total_buffer_size() > 4 * _TASK_SIZE else 0
            step, rows = max(1, len(batch) // (size // _TASK_SIZE or 1)), batch.to_struct_array()
            for start in range(0, len(batch), step):
                yield encode(rows.slice(start, step) if size else rows, before + start)
            before += len(batch)

    with locate(destination, storage_options).replace() as stream:
        if position_of(stream):
            raise UsageError("write_table starts a new file, but the stream is not at its start")
        sink = Sink(stream, header, compression_level, limits)
        sink.start()
        for blocks in in_order(tasks(), workers):
            for block in blocks:
                sink.channel.send(block)
        if hasattr(stream, "flush"):
            stream.flush()
