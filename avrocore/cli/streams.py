"""What a name on the command line stands for: files and streams, with their progress."""

import io
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, NamedTuple

from avrocore._compile.cache import CompiledSchema
from avrocore._container.header import Header
from avrocore._dataset.hive import key_types
from avrocore._dataset.listing import File, find_files
from avrocore._dataset.parallel import side_by_side
from avrocore._dataset.typed_keys import reader_for_file
from avrocore._dataset.versions import widest_schema
from avrocore._schema_files import FILES_READ
from avrocore._storage.files import is_pipe, is_seekable
from avrocore._storage.locations import (
    EVERYTHING,
    NOTHING,
    Location,
    check_distinct,
    locate,
    rereading,
)
from avrocore.errors import AvroError, SchemaRepositoryError, UsageError
from avrocore.limits import DEFAULT_LIMITS

STANDARD = "-"
_INPUT_OPTIONS = (
    *("files", "source", "sources"),
    *("schemas", "schema", "reader_schema", "new", "previous"),
)
_PATIENCE = 1  # Seconds before a progress bar appears.


def label(name: str) -> str:
    return "standard input" if name == STANDARD else name


def check_pipes_named_once(args: Namespace) -> None:
    """Whoever read a pipe second would find it empty. `Sources` copies those that it is given."""
    names: list[str] = []
    for option in _INPUT_OPTIONS:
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


class Input(NamedTuple):
    """One file that a command reads, under the name that it is reported by."""

    name: str
    file: File


def _place(name: str, standard: IO[Any]) -> Location:
    return Location(getattr(standard, "buffer", standard)) if name == STANDARD else locate(name)


def one_input(name: str) -> Input:
    return Input(name, File(_place(name, sys.stdin)))


def inputs(names: Iterable[str]) -> list[Input]:
    """The files that the names stand for, as for `read_table`."""
    files = find_files(
        [_place(name, sys.stdin).target if name == STANDARD else name for name in names]
    )
    return [Input(file.location.name or STANDARD, file) for file in files]


def partition_types(files: Iterable[Input]) -> dict[str, str]:
    return key_types(one.file.partition for one in files)


@contextmanager
def source(
    given: Input, *, seekable: bool = False, bar: bool = True, wanted: range = EVERYTHING
) -> Iterator[IO[bytes]]:
    """The input's bytes. An error inside names the input. `wanted` is as for `Location.open`."""
    name, place = label(given.name), given.file.location
    check_distinct(place, Location(sys.stdout))
    try:
        with rereading(place) if seekable else place.open(wanted) as stream:
            if bar and sys.stderr.isatty():
                size = place.size() if place.filesystem else os.fstat(stream.fileno()).st_size
                with progress(total=size or None, unit="B", desc=name) as meter:
                    yield io.BufferedReader(_Metered(stream, meter), 1 << 16)
            else:
                yield stream
    except AvroError as error:
        if not isinstance(error, SchemaRepositoryError | UsageError):
            error.source = f"{error.source} of {name}" if error.source else name
        raise


class Sources:
    """Opens each input as often as needed. A pipe is copied to a temporary file once."""

    def __init__(self, files: list[Input], stack: ExitStack) -> None:
        self.files = files
        self._places = {one.name: one.file.location for one in files}
        self._copies = {
            name: stack.enter_context(source(Input(name, File(place)), seekable=True, bar=False))
            for name, place in self._places.items()
            if not place.can_reopen
        }

    @contextmanager
    def open(
        self, given: Input, *, bar: bool = False, wanted: range = EVERYTHING
    ) -> Iterator[IO[bytes]]:
        if (name := given.name) in self._copies:
            self._copies[name].seek(0)
            yield self._copies[name]
            return
        with source(Input(name, File(self._places[name])), bar=bar, wanted=wanted) as stream:
            yield stream
            if wanted == NOTHING:
                self._places[name] = self._places[name].keeping_head(stream)

    def headers(self) -> list[Header]:
        def read(given: Input) -> Header:
            with self.open(given, wanted=NOTHING) as stream:
                return Header.read(stream, DEFAULT_LIMITS)

        is_remote = not self._copies and any(place.filesystem for place in self._places.values())
        return list(side_by_side(read, self.files, is_remote=is_remote))

    def each(
        self, schema: CompiledSchema, work: Callable[[str, IO[bytes], Header, CompiledSchema], None]
    ) -> None:
        """`work` gets a file's name, its stream after the header, and the schema with its keys."""
        types = partition_types(self.files)
        for given in self.files:
            with self.open(given, bar=True) as stream:
                header = Header.read(stream, DEFAULT_LIMITS)
                reader = reader_for_file(schema, types, given.file.partition, header.schema)
                work(given.name, stream, header, reader)

    def widest_schema(self, headers: list[Header]) -> CompiledSchema:
        writers: dict[CompiledSchema, str] = {}
        for given, header in zip(self.files, headers, strict=True):
            writers.setdefault(header.schema, label(given.name))
        return widest_schema(writers)


@contextmanager
def destination(
    name: str, read: Iterable[str | None], *, force: bool, binary: bool = True
) -> Iterator[IO[bytes]]:
    """The output, which is none of those that are read. A file appears only when it is whole."""
    place = _place(name, sys.stdout)
    for one in filter(None, [*read, *(FILES_READ.get() or ())]):
        check_distinct(_place(one, sys.stdin), place)
    if binary and name == STANDARD and sys.stdout.isatty():
        raise UsageError("standard output is a terminal: name a file, or use a pipe")
    with place.replace(may_exist=force) as stream:
        yield stream
