"""Reads and writes Parquet for the convert command."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from avrocore._compile.cache import CompiledSchema
from avrocore._compile.schema_json import standard_text
from avrocore._dataset.keys import typed_keys
from avrocore._dataset.listing import File
from avrocore._dataset.plan import Plan
from avrocore._extras import require
from avrocore._storage.locations import Location
from avrocore.cli.streams import progress, source
from avrocore.errors import UsageError

_CODECS = {"null": "none", "deflate": "gzip", "zstandard": "zstd"}
_ROW_GROUP_SIZE = 64 << 20


@contextmanager
def _parquet() -> Iterator[Any]:
    pyarrow = require("pyarrow", "arrow")
    try:
        yield require("pyarrow.parquet", "arrow")
    except pyarrow.ArrowException as error:
        raise UsageError(f"Parquet: {error}") from None


def to_parquet(plan: Plan, out: IO[bytes], codec: str, args: Namespace) -> None:
    pyarrow = require("pyarrow", "arrow")
    from avrocore._columns.tables import SCHEMA_KEY
    from avrocore._dataset.parquet import layout_for
    from avrocore._dataset.scan import Scan

    layout, text = (
        layout_for(plan, args.logical_types, args.limits, args.out_of_range),
        standard_text(plan.whole_schema()),
    )
    columns = layout.schema.with_metadata(
        layout.schema.metadata | {SCHEMA_KEY: text} | {k.encode(): v for k, v in args.metadata}
    )
    with (
        _parquet() as parquet,
        parquet.ParquetWriter(
            out,
            columns,
            compression=_CODECS.get(codec, codec),
            compression_level=args.compression_level,
        ) as writer,
        progress(unit=" rows") as bar,
    ):
        group, size = [], 0
        for batch in Scan(layout).batches(None):
            group.append(batch)
            bar.update(len(batch))
            if (size := size + batch.get_total_buffer_size()) >= _ROW_GROUP_SIZE:
                writer.write_table(pyarrow.Table.from_batches(group, columns))
                group, size = [], 0
        writer.write_table(pyarrow.Table.from_batches(group, columns))


def from_parquet(
    files: list[File],
    out: IO[bytes],
    schema: CompiledSchema | None,
    args: Namespace,
    codec: str,
    level: int | None,
) -> None:
    pyarrow = require("pyarrow", "arrow")
    from avrocore._columns.tables import TableOptions
    from avrocore._dataset.layout import Places, Query
    from avrocore._dataset.parquet import int96_units, open_rows, original_schema
    from avrocore._dataset.writing import Settings, write_file

    def batches() -> Iterator[Any]:
        for file in files:
            with source(file, bar=False) as stream:
                rows, count = open_rows(stream, units[0])
                if not rows.schema.equals(columns):
                    raise UsageError(f"{file.name} has other columns than {files[0].name}")
                with progress(total=count, desc=file.name) as bar:
                    for batch in rows:
                        for name in added:
                            data = places.datum(file, name) * len(batch)
                            batch = batch.append_column(name, places.column(name, len(batch), data))
                        yield batch
                        bar.update(len(batch))

    with _parquet():
        units = ["ns", "us"]
        for file in files:
            with source(file, bar=False) as stream:
                units = int96_units(stream, units)
        with source(files[0], bar=False) as stream:
            columns = open_rows(stream, units[0])[0].schema
        keys = tuple(typed_keys([file.partition for file in files], None))
        places = Places(Plan(files, None, keys=keys), Query(TableOptions()))
        added = [name for name in places.added if name not in columns.names]
        whole = pyarrow.schema([*columns, *map(places.field, added)], columns.metadata)
        reader = pyarrow.RecordBatchReader.from_batches(whole, batches())
        ignore_extra = args.ignore_extra
        if schema is None and (schema := original_schema(whole)):
            ignore_extra = True  # Drop the dummy column that stands for a record with no fields.
        settings = Settings(
            schema,
            ignore_extra,
            codec,
            compression_level=level,
            metadata=dict(args.metadata),
            limits=args.limits,
            is_exact=True,
            strict=args.strict,
            strict_allow_default=args.strict_allow_default,
        )
        write_file(reader, Location(out), settings)
