"""The loop that turns Arrow columns into bytes. It holds no GIL and touches no Python object.

Its nodes differ from those of the row loop in these fields:

    DECIMAL   scale: the bytes of an Arrow value; data: the bounds of its precision
    ENUM      size: the symbols, whose indexes the array holds
    MAP       children for the value and for the key
    NULLABLE  one child; size: the index of null
    UNION     a child for each child of the struct; size: the index of null, or -1
    LABEL     one child; size: the branch index to write before it
    DEFAULT   no column; data: the bytes to write
    all       type: the `Target`, which words the errors
"""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport UINT32_MAX, int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from avrocore._engine.arrow_abi cimport ArrowArray
from avrocore._engine.decimals cimport sign_padding
from avrocore._engine.encode_quickly cimport QUICK_ROOM, View, put_quickly
from avrocore._engine.guard cimport (
    NOT_ONE_BRANCH,
    TOO_MANY_EMPTY,
    UNEXPECTED_NULL,
    UNFIT_VALUE,
    Fault,
    Guard,
    check_decimal_size,
    descend,
    fail,
    fault_error,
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
from avrocore._engine.uuids cimport UUID_SIZE, UUID_TEXT_SIZE, format_uuid
from avrocore._engine.wide_decimals cimport WIDEST_DECIMAL

from avrocore.errors import EncodeError

cdef enum:
    STOPPED = 1  # A function returns this at a fault, and -1 only for a Python exception.

cdef struct Writing:
    Output out
    Guard guard
    const Node* culprit
    const Node* root
    View* views  # One for each node, since a column program is a tree.


cdef inline int stop(Writing* writing, const Node* node) noexcept nogil:
    writing.culprit = node
    return STOPPED


cdef int refuse(Writing* writing, const Node* node, Fault fault) noexcept nogil:
    fail(&writing.guard, fault, 0)
    return stop(writing, node)


cdef inline bint bit_at(const void* bits, int64_t at) noexcept nogil:
    return (<const uint8_t*>bits)[at >> 3] >> (at & 7) & 1


cdef inline bint is_null(const ArrowArray* array, int64_t at) noexcept nogil:
    """`at` includes the array's offset. An array of the null type has no buffers."""
    return array.null_count != 0 and (
        array.n_buffers == 0 or (array.buffers[0] != NULL and not bit_at(array.buffers[0], at))
    )


cdef inline const uint8_t* value_at(
    const ArrowArray* array, int64_t at, int64_t width
) noexcept nogil:
    return <const uint8_t*>array.buffers[1] + at * width


cdef inline int put_string(Output* out, const ArrowArray* array, int64_t at) except -1 nogil:
    cdef uint32_t start = load32(value_at(array, at, 4)), end = load32(value_at(array, at + 1, 4))
    return put_bytes(out, <const uint8_t*>array.buffers[2] + start, end - start)


cdef int encode(
    const Node* node, const ArrowArray* array, int64_t row, Writing* writing
) except -1 nogil:
    cdef Output* out = &writing.out
    cdef int64_t at = array.offset + row
    if node.code == Code.NULLABLE:
        if is_null(array, at):
            return put_byte(out, <uint8_t>(2 * node.size))
        put_byte(out, <uint8_t>(2 - 2 * node.size))
        node = node.children
    elif unlikely(is_null(array, at)):
        if node.code == Code.UNION and node.size >= 0:
            return put_long(out, node.size)
        return 0 if node.code == Code.NULL_ else refuse(writing, node, UNEXPECTED_NULL)
    if node.code == Code.STRING:
        return put_string(out, array, at)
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
    elif node.code == Code.ARRAY or node.code == Code.MAP:
        return encode_elements(node, array, at, writing)
    return encode_uncommon(node, array, at, writing)


cdef inline uint8_t* encode_at(
    const Node* node, const View* view, const ArrowArray* parent, int64_t row, Writing* writing,
    uint8_t* to,
) except? NULL nogil:
    """The position after a child's value, or NULL at a fault. The output's own is left behind."""
    cdef uint8_t* after = NULL
    if likely(writing.out.end - to >= QUICK_ROOM):
        after = put_quickly(view, row, to)
    if likely(after != NULL):
        return after
    writing.out.pos = to
    if unlikely(node.code == Code.DEFAULT):
        put_raw(&writing.out, bytes_at(node.data), bytes_size(node.data))
    elif encode(node, parent.children[node.column], row, writing):
        return NULL
    return writing.out.pos


cdef void bind(const Node* node, const ArrowArray* array, Writing* writing) noexcept nogil:
    """Fill in the views of the node and of those below it."""
    cdef View* view = writing.views + (node - writing.root)
    cdef const Node* child
    cdef int i
    if node.code == Code.NULLABLE:
        view.tag_size, view.null_tag = 1, <uint8_t>(2 * node.size)
        node = node.children
    if node.code == Code.MAP:
        array = array.children[0]
    for i in range(node.count):
        child = &node.children[i]
        if child.code == Code.LABEL:
            bind(child.children, array.children[i], writing)
        elif child.code != Code.DEFAULT:
            bind(child, array.children[child.column], writing)
    if array.length == 0 or not Code.INT <= node.code <= Code.ENUM or node.code == Code.FIXED:
        return
    view.code, view.symbols, view.offset = node.code, node.size, array.offset
    view.validity = <const uint8_t*>array.buffers[0] if array.null_count else NULL
    i = 8 if node.code == Code.LONG or node.code == Code.DOUBLE else 4
    view.values = value_at(array, array.offset, i)
    if node.code == Code.STRING:
        view.data = <const uint8_t*>array.buffers[2]
        view.data_size = load32(view.values + 4 * array.length)


cdef int encode_record(
    const Node* node, const ArrowArray* array, int64_t at, Writing* writing
) except -1 nogil:
    cdef const Node* field = node.children
    cdef const Node* end = field + node.count
    if unlikely(descend(&writing.guard) < 0) or (
        unlikely(node.weight != 0) and spend_on_fields(&writing.guard, node.size, node.weight) < 0
    ):
        return stop(writing, node)
    cdef const View* view = writing.views + (field - writing.root)
    cdef uint8_t* to = writing.out.pos
    while field < end:
        to = encode_at(field, view, array, at, writing, to)
        if unlikely(to == NULL):
            return STOPPED
        field += 1
        view += 1
    writing.out.pos = to
    writing.guard.depth -= 1
    return 0


cdef int encode_elements(
    const Node* node, const ArrowArray* array, int64_t at, Writing* writing
) except -1 nogil:
    cdef int64_t row, first = load32(value_at(array, at, 4))
    cdef int64_t end = load32(value_at(array, at + 1, 4))
    cdef const View* view = writing.views + (node.children - writing.root)
    cdef bint is_map = node.code == Code.MAP
    if unlikely(descend(&writing.guard) < 0) or (
        unlikely(node.weight != 0) and spend_on_items(&writing.guard, end - first, node.weight) < 0
    ):
        return stop(writing, node)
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
                return STOPPED
        to = encode_at(node.children, view, array, row, writing, to)
        if unlikely(to == NULL):
            return STOPPED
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
                return refuse(writing, node, NOT_ONE_BRANCH)
            chosen = i
    if chosen < 0:
        if node.size < 0:
            return refuse(writing, node, UNEXPECTED_NULL)
        return put_long(&writing.out, node.size)
    put_long(&writing.out, node.children[chosen].size)
    return encode(node.children[chosen].children, array.children[chosen], at, writing)


cdef int encode_uncommon(
    const Node* node, const ArrowArray* array, int64_t at, Writing* writing
) except -1 nogil:
    cdef Output* out = &writing.out
    cdef uint8_t[UUID_TEXT_SIZE] text
    cdef const uint8_t* data
    cdef int64_t number
    if node.code == Code.UNION:
        return encode_union(node, array, at, writing)
    elif node.code == Code.ENUM:
        number = load32(value_at(array, at, 4))
        return put_long(out, number) if number < node.size else refuse(writing, node, UNFIT_VALUE)
    elif node.code == Code.BOOLEAN:
        return put_byte(out, bit_at(array.buffers[1], at))
    elif node.code == Code.DECIMAL:
        return put_decimal(node, value_at(array, at, node.scale), writing)
    elif node.code == Code.UUID_TEXT:
        format_uuid(value_at(array, at, UUID_SIZE), text)
        return put_bytes(out, text, UUID_TEXT_SIZE)
    elif node.code == Code.FIXED:
        return put_raw(out, value_at(array, at, node.size), node.size) if node.size else 0
    elif node.code == Code.DURATION:
        data = value_at(array, at, 16)
        number = <int64_t>load64(data + 8)
        if (load32(data) | load32(data + 4)) >> 31 or number % 1_000_000:
            return refuse(writing, node, UNFIT_VALUE)
        if not 0 <= number // 1_000_000 <= UINT32_MAX:
            return refuse(writing, node, UNFIT_VALUE)
        memcpy(text, data, 8)
        store32(&text[8], <uint32_t>(number // 1_000_000))
        return put_raw(out, text, 12)
    return refuse(writing, node, UNFIT_VALUE)  # A value where only null may be.


cdef inline bint has_room_for_digits(const Node* node, const uint8_t* value) noexcept nogil:
    """The node's data holds 10**precision and its negative, each as wide as a value."""
    cdef int64_t at = node.scale
    cdef bint negative = value[at - 1] >> 7
    cdef const uint8_t* bound = <const uint8_t*>bytes_at(node.data) + (at if negative else 0)
    while at:
        at -= 8
        if load64(value + at) != load64(bound + at):
            return (load64(value + at) < load64(bound + at)) != negative
    return False


cdef inline int put_decimal(
    const Node* node, const uint8_t* value, Writing* writing
) except -1 nogil:
    cdef uint8_t[WIDEST_DECIMAL] swapped
    cdef int64_t i, size = node.scale
    if unlikely(not has_room_for_digits(node, value)):
        return refuse(writing, node, UNFIT_VALUE)
    if size == 16 and <int64_t>load64(value + 8) == <int64_t>load64(value) >> 63:
        size = 8
    for i in range(size):
        swapped[i] = value[size - 1 - i]
    i = sign_padding(swapped, size)
    size -= i
    if check_decimal_size(&writing.guard, max(size, node.size)) < 0:
        return stop(writing, node)
    if node.size < 0:
        return put_bytes(&writing.out, &swapped[i], size)
    if size > node.size:
        return refuse(writing, node, UNFIT_VALUE)
    reserve(&writing.out, node.size)
    memset(writing.out.pos, 0xFF if swapped[i] & 0x80 else 0, node.size - size)
    writing.out.pos += node.size - size
    return put_raw(&writing.out, &swapped[i], size)


@cython.final
cdef class BatchEncoder:
    """Yields `(count, bytes)` blocks for the struct in an `arrow_array` capsule.

    The array must have the layout that the program was compiled for. `before` counts earlier rows.
    """

    cdef Program program
    cdef object capsule
    cdef const ArrowArray* array
    cdef Writing writing
    cdef int64_t row, before
    cdef Py_ssize_t interval, largest

    def __cinit__(self, Program program not None, capsule, Py_ssize_t interval, int64_t before):
        self.program = program
        self.capsule = capsule
        self.array = <ArrowArray*>PyCapsule_GetPointer(capsule, "arrow_array")
        self.largest = min(program.limits.max_block_size, 2**62)
        self.interval = max(1, min(interval, self.largest))
        self.before = before
        self.writing.root = program.root
        self.writing.views = <View*>PyMem_Calloc(program.size, sizeof(View))
        if self.writing.views == NULL:
            raise MemoryError
        bind(program.root, self.array, &self.writing)
        reserve(&self.writing.out, min(self.interval, 1 << 20) + 4096)

    def __dealloc__(self):
        release(&self.writing.out)
        PyMem_Free(self.writing.views)

    def __iter__(self):
        return self

    def __next__(self):
        cdef Writing* writing = &self.writing
        cdef const Node* root = self.program.root
        cdef int64_t row = self.row, first = self.row, weight = self.program.empty_weight
        cdef Py_ssize_t start = 0
        cdef int status = 0
        if row >= self.array.length:
            raise StopIteration
        rewind(&writing.out, 0)
        writing.guard = self.program.guard
        with nogil:
            while row < self.array.length and used(&writing.out) < self.interval:
                start = used(&writing.out)
                if weight and spend_on_items(&writing.guard, 1, weight) < 0:
                    status = stop(writing, root)
                else:
                    status = encode_record(root, self.array, self.array.offset + row, writing)
                if status:
                    break
                row += 1
        if status and (writing.guard.fault != TOO_MANY_EMPTY or row == first):
            raise self.fault(row)
        if status or (used(&writing.out) > self.largest and row - first > 1):
            rewind(&writing.out, start)  # The last row would break a limit, so it opens the next.
            row -= not status
        self.row = row
        return row - first, PyBytes_FromStringAndSize(<char*>writing.out.start, used(&writing.out))

    cdef object fault(self, int64_t row):
        cdef Fault fault = self.writing.guard.fault
        target = <object>self.writing.culprit.type
        if fault == UNEXPECTED_NULL:
            error = EncodeError(f"must be {target.expected}, got null")
        elif fault == NOT_ONE_BRANCH:
            error = EncodeError(f"more than one branch of {target.expected} has a value")
        elif fault == UNFIT_VALUE:
            error = EncodeError(f"expected a value that {target.expected} holds without loss")
        else:
            error = fault_error(&self.writing.guard, self.program.limits)
        error.steps, error.record = target.steps, self.before + row + 1
        return error
