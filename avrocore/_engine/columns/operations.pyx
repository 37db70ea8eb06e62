"""One constructor for each operation of the column loops.

Those for reading take a `target`, which words their errors. The loop that writes has none: it
leaves whatever it cannot write to the row encoder.
"""

from array import array
from itertools import accumulate

from avrocore._engine.program cimport (
    Child,
    Code,
    Op,
    OutOfRange,
    new_collection,
    new_op,
    new_record,
    underlying_code,
)
from avrocore._engine.values.iso_text cimport form_of


cdef Op aimed(Op op, target):
    op.node.target = op.hold(target)
    return op


cdef int bits_of(object type) except -1:
    return 32 if type.kind == "int" else 64


cdef int safe_size(bound) except -1:
    return min(8, (bound - 1).bit_length() // 8)


# Reading and writing.


def plain(type, target=None):
    """A primitive or a fixed, in the Arrow type of the same width."""
    return aimed(new_op(underlying_code(type), type), target)


def uuid_text(type, target=None):
    """Text in Avro, and 16 bytes in Arrow."""
    return aimed(new_op(Code.UUID_TEXT, type), target)


def interval(type, target=None):
    """A duration as Arrow's months, days and nanoseconds."""
    return aimed(new_op(Code.INTERVAL, type), target)


def mismatch(type, target=None):
    """No value may come here."""
    return aimed(new_op(Code.MISMATCH, type), target)


def record(record, target=None):
    return aimed(new_record(Code.RECORD, record), target)


def row(type, target=None):
    """The row around a datum that is no record."""
    return aimed(new_op(Code.RECORD, type), target)


def add_field(Op record not None, Op value not None, int column):
    """Add the next field, whose values are in that child of the record's struct."""
    record.adopt(value).column = column


def array_of(collection, Op item not None, target=None):
    return aimed(new_collection(collection, item), target)


def map_of(collection, Op key not None, Op value not None, target=None):
    """A list of structs, each of a key and a value. The key's operation is the second child."""
    cdef Op op = new_collection(collection, value)
    (<Child>op.children[0]).column = 1
    op.adopt(key)
    return aimed(op, target)


# Reading.


def read_enum(enum, list indexes not None, target):
    """`indexes` has the reader's for each of the writer's symbols, or -1."""
    cdef Op op = new_op(Code.ENUM, enum)
    op.node.symbols, op.node.symbol_count = op.hold(array("i", indexes).tobytes()), len(indexes)
    return aimed(op, target)


def symbol_as_text(enum, target):
    cdef Op op = new_op(Code.SYMBOL_AS_TEXT, enum)
    texts = [symbol.encode("utf-8", "replace") for symbol in enum.symbols]
    starts = array("q", accumulate(map(len, texts), initial=0))
    op.node.symbols, op.node.symbol_count = op.hold(starts.tobytes()), len(texts)
    op.node.encoded = op.hold(b"".join(texts))
    return aimed(op, target)


def uuid_as_text(fixed, target):
    """16 bytes in Avro, and text in Arrow."""
    return aimed(new_op(Code.UUID_AS_TEXT, fixed), target)


def read_scaled(writer, target, *, int added_scale=0, units_per_day=0, refuses_infinity=False):
    """An integer times 10**added_scale. With `units_per_day`, it must be a time of day."""
    cdef Op op = new_op(Code.SCALED, writer)
    op.node.bits, op.node.units_per_day = bits_of(writer), units_per_day
    op.node.refuses_infinity = refuses_infinity
    op.node.multiplier = <object>10 ** max(added_scale, 0)
    op.node.divisor = <object>10 ** max(-added_scale, 0)
    return aimed(op, target)


def read_decimal(writer, target, *, precision, added_scale):
    cdef Op op = new_op(Code.DECIMAL, writer)
    bound = 10**precision
    op.node.bounds, op.node.added_scale = op.hold(bound.to_bytes(32, "little")), added_scale
    op.node.safe_size = safe_size(bound)
    return aimed(op, target)


def read_variable_decimal(writer, target, *, precision, scale):
    """A record of a scale and the bytes of an unscaled number, at one scale for all."""
    cdef Op op = read_decimal(writer, target, precision=precision, added_scale=scale)
    op.node.code = Code.VARIABLE_DECIMAL
    return op


def read_temporal_text(type, target, *, takes_infinity):
    """A date or a timestamp that is stored as text. Infinity becomes the end of the range."""
    cdef Op op = new_op(Code.TEMPORAL_TEXT, type)
    op.node.out_of_range = OutOfRange.CLAMP if takes_infinity else OutOfRange.REFUSE
    op.node.text_form = form_of(type.logical)
    return aimed(op, target)


def integer_as_real(writer, reader, target):
    cdef Op op = new_op(Code.INTEGER_AS_REAL, writer)
    op.node.bits, op.node.rounds_to_float = bits_of(writer), reader.kind == "float"
    return aimed(op, target)


def float_as_double(writer, target):
    return aimed(new_op(Code.FLOAT_AS_DOUBLE, writer), target)


def read_union(union, list branches not None, target):
    cdef Op op = new_op(Code.UNION, union)
    for branch in branches:
        op.adopt(branch)
    return aimed(op, target)


def read_branch(Op value not None, int column, target):
    """A value that goes to this child of a union's struct."""
    cdef Op op = new_op(Code.BRANCH, <object>value.node.type)
    op.adopt(value).column = column
    return aimed(op, target)


def skip(Op passing not None, target):
    """Pass over a value. `passing` is the row operation that reads its type as itself."""
    cdef Op op = new_op(Code.SKIP, <object>passing.node.type)
    op.adopt(passing)
    return aimed(op, target)


def read_default(Op value not None, bytes encoded not None, target):
    """Read the value from these bytes, in place of the data's."""
    cdef Op op = new_op(Code.DEFAULT, <object>value.node.type)
    op.node.encoded = op.hold(encoded)
    op.adopt(value)
    return aimed(op, target)


# Writing.


def write_enum(enum):
    """From a column of 32-bit indexes."""
    cdef Op op = new_op(Code.ENUM, enum)
    op.node.symbol_count = len(enum.symbols)
    return op


def write_time(type, units_per_day):
    """A count that must be a time of day."""
    cdef Op op = plain(type)
    op.node.units_per_day = units_per_day
    return op


def write_decimal(type, width, precision):
    """From Arrow's decimals of the same scale, which take `width` bytes and have that precision."""
    cdef Op op = new_op(Code.DECIMAL, type)
    bound = 10**precision
    bounds = b"".join([one.to_bytes(width, "little", signed=True) for one in (bound, -bound)])
    op.node.bounds, op.node.width = op.hold(bounds), width
    op.node.safe_size = safe_size(bound)
    return op


def write_default(type, bytes encoded not None):
    """Write these bytes, for a field that has no column."""
    cdef Op op = new_op(Code.DEFAULT, type)
    op.node.encoded = op.hold(encoded)
    return op


def write_encoded(type):
    """Copy from a binary column that holds each value's encoding."""
    return new_op(Code.ENCODED, type)


def write_branch(union, Op value not None, int index):
    """A column whose values all go to one branch, and its nulls to null."""
    cdef Op op = new_union(Code.BRANCH if union.optional is None else Code.NULLABLE, union)
    op.adopt(value).branch_index = index
    return op


def write_union(union, list branches not None):
    """A struct with at most one value in each row. `branches` has `(op, index)` for each child."""
    cdef Op op = new_union(Code.UNION, union)
    cdef Child child
    for column, (value, index) in enumerate(branches):
        child = op.adopt(value)
        child.column, child.branch_index = column, index
    return op


cdef Op new_union(Code code, union):
    cdef Op op = new_op(code, union)
    op.node.null_index = -1 if union.null_index is None else union.null_index
    return op
