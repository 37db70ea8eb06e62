from cpython.object cimport PyObject

from avrocore._engine.cursor cimport Cursor
from avrocore._engine.program cimport Node, Program


cdef object decode_datum(const Node* node, Cursor* cursor)


cdef inline void arm(Cursor* cursor, Program program) noexcept:
    """Give the cursor the program's limits afresh."""
    cursor.guard = program.guard
    cursor.limits = <PyObject*>program.limits
