"""A reader that an exception has stopped must not look as if its data had ended."""

cimport cython

from avrocore.errors import AvroError, UsageError


def interruption_by(error):
    """What to raise when the reader is resumed. None after an error that said why it ends."""
    if isinstance(error, (AvroError, StopIteration)):
        return None
    return f"the reader was stopped by {type(error).__name__} before its end; open it again"


def in_use():
    return UsageError("the reader is already in use, by another thread or by a hook")


@cython.final
cdef class Guarded:
    """The items of a generator, which by itself would just end after any exception."""

    cdef object items, interruption
    cdef bint busy

    def __cinit__(self, items):
        self.items = items

    def __iter__(self):
        return self

    @cython.critical_section
    def __next__(self):
        if self.interruption is not None:
            raise UsageError(self.interruption)
        if self.busy:
            raise in_use()
        self.busy = True
        try:
            return next(self.items)
        except BaseException as error:
            self.interruption = interruption_by(error)
            raise
        finally:
            self.busy = False

    def close(self):
        close_items = self.items.close
        with cython.critical_section(self):
            self.interruption = "the reader is closed"
            close_items()
