"""`avrocore.pandas`."""

import datetime as dt
import io
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support import kit
from support.kit import array, dump, optional, record

from avrocore import arrow
from avrocore.pandas import read_avro, to_avro

BIG = 2**62 + 1
TIMES = pd.to_datetime(["2020-01-02 03:04:05.123456789", None])
COLUMNS = [
    *(pd.Series([1, 2], dtype=name) for name in ("int8", "uint16", "int64", "uint64", "Int32")),
    *(pd.Series([BIG, None], dtype=name) for name in ("Int64", "UInt64", "int64[pyarrow]", object)),
    *(pd.Series([0.5, None], dtype=name) for name in ("float32", "float64", "Float64")),
    *(pd.Series([True, False], dtype=name) for name in ("bool", "boolean", object)),
    *(pd.Series(["a", None], dtype=name) for name in (object, "string", "string[pyarrow]")),
    pd.Series(["a", None], dtype=pd.ArrowDtype(pa.string())),
    pd.Series([1, None], dtype="int8[pyarrow]"),
    pd.Series(pd.Categorical(["a", None], ["z", "a"], ordered=True)),
    pd.Series(pd.Categorical([BIG, 1])),
    *(pd.Series(one) for one in (TIMES, TIMES.as_unit("s"), TIMES.tz_localize("Europe/Berlin"))),
    pd.Series(pd.to_timedelta([-1, None])),
    *(
        pd.Series([one, None])
        for one in (b"\xff", dt.date(2020, 1, 2), Decimal("1.5"), [BIG, None])
    ),
    pd.Series([{"a": BIG}, {"a": None}]),
]


def trip(frame, **options):
    to_avro(frame, out := io.BytesIO(), **options)
    return read_avro(io.BytesIO(out.getvalue()))


@pytest.mark.parametrize("column", COLUMNS, ids=lambda column: str(column.dtype))
def test_pandas_gets_its_frame_back(column):
    for frame in (column.to_frame("a"), column.to_frame("a")[:0]):
        pd.testing.assert_frame_equal(trip(frame), frame, check_exact=True)


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(7, 9, name="i"),
        TIMES.tz_localize("UTC").rename("i"),
        pd.to_timedelta([1, 2]).rename("i"),
        pd.MultiIndex.from_tuples([("x", 1), ("y", 2)], names=["i", "j"]),
        pd.Index([1, 2], name="a"),
    ],
)
def test_a_named_index_comes_back(index):
    frame = pd.DataFrame({"a": [1, 2]}, index)
    pd.testing.assert_frame_equal(trip(frame), frame)


def test_a_partitioned_frame(tmp_path):
    frame = pd.DataFrame({"a": np.int8([1, 2]), "k": ["01", "1"], "j": ["1", "2"]})
    frame = frame.assign(b=[True, False], f=[0.5, 1.0], d=dt.date(2020, 1, 2), t=TIMES[0])
    to_avro(frame, tmp_path, partition_by=list("kjbfdt"))
    pd.testing.assert_frame_equal(read_avro(tmp_path), frame)


def test_files_of_somewhat_different_frames(tmp_path):
    for name, unit in [("a", "s"), ("b", "ns")]:
        span = pd.to_timedelta(["1s"]).as_unit(unit)
        frame = pd.DataFrame({"span": span, "c": pd.Categorical([name]), name: 1})
        to_avro(frame.rename_axis("i"), tmp_path / f"{name}.avro")
    frame = read_avro(tmp_path)
    assert (frame.index.name, frame["c"].dtype) == ("i", "category")
    assert frame["span"].tolist() == [pd.Timedelta("1s")] * 2


def test_another_writer_s_longs_stay_exact():
    schema = record("R", n=optional("long"), all=array(["null", "long"]), m=kit.mapping("long"))
    rows = [{"n": n, "all": [BIG, None], "m": {"k": BIG}} for n in (BIG, None)]
    frame = read_avro(io.BytesIO(dump(schema, rows)))
    assert (frame["n"].dtype, frame.to_dict("records")) == ("Int64", rows)
    assert trip(frame, schema=schema).to_dict("records") == rows


@pytest.mark.parametrize("column", [pd.Series([1], dtype="int8"), pd.Series([1], dtype="category")])
def test_a_dtype_that_the_data_has_outgrown_is_ignored(column):
    to_avro(column.to_frame("a"), out := io.BytesIO())
    table = arrow.read_table(io.BytesIO(out.getvalue())).set_column(0, "a", pa.array([300]))
    arrow.write_table(table, out := io.BytesIO())
    assert read_avro(io.BytesIO(out.getvalue()))["a"].tolist() == [300]
