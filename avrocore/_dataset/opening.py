"""Chooses the files that a query needs, and reads their headers to find the schema."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import IO, Any, NamedTuple

from avrocore._compile.cache import CompiledSchema, compile_schema
from avrocore._container.header import SPARK_LEGACY, SPARK_VERSION, Header
from avrocore._dataset.filters import check_filter, mentioned
from avrocore._dataset.hive import key_types
from avrocore._dataset.layout import Layout, Places, Query
from avrocore._dataset.listing import File
from avrocore._dataset.parallel import side_by_side
from avrocore._dataset.versions import field_names, widest_schema
from avrocore._storage.locations import NOTHING, Location
from avrocore.errors import AvroError, MissingExtraError, UsageError
from avrocore.types import Schema

OnError = Callable[[Any, Exception], object]
OpenFiles = dict[int, tuple[IO[bytes], Header]]  # By the id of their `File`.


class Opened(NamedTuple):
    """`held` are the files that stand open after their header, until `stack` closes them."""

    layout: Layout
    files: list[File]
    held: OpenFiles
    stack: ExitStack


@contextmanager
def in_file(location: Location) -> Iterator[None]:
    try:
        yield
    except AvroError as error:
        error.source = location.name or error.source
        raise


def is_fault_of_file(error: Exception) -> bool:
    return isinstance(error, AvroError | OSError) and not isinstance(
        error, UsageError | MissingExtraError
    )


def report(on_error: OnError | None, file: File, error: Exception) -> None:
    if on_error is None:
        raise error
    on_error(file.location.name or file.location.target, error)


def open_files(
    files: list[File],
    reader_schema: Schema | None,
    query: Query,
    on_error: OnError | None = None,
    *,
    once: bool = True,
) -> Opened:
    """Without `once`, the files will be scanned many times or elsewhere, so none stays open."""
    if query.filter is not None:
        check_filter(query.filter)
    if not once and not all(file.location.can_reopen for file in files):
        raise UsageError("a stream or a pipe can be read only once, and here: pass paths or URLs")
    files = files if once else list(map(_absolute, files))
    columns = query.options.columns
    if columns is not None and query.filename is not None and query.filename not in columns:
        query = query._replace(options=query.options._replace(columns=(*columns, query.filename)))
    reader = compile_schema(reader_schema, query.options.limits) if reader_schema else None
    with ExitStack() as stack:
        opener = _Opener(files, query, on_error, stack if once else None)
        layout, chosen = opener.by_reader(reader) if reader else opener.by_headers()
        return Opened(layout, chosen, opener.held, stack.pop_all())


def _absolute(file: File) -> File:
    """For a scan with another working directory."""
    if (place := file.location).filesystem:
        return file
    return file._replace(location=Location(os.path.join(os.getcwd(), place.target)))


class _Opener:
    def __init__(
        self, files: list[File], query: Query, on_error: OnError | None, stack: ExitStack | None
    ) -> None:
        self._files, self._query, self._on_error, self._stack = files, query, on_error, stack
        self._keys = key_types(file.partition for file in files)
        self._outcomes: dict[int, tuple[File, Header] | Exception] = {}  # By the id of the file.
        self.held: OpenFiles = {}

    def by_reader(self, reader: CompiledSchema) -> tuple[Layout, list[File]]:
        """Only a lone file's header is read now, for its metadata."""
        if len(self._files) != 1:
            return Layout(reader, self._query, self._keys, {}), self._files
        found = self._headers(self._files)
        metadata = shared_metadata(header for _, header in found)
        return Layout(reader, self._query, self._keys, metadata), self._readable(self._files)

    def by_headers(self) -> tuple[Layout, list[File]]:
        """Headers of files that the filter rules out are read only if the others fall short."""
        chosen = self._chosen()
        if len(chosen) < len(self._files):
            found = self._headers(chosen)
            try:
                layout = self._layout(found or self._sample())
            except UsageError:  # Perhaps a column is only in the others.
                layout = self._layout(self._headers(self._files))
            # Where the files have a field of a key's name, it is that which the filter means.
            if not mentioned(self._query.filter, layout.shared_keys):
                return layout, self._readable(chosen)
        files = self._readable(self._files)
        return self._layout(self._headers(self._files)), files

    def _chosen(self) -> list[File]:
        if self._query.filter is None:
            return self._files
        places = Places(self._keys, self._query.filename)
        if (chosen := places.pruned(self._files, self._query.filter, None)) is not None:
            return chosen
        with suppress(AvroError):  # The filter needs the types of the fields.
            return self._layout(self._sample()).pruned(self._files)
        return self._files

    def _layout(self, found: list[tuple[File, Header]]) -> Layout:
        writers: dict[CompiledSchema, str] = {}
        for file, header in found:
            if header.schema not in writers:
                writers[header.schema] = file.location.name or "a stream"
        options, columns = self._query.options, self._query.options.columns
        if columns is not None and self._query.filter is not None:
            names = {name for writer in writers for name in field_names(writer)}
            columns += tuple(mentioned(self._query.filter, names))
        reader = widest_schema(writers, columns, options.limits, vendor=options.converted.vendor)
        return Layout(reader, self._query, self._keys, shared_metadata(h for _, h in found))

    def _sample(self) -> list[tuple[File, Header]]:
        return next(filter(None, (self._headers([file]) for file in reversed(self._files))), [])

    def _headers(self, files: list[File]) -> list[tuple[File, Header]]:
        """Those that can be read."""
        if unread := [file for file in files if id(file) not in self._outcomes]:
            is_remote = any(file.location.filesystem for file in unread)
            with closing(side_by_side(self._read, unread, is_remote=is_remote)) as outcomes:
                self._outcomes.update(zip(map(id, unread), outcomes, strict=True))
        found = (self._outcomes[id(file)] for file in files)
        return [one for one in found if not isinstance(one, Exception)]

    def _readable(self, files: list[File]) -> list[File]:
        """The files with what was fetched of them. The others are reported."""
        found = self._headers(files)
        for file in files:
            if isinstance(outcome := self._outcomes[id(file)], Exception):
                report(self._on_error, file, outcome)
        return [file for file, _ in found]

    def _read(self, file: File) -> tuple[File, Header] | Exception:
        location, limits = file.location, self._query.options.limits
        try:
            with in_file(location):
                # Of many files each is opened again later, but a stream gives its header only once.
                is_lone = len(self._files) == 1
                if self._stack and not location.filesystem and (is_lone or not location.can_reopen):
                    stream = self._stack.enter_context(location.open())
                    self.held[id(file)] = stream, Header.read(stream, limits)
                    return file, self.held[id(file)][1]
                with location.open(NOTHING) as stream:
                    header = Header.read(stream, limits)
                    return file._replace(location=location.keeping_head(stream)), header
        except Exception as error:
            if not is_fault_of_file(error):
                raise
            return error


def shared_metadata(headers: Iterable[Header]) -> dict[bytes, bytes]:
    """The entries that no two disagree on, but for those that describe how a file is stored."""
    values: dict[str, set[bytes]] = {}
    for header in headers:
        for key, value in header.meta.items():
            if not (key.startswith("avro.") or key in (SPARK_VERSION, SPARK_LEGACY)):
                values.setdefault(key, set()).add(value)
    return {
        key.encode("utf-8", "surrogateescape"): found.pop()
        for key, found in values.items()
        if len(found) == 1
    }


class Rescans:
    """For files that are scanned many times. What was fetched of them serves only the first."""

    def __init__(self, opened: Opened) -> None:
        self.layout, self.files = opened.layout, opened.files

    def next(self) -> Opened:
        files = self.files
        self.files = [one._replace(location=Location(*one.location[:2])) for one in files]
        return Opened(self.layout, files, {}, ExitStack())
