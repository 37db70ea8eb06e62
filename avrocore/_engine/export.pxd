from avrocore._engine.column cimport Columns


cdef object export(Columns columns, allocate)
