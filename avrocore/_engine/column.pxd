from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from avrocore._engine.output cimport Output, reserve, used
from avrocore._engine.shims cimport unlikely


cpdef enum Layout:
    NULLS
    BITS
    FIXED_WIDTH
    SYMBOLS  # 32-bit indexes into a dictionary of strings.
    VARIABLE  # Offsets into `data`.
    LIST  # Offsets into the one child.
    STRUCT
    CHOICE  # A struct whose children are padded only when they next get a value.


# The buffers of an Arrow array under construction.
cdef struct Column:
    Output values  # A boolean takes a byte until the column is finished.
    int64_t length
    Output data
    Output nulls  # A set bit is a null, so that a valid value costs nothing. It may stop short.
    int64_t null_count
    Layout layout
    bint nullable
    bint is_text
    int64_t checked  # The rows whose text is known to be UTF-8.
    Py_ssize_t width  # The bytes of a value or an offset.
    int count
    Column* children


cdef class Columns:
    cdef Column* root
    cdef Py_ssize_t size
    cdef list shapes
    cdef int start(self) except -1
    cdef bint has_valid_text(self) noexcept nogil
    cdef object finish(self)


cdef int pad(Column* column, int64_t count) except -1 nogil
cdef int extend_nulls(Column* column, int64_t length) except -1 nogil


cdef inline int append(Column* column, const void* value, Py_ssize_t size) except -1 nogil:
    reserve(&column.values, size)
    memcpy(column.values.pos, value, size)
    column.values.pos += size
    column.length += 1
    return 0


cdef inline int append_null(Column* column) except -1 nogil:
    cdef int64_t zero = 0, row = column.length
    cdef int32_t offset = 0
    if column.layout == FIXED_WIDTH and column.width == 8:
        append(column, &zero, 8)
    elif column.layout == FIXED_WIDTH and column.width == 4:
        append(column, &zero, 4)
    elif column.layout == VARIABLE:
        offset = <int32_t>used(&column.data)
        append(column, &offset, 4)
    else:
        return pad(column, 1)
    if unlikely(row >> 3 >= used(&column.nulls)):
        extend_nulls(column, row + 1)
    column.nulls.start[row >> 3] |= <uint8_t>(1 << (row & 7))
    column.null_count += 1
    return 0
