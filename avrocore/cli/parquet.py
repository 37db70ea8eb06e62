"""The convert command's way to and from Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from avrocore._compile.cache import CompiledSchema
from avrocore._extras import require
from avrocore.cli.streams import Sources, progress
from avrocore.errors import UsageError

_MAGIC = b"PAR1"
_CODECS = {"null": "none", "deflate": "gzip", "zstandard": "zstd"}
_ROW_GROUP_SIZE = 64 << 20


def is_parquet(sources: Sources, name: str) -> bool:
    with sources.open(name) as stream:
        return stream.read(len(_MAGIC)) == _MAGIC


@contextmanager
def _parquet() -> Iterator[Any]:
    pyarrow = require("pyarrow", "arrow")
    try:
        yield require("pyarrow.parquet", "arrow")
    except pyarrow.ArrowException as error:
        raise UsageError(f"Parquet: {error}") from None


def to_parquet(
    sources: Sources, out: IO[bytes], schema: CompiledSchema, codec: str, *, logical_types: bool
) -> None:
    from avrocore.arrow import read_batches

    pyarrow = require("pyarrow", "arrow")
    options: dict[str, Any] = {"reader_schema": schema, "logical_types": logical_types}
    columns = read_batches([], **options).schema
    if not columns:
        raise UsageError("Parquet cannot hold records that have no fields")
    with (
        _parquet() as parquet,
        parquet.ParquetWriter(out, columns, compression=_CODECS.get(codec, codec)) as writer,
    ):
        group, size = [], 0
        for name in sources.names:
            with sources.open(name, bar=True) as stream:
                for batch in read_batches(stream, **options):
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
    require("pyarrow", "arrow")
    from avrocore._dataset.parquet import int96_units, open_rows
    from avrocore.arrow import write_table

    def batches() -> Iterator[Any]:
        for name in sources.names:
            with sources.open(name) as stream:
                rows, count = open_rows(stream, units[0])
                if not rows.schema.equals(columns):
                    raise UsageError(f"{name} has other columns than {sources.names[0]}")
                with progress(total=count, desc=name) as bar:
                    for batch in rows:
                        yield batch
                        bar.update(len(batch))

    with _parquet():
        units = ["ns", "us"]
        for name in sources.names:
            with sources.open(name) as stream:
                units = int96_units(stream, units)
        with sources.open(sources.names[0]) as stream:
            columns = open_rows(stream, units[0])[0].schema
        reader = require("pyarrow", "arrow").RecordBatchReader.from_batches(columns, batches())
        write_table(reader, out, schema=schema, codec=codec, ignore_extra=ignore_extra)  # type: ignore[arg-type]
