"""Runs a command, and turns whatever a user did wrong into one line and an exit status."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

from avrocore._schema_files import FILES_READ
from avrocore.cli.arguments import parse
from avrocore.errors import AvroError

FAILED_CHECK, MISTAKE, INTERRUPTED = 1, 2, 130
# How the library's advice reads on the command line.
_ADVICE = {
    "pass logical_types=False": "pass --raw",
    "pass a reader schema": "pass --schema",
    "avrocore.recover(source, destination) or ": "",
}


def complain(error: BaseException) -> None:
    if isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    else:
        text = "; ".join([str(error), *getattr(error, "__notes__", ())])
    for library, command in _ADVICE.items():
        text = text.replace(library, command)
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
        complain(AvroError("the data is nested too deeply for JSON"))
        status = MISTAKE
    except (AvroError, OSError) as error:
        complain(error)
        status = MISTAKE
    FILES_READ.reset(outer)
    try:
        say(end="")
    except OSError as error:
        complain(error)
        _discard_output()
        status = MISTAKE
    if status:
        raise SystemExit(status)
