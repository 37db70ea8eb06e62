"""One datum to or from a buffer or a stream."""

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize, PyBytes_GET_SIZE
from libc.stdint cimport uint8_t

from avrocore._engine.cursor cimport Cursor, Source, aim, position
from avrocore._engine.decode cimport arm, decode_datum
from avrocore._engine.encode cimport encode_datum
from avrocore._engine.output cimport begin, put_raw, release, used
from avrocore._engine.program cimport Binding, current
from avrocore._engine.shims cimport PyObject_CallOneArg, likely, unlikely
from avrocore._engine.state cimport State

import io
import sys
import weakref
from errno import EAGAIN

from avrocore.errors import AvroError, DecodeError, UsageError

cdef object BytesIO = io.BytesIO, BufferedReader = io.BufferedReader, RawIOBase = io.RawIOBase
cdef object READ = BytesIO.read, WRITE = BytesIO.write
cdef object GETVALUE = BytesIO.getvalue, TELL = BytesIO.tell, SEEK = BytesIO.seek

cdef enum:
    LARGEST_COPY = 1 << 16

# The last stream whose buffer was too large to copy for each datum. It is read piece by piece.
cdef object costly = None


cdef int mark_costly(stream) except -1:
    global costly
    costly = weakref.ref(stream)
    return 0


cdef bint is_costly(stream) except -1:
    global costly
    marked = costly()
    if marked is None:
        costly = None
    return marked is stream


cdef inline object decode_placed(Program program, Cursor* cursor):
    cdef bint done = False
    arm(cursor, program)
    try:
        value = decode_datum(program.root, cursor)
        done = True
    finally:
        if unlikely(not done):
            note_offset(position(cursor))
    return value


cdef int note_offset(offset) except -1:
    error = sys.exception()
    if isinstance(error, AvroError) and error.offset is None:
        error.offset = offset
    return 0


cdef object decode_buffer(Program program, buffer, Py_ssize_t start):
    """The datum that fills the buffer from `start` on."""
    cdef Py_buffer view
    if likely(type(buffer) is bytes):
        return decode_whole(program, PyBytes_AS_STRING(buffer), PyBytes_GET_SIZE(buffer), start)
    PyObject_GetBuffer(buffer, &view, PyBUF_SIMPLE)
    try:
        return decode_whole(program, view.buf, view.len, start)
    finally:
        PyBuffer_Release(&view)


cdef inline object decode_whole(
    Program program, const void* data, Py_ssize_t size, Py_ssize_t start
):
    cdef Cursor cursor
    if unlikely(not 0 <= start <= size):
        raise UsageError(f"the start {start} lies outside the {size} bytes")
    aim(&cursor, data, size)
    cursor.pos += start
    value = decode_placed(program, &cursor)
    if unlikely(cursor.pos != cursor.end):
        error = leftover_error(cursor.end - cursor.pos)
        error.offset = position(&cursor)
        raise error
    return value


def leftover_error(left):
    return DecodeError(f"{left:,} bytes are left after the datum; is the writer schema right?")


cdef object decode_stream(Program program, stream):
    """The next datum, leaving the stream exactly after it."""
    cdef Cursor cursor
    cdef Source source
    cdef Py_ssize_t start
    cdef bint may_look = costly is None or not is_costly(stream)
    if may_look and (
        type(stream) is BytesIO or (isinstance(stream, BytesIO) and type(stream).read is READ)
    ):
        data = PyObject_CallOneArg(GETVALUE, stream)  # Shared, unless someone holds a view of it.
        if unlikely(PyBytes_GET_SIZE(data) > LARGEST_COPY) and GETVALUE(stream) is not data:
            mark_costly(stream)
        start = min(<Py_ssize_t>PyObject_CallOneArg(TELL, stream), PyBytes_GET_SIZE(data))
        aim(&cursor, PyBytes_AS_STRING(data) + start, PyBytes_GET_SIZE(data) - start)
        try:
            return decode_placed(program, &cursor)
        finally:
            SEEK(stream, start + position(&cursor))
    source = Source.__new__(Source)
    source.attach(&cursor, stream)
    # Peeking at a pipe would wait for a byte that an empty datum does not have.
    if may_look and type(stream) is BufferedReader and program.empty_weight == 0:
        source.peek(&cursor)
        if source.peeked > LARGEST_COPY:
            mark_costly(stream)
    try:
        return decode_placed(program, &cursor)
    finally:
        source.settle(&cursor)


cdef bytes encode_bytes(Program program, bytes prefix, value):
    cdef uint8_t[2048] memory  # On the stack, so that calls need no lock and may nest.
    cdef State state
    begin(&state.out, memory, sizeof(memory))
    state.guard = program.guard
    try:
        if prefix is not None:
            put_raw(&state.out, PyBytes_AS_STRING(prefix), PyBytes_GET_SIZE(prefix))
        encode_datum(program, value, &state)
        return PyBytes_FromStringAndSize(<const char*>state.out.start, used(&state.out))
    finally:
        release(&state.out)


cpdef int write_all(stream, data) except -1:
    """Write all the bytes, however few the stream takes at a time."""
    if type(stream) is BytesIO:
        WRITE(stream, data)
        return 0
    while True:
        taken = stream.write(data)
        if taken is None and isinstance(stream, RawIOBase):
            raise BlockingIOError(EAGAIN, "the stream takes no bytes now; use a blocking one")
        if type(taken) is not int or taken >= len(data):
            return 0  # Many file-like objects return nothing.
        if taken <= 0:
            raise OSError("the stream takes no more bytes")
        data = memoryview(data)[taken:]


def read_datum(Binding binding not None, stream):
    return decode_stream(current(binding), stream)


def from_bytes(Binding binding not None, buffer):
    return decode_buffer(current(binding), buffer, 0)


def to_bytes(Binding binding not None, value):
    return encode_bytes(current(binding), None, value)
