"""Times that Python or pandas cannot hold, and the vendors' types that go beyond Avro's."""

import datetime as dt
import io
import random
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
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


TIMES = [
    *(kit.DATE, kit.MILLIS, kit.MICROS, kit.LOCAL_MICROS, kit.TIME_MILLIS, kit.TIME_MICROS),
    *(marked("int", "Date"), marked("long", "Timestamp"), marked("long", "MicroTimestamp")),
]
# The ends of a day, of the years 1 to 9999 and of a number's own range, in each unit.
EDGES = [0, 1, -719_162, 2_932_897]
EDGES = [day * unit for day in EDGES for unit in (1, 86_400_000, 86_400_000_000)]
EDGES = [edge + step for edge in (*EDGES, 2**31, -(2**31), 2**63, -(2**63)) for step in (-1, 0, 1)]


def nested(time):
    inner = record(
        "Inner", text="string", at=kit.optional(time), nothing="null", mode=kit.enum("E", "A")
    )
    return record("R", at=time, inner=kit.optional(inner), by_name=kit.mapping(array(time)))


@pytest.mark.parametrize("out_of_range", ["clamp", "null"])
@pytest.mark.parametrize("time", TIMES, ids=str)
def test_columns_give_the_times_that_rows_do(time, out_of_range):
    def row(number):
        inner = {"text": "a", "at": rng.choice([None, number]), "nothing": None, "mode": "A"}
        by_name = {name: rng.sample(numbers, rng.randrange(3)) for name in "ab"[: rng.randrange(3)]}
        return {"at": number, "inner": rng.choice([None, inner]), "by_name": by_name}

    rng, bound = random.Random(0), 2**31 if time["type"] == "int" else 2**63
    numbers = [edge for edge in EDGES if -bound <= edge < bound]
    datums = [encode(nested(time["type"]), row(number)) for number in numbers]
    options = {"logical_types": "vendor", "out_of_range": out_of_range}
    expected = [kit.decode(nested(time), datum, **options) for datum in datums]
    data = header(nested(time)) + b"".join(block(1, datum) for datum in datums)
    for table in (
        arrow.decode_messages(datums, nested(time), **options),
        arrow.read_table(io.BytesIO(data), **options),
    ):
        table.validate(full=True)
        assert [one | {"by_name": dict(one["by_name"])} for one in table.to_pylist()] == expected
    arrow.write_table(table, copy := io.BytesIO())
    assert load(copy.getvalue(), logical_types="vendor") == expected


@pytest.mark.parametrize(
    ("type", "stored"),
    [
        (kit.TIME_MILLIS, 86_400_000),
        (marked("long", "NanoTime"), 86_400 * 10**9),
        (marked("long", "NanoTimestamp"), 2**63 - 1),
        (marked("string", "ZonedTimestamp"), "infinity"),
    ],
)
def test_a_column_s_error_names_the_option_that_helps(type, stored):
    def read(reader=arrow.read_table, **options):
        data = dump(record("R", a=type), [{"a": stored}])
        return reader(io.BytesIO(data), logical_types="vendor", **options)["a"]

    with pytest.raises(errors.ValueRangeError, match="out_of_range"):
        read()
    assert read(out_of_range="null").null_count == 1
    assert read(out_of_range="clamp").null_count == 0
    assert read(read_avro, out_of_range="clamp").notna().all()


@pytest.mark.parametrize("options", [{}, {"logical_types": "vendor"}, {"out_of_range": "null"}])
@pytest.mark.parametrize("count", [9223372036825200000, -9223372036832400000])
@pytest.mark.parametrize(
    ("writer", "reader"),
    [
        ("NanoTimestamp", kit.LOCAL_MICROS),
        ("NanoTimestamp", marked("long", "MicroTimestamp")),
        ("MicroTimestamp", marked("long", "Timestamp")),
    ],
)
def test_infinity_does_not_become_a_time_in_a_coarser_unit(writer, reader, count, options):
    writer = marked("long", writer)
    for read in (
        lambda datum: avrocore.Decoder(writer, reader, **options).decode(datum),
        lambda datum: arrow.decode_messages([datum], writer, reader, **options)[0][0].as_py(),
    ):
        assert read(varint(10**9))
        with pytest.raises(errors.ValueRangeError, match="infinity|cannot hold"):
            read(varint(count))


def test_a_filter_gets_the_clamped_time(tmp_path):
    days = pa.array([3_000_000, 0], pa.date32())
    arrow.write_dataset(pa.table({"day": days, "k": [1, 2]}), tmp_path, "k")
    is_last = pc.field("day") == dt.date.max
    assert arrow.read_table(tmp_path, filter=is_last, out_of_range="clamp")["k"].to_pylist() == [1]
    assert arrow.read_table(tmp_path)["day"].combine_chunks() == days


def test_a_map_s_key_is_never_null():
    entry = record("Entry", key=kit.DATE, value=kit.DATE)
    schema = record("R", m=array(entry) | {"logicalType": "map"})

    def read(key, out_of_range):
        datum = encode(schema, {"m": [{"key": key, "value": 3_000_000}]})
        options = {"logical_types": "vendor", "out_of_range": out_of_range}
        return arrow.decode_messages([datum], schema, **options)["m"].to_pylist()

    assert read(0, "null") == [[(dt.date(1970, 1, 1), None)]]
    assert read(3_000_000, "clamp") == [[(dt.date.max, dt.date.max)]]
    with pytest.raises(errors.ValueRangeError, match=r"^\$\.m\[\]\.key"):
        read(3_000_000, "null")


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
