"""The common values of the flat loop, read with next to no branch: a null is a mask.

Each function returns the position after the value, or NULL to leave it to the general path. It
looks up to LOOKAHEAD bytes ahead, and may run past the datum's end. It leaves that, and text, for
its callers to check. `flags` is a constant of IS_NULLABLE and IS_SKIPPED.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from avrocore._engine.columns.column cimport Column
from avrocore._engine.columns.decode_steps cimport IS_NULLABLE, IS_SKIPPED, Step
from avrocore._engine.cursor cimport gather_varint, unzigzag
from avrocore._engine.output cimport used
from avrocore._engine.program cimport Node
from avrocore._engine.shims cimport bytes_at, load64, lowest_bit, store64, swap_bytes, unlikely
from avrocore._engine.values.uuids cimport UUID_SIZE, UUID_TEXT_SIZE, parse_any_uuid

cdef enum:
    LOOKAHEAD = 66  # An index, a length and 64 bytes of text.


cdef inline bint has_odd_index(const uint8_t* pos, int flags) noexcept nogil:
    return flags & IS_NULLABLE and unlikely(pos[0] & 0xFD)


cdef inline uint64_t branch(const Step* step, const uint8_t* pos) noexcept nogil:
    """2, or for a null 0. The next value's position waits for this, so every cycle counts."""
    return <uint64_t>pos[0] ^ <uint64_t>step.operand


cdef inline uint64_t presence(
    const Step* step, int64_t row, const uint8_t* pos, int flags
) noexcept nogil:
    """All ones, or for a null all zeros. It is noted in the column."""
    if not flags & IS_NULLABLE:
        return <uint64_t>-1
    if not flags & IS_SKIPPED:
        step.column.valid[row] = <uint8_t>(branch(step, pos) >> 1)
    return <int64_t>(branch(step, pos) << 62) >> 63


cdef inline const uint8_t* read_integer(
    const Step* step, int64_t row, const uint8_t* pos, int flags, int width
) noexcept nogil:
    if has_odd_index(pos, flags):
        return NULL
    cdef const uint8_t* value = pos + (flags & IS_NULLABLE)
    cdef uint64_t word = load64(value), present = presence(step, row, pos, flags)
    cdef uint64_t stops = ~word & 0x8080808080808080ULL
    if unlikely(stops == 0):
        return NULL
    cdef uint64_t bits = gather_varint(word & present, stops)
    if width == 4 and unlikely(stops & 0x80808080ULL == 0) and bits >> 32:
        return NULL
    if not flags & IS_SKIPPED:
        if width == 4:
            (<int32_t*>step.column.values)[row] = <int32_t>unzigzag(bits)
        else:
            (<int64_t*>step.column.values)[row] = unzigzag(bits)
    return value + (present & 1) + (present & lowest_bit(stops) >> 3)


cdef inline const uint8_t* read_real(
    const Step* step, int64_t row, const uint8_t* pos, int flags, int width
) noexcept nogil:
    if has_odd_index(pos, flags):
        return NULL
    cdef const uint8_t* value = pos + (flags & IS_NULLABLE)
    cdef uint64_t word = load64(value), present = presence(step, row, pos, flags)
    if not flags & IS_SKIPPED:
        if width == 4:
            (<uint32_t*>step.column.values)[row] = <uint32_t>(word & present)
        else:
            (<uint64_t*>step.column.values)[row] = word & present
    return value + (branch(step, pos) * (width // 2) if flags & IS_NULLABLE else width)


cdef inline const uint8_t* read_flag(
    const Step* step, int64_t row, const uint8_t* pos, int flags
) noexcept nogil:
    if has_odd_index(pos, flags):
        return NULL
    cdef const uint8_t* value = pos + (flags & IS_NULLABLE)
    cdef uint64_t present = presence(step, row, pos, flags), byte = value[0] & present
    if unlikely(byte > 1):
        return NULL
    if not flags & IS_SKIPPED:
        step.column.values[row] = <uint8_t>byte
    return value + (present & 1)


cdef inline const uint8_t* read_symbol(
    const Step* step, int64_t row, const uint8_t* pos, int flags
) noexcept nogil:
    if has_odd_index(pos, flags):
        return NULL
    cdef const Node* node = step.node
    if flags & IS_NULLABLE:
        node = node.children + (step.operand == 0)
    cdef const uint8_t* value = pos + (flags & IS_NULLABLE)
    cdef uint64_t present = presence(step, row, pos, flags), byte = value[0] & present
    cdef uint32_t index
    if unlikely(byte & 0x81 or <int>(byte >> 1) >= node.symbol_count):
        return NULL
    if not flags & IS_SKIPPED:
        index = (<const uint32_t*>bytes_at(node.symbols))[byte >> 1] & <uint32_t>present
        if unlikely(index >> 31):
            return NULL
        (<uint32_t*>step.column.values)[row] = index
    return value + (present & 1)


cdef inline const uint8_t* read_text(
    const Step* step, int64_t row, const uint8_t* pos, int flags
) noexcept nogil:
    if has_odd_index(pos, flags):
        return NULL
    cdef const uint8_t* value = pos + (flags & IS_NULLABLE)
    cdef uint64_t present = presence(step, row, pos, flags), length = value[0] & present
    cdef uint64_t size = length >> 1
    cdef Column* column = step.column
    cdef uint8_t* to
    if unlikely(length & 0x81):
        return NULL
    if not flags & IS_SKIPPED:
        to = column.data.pos
        # Text that starts inside a character could hide a fault from the check in bulk.
        if unlikely(value[1] & present & 0xC0 == 0x80 or column.data.end - to < 64):
            return NULL
        memcpy(to, value + 1, 32)
        if size > 32:
            memcpy(to + 32, value + 33, 32)
        column.data.pos = to + size
        (<int32_t*>column.values)[row] = <int32_t>used(&column.data)
    return value + (value[0] + 2 >> 1 & present)


cdef inline const uint8_t* read_uuid(
    const Step* step, int64_t row, const uint8_t* pos
) noexcept nogil:
    cdef uint8_t* to = step.column.values + row * UUID_SIZE
    if pos[0] == 2 * UUID_TEXT_SIZE and parse_any_uuid(pos + 1, UUID_TEXT_SIZE, to):
        return pos + 1 + UUID_TEXT_SIZE
    return NULL


cdef inline const uint8_t* read_decimal(
    const Step* step, int64_t row, const uint8_t* pos
) noexcept nogil:
    """One of so few bytes that it is sure to fit its precision."""
    cdef int64_t size = step.node.fixed_size
    if size < 0:
        size = 0 if pos[0] & 1 else pos[0] >> 1
        pos += 1
    if unlikely(not 0 < size <= step.operand):
        return NULL
    cdef int64_t number = <int64_t>swap_bytes(load64(pos)) >> 64 - 8 * size
    cdef uint8_t* to = step.column.values + 16 * row
    store64(to, <uint64_t>number)
    store64(to + 8, <uint64_t>(number >> 63))
    return pos + size
