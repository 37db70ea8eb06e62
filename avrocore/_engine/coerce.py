"""Other spellings of scalar values, graded and turned into the plain ones that the loop writes.

Ranges, sizes and symbols are checked by the loop, never here. NumPy and pandas values are
recognised without importing either library.
"""

import datetime as dt
import enum
import math
import numbers
import operator
import struct
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from avrocore._engine.program import Code
from avrocore._model.types import Enum, Type
from avrocore._model.values import non_finite
from avrocore.duration import Duration

# The order of `Loss` in state.pxd.
DROPPED, NARROWED, CONVERTED, FILLED, RESPELLED, EXACT = range(6)
# The plain value and its grade, or None if the type cannot take values of this class.
Coerced = tuple[Any, int] | None
_UNFIT = (object(), EXACT)  # The right class, but a value that the type cannot hold.
_SECOND = 10**18  # In attoseconds, NumPy's finest unit.
_DAY = 86_400 * _SECOND
_NUMPY_UNITS = {
    "W": 7 * _DAY,
    "D": _DAY,
    "h": 3600 * _SECOND,
    "m": 60 * _SECOND,
    **{
        unit: _SECOND // 1000**i for i, unit in enumerate(("s", "ms", "us", "ns", "ps", "fs", "as"))
    },
}


def scalar(code: int, expected: Type, value: Any) -> Coerced:
    if code == Code.ENUM and isinstance(value, enum.Enum):  # Spared the checks below, being common.
        return _symbol(expected, value)
    if is_missing(value):
        return (None, EXACT) if code == Code.NULL_ else None
    return _COERCIONS[code](expected, value)


def numpy_kind(value: Any) -> str | None:
    """The dtype's kind, such as "M" for datetime64, if the value comes from NumPy."""
    if type(value).__module__.partition(".")[0] != "numpy" or not hasattr(value, "dtype"):
        return None
    return str(value.dtype.kind)


def _scalar_kind(value: Any) -> str | None:
    kind = numpy_kind(value)
    return kind if kind and value.ndim == 0 else None


def is_missing(value: Any) -> bool:
    """Whether this is None, pandas' NA, or the NaT of pandas or NumPy."""
    cls = type(value)
    if cls.__name__ in ("NAType", "NaTType"):
        return cls.__module__.startswith("pandas")
    return value is None or (_scalar_kind(value) in ("M", "m") and bool(value != value))


def _is_real(value: Any) -> bool:
    return isinstance(value, numbers.Real | Decimal) and _scalar_kind(value) != "m"


def _integer(_: Type, value: Any) -> Coerced:
    if isinstance(value, bool) or _scalar_kind(value) == "b":
        return int(value), CONVERTED
    if not _is_real(value):
        try:
            return operator.index(value), CONVERTED
        except TypeError:
            return None
    if isinstance(value, numbers.Integral):
        return int(value), EXACT
    if isinstance(value, Decimal) and value.is_finite() and value.adjusted() > 19 and value:
        return 2**64, CONVERTED  # Out of range, without the cost of spelling it out.
    try:
        return (int(value), CONVERTED) if int(value) == value else None
    except (ValueError, OverflowError):
        return None


def _boolean(expected: Type, value: Any) -> Coerced:
    if _scalar_kind(value) == "b":
        return bool(value), EXACT
    whole = _integer(expected, value)
    return (bool(whole[0]), CONVERTED) if whole and whole[0] in (0, 1) else None


def _real(expected: Type, value: Any) -> Coerced:
    if isinstance(value, str):
        spelled = non_finite(value)
        return None if spelled is None else (spelled, CONVERTED)
    if isinstance(value, bool) or _scalar_kind(value) == "b":
        return float(value), CONVERTED
    if not _is_real(value):
        return None
    grade = CONVERTED if isinstance(value, Decimal) else EXACT
    if isinstance(value, numbers.Integral):
        value, grade = int(value), RESPELLED
    try:
        real = float(value)
    except (OverflowError, ValueError):
        return _UNFIT
    # Decimal("0.1") and 0.1 are one number in two spellings.
    if real == value or math.isnan(real) or (grade == CONVERTED and Decimal(repr(real)) == value):
        return real, grade
    rounds = expected.kind == "float" and math.isfinite(real)
    return (real, CONVERTED if grade == CONVERTED else NARROWED) if rounds else _UNFIT


def _bytes(_: Type, value: Any) -> Coerced:
    if isinstance(value, bytes | bytearray):
        return bytes(memoryview(value)), EXACT
    try:
        view = memoryview(value)
    except (TypeError, ValueError):
        return None
    return (view.tobytes(), CONVERTED) if view.ndim == 1 and view.format in "Bbc" else None


def _string(_: Type, value: Any) -> Coerced:
    return (str.__str__(value), EXACT) if isinstance(value, str) else None


def _symbol(expected: Type, value: Any) -> Coerced:
    if isinstance(value, enum.Enum) and isinstance(expected, Enum):
        return symbol_of(value, expected.symbols), EXACT
    return _string(expected, value)


def symbol_of(member: enum.Enum, symbols: tuple[str, ...]) -> str:
    """The symbol that a member stands for: its value if that is one, or else its name."""
    return member.value if type(member.value) is str and member.value in symbols else member.name


def _count(expected: Type, value: Any) -> Coerced:
    """A logical type's underlying number."""
    whole = None if isinstance(value, bool) else _integer(expected, value)
    return whole and (whole[0], min(whole[1], RESPELLED))


def _exact_count(value: Any, unit: int) -> Coerced:
    """A datetime64 as a count of `unit` attoseconds since the epoch."""
    name = value.dtype.str.partition("[")[2].strip("]0123456789")
    if name in ("Y", "M"):
        name = "D"
    ticks = int(value.astype(f"M8[{name}]").astype("int64"))
    count, rest = divmod(ticks * _NUMPY_UNITS[name], unit)
    return _UNFIT if rest else (count, EXACT)


def _date(expected: Type, value: Any) -> Coerced:
    if isinstance(value, dt.datetime):
        if value.time() != dt.time() or getattr(value, "nanosecond", 0) != 0:
            return _UNFIT
        return value.date(), RESPELLED
    if isinstance(value, dt.date):
        return dt.date(value.year, value.month, value.day), EXACT
    if isinstance(value, str):
        try:
            return dt.date.fromisoformat(value), RESPELLED
        except ValueError:
            return _UNFIT
    return _exact_count(value, _DAY) if _scalar_kind(value) == "M" else _count(expected, value)


def _time(expected: Type, value: Any) -> Coerced:
    if not isinstance(value, dt.time):
        return _count(expected, value)
    return dt.time(value.hour, value.minute, value.second, value.microsecond, value.tzinfo), EXACT


def _timestamp(expected: Type, value: Any) -> Coerced:
    assert expected.logical
    if _scalar_kind(value) == "M":
        return _exact_count(value, _SECOND // 10**expected.logical.scale)
    if not isinstance(value, dt.datetime):
        return _count(expected, value)
    offset = value.utcoffset()
    plain = dt.datetime.combine(
        value, value.time(), None if offset is None else dt.timezone(offset)
    )
    nanoseconds = getattr(value, "nanosecond", 0)  # pandas.Timestamp
    if not nanoseconds or expected.logical.scale < 9:
        return plain, NARROWED if nanoseconds else EXACT
    local = expected.logical.family == "local-timestamp"
    moment = plain.replace(tzinfo=dt.UTC) if local else plain.astimezone(dt.UTC)
    micros = (moment - dt.datetime.fromtimestamp(0, dt.UTC)) // dt.timedelta(microseconds=1)
    return 1000 * micros + nanoseconds, EXACT


def _decimal(expected: Type, value: Any) -> Coerced:
    if isinstance(value, Decimal):
        return Decimal(value), EXACT
    if isinstance(value, float):
        return Decimal(value), CONVERTED
    if isinstance(value, numbers.Integral) and _is_real(value) and not isinstance(value, bool):
        return Decimal(int(value)), CONVERTED
    return _bytes(expected, value)


def _uuid(expected: Type, value: Any) -> Coerced:
    from uuid import UUID  # It is slow to import.

    if isinstance(value, UUID):
        return UUID(int=value.int), EXACT
    if not isinstance(value, str):
        return _bytes(expected, value) if expected.kind == "fixed" else None
    try:
        return UUID(value), RESPELLED if expected.kind == "string" else CONVERTED
    except ValueError:
        return _UNFIT


def _duration(expected: Type, value: Any) -> Coerced:
    if isinstance(value, Duration):
        parts, finer = tuple(value.parts), 0
    elif isinstance(value, dt.timedelta):
        milliseconds, finer = divmod(value.microseconds, 1000)
        parts = (0, value.days, 1000 * value.seconds + milliseconds)
    else:
        return _bytes(expected, value)
    try:
        return struct.pack("<III", *parts), NARROWED if finer else EXACT
    except struct.error:
        return _UNFIT


_COERCIONS: dict[int, Callable[[Type, Any], Coerced]] = {
    Code.NULL_: lambda _type, _value: None,
    Code.BOOLEAN: _boolean,
    Code.INT: _integer,
    Code.LONG: _integer,
    Code.FLOAT: _real,
    Code.DOUBLE: _real,
    Code.BYTES: _bytes,
    Code.STRING: _string,
    Code.FIXED: _bytes,
    Code.ENUM: _symbol,
    Code.DATE: _date,
    Code.TIME: _time,
    Code.TIMESTAMP: _timestamp,
    Code.LOCAL_TIMESTAMP: _timestamp,
    Code.DECIMAL: _decimal,
    Code.BIG_DECIMAL: _decimal,
    Code.UUID_TEXT: _uuid,
    Code.UUID_FIXED: _uuid,
    Code.DURATION: _duration,
}
