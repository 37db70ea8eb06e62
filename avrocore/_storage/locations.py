"""Gives one interface, `Location`, to a file at a path, at an fsspec URL or in an open stream."""

import io
import os
import posixpath
import re
import stat
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import IO, Any, NamedTuple

from avrocore._extras import require
from avrocore._storage.files import (
    PathOrStream,
    descriptor_of,
    is_path,
    is_pipe,
    is_seekable,
    open_in_place,
)
from avrocore._storage.remote import (
    FIRST_FETCH,
    SMALLEST_FETCH,
    Download,
    Version,
    as_os_error,
    ask_why,
    uncached,
    uploading,
)
from avrocore._storage.replace import exists_already, replacing
from avrocore._storage.secrets import scrubbed, without_secrets
from avrocore.errors import MissingExtraError, UsageError

StorageOptions = Mapping[str, Any] | None
EVERYTHING, NOTHING = range(sys.maxsize), range(0)
_ONE_SLASH = re.compile(r"(^|::)([A-Za-z][A-Za-z0-9+.-]+):/(?!/)")  # As Hadoop spells `hdfs:/path`.


class Location(NamedTuple):
    """A stream or a local path, or a path in an fsspec file system.

    Attributes:
        target: The stream or the path.
        filesystem: The fsspec file system of a remote file, or else None.
        listed_size: The file's size, if a listing or an earlier read gave it.
        head: The start of the file, as far as it has been fetched.
        version: The version of the remote file that `head` was fetched from.
    """

    target: Any
    filesystem: Any = None
    listed_size: int | None = None
    head: bytes = b""
    version: Version | None = None

    def __repr__(self) -> str:
        return f"Location({self.name or self.target!r})"

    @property
    def name(self) -> str | None:
        """The path, or the URL without its secrets."""
        if self.filesystem:
            return without_secrets(self.url)
        return os.fspath(self.target) if is_path(self.target) else None

    @property
    def url(self) -> str:
        """A remote file's full URL. It identifies the file, but may hold secrets: never show it."""
        return str(uncached(self.filesystem).unstrip_protocol(self.target))

    @property
    def paths(self) -> Any:
        """The module that splits and joins this location's path: `os.path` only for a local one."""
        return posixpath if self.filesystem else os.path

    @property
    def is_in_memory(self) -> bool:
        return len(self.head) == self.listed_size

    @property
    def can_reopen(self) -> bool:
        return bool(self.filesystem) or (is_path(self.target) and not is_pipe(self.target))

    def size(self) -> int | None:
        """Return the file's size, or None for a stream, a pipe or a remote file of unknown size."""
        if self.filesystem or self.listed_size is not None:
            return self.listed_size
        status = os.stat(self.target) if is_path(self.target) else None
        return status.st_size if status and stat.S_ISREG(status.st_mode) else None

    def exists(self) -> bool:
        if not self.filesystem:
            return is_path(self.target) and os.path.exists(self.target)
        with as_os_error(self.target):
            (store := uncached(self.filesystem)).invalidate_cache()
            return bool(store.exists(self.target))

    def open(self, wanted: range = EVERYTHING) -> AbstractContextManager[IO[bytes]]:
        """Open the file for reading. A stream that the caller gave is left open afterwards.

        `wanted` is the range of a remote file's bytes that is worth fetching ahead.
        """
        return self.open_path(wanted) if is_path(self.target) else nullcontext(self.target)

    def open_path(self, wanted: range) -> IO[bytes]:
        """Open a path or URL for reading. A remote file is fetched ahead only within `wanted`."""
        if self.head and self.is_in_memory:
            return io.BytesIO(self.head)
        if self.filesystem:
            download = Download(self.filesystem, self.target, *self[2:], wanted)
            return io.BufferedReader(download, SMALLEST_FETCH)
        return open(self.target, "rb")

    def keeping_head(self, stream: Any) -> "Location":
        """Return a copy that keeps what `stream`, from `open`, has fetched of the file's start."""
        if not self.filesystem or self.is_in_memory:
            return self
        size, head, version = stream.raw.size, stream.raw.head, stream.raw.version
        return Location(self.target, self.filesystem, size, head, version if head else None)

    def afresh(self) -> "Location":
        """Return a copy without the known size and head, since the file may have changed."""
        return Location(self.target, self.filesystem)

    def prefetched(self) -> "Location":
        """Return a copy that holds the first part of a remote file, which is all of a small one."""
        if self.filesystem and not self.is_in_memory:
            # An error is ignored here, since the real read will meet it again.
            with suppress(OSError), self.open(range(FIRST_FETCH)) as stream:
                stream.seek(len(self.head))
                stream.read(1)
                return self.keeping_head(stream)
        return self

    def in_memory(self, largest: int) -> "Location":
        """Return a copy that holds all of a local file, if that has at most `largest` bytes.

        The file then need not be opened again.
        """
        if self.filesystem or not is_path(self.target):
            return self
        status = os.stat(self.target)
        if not (stat.S_ISREG(status.st_mode) and 0 < status.st_size <= largest):
            return self
        descriptor = os.open(self.target, os.O_RDONLY | getattr(os, "O_BINARY", 0))
        try:
            data = os.read(descriptor, status.st_size + 1)
        finally:
            os.close(descriptor)
        return Location(self.target, None, len(data), data) if len(data) == status.st_size else self

    def replace(self, *, may_exist: bool = True) -> AbstractContextManager[IO[bytes]]:
        """Open a stream that replaces the file when its block ends, and only if no error occurs."""
        if not self.filesystem:
            return replacing(self.target, may_exist=may_exist)

        def check_new() -> None:
            if not may_exist and self.exists():
                raise exists_already(str(self.name))

        check_new()
        return uploading(self.filesystem, self.target, check_new)

    def extend(self, *, may_exist: bool) -> AbstractContextManager[IO[bytes]]:
        """Open a stream that appends to the file.

        A remote file cannot grow, so it must be new. It appears when the stream's block ends.
        """
        if not self.filesystem:
            return open_in_place(self.target, may_exist=may_exist)
        if may_exist and self.exists():
            raise UsageError(f"{self.name} is remote and cannot grow: write another file beside it")
        return self.replace(may_exist=False)


def is_url(target: object) -> bool:
    is_possible = isinstance(target, str) and ":/" in target
    return is_possible and ("://" in str(target) or bool(_ONE_SLASH.search(str(target))))


def check_kind(target: Any) -> None:
    if not (is_path(target) or hasattr(target, "read") or hasattr(target, "write")):
        hint = "; wrap data in io.BytesIO" if isinstance(target, bytes | bytearray) else ""
        kind = type(target).__name__
        raise UsageError(f"a file is a path, a URL or a binary stream, not {kind}{hint}") from None


def locate(target: Any, storage_options: StorageOptions = None) -> Location:
    """Return the `Location` of a path, a URL or a binary stream."""
    if not is_url(target):
        check_kind(target)
        if not isinstance(target, str) and is_path(target) and _ONE_SLASH.match(os.fspath(target)):
            raise UsageError("a URL cannot be a Path, which drops one of its slashes: pass a str")
        return Location(target)
    if not target.startswith("file:"):
        target = _ONE_SLASH.sub(r"\1\2:///", target)
    fsspec = require("fsspec", "arrow")
    if not hasattr(fsspec, "url_to_fs"):
        raise MissingExtraError('fsspec is too old for URLs: pip install "fsspec>=2024.3"')
    with as_os_error(target):
        try:
            filesystem, path = fsspec.url_to_fs(target, **(storage_options or {}))
        except FileNotFoundError:  # An archive is opened at once.
            if (inner := target.rpartition("::")[2]) != target and inner.startswith("http"):
                options = (storage_options or {}).get(inner.partition(":")[0], {})
                ask_why(*fsspec.url_to_fs(inner, **options))
            raise
        except ImportError as error:
            raise MissingExtraError(str(error)) from error
        except ValueError as error:  # It may quote a part of a password, as a bad port.
            why = (
                "it is malformed" if "port" in str(error).lower().split() else scrubbed(str(error))
            )
            raise UsageError(f"fsspec cannot open {without_secrets(target)}: {why}") from None
    is_local = isinstance(filesystem, fsspec.get_filesystem_class("file"))
    return Location(path, None if is_local else filesystem)


def check_distinct(source: Location, destination: Location) -> None:
    """Refuse to write a copy over its own source."""
    if source.filesystem or destination.filesystem:
        same = bool(source.filesystem and destination.filesystem) and source.url == destination.url
    else:
        same = source.target is destination.target
        with suppress(OSError, AttributeError):
            one, other = (_status(place.target) for place in (source, destination))
            same = stat.S_ISREG(one.st_mode) and os.path.samestat(one, other)
    if same:
        raise UsageError("the destination is the source; name another file")


def _status(target: PathOrStream) -> os.stat_result:
    return os.stat(target if is_path(target) else target.fileno())  # type: ignore[union-attr]


@contextmanager
def rereading(source: Location) -> Iterator[IO[bytes]]:
    """Yield the source as a seekable stream.

    Any source but a `BytesIO` or a seekable local file is first copied to a temporary file.
    """
    with source.open() as stream:
        is_known = isinstance(stream, io.BytesIO) or descriptor_of(stream) is not None
        if is_known and is_seekable(stream):
            yield stream
            return
        import shutil
        import tempfile

        if is_seekable(stream):
            stream.seek(0)
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(stream, copy)
            copy.seek(0)
            yield copy
