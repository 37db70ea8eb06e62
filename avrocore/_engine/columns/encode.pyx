"""The loop that turns Arrow columns into bytes. It holds no GIL and touches no Python object.

It refuses nothing. At a value that it cannot write it declines, and the row encoder decides.
"""

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport UINT32_MAX, int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from avrocore._engine.columns.arrays cimport bit_at, is_null, offset_at, value_at
from avrocore._engine.columns.arrow_abi cimport ArrowArray
from avrocore._engine.columns.checks cimport is_sound
from avrocore._engine.columns.encode_fast_path cimport FAST_PATH_BYTES, View, put_common
from avrocore._engine.guard cimport (
    TOO_MANY_EMPTY,
    Guard,
    check_decimal_size,
    descend,
    spend_on_fields,
    spend_on_items,
)
from avrocore._engine.output cimport (
    Output,
    put_byte,
    put_bytes,
    put_long,
    put_raw,
    release,
    reserve,
    rewind,
    used,
)
from avrocore._engine.program cimport Code, Node, Program
from avrocore._engine.shims cimport bytes_at, bytes_size, likely, load32, load64, store32, unlikely
from avrocore._engine.values.decimals cimport sign_padding
from avrocore._engine.values.uuids cimport UUID_SIZE, UUID_TEXT_SIZE, format_uuid
from avrocore._engine.values.wide_decimals cimport WIDEST_DECIMAL

cdef enum:
    DECLINED = 1  # A function returns -1 only for a Python exception.

cdef struct Writing:
    Output out
    Guard guard
    const Node* root
    View* views  # One for each node, since a column program is a tree.


cdef int encode(
    const Node* node, const ArrowArray* array, int64_t row, Writing* writing
) except -1 nogil:
    cdef Output* out = &writing.out
    cdef int64_t start, at = array.offset + row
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


cdef inline uint8_t* encode_at(
    const Node* node, const View* view, const ArrowArray* parent, int64_t row, Writing* writing,
    uint8_t* to,
) except? NULL nogil:
    """The position after a child's value, or NULL to decline. The output's own is left behind."""
    cdef uint8_t* after = NULL
    if likely(writing.out.end - to >= FAST_PATH_BYTES):
        after = put_common(view, row, to)
    if likely(after != NULL):
        return after
    writing.out.pos = to
    if unlikely(node.code == Code.DEFAULT):
        put_raw(&writing.out, bytes_at(node.encoded), bytes_size(node.encoded))
    elif encode(node, parent.children[node.column], row, writing):
        return NULL
    return writing.out.pos


cdef void bind(const Node* node, const ArrowArray* array, Writing* writing) noexcept nogil:
    """Fill in the views of the node and of those below it."""
    cdef View* view = writing.views + (node - writing.root)
    cdef const Node* child
    cdef int i, width
    if node.code == Code.BRANCH:
        bind(node.children, array, writing)
        return
    if node.code == Code.NULLABLE:
        view.tag_size, view.null_tag = 1, <uint8_t>(2 * node.null_index)
        node = node.children
    if node.code == Code.MAP:
        array = array.children[0]
    for i in range(node.count):
        child = &node.children[i]
        if child.code != Code.DEFAULT:
            bind(child, array.children[child.column], writing)
    if node.code in (Code.LONG, Code.DOUBLE):
        width = 8
    elif node.code in (Code.INT, Code.FLOAT, Code.ENUM, Code.STRING, Code.BYTES):
        width = 4
    else:
        return
    if array.length == 0:
        return
    view.code, view.symbols, view.offset = node.code, node.symbol_count, array.offset
    view.validity = <const uint8_t*>array.buffers[0] if array.null_count else NULL
    view.values = value_at(array, array.offset, width)
    if node.code in (Code.STRING, Code.BYTES):
        view.code, view.data = Code.STRING, <const uint8_t*>array.buffers[2]
        view.data_size = offset_at(array, array.offset + array.length)


cdef int encode_record(
    const Node* node, const ArrowArray* array, int64_t at, Writing* writing
) except -1 nogil:
    cdef const Node* field = node.children
    cdef const Node* end = field + node.count
    if unlikely(descend(&writing.guard) < 0) or (
        unlikely(node.empty_values != 0)
        and spend_on_fields(&writing.guard, node.empty_fields, node.empty_values) < 0
    ):
        return DECLINED
    cdef const View* view = writing.views + (field - writing.root)
    cdef uint8_t* to = writing.out.pos
    while field < end:
        to = encode_at(field, view, array, at, writing, to)
        if unlikely(to == NULL):
            return DECLINED
        field += 1
        view += 1
    writing.out.pos = to
    writing.guard.depth -= 1
    return 0


cdef int encode_elements(
    const Node* node, const ArrowArray* array, int64_t at, Writing* writing
) except -1 nogil:
    cdef int64_t row, first = offset_at(array, at), end = offset_at(array, at + 1)
    cdef const View* view = writing.views + (node.children - writing.root)
    cdef bint is_map = node.code == Code.MAP
    if unlikely(descend(&writing.guard) < 0) or (
        unlikely(node.empty_values != 0)
        and spend_on_items(&writing.guard, end - first, node.empty_values) < 0
    ):
        return DECLINED
    if end > first:
        put_long(&writing.out, end - first)
    if is_map:
        array = array.children[0]
        first, end = first + array.offset, end + array.offset
    cdef uint8_t* to = writing.out.pos
    for row in range(first, end):
        if is_map:
            to = encode_at(node.children + 1, view + 1, array, row, writing, to)
            if unlikely(to == NULL):
                return DECLINED
        to = encode_at(node.children, view, array, row, writing, to)
        if unlikely(to == NULL):
            return DECLINED
    writing.out.pos = to
    writing.guard.depth -= 1
    return put_byte(&writing.out, 0)


cdef int encode_union(
    const Node* node, const ArrowArray* array, int64_t at, Writing* writing
) except -1 nogil:
    cdef int i, chosen = -1
    for i in range(node.count):
        if not is_null(array.children[i], array.children[i].offset + at):
            if chosen >= 0:
                return DECLINED
            chosen = i
    if chosen < 0:
        return DECLINED if node.null_index < 0 else put_long(&writing.out, node.null_index)
    put_long(&writing.out, node.children[chosen].branch_index)
    return encode(&node.children[chosen], array.children[chosen], at, writing)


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


cdef int64_t encode_block(
    const ArrowArray* array, int64_t first, int64_t empty_values, Py_ssize_t interval,
    Py_ssize_t largest, Py_ssize_t largest_shared, Writing* writing,
) except -1 nogil:
    """Write one block's rows, from `first` on, and return how many; none to decline."""
    cdef int64_t row = first
    cdef Py_ssize_t start = 0
    cdef bint is_alone = False
    while row < array.length and used(&writing.out) < interval:
        start = used(&writing.out)
        if (empty_values and spend_on_items(&writing.guard, 1, empty_values) < 0) or encode_record(
            writing.root, array, array.offset + row, writing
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
    """`frame(count, bytes)` for each block of the struct in an `arrow_array` capsule, or None.

    The array must have the layout that the program was compiled for. The other arguments are those
    of `BlockBuffer`.
    """
    cdef const ArrowArray* array = <ArrowArray*>PyCapsule_GetPointer(capsule, "arrow_array")
    cdef Py_ssize_t largest = min(program.limits.max_block_size, 2**62)
    cdef int64_t count, row = 0, empty_values = program.empty_values
    cdef bint sound
    cdef Writing writing
    cdef list blocks = []
    interval = max(1, min(interval, largest))
    memset(&writing, 0, sizeof(Writing))
    writing.root = program.root
    with nogil:
        sound = is_sound(writing.root, array, 0, array.length)
    if not sound:
        return None
    writing.views = <View*>PyMem_Calloc(program.size, sizeof(View))
    try:
        if writing.views == NULL:
            raise MemoryError
        bind(writing.root, array, &writing)
        reserve(&writing.out, min(interval, 1 << 20) + 4096)
        while row < array.length:
            rewind(&writing.out, 0)
            writing.guard = program.guard
            with nogil:
                count = encode_block(
                    array, row, empty_values, interval, largest, largest_shared, &writing
                )
            if count == 0:
                return None
            data = PyBytes_FromStringAndSize(<char*>writing.out.start, used(&writing.out))
            blocks.append(frame(count, data))
            row += count
        return blocks
    finally:
        release(&writing.out)
        PyMem_Free(writing.views)
