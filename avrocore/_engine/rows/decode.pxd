from cpython.object cimport PyObject

from avrocore._engine.cursor cimport Cursor
from avrocore._engine.program cimport Node, Program


cdef enum:
    AS_READ = -1  # The stored size of a datum in a stream: as much as has been read of it.

cdef object decode_datum(const Node* node, Cursor* cursor)


cdef inline void arm(Cursor* cursor, Program program, Py_ssize_t stored_size) noexcept:
    """Give the cursor the program's limits afresh, for a block or a message."""
    cursor.guard = program.guard
    cursor.limits = <PyObject*>program.limits
    cursor.stored_size = stored_size
