"""The commands, their options and their help."""

import argparse
import sys
from typing import Any, NoReturn

from avrocore._version import __version__

_FILES = "Avro files, folders, globs or URLs; - or none for standard input"
_SCHEMA = "a schema: an .avsc or .avdl file, or Avro files that hold it"
_DESTINATION = (
    "the file or URL to write, which appears only when it is whole; - for standard output"
)
_RAW = "underlying values in place of logical types"
_AVRO_JSON = "Avro's own JSON encoding, which names the branch of each union"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see {self.prog} --help\n")


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return min(int(text), sys.maxsize)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _add_destination(add: Any, **options: str) -> None:
    """One that only its place names, which a forgotten word or a wildcard can give to any file."""
    add("destination", metavar="DESTINATION", help=_DESTINATION, **options)
    add("-f", "--force", action="store_true", help="replace DESTINATION if it exists")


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
    add("--fields", type=_names, metavar="A,B", help="print only these top-level fields")
    add("--reader-schema", metavar="SCHEMA", help=f"resolve the records to {_SCHEMA}")
    add("--raw", action="store_true", help=f"print {_RAW}")
    add("-p", "--pretty", action="store_true", help="indent the JSON")
    add("--schema", action="store_true", help="print each file's schema and no records")
    add("--metadata", action="store_true", help="print each file's metadata and no records")
    add("--codecs", action="store_true", help="list the codecs")

    add = command(
        "schema", "show", "print a schema or its fingerprint", "--fingerprint orders.avro"
    )
    add("source", metavar="SCHEMA", help=_SCHEMA)
    add("--canonical", action="store_true", help="print the Parsing Canonical Form")
    add("--fingerprint", action="store_true", help="print the fingerprint")
    add("--algorithm", help="that of the fingerprint; CRC-64-AVRO by default")

    add = command("info", "show", "describe files without decoding their records", "orders.avro")
    add("files", nargs="*", metavar="FILE", help=_FILES)

    add = command(
        "write",
        "produce",
        "write JSON lines as Avro",
        "--schema order.avsc orders.jsonl orders.avro",
    )
    add("source", metavar="SOURCE", help="JSON lines, as cat prints them; - for standard input")
    _add_destination(add)
    add("--schema", required=True, help=_SCHEMA)
    add("--codec", default="null", help="the codec; null by default")
    add(
        "--format", choices=("json", "avro-json"), default="json", help=f"avro-json is {_AVRO_JSON}"
    )
    add("--raw", action="store_true", help=f"read {_RAW}")
    add(
        "--ignore-extra",
        action="store_true",
        help="drop keys that the schema lacks, which are refused by default",
    )

    add = command(
        "convert",
        "convert",
        "convert or join Avro and Parquet files",
        "--codec zstandard a.avro b.avro all.avro",
    )
    add(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="Avro or Parquet files, folders, globs or URLs; - for standard input",
    )
    _add_destination(add)
    add(
        "--to",
        choices=("avro", "parquet"),
        help="the format; by default Parquet for a .parquet name",
    )
    add(
        "--codec",
        help="the codec; by default that of the first Avro source, and snappy with Parquet",
    )
    add("--schema", "--reader-schema", help=f"resolve the records to {_SCHEMA}")
    add(
        "--raw",
        action="store_true",
        help="let --schema turn logical types into their underlying ones",
    )
    add(
        "--ignore-extra",
        action="store_true",
        help="drop Parquet columns that --schema lacks, which are refused by default",
    )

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
        "schemas",
        "check a schema change; the status is 1 if it is unsafe",
        "--level full v2.avsc v1.avsc",
    )
    add("new", metavar="NEW", help=_SCHEMA)
    add("previous", nargs="+", metavar="PREVIOUS", help="the earlier versions, oldest first")
    add(
        "--level",
        default="backward",
        help="backward (the default), forward or full; add _transitive to check every version",
    )

    add = command("idl", "schemas", "compile Avro IDL to JSON", "order.avdl order.avsc")
    add("source", metavar="SOURCE", help="an IDL file; - for standard input")
    _add_destination(add, nargs="?", default="-")
    add(
        "-I",
        "--import-path",
        action="append",
        default=[],
        metavar="FOLDER",
        help="also look for imports here",
    )

    add = command(
        "codegen", "schemas", "generate Python classes from schemas", "order.avsc -o orders.py"
    )
    add("sources", nargs="+", metavar="SCHEMA", help=_SCHEMA)
    add("-o", "--output", default="-", metavar="DESTINATION", help=_DESTINATION)
    styles = ("dataclass", "pydantic", "msgspec")
    add(
        "--style", choices=styles, default=styles[0], help="the kind of class; dataclass by default"
    )

    add = command("random", "produce", "print sample records as JSON lines", "--count 3 order.avsc")
    add("schema", metavar="SCHEMA", help=_SCHEMA)
    add("-n", "--count", type=_count, default=10, metavar="N", help="how many; 10 by default")
    add("--seed", type=int, help="the same seed gives the same records")
    add("-o", "--output", metavar="DESTINATION", help="write an Avro file in place of JSON lines")
    return parser, commands.choices


def parse(words: list[str]) -> argparse.Namespace:
    parser, commands = _build()
    if words and words[0] in commands:
        return commands[words[0]].parse_intermixed_args(words[1:])  # type: ignore[no-any-return]
    if not words and sys.stdin.isatty():
        words = ["--help"]
    if words and (words[0] in ("-h", "--help") or "--version" in words):
        parser.parse_args(["--version"] if "--version" in words else words[:1])
    return commands["cat"].parse_intermixed_args(words)  # type: ignore[no-any-return]
