"""Runs a command, and turns whatever a user did wrong into one line and an exit status."""

import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from importlib import import_module

from avrocore._schema_files import FILES_READ
from avrocore.cli.arguments import parse
from avrocore.errors import (
    GIVE_A_ZONE,
    IGNORE_EXTRA,
    LEAVE_COLUMN_OUT,
    NAME_THE_BRANCH,
    READER_SCHEMA,
    RECOVER,
    TEXT_AS_BYTES,
    UNDERLYING_VALUES,
    AvroError,
)

FAILED_CHECK, MISTAKE, INTERRUPTED = 1, 2, 130
# The command's own words for the library's advice, each with the option that it needs.
_ADVICE: dict[str, list[tuple[str | None, str]]] = {
    UNDERLYING_VALUES.topic: [("raw", "pass --raw to get the underlying values")],
    READER_SCHEMA.topic: [("reader_schema", "pass --reader-schema"), ("schema", "pass --schema")],
    TEXT_AS_BYTES.topic: [("schema", "read it as bytes with --schema")],
    IGNORE_EXTRA.topic: [("ignore_extra", "pass --ignore-extra to leave it out")],
    GIVE_A_ZONE.topic: [(None, "set TZ=UTC if the times are in UTC, or give the column a zone")],
    NAME_THE_BRANCH.topic: [("format", "pass --format avro-json to cat and write, to name it")],
    LEAVE_COLUMN_OUT.topic: [("schema", "leave it out with --schema")],
    RECOVER.topic: [(None, "`avrocore repair` saves its intact blocks")],
}


def _advice(error: AvroError, args: Namespace) -> str | None:
    """None where the command has no such way out."""
    ways = _ADVICE.get(error.advice.topic, []) if error.advice else []
    return next((text for option, text in ways if option is None or option in args), None)


def complain(error: BaseException, args: Namespace) -> None:
    if isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    else:
        text = error.describe(_advice(error, args)) if isinstance(error, AvroError) else str(error)
        text = "; ".join([text, *getattr(error, "__notes__", ())])
    line = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    print(f"avrocore: {line}", file=sys.stderr)


def _discard_output() -> None:
    """Python flushes once more on its way out, and would complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def say(line: object = "", end: str = "\n") -> None:
    """Print, for a command whose status still counts when nobody reads its output."""
    try:
        print(line, end=end, flush=True)
    except BrokenPipeError:
        _discard_output()


def main(argv: Sequence[str] | None = None) -> None:
    """As in fastavro, `argv` starts with the program's name. Any status but 0 is a `SystemExit`."""
    args = parse(list(argv or sys.argv)[1:])
    module, function = args.run
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    status, outer = 0, FILES_READ.set([])
    try:
        status = getattr(import_module(f"avrocore.cli.{module}"), function)(args)
    except BrokenPipeError:
        _discard_output()
    except KeyboardInterrupt:
        status = INTERRUPTED
    except RecursionError:
        complain(AvroError("the data is nested too deeply for JSON"), args)
        status = MISTAKE
    except (AvroError, OSError) as error:
        complain(error, args)
        status = MISTAKE
    FILES_READ.reset(outer)
    try:
        say(end="")
    except OSError as error:
        complain(error, args)
        _discard_output()
        status = MISTAKE
    if status:
        raise SystemExit(status)
