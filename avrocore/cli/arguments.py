"""Defines the commands, their options and their help, and parses the command line."""

import argparse
import os
import re
import sys
from difflib import get_close_matches
from typing import Any, NoReturn

from avrocore._storage.secrets import scrubbed
from avrocore._version import __version__
from avrocore.errors import UsageError
from avrocore.limits import DEFAULT_LIMITS, Limits

_FILES = "Avro files, folders, globs or URLs; - or none for standard input"
_SCHEMA = "a schema: .avsc, .avdl or .avpr files in any order, or Avro files that hold it"
_DESTINATION = (
    "the file or URL to write, which appears only when it is whole; - for standard output"
)
# The modules whose commands read no data, and so have no --limits.
_SCHEMA_COMMANDS = ("compat", "lint", "publish", "schemas")
_RAW = "underlying values in place of logical types"
_AVRO_JSON = "Avro's own JSON encoding, which names the branch of each union"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {scrubbed(message)}; see {self.prog} --help\n")


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return min(int(text), sys.maxsize)


def _size(text: str) -> int:
    found = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?(?:([kmgt])(i?))?b?", text.lower())
    if not found:
        raise argparse.ArgumentTypeError(f"expected a size such as 64MiB, not {text!r}")
    unit = (1024 if found[3] else 1000) ** ("kmgt".index(found[2]) + 1) if found[2] else 1
    return int(min(float(found[1]) * unit, sys.maxsize))


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _limits(text: str) -> Limits:
    """Parse `max_depth=2000,max_block_size=1GiB`."""
    pairs = dict(pair.partition("=")[::2] for pair in _names(text))
    if unknown := [name for name in pairs if name not in Limits._fields]:
        known = ", ".join(Limits._fields)
        raise argparse.ArgumentTypeError(f"no limit is named {unknown[0]!r}; there are {known}")
    return Limits(**{name: _size(value) for name, value in pairs.items()})


def _entry(text: str) -> tuple[str, str]:
    key, has_value, value = text.partition("=")
    if not (key and has_value):
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    if key.startswith("avro."):
        raise argparse.ArgumentTypeError(f"{key} is reserved, as is any key that starts with avro.")
    return key, value


def _add_limits(add: Any) -> None:
    help = "change limits on what the input may cost, such as max_block_size=1GiB,max_depth=2000"
    add("--limits", type=_limits, default=DEFAULT_LIMITS, metavar="NAME=VALUE,…", help=help)


def _add_logical_types(add: Any, verb: str, raw: str | None = None) -> None:
    """Add the flags that stand for `logical_types=False` and `logical_types="vendor"`."""
    choice = {"action": "store_const", "dest": "logical_types", "default": "all"}
    add("--raw", const=False, help=raw or f"{verb} {_RAW}", **choice)
    help = f"also {verb} the dates, times and decimals of Debezium, Kafka Connect and BigQuery"
    add("--vendor", const="vendor", help=help, **choice)


def _add_fields_and_reader_schema(add: Any) -> None:
    add(
        "--fields",
        type=_names,
        metavar="A,B",
        help="print only these fields, such as id,after.total",
    )
    add(
        "--reader-schema",
        action="append",
        metavar="SCHEMA",
        help=f"resolve the records to {_SCHEMA}",
    )


def _add_out_of_range(add: Any) -> None:
    help = "what to give for a time outside the years 1 to 9999: the nearest one, or null"
    add("--out-of-range", choices=("error", "clamp", "null"), default="error", help=help)


def _add_strictness(add: Any) -> None:
    add("--strict", action="store_true", help="refuse a record that lacks any field")
    help = "refuse a record that lacks a field with no default, even one that takes null"
    add("--strict-allow-default", action="store_true", help=help)


def _add_compression_level(add: Any) -> None:
    help = "for deflate, zstandard, bzip2 and xz"
    add("--compression-level", type=int, metavar="N", help=help)


def _add_metadata(add: Any) -> None:
    help = "an entry for the header of the Avro file; may be repeated"
    add("--metadata", type=_entry, action="append", default=[], metavar="KEY=VALUE", help=help)


def _add_destination(add: Any, **options: str) -> None:
    """Add a positional DESTINATION, and `--force` to let it replace a file.

    A forgotten argument or a wildcard could put any file in that position.
    """
    add("destination", metavar="DESTINATION", help=_DESTINATION, **options)
    add("-f", "--force", action="store_true", help="replace DESTINATION if it exists")


def _add_import_paths(add: Any) -> None:
    help = "also look for types and imports below this folder, or in this file"
    add("-I", "--import-path", action="append", default=[], metavar="PATH", help=help)


def _add_message_options(add: Any) -> None:
    add("--registry", metavar="URL", help="the schema registry, for messages that start with an id")
    add("--topic", help="that of the messages, which names their subject")
    add("--key", action="store_true", help="they are the keys of Kafka messages, not the values")
    for name, text in (("hex", "hexadecimal"), ("base64", "Base64")):
        add(f"--{name}", action="store_true", help=f"one message on each line, in {text}")
    add(
        "--format", choices=("json", "avro-json"), default="json", help=f"avro-json is {_AVRO_JSON}"
    )
    _add_import_paths(add)


def _add_bytes_option(add: Any) -> None:
    spellings = ("latin1", "utf8", "base64")
    add(
        "--bytes",
        choices=spellings,
        default="latin1",
        help="how bytes are printed; latin1 by default",
    )


def _add_text_options(add: Any) -> None:
    _add_bytes_option(add)
    add("--verbatim", action="store_true", help="in CSV, put no ' before what could be a formula")


def _add_subjects(add: Any) -> None:
    help = "the subject of the schema with that full name, which is the subject by default"
    add("--subject", action="append", default=[], metavar="NAME=SUBJECT", help=help)


def _build() -> tuple[_Parser, Any]:
    parser = _Parser(
        prog="avrocore",
        description="Read, write and check Avro. `avrocore FILE` is short for `avrocore cat FILE`.",
        epilog="example: avrocore cat --limit 5 orders.avro",
    )
    parser.add_argument("--version", action="version", version=f"avrocore {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, module: str, summary: str, example: str) -> Any:
        one = commands.add_parser(
            name, help=summary, description=summary, epilog=f"example: avrocore {name} {example}"
        )
        one.set_defaults(run=(module, name))
        if module not in _SCHEMA_COMMANDS:
            _add_limits(one.add_argument)
        return one.add_argument

    add = command(
        "cat", "show", "print records as JSON lines or CSV", "--fields id,total orders.avro"
    )
    add("files", nargs="*", metavar="FILE", help=_FILES)
    add(
        "--format",
        choices=("json", "csv", "avro-json"),
        default="json",
        help=f"avro-json is {_AVRO_JSON}",
    )
    add("--limit", type=_count, metavar="N", help="stop after N records")
    _add_fields_and_reader_schema(add)
    _add_import_paths(add)
    add("--filename", metavar="NAME", help="add a last field of this name, with each file's path")
    add(
        "--skip-bad-files",
        action="store_true",
        help="name a file that cannot be read, go on with the next, and end with status 2",
    )
    _add_text_options(add)
    _add_logical_types(add, "print")
    _add_out_of_range(add)
    add("-p", "--pretty", action="store_true", help="indent the JSON")
    add("--schema", action="store_true", help="print each file's schema and no records")
    add("--metadata", action="store_true", help="print each file's metadata and no records")
    add("--codecs", action="store_true", help="list the codecs")

    add = command(
        "schema", "show", "print a schema or its fingerprint", "--fingerprint orders.avro"
    )
    add("schemas", nargs="+", metavar="SCHEMA", help=_SCHEMA)
    _add_import_paths(add)
    add("--canonical", action="store_true", help="print the Parsing Canonical Form")
    add("--fingerprint", action="store_true", help="print the fingerprint")
    add("--algorithm", help="that of the fingerprint; CRC-64-AVRO by default")

    add = command("count", "show", "count the records of files without decoding them", "orders/")
    add("files", nargs="*", metavar="FILE", help=_FILES)

    add = command("info", "show", "describe files without decoding their records", "orders.avro")
    add("files", nargs="*", metavar="FILE", help=_FILES)

    add = command(
        "write",
        "produce",
        "write JSON as Avro",
        "--schema order.avsc orders.jsonl orders.avro",
    )
    add(
        "source",
        metavar="SOURCE",
        help="JSON records as cat prints them, indented or in an array; - for standard input",
    )
    _add_destination(add)
    add("--schema", action="append", required=True, help=_SCHEMA)
    _add_import_paths(add)
    add("--codec", default="null", help="the codec; null by default")
    add(
        "--format", choices=("json", "avro-json"), default="json", help=f"avro-json is {_AVRO_JSON}"
    )
    _add_compression_level(add)
    add(
        "--sync-interval",
        type=_size,
        metavar="SIZE",
        help="end a block once it holds this many bytes before compression",
    )
    _add_metadata(add)
    _add_logical_types(add, "read")
    _add_strictness(add)
    add(
        "--ignore-extra",
        action="store_true",
        help="drop keys that the schema lacks, which are refused by default",
    )

    add = command(
        "decode", "messages", "print messages as JSON", "--hex --registry http://registry:8081"
    )
    add(
        "source",
        nargs="?",
        default="-",
        metavar="SOURCE",
        help="a file; - or none for standard input",
    )
    add("--schema", action="append", help=f"that of bare datums, or to resolve to; {_SCHEMA}")
    _add_message_options(add)
    _add_fields_and_reader_schema(add)
    add("--explain", action="store_true", help="first list the framing, and each value's offset")
    _add_bytes_option(add)
    _add_logical_types(add, "print")
    _add_out_of_range(add)
    add("-p", "--pretty", action="store_true", help="indent the JSON")

    add = command("encode", "messages", "print JSON as messages", "--hex --schema order.avsc")
    add(
        "source",
        nargs="?",
        default="-",
        metavar="SOURCE",
        help="JSON, as for write; - or none for standard input",
    )
    add("--schema", action="append", help=f"{_SCHEMA}; with --registry, the latest by default")
    _add_message_options(add)
    add("--register", action="store_true", help="add --schema to the subject, if that lacks it")
    _add_logical_types(add, "read")
    _add_strictness(add)
    add("--ignore-extra", action="store_true", help="drop keys that the schema lacks")

    add = command(
        "convert",
        "convert",
        "convert or join Avro, Parquet and JSON files, also to CSV",
        "--codec zstandard a.avro b.avro all.avro",
    )
    add(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="Avro, Parquet or JSON files, folders, globs or URLs; - for standard input",
    )
    _add_destination(add)
    add(
        "--to",
        choices=("avro", "parquet", "json", "csv"),
        help="the format; by default that of the extension, or Avro if there is none",
    )
    add(
        "--codec",
        help="the codec; by default that of the first Avro source, and snappy with Parquet",
    )
    add("--schema", "--reader-schema", action="append", help=f"resolve the records to {_SCHEMA}")
    _add_import_paths(add)
    _add_text_options(add)
    _add_logical_types(add, "convert", "let --schema turn logical types into their underlying ones")
    _add_out_of_range(add)
    _add_strictness(add)
    _add_compression_level(add)
    _add_metadata(add)
    add(
        "--ignore-extra",
        action="store_true",
        help="drop JSON keys and Parquet columns that --schema lacks, which are refused by default",
    )

    add = command(
        "compact",
        "compact",
        "join the small files of each partition",
        "--target-size 64MiB orders/",
    )
    add("folder", metavar="FOLDER", help="a dataset or one of its partitions, as a folder or a URL")
    add(
        "--target-size",
        type=_size,
        metavar="SIZE",
        help="the bytes of a new file, such as 500kB or 1GiB; 128MiB by default",
    )
    add("--codec", help="the codec; by default that of the last file that is joined")
    _add_compression_level(add)

    add = command(
        "check", "damage", "verify every record; the status is 1 for a damaged file", "*.avro"
    )
    add("files", nargs="*", metavar="FILE", help=_FILES)

    add = command(
        "repair", "damage", "save the intact blocks of a damaged file", "torn.avro saved.avro"
    )
    add(
        "source",
        metavar="SOURCE",
        help="the damaged file, which is never changed; - for standard input",
    )
    _add_destination(add)

    add = command(
        "compat",
        "compat",
        "check a schema change; the status is 1 if it is unsafe",
        "schemas --against origin/main",
    )
    add("new", metavar="NEW", help="a schema, or with --against a folder of schema files")
    add("--against", metavar="REF", help="a git revision, or the URL of a registry")
    _add_subjects(add)
    _add_import_paths(add)
    add("previous", nargs="*", metavar="PREVIOUS", help="the earlier versions, oldest first")
    add(
        "--level",
        default="backward",
        help="backward (the default), forward or full; add _transitive to check every version",
    )

    add = command(
        "lint",
        "lint",
        "find what others would refuse or misread; the status is 1 if so",
        "schemas",
    )
    add("paths", nargs="+", metavar="PATH", help="schema files, or folders of them")
    _add_import_paths(add)

    add = command(
        "publish", "publish", "register schemas, with their references", "schemas --dry-run"
    )
    add("folder", metavar="FOLDER", help="a folder of schema files, or one file")
    add("--registry", metavar="URL", help="a registry with Confluent's API")
    add("--dry-run", action="store_true", help="only list the subjects, in their order")
    _add_subjects(add)
    _add_import_paths(add)

    add = command("idl", "schemas", "compile Avro IDL to JSON", "order.avdl order.avsc")
    add("source", metavar="SOURCE", help="an IDL file; - for standard input")
    _add_destination(add, nargs="?", default="-")
    _add_import_paths(add)

    add = command(
        "codegen", "schemas", "generate Python classes from schemas", "order.avsc -o orders.py"
    )
    add("schemas", nargs="+", metavar="SCHEMA", help=_SCHEMA)
    _add_import_paths(add)
    add("-o", "--output", default="-", metavar="DESTINATION", help=_DESTINATION)
    styles = ("dataclass", "pydantic", "msgspec")
    add(
        "--style", choices=styles, default=styles[0], help="the kind of class; dataclass by default"
    )

    add = command("random", "produce", "print sample records as JSON lines", "--count 3 order.avsc")
    add("schema", nargs="+", metavar="SCHEMA", help=_SCHEMA)
    _add_import_paths(add)
    add("-n", "--count", type=_count, default=10, metavar="N", help="how many; 10 by default")
    add("--seed", type=int, help="the same seed gives the same records")
    add("-o", "--output", metavar="DESTINATION", help="write an Avro file in place of JSON lines")
    return parser, commands.choices


def check_vendor_fits(format: str, args: argparse.Namespace) -> None:
    if format == "avro-json" and args.logical_types == "vendor":
        raise UsageError("Avro's JSON encoding holds underlying values; leave out --vendor")


def parse(words: list[str]) -> argparse.Namespace:
    parser, commands = _build()
    if words and words[0] in commands:
        return commands[words[0]].parse_intermixed_args(words[1:])  # type: ignore[no-any-return]
    if words and re.fullmatch(r"\w[\w-]*", words[0]) and not os.path.lexists(words[0]):
        hint = "".join(f" (is it {one}?)" for one in get_close_matches(words[0], commands, 1))
        parser.error(f"{words[0]} is no command and no file{hint}")
    if not words and sys.stdin.isatty():
        words = ["--help"]
    if words and (words[0] in ("-h", "--help") or "--version" in words):
        parser.parse_args(["--version"] if "--version" in words else words[:1])
    return commands["cat"].parse_intermixed_args(words)  # type: ignore[no-any-return]
