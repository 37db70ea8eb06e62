from libc.stdint cimport int64_t, uint8_t

from avrocore._engine.columns.arrow_abi cimport ArrowArray
from avrocore._engine.guard cimport Guard
from avrocore._engine.output cimport Output
from avrocore._engine.program cimport Node


cdef enum:
    DECLINED = 1  # A function returns -1 only for a Python exception.
    NO_CHILD = -1
    SEVERAL_CHILDREN = -2

cdef struct Writing:
    Output out
    Guard guard

cdef int encode(
    const Node* node, const ArrowArray* array, int64_t at, Writing* writing
) except -1 nogil
cdef int child_with_value(const Node* union, const ArrowArray* array, int64_t at) noexcept nogil
