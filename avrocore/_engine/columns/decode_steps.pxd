from libc.stdint cimport int64_t

from avrocore._engine.columns.column cimport Column, Columns
from avrocore._engine.program cimport Node, Program


cdef enum Kind:
    # These check the end of the input themselves, or read nothing.
    NEXT_ROW
    JUMP
    MARK_VALID
    SPEND_EMPTY  # On a record's fields that take no bytes.
    COPY  # `operand` bytes.
    SKIP_BYTES  # `operand` bytes, of one field or of several.
    NEXT_ITEM
    # From here on a step looks ahead, and may leave its value to the general path.
    GENERAL
    CHOOSE  # One JUMP follows for each of the union's `operand` branches.
    FIRST_ITEM  # `operand` is a `Loop`.
    UUID
    DECIMAL  # Of up to `operand` bytes.
    # A scalar has four kinds, in this order. For a nullable one, `operand` is null's first byte.
    LONG, NULLABLE_LONG, SKIP_LONG, SKIP_NULLABLE_LONG
    INT, NULLABLE_INT, SKIP_INT, SKIP_NULLABLE_INT
    TEXT, NULLABLE_TEXT, SKIP_TEXT, SKIP_NULLABLE_TEXT
    ENUM, NULLABLE_ENUM, SKIP_ENUM, SKIP_NULLABLE_ENUM
    BOOLEAN, NULLABLE_BOOLEAN, SKIP_BOOLEAN, SKIP_NULLABLE_BOOLEAN
    DOUBLE, NULLABLE_DOUBLE, SKIP_DOUBLE, SKIP_NULLABLE_DOUBLE
    FLOAT, NULLABLE_FLOAT, SKIP_FLOAT, SKIP_NULLABLE_FLOAT

# The tight loop in which FIRST_ITEM reads as many items as it can, before their own steps do.
cdef enum Loop:
    NO_LOOP
    TEXT_LOOP
    TEXT_ENTRY_LOOP  # For a map of text.
    LONG_LOOP
    INT_LOOP
    COPY_4_LOOP
    COPY_8_LOOP

cdef enum:
    IS_NULLABLE = 1  # These two add up to the distance from the first kind of a scalar.
    IS_SKIPPED = 2
    DEEPEST = 32  # The levels of records, arrays and maps that get steps of their own.

cdef struct Step:
    Kind kind
    int depth  # The records, arrays and maps around the value.
    int64_t operand
    Column* column  # NULL for a value that is skipped.
    const Node* node  # For the general path.
    int64_t jump  # To the step after the value; or for JUMP and the NEXT kinds, to where they lead.


cdef class Steps:
    cdef Program program
    cdef Step* steps
    cdef int count, room
    cdef Py_ssize_t visits
    cdef int fence  # A jump may lead here, so no step before may take in a later one.
    cdef const Step* start
    cdef int add(
        self, Kind kind, const Node* node, Column* column, int depth, int operand=*
    ) except -1
    cdef void end_value(self, int first) noexcept
    cdef int add_value(self, const Node* node, Column* column, int depth) except -1
    cdef int add_skipped_bytes(self, const Node* node, int size) except -1
    cdef int add_union(self, const Node* node, Column* column, int depth) except -1
    cdef int add_record(self, const Node* node, Column* column, int depth) except -1
    cdef int add_elements(self, const Node* node, Column* column, int depth) except -1


cdef Steps steps_for(Program program, Columns columns)
