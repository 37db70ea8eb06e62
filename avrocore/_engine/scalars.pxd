"""Writing the plain Python value of each type that has no parts."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_GET_SIZE
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.object cimport PyObject
from libc.math cimport isinf
from libc.stdint cimport INT32_MAX, INT32_MIN, INT64_MAX, int64_t, uint8_t

from avrocore._engine.decimals cimport Decimal, put_decimal
from avrocore._engine.guard cimport check_decimal_size
from avrocore._engine.output cimport put_byte, put_bytes, put_double, put_float, put_long, put_raw
from avrocore._engine.program cimport Code, Node
from avrocore._engine.shims cimport (
    PyDict_GetItemWithError,
    PyLong_AsLongLongAndOverflow,
    PyUnicode_DATA,
    PyUnicode_GET_LENGTH,
    PyUnicode_IS_COMPACT_ASCII,
    likely,
    unlikely,
)
from avrocore._engine.state cimport NARROWED, RESPELLED, State
from avrocore._engine.temporal cimport OTHERWISE, ROUNDED, UNFIT, temporal_number
from avrocore._engine.text cimport put_text
from avrocore._engine.uuids cimport (
    UUID_SIZE,
    UUID_TEXT_SIZE,
    format_uuid,
    parse_uuid,
    uuid_bytes,
    uuid_class,
)

# Each function returns 1 if it wrote the value, and 0, having written nothing, if it cannot.


cdef inline int put_common(const Node* node, value, State* state) except -1:
    """The cases that most fields meet; small enough to inline into every loop."""
    cdef PyObject* index
    if node.code == Code.STRING:
        return put_text(&state.out, value) if likely(type(value) is str) else 0
    elif node.code == Code.LONG or node.code == Code.INT:
        return put_integer(value, node.code == Code.INT, state) if likely(type(value) is int) else 0
    elif node.code == Code.DOUBLE:
        if likely(type(value) is float):
            put_double(&state.out, PyFloat_AS_DOUBLE(value))
            return 1
    elif node.code == Code.FLOAT:
        if likely(type(value) is float):
            return put_single(node, PyFloat_AS_DOUBLE(value), state)
    elif node.code == Code.BOOLEAN:
        if likely(value is True or value is False):
            put_byte(&state.out, value is True)
            return 1
    elif node.code == Code.ENUM:
        if likely(type(value) is str):
            index = PyDict_GetItemWithError(<object>node.data, value)
            return put_integer(<object>index, True, state) if likely(index != NULL) else 0
    elif node.code == Code.NULL_:
        return value is None
    return 0


cdef inline int put_integer(value, bint is_int, State* state) except -1:
    cdef int overflow = 0
    cdef int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow)
    if unlikely(overflow or (is_int and not INT32_MIN <= number <= INT32_MAX)):
        return 0
    put_long(&state.out, number)
    return 1


cdef inline int put_single(const Node* node, double number, State* state) except -1:
    cdef float single = <float>number
    if unlikely(isinf(single)) and not isinf(number):
        return 0
    state.cost.of[<int>NARROWED] += single != number and number == number
    if unlikely(node.scale != 0):
        put_double(&state.out, number)
    else:
        put_float(&state.out, single)
    return 1


cdef inline int put_uncommon(const Node* node, value, State* state) except -1:
    """Logical types with their underlying values, bytes, and integers as real numbers."""
    cdef uint8_t[UUID_SIZE] raw
    cdef uint8_t[UUID_TEXT_SIZE] text
    cdef int64_t number = 0
    cdef int fit
    cdef Code code = node.code
    if Code.DATE <= code <= Code.LOCAL_TIMESTAMP:
        if type(value) is int:
            state.cost.of[<int>RESPELLED] += node.scale < 1_000_000_000  # Not nanoseconds.
            return put_integer(value, node.size == 32, state)
        fit = temporal_number(node, value, &number)
        if fit != UNFIT:
            state.cost.of[<int>NARROWED] += fit == ROUNDED
            state.cost.of[<int>RESPELLED] += fit == OTHERWISE
            put_long(&state.out, number)
            return 1
    elif code == Code.DOUBLE or code == Code.FLOAT:
        return put_whole_as_real(node, value, state) if type(value) is int else 0
    elif (code == Code.DECIMAL or code == Code.BIG_DECIMAL) and type(value) is Decimal:
        state.cost.of[<int>RESPELLED] += code == Code.BIG_DECIMAL  # It reads back as bytes.
        return put_decimal(&state.out, &state.guard, node, value)
    elif (code == Code.UUID_TEXT or code == Code.UUID_FIXED) and type(value) is uuid_class():
        uuid_bytes(value, raw)
        if code == Code.UUID_FIXED:
            state.cost.of[<int>RESPELLED] += 1  # It reads back as bytes.
            put_raw(&state.out, raw, UUID_SIZE)
        else:
            format_uuid(raw, text)
            put_bytes(&state.out, text, UUID_TEXT_SIZE)
        return 1
    elif code == Code.UUID_TEXT:
        if type(value) is str and PyUnicode_IS_COMPACT_ASCII(value) and parse_uuid(
            <const uint8_t*>PyUnicode_DATA(value), PyUnicode_GET_LENGTH(value), raw
        ):
            state.cost.of[<int>RESPELLED] += 1
            return put_text(&state.out, value)
    elif type(value) is bytes and (
        code == Code.BYTES or code == Code.FIXED or Code.DECIMAL <= code <= Code.DURATION
    ):
        number = PyBytes_GET_SIZE(value)
        if code == Code.DECIMAL and check_decimal_size(&state.guard, number) < 0:
            return 0
        state.cost.of[<int>RESPELLED] += code == Code.DECIMAL or code == Code.DURATION
        if node.size < 0:
            put_bytes(&state.out, PyBytes_AS_STRING(value), number)
            return 1
        if number == node.size:
            put_raw(&state.out, PyBytes_AS_STRING(value), number)
            return 1
    return 0


cdef inline int put_whole_as_real(const Node* node, value, State* state) except -1:
    cdef int overflow = 0
    cdef int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow)
    cdef double real = <double>number
    if overflow or real >= <double>INT64_MAX:
        return 0
    state.cost.of[<int>RESPELLED] += 1
    if node.code == Code.FLOAT:
        state.cost.of[<int>NARROWED] += <int64_t>real != number
        return put_single(node, real, state)
    if <int64_t>real != number:
        return 0
    put_double(&state.out, real)
    return 1
