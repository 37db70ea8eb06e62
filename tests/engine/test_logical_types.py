import copy
import datetime as dt
import decimal as stdlib_decimal
import os
import pickle
import struct
import uuid
from decimal import Decimal

import pytest
from support.kit import (
    BIG_DECIMAL,
    DATE,
    DURATION,
    LOCAL_MICROS,
    MICROS,
    MILLIS,
    MOMENT,
    NANOS,
    TIME_MICROS,
    TIME_MILLIS,
    UUID_FIXED,
    UUID_TEXT,
    array,
    decimal,
    decode,
    encode,
    exactly,
    fixed,
    logical,
    record,
    sized,
    trip,
    varint,
)

from avrocore import DecodeError, Duration, EncodeError

ID = uuid.UUID("00010203-0405-0607-0809-0a0b0c0d0e0f")
PRICE = fixed("Price", 4, logicalType="decimal", precision=6, scale=2)


@pytest.mark.parametrize(
    ("schema", "value", "underlying"),
    [
        (DATE, dt.date(1969, 12, 31), -1),
        (DATE, dt.date.max, 2_932_896),
        (TIME_MILLIS, dt.time(23, 59, 59, 999_000), 86_399_999),
        (TIME_MICROS, dt.time(0, 0, 1, 1), 1_000_001),
        (MILLIS, dt.datetime(1969, 12, 31, 23, 59, 58, 750_000, dt.UTC), -1250),
        (MICROS, dt.datetime.min.replace(tzinfo=dt.UTC), -62_135_596_800_000_000),
        (LOCAL_MICROS, dt.datetime.max, 253_402_300_799_999_999),
        (decimal(5, 2), Decimal("-1.29"), b"\xff\x7f"),
        (decimal(40, 1), Decimal(f"{2**100}E-1"), (2**100).to_bytes(13)),
        (PRICE, Decimal("-0.01"), b"\xff" * 4),
        (BIG_DECIMAL, Decimal("1.50"), sized(b"\x00\x96") + varint(2)),
        (BIG_DECIMAL, Decimal("-1E+3"), sized(b"\xff") + varint(-3)),
        (UUID_TEXT, ID, str(ID)),
        (UUID_FIXED, ID, bytes(range(16))),
        (DURATION, Duration(1, 31, 7), struct.pack("<III", 1, 31, 7)),
    ],
)
def test_values_and_their_underlying_values(schema, value, underlying):
    assert trip(schema, value, logical_types=False) == underlying
    got = trip(schema, underlying, logical_types="all")
    assert (exactly(got), str(got)) == (exactly(value), str(value))


def test_every_day_of_the_calendar_in_steps():
    days = [dt.date.fromordinal(n) for n in range(1, dt.date.max.toordinal(), 29)]
    assert trip(array(DATE), days, logical_types=False) == [d.toordinal() - 719_163 for d in days]
    assert trip(array(DATE), days) == days


@pytest.mark.parametrize(
    ("schema", "value", "expected"),
    [
        (NANOS, dt.datetime(1970, 1, 1, 0, 0, 2, 5, dt.UTC), 2_000_005_000),
        (UUID_FIXED, ID, ID.bytes),
        (BIG_DECIMAL, Decimal(1), b"\x02\x01\x00"),
        (logical("string", "shelf-code"), "k9", "k9"),
        (logical("string", "date"), "k9", "k9"),
        (DATE, "2019-05-06", dt.date(2019, 5, 6)),
        (DATE, dt.datetime(2019, 5, 6), dt.date(2019, 5, 6)),
        (MILLIS, MOMENT, MOMENT.replace(microsecond=891_000)),
        (MILLIS, MOMENT.replace(year=1900), MOMENT.replace(year=1900, microsecond=891_000)),
        (MICROS, MOMENT.astimezone(dt.timezone(dt.timedelta(hours=-5, minutes=-45))), MOMENT),
        (LOCAL_MICROS, MOMENT, MOMENT.replace(tzinfo=None)),
        (decimal(5, 2), Decimal("1.500"), Decimal("1.50")),
        (decimal(5, 2), Decimal("0E+9"), Decimal("0.00")),
        (decimal(5, 2), 12, Decimal("12.00")),
        (PRICE, Decimal("-0.00"), Decimal("0.00")),
        (UUID_TEXT, ID.hex, ID),
        (DURATION, dt.timedelta(days=45, seconds=1), Duration(0, 45, 1000)),
    ],
)
def test_what_reads_back_by_default(schema, value, expected):
    assert repr(trip(schema, value)) == repr(expected)


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        (DATE, MOMENT),
        (DATE, "soon"),
        (MILLIS, True),
        (MICROS, dt.date(2020, 1, 1)),
        (MICROS, dt.datetime.max.replace(tzinfo=dt.timezone(dt.timedelta(hours=-1)))),
        (NANOS, MOMENT.replace(year=2300)),
        (TIME_MICROS, dt.time(1, tzinfo=dt.UTC)),
        (decimal(5, 2), Decimal("1000")),
        (decimal(5, 2), Decimal("1.005")),
        (decimal(5, 2), Decimal("NaN")),
        (decimal(5, 2), Decimal("1E+999999999")),
        (decimal(5, 2), 0.1),
        (UUID_TEXT, "not-an-identifier"),
        (DURATION, dt.timedelta(days=-1)),
    ],
)
def test_a_value_that_would_change_is_refused(schema, value):
    with pytest.raises(EncodeError):
        encode(schema, value)


@pytest.mark.parametrize(
    ("schema", "data"),
    [
        (DATE, varint(2_932_897)),
        (MILLIS, varint(2**62)),
        (MICROS, varint(-(2**63))),
        (TIME_MILLIS, varint(86_400_000)),
        (TIME_MICROS, varint(-1)),
        (DURATION, b"\xff" * 12),
        (UUID_TEXT, sized(b"nope")),
    ],
)
def test_a_value_beyond_python_names_the_field_and_the_way_out(schema, data):
    with pytest.raises(DecodeError, match=r"\$\.when.*logical_types=False"):
        decode(record("R", when=schema), data)
    assert (
        encode(schema | {"logicalType": "none"}, decode(schema, data, logical_types=False)) == data
    )


def test_the_decimal_context_rounds_nothing():
    value = Decimal("1234567890123456789012345678901234.56")
    with stdlib_decimal.localcontext(prec=3, capitals=0):
        assert trip(decimal(38, 2), value) == value
        assert trip(decimal(9, 2), Decimal("1234E+3")) == 1_234_000
    assert decode(decimal(4, 2), sized((1234567).to_bytes(3))) == Decimal("12345.67")


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot change the zone of a process")
def test_a_naive_datetime_is_local_time(set_zone):
    set_zone("UTC")
    for moment in (dt.datetime.min, dt.datetime.max):
        assert trip(MICROS, moment) == moment.replace(tzinfo=dt.UTC)
    set_zone("CET-1CEST,M3.5.0,M10.5.0/3")
    twice = dt.datetime(2026, 10, 25, 2, 30, 0, 1)
    got = [trip(MICROS, twice.replace(fold=fold)) for fold in (0, 1)]
    assert got == [twice.replace(hour=hour, tzinfo=dt.UTC) for hour in (0, 1)]


def test_built_values_behave_like_any_other():
    got = trip(UUID_TEXT, ID)
    assert (hash(got), got.is_safe, pickle.loads(pickle.dumps(got))) == (hash(ID), ID.is_safe, ID)
    span = Duration(1, 15, 500)
    assert span == dt.timedelta(days=45, milliseconds=500)
    assert copy.deepcopy(span).parts == (1, 15, 500)
    assert type(span * 2) is dt.timedelta
