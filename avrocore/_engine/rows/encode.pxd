from avrocore._engine.program cimport Program
from avrocore._engine.rows.state cimport State


cdef int encode_datum(Program program, value, State* state) except -1
