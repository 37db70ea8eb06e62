"""Gathers the rows of blocks or of messages into batches of columns."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_GET_SIZE
from cpython.list cimport PyList_GET_ITEM
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memset

from avrocore._engine.columns.column cimport Column, Columns, add_rows
from avrocore._engine.cursor cimport aim
from avrocore._engine.columns.decode cimport STOPPED, Reading, decode_row, decode_rows
from avrocore._engine.columns.export cimport export
from avrocore._engine.guard cimport (
    BAD_TEXT,
    BAD_UUID,
    COLUMN_OVERFLOW,
    COLUMNS_TOO_LARGE,
    UNFIT_VALUE,
    UNRESOLVED,
    Fault,
    fault_error,
)
from avrocore._engine.output cimport Output, put_raw, release, reserve, rewind, used
from avrocore._engine.program cimport Node, Program
from avrocore._engine.shims cimport prefetch
from avrocore._engine.columns.decode_fast_path cimport LOOKAHEAD

from avrocore._engine.rows.block_reading import check_block, damage_in_block
from avrocore._engine.rows.streams import leftover_error
from avrocore.errors import (
    TEXT_AS_BYTES,
    UNDERLYING_VALUES,
    DecodeError,
    InvalidTextError,
    UsageError,
    ValueRangeError,
)

cdef enum:
    FULL_BATCH = 32 << 20  # The bytes of input and of columns after which a batch ends.
    GROUP = 1024  # The messages decoded in one go, unless they pass GROUP_SIZE first.
    GROUP_SIZE = 1 << 17

cdef struct Message:
    const Node* root  # NULL for a row of nulls.
    Py_ssize_t size


@cython.final
cdef class BatchBuilder:
    """Decodes into one batch of columns after another. One thread may use it at a time.

    Every program given to it must have been compiled for its shape. After an error it is spent.

    The fast path leaves checks to be made later and in bulk. If anything fails, the rows are read
    once more without it, only to find the value at fault.
    """

    cdef Columns columns
    cdef Reading reading
    cdef Program program
    cdef readonly int64_t taken  # The bytes of input and of columns in the batch so far.
    cdef readonly int64_t input_size  # The bytes of input alone.
    cdef readonly int64_t largest  # The most that it has taken, and so holds memory for.
    # The open block:
    cdef bytes data
    cdef object offset
    cdef int64_t left, number
    # The messages at hand, copied together so that the fast path can look past each:
    cdef Output bodies
    cdef Message[GROUP] messages

    def __cinit__(self, shape):
        self.columns = Columns(shape)

    def __dealloc__(self):
        release(&self.bodies)

    @property
    def rows(self):
        return self.columns.root.length

    def finish(self, allocate):
        """An `arrow_array` capsule with the rows so far, as a struct. The next batch starts."""
        capsule = export(self.columns, allocate)
        self.largest, self.taken, self.input_size = max(self.largest, self.taken), 0, 0
        return capsule

    cdef int arm(self, Program program, Py_ssize_t size) except -1:
        self.program = program
        self.reading.cursor.guard = program.guard
        self.reading.memory_left = min(program.limits.table_allowance(size), 2**62)
        return 0

    def open_block(self, Program program not None, count, bytes data not None, offset, before):
        """Make this block, which follows `before` records, the one that `fill` reads."""
        check_block(program, count, len(data), offset)
        self.data, self.left, self.offset, self.number = data, count, offset, before
        aim(&self.reading.cursor, PyBytes_AS_STRING(data), PyBytes_GET_SIZE(data))
        self.reading.fast_path_end = self.reading.cursor.start + max(len(data) - LOOKAHEAD, 0)
        self.arm(program, len(data))
        if program.empty_values:
            self.reading.cursor.guard.empty_left -= self.left

    def fill(self):
        """Read on in the block. Returns False if it stops early because the batch is full."""
        cdef Reading* reading = &self.reading
        cdef Reading before = self.reading
        cdef Column* table = self.columns.root
        cdef const Node* root = self.program.root
        # Input and memory both count down, so their sum tells how much has been taken.
        cdef int64_t start = reading.cursor.end - reading.cursor.pos + reading.memory_left
        cdef int64_t rows = table.length, full = start - (FULL_BATCH - self.taken)
        cdef int status
        with nogil:
            status = decode_rows(root, table, self.left, full, reading)
            if status or not self.columns.has_valid_text():
                reading[0], table.length = before, rows
                reading.fast_path_end = reading.cursor.start
                status = decode_rows(root, table, self.left, full, reading)
        cdef int64_t left = reading.cursor.end - reading.cursor.pos
        self.input_size += reading.cursor.pos - before.cursor.pos
        self.taken += start - left - reading.memory_left
        self.number += table.length - rows
        self.left -= table.length - rows
        if status or (self.left == 0 and left):
            raise damage_in_block(self.fault() if status else None, left, self.number, self.offset)
        if self.left == 0:
            self.data = None
        return self.left == 0

    def add_messages(self, list buffers not None, Py_ssize_t first, programs, list starts):
        """Decode some messages from `buffers[first]` on, and return the index of the next.

        `programs` is one for all, or a list with one for each, or None for a row of nulls. `starts`
        says where each body starts, unless it is None.
        """
        cdef Py_ssize_t count = self.gather(buffers, first, programs, starts), done = 0, i
        cdef Reading* reading = &self.reading
        cdef int64_t taken = self.taken
        cdef int status
        if self.program is not None:
            self.arm(self.program, 0)
        reading.fast_path_end = self.bodies.pos
        cdef Reading before = self.reading
        with nogil:
            status = self.decode_messages(count, &done)
            if status or not self.columns.has_valid_text():
                reading[0], self.taken, done = before, taken, 0
                reading.fast_path_end = self.bodies.start
                status = self.decode_messages(count, &done)
        if status:
            left = reading.cursor.end - reading.cursor.pos
            error = self.fault() if reading.culprit != NULL else leftover_error(left)
            error.source = f"message {first + done}"
            raise error
        for i in range(done):
            self.input_size += self.messages[i].size + 1  # Even an empty one was sent.
        return first + done

    cdef Py_ssize_t gather(self, list buffers, Py_ssize_t first, programs, list starts) except -1:
        cdef Py_ssize_t count = 0, start = 0, size
        cdef bint mixed = type(programs) is list
        rewind(&self.bodies, 0)
        if not mixed:
            self.program = <Program?>programs
        while count < min(len(buffers) - first, GROUP) and used(&self.bodies) < GROUP_SIZE:
            prefetch(PyList_GET_ITEM(buffers, min(first + count + 16, len(buffers) - 1)))
            self.messages[count] = Message(NULL, 0)
            if not mixed or (<list>programs)[first + count] is not None:
                if mixed:
                    self.program = <Program?>(<list>programs)[first + count]
                buffer = buffers[first + count]
                if type(buffer) is not bytes:
                    buffer = as_bytes(buffer, first + count)
                if starts is not None:
                    start = starts[first + count]
                size = PyBytes_GET_SIZE(buffer) - start
                if start < 0 or size < 0:
                    raise UsageError(f"the start {start} lies outside message {first + count}")
                put_raw(&self.bodies, PyBytes_AS_STRING(buffer) + start, size)
                self.messages[count] = Message(self.program.root, size)
            count += 1
        reserve(&self.bodies, LOOKAHEAD)
        memset(self.bodies.pos, 0, LOOKAHEAD)
        return count

    cdef int decode_messages(self, Py_ssize_t count, Py_ssize_t* done) except -1 nogil:
        cdef Reading* reading = &self.reading
        cdef int64_t empty_left = reading.cursor.guard.empty_left, memory_left = reading.memory_left
        cdef const uint8_t* body = self.bodies.start
        cdef const Message* message
        while done[0] < count and self.taken < FULL_BATCH:
            message = &self.messages[done[0]]
            if message.root == NULL:
                add_rows(self.columns.root, 1)
                self.taken += self.columns.root.row_size
            else:
                aim(&reading.cursor, body, message.size)
                body += message.size
                if decode_row(message.root, self.columns.root, reading):
                    return STOPPED
                if reading.cursor.pos != body:
                    return STOPPED
                self.taken += message.size + memory_left - reading.memory_left
                reading.cursor.guard.empty_left, reading.memory_left = empty_left, memory_left
            done[0] += 1
        return 0

    cdef object fault(self):
        cdef Fault fault = self.reading.cursor.guard.fault
        target, limits = <object>self.reading.culprit.target, self.program.limits
        if fault == BAD_TEXT:
            error = InvalidTextError("a string is not UTF-8").advising(TEXT_AS_BYTES)
        elif fault == BAD_UUID:
            error = DecodeError("the text is no UUID").advising(UNDERLYING_VALUES)
        elif fault == UNFIT_VALUE:
            error = ValueRangeError(f"a stored value is no exact {target.expected}")
            error.advising(UNDERLYING_VALUES if target.is_logical else None)
        elif fault == UNRESOLVED:
            error = target.mismatches[self.reading.cursor.guard.detail].error()
        elif fault == COLUMNS_TOO_LARGE:
            error = limits.exceeded("max_table_memory", "the memory for the columns of one block")
        elif fault == COLUMN_OVERFLOW:
            error = ValueRangeError("one value holds more than the 2 GiB that an Arrow column can")
        else:
            error = fault_error(&self.reading.cursor.guard, limits)
        error.steps = target.steps
        return error


cdef bytes as_bytes(buffer, index):
    try:
        return bytes(memoryview(buffer))
    except TypeError:
        raise UsageError(f"message {index} is {type(buffer).__name__}, not bytes") from None
