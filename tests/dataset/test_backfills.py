"""Rows that are read from a folder and written over it: none is lost, and no retry doubles any."""

import io
import os
import pickle
import random
from functools import partial

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from support.lakes import Lake

import avrocore
from avrocore import arrow, errors
from avrocore.pandas import read_avro, to_avro

IS_A = pc.field("k") == "a"


def by_pandas(source):
    frame = read_avro(source)
    return partial(to_avro, frame[frame["k"] == "a"].assign(n=lambda f: f["n"]).copy())


def by_polars(source):
    from avrocore.polars import scan_avro, sink_avro  # There is no polars without the GIL.

    return partial(sink_avro, scan_avro(source).filter(k="a"))


def by_parquet(source):
    pq.write_table(arrow.read_table(source, filter=IS_A), saved := io.BytesIO())
    return partial(arrow.write_dataset, pq.read_table(saved))


def by_generator(source):
    batches = arrow.read_batches(source, filter=IS_A)
    bare = (batch.replace_schema_metadata() for batch in batches)
    schema = batches.schema.remove_metadata()
    return partial(arrow.write_dataset, pa.RecordBatchReader.from_batches(schema, bare))


def by_duckdb(source):
    relation = duckdb.from_arrow(arrow.dataset(source)).filter("k = 'a'")
    return partial(arrow.write_dataset, relation)


# Each reads the partition `k=a`, and returns a function that writes its rows.
READS = {
    "table": lambda source: partial(arrow.write_dataset, arrow.read_table(source).filter(IS_A)),
    "stream": lambda source: partial(arrow.write_dataset, arrow.read_batches(source, filter=IS_A)),
    "dataset": lambda source: partial(arrow.write_dataset, arrow.dataset(source, filter=IS_A)),
    "to_table": lambda source: partial(
        arrow.write_dataset, arrow.dataset(source).to_table(filter=IS_A)
    ),
    "polars": by_polars,
    "pandas": by_pandas,
    "parquet": by_parquet,
    "generator": by_generator,
    "duckdb": by_duckdb,
}


def backfill(lake, through="table", source="", mode="overwrite_partitions"):
    return partial(READS[through](lake.root + source), lake.root, partition_by="k", mode=mode)


@pytest.mark.parametrize("source", ["", "/", "/*/*.avro", "/k=*"])
@pytest.mark.parametrize("through", READS)
def test_rows_that_came_after_the_read_are_not_lost(lake, through, source):
    lake.write([1, 2], "ab")
    stale = backfill(lake, through, source)
    lake.write([3], "a")
    with pytest.raises(errors.ConcurrentWriteError, match="k=a have changed.*again"):
        stale()
    assert (lake.numbers(), lake.hidden_names()) == ([1, 3, 2], [])
    fresh = backfill(lake, through, source)
    lake.write([4], "b")
    fresh()
    assert lake.numbers() == [1, 3, 2, 4]


@pytest.mark.parametrize("through", READS)
def test_rows_from_another_folder_replace_whatever_is_there(lake, through):
    lake.write([1], "a", basename="x")
    Lake(lake.root + "-new").write([5], "a")
    from_elsewhere = backfill(lake, through, "-new")
    lake.write([2], "a")
    from_elsewhere()
    lake.write([1], "a", basename="x")
    assert sorted(lake.numbers()) == [1, 5]


def test_a_new_partition_is_not_lost(lake):
    lake.write([1], "a")
    stale = backfill(lake, mode="overwrite")
    lake.write([2], "b")
    with pytest.raises(errors.ConcurrentWriteError, match="k=b have changed"):
        stale()


@pytest.mark.parametrize(("read", "written"), [("/k=a", "/k=a"), ("", "/k=a"), ("/k=a", "")])
def test_a_partition_may_be_named_in_place_of_the_dataset(lake, read, written):
    def stale():
        table = arrow.read_table(lake.root + read, columns=["n"])
        table = table if written else table.append_column("k", [["a"] * len(table)])
        keys = table.column_names[1:]
        return partial(arrow.write_dataset, table, lake.root + written, keys, mode="overwrite")

    lake.write([1], "a")
    write = stale()
    lake.write([2], "a")
    with pytest.raises(errors.ConcurrentWriteError):
        write()
    stale()()
    assert lake.numbers() == [1, 2]


def test_the_folder_is_known_under_another_name(tmp_path, monkeypatch):
    (lake := Lake(tmp_path / "lake")).write([1], "a")
    (tmp_path / "link").symlink_to(lake.root)
    monkeypatch.chdir(tmp_path)
    tables = [arrow.read_table(one) for one in ("link", "./lake/../lake", ["lake/k=a", "lake"])]
    monkeypatch.chdir(lake.root)
    tables.append(arrow.read_table("*/*.avro"))
    lake.write([2], "a")
    for table in tables:
        with pytest.raises(errors.ConcurrentWriteError):
            arrow.write_dataset(table, ".", "k", mode="overwrite")


def test_a_glob_may_have_doubled_slashes(tmp_path):
    (lake := Lake(tmp_path)).write([1], "a")
    backfill(lake, source="//k=*//*")()
    assert arrow.read_table(lake.root + "//k=*//*").to_pylist() == [{"n": 1, "k": "a"}]


def test_files_that_a_glob_leaves_out_are_not_missed(lake):
    lake.write([1], "a", basename="good")
    write = backfill(lake, source="/*/good*")
    lake.write([2], "a", basename="bad")
    write()
    assert lake.numbers() == [1]


@pytest.mark.parametrize("through", ["table", "pandas"])
def test_a_backfill_can_be_run_twice(lake, through):
    lake.write([1, 2], "ab", basename="x")
    write = backfill(lake, through)
    for _ in range(2):
        write()
    assert sorted(lake.numbers()) == [1, 2]
    with pytest.raises(errors.AlreadyCompactedError):
        lake.write([1], "a", basename="x")
    lake.write([3], "a")
    with pytest.raises(errors.ConcurrentWriteError):
        write()


def test_an_append_that_polars_has_joined_with_the_folder_is_not_lost(lake):
    import polars as pl

    from avrocore.polars import scan_avro, sink_avro

    lake.write([1], "a")
    stale = [backfill(lake, through) for through in ("polars", "table", "pandas")]
    new = pl.LazyFrame({"n": [1, 2], "k": "a"}).join(scan_avro(lake.root), on="n", how="anti")
    sink_avro(new, lake.root, partition_by="k", mode="append")
    for write in stale:
        with pytest.raises(errors.ConcurrentWriteError):
            write()


@pytest.mark.parametrize("through", ["table", "pandas"])
def test_of_two_backfills_from_the_same_files_the_second_is_refused(lake, through):
    lake.write([1], "a")
    first, second = backfill(lake, through), backfill(lake, through)
    first()
    with pytest.raises(errors.ConcurrentWriteError):
        second()


def test_a_damaged_digest_is_refused(lake):
    lake.write([1])
    table = pa.table({"n": [2]}, metadata={"avrocore.listing": "[1"})
    with pytest.raises(errors.UsageError, match="damaged entry avrocore.listing"):
        arrow.write_dataset(table, lake.root, mode="overwrite")


def test_old_rows_can_be_put_back_on_purpose(lake):
    lake.write([1])
    table, frame = arrow.read_table(lake.root), read_avro(lake.root)
    frame.attrs.clear()
    lake.write([2])
    arrow.write_dataset(table.replace_schema_metadata(), lake.root, mode="overwrite")
    lake.write([3])
    to_avro(frame, lake.root, mode="overwrite")
    assert lake.numbers() == [1]


@pytest.mark.parametrize("read", [arrow.dataset, partial(arrow.read_table, n_rows=0)])
def test_new_rows_may_take_a_dataset_s_schema(lake, read):
    lake.write([1], basename="x")
    table = pa.table({"n": [3]}, read(lake.root).schema)
    lake.write([2])
    arrow.write_dataset(table, lake.root, mode="overwrite")
    assert (lake.numbers(), len(lake.names())) == ([3], 1)


def test_the_digest_stays_out_of_sight(tmp_path):
    for name in "ab":
        Lake(tmp_path / name).write([1])
    table = arrow.read_table(tmp_path / "a")
    assert table.equals(arrow.read_table(tmp_path / "a"), check_metadata=True)
    assert tmp_path.name not in str(table.schema.metadata)
    arrow.write_table(table, tmp_path / "copy.avro")
    assert "avrocore.listing" not in avrocore.reader(tmp_path / "copy.avro").metadata
    frame = pd.concat([read_avro(tmp_path / name) for name in "ab"])
    assert list(frame.attrs) == ["avro.schema"] and b"avrocore" not in pickle.dumps(frame)


@pytest.mark.parametrize("mode", ["overwrite", "overwrite_partitions"])
@pytest.mark.parametrize("through", READS)
def test_a_retry_after_a_backfill_is_refused(lake, through, mode):
    lake.write([1], "a", basename="x")
    lake.write([2], "a", basename="y")
    arrow.compact(lake.root)
    lake.write([3], "a", basename="z")
    for _ in range(2):
        backfill(lake, through, mode=mode)()
        assert len(lake.names()) == 2
    for name in "xyz":
        with pytest.raises(errors.AlreadyCompactedError, match=f"{name} have been .* backfilled"):
            lake.write([1], "a", basename=name)
    lake.write([4], "b", basename="x")
    assert lake.numbers() == lake.as_others_read() == [1, 2, 3, 4]


def test_a_retry_is_refused_after_its_rows_have_moved_to_another_partition(lake):
    lake.write([1], "a", basename="x")
    moved = arrow.read_table(lake.root).set_column(1, "k", [["b"]])
    [path] = arrow.write_dataset(moved, lake.root, "k", mode="overwrite")
    with pytest.raises(errors.AlreadyCompactedError):
        lake.write([1], "a", basename="x")
    assert "k=b" in path and arrow.read_table(lake.root).equals(moved)


@pytest.mark.parametrize("keys", [["k"], ["j"], ["k", "j"], []])
def test_no_old_folder_is_kept_that_the_new_keys_do_not_fit(lake, keys):
    lake.write([1], "a", basename="x")
    table = arrow.read_table(lake.root).set_column(1, "k", [[7]]).append_column("j", [[8]])
    arrow.write_dataset(table.select(["n", "k", "j"]), lake.root, keys, mode="overwrite")
    assert len(lake.names()) == 1
    assert arrow.read_table(lake.root).to_pylist() == [{"n": 1, "k": 7, "j": 8}]


def test_a_frame_keeps_its_index_and_dtypes_through_a_backfill(lake):
    frame = pd.DataFrame({"t": pd.to_timedelta([1], "s")}, pd.Index([5], name="id"))
    to_avro(frame, lake.root, basename="x")
    to_avro(read_avro(lake.root), lake.root, mode="overwrite")
    pd.testing.assert_frame_equal(read_avro(lake.root), frame)


@pytest.mark.parametrize("seed", range(10))
def test_each_batch_is_held_once_whatever_is_retried_or_rewritten(lake, seed, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    rng, batches, reads = random.Random(seed), [], []
    for _ in range(25):
        step = rng.choice(
            ["append", "retry", "compact", "read", "backfill"] if batches else ["append"]
        )
        try:
            if step == "append":
                keys = rng.sample("abc", rng.randint(1, 2))
                batches.append(partial(lake.write, [len(batches)] * len(keys), keys))
                batches[-1](basename=f"b{len(batches) - 1}")
            elif step == "retry":
                batches[number := rng.randrange(len(batches))](basename=f"b{number}")
            elif step == "compact":
                arrow.compact(lake.root)
            elif step == "read":
                reads.append(arrow.read_table(lake.root))
            elif reads:
                rows, mode = (
                    rng.choice(reads[-2:]),
                    rng.choice(["overwrite", "overwrite_partitions"]),
                )
                rows = rows if mode == "overwrite" else rows.filter(IS_A)
                arrow.write_dataset(rows, lake.root, "k", mode=mode)
        except (errors.AlreadyCompactedError, errors.ConcurrentWriteError):
            assert step in ("retry", "backfill")
        assert sorted(lake.numbers()) == [n for batch in batches for n in batch.args[0]]
