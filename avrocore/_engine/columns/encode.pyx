"""The general path from Arrow columns to bytes. It holds no GIL and touches no Python object.

It refuses nothing. At a value that it cannot write it declines, and the row encoder decides.
"""

from libc.stdint cimport UINT32_MAX, int32_t, uint32_t
from libc.string cimport memcpy, memset

from avrocore._engine.columns.arrays cimport bit_at, is_null, offset_at, value_at
from avrocore._engine.guard cimport check_decimal_size, descend, spend_on_fields, spend_on_items
from avrocore._engine.output cimport put_byte, put_bytes, put_long, put_raw, reserve
from avrocore._engine.program cimport Code
from avrocore._engine.shims cimport bytes_at, bytes_size, load32, load64, store32, unlikely
from avrocore._engine.values.decimals cimport sign_padding
from avrocore._engine.values.uuids cimport UUID_SIZE, UUID_TEXT_SIZE, format_uuid
from avrocore._engine.values.wide_decimals cimport WIDEST_DECIMAL


cdef int encode(
    const Node* node, const ArrowArray* array, int64_t at, Writing* writing
) except -1 nogil:
    """`at` includes the array's offset. A default has no array."""
    cdef Output* out = &writing.out
    cdef int64_t start
    if node.code == Code.DEFAULT:
        return put_raw(out, bytes_at(node.encoded), bytes_size(node.encoded))
    if is_null(array, at):
        if node.code in (Code.NULLABLE, Code.BRANCH, Code.UNION) and node.null_index >= 0:
            return put_long(out, node.null_index)
        return 0 if node.code == Code.NULL_ else DECLINED
    if node.code in (Code.NULLABLE, Code.BRANCH):
        node = node.children
        put_long(out, node.branch_index)
    if node.code in (Code.STRING, Code.BYTES):
        start = offset_at(array, at)
        return put_bytes(
            out, <const uint8_t*>array.buffers[2] + start, offset_at(array, at + 1) - start
        )
    elif node.code == Code.LONG:
        return put_long(out, <int64_t>load64(value_at(array, at, 8)))
    elif node.code == Code.INT:
        return put_long(out, <int32_t>load32(value_at(array, at, 4)))
    elif node.code == Code.DOUBLE:
        return put_raw(out, value_at(array, at, 8), 8)
    elif node.code == Code.FLOAT:
        return put_raw(out, value_at(array, at, 4), 4)
    elif node.code == Code.RECORD:
        return encode_record(node, array, at, writing)
    elif node.code in (Code.ARRAY, Code.MAP):
        return encode_elements(node, array, at, writing)
    return encode_uncommon(node, array, at, writing)


cdef int encode_child(
    const Node* child, const ArrowArray* parent, int64_t row, Writing* writing
) except -1 nogil:
    cdef const ArrowArray* array = parent
    if child.code != Code.DEFAULT:
        array = parent.children[child.column]
    return encode(child, array, array.offset + row, writing)


cdef int encode_record(
    const Node* node, const ArrowArray* array, int64_t at, Writing* writing
) except -1 nogil:
    cdef int i
    if descend(&writing.guard) < 0 or (
        spend_on_fields(&writing.guard, node.empty_fields, node.empty_values) < 0
    ):
        return DECLINED
    for i in range(node.count):
        if encode_child(node.children + i, array, at, writing):
            return DECLINED
    writing.guard.depth -= 1
    return 0


cdef int encode_elements(
    const Node* node, const ArrowArray* array, int64_t at, Writing* writing
) except -1 nogil:
    cdef int64_t row, first = offset_at(array, at), end = offset_at(array, at + 1)
    if descend(&writing.guard) < 0 or (
        node.empty_values and spend_on_items(&writing.guard, end - first, node.empty_values) < 0
    ):
        return DECLINED
    if end > first:
        put_long(&writing.out, end - first)
    if node.code == Code.MAP:
        array = array.children[0]
        first, end = first + array.offset, end + array.offset
    for row in range(first, end):
        if node.code == Code.MAP and encode_child(node.children + 1, array, row, writing):
            return DECLINED
        if encode_child(node.children, array, row, writing):
            return DECLINED
    writing.guard.depth -= 1
    return put_byte(&writing.out, 0)


cdef int child_with_value(const Node* union, const ArrowArray* array, int64_t at) noexcept nogil:
    cdef int64_t i, chosen = NO_CHILD, count = 0
    cdef bint has_value
    for i in range(union.count):  # With no branch that the data decides.
        has_value = not is_null(array.children[i], array.children[i].offset + at)
        chosen += has_value * (i - NO_CHILD)
        count += has_value
    return SEVERAL_CHILDREN if count > 1 else <int>chosen


cdef int encode_union(
    const Node* node, const ArrowArray* array, int64_t at, Writing* writing
) except -1 nogil:
    cdef int chosen = child_with_value(node, array, at)
    if chosen == NO_CHILD and node.null_index >= 0:
        return put_long(&writing.out, node.null_index)
    if chosen < 0:
        return DECLINED
    put_long(&writing.out, node.children[chosen].branch_index)
    return encode_child(node.children + chosen, array, at, writing)


cdef int encode_uncommon(
    const Node* node, const ArrowArray* array, int64_t at, Writing* writing
) except -1 nogil:
    cdef Output* out = &writing.out
    cdef uint8_t[UUID_TEXT_SIZE] text
    cdef int64_t number, size = node.fixed_size
    if node.code == Code.UNION:
        return encode_union(node, array, at, writing)
    elif node.code == Code.ENCODED:
        number = offset_at(array, at)
        size = offset_at(array, at + 1) - number
        return put_raw(out, <const uint8_t*>array.buffers[2] + number, size) if size else 0
    elif node.code == Code.ENUM:
        number = load32(value_at(array, at, 4))
        return put_long(out, number) if number < node.symbol_count else DECLINED
    elif node.code == Code.BOOLEAN:
        return put_byte(out, bit_at(array.buffers[1], at))
    elif node.code == Code.DECIMAL:
        return put_decimal(node, value_at(array, at, node.width), writing)
    elif node.code == Code.UUID_TEXT:
        format_uuid(value_at(array, at, UUID_SIZE), text)
        return put_bytes(out, text, UUID_TEXT_SIZE)
    elif node.code == Code.FIXED:
        return put_raw(out, value_at(array, at, size), size) if size else 0
    elif node.code == Code.INTERVAL:
        return put_interval(out, value_at(array, at, 16))
    return DECLINED  # A value where only null may be.


cdef inline int put_interval(Output* out, const uint8_t* value) except -1 nogil:
    cdef uint8_t[12] parts
    cdef int64_t nanoseconds = <int64_t>load64(value + 8)
    if (load32(value) | load32(value + 4)) >> 31 or nanoseconds % 1_000_000:
        return DECLINED
    if not 0 <= nanoseconds // 1_000_000 <= UINT32_MAX:
        return DECLINED
    memcpy(parts, value, 8)
    store32(&parts[8], <uint32_t>(nanoseconds // 1_000_000))
    return put_raw(out, parts, 12)


cdef inline bint fits_precision(const Node* node, const uint8_t* value) noexcept nogil:
    """The node's bounds are 10**precision and its negative, each as wide as a value."""
    cdef int64_t at = node.width
    cdef bint negative = value[at - 1] >> 7
    cdef const uint8_t* bound = <const uint8_t*>bytes_at(node.bounds) + (at if negative else 0)
    while at:
        at -= 8
        if load64(value + at) != load64(bound + at):
            return (load64(value + at) < load64(bound + at)) != negative
    return False


cdef inline int put_decimal(
    const Node* node, const uint8_t* value, Writing* writing
) except -1 nogil:
    cdef uint8_t[WIDEST_DECIMAL] swapped
    cdef int64_t i, size = node.width
    if unlikely(not fits_precision(node, value)):
        return DECLINED
    if size == 16 and <int64_t>load64(value + 8) == <int64_t>load64(value) >> 63:
        size = 8
    for i in range(size):
        swapped[i] = value[size - 1 - i]
    i = sign_padding(swapped, size)
    size -= i
    if check_decimal_size(&writing.guard, max(size, node.fixed_size)) < 0:
        return DECLINED
    if node.fixed_size < 0:
        return put_bytes(&writing.out, &swapped[i], size)
    if size > node.fixed_size:
        return DECLINED
    reserve(&writing.out, node.fixed_size)
    memset(writing.out.pos, 0xFF if swapped[i] & 0x80 else 0, node.fixed_size - size)
    writing.out.pos += node.fixed_size - size
    return put_raw(&writing.out, &swapped[i], size)
