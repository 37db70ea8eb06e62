"""Brings a column of scalars into the one layout that the loop writes for its Avro type.

Every conversion is exact or raises; only a `float` rounds.
"""

import datetime as dt
from collections.abc import Callable
from uuid import UUID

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
    fits = {"boolean": types.is_boolean, "string": is_text, "bytes": is_binary, "fixed": is_binary}
    if types.is_null(given) or (fits[kind](given) if kind in fits else is_number):
        return op, _cast(given, wanted)
    return None


def _single(array: pa.Array) -> pa.Array:
    singles = array.cast(pa.float64(), safe=False).cast(pa.float32(), safe=False)
    overflowed = pc.and_(pc.is_inf(singles), pc.is_finite(array.cast(pa.float64(), safe=False)))
    if pc.any(overflowed).as_py():
        raise ValueError(f"{array.filter(overflowed)[0]} is beyond its range")
    return singles


def _enum(given: pa.DataType, enum: Enum) -> Adapter | None:
    if not (
        is_text(given.value_type if types.is_dictionary(given) else given) or types.is_null(given)
    ):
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
        size = expected.size if isinstance(expected, Fixed) else -1
        op = Op(Code.DECIMAL, expected, size=size, scale=wanted.byte_width)
        if types.is_integer(given):
            return op, lambda array: array.cast(pa.decimal128(20)).cast(wanted)
        return op, _cast(given, wanted)
    if family == "uuid" and (is_uuid(given) or is_binary(given) or is_text(given)):
        op = op if isinstance(expected, Fixed) else Op(Code.UUID_TEXT, expected)
        return op, _uuids if is_text(given) else None if is_uuid(given) else _cast(
            given, pa.binary(16)
        )
    if family == "duration" and (types.is_interval(given) or types.is_duration(given)):
        return Op(Code.DURATION, expected), None if given == wanted else _intervals
    if family == "local-timestamp" and types.is_timestamp(given) and given.tz:
        return op, lambda array: pc.local_timestamp(array).cast(wanted)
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


def _midnights(array: pa.Array) -> pa.Array:
    clocks = pc.local_timestamp(array)
    late = pc.not_equal(pc.floor_temporal(clocks, unit="day"), clocks)
    if pc.any(late).as_py():
        raise ValueError(f"{clocks.filter(late)[0]} has a time of day")
    return clocks.cast(pa.date32())
