"""A real Dask cluster and real Spark, on loopback."""

import copy
import datetime as dt
import json
import pickle
import sys

import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from pyspark.sql import functions as sql
from pyspark.sql.types import DoubleType, StringType, StructType, TimestampNTZType
from support import kit
from support.datasets import dataset
from support.lakes import Lake
from support.pages import ROOT, run_page
from workloads import WORKLOADS

import avrocore
import avrocore.dask
import avrocore.spark
from avrocore import arrow

THEIRS = "org.apache.spark.sql.avro.AvroFileFormat"
MIXED = kit.record(
    "Mixed",
    id="long",
    maybe=["null", "long"],
    raw="bytes",
    mode=kit.enum("Mode", "ON", "OFF"),
    tag=kit.fixed("Tag", 2),
    at=kit.MILLIS,
    local=kit.LOCAL_MICROS,
    fee=kit.decimal(9, 2),
    parts=kit.array(kit.record("Part", mode="Mode", day=kit.DATE)),
    tags=kit.mapping(["null", "Tag"]),
)


def mixed(number):
    return {
        "id": number,
        "maybe": 2**60 + number if number % 2 else None,
        "raw": b"\xff",
        "mode": "ON",
        "tag": b"ab",
        "at": number,
        "local": number,
        "fee": number,
        "parts": [{"mode": "OFF", "day": number}],
        "tags": {"k": b"cd", "none": None},
    }


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "mixed").mkdir()
    for index in range(2):
        rows = map(mixed, range(1000 * index, 1000 * index + 1000))
        avrocore.writer(folder / f"{index}.avro", MIXED, rows, codec="deflate", sync_interval=2000)
    return folder


def test_dask_reads_and_writes_partitions(cluster, folder, tmp_path):
    frame, table = avrocore.dask.read_avro(str(folder), blocksize="3kB"), arrow.read_table(folder)
    assert frame.npartitions > 4
    assert (
        pa.Table.from_pandas(frame.compute(), preserve_index=False).to_pylist() == table.to_pylist()
    )
    for name, schema in (("derived", None), ("given", MIXED)):
        paths = avrocore.dask.to_avro(frame, tmp_path / name, schema=schema, codec="snappy")
        assert len(paths) == frame.npartitions
        assert arrow.read_table(tmp_path / name).to_pylist() == table.to_pylist()
    with pytest.raises(FileExistsError):
        avrocore.dask.to_avro(frame, folder)


def test_dask_writes_a_named_index(cluster, tmp_path):
    frame = dd.from_pandas(pd.DataFrame({"v": [1, 2]}, pd.RangeIndex(7, 9, name="id")), 2)
    avrocore.dask.to_avro(frame, tmp_path / "named")
    assert arrow.read_table(tmp_path / "named").to_pydict() == {"v": [1, 2], "id": [7, 8]}
    avrocore.dask.to_avro(frame.reset_index(drop=True), tmp_path / "unnamed")
    assert arrow.read_table(tmp_path / "unnamed").column_names == ["v"]


def test_dask_reads_a_rewritten_file_afresh(cluster, tmp_path):
    path, kept = str(tmp_path / "r.avro"), []
    for values in ([1], [2]):
        avrocore.writer(path, "long", values)
        kept.append(avrocore.dask.read_avro(path).persist())
        assert list(kept[-1].compute()["value"]) == values


def test_dask_prunes_columns(cluster, tmp_path):
    unreadable = kit.record("R", id="long", text="string")
    (path := tmp_path / "r.avro").write_bytes(
        kit.header(unreadable) + kit.block(1, b"\x0e\x02\xff")
    )
    frame = avrocore.dask.read_avro(path)
    assert frame["id"].sum().compute() == 7
    with pytest.raises(UnicodeDecodeError):
        frame.compute()


@pytest.mark.parametrize("name", WORKLOADS)
def test_dask_holds_every_workload(cluster, tmp_path, name):
    avrocore.writer(
        path := tmp_path / "in.avro", WORKLOADS[name].schema, WORKLOADS[name].records(0.01)
    )
    avrocore.dask.to_avro(
        avrocore.dask.read_avro(path), tmp_path / "out", schema=WORKLOADS[name].schema
    )
    assert arrow.read_table(tmp_path / "out").to_pylist() == arrow.read_table(path).to_pylist()


def test_dask_writes_partitions_and_reads_those_that_pass(cluster, tmp_path):
    rows = pd.DataFrame({"n": range(6), "k": ["a", "b/c"] * 3})
    paths = avrocore.dask.to_avro(dd.from_pandas(rows, 2), tmp_path / "t", partition_on="k")
    assert [path.split("/")[-2] for path in paths] == ["k=a", "k=b%2Fc"] * 2
    for key, numbers in [("b/c", [1, 3, 5]), ("none", [])]:
        frame = avrocore.dask.read_avro(tmp_path / "t", filter=pc.field("k") == key)
        assert frame.compute().to_dict("list") == {"n": numbers, "k": [key] * len(numbers)}
        assert len(frame["k"]) == len(numbers)


@pytest.mark.parametrize("seed", range(12))
def test_dask_gives_and_writes_back_what_a_table_holds(cluster, tmp_path, seed):
    made = dataset(seed, tmp_path / "lake", versions=1)
    whole = arrow.read_table(made.folder, logical_types=False)
    frame = avrocore.dask.read_avro(made.folder, blocksize=300, logical_types=False)
    names = ["id", *made.rng.sample([name for name in whole.column_names if name != "id"], 2)]
    found = pa.Table.from_pandas(frame[names].compute(), preserve_index=False)
    assert found.to_pylist() == whole.select(names).to_pylist()
    keys = avrocore.dask.read_avro(made.folder, columns=["id", "k", "j"])
    avrocore.dask.to_avro(keys, tmp_path / "copy", partition_on=["k", "j"])
    copy = avrocore.dask.read_avro(tmp_path / "copy")
    assert (
        copy.compute().astype(object).to_numpy().tolist()
        == keys.compute().astype(object).to_numpy().tolist()
    )


def test_dask_appends_and_backfills_with_the_folder_s_types(cluster, folder, tmp_path):
    table = arrow.read_table(folder, columns=["id", "mode", "at"])[:4].append_column(
        "k", [[1, 1, 2, 2]]
    )
    arrow.write_dataset(table, lake := tmp_path / "lake", "k")
    types = arrow.read_table(lake).schema
    plain = dd.from_pandas(table.to_pandas().astype({"mode": "string"}), 2)
    for part, options, ids in [
        (plain, {"mode": "append", "basename": "b"}, [0, 1, 0, 1, 2, 3, 2, 3]),
        (plain[plain.id < 1], {"mode": "append", "basename": "b"}, [0, 0, 1, 2, 3, 2, 3]),
        (plain[plain.id > 2], {"mode": "overwrite_partitions"}, [0, 0, 1, 3]),
        (plain[plain.id > 9], {"mode": "overwrite_partitions"}, [0, 0, 1, 3]),
    ]:
        avrocore.dask.to_avro(part, lake, partition_on="k", **options)
        assert (arrow.read_table(lake)["id"].to_pylist(), arrow.read_table(lake).schema) == (
            ids,
            types,
        )
    [task] = avrocore.dask.to_avro(plain, lake, mode="overwrite", compute=False)
    task.compute()
    assert arrow.read_table(lake)["id"].to_pylist() == [0, 1, 2, 3]


def test_a_dask_backfill_loses_and_doubles_no_row(cluster, tmp_path):
    def backfill():
        frame = avrocore.dask.read_avro(lake.root)
        frame = frame[frame.n > 0].assign(n=frame.n * 10)
        return lambda: avrocore.dask.to_avro(frame, lake.root, mode="overwrite")

    (lake := Lake(tmp_path)).write([1], basename="x")
    stale = backfill()
    lake.write([2])
    with pytest.raises(avrocore.ConcurrentWriteError):
        stale()
    backfill()()
    with pytest.raises(avrocore.AlreadyCompactedError):
        lake.write([1], basename="x")
    assert sorted(lake.numbers()) == [10, 20]


def test_a_failed_dask_task_leaves_no_file(cluster, tmp_path):
    frame = dd.from_pandas(pd.DataFrame({"n": [1, 2**40]}), 2)
    with pytest.raises(avrocore.AvroError):
        avrocore.dask.to_avro(frame, tmp_path, schema=kit.record("R", n="int"))
    with pytest.raises(FileNotFoundError):
        arrow.read_table(tmp_path)


def both_ways(spark, path, **options):
    ours = spark.read.format("avrocore").options(splitSize=5000, **options).load(str(path))
    theirs = spark.read.format(THEIRS).options(**options).load(str(path))
    return ours, theirs


def test_spark_gets_what_its_own_reader_gives(spark, folder):
    ours, theirs = both_ways(spark, folder)
    assert ours.rdd.getNumPartitions() > 4
    assert ours.schema.simpleString() == theirs.schema.simpleString()
    assert ours.collect() == theirs.orderBy("id").collect()


@pytest.mark.parametrize("name", WORKLOADS)
def test_spark_reads_every_workload_under_a_newer_schema(spark, tmp_path, name):
    workload = WORKLOADS[name]
    avrocore.writer(path := tmp_path / "in.avro", workload.schema, workload.records(0.01))
    ours, theirs = both_ways(spark, path, avroSchema=json.dumps(workload.evolved))
    assert ours.collect() == theirs.collect()


def test_spark_reads_only_the_columns_named(spark, folder):
    frame = (
        spark.read.format("avrocore")
        .option("columns", "mode, id")
        .load([str(one) for one in folder.iterdir()])
    )
    assert (frame.columns, frame.count()) == (["mode", "id"], 2000)


KEYS = ["a b", "a/b:c", "é=%41", None, "..", "x'y#"]


def test_we_read_spark_s_trees_and_it_reads_ours(spark, folder, tmp_path):
    frame = both_ways(spark, folder)[1].where("id < 12")
    key = sql.element_at(sql.array(*map(sql.lit, KEYS)), (frame.id % 6 + 1).cast("int"))
    frame = frame.withColumn("key", key).withColumn("half", frame.id % 2)
    expected = frame.orderBy("id").collect()
    frame.write.format(THEIRS).partitionBy("key", "half").save(str(tmp_path / "theirs"))
    writer = frame.write.format("avrocore").mode("append").option("partitionBy", "key, half")
    writer.save(str(tmp_path / "source"))
    table = arrow.read_table(tmp_path / "theirs")
    arrow.write_dataset(table, tmp_path / "table", ["key", "half"], 1)
    for name in ("theirs", "source", "table"):
        for read in both_ways(spark, tmp_path / name):
            assert read.orderBy("id").collect() == expected
        assert arrow.read_table(tmp_path / name).sort_by("id") == table.sort_by("id")


@pytest.mark.parametrize("seed", range(4))
def test_spark_gives_a_dataset_s_rows_as_it_gives_those_of_one_file(spark, tmp_path, seed):
    made = dataset(seed, tmp_path / "lake", versions=1)
    arrow.write_table(arrow.read_table(made.folder), tmp_path / "one.avro")
    columns = ",".join(made.columns(arrow.dataset(made.folder).schema))
    reading = spark.read.format("avrocore").option("columns", f"id,k,j,{columns}")
    parts, whole = (reading.load(str(tmp_path / name)) for name in ("lake", "one.avro"))
    assert parts.schema == whole.schema
    assert parts.toJSON().collect() == whole.toJSON().collect()


def test_spark_s_keys_keep_their_types(spark, tmp_path):
    frame = spark.range(2).selectExpr("id", "string(id) zip", "id > 0 ok", "date'2020-01-02' day")
    frame.write.format("avrocore").mode("append").option("partitionBy", "zip,ok,day").save(
        str(tmp_path)
    )
    assert both_ways(spark, tmp_path)[0].collect() == frame.collect()


def test_spark_appends_and_overwrites_and_a_failure_changes_nothing(spark, tmp_path):
    def save(frame, mode):
        frame.write.format("avrocore").mode(mode).save(str(tmp_path))
        return sorted(arrow.read_table(tmp_path)["id"].to_pylist())

    assert save(spark.range(2), "append") == [0, 1]
    assert save(spark.range(1), "append") == [0, 0, 1]
    before = sorted(tmp_path.rglob("*.avro"))
    failing = spark.range(0, 4, 1, 2).selectExpr("if(id < 3, id, raise_error('broken')) id")
    with pytest.raises(Exception, match="broken"):
        save(failing, "overwrite")
    assert sorted(tmp_path.rglob("*.avro")) == before
    own = spark.read.format("avrocore").load(str(tmp_path))
    assert save(own.selectExpr("id + 5 id"), "overwrite") == [5, 5, 6]
    assert save(spark.range(0), "overwrite") == []
    with pytest.raises(Exception, match="(?i)partition"):
        own.write.format("avrocore").mode("append").partitionBy("id").save(str(tmp_path))


def test_overwriting_partitions_deletes_only_what_was_asked(spark, tmp_path):
    def save(count, **options):
        frame = spark.range(count).selectExpr("id", "id k")
        frame.write.format("avrocore").mode("overwrite").save(str(tmp_path), **options)
        return arrow.read_table(tmp_path)["k"].to_pylist()

    keyed = {"partitionby": "k"}  # As `partitionBy`, the keyword would be Spark's own.
    assert save(2, **keyed, partitionOverwriteMode="static") == [0, 1]
    assert save(1, **keyed, partitionOverwriteMode="dynamic") == [0, 1]
    with pytest.raises(Exception, match="partitionOverwriteMode"):
        save(1, **keyed)
    assert save(1, **keyed, partitionOverwriteMode="static") == [0]


@pytest.mark.parametrize(
    ("type", "value", "theirs", "other"),
    [
        ("string", "Acme Inc.", "k=Acme Inc.", "k=Acme Inc"),
        ("string", "Blue Sky", "k=Blue%20Sky", "k=Blue%2520Sky"),
        ("string", "7", "k=7", "k=07"),
        ("double", 1e21, "k=1.0E21", "k=1.0E20"),
        ("timestamp_ntz", dt.datetime(2020, 1, 1, 10), "k=2020-01-01 10%3A00%3A00", "k=2020-01-01"),
    ],
)
def test_a_partition_is_overwritten_by_its_value(tmp_path, type, value, theirs, other):
    for folder in (theirs, other, f"_copy/{theirs}"):
        (tmp_path / folder).mkdir(parents=True)
        arrow.write_table(pa.table({"id": [1]}), tmp_path / folder / "old.avro")
    options = {"path": str(tmp_path), "partitionBy": "k", "partitionOverwriteMode": "dynamic"}
    key = {"string": StringType, "double": DoubleType, "timestamp_ntz": TimestampNTZType}[type]
    struct = StructType().add("id", "long").add("k", key())
    writer = avrocore.spark.AvrocoreSource(options).writer(struct, overwrite=True)
    written = writer.write(iter([pa.record_batch({"id": [2], "k": [value]})]))
    writer.commit([pickle.loads(pickle.dumps(written))])
    kept = {one.parent.relative_to(tmp_path).as_posix() for one in tmp_path.rglob("old.avro")}
    assert kept == {other, f"_copy/{theirs}"}


def test_only_the_attempt_that_spark_reports_is_published(tmp_path):
    source = avrocore.spark.AvrocoreSource({"path": str(tmp_path)})
    writer = source.writer(StructType().add("id", "long"), overwrite=False)
    attempts = [writer.write(iter([pa.record_batch({"id": [1]})])) for _ in range(2)]
    writer.commit(attempts[1:])
    assert (len(list(tmp_path.rglob("*"))), len(arrow.read_table(tmp_path))) == (1, 1)


def test_spark_s_legacy_dates_are_refused(spark, tmp_path):
    for year in (1500, 1600):
        spark.conf.set("spark.sql.avro.datetimeRebaseModeInWrite", "LEGACY")
        spark.sql(f"select date'{year}-01-01' day").write.format(THEIRS).save(f"{tmp_path}/{year}")
    spark.conf.unset("spark.sql.avro.datetimeRebaseModeInWrite")
    assert both_ways(spark, tmp_path / "1600")[0].first().day == dt.date(1600, 1, 1)
    with pytest.raises(Exception, match="legacy calendar"):
        both_ways(spark, tmp_path / "1500")[0].collect()


def test_a_column_of_messages_gives_what_a_file_does(spark, folder):
    def registry():
        client = SchemaRegistryClient.new_client({"url": "mock://"})
        client.register_schema("t-value", Schema(text, "AVRO"))
        return client

    text, bodies = json.dumps(MIXED), [kit.encode(MIXED, mixed(n)) for n in range(3)]
    rows = [(body, b"\0\0\0\0\1" + body, b"\2") for body in bodies] + [(None, None, None)]
    values = spark.createDataFrame(rows, "bare binary, framed binary, one binary").select(
        avrocore.spark.from_avro("bare", text),
        avrocore.spark.from_avro("framed", registry=registry, topic="t"),
        avrocore.spark.from_avro("one", "long"),
    )
    expected = [(row, row, 1) for row in both_ways(spark, folder)[0].head(3)]
    assert list(map(tuple, values.collect())) == [*expected, (None, None, None)]


def test_the_examples_of_the_manual(tmp_path, monkeypatch):
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    run_page(ROOT / "docs" / "scaling.md", tmp_path)


def test_a_copy_of_an_error_has_a_place_of_its_own_beside_dask():
    error = avrocore.errors.ClassMismatchError("cause").within(".a")
    assert (copy.copy(error).within(".b").path, error.path) == ("$.b.a", "$.a")
