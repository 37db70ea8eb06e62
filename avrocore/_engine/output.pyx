"""The output buffer's slow path: growing."""

from libc.stdlib cimport realloc


cdef int grow(Output* out, Py_ssize_t size) except -1 nogil:
    cdef Py_ssize_t have = used(out)
    cdef Py_ssize_t capacity = max(have + size, 2 * (out.end - out.start), 256)
    cdef uint8_t* memory = <uint8_t*>realloc(out.start if out.owned else NULL, capacity)
    if memory == NULL:
        with gil:
            raise MemoryError
    if have and not out.owned:
        memcpy(memory, out.start, have)
    out.start = memory
    out.pos = memory + have
    out.end = memory + capacity
    out.owned = True
    return 0
