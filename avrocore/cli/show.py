"""The commands that print what is in a file: cat, schema, count and info."""

import json
import sys
from argparse import Namespace
from typing import Any

from avrocore._compile.cache import CompiledSchema
from avrocore._compile.schema_json import standard_text
from avrocore._container.codecs import BLOCK_READERS
from avrocore._container.header import Header
from avrocore._container.source import stored_blocks
from avrocore._dataset.typed_keys import reader_for_file
from avrocore._model.canonical import canonical_form, digest
from avrocore._storage.locations import EVERYTHING, NOTHING
from avrocore.cli.printing import Printer
from avrocore.cli.schema_sources import schema_in
from avrocore.cli.streams import STANDARD, Input, inputs, partition_types, source
from avrocore.limits import DEFAULT_LIMITS


def cat(args: Namespace) -> None:
    if args.codecs:
        print(*sorted(BLOCK_READERS), sep="\n")
        return
    asked = schema_in(args.reader_schema, args) if args.reader_schema else None
    files = inputs(args.files or [STANDARD])
    types, printer = partition_types(files), Printer(args.format, args, sys.stdout.write)
    wanted = NOTHING if args.schema or args.metadata else EVERYTHING
    for given in files:
        with source(given, bar=not sys.stdout.isatty(), wanted=wanted) as stream:
            header, reader = Header.read(stream, DEFAULT_LIMITS), asked
            if args.schema or args.metadata:
                print(
                    _indented(header.schema)
                    if args.schema
                    else json.dumps(_metadata(header), indent=4)
                )
                continue
            if types:
                reader = reader_for_file(
                    asked or header.schema, types, given.file.partition, header.schema
                )
            printer.file(given.name, stream, header, reader)
        if printer.left == 0:
            return


def _indented(schema: CompiledSchema) -> str:
    return json.dumps(json.loads(standard_text(schema)), indent=4)


def _metadata(header: Header) -> dict[str, str]:
    return {key: value for key, value in header.metadata().items() if key != "avro.schema"}


def schema(args: Namespace) -> None:
    compiled = schema_in(args.schemas, args)
    if args.fingerprint or args.algorithm:
        print(digest(canonical_form(compiled.root), args.algorithm or "CRC-64-AVRO").hex())
    else:
        print(canonical_form(compiled.root) if args.canonical else _indented(compiled))


def count(args: Namespace) -> None:
    print(sum(_facts(given)["records"] for given in inputs(args.files or [STANDARD])))


def info(args: Namespace) -> None:
    files = inputs(args.files or [STANDARD])
    total = dict.fromkeys(("records", "blocks", "header_bytes", "stored_bytes"), 0)
    for given in files:
        print(json.dumps(facts := _facts(given), indent=4))
        total = {key: so_far + facts[key] for key, so_far in total.items()}
    if len(files) > 1:
        print(json.dumps({"files": len(files), **total}, indent=4))


def _facts(given: Input) -> dict[str, Any]:
    """What the header and the frames of the blocks say."""
    with source(given) as stream:
        header = Header.read(stream, DEFAULT_LIMITS)
        blocks = records = stored = largest = 0
        for in_block, data, _ in stored_blocks(stream, header):
            blocks, records = blocks + 1, records + in_block
            stored, largest = stored + len(data), max(largest, len(data))
    return {
        "file": given.name,
        "schema": header.schema.root.label,
        "codec": header.codec,
        "records": records,
        "blocks": blocks,
        "header_bytes": header.size,
        "stored_bytes": stored,
        "largest_block_bytes": largest,
        "metadata": _metadata(header),
    }
