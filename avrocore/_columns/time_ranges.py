"""Applies `out_of_range` to decoded columns, so that they hold the times that rows give."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from avrocore._model.logical import DATE, LOCAL_TIMESTAMP, TIME, TIMESTAMP, Logical
from avrocore._model.logical.vendors import FIRST_FINITE, LAST_FINITE
from avrocore.errors import ValueRangeError

if TYPE_CHECKING:
    from avrocore._columns.shapes import Shape

_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896  # The years 1 to 9999, in days since 1970.


def units_per_day(logical: Logical | None) -> int:
    """Return how many of a date's, a time's or a timestamp's units make a day."""
    assert logical
    return 1 if logical.family is DATE else int(86_400 * 10**logical.scale)


def range_of(logical: Logical | None) -> tuple[int, int] | None:
    """Return the first and the last number that `out_of_range` keeps, or None if it keeps any."""
    if logical is None or logical.family not in (DATE, TIME, TIMESTAMP, LOCAL_TIMESTAMP):
        return None
    a_day = units_per_day(logical)
    if logical.family is TIME:
        return 0, a_day - 1
    if logical.scale < 9:
        return _FIRST_DAY * a_day, (_LAST_DAY + 1) * a_day - 1
    # Every count of nanoseconds lies within those years.
    return (FIRST_FINITE, LAST_FINITE) if logical.has_infinity else None


class InRange(NamedTuple):
    """The field of a column once its times are in range, and the function that gets it there."""

    field: pa.Field
    convert: Callable[[pa.Array], pa.Array]


def in_range(shape: "Shape", *, to_null: bool, is_key: bool = False) -> InRange | None:
    """Return how to clamp the times in a column, or to make them null. None if it has no times."""
    field = shape.field
    if limits := range_of(shape.logical):
        field = field.with_nullable(True) if to_null and not is_key else field
        return InRange(field, partial(_limited, field, *limits, to_null=to_null))
    is_map = types.is_map(field.type)
    # A map's one child holds its entries, and the first child of those is the key.
    inner = [
        in_range(child, to_null=to_null, is_key=is_map or (is_key and index == 0))
        for index, child in enumerate(shape.children)
    ]
    if not any(inner):
        return None
    fields = [(one or child).field for one, child in zip(inner, shape.children, strict=True)]
    if types.is_struct(field.type):
        type = pa.struct(fields)
    else:
        type = pa.map_(*fields[0].type) if is_map else pa.list_(fields[0])
    return InRange(field.with_type(type), partial(_with_children, type, inner))


def _with_children(type: pa.DataType, inner: list[InRange | None], array: pa.Array) -> pa.Array:
    """Rebuild a struct, list or map that comes straight from a builder, and so is no slice."""
    is_struct, converted = types.is_struct(type), []
    for index, one in enumerate(inner):
        child = array.field(index) if is_struct else array.values
        try:
            converted.append(one.convert(child) if one else child)
        except ValueRangeError as error:
            raise error.within(f".{type.field(index).name}" if is_struct else "[]") from None
    own = array.buffers()[: type.num_buffers]
    return pa.Array.from_buffers(type, len(array), own, array.null_count, children=converted)


def _limited(field: pa.Field, first: int, last: int, times: pa.Array, *, to_null: bool) -> pa.Array:
    counts = times.view(pa.int32() if times.type.bit_width == 32 else pa.int64())
    least, most = pc.min_max(counts).as_py().values()
    if least is None or first <= least <= most <= last:
        return times
    if to_null and not field.nullable:
        raise ValueRangeError('a map has a key that is out of range: pass out_of_range="clamp"')
    # Python's times of day end at a whole microsecond.
    latest = last - last % 1000 if times.type == pa.time64("ns") else last
    below, above = (pa.scalar(None if to_null else one, counts.type) for one in (first, latest))
    limited = pc.if_else(pc.less(counts, first), below, counts)
    limited = pc.if_else(pc.greater(counts, last), above, limited)
    # Old pyarrow aborts on a map whose keys' count of nulls is not known, as it is not in a `view`.
    return pa.Array.from_buffers(times.type, len(times), limited.buffers(), limited.null_count)
