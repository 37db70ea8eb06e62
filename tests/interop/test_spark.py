"""Real Spark: its own Avro reader beside ours on a lake, its options, and columns of messages."""

import datetime as dt
import json
import os

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyspark.sql import functions as sql
from support import kit
from support.lakes import Lake, part

import avrocore
from avrocore import arrow, errors
from avrocore.kafka import Context, Serializer
from avrocore.spark import AvrocoreSource, from_avro, read_avro, to_avro

THEIRS = "org.apache.spark.sql.avro.AvroFileFormat"
FIRMS = ["Acme Inc.", "Blue Sky", "a/b", None]


def rows_of(frame):
    return sorted(map(tuple, frame.collect()))


@pytest.mark.parametrize("writer", ["arrow", "spark"])
def test_spark_s_own_reader_agrees_after_each_mode(spark, tmp_path, writer):
    def frame_of(rows):
        return spark.createDataFrame(rows, "id long, n int, firm string, day date").coalesce(1)

    def write(mode, ids, firms, basename=None):
        rows = [(id, id, firm, day) for id, firm in zip(ids, firms, strict=True)]
        if writer == "arrow":
            table = pa.table(list(zip(*rows, strict=True)), ["id", "n", "firm", "day"])
            arrow.write_dataset(table, tmp_path, ["firm", "day"], mode=mode, basename=basename)
        else:
            saving = frame_of(rows).write.format("avrocore").mode(mode.partition("_")[0])
            saving.options(**{"basename": basename} if basename else {}, partitionby="firm,day")
            saving.save(
                str(tmp_path), partitionOverwriteMode="dynamic" if "_" in mode else "static"
            )

    def check(*ids):
        ours = sorted(tuple(row.values()) for row in arrow.read_table(tmp_path).to_pylist())
        assert rows_of(spark.read.format(THEIRS).load(str(tmp_path))) == ours
        assert [row[0] for row in ours] == list(ids)

    day = dt.date(2024, 1, 31)
    first = frame_of([(id, id, firm, day) for id, firm in enumerate(FIRMS)])
    first.write.format(THEIRS).mode("append").partitionBy("firm", "day").save(str(tmp_path))
    write("append", [4, 5, 6, 7], FIRMS, "batch")
    check(*range(8))
    write("append", [8], FIRMS[:1], "batch")
    check(0, 1, 2, 3, 5, 6, 7, 8)
    write("overwrite_partitions", [9, 10], ["Acme Inc.", None])
    check(1, 2, 5, 6, 9, 10)
    assert len(arrow.compact(tmp_path)) == 2
    check(1, 2, 5, 6, 9, 10)
    assert arrow.read_table(tmp_path)["n"].type == pa.int32()
    write("append", [12], ["Gone"], "late")
    kept = arrow.read_table(tmp_path).filter(pc.field("id") != 12)
    arrow.write_dataset(kept, tmp_path, ["firm", "day"], mode="overwrite")
    check(1, 2, 5, 6, 9, 10)
    write("overwrite", [11], ["Blue Sky"])
    check(11)


@pytest.fixture
def dated(tmp_path):
    """The file with the number `n` was written on that day of January 2020, at noon in UTC."""
    names = ["a=1/b=1/x1.avro", "a=1/b=2/y2.avro", "a=2/b=1/z3.avro", "a=2/b=1/x,4.avro"]
    Lake(tmp_path).save({name: part(n) for n, name in enumerate(names, 1)})
    for n, name in enumerate(names, 1):
        os.utime(tmp_path / name, (0, dt.datetime(2020, 1, n, 12, tzinfo=dt.UTC).timestamp()))
    return str(tmp_path)


def read_in_process(options):
    reader = (source := AvrocoreSource(options)).reader(source.schema())
    batches = (batch for one in reader.partitions() for batch in reader.read(one))
    return sorted(tuple(row.values()) for batch in batches for row in batch.to_pylist())


def test_the_options_that_pick_files_do_what_spark_s_do(spark, dated):
    for below, options in [
        ("", {"pathGlobFilter": "x*"}),
        ("", {"pathGlobFilter": "{x?,z[2-3]}.avro"}),
        ("", {"pathGlobFilter": "[^x-y]*"}),
        ("", {"pathGlobFilter": r"x\,4.*"}),
        ("", {"modifiedAfter": "2020-01-02T12:00:00", "timeZone": "UTC"}),
        ("", {"modifiedBefore": "2020-01-02T20:00:00", "timeZone": "Asia/Tokyo"}),
        ("", {"modifiedAfter": "2020-01-02T22:00:00", "timeZone": "-03:30"}),
        ("", {"modifiedAfter": "2019-01-01T00:00:00", "modifiedBefore": "2021-01-01T00:00:00"}),
        ("/a=1", {"basePath": dated}),
        ("/a=2/b=1/z3.avro", {"basePath": f"{dated}/a=2/"}),
    ]:
        theirs = rows_of(spark.read.format(THEIRS).load(dated + below, **options))
        assert theirs and read_in_process(options | {"path": dated + below}) == theirs
    reading = spark.read.format("avrocore").option("MODIFIEDAFTER", "2100-01-01T00:00:00")
    schema = json.dumps(kit.record("Tick", n="long"))
    assert reading.load(dated, avroSchema=schema).count() == 0


@pytest.mark.parametrize(("time", "first"), [("08:29:59", 2), ("08:30:00", 3)])
def test_a_time_zone_is_applied_once(dated, time, first):
    """Spark's own sources move the file's time by the zone's offset too, so they are no oracle."""
    options = {"path": dated, "modifiedAfter": f"2020-01-02T{time}", "timeZone": "-03:30"}
    assert [row[0] for row in read_in_process(options)] == list(range(first, 5))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"modifiedAfter": "2020-01-02T00:00:00"}, "set the option timeZone"),
        ({"modifiedAfter": "yesterday"}, "a time such as"),
        ({"modifiedAfter": "2020-01-02T00:00:00", "timeZone": "Mars"}, "no known zone"),
        ({"modifiedAfter": "2100-01-01T00:00:00"}, "no file"),
        ({"pathGlobFilter": "{a"}, "no valid glob"),
        ({"basePath": "/elsewhere"}, "below the option basePath"),
        ({"recursiveFileLookup": "true"}, "recursiveFileLookup"),
        ({"ignoreCorruptFile": "true"}, "is it ignoreCorruptFiles"),
        ({"IGNOREEXTENSION": "false"}, "ignoreExtension"),
        ({"logicalTypes": "maybe"}, "logicalTypes"),
        ({"splitSize": "1MB"}, "whole number"),
    ],
)
def test_an_option_that_cannot_be_obeyed_is_refused(dated, options, complaint):
    with pytest.raises(errors.UsageError, match=complaint):
        read_in_process(options | {"path": dated, "ignoreMissingFiles": "False"})


def test_the_record_gets_the_name_that_spark_would_give_it(spark, tmp_path):
    for options in ({"recordName": "Order", "recordNamespace": "shop"}, {"recordNamespace": "x.y"}):
        names = []
        for format in (THEIRS, "avrocore"):
            old = set(tmp_path.glob("*.avro"))
            spark.range(1).coalesce(1).write.format(format).mode("append").save(
                str(tmp_path), **options
            )
            [new] = set(tmp_path.glob("*.avro")) - old
            names.append(avrocore.reader(new).writer_schema["name"])
            os.utime(new, (0, 0))
        assert names[0] == names[1]


def test_a_filter_on_keys_opens_only_its_files_and_no_query_changes_the_next(spark, tmp_path):
    Lake(tmp_path).save({f"k={n}/a.avro": part(n, n + 100) for n in range(70)})
    rows = read_avro(spark, tmp_path)
    assert rows.rdd.getNumPartitions() == 3
    spark.conf.set(pushdown := "spark.sql.python.filterPushdown.enabled", True)
    try:
        assert [one.count() for one in (rows.where("k = 1"), rows)] == [2, 140]
    finally:
        spark.conf.unset(pushdown)
    for n in range(10, 60):
        (tmp_path / f"k={n}/a.avro").write_bytes(b"not Avro")
    wanted = pc.field("k").isin([2, 3]) & (pc.field("n") < 103)
    assert rows_of(read_avro(spark, tmp_path, filter=wanted)) == [(2, 2), (3, 3), (102, 2)]
    assert read_avro(spark, tmp_path, filter=pc.field("k") < 0).count() == 0


EVENT = kit.record(
    "Event",
    id="int",
    mode=kit.enum("Mode", "ON", "OFF"),
    at=kit.MILLIS,
    day={"type": "int", "connect.name": "io.debezium.time.Date"},
    time=kit.TIME_MICROS,
    tags=kit.mapping(["null", "double"]),
    either=["null", "long", "string"],
)
EVENTS = [
    {
        "id": n,
        "mode": "OFF",
        "at": 86_400_000,
        "day": 1,
        "time": 5,
        "tags": {"a": None},
        "either": e,
    }
    for n, e in enumerate([None, 7, "x"])
]


@pytest.mark.parametrize("logical_types", [True, False, "vendor"])
def test_messages_come_back_as_they_were_and_as_a_file_gives_them(spark, tmp_path, logical_types):
    bodies = [None, *(kit.encode(EVENT, event) for event in EVENTS), None]
    messages = spark.createDataFrame([(body,) for body in bodies], "value binary").coalesce(1)
    values = messages.select(from_avro("value", EVENT, logical_types=logical_types).alias("row"))
    again = values.select("row", to_avro("row", EVENT, logical_types=logical_types)).collect()
    assert [row[1] for row in again] == bodies
    avrocore.writer(tmp_path / "a.avro", EVENT, EVENTS)
    rows = read_avro(spark, tmp_path, logical_types=logical_types)
    assert [row[0] for row in again[1:-1]] == rows.collect()
    types = {True: ("timestamp", "int"), False: ("bigint", "int"), "vendor": ("timestamp", "date")}
    assert (rows.dtypes[2][1], rows.dtypes[3][1]) == types[logical_types]
    saving = rows.write.format("avrocore").mode("append")
    saving.save(str(tmp_path), logicalTypes=logical_types)
    assert len({avrocore.reader(one).metadata["avro.schema"] for one in tmp_path.iterdir()}) == 1


def test_messages_are_framed_as_the_serializer_frames_them(spark, server):
    first = kit.record("R", id="int")
    latest = kit.record("R", id="long", note=kit.field("string", default="none"))
    frame = spark.range(3).select(sql.struct("id").alias("row"), "id").coalesce(1)
    for schema in (first, latest):
        made = frame.select(to_avro("row", schema, registry=server.url, topic="t")).collect()
        serializer = Serializer(server.client(), schema)
        expected = [serializer({"id": n}, Context("t")) for n in range(3)]
        assert [row[0] for row in made] == expected
    both = frame.select(to_avro("row", registry=server.url, topic="t"), to_avro("id", "long"))
    assert list(map(tuple, both.collect())) == [
        (one, bytes([2 * n])) for n, one in enumerate(expected)
    ]
    with pytest.raises(Exception, match=r"\$\.id"):
        frame.select(to_avro(sql.struct((frame.id + 2**40).alias("id")), first)).collect()


def test_permissive_gives_null_for_a_bad_message_but_not_for_an_outage(spark, server):
    schema = kit.record("R", text="string")
    good = Serializer(server.client(), schema)({"text": "a"}, Context("t"))
    values = [
        good,
        good[:-1],
        good + b"?",
        b"junk",
        b"\0\0\0\0\x63\0",
        good[:-1] + b"\xff",
        None,
        good,
    ]
    messages = spark.createDataFrame(
        [(one, one and one[5:]) for one in values], "f binary, b binary"
    )

    def decoded(mode, registry):
        framed = from_avro("f", schema, registry=registry, topic="t", mode=mode)
        found = messages.coalesce(1).select(framed, from_avro("b", schema, mode=mode)).collect()
        return [[one and one.text for one in column] for column in zip(*found, strict=True)]

    nulls = [None] * 3
    assert decoded("permissive", server.url) == [
        ["a", *nulls, *nulls, "a"],
        ["a", *nulls, "", None, None, "a"],
    ]
    with pytest.raises(Exception, match="message"):
        decoded("FAILFAST", server.url)
    server.status = 503
    with pytest.raises(Exception, match="RegistryUnreachableError"):
        decoded("PERMISSIVE", {"url": server.url, "max.retries": 0})


def test_a_time_that_spark_cannot_hold_is_a_bad_message(spark):
    schema = kit.record("R", at={"type": "long", "logicalType": "timestamp-millis"})
    encode = avrocore.Encoder(kit.record("R", at="long")).encode
    rows = [(encode({"at": at}),) for at in (1000, 2**62, 2000)]
    messages = spark.createDataFrame(rows, "m binary").coalesce(1)
    found = messages.select(from_avro("m", schema, mode="PERMISSIVE")).collect()
    assert [one and one.at.timestamp() for (one,) in found] == [1, None, 2]


def test_a_dynamic_overwrite_needs_the_keys_and_options_may_be_python_values(spark, tmp_path):
    arrow.write_dataset(pa.table({"n": [1, 2], "k": [1, 2]}), tmp_path, "k")
    saving = spark.createDataFrame([(3, 2)], "n long, k long").write.format("avrocore")
    with pytest.raises(Exception, match="set the option partitionBy"):
        saving.mode("overwrite").save(str(tmp_path), partitionOverwriteMode="dynamic")
    options = {
        "columns": ["n"],
        "avroSchema": kit.record("Row", n="double"),
        "logicalTypes": "false",
    }
    assert rows_of(read_avro(spark, str(tmp_path), **options)) == [(1.0,), (2.0,)]
