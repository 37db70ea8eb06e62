"""Where a file is: at a path, at an fsspec URL, or in an open stream."""

import io
import os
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
from avrocore._storage.remote import SMALLEST_FETCH, Download, as_os_error, uncached, uploading
from avrocore._storage.replace import exists_already, replacing
from avrocore.errors import MissingExtraError, UsageError

StorageOptions = Mapping[str, Any] | None
EVERYTHING, NOTHING = range(sys.maxsize), range(0)


class Location(NamedTuple):
    """A stream or a local path, or a path in an fsspec file system.

    Attributes:
        listed_size: That of a remote file, if it is known without asking.
        head: The start of a remote file, as far as it has been fetched.
    """

    target: Any
    filesystem: Any = None
    listed_size: int | None = None
    head: bytes = b""

    @property
    def name(self) -> str | None:
        """The path or the URL."""
        if self.filesystem:
            return str(uncached(self.filesystem).unstrip_protocol(self.target))
        return os.fspath(self.target) if is_path(self.target) else None

    @property
    def can_reopen(self) -> bool:
        return bool(self.filesystem) or (is_path(self.target) and not is_pipe(self.target))

    def size(self) -> int | None:
        """None for a stream or a pipe, and where a server does not tell."""
        if self.filesystem:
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
        """A stream that was given stays open afterwards."""
        return self.open_path(wanted) if is_path(self.target) else nullcontext(self.target)

    def open_path(self, wanted: range) -> IO[bytes]:
        """`wanted` are the bytes that are worth fetching before they are asked for."""
        if self.filesystem:
            download = Download(self.filesystem, self.target, self.listed_size, self.head, wanted)
            return io.BufferedReader(download, SMALLEST_FETCH)
        return open(self.target, "rb")

    def keeping_head(self, stream: Any) -> "Location":
        """With what a stream from `open` has fetched, so that it is not fetched again."""
        return self._replace(head=stream.raw.head) if self.filesystem else self

    def replace(self, *, may_exist: bool = True) -> AbstractContextManager[IO[bytes]]:
        """A stream whose bytes appear only if no error occurs."""
        if not self.filesystem:
            return replacing(self.target, may_exist=may_exist)
        if not may_exist and self.exists():
            raise exists_already(str(self.name))
        return uploading(self.filesystem, self.target)

    def extend(self, *, may_exist: bool) -> AbstractContextManager[IO[bytes]]:
        """A stream at the end of a path's file. A remote one is new, and appears on closing."""
        if not self.filesystem:
            return open_in_place(self.target, may_exist=may_exist)
        if may_exist and self.exists():
            raise UsageError(f"{self.name} is remote and cannot grow: write another file beside it")
        return self.replace(may_exist=False)


def is_url(target: object) -> bool:
    return isinstance(target, str) and ("://" in target or target.startswith("file:/"))


def check_kind(target: Any) -> None:
    if not (is_path(target) or hasattr(target, "read") or hasattr(target, "write")):
        hint = "; wrap data in io.BytesIO" if isinstance(target, bytes | bytearray) else ""
        kind = type(target).__name__
        raise UsageError(f"a file is a path, a URL or a binary stream, not {kind}{hint}") from None


def locate(target: Any, storage_options: StorageOptions = None) -> Location:
    if not is_url(target):
        check_kind(target)
        return Location(target)
    fsspec = require("fsspec", "arrow")
    if not hasattr(fsspec, "url_to_fs"):
        raise MissingExtraError('fsspec is too old for URLs: pip install "fsspec>=2024.3"')
    try:
        filesystem, path = fsspec.url_to_fs(target, **(storage_options or {}))
    except ImportError as error:
        raise MissingExtraError(str(error)) from error
    except ValueError as error:
        raise UsageError(f"fsspec cannot open the URL: {error}") from error
    is_local = isinstance(filesystem, fsspec.get_filesystem_class("file"))
    return Location(path, None if is_local else filesystem)


def check_distinct(source: Location, destination: Location) -> None:
    """Refuse to write a copy over its own source."""
    if source.filesystem or destination.filesystem:
        same = source.name == destination.name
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
    """The source as a stream that is sure to seek. A doubtful one is copied to a file first."""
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
