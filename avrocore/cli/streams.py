"""What a name on the command line stands for: a stream, with its progress, or a schema."""

import io
import os
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any

from avrocore._compile.cache import CompiledSchema, compile_schema
from avrocore._container.frames import MAGIC
from avrocore._container.header import Header
from avrocore._engine.cursor import read_up_to
from avrocore._schema_files import FILES_READ, decode_text, parse_json
from avrocore._storage.files import check_distinct, is_pipe, is_seekable, reading, rereading
from avrocore._storage.replace import replacing
from avrocore.errors import AvroError, SchemaRepositoryError, UsageError
from avrocore.limits import DEFAULT_LIMITS
from avrocore.schema import load_schema
from avrocore.types import NamedSchemas

STANDARD = "-"
_PATIENCE = 1  # Seconds before a progress bar appears.


def label(name: str) -> str:
    return "standard input" if name == STANDARD else name


def check_pipes_named_once(args: Namespace) -> None:
    """Whoever read a pipe second would find it empty. `Sources` copies those that it is given."""
    names: list[str] = []
    for option in ("files", "source", "sources", "schema", "reader_schema", "new", "previous"):
        value = getattr(args, option, None)
        if option == "files" and value == []:
            value = STANDARD
        listed = value if isinstance(value, list) else [value] if isinstance(value, str) else []
        names += dict.fromkeys(listed) if option == "sources" else listed
    seen = set()
    for name in names:
        if name == STANDARD or is_pipe(name):
            identity = STANDARD if name == STANDARD else os.stat(name)[1:3]  # Inode and device.
            with suppress(OSError, ValueError):
                identity = STANDARD if identity == os.fstat(sys.stdin.fileno())[1:3] else identity
            if identity in seen:
                raise UsageError(f"{label(name)} can be read only once; save it to a file first")
            seen.add(identity)


class _Metered(io.RawIOBase):
    def __init__(self, stream: Any, bar: Any) -> None:
        self._stream = stream
        self._bar = bar

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._bar.update(size := self._stream.readinto1(buffer))
        return int(size)

    def seekable(self) -> bool:
        return is_seekable(self._stream)

    def seek(self, offset: int, whence: int = 0) -> int:
        self._bar.n = position = self._stream.seek(offset, whence)
        return int(position)


def progress(**options: Any) -> Any:
    """A bar that appears on a terminal only."""
    from tqdm import tqdm

    return tqdm(delay=_PATIENCE, leave=False, disable=None, unit_scale=True, **options)


@contextmanager
def source(name: str, *, seekable: bool = False, bar: bool = True) -> Iterator[IO[bytes]]:
    """The input's bytes. An error inside names the input."""
    check_distinct(sys.stdin if name == STANDARD else name, sys.stdout)
    try:
        opening = rereading if seekable else reading
        with opening(sys.stdin.buffer if name == STANDARD else name) as stream:
            if bar and sys.stderr.isatty():
                size = os.fstat(stream.fileno()).st_size or None
                with progress(total=size, unit="B", desc=label(name)) as meter:
                    yield io.BufferedReader(_Metered(stream, meter), 1 << 16)
            else:
                yield stream
    except AvroError as error:
        if not isinstance(error, SchemaRepositoryError | UsageError):
            error.source = f"{error.source} of {label(name)}" if error.source else label(name)
        raise


class Sources:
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


@contextmanager
def destination(
    name: str, inputs: Iterable[str | None], *, force: bool, binary: bool = True
) -> Iterator[IO[bytes]]:
    """The output, which is none of the inputs. A file appears only when it is whole."""
    target = sys.stdout.buffer if name == STANDARD else name
    for one in filter(None, [*inputs, *(FILES_READ.get() or ())]):
        check_distinct(sys.stdin if one == STANDARD else one, target)
    if binary and name == STANDARD and sys.stdout.isatty():
        raise UsageError("standard output is a terminal: name a file, or use a pipe")
    with replacing(target, may_exist=force) as stream:
        yield stream


def _schema_of_text(text: str, name: str) -> Any:
    if not name.lower().endswith(".avdl"):
        return parse_json(text, label(name))
    from avrocore.idl.compiler import Compiler

    return Compiler([os.path.dirname(name)]).text(text).schema()


def schema_in(
    name: str, known: NamedSchemas | None = None, *, any_default: bool = False
) -> CompiledSchema:
    """The schema in a JSON, IDL or container file. `known` carries types from one to the next."""
    with source(name, bar=False) as stream:
        start = read_up_to(stream, len(MAGIC))
        if start == MAGIC:
            return Header.read(stream, DEFAULT_LIMITS, after_magic=True).schema
        if name == STANDARD or is_pipe(name):
            text = decode_text(start + stream.read(), label(name))
            schema = _schema_of_text(text, name)
            return compile_schema(schema, any_default=any_default)
    return compile_schema(
        load_schema(name, named_schemas=known, _write_hint=False, _ignore_default_error=any_default)
    )
