"""Gathers the rows of blocks or of messages into batches of columns."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_GET_SIZE
from cpython.list cimport PyList_GET_ITEM
from cpython.object cimport PyObject
from libc.stdint cimport INT64_MIN, int64_t, uint8_t
from libc.string cimport memcpy, memset

from avrocore._engine.columns.arena cimport Arena
from avrocore._engine.columns.arrays cimport bit_at
from avrocore._engine.columns.column cimport Column, Columns, add_rows
from avrocore._engine.cursor cimport Cursor, aim
from avrocore._engine.columns.decode cimport STOPPED, Reading, decode_rows
from avrocore._engine.columns.decode_flat cimport decode_flat
from avrocore._engine.columns.decode_scalars cimport LOOKAHEAD
from avrocore._engine.columns.decode_steps cimport Step, Steps, steps_for
from avrocore._engine.columns.export cimport export, tree_size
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
from avrocore._engine.output cimport Output, put_raw, release, reserve, rewind
from avrocore._engine.program cimport Program
from avrocore._engine.shims cimport prefetch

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
    GROUP_SIZE = 1 << 16
    LONG_MESSAGE = 2048  # From this size on, a copy costs more than a slow path for the last bytes.
    MOST_PROGRAMS = 64  # Whose steps are kept from one block or group to the next.
    UNCOUNTED = -1  # The rows left in a run of datums.

cdef struct Message:
    const Step* start  # NULL for a row of nulls.
    Py_ssize_t size
    const uint8_t* body  # NULL if it is among the copies.


@cython.final
cdef class PackedMessages:
    """Messages in an Arrow array of `large_binary`, which must have passed its full validation."""

    cdef object array
    cdef const uint8_t* validity
    cdef const int64_t* offsets
    cdef const char* data
    cdef Py_ssize_t first, count

    def __cinit__(self, array):
        validity, offsets, data = [one.address if one else 0 for one in array.buffers()]
        self.array, self.first, self.count = array, array.offset, len(array)
        self.validity, self.offsets = <uint8_t*><size_t>validity, <int64_t*><size_t>offsets
        self.data = <char*><size_t>data

    def __len__(self):
        return self.count

    cdef inline bint is_null(self, Py_ssize_t at) noexcept:
        return self.validity != NULL and not bit_at(self.validity, self.first + at)


@cython.final
cdef class BatchBuilder:
    """Decodes into one batch of columns after another. One thread may use it at a time.

    Every program given to it must have been compiled for its shape. After an error it is spent.
    `allocate` is as for `take_memory`.

    The flat loop leaves checks to be made later and in bulk. If anything fails, the rows are read
    once more by the general path, only to find the value at fault.
    """

    cdef Columns columns
    cdef Arena arena
    cdef Reading reading
    cdef Program program
    cdef const Step* start  # Of the program's steps.
    cdef dict steps  # By their program.
    cdef readonly int64_t taken  # The bytes of input and of columns in the batch so far.
    cdef readonly int64_t input_size  # The bytes of input alone.
    cdef readonly int64_t largest  # The most that it has taken, and so holds memory for.
    cdef readonly object bad_message  # The index of that which `add_messages` failed on, or None.
    # The open block:
    cdef bytes data
    cdef object offset
    cdef int64_t left, number
    # The messages at hand. Short ones are copied together, so the flat loop can look past each.
    cdef Output bodies
    cdef list long_messages
    cdef Message[GROUP] messages

    def __cinit__(self, shape, allocate):
        self.columns, self.steps, self.long_messages = Columns(shape), {}, []
        self.arena = Arena(self.columns, allocate)

    def __dealloc__(self):
        release(&self.bodies)

    @property
    def rows(self):
        return self.columns.root.length

    @property
    def size(self):
        """The bytes that the rows so far take in Arrow."""
        self.arena.prepare()
        return tree_size(self.columns.root, self.columns.root.length, False)

    def finish(self):
        """An `arrow_array` capsule with the rows so far, as a struct. The next batch starts."""
        self.arena.prepare()
        capsule = export(self.arena)
        self.largest, self.taken, self.input_size = max(self.largest, self.taken), 0, 0
        return capsule

    cdef int use(self, program) except -1:
        if program is not self.program:
            if program not in self.steps:
                self.steps[program] = steps_for(<Program?>program, self.columns)
            self.program, self.start = program, (<Steps>self.steps[program]).start
        return 0

    cdef void forget_old_programs(self) noexcept:
        if len(self.steps) > MOST_PROGRAMS:
            self.steps.clear()
            self.program = None

    cdef int arm(self, Py_ssize_t size) except -1:
        self.reading.cursor.guard = self.program.guard
        self.reading.memory_left = min(self.program.limits.table_allowance(size), 2**62)
        return 0

    def open_block(self, Program program not None, count, bytes data not None, offset, before):
        """Make this block, which follows `before` records, the one that `fill` reads."""
        check_block(program, count, len(data), offset)
        self.begin(program, count, data, offset, before)
        if program.empty_values:
            self.reading.cursor.guard.empty_left -= self.left

    def open_run(self, Program program not None, buffer, index):
        """As `open_block`, for the message of that index, which holds any number of datums."""
        data = buffer if type(buffer) is bytes else as_bytes(buffer, index)
        if data and program.empty_values:
            raise leftover_error(len(data))
        self.begin(program, UNCOUNTED, data, None, 0)

    cdef int begin(self, Program program, count, bytes data, offset, before) except -1:
        self.data, self.left, self.offset, self.number = data, count, offset, before
        aim(&self.reading.cursor, PyBytes_AS_STRING(data), PyBytes_GET_SIZE(data))
        self.forget_old_programs()
        self.use(program)
        return self.arm(len(data))

    cdef int decode_block(self, int64_t full, const uint8_t* safe_end) except -1 nogil:
        cdef Reading* reading = &self.reading
        cdef Cursor* cursor = &reading.cursor
        if self.left != UNCOUNTED:
            return self.decode(self.start, self.left, full, safe_end)
        while cursor.pos < cursor.end and cursor.end - cursor.pos + reading.memory_left > full:
            if self.decode(self.start, 1, INT64_MIN, safe_end):
                return STOPPED
        return 0

    cdef inline int decode(
        self, const Step* start, int64_t count, int64_t full, const uint8_t* safe_end
    ) except -1 nogil:
        if self.reading.checks_text:
            return decode_rows(start.node, self.columns.root, count, full, &self.reading)
        return decode_flat(start, count, full, safe_end, &self.reading)

    def fill(self):
        """Read on in the block. Returns False if it stops early because the batch is full."""
        cdef Reading* reading = &self.reading
        cdef Reading before = self.reading
        cdef Column* table = self.columns.root
        cdef const uint8_t* safe_end = reading.cursor.start + max(len(self.data) - LOOKAHEAD, 0)
        # Input and memory both count down, so their sum tells how much has been taken.
        cdef int64_t start = reading.cursor.end - reading.cursor.pos + reading.memory_left
        cdef int64_t rows = table.length, full = start - (FULL_BATCH - self.taken)
        cdef int status
        self.arena.prepare()
        with nogil:
            status = self.decode_block(full, safe_end)
            if status or not self.columns.has_valid_text():
                reading[0], table.length = before, rows
                reading.checks_text = True
                status = found(self.decode_block(full, safe_end))
        cdef int64_t left = reading.cursor.end - reading.cursor.pos
        self.input_size += reading.cursor.pos - before.cursor.pos
        self.taken += start - left - reading.memory_left
        self.number += table.length - rows
        if self.left != UNCOUNTED:
            self.left -= table.length - rows
        elif status:
            error = self.fault()
            error.record = self.number
            raise error
        elif left == 0:
            self.left = 0
        if status or (self.left == 0 and left):
            raise damage_in_block(self.fault() if status else None, left, self.number, self.offset)
        if self.left == 0:
            self.data = None
        return self.left == 0

    def add_messages(self, buffers, Py_ssize_t first, programs, list starts):
        """Decode some messages from `buffers[first]` on, and return the index of the next.

        `programs` is one for all, or a list with one for each, or None for a row of nulls. `starts`
        says where each body starts, unless it is None. `buffers` is a list, or `PackedMessages`
        with one program and no starts.
        """
        cdef Py_ssize_t count, done = 0, i
        rewind(&self.bodies, 0)
        self.forget_old_programs()
        if type(buffers) is PackedMessages:
            count = self.gather_packed(buffers, first, programs)
        else:
            with cython.critical_section(buffers):  # It may be the caller's.
                count = self.gather(<list?>buffers, first, programs, starts)
        reserve(&self.bodies, LOOKAHEAD)
        memset(self.bodies.pos, 0, LOOKAHEAD)
        cdef Reading* reading = &self.reading
        cdef int64_t taken = self.taken
        cdef int status
        if self.program is not None:
            self.arm(0)
        cdef Reading before = self.reading
        self.arena.prepare()
        with nogil:
            status = self.decode_messages(count, &done)
            if status or not self.columns.has_valid_text():
                reading[0], self.taken, done = before, taken, 0
                reading.checks_text = True
                status = found(self.decode_messages(count, &done))
        self.long_messages.clear()
        if status:
            left = reading.cursor.end - reading.cursor.pos
            error = self.fault() if reading.culprit != NULL else leftover_error(left)
            error.source, self.bad_message = f"message {first + done}", first + done
            raise error
        for i in range(done):
            self.input_size += self.messages[i].size + 1  # Even an empty one was sent.
        return first + done

    cdef Py_ssize_t gather(self, list buffers, Py_ssize_t first, programs, list starts) except -1:
        cdef Py_ssize_t at = first, total = len(buffers), start = 0, size, taken = 0
        cdef const char* body
        cdef bint mixed = type(programs) is list
        cdef PyObject* buffer
        if not mixed:
            self.use(programs)
        while at < min(total, first + GROUP) and taken < GROUP_SIZE:
            prefetch(PyList_GET_ITEM(buffers, min(at + 16, total - 1)))
            self.messages[at - first] = Message(NULL, 0, NULL)
            if not mixed or (<list>programs)[at] is not None:
                if mixed:
                    self.use((<list>programs)[at])
                if starts is not None:
                    start = starts[at]
                buffer = PyList_GET_ITEM(buffers, at)
                if type(<object>buffer) is not bytes:
                    copy = as_bytes(<object>buffer, at)
                    buffer, total = <PyObject*>copy, len(buffers)  # That may have run any code.
                size = PyBytes_GET_SIZE(<object>buffer) - start
                if start < 0 or size < 0:
                    raise UsageError(f"the start {start} lies outside message {at}")
                body, taken = PyBytes_AS_STRING(<object>buffer) + start, taken + size
                if size >= LONG_MESSAGE:
                    self.long_messages.append(<object>buffer)
                self.hold(at - first, body, size)
            at += 1
        return at - first

    cdef Py_ssize_t gather_packed(self, PackedMessages packed, Py_ssize_t first, program) except -1:
        cdef Py_ssize_t at = first, size, taken = 0
        cdef const int64_t* offsets = packed.offsets + packed.first
        self.use(program)
        while at < min(packed.count, first + GROUP) and taken < GROUP_SIZE:
            if packed.is_null(at):
                self.messages[at - first] = Message(NULL, 0, NULL)
            else:
                size = offsets[at + 1] - offsets[at]
                self.hold(at - first, packed.data + offsets[at] if size else <char*>"", size)
                taken += size
            at += 1
        return at - first

    cdef inline int hold(self, Py_ssize_t index, const char* body, Py_ssize_t size) except -1:
        if size < LONG_MESSAGE:
            put_message(&self.bodies, body, size)
            body = NULL
        self.messages[index] = Message(self.start, size, <const uint8_t*>body)
        return 0

    cdef int decode_messages(self, Py_ssize_t count, Py_ssize_t* done) except -1 nogil:
        cdef Reading* reading = &self.reading
        cdef int64_t empty_left = reading.cursor.guard.empty_left, memory_left = reading.memory_left
        cdef const uint8_t* next_copy = self.bodies.start
        cdef const uint8_t* safe_end
        cdef Column* table = self.columns.root
        cdef const Message* message
        cdef int status
        while done[0] < count and self.taken < FULL_BATCH:
            message = &self.messages[done[0]]
            if message.start == NULL:
                add_rows(table, 1)
                self.taken += table.row_size
            else:
                if message.body == NULL:
                    aim(&reading.cursor, next_copy, message.size)
                    next_copy, safe_end = reading.cursor.end, self.bodies.pos
                else:
                    aim(&reading.cursor, message.body, message.size)
                    safe_end = reading.cursor.end - LOOKAHEAD
                status = self.decode(message.start, 1, INT64_MIN, safe_end)
                if status or reading.cursor.pos != reading.cursor.end:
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
            error = target.unfit()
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


cdef inline int put_message(Output* out, const char* data, Py_ssize_t size) except -1:
    """For the usual sizes with no branch on the size, which the processor could not predict."""
    cdef Py_ssize_t i, at
    if not 16 <= size <= 128:
        return put_raw(out, data, size)
    reserve(out, size)
    cdef uint8_t* to = out.pos
    for i in range(8):
        at = min(16 * i, size - 16)
        memcpy(to + at, data + at, 16)
    out.pos = to + size
    return 0


cdef int found(int status) except -1 nogil:
    if status == 0:  # The columns now hold some rows twice.
        with gil:
            raise AssertionError("the general path read what the flat loop could not")
    return status


cdef bytes as_bytes(buffer, index):
    try:
        return bytes(memoryview(buffer))
    except TypeError:
        raise UsageError(f"message {index} is {type(buffer).__name__}, not bytes") from None
