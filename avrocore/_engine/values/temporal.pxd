from libc.stdint cimport int64_t

from avrocore._engine.program cimport Node


# How well a value became a number.
cdef enum Fit:
    UNFIT
    FITS
    CHANGES_CLASS  # It reads back as a number, or with a zone that it did not have.
    ROUNDED

cdef object temporal_value(const Node* node, int64_t number)
cdef int temporal_number(const Node* node, value, int64_t* number) except -1
