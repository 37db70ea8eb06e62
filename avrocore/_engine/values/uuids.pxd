from libc.stdint cimport uint8_t


cdef enum:
    UUID_SIZE = 16
    UUID_TEXT_SIZE = 36


cdef bint is_uuid(value) except -1
cdef bint parse_uuid(const uint8_t* text, Py_ssize_t size, uint8_t* raw) noexcept nogil
cdef bint parse_any_uuid(const uint8_t* text, Py_ssize_t size, uint8_t* raw) noexcept nogil
cdef void format_uuid(const uint8_t* raw, uint8_t* text) noexcept nogil
cdef object uuid_value(const uint8_t* raw)
cdef object uuid_of_text(const uint8_t* text, Py_ssize_t size)
cdef int uuid_bytes(value, uint8_t* raw) except -1
