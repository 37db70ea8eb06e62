from libc.stdint cimport int64_t, uint8_t


cdef enum TextForm:
    DATE_TEXT  # 2020-01-02, or with a Z after it.
    LOCAL_TEXT  # 2020-01-02T03:04:05.678
    ZONED_TEXT  # The same, with Z or an offset.


cdef TextForm form_of(logical) except *
cdef bint parse_infinity(const uint8_t* data, Py_ssize_t size, int64_t* number) noexcept nogil
cdef bint parse_iso(
    const uint8_t* data, Py_ssize_t size, TextForm form, int64_t* number
) noexcept nogil
