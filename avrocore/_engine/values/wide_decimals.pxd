from libc.stdint cimport int64_t, uint8_t


cdef enum:
    WIDEST_DECIMAL = 32  # The bytes of Arrow's decimal256.

cdef bint widen_decimal(
    const uint8_t* data, Py_ssize_t size, int64_t shift, const uint8_t* bound, uint8_t* wide
) noexcept nogil
