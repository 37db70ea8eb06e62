"""Times that Python or pandas cannot hold, and the vendors' types that go beyond Avro's."""

import datetime as dt
import io
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from support import kit
from support.debezium import marked
from support.kit import array, block, dump, encode, header, load, record, varint

import avrocore
from avrocore import Duration, arrow, errors
from avrocore.pandas import read_avro

FIRST, LAST = (one.replace(tzinfo=dt.UTC) for one in (dt.datetime.min, dt.datetime.max))
BEYOND = [
    (kit.DATE, 3_000_000, dt.date.max),
    (kit.DATE, -(2**31), dt.date.min),
    (kit.MICROS, -(2**63), FIRST),
    (kit.MILLIS, -(2**63), FIRST),
    (kit.TIME_MILLIS, 86_400_000, dt.time(23, 59, 59, 999_000)),
    (marked("string", "ZonedTimestamp"), "infinity", LAST),
    (marked("string", "IsoDate"), "-infinity", dt.date.min),
    (kit.DURATION, b"\0\0\0\x7f" + bytes(8), Duration(0, 999_999_999, 86_399_999)),
]


def readers(data, **options):
    yield lambda: load(data, logical_types="vendor", **options)
    yield lambda: read_avro(io.BytesIO(data), logical_types="vendor", **options).to_dict("records")


@pytest.mark.parametrize("nest", [False, True])
@pytest.mark.parametrize(("type", "stored", "nearest"), BEYOND)
def test_rows_and_pandas_refuse_clamp_or_null(type, stored, nearest, nest):
    data = dump(record("R", a=array(type) if nest else type), [{"a": [stored] if nest else stored}])
    for read in readers(data):
        with pytest.raises(errors.ValueRangeError, match=r"^\$\.a"):
            read()
    for read in readers(data, out_of_range="clamp"):
        assert read() == [{"a": [nearest] if nest else nearest}]
    for read in readers(data, out_of_range="null"):
        assert read()[0]["a"] in ([[None]] if nest else [None, pd.NaT])


def test_every_reader_of_rows_takes_the_option():
    data, options = encode(kit.DATE, 3_000_000), {"out_of_range": "null"}
    assert kit.decode(kit.DATE, data, type=dt.date, **options) is None
    assert avrocore.schemaless_reader(io.BytesIO(data), kit.DATE, **options) is None
    assert list(avrocore.json_reader(io.StringIO("3000000"), kit.DATE, **options)) == [None]
    with pytest.raises(errors.UsageError, match="out_of_range"):
        avrocore.Decoder(kit.DATE, out_of_range="skip")


@pytest.mark.parametrize("count", [9223372036825200000, -9223372036832400000, 2**63 - 1])
def test_infinity_in_nanoseconds(count):
    data = dump(record("R", a=marked("long", "NanoTimestamp")), [{"a": count}])
    assert load(data) == [{"a": count}]
    for read in (
        *readers(data),
        lambda: arrow.read_table(io.BytesIO(data), logical_types="vendor"),
    ):
        with pytest.raises(errors.ValueRangeError, match=r"^\$\.a"):
            read()
    for read in readers(data, out_of_range="null"):
        assert read()[0]["a"] in (None, pd.NaT)


@pytest.mark.parametrize("number", [-1, 86_400_001])
def test_an_integer_outside_a_day_is_no_time_of_day(number):
    with pytest.raises(errors.EncodeError, match="outside a day"):
        encode(kit.TIME_MILLIS, number)
    with pytest.raises(errors.EncodeError, match="outside a day"):
        arrow.write_table(pa.table({"a": [number]}), io.BytesIO(), schema=kit.TIME_MILLIS)
    assert encode(marked("int", "Time"), number) == varint(number)  # MySQL's may be a span.


def test_iceberg_s_timestamp_without_a_zone(set_zone):
    set_zone("EST5")
    schema, clock = record("R", a=kit.MICROS | {"adjust-to-utc": False}), dt.datetime(2020, 1, 2, 3)
    arrow.write_table(pa.table({"a": [clock]}), out := io.BytesIO(), schema=schema)
    aware = clock.replace(tzinfo=dt.UTC)
    written = [
        dump(schema, [{"a": one}]) for one in (clock, aware.astimezone(), pd.Timestamp(clock))
    ]
    for data in (out.getvalue(), *written):
        assert load(data) == load(data, record("R", a=kit.MICROS)) == [{"a": aware}]
        assert [read() for read in readers(data)] == [[{"a": clock}]] * 2


def test_iceberg_s_maps():
    schema = record(
        "R", a=["null", array(record("E", key="int", value="long")) | {"logicalType": "map"}]
    )
    data = dump(
        schema, [{"a": {1: 2}}, {"a": [{"key": 3, "value": 4}]}, {"a": None}], sync_marker=kit.SYNC
    )
    assert load(data)[0] == {"a": [{"key": 1, "value": 2}]}
    assert [read() for read in readers(data)] == [[{"a": {1: 2}}, {"a": {3: 4}}, {"a": None}]] * 2
    for read in (arrow.read_table, read_avro):
        arrow.write_table(read(io.BytesIO(data), logical_types="vendor"), out := io.BytesIO())
        assert load(out.getvalue()) == load(data)
    with pytest.raises(errors.DecodeError, match="key twice"):
        load(dump(schema, [{"a": [{"key": 3, "value": 4}] * 2}]), logical_types="vendor")


@pytest.mark.parametrize(("scale", "precision"), [(-2, 10), (5, 3), (70, None)])
def test_a_connect_decimal_of_any_scale(scale, precision):
    stated = {"connect.decimal.precision": str(precision)} if precision else {}
    name = "org.apache.kafka.connect.data.Decimal"
    type = {
        "type": "bytes",
        "connect.name": name,
        "connect.parameters": {"scale": str(scale), **stated},
    }
    data, rows = header(record("R", a=type)) + block(1, b"\2\5"), [{"a": Decimal(5).scaleb(-scale)}]
    table = arrow.read_table(io.BytesIO(data), logical_types="vendor")
    assert table.to_pylist() == load(data, logical_types="vendor") == rows
    arrow.write_table(table, out := io.BytesIO())
    assert load(out.getvalue()) == load(dump(record("R", a=type), rows)) == [{"a": b"\5"}]
