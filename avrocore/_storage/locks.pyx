"""Keeps other threads and processes from writing to a file for a moment.

Compiled, because Python may run a signal handler between any two lines, and so leave a lock held.
"""

cimport cython

import errno
import os
import struct
import sys
import threading
import weakref
from functools import partial

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

# The locks cover single bytes beyond the end of any file, so that releasing one does not cut into a
# lock that the caller holds on the file's content.
cdef object PROCESS_BYTE = 1 << 40, DESCRIPTOR_BYTE = PROCESS_BYTE + 1
cdef tuple NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.EINVAL)
cdef object FLOCK = struct.Struct("hhqqi4x")  # Linux's: type, whence, start, length and process.


cdef int lock_for_process(descriptor, bint locked) except -1:
    """Take or release a lock that belongs to this process.

    It separates processes that inherited one descriptor, and leaves the caller's own lock intact.
    """
    if sys.platform != "win32":
        fcntl.lockf(descriptor, fcntl.LOCK_EX if locked else fcntl.LOCK_UN, 1, PROCESS_BYTE)
        return 0
    position = os.lseek(descriptor, 0, os.SEEK_CUR)
    os.lseek(descriptor, PROCESS_BYTE, os.SEEK_SET)
    try:
        msvcrt.locking(descriptor, msvcrt.LK_LOCK if locked else msvcrt.LK_UNLCK, 1)
    finally:
        os.lseek(descriptor, position, os.SEEK_SET)
    return 0


cdef int lock_for_descriptor(descriptor, bint locked) except -1:
    """On Linux, take or release a lock that belongs to the open file description.

    A process loses its own kind of lock when any thread closes the file, but this kind stays.
    """
    if sys.platform != "linux":
        return 0
    wanted = FLOCK.pack(fcntl.F_WRLCK if locked else fcntl.F_UNLCK, 0, DESCRIPTOR_BYTE, 1, 0)
    # It would wait for ever for a lock that the caller holds on the whole file.
    owner = FLOCK.unpack(fcntl.fcntl(descriptor, fcntl.F_OFD_GETLK, wanted))[4] if locked else None
    if owner != os.getpid():
        fcntl.fcntl(descriptor, fcntl.F_OFD_SETLKW, wanted)
    return 0


@cython.final
cdef class _Holder:
    """The lock at which this process's threads queue for one file, as they share the system's."""

    cdef object threads
    cdef int depth
    cdef object end
    cdef object __weakref__

    def __cinit__(self):
        self.threads = threading.RLock()


cdef dict holders = {}


cdef _Holder holder_of(key):
    """Return a file's one holder. `WeakValueDictionary.setdefault` could make two in a race."""
    holder = None
    while holder is None:  # One that has just died is about to be removed.
        fresh = _Holder()
        holder = holders.setdefault(key, weakref.ref(fresh, partial(holders.pop, key)))()
    return holder


@cython.final
cdef class FileLock:
    """Locks a file, as a context manager that may be nested.

    Attributes:
        lacks_locks: Whether the file system has proved to have no locks, so that this keeps out
            only the other threads of this process.
        end: The file's size as this process last left it, or None. Its writers set and share it.
    """

    cdef object descriptor
    cdef _Holder holder
    cdef readonly bint lacks_locks

    def __init__(self, descriptor):
        status = os.fstat(descriptor)
        self.descriptor = descriptor
        self.holder = holder_of((os.getpid(), status.st_dev, status.st_ino))

    @property
    def end(self):
        return self.holder.end

    @end.setter
    def end(self, size):
        self.holder.end = size

    def __enter__(self):
        self.holder.threads.acquire()
        self.holder.depth += 1
        try:
            if self.holder.depth == 1:
                self.set(lock_for_descriptor, True)
            # A nested turn asks too: a signal handler may have come before the outer one could.
            if self.holder.depth == 1 or sys.platform != "win32":
                self.set(lock_for_process, True)
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        self.holder.depth -= 1
        try:
            if self.holder.depth == 0:
                self.set(lock_for_process, False)
                self.set(lock_for_descriptor, False)
        finally:
            self.holder.threads.release()

    cdef int set(self, int (*change)(object, bint) except -1, bint locked) except -1:
        try:
            return change(self.descriptor, locked)
        except OSError as error:  # Unlocking fails if it was never taken, or the file is closed.
            if locked and error.errno not in NO_LOCKS:
                raise
            if locked and change == lock_for_process:
                self.lacks_locks = True
        return 0
