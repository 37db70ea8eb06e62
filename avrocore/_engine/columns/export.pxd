from avrocore._engine.columns.column cimport Columns


cdef object export(Columns columns, allocate)
