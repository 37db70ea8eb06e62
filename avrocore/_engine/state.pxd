from cpython.object cimport PyObject
from libc.stdint cimport int64_t

from avrocore._engine.guard cimport Guard
from avrocore._engine.output cimport Output
from avrocore._engine.program cimport Node


# What writing a value cost it, worst first; `Grade` in coerce.py has the same order.
cdef enum Loss:
    DROPPED  # A key that the record lacks.
    NARROWED  # Rounded as the schema asks.
    CONVERTED  # Lossless, but not valid as it stands: 3.0 for a long.
    FILLED  # An absent field.
    RESPELLED  # Valid, but read back as another type: 3 for a double.
    LOSSES

cdef struct Cost:
    int64_t[<int>LOSSES] of

cdef enum:
    WRITTEN = 0
    REFUSED = 1


# The state of encoding one datum.
cdef struct State:
    Output out
    Guard guard
    Cost cost
    int trials  # The union trials under way. Inside one, a refusal is not explained.
    int64_t elided  # How often a trial took a known cost in place of writing the value.
    Py_ssize_t refusals
    bint validating  # Take only exact values, and go on after a refusal.
    bint strict
    bint tuples
    PyObject* program
    PyObject* notes  # Owned; made when first needed.


cdef class Notes:
    cdef list refusals
    cdef dict memo


cdef object recall(State* state, const void* place, value)
cdef int remember(State* state, const void* place, value, result) except -1
cdef int refuse(State* state, const Node* node, value, str why, detail=*) except -1
cdef int place_refusals(State* state, Py_ssize_t* placed, step) except -1
