"""Appending to a dataset and overwriting it, whole or by partition."""

import datetime as dt
import os
import random

import pandas as pd
import pyarrow as pa
import pytest
from support.lakes import Lake, part

from avrocore import arrow, errors
from avrocore._container.header import Header
from avrocore.pandas import read_avro, to_avro


@pytest.mark.parametrize(
    ("mode", "numbers"),
    [("append", [1, 2, 3, 4]), ("overwrite", [3, 4]), ("overwrite_partitions", [1, 3, 4])],
)
def test_each_mode(lake, mode, numbers):
    lake.write([1, 2], "ab", mode)
    lake.save({"README.md": b"kept", "_SUCCESS": b""})
    paths = lake.write([3, 4], "bc", mode)
    assert lake.numbers() == lake.as_others_read() == numbers
    assert arrow.read_table(paths)["n"].to_pylist() == [3, 4]
    assert {"README.md", "_SUCCESS"} < set(lake.names()) and not lake.hidden_names()


@pytest.mark.parametrize(
    ("mode", "numbers"), [("append", [1]), ("overwrite", []), ("overwrite_partitions", [1])]
)
@pytest.mark.parametrize("keys", [[], None])
def test_no_rows(lake, mode, numbers, keys):
    lake.write([], keys, mode)
    assert lake.numbers() == []
    lake.write([1], keys if keys is None else [7], mode)
    assert len(lake.write([], keys, mode)) == (mode == "overwrite")
    assert lake.numbers() == numbers


def test_appended_rows_come_after_the_earlier_ones(lake):
    lake.save({"part-00003-of-spark.avro": part(0)})
    for start in range(1, 30, 3):
        lake.write(range(start, start + 3), max_rows_per_file=1)
    assert lake.numbers() == list(range(31))


@pytest.mark.parametrize(
    ("value", "theirs"),
    [
        ("Acme Inc.", "k=Acme Inc."),
        ("Blue Sky", "k=Blue%20Sky"),
        (1e21, "k=1.0E21"),
        (True, "k=TRUE"),
        (dt.datetime(2020, 1, 1, 10), "k=2020-01-01 10%3A00%3A00"),
    ],
)
def test_a_partition_is_known_by_its_value(lake, value, theirs):
    lake.save({f"{theirs}/a.avro": part(1), "k=__HIVE_DEFAULT_PARTITION__/a.avro": part(0)})
    lake.write([2], [value])
    assert lake.numbers(f"/{theirs}") == [1, 2]
    lake.write([3], [value], "overwrite_partitions")
    assert sorted(lake.numbers()) == [0, 3]
    lake.write([4, 5], [None, value], "overwrite_partitions")
    assert sorted(lake.numbers()) == [4, 5]


def test_every_spelling_of_a_partition_is_overwritten(lake):
    lake.save({f"k={name}/a.avro": part(n) for n, name in enumerate(["a b", "a%20b", "a%2520b"])})
    lake.write([3], ["a b"], "overwrite_partitions")
    assert sorted(lake.numbers()) == [2, 3]


@pytest.mark.parametrize("others", [0, 20])
def test_a_retried_append_replaces_its_own_files(lake, others):
    keys = ["a", "b", *map(str, range(others))]
    lake.write([0] * len(keys), keys, basename="batch-7", max_rows_per_file=1)
    for number, name in enumerate(["batch-70", "batch", "batch-7.x", "part", None], 1):
        lake.write([number], "a", basename=name)
    for attempt in (8, 9):
        paths = lake.write([attempt] * (len(keys) - 1), ["a", *keys[2:]], basename="batch-7")
    lake.write([6], "a", basename="part")
    assert all(os.path.basename(path).startswith("batch-7.") for path in paths)
    assert sorted(lake.numbers("/k=a")) == [1, 2, 3, 5, 6, 9]
    assert (lake.numbers("/k=b"), lake.numbers().count(9)) == ([0], len(keys) - 1)


@pytest.mark.parametrize(
    "options",
    [
        {"mode": "w"},
        {"mode": None},
        *({"basename": one} for one in ("", "a/b", "../a", "_a", ".a", "a\0", "x" * 151, 7)),
    ],
)
def test_bad_arguments_leave_no_folder(tmp_path, options):
    with pytest.raises(errors.UsageError, match="mode|basename"):
        arrow.write_dataset(pa.table({"n": [1]}), tmp_path / "new", **options)
    with pytest.raises(errors.UsageError, match="no one column"):
        arrow.write_dataset(pa.table({"n": [1]}), tmp_path / "new", "k")
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("mode", ["append", "overwrite", "overwrite_partitions"])
@pytest.mark.parametrize(
    ("other", "complaint"), [("_delta_log/0.json", "Delta"), ("k=1/a.parquet", "another format")]
)
def test_another_system_s_table_is_left_alone(lake, mode, other, complaint):
    lake.save(files := {other: b"PAR1", "k=1/a.avro": part(1)})
    with pytest.raises(errors.AvroError, match=complaint):
        lake.write([2], [1], mode)
    assert set(lake.names()) == set(files)


def test_no_file_is_removed_through_a_link(tmp_path):
    lake, outside = Lake(tmp_path / "lake"), Lake(tmp_path / "outside")
    lake.write([1], "a")
    outside.write([2])
    outside.write([3])
    (tmp_path / "lake/k=b").symlink_to(tmp_path / "outside")
    with pytest.raises(errors.UsageError, match="is a link"):
        lake.write([4], "b", "overwrite_partitions")
    assert (arrow.compact(lake.root), lake.numbers()) == ([], [1, 2, 3])


def test_an_overwrite_may_read_its_own_folder(lake):
    lake.write(range(100), [0, 1] * 50)
    arrow.write_dataset(arrow.read_batches(lake.root), lake.root, mode="overwrite")
    assert (sorted(lake.numbers()), len(lake.names())) == (list(range(100)), 1)


def test_an_append_reads_few_headers(lake, monkeypatch):
    lake.write(range(60), range(60))
    read, headers = Header.read, []
    monkeypatch.setattr(Header, "read", lambda *args: headers.append(1) or read(*args))
    lake.write([0], [30], basename="a")
    assert 1 <= len(headers) <= 6


def test_pandas_writes_a_folder_once_it_has_a_mode(tmp_path):
    frame = pd.DataFrame(
        {"t": pd.to_timedelta([1, 2], "s"), "k": [1, 2]}, pd.Index([5, 6], name="id")
    )
    for _ in range(2):
        to_avro(frame, tmp_path / "plain", mode="append")
        to_avro(frame, tmp_path / "keyed", partition_by="k", mode="append", basename="a")
    pd.testing.assert_frame_equal(read_avro(tmp_path / "plain"), pd.concat([frame, frame]))
    pd.testing.assert_frame_equal(read_avro(tmp_path / "keyed"), frame)
    with pytest.raises(FileExistsError):
        to_avro(frame, tmp_path / "plain", mode="error")


@pytest.mark.parametrize("seed", range(15))
def test_any_series_of_writes_gives_what_a_list_would_hold(lake, seed):
    rng, count = random.Random(seed), 0
    held, absorbed = [], set()  # Each row with its key and its base name.
    for _ in range(14):
        if held and rng.random() < 0.2:
            before = lake.numbers()
            arrow.compact(lake.root)
            assert lake.numbers() == before
            files = [(name[2], name) for name in lake.names() if "compacted" in name]
            absorbed |= {(k, name) for _, k, name in held if k in dict(files) and name}
            continue
        mode = rng.choice(["append"] * 6 + ["overwrite_partitions"] * 2 + ["overwrite"])
        name, keys = rng.choice([None, "x", "y"]), rng.choices("abc", k=rng.randint(1, 4))
        numbers = range(count, count := count + len(keys))
        if mode == "append" and absorbed & {(key, name) for key in keys}:
            with pytest.raises(errors.AlreadyCompactedError):
                lake.write(numbers, keys, mode, basename=name)
            continue
        lake.write(numbers, keys, mode, basename=name, max_rows_per_file=rng.choice([1, None]))
        if mode == "append":
            held = [row for row in held if not (name and row[1] in keys and row[2] == name)]
        else:
            held = [row for row in held if mode != "overwrite" and row[1] not in keys]
            absorbed = {one for one in absorbed if mode != "overwrite" and one[0] not in keys}
        held += [(n, key, name) for n, key in zip(numbers, keys, strict=True)]
        found = arrow.read_table(lake.root).to_pylist()
        assert sorted((row["n"], row["k"]) for row in found) == [row[:2] for row in held]


def test_a_partition_below_a_plain_folder_is_overwritten_too(lake):
    lake.save({"old/k=a/1.avro": part(1), "old/k=b/1.avro": part(2)})
    lake.write([3], "a", "overwrite_partitions")
    assert sorted(lake.numbers()) == [2, 3]


def test_a_name_that_the_disk_refuses_blocks_no_later_write(tmp_path):
    (lake := Lake(tmp_path)).write([1], "a")
    with pytest.raises(OSError, match="too long"):
        lake.write([2, 3], ["a", "x" * 300])
    assert lake.hidden_names() == []
    lake.write([4], "a")
    assert lake.numbers() == [1, 4]


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_a_file_or_a_glob_is_no_folder(lake, mode):
    lake.save({"a.avro": part(1)})
    with pytest.raises(errors.DestinationExistsError, match="is a file"):
        Lake(lake.root + "/a.avro").write([2], mode=mode)
    with pytest.raises(errors.UsageError, match="is a glob"):
        arrow.write_dataset(pa.table({"n": [2]}), lake.root + "/*.avro", mode=mode)
    assert lake.names() == ["a.avro"]
