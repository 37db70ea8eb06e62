from libc.stdint cimport int64_t, uint8_t

from avrocore._engine.column cimport Column
from avrocore._engine.cursor cimport Cursor
from avrocore._engine.program cimport Node


cdef enum:
    STOPPED = 1  # A function returns this at a fault, and -1 only for a Python exception.

cdef struct Reading:
    Cursor cursor
    const uint8_t* safe_end  # How far the fast path may look. At the cursor's start, it is off.
    int64_t filler_left
    const Node* culprit

cdef int decode_row(const Node* root, Column* table, Reading* reading) except -1 nogil
