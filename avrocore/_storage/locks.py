"""Keeps other threads and processes from writing to a file for a moment."""

import errno
import os
import sys
import threading
from contextlib import suppress
from weakref import WeakValueDictionary

# One byte that no file reaches, so that a lock which the caller holds on the file stays whole.
_LOCKED_BYTE = 1 << 40
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.EINVAL)

if sys.platform == "win32":
    import msvcrt

    def _set_lock(descriptor: int, locked: bool) -> None:
        position = os.lseek(descriptor, 0, os.SEEK_CUR)
        os.lseek(descriptor, _LOCKED_BYTE, os.SEEK_SET)
        try:
            msvcrt.locking(descriptor, msvcrt.LK_LOCK if locked else msvcrt.LK_UNLCK, 1)
        finally:
            os.lseek(descriptor, position, os.SEEK_SET)

else:
    import fcntl

    def _set_lock(descriptor: int, locked: bool) -> None:
        """Unlike `flock`, this also tells apart processes that inherited one descriptor."""
        fcntl.lockf(descriptor, fcntl.LOCK_EX if locked else fcntl.LOCK_UN, 1, _LOCKED_BYTE)


class _Holder:
    """The system's lock is the whole process's, so its threads queue here first."""

    def __init__(self) -> None:
        self.threads = threading.RLock()
        self.depth = 0


_holders: WeakValueDictionary[tuple[int, int, int], _Holder] = WeakValueDictionary()


class FileLock:
    """A context manager, which may be nested. Where the file system has no locks, it passes."""

    def __init__(self, descriptor: int) -> None:
        status = os.fstat(descriptor)
        self._descriptor = descriptor
        self._holder = _holders.setdefault((os.getpid(), status.st_dev, status.st_ino), _Holder())

    def __enter__(self) -> None:
        holder = self._holder
        holder.threads.acquire()
        holder.depth += 1
        try:
            # A nested turn asks too: a signal handler may have come before the outer one could.
            if holder.depth == 1 or sys.platform != "win32":
                _set_lock(self._descriptor, True)
        except BaseException as error:
            if not (isinstance(error, OSError) and error.errno in _NO_LOCKS):
                self.__exit__()
                raise

    def __exit__(self, *_: object) -> None:
        holder = self._holder
        try:
            holder.depth -= 1
            if holder.depth == 0:
                with suppress(OSError):  # It was never taken, or went when the file was closed.
                    _set_lock(self._descriptor, False)
        finally:
            holder.threads.release()
