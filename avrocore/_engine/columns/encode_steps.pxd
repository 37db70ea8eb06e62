from libc.stdint cimport int64_t, uint8_t

from avrocore._engine.columns.arrow_abi cimport ArrowArray
from avrocore._engine.program cimport Node, Program


cdef enum Kind:
    END_ROW
    JUMP
    SPEND_EMPTY  # On a record's fields that take no bytes.
    GENERAL
    UNLESS_NULL  # Writes the branch's index, and jumps past the value at a null.
    CHOOSE  # One JUMP follows for each child of a union's struct.
    FIRST_ITEM
    TEXT_ITEMS  # As FIRST_ITEM, for items that are `size` TEXT steps, one or two.
    NEXT_ITEM
    COPY_ITEMS  # A whole array of items of `size` bytes each.
    UUID
    DECIMAL  # Of 16 bytes in Arrow, and up to `size` in Avro.
    # The second kind of each scalar is for an array that has nulls.
    LONG, MASKED_LONG
    INT, MASKED_INT
    TEXT, MASKED_TEXT
    ENUM, MASKED_ENUM
    BOOLEAN, MASKED_BOOLEAN
    DOUBLE, MASKED_DOUBLE
    FLOAT, MASKED_FLOAT

cdef enum:
    DEEPEST = 32  # The levels of records, arrays and maps that get steps of their own.
    NO_TAG = 0xFF

# All that a step needs of its node and its array, in one cache line.
cdef struct Step:
    uint8_t kind
    uint8_t depth  # The records, arrays and maps around the value.
    uint8_t tag, null_tag  # The index that comes before a value, or for a null; or NO_TAG.
    int jump  # To the step after the value; or for JUMP and NEXT_ITEM, to where they lead.
    int64_t shift  # What turns the loop's row into a place in the array's buffers.
    const uint8_t* validity  # NULL if no value is null.
    const uint8_t* values  # The loop's row is an index into these, unless they are bits.
    const uint8_t* data
    int64_t size  # Of `data`, of an item, or the number of an enum's symbols.
    const Node* node
    const ArrowArray* array


cdef class Steps:
    cdef Program program
    cdef Step* steps
    cdef int count
    cdef int add(
        self, Kind kind, const Node* node, const ArrowArray* array, int64_t shift, int depth
    ) noexcept
    cdef void end_value(self, int first) noexcept
    cdef void add_value(
        self, const Node* node, const ArrowArray* array, int64_t shift, int depth
    ) noexcept
    cdef void add_child(
        self, const Node* child, const ArrowArray* parent, int64_t shift, int depth
    ) noexcept
    cdef void make_scalar(self, int index, Kind kind, const Node* value) noexcept
    cdef void add_present(
        self, const Node* node, const ArrowArray* array, int64_t shift, int depth
    ) noexcept
    cdef void add_union(
        self, const Node* node, const ArrowArray* array, int64_t shift, int depth
    ) noexcept
    cdef void add_elements(
        self, const Node* node, const ArrowArray* array, int64_t shift, int depth
    ) noexcept


cdef Steps steps_for(Program program, const ArrowArray* array)
