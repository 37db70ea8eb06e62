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
from avrocore._engine.columns.decode_steps cimport DEEPEST, IS_NULLABLE, IS_SKIPPED, Kind
from avrocore._engine.cursor cimport gather_varint
from avrocore._engine.guard cimport spend_on_fields
from avrocore._engine.rows.skip cimport skip
from avrocore._engine.shims cimport likely, load64, lowest_bit, unlikely


cdef int decode_flat(
    const Step* step, int64_t count, int64_t full, const uint8_t* safe_end, Reading* reading
) except -1 nogil:
    """As `decode_rows`, from the NEXT_ROW step. Before `safe_end`, a step may look ahead."""
    cdef const uint8_t* pos = reading.cursor.pos
    cdef const uint8_t* after
    cdef int64_t row = 0, last = 0, size  # In an array, `row` is the item's and `last` its end.
    cdef int64_t[DEEPEST] outer_rows, outer_lasts
    cdef Kind kind
    while True:
        kind, after = step.kind, NULL
        if unlikely(pos >= safe_end) and kind > Kind.GENERAL:
            kind = Kind.GENERAL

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
            if spend_on_fields(&reading.cursor.guard, step.node.empty_fields, step.node.empty_values):
                return STOPPED
            after = pos

        elif kind == Kind.FIRST_ITEM:
            after = read_count(pos, &size)
            if likely(after != NULL and open_items(step.column, size, after, reading)):
                pos = after
                if size == 0:
                    end_items(step.column, row)
                    step += step.jump
                    continue
                outer_rows[step.depth], outer_lasts[step.depth] = row, last
                row = 0 if step.column == NULL else add_rows(step.column.children, size)
                last = row + size
            else:
                after = NULL
        elif kind == Kind.NEXT_ITEM:
            row += 1
            if row < last:
                step += step.jump
                continue
            row, last = outer_rows[step.depth], outer_lasts[step.depth]
            if likely(pos < reading.cursor.end and pos[0] == 0):
                end_items(step.column, row)
                after = pos + 1
            else:  # Further runs of items read as an array of their own would.
                after = decode_generally(step, row, pos, reading)
                if after == NULL:
                    return STOPPED
        elif kind == Kind.COPY_ITEMS or kind == Kind.SKIP_ITEMS:
            size = (last - row) * step.operand
            if unlikely(size > reading.cursor.end - pos):
                return STOPPED
            if kind == Kind.COPY_ITEMS:
                memcpy(step.column.values + row * step.operand, pos, size)
            pos, row = pos + size, last
            step += step.jump
            continue
        elif kind == Kind.TEXT_ITEMS:
            pos = read_items(Kind.TEXT, step, &row, last, pos, safe_end)
            step += step.jump if row == last else 1
            continue
        elif kind == Kind.SKIP_TEXT_ITEMS:
            pos = read_items(Kind.SKIP_TEXT, step, &row, last, pos, safe_end)
            step += step.jump if row == last else 1
            continue
        elif kind == Kind.LONG_ITEMS:
            pos = read_items(Kind.LONG, step, &row, last, pos, safe_end)
            step += step.jump if row == last else 1
            continue
        elif kind == Kind.INT_ITEMS:
            pos = read_items(Kind.INT, step, &row, last, pos, safe_end)
            step += step.jump if row == last else 1
            continue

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


cdef inline bint open_items(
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


cdef inline const uint8_t* read_items(
    Kind kind, const Step* step, int64_t* row, int64_t last, const uint8_t* pos,
    const uint8_t* safe_end,
) noexcept nogil:
    """Read up to the end, or to an item that needs the general path. `kind` is a constant."""
    cdef const uint8_t* after
    while row[0] < last and likely(pos < safe_end):
        if kind == Kind.LONG or kind == Kind.INT:
            after = read_integer(step, row[0], pos, 0, 8 if kind == Kind.LONG else 4)
        else:
            after = read_text(step, row[0], pos, 0 if kind == Kind.TEXT else IS_SKIPPED)
        if unlikely(after == NULL):
            break
        pos = after
        row[0] += 1
    return pos
