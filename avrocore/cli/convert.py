"""The convert command: between codecs, schema versions and formats, and many files into one."""

import os
import tempfile
from argparse import Namespace
from contextlib import ExitStack
from functools import partial
from typing import IO

from avrocore._compile.cache import CompiledSchema
from avrocore._container.codecs import decompressor
from avrocore._container.header import Header
from avrocore._container.sink import Sink, new_header
from avrocore._container.source import Block, stored_blocks
from avrocore._dataset.typed_keys import with_keys
from avrocore.cli.parquet import from_parquet, is_parquet, to_parquet
from avrocore.cli.printing import Printer
from avrocore.cli.schema_sources import schema_in
from avrocore.cli.streams import Sources, destination, inputs, partition_types
from avrocore.errors import UsageError
from avrocore.limits import DEFAULT_LIMITS

_FORMATS = {
    **dict.fromkeys(("", ".avro"), "avro"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    ".csv": "csv",
}


def _format_of(args: Namespace) -> str:
    extension = os.path.splitext(args.destination)[1].lower()
    if (format := args.to or _FORMATS.get(extension)) is None:
        known = ", ".join(filter(None, _FORMATS))
        raise UsageError(
            f"cannot write a {extension} file: use {known}, or name the format with --to"
        )
    if args.codec and format in ("json", "csv"):
        raise UsageError("only Avro and Parquet have a --codec")
    return str(format)


def convert(args: Namespace) -> None:
    format = _format_of(args)
    schema = schema_in(args.schema, args) if args.schema else None
    files = inputs(args.sources)
    with ExitStack() as stack:
        read = [*(given.name for given in files), *(args.schema or ())]
        is_binary = format in ("avro", "parquet")
        out = stack.enter_context(
            destination(args.destination, read, force=args.force, binary=is_binary)
        )
        sources = Sources(files, stack)
        if True in (kinds := {is_parquet(sources, given) for given in files}):
            if format == "parquet" or False in kinds:
                raise UsageError("Parquet files go into another format, and not together with Avro")
            avro = out if format == "avro" else stack.enter_context(tempfile.TemporaryFile())
            from_parquet(
                sources, avro, schema, args.codec or "snappy", ignore_extra=args.ignore_extra
            )
            if avro is not out:
                avro.seek(0)
                _printer(format, args, out).file("", avro, Header.read(avro, DEFAULT_LIMITS), None)
            return
        headers = sources.headers()
        schema = schema or sources.widest_schema(headers)
        if format == "avro":
            _to_avro(sources, headers, schema, out, args)
        elif format == "parquet":
            to_parquet(
                sources, headers, out, schema, args.codec or "snappy", logical_types=not args.raw
            )
        else:
            sources.each(schema, _printer(format, args, out).file)


def _printer(format: str, args: Namespace, out: IO[bytes]) -> Printer:
    return Printer(format, args, lambda line: out.write(line.encode(errors="backslashreplace")))


def _to_avro(
    sources: Sources, headers: list[Header], schema: CompiledSchema, out: IO[bytes], args: Namespace
) -> None:
    """The records are stored as a reader of the new schema would get them."""
    if len({header.is_julian() for header in headers}) > 1:
        raise UsageError(
            "some of the files count old dates in Spark's legacy calendar and some do not, "
            "which one file cannot say"
        )
    metadata = {key: value for header in reversed(headers) for key, value in header.meta.items()}
    whole = with_keys(schema, partition_types(sources.files))
    sink = Sink(
        out, new_header(whole, args.codec or headers[0].codec, None, metadata), None, DEFAULT_LIMITS
    )
    sink.start()
    sources.each(schema, partial(_copy, sink, not args.raw))


def _copy(
    sink: Sink,
    logical_types: bool,
    _: str,
    stream: IO[bytes],
    header: Header,
    reader: CompiledSchema,
) -> None:
    decompress = decompressor(header.codec)
    transcoder = sink.transcoder(header.schema, reader, exact=False, logical_types=logical_types)
    for count, stored, offset in stored_blocks(stream, header):
        data = decompress(stored, DEFAULT_LIMITS, offset)  # It checks even a copied block.
        if transcoder is None and header.codec == sink.header.codec and stored:
            sink.channel.send(sink.frame_stored(count, stored))
        else:
            sink.channel.send(sink.copied(transcoder, Block(count, data, offset, len(stored))))
