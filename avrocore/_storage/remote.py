"""Files in an fsspec file system as streams, at the cost of few requests and few spare bytes."""

import io
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from avrocore._storage.replace import partial_name

SMALLEST_FETCH = 1 << 12  # Most headers fit.
FIRST_FETCH, _LARGEST_FETCH = 1 << 20, 1 << 23
_KEPT = 1 << 17  # Of the fetch before, since the search for a sync marker steps back.


@contextmanager
def as_os_error(name: str) -> Iterator[None]:
    """Each storage library has exceptions of its own, and many do not say which file they mean."""
    try:
        yield
    except FileNotFoundError as error:
        raise FileNotFoundError(2, "No such file or directory", name) from error
    except (OSError, MemoryError):
        raise
    except Exception as error:
        raise OSError(f"{name}: {error or type(error).__name__}") from error


class Download(io.RawIOBase):
    """Fetches ahead of the reader only within `wanted`, and elsewhere just what is asked for.

    `head` is the start of the file, as far as that has been fetched before.
    """

    def __init__(
        self, filesystem: Any, path: str, size: int | None, head: bytes, wanted: range
    ) -> None:
        self._filesystem, self.name, self._size, self._wanted = filesystem, path, size, wanted
        self._file: Any = None
        self._position, self._ahead = 0, FIRST_FETCH
        self._window, self._start = head, 0

    @property
    def head(self) -> bytes:
        return b"" if self._start else self._window

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            with as_os_error(self.name):
                offset += self._filesystem.size(self.name) if self._size is None else self._size
        self._position = offset + (self._position if whence == io.SEEK_CUR else 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        if not 0 <= self._position - self._start < len(self._window):
            if self._size is not None and self._position >= self._size:
                return 0
            self._fetch(len(buffer))
        at = self._position - self._start
        data = memoryview(self._window)[at : at + len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _fetch(self, size: int) -> None:
        if self._position in self._wanted:
            size = max(size, min(self._ahead, self._wanted.stop - self._position))
            self._ahead = min(2 * self._ahead, _LARGEST_FETCH)
        with as_os_error(self.name):
            self._file = self._file or self._filesystem.open(self.name, "rb", cache_type="none")
            if self._file.tell() != self._position:
                self._file.seek(self._position)
            data = self._file.read(size)
        follows = self._position == self._start + len(self._window)
        kept = self._window[-_KEPT:] if follows else b""
        self._window, self._start = kept + data, self._position - len(kept)

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
        super().close()


def uncached(filesystem: Any) -> Any:
    """What lies behind a chain such as `filecache::s3://`. A cache knows nothing of new files."""
    while hasattr(filesystem, "pop_from_cache"):
        filesystem = filesystem.fs
    return filesystem


@contextmanager
def uploading(filesystem: Any, path: str) -> Iterator[IO[bytes]]:
    """Not every file system can hold an upload back, so it has another name until it is whole."""
    store, partial = uncached(filesystem), partial_name(path, posixpath)
    try:
        with as_os_error(path):
            stream = store.open(partial, "wb")
        try:
            yield stream
        finally:
            with as_os_error(path):
                stream.close()
        move(store, partial, path)
    except BaseException:
        with suppress(Exception):
            store.rm_file(partial)
        raise
    if store is not filesystem:
        filesystem.pop_from_cache(path)


def move(filesystem: Any, old: str, new: str) -> None:
    """fsspec's general `mv` would take brackets in a name for a glob."""
    with as_os_error(new):
        if type(filesystem).mv.__qualname__ != "AbstractFileSystem.mv":
            filesystem.mv(old, new)
        else:
            filesystem.cp_file(old, new)
            filesystem.rm_file(old)
