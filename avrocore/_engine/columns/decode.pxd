from libc.stdint cimport int64_t, uint8_t

from avrocore._engine.columns.column cimport Column
from avrocore._engine.cursor cimport Cursor
from avrocore._engine.program cimport Node


cdef enum:
    STOPPED = 1  # A function returns this at a fault, and -1 only for a Python exception.

cdef struct Reading:
    Cursor cursor
    bint checks_text  # Value by value; or else the caller checks it in bulk.
    int64_t memory_left  # The bytes that rows and defaults may still take.
    const Node* culprit

cdef int decode_rows(
    const Node* root, Column* table, int64_t count, int64_t full, Reading* reading
) except -1 nogil
cdef int decode(const Node* node, Column* column, int64_t row, Reading* reading) except -1 nogil
