"""Hands columns to pyarrow through the Arrow C data interface.

A batch is one allocation of its exact size, which only its root frees. The interface lets a
consumer move a child out of its parent; pyarrow, the only consumer here, never does. The memory
comes from pyarrow's pool, since malloc returns such sizes to the system and faults them in again.
"""

from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from avrocore._engine.columns.arrow_abi cimport ArrowArray
from avrocore._engine.columns.column cimport Column, Layout
from avrocore._engine.output cimport used
from avrocore._engine.shims cimport load64

cdef enum:
    ALIGNMENT = 64


cdef void release_child(ArrowArray* array) noexcept nogil:
    array.release = NULL


cdef void release_root(ArrowArray* array) noexcept nogil:
    cdef ArrowArray owner = (<ArrowArray*>array.private_data)[0]  # It lies in what it frees.
    owner.release(&owner)
    array.release = NULL


cdef void discard(capsule) noexcept:
    cdef ArrowArray* array = <ArrowArray*>PyCapsule_GetPointer(capsule, "arrow_array")
    if array.release != NULL:
        array.release(array)
    free(array)


cdef inline size_t padded(size_t size) noexcept nogil:
    return size + ALIGNMENT - 1 & ~<size_t>(ALIGNMENT - 1)


cdef inline void* carve(uint8_t** memory, size_t size) noexcept nogil:
    cdef uint8_t* start = memory[0]
    memory[0] += padded(size)
    return start


cdef inline size_t struct_size(const Column* column) noexcept nogil:
    """That of its buffer pointers, and of its children's pointers and structs."""
    return 3 * sizeof(void*) + column.count * (sizeof(void*) + sizeof(ArrowArray))


cdef inline bint has_offsets(const Column* column) noexcept nogil:
    return column.layout == Layout.VARIABLE or column.layout == Layout.LIST


cdef inline int64_t child_rows(const Column* column, int64_t rows) noexcept nogil:
    return rows if column.layout == Layout.STRUCT else column.children.length


cdef size_t tree_size(const Column* column, int64_t rows) noexcept nogil:
    cdef int i
    cdef size_t size = padded(struct_size(column)) + padded(used(&column.data))
    size += padded((rows + 7) // 8) * column.nullable
    if column.layout == Layout.BITS:
        size += padded((rows + 7) // 8)
    else:
        size += padded((rows + has_offsets(column)) * column.width)
    for i in range(column.count):
        size += tree_size(&column.children[i], child_rows(column, rows))
    return size


cdef uint8_t* add_buffer(ArrowArray* array, size_t size, uint8_t** memory) noexcept nogil:
    cdef uint8_t* buffer = <uint8_t*>carve(memory, size)
    if size:
        memset(buffer + padded(size) - ALIGNMENT, 0, ALIGNMENT)  # No stale bytes in the padding.
    array.buffers[array.n_buffers] = buffer
    array.n_buffers += 1
    return buffer


cdef int64_t add_bits(ArrowArray* array, const uint8_t* flags, uint8_t** memory) noexcept nogil:
    """Add a byte for each row as a buffer of bits, and return how many are set."""
    cdef int64_t i, rows = array.length, count = 0
    cdef uint8_t* bits = add_buffer(array, (rows + 7) // 8, memory)
    for i in range(rows // 8):
        bits[i] = <uint8_t>(load64(flags + 8 * i) * 0x0102040810204080ULL >> 56)
        count += load64(flags + 8 * i) * 0x0101010101010101ULL >> 56
    for i in range(rows // 8 * 8, rows):
        bits[i // 8] |= <uint8_t>(flags[i] << i % 8)
        count += flags[i]
    return count


cdef void add_offsets(ArrowArray* array, const int32_t* ends, uint8_t** memory) noexcept nogil:
    cdef int32_t* offsets = <int32_t*>add_buffer(array, 4 * (array.length + 1), memory)
    cdef int32_t last = 0
    cdef int64_t i, rows = array.length
    offsets[0] = 0
    for i in range(rows):
        last = max(last, ends[i])  # A row that was never stored ends where the one before did.
        offsets[i + 1] = last


cdef void add_copy(
    ArrowArray* array, const uint8_t* data, size_t size, uint8_t** memory
) noexcept nogil:
    cdef uint8_t* buffer = add_buffer(array, size, memory)
    if size:
        memcpy(buffer, data, size)


cdef void copy_tree(
    const Column* column, int64_t rows, ArrowArray* array, uint8_t** memory
) noexcept nogil:
    cdef int i
    array.buffers = <const void**>memset(carve(memory, struct_size(column)), 0, struct_size(column))
    array.children = <ArrowArray**>(array.buffers + 3)
    cdef ArrowArray* children = <ArrowArray*>(array.children + column.count)
    array.release = release_child
    array.length = rows
    if column.layout == Layout.NULLS:
        array.null_count = rows
    elif column.nullable:
        array.null_count = rows - add_bits(array, column.valid, memory)
    else:
        array.n_buffers = 1
    if column.layout == Layout.BITS:
        add_bits(array, column.values, memory)
    elif has_offsets(column):
        add_offsets(array, <const int32_t*>column.values, memory)
    elif column.layout == Layout.FIXED_WIDTH or column.layout == Layout.SYMBOLS:
        add_copy(array, column.values, rows * column.width, memory)
    if column.layout == Layout.VARIABLE:
        add_copy(array, column.data.start, used(&column.data), memory)
    for i in range(column.count):
        array.children[i] = &children[i]
        copy_tree(&column.children[i], child_rows(column, rows), &children[i], memory)
    if column.layout == Layout.SYMBOLS:
        array.dictionary = children
    else:
        array.n_children = column.count


cdef object export(Columns columns, allocate):
    """An `arrow_array` capsule with the rows of the columns, which are left empty.

    `allocate(size)` returns such a capsule of an array of bytes, whose memory is taken over.
    """
    cdef Column* root = columns.root
    allocation = allocate(tree_size(root, root.length) + sizeof(ArrowArray))
    cdef ArrowArray* owner = <ArrowArray*>PyCapsule_GetPointer(allocation, "arrow_array")
    cdef uint8_t* memory = <uint8_t*>owner.buffers[1]
    cdef ArrowArray* array = <ArrowArray*>calloc(1, sizeof(ArrowArray))
    if array == NULL:
        raise MemoryError
    with nogil:
        copy_tree(root, root.length, array, &memory)
        columns.clear()
    array.private_data = memcpy(memory, owner, sizeof(ArrowArray))
    array.release, owner.release = release_root, NULL
    return PyCapsule_New(array, "arrow_array", discard)
