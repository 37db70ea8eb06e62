"""The convert command: between codecs, schema versions and Parquet, and many files into one."""

from argparse import Namespace
from contextlib import ExitStack

from avrocore._compile.cache import CompiledSchema
from avrocore._container.codecs import decompressor
from avrocore._container.header import Header
from avrocore._container.sink import Sink, new_header
from avrocore._container.source import Block, stored_blocks
from avrocore._dataset.hive import with_partition
from avrocore.cli.parquet import from_parquet, is_parquet, to_parquet
from avrocore.cli.streams import Sources, destination, inputs, partition_types, schema_in
from avrocore.errors import UsageError
from avrocore.limits import DEFAULT_LIMITS


def convert(args: Namespace) -> None:
    schema = schema_in(args.schema) if args.schema else None
    wants_parquet = (
        args.to == "parquet" if args.to else args.destination.lower().endswith(".parquet")
    )
    files = inputs(args.sources)
    with ExitStack() as stack:
        read = [*(given.name for given in files), args.schema]
        out = stack.enter_context(destination(args.destination, read, force=args.force))
        sources = Sources(files, stack)
        kinds = {is_parquet(sources, given) for given in files}
        if True in kinds:
            if wants_parquet or False in kinds:
                raise UsageError(
                    "Parquet files go only into an Avro file, and not together with Avro"
                )
            from_parquet(
                sources, out, schema, args.codec or "snappy", ignore_extra=args.ignore_extra
            )
            return
        headers = sources.headers()
        schema = schema or sources.widest_schema(headers)
        if wants_parquet:
            to_parquet(sources, out, schema, args.codec or "snappy", logical_types=not args.raw)
            return
        if len({header.is_julian() for header in headers}) > 1:
            raise UsageError(
                "some of the files count old dates in Spark's legacy calendar and some do not, "
                "which one file cannot say"
            )
        metadata = {
            key: value for header in reversed(headers) for key, value in header.meta.items()
        }
        whole = with_partition(schema, partition_types(files), None)
        header = new_header(whole, args.codec or headers[0].codec, None, metadata)
        _join(sources, schema, Sink(out, header, None, DEFAULT_LIMITS), logical_types=not args.raw)


def _join(sources: Sources, schema: CompiledSchema, sink: Sink, *, logical_types: bool) -> None:
    """The records are stored as a reader of the new schema would get them."""
    sink.start()
    types = partition_types(sources.files)
    for given in sources.files:
        with sources.open(given, bar=True) as stream:
            header = Header.read(stream, DEFAULT_LIMITS)
            decompress = decompressor(header.codec)
            reader = with_partition(schema, types, given.file.partition)
            transcoder = sink.transcoder(
                header.schema, reader, exact=False, logical_types=logical_types
            )
            for count, stored, offset in stored_blocks(stream, header):
                data = decompress(stored, DEFAULT_LIMITS, offset)  # It checks even a copied block.
                if transcoder is None and header.codec == sink.header.codec and stored:
                    sink.channel.send(sink.frame_stored(count, stored))
                else:
                    sink.channel.send(
                        sink.copied(transcoder, Block(count, data, offset, len(stored)))
                    )
