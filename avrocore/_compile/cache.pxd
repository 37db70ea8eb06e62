from avrocore._compile.parsed cimport Cell, cell_of
from avrocore._engine.program cimport Binding


cdef class CompiledSchema:
    cdef readonly object root
    cdef readonly object source
    cdef readonly object parser
    cdef readonly Py_ssize_t depth
    cdef dict derived
    cdef size_t uses
    cdef Binding reading_plainly, writing_plainly
    cdef tuple last_writing  # The options of the last call that had some, and its result.

    cpdef Binding reading(self, CompiledSchema reader=*, options=*)
    cpdef Binding writing(self, options=*, CompiledSchema stored_as=*)


cpdef CompiledSchema compile_schema(schema, limits=*, dict externals=*, bint any_default=*)


cdef inline CompiledSchema compiled(schema, limits):
    cdef Cell cell = cell_of(schema)
    if cell is not None and cell.compiled is not None and cell.externals is None:
        return <CompiledSchema>cell.compiled
    return compile_schema(schema, limits)
