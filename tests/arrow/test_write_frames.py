"""What is particular to pandas, to time zones and to streams."""

import datetime as dt
import io
import math
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support import kit
from support.kit import DATE, LOCAL_MICROS, MICROS, array, dump, exactly, load, mapping, record

import avrocore
from avrocore import EncodeError
from avrocore.arrow import read_table, write_table

NOON = dt.datetime(2027, 6, 1, 12)
EVENT = [record("Click", url=["null", "string"]), record("Buy", amount=["null", "long"])]


def file_of(data, **options):
    write_table(data, out := io.BytesIO(), **options)
    return out.getvalue()


def cells(values, schema=None, dtype=object, **options):
    frame = pd.DataFrame({"x": pd.Series(values, dtype=dtype)})
    return [
        row["x"] for row in load(file_of(frame, schema=schema and record("R", x=schema)), **options)
    ]


@pytest.mark.parametrize(
    ("schema", "values"),
    [
        (mapping("long"), [{"a": 1}, {"b": 2}]),
        ([DATE, LOCAL_MICROS], [NOON.date(), NOON]),
        (["long", "double", "string"], [2**53 + 1, 0.5, "a"]),
        (array("double"), [[math.nan]]),
        (kit.UUID_TEXT, [uuid.UUID(int=1)]),
        ("double", [math.nan]),
    ],
)
def test_python_objects_keep_their_values(schema, values):
    assert exactly(cells(values, schema)) == exactly(values)


@pytest.mark.parametrize("dtype", [object, float, "float32", "category", pd.SparseDtype(float)])
def test_nan_is_null_only_where_the_field_allows_null(dtype):
    assert cells([math.nan, 1.0], ["null", "double"], dtype) == [None, 1.0]
    assert exactly(cells([math.nan, 1.0], "double", dtype)) == exactly([math.nan, 1.0])
    assert cells([math.nan, 1.0], None, dtype) == [None, 1.0]


def test_nan_stands_for_a_missing_part():
    assert cells([{"s": math.nan}], record("P", s=["null", "string"])) == [{"s": None}]
    assert cells([[1.0, math.nan]], array(["null", "double"])) == [[1.0, None]]


def test_no_value_passes_through_another_dtype():
    assert cells(pd.Categorical.from_codes([0, -1], [2**53 + 1]), dtype=None) == [2**53 + 1, None]
    sparse = pd.arrays.SparseArray(pd.to_datetime([NOON]))
    assert cells(sparse, LOCAL_MICROS, dtype=None) == [NOON]
    assert cells([(1, 2), None]) == [[1, 2], None]


def test_what_to_pandas_makes_of_a_table_is_written_back():
    schema = record("R", d=kit.DURATION, xs=array(["null", "double"]))
    data = dump(schema, [{"d": avrocore.Duration(1, 2, 3), "xs": [1.0, None]}])
    again = file_of(read_table(io.BytesIO(data)).to_pandas(), schema=schema)
    assert exactly(load(again)) == exactly(load(data))
    spans = [dt.timedelta(2, 3)]
    assert cells([np.array(spans, "m8[us]")], array(kit.DURATION)) == [spans]


@pytest.mark.parametrize(
    "values",
    [
        [NOON.date(), NOON],
        [NOON, kit.MOMENT],
        [2**53 + 1, 0.5],
        [1, "a"],
        [Decimal("Infinity")],
        ["\ud800"],
    ],
)
def test_a_derived_schema_changes_no_object(values):
    with pytest.raises(EncodeError, match=r"^\$\.x"):
        cells(values)


def test_a_lazy_array_is_used_once():
    frame = pd.DataFrame({"x": pd.Series([iter([1, 2])], dtype=object), "n": [2**40]})
    schema = record("R", x=array("int"), n=["int", "double"])
    assert load(file_of(frame, schema=schema)) == [{"x": [1, 2], "n": 2.0**40}]


def test_an_error_names_the_record_of_a_long_frame():
    with pytest.raises(EncodeError, match=r"\$\.x in record 40001"):
        cells(["a"] * 40_000 + [1], "string")


@pytest.mark.parametrize("schema", [None, record("R", v="long", id="long")])
@pytest.mark.parametrize("index", [pd.RangeIndex(7, 9), pd.Index([7, 8])])
def test_a_named_index_is_written(index, schema):
    frame = pd.DataFrame({"v": [1, 2]}, index.rename("id"))
    for data in (frame, pa.Table.from_pandas(frame, preserve_index=True)):
        assert load(file_of(data, schema=schema)) == [{"v": 1, "id": 7}, {"v": 2, "id": 8}]
    with pytest.raises(EncodeError, match="column 'id'; pass ignore_extra=True"):
        file_of(frame, schema=record("R", v="long"))


def test_an_unnamed_index_is_no_extra_column():
    frame, schema = pd.DataFrame({"v": [1, 2]}, [5, 3]), record("R", v="long")
    for data in (
        file_of(frame),
        file_of(frame, schema=schema),
        file_of(pa.table(frame), schema=schema),
    ):
        assert load(data) == [{"v": 1}, {"v": 2}]
    asked = record("R", v="long", __index_level_0__="long")
    assert load(file_of(frame, schema=asked))[0] == {"v": 1, "__index_level_0__": 5}


def test_an_index_beside_a_column_of_its_name():
    frame = pd.DataFrame({"id": [5, 3]}).set_index("id", drop=False)
    assert load(file_of(frame)) == [{"id": 5}, {"id": 3}]
    with pytest.raises(EncodeError, match="both named 'id'"):
        file_of(frame.assign(id=[1, 2]))


@pytest.mark.parametrize("rows", [0, 1])
def test_an_extra_column_is_refused_unless_it_is_to_be_ignored(rows):
    table, schema = pa.table({"Email": ["a"], "n": [1]})[:rows], record("R", n="long")
    with pytest.raises(EncodeError, match="column 'Email'"):
        file_of(table, schema=schema)
    assert load(file_of(table, schema=schema, ignore_extra=True)) == [{"n": 1}] * rows


@pytest.mark.parametrize("zone", ["America/New_York", "Europe/London", "Africa/Abidjan"])
@pytest.mark.parametrize("schema", [MICROS, ["null", kit.NANOS], [DATE, kit.MILLIS]])
def test_a_column_with_no_zone_is_an_instant_only_in_utc(set_zone, zone, schema):
    midnight = dt.datetime(2027, 6, 1)
    table, schema = pa.table({"x": [midnight]}), record("R", x=schema)
    set_zone("UTC")
    assert load(file_of(table, schema=schema)) == load(dump(schema, [{"x": midnight}]))
    set_zone(zone)
    with pytest.raises(EncodeError, match=r"^\$\.x.*give the column a time zone"):
        file_of(table, schema=schema)
    assert load(file_of(table, schema=record("R", x=[MICROS, LOCAL_MICROS]))) == [{"x": midnight}]
    assert cells([midnight], MICROS) == [midnight.astimezone()]  # An object is as in a row.


def test_an_unknown_zone_is_named():
    table = pa.table({"x": pa.array([0], pa.timestamp("us", "Mars/Base"))})
    with pytest.raises(EncodeError, match=r"\$\.x.*Mars/Base"):
        file_of(table, schema=record("R", x=LOCAL_MICROS))


def test_years_beyond_python_survive_the_row_encoder():
    far = pa.table({"t": pa.array([2**62], pa.timestamp("us", "UTC")), "n": [2**40]})
    data = file_of(far, schema=record("R", t=kit.MILLIS, n=["int", "double"]))
    assert load(data, logical_types=False) == [{"t": 2**62 // 1000, "n": 2.0**40}]


def test_a_stream_whose_columns_change_is_written_by_name_or_refused():
    def stream(second):
        batches = [pa.record_batch({"a": [1], "b": [2]}), pa.record_batch(second)]
        return pa.RecordBatchReader.from_batches(batches[0].schema, batches)

    assert load(file_of(stream({"b": [20], "a": [10.0]})))[1] == {"a": 10, "b": 20}
    for second in ({"a": [2.5], "b": [2]}, {"a": ["x"], "b": [2]}, {"a": [1], "c": [2]}):
        with pytest.raises(EncodeError):
            file_of(stream(second))


def test_the_rows_of_one_struct_go_to_different_records():
    table = pa.table({"x": [{"url": "u"}, {"amount": 5}]})
    got = load(file_of(table, schema=record("R", x=EVENT)), return_record_name=True)
    assert got == [{"x": ("Click", {"url": "u"})}, {"x": ("Buy", {"amount": 5})}]


def test_a_map_column_is_a_map_beside_a_record():
    table = pa.table({"x": pa.array([{"a": 1}], pa.map_(pa.string(), pa.int64()))})
    schema = record("R", x=[record("P", a="long"), mapping("long"), mapping("string")])
    assert load(file_of(table, schema=schema), return_record_name=True) == [{"x": {"a": 1}}]


def test_a_column_keeps_its_avro_type_in_a_changed_table():
    schema = record("shop.R", k="long", u=["long", "string"], e=kit.enum("E", "A"), again="E")
    data = dump(schema, [{"k": 1, "u": 2, "e": "A", "again": "A"}])
    table = read_table(io.BytesIO(data))
    for changed in (
        read_table(io.BytesIO(data), columns=["u", "again"]),
        table.select(["u", "again"]),
    ):
        file = avrocore.reader(io.BytesIO(file_of(changed.append_column("k", [["text"]]))))
        assert list(file) == [{"u": 2, "again": "A", "k": "text"}]
        assert file.writer_schema["fields"][1]["type"]["name"] == "shop.E"
    assert load(file_of(table.to_pandas(), schema=schema)) == load(data)


def test_extension_types_and_unions_give_their_values():
    flags = pa.ExtensionArray.from_storage(pa.bool8(), pa.array([2, 0], pa.int8()))
    children = [pa.array([Decimal("1.5")] * 2), pa.array([b"q"] * 2), pa.array([b"r"] * 2)]
    union = pa.UnionArray.from_sparse(pa.array([0, 1], pa.int8()), children)
    expected = [{"f": True, "u": Decimal("1.5")}, {"f": False, "u": b"q"}]
    assert exactly(load(file_of(pa.table({"f": flags, "u": union})))) == exactly(expected)


def test_hooks_see_a_column_as_they_see_rows(monkeypatch):
    table, schema = pa.table({"x": np.arange(2)}), record("R", x=kit.logical("long", "doubled"))
    assert load(file_of(table, schema=schema)) == [{"x": 0}, {"x": 1}]
    monkeypatch.setitem(avrocore.write.LOGICAL_WRITERS, "long-doubled", lambda value, _: 2 * value)
    assert load(file_of(table, schema=schema)) == [{"x": 0}, {"x": 2}]
