"""Where files are: paths, folders, globs, fsspec URLs and open streams."""

import glob
import os
import posixpath
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import IO, Any, NamedTuple

from avrocore._extras import require
from avrocore._storage.files import is_path, is_pipe, reading
from avrocore._storage.replace import partial_name, replacing

StorageOptions = Mapping[str, Any] | None


class Location(NamedTuple):
    """A stream or a local path, or a path in an fsspec file system."""

    target: Any
    filesystem: Any = None

    @property
    def name(self) -> str | None:
        return os.fspath(self.target) if is_path(self.target) else None

    @property
    def can_reopen(self) -> bool:
        return self.name is not None and (self.filesystem is not None or not is_pipe(self.name))

    def size(self) -> int:
        return int((self.filesystem.size if self.filesystem else os.path.getsize)(self.target))

    def open(self) -> AbstractContextManager[IO[bytes]]:
        return self.filesystem.open(self.target, "rb") if self.filesystem else reading(self.target)

    def replace(self) -> AbstractContextManager[IO[bytes]]:
        """A stream whose bytes appear only if no error occurs."""
        return self._upload() if self.filesystem else replacing(self.target)

    @contextmanager
    def _upload(self) -> Iterator[IO[bytes]]:
        # Not every file system can hold an upload back, so it gets another name until it is whole.
        partial = partial_name(self.target, posixpath)
        try:
            with self.filesystem.open(partial, "wb") as stream:
                yield stream
            self.filesystem.mv(partial, self.target)
        except BaseException:
            with suppress(OSError):
                self.filesystem.rm_file(partial)
            raise


def locate(target: Any, storage_options: StorageOptions = None) -> Location:
    if not (isinstance(target, str) and "://" in target):
        return Location(target)
    filesystem, path = require("fsspec", "arrow").url_to_fs(target, **(storage_options or {}))
    return Location(path) if "file" in filesystem.protocol else Location(path, filesystem)


def expand(source: Any, storage_options: StorageOptions = None) -> list[Location]:
    """The files that a source names. A folder stands for the `.avro` files in it."""
    if isinstance(source, list | tuple):
        return [location for one in source for location in expand(one, storage_options)]
    location = locate(source, storage_options)
    path, filesystem = location.name, location.filesystem
    if path is None:
        return [location]
    files = filesystem or os.path
    if filesystem:
        filesystem.invalidate_cache()  # An old listing would miss what others wrote since.
    if files.isdir(path):
        path = f"{path if filesystem else glob.escape(path)}/*.avro"
    elif not glob.has_magic(path) or files.exists(path):
        return [location]
    found = filesystem.glob(path) if filesystem else glob.glob(path, recursive=True)
    if not found:
        raise FileNotFoundError(f"no file matches {path}")
    return [Location(one, filesystem) for one in sorted(found)]
