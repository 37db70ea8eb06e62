"""Brings a column of scalars into the one layout that the loop writes for its Avro type.

Every conversion is exact or raises; only a `float` rounds.
"""

import datetime as dt
from collections.abc import Callable
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from avrocore._compile.ops import underlying_op
from avrocore._engine.program import Code, Op
from avrocore._model.types import Enum, Fixed, Type
from avrocore.arrow.kinds import is_binary, is_text, is_uuid
from avrocore.arrow.shapes import logical_arrow_type, underlying_arrow_type

Convert = Callable[[pa.Array], pa.Array]
# An operation, and what an array needs before the operation can read it.
Adapter = tuple[Op, Convert | None]


def _cast(given: pa.DataType, wanted: pa.DataType) -> Convert | None:
    return None if given == wanted else lambda array: array.cast(wanted)


def scalar_adapter(given: pa.DataType, expected: Type) -> Adapter | None:
    """None if the Avro type takes no column of this type."""
    if isinstance(expected, Enum):
        return _enum(given, expected)
    if expected.logical and (adapter := _logical(given, expected)):
        return adapter
    op, kind = underlying_op(expected), expected.kind
    if kind == "null":
        return (op, None) if types.is_null(given) else None
    op = Op(Code.STRING, expected) if kind == "bytes" else op  # Both have the same layout.
    wanted, is_number = (
        underlying_arrow_type(expected),
        types.is_integer(given) or types.is_floating(given),
    )
    if kind == "float" and is_number and given != wanted:
        return op, _single
    if kind in ("int", "long") and types.is_floating(given):
        return op, lambda array: _integers(array, wanted)
    fits = {"boolean": types.is_boolean, "string": is_text, "bytes": is_binary, "fixed": is_binary}
    if types.is_null(given) or (fits[kind](given) if kind in fits else is_number):
        return op, _cast(given, wanted)
    return None


def _single(array: pa.Array) -> pa.Array:
    doubles = array.cast(pa.float64(), safe=False)
    singles = doubles.cast(pa.float32(), safe=False)
    overflowed = pc.and_(pc.is_inf(singles), pc.is_finite(doubles))
    if pc.any(overflowed).as_py():
        raise ValueError(f"{array.filter(overflowed)[0]} is beyond its range")
    return singles


def _within(array: pa.Array, least: int | Decimal, most: int | Decimal) -> pa.Array:
    """pyarrow's checked casts let some overflows through."""
    for extreme in pc.min_max(array).as_py().values():
        if extreme is not None and not least <= extreme <= most:
            raise ValueError(f"{extreme} is beyond its range")
    return array


def _integers(array: pa.Array, wanted: pa.DataType) -> pa.Array:
    bound = 1 << wanted.bit_width - 1
    return _within(array.cast(pa.float64()), -bound, bound - 1).cast(wanted)


def _decimals(array: pa.Array, wanted: pa.DataType) -> pa.Array:
    scale = 0 if types.is_integer(array.type) else array.type.scale
    most = Decimal((0, (9,) * wanted.precision, -wanted.scale))
    return _within(array.cast(pa.decimal256(76, scale)), most.copy_negate(), most).cast(wanted)


def _enum(given: pa.DataType, enum: Enum) -> Adapter | None:
    values = given.value_type if types.is_dictionary(given) else given
    if not (is_text(values) or types.is_null(values)):
        return None
    symbols = pa.array(enum.symbols, pa.string())

    def indexes(array: pa.Array) -> pa.Array:
        if types.is_dictionary(given):
            if array.dictionary.equals(symbols):
                return array.indices.cast(pa.int32())
            array = array.dictionary.cast(pa.string()).take(array.indices)
        texts = array.cast(pa.string())
        found = pc.index_in(texts, symbols, skip_nulls=True)
        if found.null_count > texts.null_count:
            raise ValueError(
                f"{texts.filter(found.is_null()).drop_null()[0].as_py()!r} is no symbol of it"
            )
        return found

    return Op(Code.ENUM, enum, size=len(symbols)), indexes


def _logical(given: pa.DataType, expected: Type) -> Adapter | None:
    assert expected.logical
    family, wanted = expected.logical.family, logical_arrow_type(expected.logical)
    op = underlying_op(expected)
    if wanted is None:
        return None
    if family == "decimal" and (types.is_decimal(given) or types.is_integer(given)):
        width, bound = wanted.byte_width, 10**wanted.precision
        bounds = b"".join(one.to_bytes(width, "little", signed=True) for one in (bound, -bound))
        op = Op(Code.DECIMAL, expected, size=op.size, scale=width, data=bounds)
        return op, None if given == wanted else lambda array: _decimals(array, wanted)
    if family == "uuid" and (is_uuid(given) or is_binary(given) or is_text(given)):
        op = op if isinstance(expected, Fixed) else Op(Code.UUID_TEXT, expected)
        if is_binary(given):
            return op, _cast(given, pa.binary(16))
        return op, _uuids if is_text(given) else None
    if family == "duration" and (types.is_interval(given) or types.is_duration(given)):
        return Op(Code.DURATION, expected), None if given == wanted else _intervals
    if family == "local-timestamp" and types.is_timestamp(given) and given.tz:
        return op, lambda array: _clocks(array).cast(wanted)
    if family == "date" and types.is_timestamp(given):
        return op, _midnights
    takes = {"date": types.is_date, "time": types.is_time}.get(family, types.is_timestamp)
    return (op, _cast(given, wanted)) if expected.kind in ("int", "long") and takes(given) else None


def _uuids(array: pa.Array) -> pa.Array:
    def parsed(text: str) -> bytes:
        try:
            return UUID(text).bytes
        except ValueError:
            raise ValueError(f"{text!r} is no UUID") from None

    return pa.array(
        [None if text is None else parsed(text) for text in array.to_pylist()], pa.binary(16)
    )


def _intervals(array: pa.Array) -> pa.Array:
    day = dt.timedelta(days=1) // dt.timedelta(milliseconds=1)
    counts = array.cast(pa.duration("ms")).cast(pa.int64()).to_pylist()
    parts = [None if ms is None else (0, ms // day, ms % day * 10**6) for ms in counts]
    return pa.array(parts, pa.month_day_nano_interval())


def _clocks(array: pa.Array) -> pa.Array:
    """What the clocks of the column's zone show. pyarrow knows no summer time after 2037."""
    zone, instants = array.type.tz, array.cast(pa.timestamp(array.type.unit))
    if not zone or zone[0] in "+-" or (pc.year(pc.max(instants)).as_py() or 0) <= 2037:
        return pc.local_timestamp(array)
    seconds = pc.floor_temporal(instants, unit="second").cast(pa.timestamp("s")).to_pylist()
    offsets = [
        moment and moment.replace(tzinfo=dt.UTC).astimezone(ZoneInfo(zone)).utcoffset()
        for moment in seconds
    ]
    return pc.add_checked(instants, pa.array(offsets, pa.duration("s")))


def _midnights(array: pa.Array) -> pa.Array:
    clocks = _clocks(array)
    late = pc.not_equal(pc.floor_temporal(clocks, unit="day"), clocks)
    if pc.any(late).as_py():
        raise ValueError(f"{clocks.filter(late)[0]} has a time of day")
    return clocks.cast(pa.date32())
