from libc.stdint cimport int64_t

from avrocore._engine.columns.decode cimport Reading
from avrocore._engine.columns.decode_steps cimport Step


cdef int decode_flat(
    const Step* step, int64_t count, int64_t full, const unsigned char* safe_end, Reading* reading
) except -1 nogil
