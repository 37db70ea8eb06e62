from cpython.object cimport PyObject
from libc.stdint cimport uint8_t


cdef enum:
    KEY_SLOTS = 1024


cdef class MapKeys:
    cdef PyObject* slots[KEY_SLOTS]


cdef object map_key(MapKeys keys, const uint8_t* data, Py_ssize_t size, errors)
