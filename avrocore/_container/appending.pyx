"""Appends to an existing container file, which other writers may be appending to as well.

It is compiled so that no signal handler can run between a write and the release of its lock.
"""

import io
import os

from avrocore._container.header import Header
from avrocore._engine.cursor import read_up_to
from avrocore._storage.locks import FileLock
from avrocore.errors import RECOVER, ConcurrentWriteError, CorruptFileError, UsageError


def header_to_append_to(stream, limits):
    """Return the file's header and seek to the end. Refuse a file whose last block is torn."""
    if not getattr(stream, "readable", lambda: True)():
        raise UsageError(
            "appending needs the file's header: you must use the 'a+' mode, not just 'a'"
        )
    try:
        stream.seek(0)
        header = Header.read(stream, limits)
    finally:
        stream.seek(0, io.SEEK_END)
    _check_end(stream, header.sync)
    return header


def _check_end(stream, sync):
    stream.seek(0, io.SEEK_END)
    stream.seek(max(stream.tell() - len(sync), 0))
    is_whole = read_up_to(stream, len(sync)) == sync
    stream.seek(0, io.SEEK_END)
    if not is_whole:
        raise CorruptFileError("cannot append to a file whose last block is torn").advising(RECOVER)


class SharedFile:
    """A context manager that locks the file and seeks to its end, for one writer's turn.

    Attributes:
        lock: The `FileLock` that keeps the other writers out.
        sync: The file's sync marker, once it has a header.
    """

    def __init__(self, stream, descriptor):
        self.lock = FileLock(descriptor)
        self.sync = None
        self._stream = stream
        self._descriptor = descriptor
        self._has_name = os.fstat(descriptor).st_nlink > 0
        self._end = -1  # Where this writer's last block ended.

    def __enter__(self):
        self.lock.__enter__()
        try:
            status = os.fstat(self._descriptor)
            if self._has_name and status.st_nlink == 0:
                raise UsageError("the file was deleted or replaced, so new records would be lost")
            if self.lock.lacks_locks and self._end >= 0 and status.st_size != self.lock.end:
                raise ConcurrentWriteError(
                    "another process is appending to the file, and its file system has no locks to "
                    "keep their blocks apart: give each process a file of its own"
                )
            if self.sync and status.st_size != self._end and self._stream.readable():
                _check_end(self._stream, self.sync)  # Another writer may have died in a block.
            self._stream.seek(0, io.SEEK_END)
        except BaseException:
            self.lock.__exit__()
            raise

    def __exit__(self, *_):
        try:
            if not self._stream.closed:
                self._end = self.lock.end = self._stream.tell()
        finally:
            self.lock.__exit__()
