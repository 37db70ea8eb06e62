from avrocore._engine.cursor cimport Cursor
from avrocore._engine.program cimport Node


cdef int skip(const Node* node, Cursor* cursor) noexcept nogil
