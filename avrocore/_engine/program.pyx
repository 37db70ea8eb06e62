"""Programs: graphs of operations, laid out as one array of C structs."""

cimport cython
from cpython.mem cimport PyMem_Malloc, PyMem_Free

epoch = 1
cdef dict UNDERLYING_CODES = {
    "null": NULL_,
    "boolean": BOOLEAN,
    "int": INT,
    "long": LONG,
    "float": FLOAT,
    "double": DOUBLE,
    "bytes": BYTES,
    "string": STRING,
    "fixed": FIXED,
}


@cython.final
cdef class Op:
    """A node under construction. The functions of the `operations` modules make these."""

    cdef PyObject* hold(self, value) except NULL:
        """A pointer for the node, which stays valid as long as any program that has the node."""
        self.held.append(value)
        return <PyObject*>value

    cdef Child adopt(self, Op op):
        cdef Child child = Child.__new__(Child)
        child.op, child.branch_index = op, -1
        self.children.append(child)
        return child


@cython.final
cdef class Child:
    pass


cdef Code underlying_code(object type) except *:
    return UNDERLYING_CODES[type.kind]


cdef Op new_op(Code code, object type):
    cdef Op op = Op.__new__(Op)
    op.children, op.held = [], []
    op.node.code, op.node.type = code, op.hold(type)
    op.node.fixed_size = type.size if type.kind == "fixed" else -1
    op.node.error_handler = op.node.name = <PyObject*>None
    return op


cdef Op new_record(Code code, record):
    cdef Op op = new_op(code, record)
    op.node.empty_values = record.empty_values
    if op.node.empty_values:
        op.node.empty_fields = sum([field.type.empty for field in record.fields])
    return op


cdef Op new_collection(collection, Op element):
    cdef Op op = new_op(MAP if collection.kind == "map" else ARRAY, collection)
    if op.node.code == ARRAY:  # An entry of a map always has the bytes of its key.
        op.node.empty_values = empty_values_of(collection.element)
    op.adopt(element)
    return op


cdef int64_t empty_values_of(object type) except -1:
    return 1 + type.empty_values if type.empty else 0


cdef inline PyObject* or_null(value) noexcept:
    return NULL if value is None else <PyObject*>value


cdef void place(Node* node, Op op, Node* children) noexcept:
    node[0] = op.node
    node.count, node.children = <int>len(op.children), children


cdef void place_in_parent(Node* node, Child child) noexcept:
    node.name, node.aliases = <PyObject*>child.name, <PyObject*>child.aliases
    node.fill, node.key, node.slot = <PyObject*>child.fill, <PyObject*>child.key, child.slot
    node.required_key = or_null(child.required_key)
    node.column, node.branch_index = child.column, child.branch_index
    node.is_branch, node.is_foreign = child.is_branch, child.is_foreign


@cython.final
@cython.no_gc_clear
cdef class Program:
    """The nodes that `root` reaches. Threads can share a program.

    `written` is the type that the bytes have. The flags are for writing: let a tuple name a
    branch, take only valid values, and refuse to narrow a value.
    """

    def __cinit__(
        self, Op root not None, written, limits, *, tuples=True, validating=False, exact=False
    ):
        cdef Op op
        cdef Child child
        cdef Node* node
        cdef Py_ssize_t total = 1 + len(root.children)
        cdef dict first_child = {root: 1}
        cdef list ops = [root]
        for op in ops:
            for child in op.children:
                if child.op not in first_child:
                    first_child[child.op] = total
                    total += len(child.op.children)
                    ops.append(child.op)
        self.root = <Node*>PyMem_Malloc(total * sizeof(Node))
        if self.root == NULL:
            raise MemoryError
        self.size, self.held = total, []
        place(self.root, root, self.root + 1)
        for op in ops:
            self.held += op.held
            node = self.root + <Py_ssize_t>first_child[op]
            for child in op.children:
                place(node, child.op, self.root + <Py_ssize_t>first_child[child.op])
                place_in_parent(node, child)
                self.held += (child.name, child.aliases, child.fill, child.key, child.required_key)
                node += 1
        self.limits = limits
        self.tuples, self.validating, self.exact = tuples, validating, exact
        self.empty_values = empty_values_of(written)
        self.guard.empty_left = min(self.limits.max_empty_items, 2**61)
        self.guard.memory_allowed = min(self.limits.max_datum_memory, 2**61)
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


def programs_epoch():
    """A number that changes whenever the programs are outdated."""
    return epoch


def outdate_programs():
    """Make every binding build its program again before its next use."""
    global epoch
    epoch += 1
