import datetime as dt
import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.kit import MILLIS, MOMENT, dump, load, record


def test_a_parquet_column_that_the_schema_lacks_is_refused(run):
    pq.write_table(pa.table({"id": [1], "name": ["a"], "more": [2]}), "a.parquet")
    assert "'more'; pass --ignore-extra" in run("convert --schema row.avsc a.parquet -").errors
    data = run("convert --ignore-extra --schema row.avsc a.parquet -").data
    assert load(data) == [{"id": 1, "name": "a"}]


def test_the_index_of_a_frame_in_parquet(run):
    pd.DataFrame({"name": ["a", "b"]}, pd.RangeIndex(7, 9, name="id")).to_parquet("named.parquet")
    pd.DataFrame({"id": [7, 8], "name": ["a", "b"]}, [5, 3]).to_parquet("unnamed.parquet")
    for line in (
        "named.parquet",
        "--schema row.avsc named.parquet",
        "--schema row.avsc unnamed.parquet",
    ):
        assert load(run(f"convert {line} -").data) == [
            {"id": 7, "name": "a"},
            {"id": 8, "name": "b"},
        ]


def save_int96(name, **columns):
    pq.write_table(
        pa.table(columns), name, use_deprecated_int96_timestamps=True, store_schema=False
    )


@pytest.mark.parametrize("nest", [lambda value: value, lambda value: {"all": [value]}])
def test_int96_keeps_its_years_or_its_nanoseconds(run, nest):
    last = dt.datetime(9999, 12, 31)
    save_int96("far.parquet", t=[nest(last), None])
    assert load(run("convert far.parquet -").data) == [{"t": nest(last)}, {"t": None}]
    save_int96("fine.parquet", t=pa.array([1], pa.timestamp("ns")))
    assert load(run("convert fine.parquet -").data) == [{"t": 1}]
    assert "INT96" in run("convert far.parquet fine.parquet -").errors


def test_dropping_a_logical_type_must_be_asked_for(run):
    Path("long.avsc").write_text(json.dumps(record("R", t="long")))
    data = dump(record("R", t=MILLIS), [{"t": MOMENT}])
    assert "pass --raw" in run("convert --schema long.avsc - -", data).errors
    assert load(run("convert --raw --schema long.avsc - -", data).data) == load(
        data, logical_types=False
    )


def test_advice_names_only_options_that_the_command_has(run):
    Path("other.avro").write_bytes(dump(record("Other", name="int"), [{"name": 1}]))
    assert run("convert rows.avro other.avro -").errors.endswith("; pass --schema\n")
    assert run("cat --format csv rows.avro other.avro").errors.endswith("; pass --reader-schema\n")
    assert "logical_types" not in run("-", dump(MILLIS, [2**62])).errors


def test_parquet_is_not_rounded_to_fit_a_schema(run):
    Path("s.avsc").write_text(json.dumps(record("R", t=MILLIS)))
    for nanoseconds, status in [(10**6, 0), (1, 2)]:
        pq.write_table(
            pa.table({"t": pa.array([nanoseconds], pa.timestamp("ns", "UTC"))}), "a.parquet"
        )
        assert run("convert --schema s.avsc a.parquet -").status == status
