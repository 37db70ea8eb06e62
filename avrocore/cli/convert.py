"""The convert command: between codecs, schema versions and Parquet, and many files into one."""

from argparse import Namespace
from contextlib import ExitStack

from avrocore._container.codecs import decompressor
from avrocore._container.header import Header
from avrocore._container.sink import Sink, new_header
from avrocore._container.source import Block, stored_blocks
from avrocore._dataset.versions import widest_schema
from avrocore.cli.parquet import from_parquet, is_parquet, to_parquet
from avrocore.cli.streams import Sources, destination, schema_in
from avrocore.errors import UsageError
from avrocore.limits import DEFAULT_LIMITS


def convert(args: Namespace) -> None:
    schema = schema_in(args.schema) if args.schema else None
    wants_parquet = (
        args.to == "parquet" if args.to else args.destination.lower().endswith(".parquet")
    )
    with ExitStack() as stack:
        out = stack.enter_context(
            destination(args.destination, [*args.sources, args.schema], force=args.force)
        )
        sources = Sources(args.sources, stack)
        kinds = {is_parquet(sources, name) for name in args.sources}
        if True in kinds:
            if wants_parquet or False in kinds:
                raise UsageError(
                    "Parquet files go only into an Avro file, and not together with Avro"
                )
            from_parquet(
                sources, out, schema, args.codec or "snappy", ignore_extra=args.ignore_extra
            )
            return
        headers = [_header(sources, name) for name in args.sources]
        schema = schema or widest_schema((header.schema for header in headers), None)
        if wants_parquet:
            to_parquet(sources, out, schema, args.codec or "snappy", logical_types=not args.raw)
            return
        metadata = {
            key: value for header in reversed(headers) for key, value in header.meta.items()
        }
        header = new_header(schema, args.codec or headers[0].codec, None, metadata)
        _join(sources, Sink(out, header, None, DEFAULT_LIMITS), logical_types=not args.raw)


def _header(sources: Sources, name: str) -> Header:
    with sources.open(name) as stream:
        return Header.read(stream, DEFAULT_LIMITS)


def _join(sources: Sources, sink: Sink, *, logical_types: bool) -> None:
    """The records are stored as a reader of the new schema would get them."""
    sink.start()
    for name in sources.names:
        with sources.open(name, bar=True) as stream:
            header = Header.read(stream, DEFAULT_LIMITS)
            decompress = decompressor(header.codec)
            transcoder = sink.transcoder(header.schema, exact=False, logical_types=logical_types)
            for count, stored, offset in stored_blocks(stream, header):
                data = decompress(stored, DEFAULT_LIMITS, offset)  # It checks even a copied block.
                if transcoder is None and header.codec == sink.header.codec and stored:
                    sink.channel.send(sink.frame_stored(count, stored))
                else:
                    sink.channel.send(
                        sink.copied(transcoder, Block(count, data, offset, len(stored)))
                    )
