"""The convert command's way to and from Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from avrocore._compile.cache import CompiledSchema
from avrocore._container.header import Header
from avrocore._dataset.typed_keys import reader_for_file, with_keys
from avrocore._extras import require
from avrocore._storage.locations import NOTHING
from avrocore.cli.streams import Input, Sources, partition_types, progress
from avrocore.errors import UsageError

_MAGIC = b"PAR1"
_CODECS = {"null": "none", "deflate": "gzip", "zstandard": "zstd"}
_ROW_GROUP_SIZE = 64 << 20


def is_parquet(sources: Sources, given: Input) -> bool:
    with sources.open(given, wanted=NOTHING) as stream:
        return stream.read(len(_MAGIC)) == _MAGIC


@contextmanager
def _parquet() -> Iterator[Any]:
    pyarrow = require("pyarrow", "arrow")
    try:
        yield require("pyarrow.parquet", "arrow")
    except pyarrow.ArrowException as error:
        raise UsageError(f"Parquet: {error}") from None


def to_parquet(
    sources: Sources,
    headers: list[Header],
    out: IO[bytes],
    schema: CompiledSchema,
    codec: str,
    *,
    logical_types: bool,
) -> None:
    pyarrow = require("pyarrow", "arrow")
    from avrocore._dataset.opening import shared_metadata
    from avrocore._dataset.parquet import columns_for, rows_for

    types = partition_types(sources.files)
    columns = columns_for(with_keys(schema, types), logical_types)
    columns = columns.with_metadata({**shared_metadata(headers), **columns.metadata})
    with (
        _parquet() as parquet,
        parquet.ParquetWriter(out, columns, compression=_CODECS.get(codec, codec)) as writer,
    ):
        group, size = [], 0
        for given, header in zip(sources.files, headers, strict=True):
            reader = reader_for_file(schema, types, given.file.partition, header.schema)
            with sources.open(given, bar=True) as stream:
                for batch in rows_for(stream, reader, logical_types):
                    group.append(batch)
                    if (size := size + batch.get_total_buffer_size()) >= _ROW_GROUP_SIZE:
                        writer.write_table(pyarrow.Table.from_batches(group))
                        group, size = [], 0
        writer.write_table(pyarrow.Table.from_batches(group, columns))


def from_parquet(
    sources: Sources,
    out: IO[bytes],
    schema: CompiledSchema | None,
    codec: str,
    *,
    ignore_extra: bool,
) -> None:
    pyarrow = require("pyarrow", "arrow")
    from avrocore._dataset.layout import Places
    from avrocore._dataset.parquet import int96_units, open_rows, original_schema
    from avrocore.arrow import write_table

    def batches() -> Iterator[Any]:
        for given in sources.files:
            with sources.open(given) as stream:
                rows, count = open_rows(stream, units[0])
                if not rows.schema.equals(columns):
                    raise UsageError(f"{given.name} has other columns than {sources.files[0].name}")
                with progress(total=count, desc=given.name) as bar:
                    for batch in rows:
                        yield places.added_to(batch, given.file)
                        bar.update(len(batch))

    with _parquet():
        units = ["ns", "us"]
        for given in sources.files:
            with sources.open(given) as stream:
                units = int96_units(stream, units)
        with sources.open(sources.files[0]) as stream:
            columns = open_rows(stream, units[0])[0].schema
        types = partition_types(sources.files)
        places = Places({key: types[key] for key in types if key not in columns.names}, None)
        whole = pyarrow.schema([*columns, *places.fields.values()], columns.metadata)
        reader = pyarrow.RecordBatchReader.from_batches(whole, batches())
        if schema is None and (schema := original_schema(whole)):
            ignore_extra = True  # The stand-in for a record with no fields.
        write_table(reader, out, schema=schema, codec=codec, ignore_extra=ignore_extra)  # type: ignore[arg-type]
