"""What the encoder looks up for unions and absent fields. Each is worked out when first needed."""

cimport cython

from avrocore._engine.values.decimals cimport Decimal
from avrocore._engine.values.uuids cimport is_uuid

import datetime
from array import array

from avrocore._plan.dispatch import OTHER, candidates

cdef object DateTime = datetime.datetime, Date = datetime.date
cdef dict NAMES = {
    IS_NONE: "none",
    IS_BOOL: "bool",
    IS_INT: "int",
    IS_FLOAT: "float",
    IS_STR: "str",
    IS_BYTES: "bytes",
    IS_DICT: "dict",
    IS_LIST: "list",
    IS_DATETIME: "datetime",
    IS_DATE: "date",
    IS_DECIMAL: "decimal",
    IS_UUID: "uuid",
    IS_OTHER: OTHER,
}


cdef ValueClass classify_rare(value) except VALUE_CLASSES:
    if type(value) is DateTime:
        return IS_DATETIME
    if type(value) is Date:
        return IS_DATE
    if type(value) is Decimal:
        return IS_DECIMAL
    if is_uuid(value):
        return IS_UUID
    # A subclass too, but for pandas.NaT, which is unequal to itself.
    return IS_DATETIME if isinstance(value, DateTime) and value == value else IS_OTHER


@cython.final
cdef class Choices:
    """The branches that a value may be written as.

    Args:
        union: The caller's union, whose branches come first in `branches`; None if it has none.
        takes: Says which classes of values a branch takes.
        branch_finder: Given the branches, makes the function from a class to the position that it
            is named after, or None.
        shortlist: Sees every value first. It gives None, an `Unfit`, or the positions to choose
            among together with the value to write.
    """

    def __cinit__(self, union, tuple branches not None, takes, branch_finder, shortlist=None):
        self.union = union
        self.branches = branches
        self.takes = takes
        self.branch_finder = branch_finder
        self.shortlist = shortlist

    def copy(self):
        return Choices(self.union, self.branches, self.takes, self.branch_finder, self.shortlist)

    cdef int make_table(self) except -1:
        by_name = candidates(self.branches, self.takes)
        starts, rows = [VALUE_CLASSES + 1], []
        for value_class in range(VALUE_CLASSES):
            rows += by_name[NAMES[value_class]]
            starts.append(starts[0] + len(rows))
        table = array("i", starts + rows).tobytes()
        if self.table is None:  # Another thread may have made one by now, and be using it.
            self.table = table
        return 0

    cdef object position_of(self, name):
        """The position of the branch with this name, or of this very type."""
        cdef dict positions = self.positions
        if positions is None:
            positions = {}
            for position, label in enumerate(self.union.labels if self.union else ()):
                positions[label] = position
            for position, branch in enumerate(self.branches):
                positions.setdefault(branch.label, position)
                positions.setdefault(branch, position)
            self.positions = positions
        return positions.get(name)

    cdef object position_of_class(self, cls):
        if self.by_class is None or len(self.by_class) > len(self.branches) + 256:
            self.find_branch = self.branch_finder(self.branches)
            self.by_class = {}
        position = self.by_class.get(cls, self)
        if position is self:
            position = self.by_class[cls] = self.find_branch(cls)
        return position

    cdef object record_named(self, name):
        position = self.position_of(name) if isinstance(name, str) else None
        return None if position is None or self.branches[position].kind != "record" else position


@cython.final
cdef class Fill:
    """What stands in for an absent field: `make(field)` gives its bytes, or an `Unfit`.

    `loss` is what that costs a branch, or None.
    """

    def __cinit__(self, make, field, loss):
        self.make = make
        self.field = field
        self.loss = loss

    def copy(self):
        return Fill(self.make, self.field, self.loss)
