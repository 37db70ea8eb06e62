"""The records of a file's blocks: an iterator that reads them, and a buffer that gathers them."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize, PyBytes_GET_SIZE
from libc.stdint cimport int64_t
from libc.string cimport memmove

from avrocore._engine.cursor cimport Cursor, aim
from avrocore._engine.rows.decode cimport arm, decode_datum
from avrocore._engine.rows.encode cimport encode_datum
from avrocore._engine.guard cimport Guard, fault_error, spend_on_items
from avrocore._engine.output cimport release, rewind, used
from avrocore._engine.program cimport Binding, Program, current
from avrocore._engine.shims cimport unlikely
from avrocore._engine.rows.state cimport State
from avrocore._engine.rows.streams cimport write_all

import sys

from avrocore.errors import AvroError, CorruptFileError, LimitError, TruncatedError, UsageError


cpdef int check_block(Program program, int64_t count, Py_ssize_t size, offset) except -1:
    """Refuse a block whose count of records cannot be right, before any is built."""
    cdef Guard guard = program.guard
    if size and (count == 0 or program.empty_values):
        error = damage_in_block(None, size, None, offset)
    elif program.empty_values and spend_on_items(&guard, count, program.empty_values) < 0:
        error = fault_error(&guard, program.limits)
    elif count > size and not program.empty_values:
        error = CorruptFileError(f"{size:,} bytes cannot hold {count:,} records")
    else:
        return 0
    error.offset = offset
    raise error


def damage_in_block(error, left, record, offset):
    """The error of a record, placed in its file. Without one, `left` bytes follow the last."""
    if error is None:
        error = CorruptFileError(f"{left:,} bytes follow the block's last record")
    elif type(error) is TruncatedError:  # The file has not ended: its block is wrong.
        steps, error = error.steps, CorruptFileError("the record runs past the end of its block")
        error.steps = steps
    error.record, error.offset = record, offset
    return error


@cython.final
cdef class Records:
    """Decodes one record per step from `blocks`, which yields `(count, bytes, offset)`.

    Like a generator, it is finished once it has raised.
    """

    cdef Binding binding
    cdef Program program
    cdef object blocks, offset
    cdef bytes data
    cdef Cursor cursor
    cdef int64_t left, number
    cdef bint busy

    def __cinit__(self, Binding binding not None, blocks):
        self.binding = binding
        self.blocks = iter(blocks)

    def __iter__(self):
        return self

    def __next__(self):
        cdef Program program
        cdef bint done = False
        if unlikely(self.busy):
            raise UsageError("the reader is already in use, by another thread or by a hook")
        self.busy = True
        try:
            while unlikely(self.left == 0):
                if not self.next_block():
                    done = True
                    raise StopIteration
            program = current(self.binding)
            self.number += 1
            self.left -= 1
            record = decode_datum(program.root, &self.cursor)
            if unlikely(self.left == 0) and self.cursor.pos != self.cursor.end:
                left = self.cursor.end - self.cursor.pos
                raise damage_in_block(None, left, self.number, self.offset)
            done = True
            return record
        finally:
            self.busy = False
            if unlikely(not done):
                self.abandon()

    cdef bint next_block(self) except -1:
        self.data = self.offset = None
        block = next(self.blocks, None)
        if block is None:
            return False
        self.left, self.data, self.offset = block
        self.program = current(self.binding)
        aim(&self.cursor, PyBytes_AS_STRING(self.data), PyBytes_GET_SIZE(self.data))
        arm(&self.cursor, self.program)
        check_block(self.program, self.left, len(self.data), self.offset)
        if self.program.empty_values:
            self.cursor.guard.empty_left -= self.left
        return True

    cdef int abandon(self) except -1:
        self.left, self.data, self.blocks = 0, None, iter(())
        error = sys.exception()
        if self.offset is not None and isinstance(error, AvroError) and error.offset != self.offset:
            placed = damage_in_block(error, 0, self.number, self.offset)
            if placed is not error:
                raise placed from None
        return 0


@cython.final
cdef class Channel:
    """Writes to a stream. It is compiled so that no signal comes between a write and its record."""

    cdef object stream
    cdef readonly bint failed
    cdef readonly int64_t sent

    def __cinit__(self, stream):
        self.stream = stream

    cpdef int send(self, bytes data) except -1:
        self.failed = True
        write_all(self.stream, data)
        self.failed = False
        self.sent += len(data)
        return 0


@cython.final
cdef class BlockBuffer:
    """Encodes records, and sends `frame(count, bytes)` whenever they make a block.

    The records stay if `frame` is interrupted. Only one that is too large for any block is dropped.
    """

    cdef Binding binding
    cdef object frame
    cdef Channel channel
    cdef State state
    cdef Py_ssize_t largest
    cdef int64_t empty_used
    cdef bint busy
    cdef public Py_ssize_t interval
    cdef readonly int64_t count
    cdef public int64_t total

    def __cinit__(
        self, Binding binding not None, Py_ssize_t interval, frame, Channel channel not None
    ):
        self.binding = binding
        self.interval = interval
        self.frame = frame
        self.channel = channel
        self.largest = min(current(binding).limits.max_block_size, sys.maxsize)

    def __dealloc__(self):
        release(&self.state.out)

    def tell(self):
        """The size of the pending records."""
        return used(&self.state.out)

    def getvalue(self):
        """The bytes of the pending records."""
        return PyBytes_FromStringAndSize(<const char*>self.state.out.start, used(&self.state.out))

    def add(self, record):
        self.enter()
        try:
            self.append(record)
        finally:
            self.busy = False

    def extend(self, records):
        self.enter()
        try:
            for record in records:
                self.append(record)
        finally:
            self.busy = False

    def finish(self):
        """End the block if it holds any records."""
        if self.count:
            self.end_block()

    def end_block(self):
        self.enter()
        try:
            self.emit_first(self.count, used(&self.state.out))
        finally:
            self.busy = False

    cdef inline int enter(self) except -1:
        if unlikely(self.busy):
            raise UsageError("a hook cannot use the writer that called it")
        self.busy = True
        return 0

    cdef inline int append(self, record) except -1:
        cdef Program program = current(self.binding)
        cdef Py_ssize_t start = used(&self.state.out)
        cdef bint done = False
        self.state.guard = program.guard
        try:
            encode_datum(program, record, &self.state)
            done = True
        finally:
            if unlikely(not done) and isinstance(sys.exception(), AvroError):
                sys.exception().record = self.total + 1
        cdef int64_t empty = program.guard.empty_left - self.state.guard.empty_left
        if self.count and unlikely(
            used(&self.state.out) > self.largest or self.empty_used > self.state.guard.empty_left
        ):
            self.emit_first(self.count, start)  # With this record the block would break a limit.
        self.count += 1
        self.total += 1
        self.empty_used += empty
        if unlikely(used(&self.state.out) >= min(self.interval, self.largest)):
            self.emit_first(self.count, used(&self.state.out))
        return 0

    cdef int emit_first(self, int64_t count, Py_ssize_t size) except -1:
        cdef Py_ssize_t rest = used(&self.state.out) - size
        data = PyBytes_FromStringAndSize(<const char*>self.state.out.start, size)
        rewind(&self.state.out, size)  # The rest is a record that is not yet accepted.
        try:
            framed = self.frame(count, data)
        except LimitError:
            self.total -= count
            self.clear()
            raise
        self.clear()
        self.channel.send(framed)
        if rest:
            memmove(self.state.out.start, self.state.out.start + size, rest)
            rewind(&self.state.out, rest)
        return 0

    cdef void clear(self) noexcept:
        self.count = self.empty_used = 0
        rewind(&self.state.out, 0)
