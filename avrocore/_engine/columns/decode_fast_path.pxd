"""The column loop's fast path: the common values, with the position in a register.

It looks up to LOOKAHEAD bytes ahead, and may run past the datum's end, which lets it do without
most branches. It leaves that, and text, for its callers to check. Whatever it declines, the
general path reads or reports.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from avrocore._engine.columns.column cimport Column
from avrocore._engine.cursor cimport gather_varint, unzigzag
from avrocore._engine.output cimport used
from avrocore._engine.program cimport Code, Node
from avrocore._engine.shims cimport bytes_at, load64, lowest_bit, unlikely

cdef enum:
    LOOKAHEAD = 66  # An index, a length and 64 bytes of text.


cdef inline const uint8_t* store_common(
    const Node* node, Column* column, int64_t row, const uint8_t* pos
) noexcept nogil:
    """The position after the value, or NULL to decline."""
    cdef uint64_t present
    if node.code != Code.NULLABLE:
        pos = store_value(node, node.code, column, row, pos, <uint64_t>-1)
        if pos != NULL and column.nullable:
            column.valid[row] = 1
        return pos
    if unlikely(pos[0] & 0xFD):
        return NULL
    present = pos[0] >> 1 ^ node.null_index
    column.valid[row] = <uint8_t>present
    return store_value(node, node.value_code, column, row, pos + 1, -present)


cdef inline const uint8_t* store_value(
    const Node* node, Code code, Column* column, int64_t row, const uint8_t* pos, uint64_t present
) noexcept nogil:
    """`present` is all ones, or for a null all zeros."""
    cdef uint64_t word = load64(pos) & present, stops
    if code == Code.STRING:
        return store_text(column, row, pos + (present & 1), word)
    if code == Code.LONG or code == Code.INT:
        stops = ~word & 0x8080808080808080ULL
        if unlikely(stops == 0):
            return NULL
        word = gather_varint(word, stops)
        if code == Code.LONG:
            (<int64_t*>column.values)[row] = unzigzag(word)
        elif unlikely(word >> 32):
            return NULL
        else:
            (<int32_t*>column.values)[row] = <int32_t>unzigzag(word)
        return pos + (present & (lowest_bit(stops) >> 3) + 1)
    if code == Code.DOUBLE:
        (<uint64_t*>column.values)[row] = word
        return pos + (present & 8)
    if code == Code.FLOAT:
        (<uint32_t*>column.values)[row] = <uint32_t>word
        return pos + (present & 4)
    if code == Code.ENUM and word & 0x81 == 0 and <int64_t>(word & 0xFF) >> 1 < node.symbol_count:
        word = (<const int32_t*>bytes_at(node.symbols))[(word & 0xFF) >> 1] & present
        (<uint32_t*>column.values)[row] = <uint32_t>word
        if unlikely(word >> 31):
            return NULL
        return pos + (present & 1)
    if code == Code.BOOLEAN and word & 0xFE == 0:
        column.values[row] = <uint8_t>word
        return pos + (present & 1)
    return NULL


cdef inline const uint8_t* store_text(
    Column* column, int64_t row, const uint8_t* text, uint64_t word
) noexcept nogil:
    """`word` starts with the length."""
    cdef uint8_t* to = column.data.pos
    cdef uint64_t size = (word & 0xFF) >> 1
    # Text that starts inside a character could hide a fault from the check in bulk.
    if unlikely(word & 0x81 or word & 0xC000 == 0x8000 or column.data.end - to < 64):
        return NULL
    memcpy(to, text, 32)
    if size > 32:
        memcpy(to + 32, text + 32, 32)
    column.data.pos = to + size
    (<int32_t*>column.values)[row] = <int32_t>used(&column.data)
    return text + size
