from avrocore._engine.program cimport Program


cdef object decode_stream(Program program, stream)
cdef object decode_buffer(Program program, buffer, Py_ssize_t start, Py_ssize_t stored_size)
cdef bytes encode_bytes(Program program, bytes prefix, value)
