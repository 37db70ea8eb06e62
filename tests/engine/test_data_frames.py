"""Values of NumPy and pandas."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from support.kit import DATE, MICROS, MILLIS, MOMENT, NANOS, array, encode, exactly, record, trip
from support.pages import run_python

from avrocore import EncodeError

STAMP = pd.Timestamp("2021-03-04T05:06:07.891234567Z")


@pytest.mark.parametrize(
    ("schema", "value", "expected"),
    [
        ("long", np.int64(12), 12),
        ("long", np.float32(3), 3),
        ("double", np.float32(1.5), 1.5),
        ("double", np.float64(0.1), 0.1),
        ("boolean", np.True_, True),
        ("string", np.str_("a"), "a"),
        ("bytes", np.bytes_(b"a"), b"a"),
        (DATE, np.datetime64("2021-03"), dt.date(2021, 3, 1)),
        (MICROS, np.datetime64("2021-03-04T05:06:07.891234000"), MOMENT),
        (MICROS, np.datetime64(3, "10s"), dt.datetime(1970, 1, 1, 0, 0, 30, tzinfo=dt.UTC)),
        (MICROS, STAMP, MOMENT),
        (NANOS, STAMP, STAMP.value),
        (NANOS, STAMP.tz_convert("Asia/Tokyo"), STAMP.value),
        (array("double"), np.array([0.5, 2], "f4"), [0.5, 2.0]),
        (array(array("int")), np.eye(2, dtype="u1"), [[1, 0], [0, 1]]),
        (array(MICROS), np.array(["2021-03-04T05:06:07.891234"], "M8[ns]"), [MOMENT]),
        (record("R", a="long"), pd.Series({"a": 1, "columns": 2}), {"a": 1}),
        ("bytes", np.array([97], "u1"), b"a"),
        (array("long"), pd.Series([4, 5], index=[9, 8]), [4, 5]),
    ],
)
def test_values_are_converted_exactly(schema, value, expected):
    assert exactly(trip(schema, value)) == exactly(expected)
    assert exactly(trip(["null", schema], value)) == exactly(expected)


@pytest.mark.parametrize("missing", [pd.NA, pd.NaT, np.datetime64("NaT", "ns")])
@pytest.mark.parametrize("schema", ["long", "double", "string", "boolean", DATE, MICROS])
def test_a_missing_value_is_null_where_null_is_allowed(schema, missing):
    assert trip([schema, "null"], missing) is None
    with pytest.raises(EncodeError):
        encode(schema, missing)


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ("long", np.uint64(2**63)),
        ("long", np.timedelta64(1, "ns")),
        ("long", np.datetime64(1, "ns")),
        ("double", np.int64(2**53 + 1)),
        (MILLIS, np.datetime64(1, "us")),
        (DATE, np.datetime64("2021-03-04T05")),
        ("bytes", np.array([97], "i4")),
        (["null", "string"], float("nan")),
        (array("string"), pd.DataFrame({"column": [1]})),
    ],
)
def test_what_cannot_be_exact_is_refused(schema, value):
    with pytest.raises(EncodeError):
        encode(schema, value)


def test_neither_library_is_imported():
    code = "import avrocore, sys; avrocore.validate(3.0, 'long', '', False); print(*sys.modules)"
    assert not {"numpy", "pandas", "fastavro"} & set(run_python("-c", code).split())
