"""The column loop's fast path: the common values, with the position in a register.

It may look past the datum's `end`, up to `safe_end`, which lets it do without most branches. It
leaves text unchecked. Whatever it declines, the general path reads or reports.
"""

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from avrocore._engine.column cimport Column
from avrocore._engine.cursor cimport gather_varint, unzigzag
from avrocore._engine.output cimport used
from avrocore._engine.program cimport Code, Node
from avrocore._engine.shims cimport bytes_at, likely, load64, lowest_bit, unlikely

cdef enum:
    LOOKAHEAD = 40  # An index, a length and 32 bytes of text, with some to spare.


cdef inline const uint8_t* append_quickly(
    const Node* node, Column* column, const uint8_t* pos, const uint8_t* end, const uint8_t* safe_end
) noexcept nogil:
    """The position after the value, or NULL, with nothing changed, to decline."""
    cdef uint64_t present = <uint64_t>-1, word, stops  # All ones, or for a null all zeros.
    cdef uint8_t* to = column.values.pos
    cdef uint8_t* text
    cdef int64_t number, row = column.length
    cdef int32_t small
    cdef bint nullable = node.code == Code.NULLABLE
    if unlikely(safe_end - pos < LOOKAHEAD or column.values.end - to < 8):
        return NULL
    if nullable:
        if unlikely(pos[0] & 0xFD or row >> 3 >= used(&column.nulls)):
            return NULL
        present = -<uint64_t>(pos[0] != 2 * node.size)
        node = &node.children[1 - node.size]
        pos += 1
    word = load64(pos) & present
    if node.code == Code.STRING:
        number = (word & 0xFF) >> 1
        text = column.data.pos
        pos += present & 1
        if unlikely(word & 0x81 or number > end - pos or column.data.end - text < 64):
            return NULL
        if likely(number <= 32):
            memcpy(text, pos, 32)
        else:
            memcpy(text, pos, number)
        pos += number
        number += text - column.data.start
        if unlikely(number > INT32_MAX):
            return NULL
        column.data.pos = column.data.start + number
        small = <int32_t>number
        memcpy(to, &small, 4)
    elif node.code == Code.DOUBLE:
        pos += present & 8
        memcpy(to, &word, 8)
    elif node.code == Code.FLOAT:
        pos += present & 4
        memcpy(to, &word, 4)
    elif node.code == Code.LONG or node.code == Code.INT:
        stops = ~word & 0x8080808080808080ULL
        if unlikely(stops == 0):
            return NULL
        pos += present & (lowest_bit(stops) >> 3) + 1
        word = gather_varint(word, stops)
        if unlikely(node.code == Code.INT and word >> 32):
            return NULL
        number = unzigzag(word)
        memcpy(to, &number, 8)  # An int keeps the low half.
    elif node.code == Code.ENUM:
        number = (word & 0xFF) >> 1
        if unlikely(word & 0x81 or number >= node.size):
            return NULL
        small = (<const int32_t*>bytes_at(node.data))[number] & <int32_t>present
        if unlikely(small < 0):
            return NULL
        pos += present & 1
        memcpy(to, &small, 4)
    else:
        return NULL
    if unlikely(pos > end):
        return NULL
    column.values.pos = to + column.width
    column.length = row + 1
    if nullable:
        column.nulls.start[row >> 3] |= <uint8_t>((~present & 1) << (row & 7))
        column.null_count += ~present & 1
    return pos
