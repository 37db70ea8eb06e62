"""Lays out a program that writes columns, and their arrays, as flat steps for `encode_flat`.

It decides nothing about values. A node for which there is no special step gets a GENERAL one.
"""

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free

from avrocore._engine.columns.arrays cimport offset_at, value_at
from avrocore._engine.program cimport Code

cdef enum:
    MOST_BRANCHES = 64  # Their indexes take one byte.
    # At most two jumps, UNLESS_NULL and the two of an array. A column program is a tree.
    STEPS_PER_NODE = 5


cdef Kind scalar_kind(const Node* node) noexcept:
    if node.code == Code.LONG:
        return LONG
    if node.code == Code.INT:
        return INT
    if node.code in (Code.STRING, Code.BYTES):
        return TEXT
    if node.code == Code.ENUM:
        return ENUM
    if node.code == Code.BOOLEAN:
        return BOOLEAN
    if node.code == Code.DOUBLE:
        return DOUBLE
    return FLOAT if node.code == Code.FLOAT else GENERAL


cdef inline int width_of(Kind kind) noexcept:
    return 8 if kind in (LONG, DOUBLE) else 0 if kind == BOOLEAN else 4


cdef inline const uint8_t* validity_of(const ArrowArray* array) noexcept:
    return <const uint8_t*>array.buffers[0] if array.null_count else NULL


cdef inline uint8_t tag_of(int index) noexcept:
    return NO_TAG if index < 0 else 2 * index


@cython.final
cdef class Steps:
    """They point into the program, which they keep, and into the arrays, which they do not."""

    def __dealloc__(self):
        PyMem_Free(self.steps)

    cdef int add(
        self, Kind kind, const Node* node, const ArrowArray* array, int64_t shift, int depth
    ) noexcept:
        """Returns the index of the step."""
        cdef Step* step = self.steps + self.count
        step.kind, step.depth, step.jump, step.tag, step.null_tag = kind, depth, 1, NO_TAG, NO_TAG
        step.node, step.array, step.shift = node, array, shift
        self.count += 1
        return self.count - 1

    cdef void end_value(self, int first) noexcept:
        """Make an earlier step jump to the next that is added."""
        self.steps[first].jump = self.count - first

    cdef void add_child(
        self, const Node* child, const ArrowArray* parent, int64_t shift, int depth
    ) noexcept:
        if child.code == Code.DEFAULT:
            self.add(GENERAL, child, parent, shift, depth)
        else:
            parent = parent.children[child.column]
            self.add_value(child, parent, shift + parent.offset, depth)

    cdef void add_value(
        self, const Node* node, const ArrowArray* array, int64_t shift, int depth
    ) noexcept:
        cdef bint is_branch = node.code in (Code.NULLABLE, Code.BRANCH)
        cdef const Node* value = node
        if is_branch:
            value = node.children
        cdef int index = value.branch_index if is_branch else -1
        cdef int null_index = node.null_index if is_branch else -1
        cdef Kind kind = scalar_kind(value)
        cdef int first = self.add(GENERAL, node, array, shift, depth)
        cdef Step* step = self.steps + first
        if array.length == 0 or array.n_buffers == 0 or max(index, null_index) >= MOST_BRANCHES:
            return
        step.tag, step.null_tag = tag_of(index), tag_of(null_index)
        step.validity = validity_of(array)
        if kind != GENERAL and step.validity != NULL and null_index < 0:
            step.kind = UNLESS_NULL  # Such nulls are common below a null struct.
            self.make_scalar(self.add(kind, value, array, shift, depth), kind, value)
            self.end_value(first)
        elif kind != GENERAL:
            self.make_scalar(first, kind, value)
        elif node.code == Code.UNION:
            self.add_union(node, array, shift, depth)
        elif is_branch or step.validity != NULL:
            step.kind = UNLESS_NULL
            self.add_present(value, array, shift, depth)
            self.end_value(first)
        else:
            self.count -= 1
            self.add_present(node, array, shift, depth)

    cdef void make_scalar(self, int index, Kind kind, const Node* value) noexcept:
        cdef Step* step = self.steps + index
        cdef const ArrowArray* array = step.array
        step.kind = <int>kind + (step.validity != NULL)
        step.values, step.size = value_at(array, step.shift, width_of(kind)), value.symbol_count
        if kind == TEXT:
            step.data = <const uint8_t*>array.buffers[2]
            step.size = offset_at(array, array.offset + array.length)

    cdef void add_present(
        self, const Node* node, const ArrowArray* array, int64_t shift, int depth
    ) noexcept:
        """For a value that is known not to be null."""
        cdef bint may_descend = depth < min(<int>DEEPEST, self.program.guard.max_depth)
        cdef int64_t largest = min(8, self.program.guard.max_decimal_size)
        cdef int i
        if node.code == Code.RECORD and may_descend:
            if node.empty_values:
                self.add(SPEND_EMPTY, node, array, shift, depth)
            for i in range(node.count):
                self.add_child(node.children + i, array, shift, depth + 1)
        elif node.code in (Code.ARRAY, Code.MAP) and may_descend and node.empty_values == 0:
            self.add_elements(node, array, shift, depth)
        elif node.code == Code.UUID_TEXT:
            self.add(UUID, node, array, shift, depth)
        elif node.code == Code.DECIMAL and node.width == 16 and node.fixed_size <= largest:
            i = self.add(DECIMAL, node, array, shift, depth)
            self.steps[i].values = value_at(array, shift, 16)
            self.steps[i].size = min(node.safe_size, largest)
        else:
            self.add(GENERAL, node, array, shift, depth)

    cdef void add_union(
        self, const Node* node, const ArrowArray* array, int64_t shift, int depth
    ) noexcept:
        """Turns the last step into CHOOSE. Each branch ends in a JUMP, just before the next."""
        cdef int i, first = self.count - 1
        self.steps[first].kind = CHOOSE
        for _branch in range(node.count):
            self.add(JUMP, node, array, shift, depth)
        for i in range(node.count):
            if i:
                self.add(JUMP, node, array, shift, depth)
            self.end_value(first + 1 + i)
            self.add_child(node.children + i, array, shift, depth)
        for i in range(1, node.count):
            self.end_value(first + i + self.steps[first + 1 + i].jump)
        self.end_value(first)

    cdef void add_elements(
        self, const Node* node, const ArrowArray* array, int64_t shift, int depth
    ) noexcept:
        cdef const ArrowArray* items = array.children[0]
        cdef Kind kind = scalar_kind(node.children)
        cdef int last, first = self.add(FIRST_ITEM, node, array, shift, depth)
        cdef Step* step = self.steps + first
        step.values = value_at(array, shift, 4)
        if node.code == Code.MAP:
            self.add_child(node.children + 1, items, items.offset, depth + 1)
            self.add_child(node.children, items, items.offset, depth + 1)
        elif kind in (DOUBLE, FLOAT) and items.length and items.null_count == 0:
            step.kind, step.size = COPY_ITEMS, width_of(kind)
            step.data = value_at(items, items.offset, step.size)
            return
        else:
            self.add_child(node.children, array, 0, depth + 1)
        last = self.add(NEXT_ITEM, node, array, shift, depth)
        self.steps[last].jump = first + 1 - last
        if last - first <= 3 and self.steps[first + 1].kind == self.steps[last - 1].kind == TEXT:
            step.kind, step.size = TEXT_ITEMS, last - first - 1
        self.end_value(first)


cdef Steps steps_for(Program program, const ArrowArray* array):
    cdef Steps made = Steps.__new__(Steps)
    made.program = program
    made.steps = <Step*>PyMem_Calloc(STEPS_PER_NODE * program.size + 1, sizeof(Step))
    if made.steps == NULL:
        raise MemoryError
    made.add_present(program.root, array, array.offset, 0)
    made.add(END_ROW, program.root, array, 0, 0)
    return made
