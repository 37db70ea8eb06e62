"""The types that Debezium, Kafka Connect and others mark with properties of their own.

A mark is such a property, as in `"connect.name": "io.debezium.time.Date"`. A marked type is by
default read as if it had no mark. Its `vendor` is the same type with the logical type that the mark
stands for, which readers use on request.
"""

import datetime as dt
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from avrocore._model.fit import Coerced, Unfit
from avrocore._model.logical.decimals import DECIMAL
from avrocore._model.logical.family import Family, Logical
from avrocore._model.logical.temporal import DATE, LOCAL_TIMESTAMP, TIME, TIMESTAMP
from avrocore._model.logical.uuids import UUID
from avrocore.errors import UNDERLYING_VALUES, ValueRangeError

if TYPE_CHECKING:
    from avrocore._model.types import Field, Type

_CONNECT_PRECISION = 64  # What Confluent's converter assumes for a decimal that states none.
# Debezium stores Postgres's infinities as these constants of the JDBC driver, or as numbers beyond.
INFINITIES = -9_223_372_036_832_400_000, 9_223_372_036_825_200_000
FIRST_FINITE, LAST_FINITE = INFINITIES[0] + 1, INFINITIES[1] - 1
# An infinite date is such a constant in days, cut to 32 bits. No real Postgres date is so far out.
INFINITE_DAYS = -2_440_589, 2_145_042_906
_WITH_INFINITY = {
    f"io.debezium.time.{name}" for name in ("Date", "Timestamp", "MicroTimestamp", "NanoTimestamp")
}


class _VendorFamily(Family):
    """A family with no standard logical type.

    Its values are printed by the standard family that has the same Python class.
    """

    def types(self) -> list[Logical]:
        return []

    def to_json(self, value: Any) -> Any:
        raise NotImplementedError

    def from_json(self, logical: Logical, printed: Any) -> Any:
        return None

    def sample(self, logical: Logical, random: Any) -> Any:
        raise NotImplementedError


class _VariableDecimal(_VendorFamily):
    """A record of a scale and the bytes of an unscaled number."""

    natural = ("decimal",)

    def value_class(self) -> type:
        return Decimal

    def from_json(self, logical: Logical, printed: Any) -> Any:
        return DECIMAL.from_json(logical, printed)

    def coerce(self, expected: "Type", logical: Logical, value: Any) -> Coerced:
        if not isinstance(value, Decimal):
            return None
        sign, digits, exponent = value.as_tuple()
        if not isinstance(exponent, int):
            return _unfit(logical, value, "holds only finite numbers")
        number = int(Decimal((sign, digits, 0)))
        data = number.to_bytes(max(number, ~number).bit_length() // 8 + 1, "big", signed=True)
        return {"scale": -exponent, "value": data}, None


class _ZonedTime(_VendorFamily):
    """A time of day with its offset from UTC, as ISO 8601 text."""

    def value_class(self) -> type:
        return dt.time

    def from_json(self, logical: Logical, printed: Any) -> Any:
        return self.to_value(logical, printed) if isinstance(printed, str) else None

    def coerce(self, expected: "Type", logical: Logical, value: Any) -> Coerced:
        if not isinstance(value, dt.time):
            return None
        if value.utcoffset() is None:
            return _unfit(logical, value, "needs a time zone")
        return _iso_text(value), None

    def to_value(self, logical: Logical, underlying: str) -> dt.time:
        with suppress(ValueError):
            value = dt.time.fromisoformat(underlying)
            finer = underlying.partition(".")[2].replace("-", "+").partition("+")[0][6:]
            if value.tzinfo and not finer.strip("0Z"):
                return value
        cause = f"Python cannot hold the {logical} {underlying[:100]!r}"
        raise ValueRangeError(cause).advising(UNDERLYING_VALUES)


class _Seconds(_VendorFamily):
    """A span of time as a double."""

    def value_class(self) -> type:
        return dt.timedelta

    def coerce(self, expected: "Type", logical: Logical, value: Any) -> Coerced:
        if not isinstance(value, dt.timedelta):
            return None
        seconds = value.total_seconds()
        if dt.timedelta(seconds=seconds) != value:
            return _unfit(logical, value, "is a double, which would round it")
        return seconds, None

    def to_value(self, logical: Logical, underlying: float) -> dt.timedelta:
        with suppress(ValueError, OverflowError):
            return dt.timedelta(seconds=underlying)
        cause = f"Python cannot hold {underlying} seconds"
        raise ValueRangeError(cause).advising(UNDERLYING_VALUES)


class _Microseconds(_VendorFamily):
    """A span of time as a long."""

    def value_class(self) -> type:
        return dt.timedelta

    def coerce(self, expected: "Type", logical: Logical, value: Any) -> Coerced:
        if not isinstance(value, dt.timedelta):
            return None
        count, finer = divmod(value, dt.timedelta(microseconds=1))
        if finer or not -(2**63) <= count < 2**63:
            return _unfit(logical, value, "is a long that counts whole microseconds")
        return count, None

    def to_value(self, logical: Logical, underlying: int) -> dt.timedelta:
        return dt.timedelta(microseconds=underlying)


VARIABLE_DECIMAL, ZONED_TIME = _VariableDecimal(), _ZonedTime()
SECONDS, MICROSECONDS = _Seconds(), _Microseconds()


def _table(rows: Iterable[tuple[str, str, Family, int]]) -> dict[tuple[str, str], Logical]:
    return {
        (name, kind): Logical(
            name,
            kind,
            family,
            scale=scale,
            has_values=scale < 9,
            by_default=False,
            has_infinity=name in _WITH_INFINITY,
        )
        for name, kind, family, scale in rows
    }


_BY_CONNECT_NAME = _table(
    [
        ("io.debezium.time.Date", "int", DATE, 0),
        ("io.debezium.time.Time", "int", TIME, 3),
        ("io.debezium.time.MicroTime", "long", TIME, 6),
        ("io.debezium.time.NanoTime", "long", TIME, 9),
        # These come from columns with no time zone, and count as if the local time were UTC.
        ("io.debezium.time.Timestamp", "long", LOCAL_TIMESTAMP, 3),
        ("io.debezium.time.MicroTimestamp", "long", LOCAL_TIMESTAMP, 6),
        ("io.debezium.time.NanoTimestamp", "long", LOCAL_TIMESTAMP, 9),
        ("io.debezium.time.ZonedTimestamp", "string", TIMESTAMP, 6),
        ("io.debezium.time.ZonedTime", "string", ZONED_TIME, 6),
        ("io.debezium.time.MicroDuration", "long", MICROSECONDS, 6),
        ("io.debezium.time.IsoDate", "string", DATE, 0),
        ("io.debezium.time.IsoTime", "string", ZONED_TIME, 6),
        ("io.debezium.time.IsoTimestamp", "string", TIMESTAMP, 6),
        ("io.debezium.data.Uuid", "string", UUID, 0),
        ("io.debezium.data.VariableScaleDecimal", "record", VARIABLE_DECIMAL, 0),
        ("org.apache.kafka.connect.data.Date", "int", DATE, 0),
        ("org.apache.kafka.connect.data.Time", "int", TIME, 3),
        ("org.apache.kafka.connect.data.Timestamp", "long", TIMESTAMP, 3),
        ("org.apache.kafka.connect.data.Decimal", "bytes", DECIMAL, 0),
    ]
)
_BY_LOGICAL_TYPE = _table(
    [
        ("datetime", "string", LOCAL_TIMESTAMP, 6),  # BigQuery's.
        ("dataclasses-avroschema-timedelta", "double", SECONDS, 0),
    ]
)
_ICEBERG = _table(
    (f"timestamp-{unit} without a zone", "long", LOCAL_TIMESTAMP, scale)
    for unit, scale in (("millis", 3), ("micros", 6), ("nanos", 9))
)
VENDOR_TYPES = [*_BY_CONNECT_NAME.values(), *_BY_LOGICAL_TYPE.values(), *_ICEBERG.values()]


def iceberg_logical(standard: Logical, attributes: dict[str, Any]) -> Logical | None:
    """Return a local timestamp for a timestamp with Iceberg's `"adjust-to-utc": false`, or None.

    This is the only mark that applies to a type with a standard logical type.
    """
    is_marked = attributes.get("adjust-to-utc") is False
    return _ICEBERG.get((f"{standard.name} without a zone", standard.kind)) if is_marked else None


def vendor_logical(kind: str, attributes: dict[str, Any]) -> Logical | None:
    """Return the logical type for a known mark on the right underlying type, or None."""
    logical = _BY_CONNECT_NAME.get((str(attributes.get("connect.name")), kind))
    if logical and logical.family is DECIMAL:
        return _connect_decimal(logical, attributes.get("connect.parameters"))
    is_datetime = attributes.get("sqlType") == "DATETIME"
    name = attributes.get("logicalType", "datetime" if is_datetime else None)
    return logical or _BY_LOGICAL_TYPE.get((str(name), kind))


def _connect_decimal(logical: Logical, parameters: Any) -> Logical | None:
    """Return Kafka Connect's decimal with its parameters, or None if they are invalid.

    Unlike in Avro, the scale may be negative or above the precision, as in Oracle.
    """
    with suppress(TypeError, LookupError, ValueError):
        scale = int(parameters["scale"])
        precision = int(parameters.get("connect.decimal.precision", _CONNECT_PRECISION))
        if precision > 0 and abs(scale) < 2**31:
            return logical._replace(scale=scale, precision=precision)
    return None


def variable_decimal(
    full_name: str, attributes: dict[str, Any], fields: "Iterable[Field]"
) -> Logical | None:
    """Return the logical type of a record that is Debezium's `VariableScaleDecimal`, or None."""
    logical = _BY_CONNECT_NAME.get((str(attributes.get("connect.name", full_name)), "record"))
    layout = logical and [(field.name, field.type.kind) for field in fields]
    return logical if layout == [("scale", "int"), ("value", "bytes")] else None


def as_underlying(expected: "Type", value: Any) -> Coerced:
    """Coerce a value to the underlying value of a `vendor` type that the engine cannot convert."""
    logical = expected.logical
    assert logical
    family = logical.family
    if isinstance(family, _VendorFamily):
        return family.coerce(expected, logical, value)
    if not isinstance(value, family.value_class()):
        return None
    if family is UUID:
        return str(value), None
    assert isinstance(value, dt.date)
    if family is DATE:
        if isinstance(value, dt.datetime):
            return _unfit(logical, value, "has no time of day")
        return f"{value.isoformat()}Z", None
    assert isinstance(value, dt.datetime)
    if value != value:  # pandas.NaT
        return None
    if (value.utcoffset() is None) == (family is TIMESTAMP):
        return _unfit(logical, value, "needs a time zone" if family is TIMESTAMP else "has no zone")
    return _iso_text(value), None


def _unfit(logical: Logical, value: Any, because: str) -> Unfit:
    return Unfit(f"cannot write {value}: a {logical} {because}")


def _iso_text(value: dt.time | dt.datetime) -> str:
    return value.isoformat().replace("+00:00", "Z") if not value.utcoffset() else value.isoformat()
