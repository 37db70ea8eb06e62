"""The convert command: between codecs, schema versions and Parquet, and many files into one."""

import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from avrocore._compile.cache import CompiledSchema
from avrocore._compile.covering import covering_schema
from avrocore._container.codecs import decompressor
from avrocore._container.header import Header
from avrocore._container.sink import Sink, new_header
from avrocore._container.source import stored_blocks
from avrocore._extras import require
from avrocore.cli.streams import STANDARD, destination, progress, schema_in, source
from avrocore.errors import UsageError
from avrocore.limits import DEFAULT_LIMITS

_PARQUET_MAGIC = b"PAR1"
_PARQUET_CODECS = {"null": "none", "deflate": "gzip", "zstandard": "zstd"}
_ROW_GROUP_SIZE = 64 << 20


class _Sources:
    """Opens each source as often as needed. A pipe is copied to a temporary file once."""

    def __init__(self, names: list[str], stack: ExitStack) -> None:
        self.names = names
        self._copies: dict[str, IO[bytes]] = {}
        for name in dict.fromkeys(names):
            if name == STANDARD or not os.path.isfile(name):
                self._copies[name] = stack.enter_context(source(name, seekable=True, bar=False))

    @contextmanager
    def open(self, name: str, *, bar: bool = False) -> Iterator[IO[bytes]]:
        if name in self._copies:
            self._copies[name].seek(0)
            yield self._copies[name]
        else:
            with source(name, bar=bar) as stream:
                yield stream

    def is_parquet(self, name: str) -> bool:
        with self.open(name) as stream:
            return stream.read(len(_PARQUET_MAGIC)) == _PARQUET_MAGIC

    def header(self, name: str) -> Header:
        with self.open(name) as stream:
            return Header.read(stream, DEFAULT_LIMITS)


def convert(args: Namespace) -> None:
    schema = schema_in(args.schema) if args.schema else None
    to_parquet = args.to == "parquet" if args.to else args.destination.lower().endswith(".parquet")
    with ExitStack() as stack:
        out = stack.enter_context(destination(args.destination, [*args.sources, args.schema]))
        sources = _Sources(args.sources, stack)
        kinds = set(map(sources.is_parquet, args.sources))
        if True in kinds:
            if to_parquet or False in kinds:
                raise UsageError(
                    "Parquet files go only into an Avro file, and not together with Avro"
                )
            _from_parquet(sources, out, schema, args.codec or "snappy")
            return
        headers = [sources.header(name) for name in args.sources]
        schema = schema or covering_schema((header.schema for header in headers), None)
        if to_parquet:
            _to_parquet(sources, out, schema, args.codec or "snappy")
            return
        metadata = {
            key: value for header in reversed(headers) for key, value in header.meta.items()
        }
        header = new_header(schema, args.codec or headers[0].codec, None, metadata)
        _join(sources, Sink(out, header, None, DEFAULT_LIMITS))


def _join(sources: _Sources, sink: Sink) -> None:
    sink.start()
    for name in sources.names:
        with sources.open(name, bar=True) as stream:
            header = Header.read(stream, DEFAULT_LIMITS)
            decompress = decompressor(header.codec)
            as_stored = header.codec == sink.header.codec and sink.takes_bytes_of(header.schema)
            for count, stored, offset in stored_blocks(stream, header):
                data = decompress(stored, DEFAULT_LIMITS, offset)  # It checks even a copied block.
                if as_stored:
                    sink.channel.send(sink.frame_stored(count, stored))
                else:
                    sink.copy(header.schema, count, data, offset)


@contextmanager
def _parquet() -> Iterator[Any]:
    pyarrow = require("pyarrow", "arrow")
    try:
        yield require("pyarrow.parquet", "arrow")
    except pyarrow.ArrowException as error:
        raise UsageError(f"Parquet: {error}") from None


def _to_parquet(sources: _Sources, out: IO[bytes], schema: CompiledSchema, codec: str) -> None:
    from avrocore.arrow import read_batches

    pyarrow = require("pyarrow", "arrow")
    columns = read_batches([], reader_schema=schema).schema  # type: ignore[arg-type]
    if not columns:
        raise UsageError("Parquet cannot hold records that have no fields")
    with (
        _parquet() as parquet,
        parquet.ParquetWriter(
            out, columns, compression=_PARQUET_CODECS.get(codec, codec)
        ) as writer,
    ):
        group, size = [], 0
        for name in sources.names:
            with sources.open(name, bar=True) as stream:
                for batch in read_batches(stream, reader_schema=schema):  # type: ignore[arg-type]
                    group.append(batch)
                    if (size := size + batch.get_total_buffer_size()) >= _ROW_GROUP_SIZE:
                        writer.write_table(pyarrow.Table.from_batches(group))
                        group, size = [], 0
        writer.write_table(pyarrow.Table.from_batches(group, columns))


def _from_parquet(
    sources: _Sources, out: IO[bytes], schema: CompiledSchema | None, codec: str
) -> None:
    from avrocore.arrow import write_table

    def batches() -> Iterator[Any]:
        for name in sources.names:
            with sources.open(name) as stream:
                file = parquet.ParquetFile(stream)
                if not file.schema_arrow.equals(columns):
                    raise UsageError(f"{name} has other columns than {sources.names[0]}")
                with progress(total=file.metadata.num_rows, desc=name) as bar:
                    for batch in file.iter_batches():
                        yield batch
                        bar.update(len(batch))

    with _parquet() as parquet:
        with sources.open(sources.names[0]) as stream:
            columns = parquet.ParquetFile(stream).schema_arrow
        rows = require("pyarrow", "arrow").RecordBatchReader.from_batches(columns, batches())
        write_table(rows, out, schema=schema, codec=codec)  # type: ignore[arg-type]
