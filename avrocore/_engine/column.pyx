"""Arrow columns under construction, handed over through the C data interface."""

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memset

from avrocore._engine.arrow_abi cimport ArrowArray
from avrocore._engine.output cimport begin, put_raw, release
from avrocore._engine.text cimport is_ascii, valid_utf8_prefix


cdef int extend_nulls(Column* column, int64_t length) except -1 nogil:
    cdef Py_ssize_t more = (length >> 3) + 256 - used(&column.nulls)
    if more > 0:
        reserve(&column.nulls, more)
        memset(column.nulls.pos, 0, more)
        column.nulls.pos += more
    return 0


cdef int pad(Column* column, int64_t count) except -1 nogil:
    """Append nulls, or where those are not allowed, empty values that a null parent hides."""
    cdef int64_t row
    cdef int32_t offset = 0
    cdef int i
    if column.nullable and column.layout != NULLS:
        if column.length + count >> 3 >= used(&column.nulls):
            extend_nulls(column, column.length + count)
        for row in range(column.length, column.length + count):
            column.nulls.start[row >> 3] |= <uint8_t>(1 << (row & 7))
        column.null_count += count
    column.length += count
    if column.layout == STRUCT:
        for i in range(column.count):
            pad(&column.children[i], count)
    elif column.width:
        reserve(&column.values, count * column.width)
        if column.layout == VARIABLE or column.layout == LIST:
            offset = (<int32_t*>column.values.pos)[-1]
            for row in range(count):
                (<int32_t*>column.values.pos)[row] = offset
        else:
            memset(column.values.pos, 0, count * column.width)
        column.values.pos += count * column.width
    return 0


cdef void release_array(ArrowArray* array) noexcept nogil:
    cdef int64_t i
    for i in range(array.n_buffers):
        free(<void*>array.buffers[i])
    for i in range(array.n_children):
        discard(array.children[i])
    discard(array.dictionary)
    free(array.buffers)
    array.release = NULL


cdef void discard(ArrowArray* array) noexcept nogil:
    if array != NULL and array.release != NULL:
        array.release(array)
    free(array)


cdef void discard_capsule(capsule) noexcept:
    discard(<ArrowArray*>PyCapsule_GetPointer(capsule, "arrow_array"))


cdef void* allocate(size_t size) except NULL:
    cdef void* memory = calloc(1, size)
    if memory == NULL:
        raise MemoryError
    return memory


cdef int give(ArrowArray* array, Output* buffer) except -1:
    """Move the buffer's memory into the array, without its spare room."""
    cdef void* memory = realloc(buffer.start, used(buffer) + 1)
    if memory == NULL:
        raise MemoryError
    begin(buffer, NULL, 0)
    array.buffers[array.n_buffers] = memory
    array.n_buffers += 1
    return 0


cdef void pack_bits(Output* values) noexcept nogil:
    cdef Py_ssize_t i, size = used(values)
    cdef uint8_t bit
    for i in range(size):
        bit = <uint8_t>(values.start[i] << (i & 7))
        values.start[i >> 3] = bit | values.start[i >> 3] if i & 7 else bit
    if size:
        values.pos = values.start + (size + 7 >> 3)


cdef int export(Column* column, ArrowArray* array) except -1:
    cdef Py_ssize_t i
    cdef Column* child
    # One allocation holds the pointers to the buffers, and then those to the children.
    array.buffers = <const void**>allocate((3 + column.count) * sizeof(void*))
    array.children = <ArrowArray**>(array.buffers + 3)
    array.release = release_array
    array.length = column.length
    array.null_count = column.length if column.layout == NULLS else column.null_count
    if column.null_count:
        extend_nulls(column, column.length)
        for i in range(used(&column.nulls)):
            column.nulls.start[i] ^= 0xFF
        give(array, &column.nulls)
    elif column.layout != NULLS:
        array.n_buffers = 1
    if column.layout == BITS:
        pack_bits(&column.values)
    if column.layout not in (NULLS, STRUCT, CHOICE):
        give(array, &column.values)
    if column.layout == VARIABLE:
        give(array, &column.data)
    if column.layout == SYMBOLS:
        array.dictionary = <ArrowArray*>allocate(sizeof(ArrowArray))
        return export(column.children, array.dictionary)
    for i in range(column.count):
        child = &column.children[i]
        if column.layout == CHOICE:
            pad(child, column.length - child.length)
        array.children[i] = <ArrowArray*>allocate(sizeof(ArrowArray))
        array.n_children += 1
        export(child, array.children[i])
    return 0


@cython.final
cdef class Columns:
    """Owns the columns for a tree of shapes, each with `layout`, `width`, `nullable`, `children`.

    A shape says whether it `is_text`. One with `symbols` is a dictionary, filled with those.
    """

    def __cinit__(self, shape):
        cdef list shapes = [shape]
        cdef Column* column
        cdef Py_ssize_t placed = 1
        for shape in shapes:
            shapes += shape.children
        self.root = column = <Column*>PyMem_Calloc(len(shapes), sizeof(Column))
        if column == NULL:
            raise MemoryError
        self.shapes, self.size = shapes, len(shapes)
        for shape in shapes:
            column.layout, column.width, column.nullable = shape.layout, shape.width, shape.nullable
            column.is_text = shape.is_text
            column.count, column.children = len(shape.children), self.root + placed
            placed += column.count
            column += 1

    def __dealloc__(self):
        cdef Py_ssize_t i
        for i in range(self.size):
            release(&self.root[i].values)
            release(&self.root[i].data)
            release(&self.root[i].nulls)
        PyMem_Free(self.root)

    cdef int start(self) except -1:
        """Make the columns empty and ready: before the first row and after `finish`."""
        cdef Column* column = self.root
        cdef int32_t offset = 0
        cdef bytes symbol
        for shape in self.shapes:
            column.length = column.null_count = column.checked = offset = 0
            if column.layout == VARIABLE or column.layout == LIST:
                put_raw(&column.values, &offset, 4)
            for symbol in shape.symbols:
                put_raw(&column.data, <const char*>symbol, len(symbol))
                offset = <int32_t>used(&column.data)
                append(column, &offset, 4)
            column += 1
        return 0

    cdef bint has_valid_text(self) noexcept nogil:
        """Check all text that came since the last call, at once, which is faster than one by one."""
        cdef Column* column
        cdef const int32_t* offsets
        cdef const uint8_t* text
        cdef Py_ssize_t i, row, start, end
        cdef bint split = False
        for i in range(self.size):
            column = &self.root[i]
            if not column.is_text:
                continue
            offsets, text = <const int32_t*>column.values.start, column.data.start
            start, end = offsets[column.checked], used(&column.data)
            if start < end and not is_ascii(text + start, end - start):
                if valid_utf8_prefix(text + start, end - start) < end - start:
                    return False
                for row in range(column.checked, column.length):  # No value starts in a character.
                    split |= offsets[row] < end and text[offsets[row]] & 0xC0 == 0x80
            column.checked = column.length
        return not split

    cdef object finish(self):
        """An `arrow_array` capsule that has taken over the buffers."""
        cdef ArrowArray* array = <ArrowArray*>allocate(sizeof(ArrowArray))
        capsule = PyCapsule_New(array, "arrow_array", discard_capsule)
        export(self.root, array)
        return capsule
