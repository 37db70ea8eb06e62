from avrocore._engine.program cimport Binding, Program
from avrocore._engine.rows.state cimport State


cdef int encode_datum(Program program, value, State* state) except -1
cpdef list refusals_of(Binding binding, value)
