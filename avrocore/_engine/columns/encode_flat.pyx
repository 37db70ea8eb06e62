"""The flat loop that turns Arrow columns into blocks, with the position and the row in registers.

It holds no GIL and touches no Python object. What a step cannot write goes to the general path.
"""

from cpython.buffer cimport PyBUF_READ
from cpython.memoryview cimport PyMemoryView_FromMemory
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from avrocore._engine.columns.arrays cimport bit_at, is_null, value_at
from avrocore._engine.columns.arrow_abi cimport ArrowArray
from avrocore._engine.columns.checks cimport is_sound
from avrocore._engine.columns.encode cimport DECLINED, Writing, child_with_value, encode
from avrocore._engine.columns.encode_scalars cimport (
    STEP_ROOM,
    put_flag,
    put_integer,
    put_real,
    put_small_decimal,
    put_symbol,
    put_tag,
    put_text,
)
from avrocore._engine.columns.encode_steps cimport DEEPEST, NO_TAG, Kind, Step, Steps, steps_for
from avrocore._engine.guard cimport TOO_MANY_EMPTY, spend_on_fields, spend_on_items
from avrocore._engine.output cimport release, reserve, rewind, store_long, used
from avrocore._engine.program cimport Program
from avrocore._engine.shims cimport likely, load32, unlikely, unreachable
from avrocore._engine.values.uuids cimport UUID_SIZE, UUID_TEXT_SIZE, format_uuid


cdef inline uint8_t* put_texts(
    const Step* step, int64_t* item, int64_t items_end, uint8_t* to, const uint8_t* end
) noexcept nogil:
    """Write whole items up to the end, or to one that needs its own steps, which follow `step`."""
    cdef uint8_t* after
    while item[0] < items_end and likely(end - to >= 2 * STEP_ROOM):
        after = put_text(step + 1, item[0], to, False)
        if step.size == 2 and likely(after != NULL):
            after = put_text(step + 2, item[0], after, False)
        if unlikely(after == NULL):
            break
        to = after
        item[0] += 1
    return to


cdef inline int encode_row(const Step* step, int64_t row, Writing* writing) except -1 nogil:
    cdef uint8_t* to = writing.out.pos
    cdef uint8_t* end = writing.out.end
    cdef uint8_t* after
    cdef int64_t last = 0  # In an array, `row` is the item's, and counts up to `last`.
    cdef int64_t first, count, items_end, chosen
    cdef int64_t[DEEPEST] outer_rows, outer_lasts
    cdef bint present
    cdef Kind kind
    while True:
        if unlikely(end - to < STEP_ROOM):
            writing.out.pos = to
            reserve(&writing.out, STEP_ROOM)
            to, end = writing.out.pos, writing.out.end
        kind, after = <Kind>step.kind, NULL

        if kind == Kind.END_ROW:
            writing.out.pos = to
            return 0
        elif kind == Kind.JUMP:
            step += step.jump
            continue
        elif kind == Kind.SPEND_EMPTY:
            if spend_on_fields(&writing.guard, step.node.empty_fields, step.node.empty_values):
                return DECLINED
            after = to
        elif kind == Kind.UNLESS_NULL:
            present = step.validity == NULL or bit_at(step.validity, row + step.shift)
            if likely(present):
                after = put_tag(step, <uint64_t>-1, to, False)
            elif step.null_tag != NO_TAG:
                to, step = put_tag(step, 0, to, True), step + step.jump
                continue
        elif kind == Kind.CHOOSE:
            chosen = child_with_value(step.node, step.array, row + step.shift)
            if chosen >= 0 and not is_null(step.array, row + step.shift):
                to = store_long(to, step.node.children[chosen].branch_index)
                step += 1 + chosen
                step += step.jump
                continue

        elif kind == Kind.FIRST_ITEM or kind == Kind.TEXT_ITEMS:
            first = <int32_t>load32(step.values + 4 * row)
            count = <int32_t>load32(step.values + 4 * row + 4) - first
            after = store_long(to, count)
            items_end = first + count
            if kind == Kind.TEXT_ITEMS:
                after = put_texts(step, &first, items_end, after, end)
            if first == items_end:
                after[0] = 0
                to, step = after + (count != 0), step + step.jump
                continue
            outer_rows[step.depth], outer_lasts[step.depth] = row, last
            row, last = first, items_end
        elif kind == Kind.NEXT_ITEM:
            row += 1
            if row < last:
                step += step.jump
                continue
            row, last = outer_rows[step.depth], outer_lasts[step.depth]
            after = store_long(to, 0)
        elif kind == Kind.COPY_ITEMS:
            first = <int32_t>load32(step.values + 4 * row)
            count = <int32_t>load32(step.values + 4 * row + 4) - first
            writing.out.pos = to
            reserve(&writing.out, count * step.size + STEP_ROOM)
            after, end = store_long(writing.out.pos, count), writing.out.end
            if count:
                memcpy(after, step.data + first * step.size, count * step.size)
                after = store_long(after + count * step.size, 0)

        elif kind == Kind.UUID:
            after = store_long(to, UUID_TEXT_SIZE)
            format_uuid(value_at(step.array, row + step.shift, UUID_SIZE), after)
            after += UUID_TEXT_SIZE
        elif kind == Kind.DECIMAL:
            after = put_small_decimal(step, row, to)
        elif kind == Kind.LONG:
            after = put_integer(step, row, to, False, 8)
        elif kind == Kind.MASKED_LONG:
            after = put_integer(step, row, to, True, 8)
        elif kind == Kind.INT:
            after = put_integer(step, row, to, False, 4)
        elif kind == Kind.MASKED_INT:
            after = put_integer(step, row, to, True, 4)
        elif kind == Kind.TEXT:
            after = put_text(step, row, to, False)
        elif kind == Kind.MASKED_TEXT:
            after = put_text(step, row, to, True)
        elif kind == Kind.ENUM:
            after = put_symbol(step, row, to, False)
        elif kind == Kind.MASKED_ENUM:
            after = put_symbol(step, row, to, True)
        elif kind == Kind.BOOLEAN:
            after = put_flag(step, row, to, False)
        elif kind == Kind.MASKED_BOOLEAN:
            after = put_flag(step, row, to, True)
        elif kind == Kind.DOUBLE:
            after = put_real(step, row, to, False, 8)
        elif kind == Kind.MASKED_DOUBLE:
            after = put_real(step, row, to, True, 8)
        elif kind == Kind.FLOAT:
            after = put_real(step, row, to, False, 4)
        elif kind == Kind.MASKED_FLOAT:
            after = put_real(step, row, to, True, 4)
        elif kind == Kind.GENERAL:
            after = NULL
        else:
            unreachable()

        if likely(after != NULL):
            to = after
            step += 1
        else:
            writing.out.pos, writing.guard.depth = to, step.depth
            if encode(step.node, step.array, row + step.shift, writing):
                return DECLINED
            to, end = writing.out.pos, writing.out.end
            step += step.jump


cdef int64_t encode_block(
    const Step* steps, int64_t first, int64_t end, int64_t empty_values, Py_ssize_t interval,
    Py_ssize_t largest, Py_ssize_t largest_shared, Writing* writing,
) except -1 nogil:
    """Write one block's rows, from `first` on, and return how many; none to decline."""
    cdef int64_t row = first
    cdef Py_ssize_t start = 0
    cdef bint is_alone = False
    while row < end and used(&writing.out) < interval:
        start = used(&writing.out)
        if (empty_values and spend_on_items(&writing.guard, 1, empty_values) < 0) or (
            encode_row(steps, row, writing)
        ):
            rewind(&writing.out, start)  # Unless it is too much alone, it opens the next block.
            return row - first if writing.guard.fault == TOO_MANY_EMPTY else 0
        row += 1
        is_alone = used(&writing.out) - start > largest_shared
        if is_alone:
            break
    if (is_alone or used(&writing.out) > largest) and row - first > 1:
        rewind(&writing.out, start)
        row -= 1
    return row - first


def encode_blocks(
    Program program not None, capsule, Py_ssize_t interval, Py_ssize_t largest_shared, frame
):
    """`frame(count, data)` for each block of the struct in an `arrow_array` capsule, or None.

    The array must have the layout that the program was compiled for. The other arguments are those
    of `BlockBuffer`, but `data` is a view that `frame` must not keep.
    """
    cdef const ArrowArray* array = <ArrowArray*>PyCapsule_GetPointer(capsule, "arrow_array")
    cdef Py_ssize_t largest = min(program.limits.max_block_size, 2**62)
    cdef int64_t count, row = 0, empty_values = program.empty_values
    cdef bint sound
    cdef Writing writing
    cdef list blocks = []
    interval = max(1, min(interval, largest))
    memset(&writing, 0, sizeof(Writing))
    with nogil:
        sound = is_sound(program.root, array, 0, array.length)
    if not sound:
        return None
    cdef Steps flat = steps_for(program, array)
    try:
        reserve(&writing.out, min(interval, 1 << 20) + 4096)
        while row < array.length:
            rewind(&writing.out, 0)
            writing.guard = program.guard
            with nogil:
                count = encode_block(
                    flat.steps, row, array.length, empty_values, interval, largest, largest_shared,
                    &writing,
                )
            if count == 0:
                return None
            with PyMemoryView_FromMemory(
                <char*>writing.out.start, used(&writing.out), PyBUF_READ
            ) as data:
                blocks.append(frame(count, data))
            row += count
        return blocks
    finally:
        release(&writing.out)
