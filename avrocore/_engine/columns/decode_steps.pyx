"""Lays out a program that reads columns as one flat array of steps, for `decode_flat`.

It decides nothing about values. A node for which there is no special step gets a GENERAL one.
"""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Realloc

from avrocore._engine.program cimport Code

cdef enum:
    WIDEST = 1 << 20  # The most bytes that one step copies or skips.
    MOST_BRANCHES = 64  # Their indexes take one byte.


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


cdef inline Kind variant(Kind kind, bint is_nullable, const Column* column) noexcept:
    return <Kind>(<int>kind + IS_NULLABLE * is_nullable + IS_SKIPPED * (column == NULL))


cdef int copied_size(const Node* node) noexcept:
    """The size of a value whose bytes are the same in Arrow, or 0."""
    if node.code == Code.FIXED and node.fixed_size <= WIDEST:
        return <int>node.fixed_size
    return 8 if node.code == Code.DOUBLE else 4 if node.code == Code.FLOAT else 0


cdef Loop loop_for(const Node* node, const Column* values) noexcept:
    cdef Kind kind = scalar_kind(node.children)
    if values != NULL and values.nullable:
        return NO_LOOP
    if kind == TEXT:
        return TEXT_ENTRY_LOOP if node.code == Code.MAP else TEXT_LOOP
    if node.code == Code.MAP:
        return NO_LOOP
    if kind in (LONG, INT):
        return LONG_LOOP if kind == LONG else INT_LOOP
    return COPY_8_LOOP if kind == DOUBLE else COPY_4_LOOP if kind == FLOAT else NO_LOOP


cdef inline Column* child_of(Column* column, int index) noexcept:
    return NULL if column == NULL else column.children + index


@cython.final
cdef class Steps:
    """They point into the program, which they keep, and into the columns, which they do not."""

    def __dealloc__(self):
        PyMem_Free(self.steps)

    cdef int add(
        self, Kind kind, const Node* node, Column* column, int depth, int operand=0
    ) except -1:
        """Returns the index of the step."""
        cdef void* memory
        if self.count == self.room:
            memory = PyMem_Realloc(self.steps, (2 * <size_t>self.room + 16) * sizeof(Step))
            if memory == NULL:
                raise MemoryError
            self.steps, self.room = <Step*>memory, 2 * self.room + 16
        self.steps[self.count] = Step(kind, depth, operand, column, node, 1)
        self.count += 1
        return self.count - 1

    cdef void end_value(self, int first) noexcept:
        """Make an earlier step jump to the next that is added."""
        self.steps[first].jump, self.fence = self.count - first, self.count

    cdef int add_value(self, const Node* node, Column* column, int depth) except -1:
        if node.code == Code.SKIP:
            node, column = node.children, NULL
        if node.code == Code.NULL_:
            return 0
        self.visits += 1  # A skipped type may be recursive, or double with each level.
        if node.code == Code.DEFAULT or self.visits > 8 * self.program.size + 1024:
            return self.add(GENERAL, node, column, depth)
        if node.code in (Code.NULLABLE, Code.UNION):
            return self.add_union(node, column, depth)
        if column != NULL and column.nullable:
            self.add(MARK_VALID, node, column, depth)
        if node.code == Code.BRANCH:
            return self.add_value(node.children, column.children + node.children.column, depth)
        if depth < min(<int>DEEPEST, self.program.guard.max_depth):
            if node.code == Code.RECORD:
                return self.add_record(node, column, depth)
            if node.code in (Code.ARRAY, Code.MAP) and node.empty_values == 0:
                return self.add_elements(node, column, depth)
        if column == NULL and copied_size(node):
            return self.add_skipped_bytes(node, copied_size(node))
        if scalar_kind(node) != GENERAL:
            return self.add(variant(scalar_kind(node), False, column), node, column, depth)
        if copied_size(node):
            return self.add(COPY, node, column, depth, copied_size(node))
        if node.code == Code.UUID_TEXT:
            return self.add(UUID, node, column, depth)
        if node.code == Code.DECIMAL and node.added_scale == 0 and column.width == 16:
            largest = min(node.safe_size, self.program.guard.max_decimal_size)
            return self.add(DECIMAL, node, column, depth, <int>largest)
        return self.add(GENERAL, node, column, depth)

    cdef int add_skipped_bytes(self, const Node* node, int size) except -1:
        cdef Step* last = self.steps + self.count - 1 if self.count > self.fence else NULL
        if last != NULL and last.kind == SKIP_BYTES and last.operand < WIDEST:
            last.operand += size
            return 0
        return self.add(SKIP_BYTES, node, NULL, 0, size)

    cdef int add_union(self, const Node* node, Column* column, int depth) except -1:
        cdef int i, first
        cdef Kind kind
        if node.count == 2 and (column == NULL or column.nullable):
            for i in range(2):
                kind = scalar_kind(node.children + 1 - i)
                if node.children[i].code == Code.NULL_ and kind != GENERAL:
                    return self.add(variant(kind, True, column), node, column, depth, 2 * i)
        if node.count > MOST_BRANCHES:
            return self.add(GENERAL, node, column, depth)
        first = self.add(CHOOSE, node, column, depth, node.count)
        cdef list leaving = [self.add(JUMP, node, column, depth) for _ in range(node.count)]
        cdef list valued = [i for i in range(node.count) if node.children[i].code != Code.NULL_]
        for i in valued:
            self.end_value(first + 1 + i)
            self.add_value(node.children + i, column, depth)
            leaving[i] = first if i == valued[-1] else self.add(JUMP, node, column, depth)
        for i in (first, *leaving):
            self.end_value(i)
        return 0

    cdef int add_record(self, const Node* node, Column* column, int depth) except -1:
        cdef const Node* field
        cdef int i
        if node.empty_values:
            self.add(SPEND_EMPTY, node, column, depth)
        for i in range(node.count):
            field = node.children + i
            self.add_value(field, child_of(column, field.column), depth + 1)
        return 0

    cdef int add_elements(self, const Node* node, Column* column, int depth) except -1:
        cdef Column* items = child_of(column, 0)
        cdef Column* values = child_of(items, 1) if node.code == Code.MAP else items
        cdef int first = self.add(FIRST_ITEM, node, column, depth, loop_for(node, values))
        if node.code == Code.MAP and column == NULL:  # A skipped map has no node for its keys.
            self.add(SKIP_TEXT, &SKIPPED_KEY, NULL, depth + 1)
        elif node.code == Code.MAP:
            self.add(TEXT, node.children + 1, items.children, depth + 1)
        self.add_value(node.children, values, depth + 1)
        cdef int last = self.add(NEXT_ITEM, node, column, depth)
        self.steps[last].jump = first + 1 - last
        self.end_value(first)
        return 0


cdef Node SKIPPED_KEY
SKIPPED_KEY.code = Code.BYTES


cdef Steps steps_for(Program program, Columns columns):
    cdef Steps made = Steps.__new__(Steps)
    made.program = program
    made.add_value(program.root, columns.root, 0)
    cdef int last = made.add(NEXT_ROW, program.root, columns.root, 0)
    made.steps[last].jump = -last
    made.start = made.steps + last
    return made
