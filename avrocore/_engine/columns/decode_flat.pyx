"""The flat loop that turns bytes into Arrow columns, with the position and the row in registers.

It holds no GIL and touches no Python object. What a step cannot read goes to the general path. It
stops only where that path would, but does not say why.
"""

from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint64_t
from libc.string cimport memcpy

from avrocore._engine.columns.column cimport Column, add_rows
from avrocore._engine.columns.decode cimport STOPPED, decode
from avrocore._engine.columns.decode_scalars cimport (
    read_decimal,
    read_flag,
    read_integer,
    read_real,
    read_symbol,
    read_text,
    read_uuid,
)
from avrocore._engine.columns.decode_steps cimport DEEPEST, IS_NULLABLE, IS_SKIPPED, Kind, Loop
from avrocore._engine.cursor cimport gather_varint
from avrocore._engine.guard cimport spend_on_fields
from avrocore._engine.rows.skip cimport skip
from avrocore._engine.shims cimport likely, load64, lowest_bit, unlikely, unreachable


cdef int decode_flat(
    const Step* step, int64_t count, int64_t full, const uint8_t* safe_end, Reading* reading
) except -1 nogil:
    """As `decode_rows`, from the NEXT_ROW step. Before `safe_end`, a step may look ahead."""
    cdef const uint8_t* pos = reading.cursor.pos
    cdef const uint8_t* after
    cdef int64_t row = 0, last = 0  # In an array, `row` is the item's, and counts up to `last`.
    cdef int64_t count_of_items, item, items_end
    cdef int64_t[DEEPEST] outer_rows, outer_lasts
    cdef Kind kind
    while True:
        kind, after = step.kind, NULL
        if unlikely(pos >= safe_end):
            kind = min(kind, Kind.GENERAL)

        if kind == Kind.NEXT_ROW:
            if count == 0 or reading.cursor.end - pos + reading.memory_left <= full:
                reading.cursor.pos = pos
                return STOPPED if pos > reading.cursor.end else 0
            reading.memory_left -= step.column.row_size
            if unlikely(reading.memory_left < 0):
                return STOPPED
            count -= 1
            row = add_rows(step.column, 1)
            step += step.jump
            continue
        elif kind == Kind.JUMP:
            step += step.jump
            continue
        elif kind == Kind.CHOOSE:
            if likely(pos[0] & 1 == 0 and pos[0] >> 1 < step.operand):
                step += 1 + (pos[0] >> 1)
                step += step.jump
                pos += 1
                continue
        elif kind == Kind.MARK_VALID:
            step.column.valid[row] = 1
            after = pos
        elif kind == Kind.SPEND_EMPTY:
            if spend_on_fields(
                &reading.cursor.guard, step.node.empty_fields, step.node.empty_values
            ):
                return STOPPED
            after = pos

        elif kind == Kind.FIRST_ITEM:
            after = read_count(pos, &count_of_items)
            if likely(after != NULL and spend_on_run(step.column, count_of_items, after, reading)):
                item = 0 if step.column == NULL else add_rows(step.column.children, count_of_items)
                items_end = item + count_of_items
                pos = after - (count_of_items == 0)  # That zero then ends the array.
                pos = read_items(step, &item, items_end, pos, safe_end)
                if likely(item == items_end and is_end_of_array(pos, reading)):
                    end_items(step.column, row)
                    pos, step = pos + 1, step + step.jump
                else:
                    outer_rows[step.depth], outer_lasts[step.depth] = row, last
                    row, last = item, items_end
                    step += 1 if row < last else step.jump - 1
                continue
            after = NULL
        elif kind == Kind.NEXT_ITEM:
            row += 1
            if row < last:
                step += step.jump
                continue
            row, last = outer_rows[step.depth], outer_lasts[step.depth]
            if likely(is_end_of_array(pos, reading)):
                end_items(step.column, row)
                after = pos + 1
            else:  # Further runs of items read as an array of their own would.
                after = decode_generally(step, row, pos, reading)
                if after == NULL:
                    return STOPPED

        elif kind == Kind.COPY or kind == Kind.SKIP_BYTES:
            if unlikely(step.operand > reading.cursor.end - pos):
                return STOPPED
            if kind == Kind.COPY:
                memcpy(step.column.values + row * step.operand, pos, step.operand)
            after = pos + step.operand
        elif kind == Kind.UUID:
            after = read_uuid(step, row, pos)
        elif kind == Kind.DECIMAL:
            after = read_decimal(step, row, pos)
        elif kind == Kind.LONG:
            after = read_integer(step, row, pos, 0, 8)
        elif kind == Kind.NULLABLE_LONG:
            after = read_integer(step, row, pos, IS_NULLABLE, 8)
        elif kind == Kind.SKIP_LONG:
            after = read_integer(step, row, pos, IS_SKIPPED, 8)
        elif kind == Kind.SKIP_NULLABLE_LONG:
            after = read_integer(step, row, pos, IS_SKIPPED | IS_NULLABLE, 8)
        elif kind == Kind.INT:
            after = read_integer(step, row, pos, 0, 4)
        elif kind == Kind.NULLABLE_INT:
            after = read_integer(step, row, pos, IS_NULLABLE, 4)
        elif kind == Kind.SKIP_INT:
            after = read_integer(step, row, pos, IS_SKIPPED, 4)
        elif kind == Kind.SKIP_NULLABLE_INT:
            after = read_integer(step, row, pos, IS_SKIPPED | IS_NULLABLE, 4)
        elif kind == Kind.TEXT:
            after = read_text(step, row, pos, 0)
        elif kind == Kind.NULLABLE_TEXT:
            after = read_text(step, row, pos, IS_NULLABLE)
        elif kind == Kind.SKIP_TEXT:
            after = read_text(step, row, pos, IS_SKIPPED)
        elif kind == Kind.SKIP_NULLABLE_TEXT:
            after = read_text(step, row, pos, IS_SKIPPED | IS_NULLABLE)
        elif kind == Kind.ENUM:
            after = read_symbol(step, row, pos, 0)
        elif kind == Kind.NULLABLE_ENUM:
            after = read_symbol(step, row, pos, IS_NULLABLE)
        elif kind == Kind.SKIP_ENUM:
            after = read_symbol(step, row, pos, IS_SKIPPED)
        elif kind == Kind.SKIP_NULLABLE_ENUM:
            after = read_symbol(step, row, pos, IS_SKIPPED | IS_NULLABLE)
        elif kind == Kind.BOOLEAN:
            after = read_flag(step, row, pos, 0)
        elif kind == Kind.NULLABLE_BOOLEAN:
            after = read_flag(step, row, pos, IS_NULLABLE)
        elif kind == Kind.SKIP_BOOLEAN:
            after = read_flag(step, row, pos, IS_SKIPPED)
        elif kind == Kind.SKIP_NULLABLE_BOOLEAN:
            after = read_flag(step, row, pos, IS_SKIPPED | IS_NULLABLE)
        elif kind == Kind.DOUBLE:
            after = read_real(step, row, pos, 0, 8)
        elif kind == Kind.NULLABLE_DOUBLE:
            after = read_real(step, row, pos, IS_NULLABLE, 8)
        elif kind == Kind.SKIP_NULLABLE_DOUBLE:
            after = read_real(step, row, pos, IS_SKIPPED | IS_NULLABLE, 8)
        elif kind == Kind.FLOAT:
            after = read_real(step, row, pos, 0, 4)
        elif kind == Kind.NULLABLE_FLOAT:
            after = read_real(step, row, pos, IS_NULLABLE, 4)
        elif kind == Kind.SKIP_NULLABLE_FLOAT:
            after = read_real(step, row, pos, IS_SKIPPED | IS_NULLABLE, 4)
        elif kind == Kind.GENERAL:
            after = NULL
        else:
            unreachable()

        if likely(after != NULL):
            pos = after
            step += 1
        else:
            pos = decode_generally(step, row, pos, reading)
            if unlikely(pos == NULL):
                return STOPPED
            step += step.jump


cdef const uint8_t* decode_generally(
    const Step* step, int64_t row, const uint8_t* pos, Reading* reading
) except? NULL nogil:
    """The position after the step's whole value, or NULL at a fault."""
    cdef int status
    if pos > reading.cursor.end:
        return NULL
    reading.cursor.pos, reading.cursor.guard.depth = pos, step.depth
    if step.column == NULL:
        status = skip(step.node, &reading.cursor)
    else:
        status = decode(step.node, step.column, row, reading)
    reading.cursor.guard.depth = 0
    if status:
        return NULL
    return reading.cursor.pos


cdef inline const uint8_t* read_count(const uint8_t* pos, int64_t* count) noexcept nogil:
    """That of a run which has no size."""
    count[0] = pos[0] >> 1
    if likely(pos[0] & 0x81 == 0):
        return pos + 1
    cdef uint64_t word = load64(pos), stops = ~word & 0x80808080ULL
    if word & 1 or stops == 0:
        return NULL
    count[0] = gather_varint(word, stops) >> 1
    return pos + (lowest_bit(stops) >> 3) + 1


cdef inline bint spend_on_run(
    const Column* column, int64_t count, const uint8_t* pos, Reading* reading
) noexcept nogil:
    """Spend the memory for the items, unless that breaks a bound."""
    if unlikely(count > reading.cursor.end - pos):
        return False
    if column == NULL:
        return True
    cdef int64_t size = count * column.children.row_size
    if unlikely(size > reading.memory_left or count > INT32_MAX - column.children.length):
        return False
    reading.memory_left -= size
    return True


cdef inline void end_items(Column* column, int64_t row) noexcept nogil:
    if column != NULL:
        (<int32_t*>column.values)[row] = <int32_t>column.children.length


cdef inline bint is_end_of_array(const uint8_t* pos, const Reading* reading) noexcept nogil:
    return pos < reading.cursor.end and pos[0] == 0


cdef inline const uint8_t* read_items(
    const Step* step, int64_t* item, int64_t end, const uint8_t* pos, const uint8_t* safe_end
) noexcept nogil:
    """Read whole items up to the end, or to one that needs its own steps, which follow `step`."""
    cdef int64_t loop = step.operand, size
    if loop == Loop.NO_LOOP:
        return pos
    if loop >= Loop.COPY_4_LOOP:
        size = 4 if loop == Loop.COPY_4_LOOP else 8
        if item[0] < end and (end - item[0]) * size <= safe_end - pos:
            if step.column != NULL:
                memcpy(step.column.children.values + item[0] * size, pos, (end - item[0]) * size)
            pos, item[0] = pos + (end - item[0]) * size, end
        return pos
    if step.column == NULL:
        return read_scalars(step + 1, loop, item, end, pos, safe_end, IS_SKIPPED)
    return read_scalars(step + 1, loop, item, end, pos, safe_end, 0)


cdef inline const uint8_t* read_scalars(
    const Step* step, int64_t loop, int64_t* item, int64_t end, const uint8_t* pos,
    const uint8_t* safe_end, int flags,
) noexcept nogil:
    cdef const uint8_t* after
    cdef const uint8_t* value
    while item[0] < end and likely(pos < safe_end):
        if loop == Loop.TEXT_LOOP:
            after = read_text(step, item[0], pos, flags)
        elif loop == Loop.TEXT_ENTRY_LOOP:
            value = read_text(step, item[0], pos, flags)
            if unlikely(value == NULL):
                break
            after = read_text(step + 1, item[0], value, flags) if value < safe_end else NULL
            if unlikely(after == NULL) and not flags & IS_SKIPPED:
                step.column.data.pos -= value - pos - 1  # Take the key back.
        elif loop == Loop.LONG_LOOP:
            after = read_integer(step, item[0], pos, flags, 8)
        else:
            after = read_integer(step, item[0], pos, flags, 4)
        if unlikely(after == NULL):
            break
        pos = after
        item[0] += 1
    return pos
