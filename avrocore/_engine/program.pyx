"""Programs: graphs of operations, laid out as one array of C structs."""

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free

epoch = 1


@cython.final
cdef class Op:
    """A node under construction; `Code` says what its fields mean."""

    def __init__(
        self, Code code, type, *, int64_t size=0, int64_t scale=0, int64_t weight=0, data=None
    ):
        self.code = code
        self.type = type
        self.size = size
        self.scale = scale
        self.weight = weight
        self.data = data
        self.slots = []

    def add(self, Op child not None, key=None, absent=None):
        """Append a child, and return this operation."""
        self.slots.append((child, key, absent))
        return self


cdef void place(Node* node, Op op, key, absent, list held, Node* children) noexcept:
    node.code = op.code
    node.count = <int>len(op.slots)
    node.children = children
    node.column = op.column
    node.size = op.size
    node.scale = op.scale
    node.weight = op.weight
    node.data = <PyObject*>op.data
    node.type = <PyObject*>op.type
    node.key = <PyObject*>key
    node.absent = <PyObject*>absent
    held += (op.data, op.type, key, absent)


@cython.final
@cython.no_gc_clear
cdef class Program:
    """The nodes that `root` reaches. A program never changes, so threads can share it.

    `written` is the type that the bytes have. The flags are for writing: refuse extra keys, let
    a tuple name a branch, and take exact values only.
    """

    def __cinit__(
        self, Op root not None, written, limits, *, strict=False, tuples=True, validating=False
    ):
        cdef Op op, child
        cdef Node* node
        cdef Py_ssize_t total = 1, at
        cdef dict first_child = {root: 1}
        cdef list parents = [root]
        total += len(root.slots)
        for op in parents:
            for child, _, _ in op.slots:
                if child not in first_child:
                    first_child[child] = total
                    total += len(child.slots)
                    parents.append(child)
        self.root = <Node*>PyMem_Calloc(total, sizeof(Node))
        if self.root == NULL:
            raise MemoryError
        self.size, self.held = total, []
        place(self.root, root, None, None, self.held, self.root + 1)
        for op in parents:
            node = self.root + <Py_ssize_t>first_child[op]
            for child, key, absent in op.slots:
                at = first_child[child]
                place(node, child, key, absent, self.held, self.root + at)
                node.is_branch = op.code == NULLABLE or op.code == UNION
                node += 1
        self.limits = limits
        self.strict, self.tuples, self.validating = strict, tuples, validating
        self.empty_weight = 1 + written.weight if written.empty else 0
        self.guard.empty_left = min(self.limits.max_empty_items, 2**61)
        self.guard.max_depth = min(self.limits.max_depth, 2**30)
        self.guard.max_decimal_size = min(self.limits.max_decimal_size, 2**30)

    def __dealloc__(self):
        PyMem_Free(self.root)


@cython.final
cdef class Binding:
    """The program that `build` returns, built again after `outdate_programs`."""

    def __cinit__(self, build):
        self.build = build
        self.refresh()

    cdef int refresh(self) except -1:
        cdef int64_t started = epoch
        self.program = <Program?>self.build()
        self.built = started
        return 0


def outdate_programs():
    """Make every binding build its program again before its next use."""
    global epoch
    epoch += 1
