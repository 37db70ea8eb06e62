from libc.stdint cimport int64_t

from avrocore._engine.columns.arrow_abi cimport ArrowArray
from avrocore._engine.program cimport Node


cdef bint is_sound(
    const Node* node, const ArrowArray* array, int64_t first, int64_t end
) noexcept nogil
