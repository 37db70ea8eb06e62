from cpython.object cimport PyObject
from libc.stdint cimport int64_t

from avrocore._engine.guard cimport Guard


# What a node does. Reading and writing share the codes; the comments give the fields in use.
cpdef enum Code:
    NULL_
    BOOLEAN
    INT
    LONG
    FLOAT  # scale: when writing, keep all eight bytes for JSON
    DOUBLE
    BYTES  # size: -1
    STRING  # data: the error handler as bytes, or None for strict
    FIXED  # size
    # size: symbols; data: a dict of indexes for writing, a tuple of values for reading, among
    # which, if scale is set, are functions that raise
    ENUM
    DATE  # size: bits
    TIME  # size: bits; scale: units per second
    TIMESTAMP  # scale: units per second
    LOCAL_TIMESTAMP  # scale: units per second
    DECIMAL  # size: bytes, or -1 if they vary; scale; weight: precision
    BIG_DECIMAL
    UUID_TEXT
    UUID_FIXED
    DURATION
    ARRAY  # one child; weight: the empty values in an item, or 0 if items take bytes
    MAP  # one child
    RECORD  # a child per field; size: empty fields; weight: all empty values; data: template
    NULLABLE  # two children; size: the index of null
    UNION  # a child per branch; data: the tables for choosing one when writing
    CALL  # one child; data: a function that converts its value
    # Reading only:
    PROMOTE  # an integer read as a real number; size and scale: the bits of each
    OBJECT  # a RECORD built as an instance; data: its class and __post_init__; absent: a slot
    LABEL  # one child, paired with the name in data
    SKIP  # one child, read and dropped
    DEFAULT  # one child, read from the bytes in data
    MISMATCH  # data: a function that raises


cdef struct Node:
    Code code
    int count
    Node* children  # Side by side, so that a record's fields are read in memory order.
    int64_t size
    int64_t scale
    int64_t weight
    PyObject* data
    PyObject* type  # The model's type, for conversions in Python and for errors.
    PyObject* key  # A field's name, or a branch's telltale field.
    PyObject* absent  # What to do when a field is absent from a record.
    bint is_branch
    int column  # In a column program, the index of a field among its struct's children.


cdef class Op:
    cdef readonly Code code
    cdef public int column
    cdef public int64_t size, scale, weight
    cdef public object data
    cdef public object type
    cdef readonly list slots


cdef class Program:
    cdef Node* root
    cdef Py_ssize_t size
    cdef Guard guard
    cdef int64_t empty_weight
    cdef list held
    cdef readonly object limits
    cdef bint strict, tuples, validating


cdef int64_t epoch


cdef class Binding:
    cdef Program program
    cdef int64_t built
    cdef object build
    cdef int refresh(self) except -1


cdef inline Program current(Binding binding):
    if binding.built != epoch:
        binding.refresh()
    return binding.program
