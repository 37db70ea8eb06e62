"""Defines how each family of logical types is read into Arrow, written from it, and derived."""

from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

import pyarrow as pa
from pyarrow import types

from avrocore._columns.casts import Adapter, cast, within
from avrocore._columns.kinds import SCALES, is_uuid
from avrocore._columns.target import COMMON_DIGITS, Target
from avrocore._columns.temporal import clocks, in_unit, local_time_is_utc, midnights
from avrocore._columns.time_ranges import units_per_day
from avrocore._engine.columns import operations
from avrocore._engine.columns.program import ColumnOp
from avrocore._model import logical
from avrocore._model.logical import Logical
from avrocore._model.types import Json, Type
from avrocore._plan.steps import Rescale, Step
from avrocore.errors import SMALLER_SCALE, SchemaResolutionError

_UNITS = {scale: unit for unit, scale in SCALES.items()}
_WIDEST_DECIMAL = 76
_LARGEST_COMMON_SCALE = 30
# A column needs one scale for all its values. This puts half of the 76 digits after the point.
_VARIABLE_SCALE = 38


class InArrow(NamedTuple):
    """The functions that map one family of logical types to and from Arrow columns.

    Attributes:
        arrow_type: Returns the Arrow type for a logical type, or None if the column must hold the
            underlying values.
        read: Returns the operation that reads into that type, for a step whose reader has the
            family.
        write: Takes the column's type, the Avro type, its `arrow_type`, and whether the write must
            be lossless. Returns the adapter, or None to leave the column to the row encoder.
        derive: Returns the Avro schema for an Arrow type of this family, or None for any other. The
            caller names a fixed.
    """

    arrow_type: Callable[[Logical], pa.DataType | None]
    read: Callable[[Step, Target], ColumnOp]
    write: Callable[[pa.DataType, Type, pa.DataType, bool], Adapter | None]
    derive: Callable[[pa.DataType], Json]


def _schema(kind: str, name: str, **parameters: int) -> Json:
    return {"type": kind, "logicalType": name, **parameters}


def _added_scale(step: Step) -> int:
    return step.shift if isinstance(step, Rescale) else 0


def _decimal_type(decimal: Logical) -> pa.DataType | None:
    """Return the Arrow type for a decimal, or None if it has too many digits for Arrow.

    A vendor's scale may be negative or above the precision. Few tools accept that, so the type is
    widened until its scale lies between 0 and its precision.
    """
    scale = max(decimal.scale, 0)
    precision = max(decimal.precision - min(decimal.scale, 0), scale)
    # BigQuery's BIGNUMERIC has one digit more than Arrow allows. Only its largest values use it.
    if precision > _WIDEST_DECIMAL + 1 or scale > _WIDEST_DECIMAL:
        return None
    precision = min(precision, _WIDEST_DECIMAL)
    return (pa.decimal256 if precision > COMMON_DIGITS else pa.decimal128)(precision, scale)


def common_decimal_type(decimal: Logical) -> pa.DataType:
    """Return the Arrow type for a decimal, for tools that take no more than 38 digits."""
    if decimal.family is logical.VARIABLE_DECIMAL:
        return pa.decimal128(COMMON_DIGITS, 18)
    if (own := _decimal_type(decimal)) is not None and own.precision <= COMMON_DIGITS:
        return own
    if decimal.scale > _LARGEST_COMMON_SCALE:
        cause = f"in {COMMON_DIGITS} digits, a {decimal} would have too few before its point"
        raise SchemaResolutionError(cause).advising(SMALLER_SCALE)
    return pa.decimal128(COMMON_DIGITS, max(decimal.scale, 0))


def _read_decimal(step: Step, target: Target) -> ColumnOp:
    assert step.reader.logical
    added = _added_scale(step) + target.column.scale - step.reader.logical.scale
    return operations.read_decimal(
        step.writer, target, precision=target.column.precision, added_scale=added
    )


def _write_decimal(given: pa.DataType, type: Type, wanted: pa.DataType, _: bool) -> Adapter | None:
    assert type.logical
    is_as_stored = 0 <= type.logical.scale <= type.logical.precision
    if not (is_as_stored and (types.is_decimal(given) or types.is_integer(given))):
        return None
    widest = pa.decimal256(_WIDEST_DECIMAL, getattr(given, "scale", 0))
    most = Decimal((0, (9,) * wanted.precision, -wanted.scale))

    def rescaled(array: pa.Array) -> pa.Array:
        return within(array.cast(widest), most.copy_negate(), most).cast(wanted)

    op = operations.write_decimal(type, wanted.byte_width, wanted.precision)
    return Adapter(op, None if given == wanted else rescaled)


def _derive_decimal(type: pa.DataType) -> Json:
    if not types.is_decimal(type):
        return None
    precision = max(type.precision - min(type.scale, 0), type.scale)
    return _schema("bytes", "decimal", precision=precision, scale=max(type.scale, 0))


def _uuid_op(type: Type, target: Target | None = None) -> ColumnOp:
    return (operations.plain if type.kind == "fixed" else operations.uuid_text)(type, target)


def _read_count(step: Step, target: Target) -> ColumnOp:
    """Return the operation that reads a date, timestamp or duration as a count of its unit."""
    if step.reader.kind == "string":
        return operations.read_temporal_text(
            step.reader, target, takes_infinity=target.takes_any_time
        )
    stored, added = step.writer.logical, _added_scale(step)
    # In a coarser unit, an infinity in nanoseconds would pass for a time in 1677 or 2262.
    is_replaced = target.takes_any_time and not (added and stored and stored.scale == 9)
    refuses = bool(stored and stored.has_infinity) and not is_replaced
    if step.writer.kind == step.reader.kind and not (added or refuses):
        return operations.plain(step.reader, target)
    return operations.read_scaled(step.writer, target, added_scale=added, refuses_infinity=refuses)


def _write_date(
    given: pa.DataType, type: Type, wanted: pa.DataType, lossless: bool
) -> Adapter | None:
    if types.is_timestamp(given) and not lossless:
        return Adapter(operations.plain(type), midnights)
    return Adapter(operations.plain(type), cast(given, wanted)) if types.is_date(given) else None


def _read_time(step: Step, target: Target) -> ColumnOp:
    if target.takes_any_time:
        return _read_count(step, target)
    return operations.read_scaled(
        step.writer,
        target,
        added_scale=_added_scale(step),
        units_per_day=units_per_day(step.reader.logical),
    )


def _write_time(
    given: pa.DataType, type: Type, wanted: pa.DataType, lossless: bool
) -> Adapter | None:
    if not types.is_time(given):
        return None
    return Adapter(
        operations.write_time(type, units_per_day(type.logical)), in_unit(given, wanted, lossless)
    )


def _derive_time(type: pa.DataType) -> Json:
    if types.is_time32(type):
        return _schema("int", "time-millis")
    return _schema("long", "time-micros") if types.is_time64(type) else None


def _write_timestamp(
    given: pa.DataType, type: Type, wanted: pa.DataType, lossless: bool
) -> Adapter | None:
    if not types.is_timestamp(given):
        return None
    op, like_wanted = operations.plain(type), pa.timestamp(wanted.unit, given.tz)
    takes_naive = type.vendor is not None or (not lossless and local_time_is_utc())
    if bool(given.tz) == bool(wanted.tz) or (wanted.tz and takes_naive):
        return Adapter(op, in_unit(given, like_wanted, lossless))
    if given.tz and not lossless:
        return Adapter(op, in_unit(pa.timestamp(given.unit), wanted, lossless)).after(clocks)
    return None


def _timestamps(name: str, zone: str | None) -> InArrow:
    def derive(type: pa.DataType) -> Json:
        if not types.is_timestamp(type) or bool(type.tz) != bool(zone):
            return None
        unit = {"us": "micros", "ns": "nanos"}.get(type.unit, "millis")
        return _schema("long", f"{name}-{unit}")

    return InArrow(
        lambda one: pa.timestamp(_UNITS[one.scale], zone), _read_count, _write_timestamp, derive
    )


def _derive_duration(type: pa.DataType) -> Json:
    is_duration = types.is_interval(type) or types.is_duration(type)
    return _schema("fixed", "duration", size=12) if is_duration else None


# Every family has a row. None means that its columns hold the underlying values.
IN_ARROW: dict[logical.Family, InArrow | None] = {
    logical.DECIMAL: InArrow(_decimal_type, _read_decimal, _write_decimal, _derive_decimal),
    logical.BIG_DECIMAL: None,
    logical.UUID: InArrow(
        arrow_type=lambda _: pa.uuid(),
        read=lambda step, target: _uuid_op(step.reader, target),
        write=lambda given, type, _wanted, _: Adapter(_uuid_op(type)) if is_uuid(given) else None,
        derive=lambda type: _schema("string", "uuid") if is_uuid(type) else None,
    ),
    logical.DATE: InArrow(
        arrow_type=lambda _: pa.date32(),
        read=_read_count,
        write=_write_date,
        derive=lambda type: _schema("int", "date") if types.is_date(type) else None,
    ),
    logical.TIME: InArrow(
        arrow_type=lambda time: (
            pa.time32("ms") if time.kind == "int" else pa.time64(_UNITS[time.scale])
        ),
        read=_read_time,
        write=_write_time,
        derive=_derive_time,
    ),
    logical.TIMESTAMP: _timestamps("timestamp", "UTC"),
    logical.LOCAL_TIMESTAMP: _timestamps("local-timestamp", None),
    logical.DURATION: InArrow(
        arrow_type=lambda _: pa.month_day_nano_interval(),
        read=lambda step, target: operations.interval(step.reader, target),
        write=lambda given, type, wanted, _: (
            Adapter(operations.interval(type)) if given == wanted else None
        ),
        derive=_derive_duration,
    ),
    logical.VARIABLE_DECIMAL: InArrow(
        arrow_type=lambda _: pa.decimal256(_WIDEST_DECIMAL, _VARIABLE_SCALE),
        read=lambda step, target: operations.read_variable_decimal(
            step.writer, target, precision=target.column.precision, scale=target.column.scale
        ),
        write=lambda *_: None,
        derive=lambda _: None,
    ),
    logical.MICROSECONDS: InArrow(
        arrow_type=lambda _: pa.duration("us"),
        read=_read_count,
        write=lambda given, type, wanted, _: (
            Adapter(operations.plain(type), cast(given, wanted))
            if types.is_duration(given)
            else None
        ),
        derive=lambda _: None,
    ),
    logical.ZONED_TIME: None,
    logical.SECONDS: None,
}


def logical_arrow_type(logical_type: Logical) -> pa.DataType | None:
    """Return the Arrow type for a logical type, or None if its column holds underlying values."""
    row = IN_ARROW[logical_type.family]
    return None if row is None else row.arrow_type(logical_type)


def read_logical_column(step: Step, target: Target) -> ColumnOp:
    assert step.reader.logical
    row = IN_ARROW[step.reader.logical.family]
    assert row
    return row.read(step, target)


def logical_adapter(given: pa.DataType, expected: Type, lossless: bool) -> Adapter | None:
    assert expected.logical
    row, wanted = IN_ARROW[expected.logical.family], logical_arrow_type(expected.logical)
    return None if row is None or wanted is None else row.write(given, expected, wanted, lossless)


def logical_schema(type: pa.DataType) -> Json:
    """Return the schema of the Avro logical type that matches an Arrow type, or None."""
    return next(filter(None, (row.derive(type) for row in IN_ARROW.values() if row)), None)
