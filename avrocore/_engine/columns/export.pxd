from libc.stdint cimport int64_t

from avrocore._engine.columns.arena cimport Arena
from avrocore._engine.columns.column cimport Column


cdef size_t tree_size(const Column* column, int64_t rows, bint in_place) noexcept nogil
cdef object export(Arena arena)
