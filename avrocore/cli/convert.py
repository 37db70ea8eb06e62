"""The convert command, which changes the codec, schema or format of files, and joins them."""

import os
import tempfile
from argparse import Namespace
from contextlib import ExitStack
from typing import IO

from avrocore._container.frames import MAGIC
from avrocore._container.sink import Sink, new_header
from avrocore._dataset.copying import Copier, calendar_entries
from avrocore._dataset.listing import File
from avrocore._dataset.plan import Plan, Request, plan_scan
from avrocore._storage.locations import NOTHING, Location
from avrocore._storage.secrets import without_secrets
from avrocore.cli.parquet import from_parquet, to_parquet
from avrocore.cli.printing import Printer
from avrocore.cli.produce import from_json
from avrocore.cli.schema_sources import schema_in
from avrocore.cli.streams import blocks_of, destination, inputs, rereadable, source
from avrocore.errors import UsageError

_FORMATS = {
    **dict.fromkeys(("", ".avro"), "avro"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    ".csv": "csv",
}


def _format_of(args: Namespace) -> str:
    extension = os.path.splitext(without_secrets(args.destination))[1].lower()
    if (format := args.to or _FORMATS.get(extension)) is None:
        known = ", ".join(filter(None, _FORMATS))
        raise UsageError(
            f"cannot write a {extension} file: use {known}, or name the format with --to"
        )
    if args.codec and format in ("json", "csv"):
        raise UsageError("only Avro and Parquet have a --codec")
    is_text = format in ("json", "csv")
    if is_text and (args.compression_level is not None or args.metadata):
        raise UsageError("only Avro and Parquet have a --compression-level and --metadata")
    if format == "avro" and args.out_of_range != "error":
        raise UsageError("only JSON, CSV and Parquet have --out-of-range")
    return str(format)


def _format_in(file: File) -> str:
    """Tell a source's format by its first bytes, or else by its extension."""
    with source(file, bar=False, wanted=NOTHING) as stream:
        start = stream.read(1024)
    if start.startswith((MAGIC, b"PAR1")):
        return "avro" if start.startswith(MAGIC) else "parquet"
    extension = os.path.splitext(str(file.name))[1].lower()
    if extension and (format := _FORMATS.get(extension.replace("tsv", "csv"))):
        return format
    text = start.decode("utf-8-sig", "ignore").lstrip()
    if text.startswith(("{", "[")):
        return "json"
    heading = text.partition("\n")[0].rstrip()
    return "csv" if "," in heading and heading.isprintable() else "avro"


def _source_format(files: list[File], format: str, has_schema: bool) -> str:
    """Return the one format that the sources have, or refuse a conversion that cannot be done."""
    first, given = files[0], _format_in(files[0])
    if given == "csv":
        raise UsageError(
            f"{first.name} is CSV, whose types convert does not guess; see "
            '"CSV to Avro" in the manual\'s Recipes'
        )
    if given == "json" and not has_schema:
        raise UsageError(f"{first.name} is JSON, which holds no schema: pass --schema")
    if given == "json" and any(file.partition for file in files):
        raise UsageError("JSON takes no values from key=value folders; name each file")
    if given == format == "parquet":
        raise UsageError("Parquet files go into another format")
    for other in files[1:] if given != "avro" else ():
        if _format_in(other) != given:
            raise UsageError(f"{first.name} and {other.name} are not of one format")
    return given


def convert(args: Namespace) -> None:
    format = _format_of(args)
    schema = schema_in(args.schema, args) if args.schema else None
    files = inputs(args.sources)
    with ExitStack() as stack:
        read, is_binary = [*files, *(args.schema or ())], format in ("avro", "parquet")
        out = stack.enter_context(
            destination(args.destination, read, force=args.force, binary=is_binary)
        )
        files = rereadable(files, stack)
        given = _source_format(files, format, schema is not None)
        if given == "avro" and (args.strict or args.strict_allow_default):
            raise UsageError("the strict options are for JSON and Parquet sources, not for Avro")
        if given != "avro":
            # On the way to a third format, the records pass through a temporary Avro file.
            avro = out if format == "avro" else stack.enter_context(tempfile.TemporaryFile())
            codec, level = (args.codec, args.compression_level) if avro is out else (None, None)
            if schema and given == "json":
                from_json(files, avro, schema, args, codec or "null", level)
            else:
                from_parquet(files, avro, schema, args, codec or "snappy", level)
            if avro is out:
                return
            avro.seek(0)
            files, schema = [File(Location(avro), label=files[0].name)], None
        is_vendor = args.logical_types == "vendor"
        plan = plan_scan(
            files, Request(schema, needs_headers=True, limits=args.limits, vendor=is_vendor), stack
        )
        if format == "avro":
            _to_avro(plan, out, args)
        elif format == "parquet":
            to_parquet(plan, out, args.codec or "snappy", args)
        else:
            printer = Printer(
                format, args, lambda line: out.write(line.encode(errors="backslashreplace"))
            )
            printer.print(plan)


def _to_avro(plan: Plan, out: IO[bytes], args: Namespace) -> None:
    """Copy the files' records into one container file, resolved to the plan's schema."""
    headers = [file.header for file in plan.files if file.header]
    if len({header.is_julian() for header in headers}) > 1:
        raise UsageError(
            "some of the files count old dates in Spark's legacy calendar and some do not, "
            "which one file cannot say"
        )
    entries = plan.metadata | calendar_entries(headers[0])
    level, codec = args.compression_level, args.codec or headers[0].codec
    whole = new_header(plan.whole_schema(), codec, level, {**entries, **dict(args.metadata)})
    sink = Sink(out, whole, level, args.limits)
    copier = Copier(sink, plan, args.limits, logical_types=bool(args.logical_types))
    for file in plan.files:
        with blocks_of(file, args.limits) as (header, blocks):
            copier.add(file, header, blocks)
    copier.finish()
