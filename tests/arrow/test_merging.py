"""Versions that no one schema covers."""

import datetime as dt
import io
import tempfile
import uuid
from decimal import Decimal
from pathlib import Path

import pytest
from support import kit
from support.debezium import marked
from support.kit import array, decimal, dump, enum, field, fixed, load, mapping, optional, record
from support.lakes import Lake

from avrocore import arrow, errors
from avrocore.cli.main import main


def merged(*versions, **options):
    """The rows of one file for each schema and value, which must not depend on their order."""

    def read(order):
        streams = [io.BytesIO(dump(schema, [value])) for schema, value in order]
        return arrow.read_table(streams, **options)

    table = read(versions)
    assert read(versions[::-1]).to_pylist() == table.to_pylist()[::-1]
    arrow.write_table(table, out := io.BytesIO())
    assert arrow.read_table(io.BytesIO(out.getvalue()), **options).to_pylist() == table.to_pylist()
    return table.to_pylist(maps_as_pydicts="strict")


def converted(*versions):
    """The same, as the command stores them."""
    with tempfile.TemporaryDirectory() as folder:
        files = {f"{n}.avro": dump(schema, [value]) for n, (schema, value) in enumerate(versions)}
        main(["avrocore", "convert", Lake(f"{folder}/in").save(files), f"{folder}/all.avro"])
        return load(Path(folder, "all.avro").read_bytes())


def spark_decimal(size, precision, scale):
    return fixed("fixed", size, logicalType="decimal", precision=precision, scale=scale)


SECOND = dt.datetime(1970, 1, 1, 0, 0, 1, tzinfo=dt.UTC)
WIDENED = [
    ("int", 2**31 - 1, "long", 2**62),
    ("int", 2**31 - 1, "float", 0.5),
    ("null", None, "string", "a"),
    (optional("int"), None, "long", 2**62),
    (kit.MILLIS, SECOND, kit.MICROS, SECOND.replace(microsecond=1)),
    (decimal(3, 2), Decimal("1.25"), decimal(4, 1), Decimal("-100.5")),
    (spark_decimal(2, 4, 2), Decimal("-1.25"), spark_decimal(5, 10, 2), Decimal("12345678.9")),
    (optional(spark_decimal(2, 4, 2)), Decimal("-1.25"), decimal(5, 0), Decimal(99999)),
    (enum("E", "A"), "A", enum("other.F", "B"), "B"),
    (fixed("F", 1), b"a", fixed("G", 1), b"b"),
    (array("int"), [1], array(["null", "long"]), [None]),
    (mapping("float"), {"k": 0.5}, mapping("int"), {"k": 1}),
    (record("A", x="int"), {"x": 1}, optional(record("b.B", x="long")), {"x": 2}),
]


@pytest.mark.parametrize(("old", "one", "new", "other"), WIDENED)
def test_types_widen_and_absent_fields_are_null(old, one, new, other):
    versions = [
        (record("R", v=old, a="int"), {"v": one, "a": 1}),
        (record("topLevelRecord", b="string", v=new), {"v": other, "b": "x"}),
    ]
    expected = [{"v": one, "a": 1, "b": None}, {"v": other, "a": None, "b": "x"}]
    assert merged(*versions) == expected
    assert converted(*versions) == expected


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("long", "string"),
        ("long", "double"),
        ("long", kit.MILLIS),
        (kit.MICROS, kit.LOCAL_MICROS),
        (fixed("F", 1), fixed("F", 2)),
        (array("int"), record("S", x="int")),
    ],
)
def test_a_conflict_names_both_files_and_the_field(tmp_path, old, new):
    files = {
        f"{name}.avro": dump(record("R", n="int", o=record("O", v=type, w="int")), [])
        for name, type in [("one", old), ("two", new)]
    }
    root = Lake(tmp_path).save(files)
    with pytest.raises(errors.SchemaResolutionError, match=r"\$.o.v is .*one.avro but .*two.avro"):
        arrow.read_table(root)
    assert arrow.read_table(root, columns=["n", "o.w"]).column_names == ["n", "o"]


def test_a_type_that_is_used_twice_may_be_merged_in_two_ways():
    old = record("R", a=record("S", x="int"), b="S")
    new = record("R", a=record("S", y="int"), b=record("T", z="int"))
    rows = merged((old, {"a": {"x": 1}, "b": {"x": 2}}), (new, {"a": {"y": 3}, "b": {"z": 4}}))
    assert rows == [
        {"a": {"x": 1, "y": None}, "b": {"x": 2, "z": None}},
        {"a": {"x": None, "y": 3}, "b": {"x": None, "z": 4}},
    ]


def test_unions_gain_each_other_s_branches():
    rows = merged(
        (record("R", v=["int", "string"]), {"v": "a"}),
        (record("R", v=["int", "boolean"]), {"v": 1}),
    )
    assert [{k: v for k, v in row["v"].items() if v} for row in rows] == [
        {"string": "a"},
        {"int": 1},
    ]


def test_a_renamed_field_is_one_column():
    old, new = record("R", a="int", gone="int"), record("R", b=field("int", aliases=["a"]))
    assert merged((old, {"a": 1, "gone": 2}), (new, {"b": 3})) == [
        {"b": 1, "gone": 2},
        {"b": 3, "gone": None},
    ]


def test_recursive_versions_merge():
    versions = [record("L", next=["null", "L"], **{name: "int"}) for name in "ab"]
    first, last = {"a": 1, "next": {"a": 2, "next": None}}, {"b": 3, "next": None}
    assert converted(*zip(versions, (first, last), strict=True)) == [
        {"a": 1, "b": None, "next": {"a": 2, "b": None, "next": None}},
        {"a": None, "b": 3, "next": None},
    ]


def test_marked_numbers_never_share_a_column_in_two_units():
    def version(type, value):
        return record("R", at=type), {"at": value}

    both = version(marked("long", "Timestamp"), 1), version(marked("long", "MicroTimestamp"), 1)
    assert merged(*both, version("long", 7)) == [{"at": 1000}, {"at": 1}, {"at": 7}]
    with pytest.raises(errors.SchemaResolutionError, match="no type holds both"):
        merged(*both, version("long", 7), logical_types="vendor")


def test_the_bytes_of_fixed_decimals_are_not_misread():
    versions = [
        (record("R", v=spark_decimal(size, 2 * size, 0)), {"v": Decimal(1)}) for size in (2, 3)
    ]
    with pytest.raises(errors.SchemaResolutionError, match="bytes"):
        merged(*versions, logical_types=False)


@pytest.mark.parametrize("columns", [None, ["n"]])
def test_a_default_counts_whichever_columns_are_read(columns):
    versions = [
        (record("R", z="int"), {"z": 1}),
        (record("R", n=field("int", default=7)), {"n": 3}),
    ]
    assert [row["n"] for row in merged(*versions, columns=columns)] == [7, 3]
