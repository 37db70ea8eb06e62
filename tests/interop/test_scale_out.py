"""A real Dask cluster, real Spark and S3 through moto, all on loopback."""

import json
import sys

import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
import pytest
import s3fs
from distributed import Client, LocalCluster
from moto.server import ThreadedMotoServer
from pyspark.sql import SparkSession
from support import kit
from support.pages import ROOT, run_page
from workloads import WORKLOADS

import avrocore
import avrocore.dask
import avrocore.spark
from avrocore import arrow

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


@pytest.fixture(scope="module")
def cluster():
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as local, Client(local):
        yield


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


def test_s3(cluster, folder, aws_environment):
    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    try:
        url = "http://{}:{}".format(*server.get_host_and_port())
        s3 = {"endpoint_url": url, "key": "test", "secret": "test"}
        s3fs.S3FileSystem(**s3).mkdir("lake")
        table = arrow.read_table(folder)
        arrow.write_table(table, "s3://lake/in/all.avro", sync_interval=2000, storage_options=s3)
        assert arrow.read_table("s3://lake/in/*.avro", storage_options=s3) == table
        frame = avrocore.dask.read_avro("s3://lake/in", blocksize=20_000, storage_options=s3)
        avrocore.dask.to_avro(frame, "s3://lake/out", schema=MIXED, storage_options=s3)
        assert frame.npartitions > 2
        assert arrow.read_table("s3://lake/out", storage_options=s3) == table
    finally:
        server.stop()


@pytest.fixture(scope="module")
def spark():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        builder = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
        for key in ("bindAddress", "host"):
            builder = builder.config(f"spark.driver.{key}", "127.0.0.1")
        with builder.getOrCreate() as spark:
            avrocore.spark.register(spark)
            yield spark


def both_ways(spark, path, **options):
    ours = spark.read.format("avrocore").options(splitSize=5000, **options).load(str(path))
    theirs = (
        spark.read.format("org.apache.spark.sql.avro.AvroFileFormat")
        .options(**options)
        .load(str(path))
    )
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


def test_the_examples_of_the_manual(tmp_path, monkeypatch):
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    run_page(ROOT / "docs" / "scaling.md", tmp_path)
