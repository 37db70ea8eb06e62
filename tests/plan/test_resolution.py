import datetime as dt
from decimal import Decimal

import pytest
from support.kit import (
    DATE,
    LOCAL_MICROS,
    MICROS,
    MILLIS,
    MOMENT,
    NANOS,
    array,
    decimal,
    decode,
    dump,
    encode,
    enum,
    exactly,
    field,
    fixed,
    load,
    mapping,
    optional,
    record,
    trip,
)

from avrocore import DecodeError, SchemaResolutionError

PART = record("Part", n="int")


@pytest.mark.parametrize(
    ("writer", "value", "reader", "expected"),
    [
        ("int", 3, "long", 3),
        (array("int"), [1], [array("string"), array("long")], [1]),
        ("int", 2**24 + 1, "float", float(2**24)),
        ("long", 2**24 + 1, "double", float(2**24 + 1)),
        ("float", 1.5, "double", 1.5),
        ("string", "é", "bytes", b"\xc3\xa9"),
        ("bytes", b"\xc3\xa9", "string", "é"),
        (array("int"), [1], array("double"), [1.0]),
        (enum("E", "A", "B"), "B", enum("E", "B", "C"), "B"),
        (enum("E", "A", "B"), "A", enum("E", "B", "C", default="C"), "C"),
        (["null", "int"], 1, "long", 1),
        ("int", 1, ["null", "double"], 1.0),
        (["double", "long"], 2**53 + 1, ["float", "long"], 2**53 + 1),
        (record("a.R", n="int"), {"n": 1}, record("b.R", n="int"), {"n": 1}),
        (
            record("b.E", n="int"),
            {"n": 1},
            [record("a.E", x=optional("int")), record("b.E", n="int")],
            {"n": 1},
        ),
        (
            record("a.R", n="int"),
            {"n": 1},
            record("b.S", m=field("int", aliases=["n"])) | {"aliases": ["a.R"]},
            {"m": 1},
        ),
        (
            record("R", a="int", b="int"),
            {"a": 1, "b": 2},
            record("R", b=field("int", aliases=["a"])),
            {"b": 2},
        ),
        (
            record("R", a=mapping(array(PART)), b="int"),
            {"a": {"k": [{"n": 1}]}, "b": 2},
            record("R", b="int"),
            {"b": 2},
        ),
        (
            record("K", a=PART, b="Part"),
            {"a": {"n": 1}, "b": {"n": 2}},
            record("K", b=["null", PART], a="Part"),
            {"a": {"n": 1}, "b": {"n": 2}},
        ),
        (
            record("L", n="int", next=["null", "L"]),
            {"n": 1, "next": {"n": 2}},
            record("L", next=["L", "null"], n="double"),
            {"n": 1.0, "next": {"n": 2.0, "next": None}},
        ),
        (decimal(5, 2), Decimal("1.25"), decimal(9, 4), Decimal("1.25")),
        (MICROS, MOMENT, MILLIS, MOMENT),
        (MICROS, MOMENT, "long", MOMENT),
        ("int", 1, MILLIS, dt.datetime(1970, 1, 1, 0, 0, 0, 1000, dt.UTC)),
        ("int", 1, [MILLIS, "long"], 1),
        (NANOS, 1000, ["long", MICROS], dt.datetime(1970, 1, 1, 0, 0, 0, 1, dt.UTC)),
        (NANOS, 1000, MICROS, dt.datetime(1970, 1, 1, 0, 0, 0, 1, dt.UTC)),
    ],
)
def test_data_is_resolved(writer, value, reader, expected):
    assert exactly(trip(writer, value, reader)) == exactly(expected)


def test_a_field_inserted_in_the_middle():
    old = record("Person", name="string", id="int", age=["null", "long"])
    new = record("Person", name="string", id="int", weight=optional("long"), age=["null", "long"])
    got = decode(old, bytes.fromhex("08 41 64 61 6d 02 02 24"), new)
    assert got == {"name": "Adam", "id": 1, "age": 18, "weight": None}


@pytest.mark.parametrize(
    ("schema", "default", "expected"),
    [
        ("bytes", "\u00fe", b"\xfe"),
        ("double", 3, 3.0),
        ("double", "1.5", 1.5),
        (record("P", a=["int", "null"]), {}, {"a": None}),
        ("float", 0.1, 0.10000000149011612),
        ("double", "NaN", float("nan")),
        (["double", "null"], None, None),
        (["int", "long"], 2**40, 2**40),
        ([enum("E", "A"), "string"], "B", "B"),
        (DATE, 1, dt.date(1970, 1, 2)),
        (decimal(6, 2), "\u0019", Decimal("0.25")),
        (
            record("P", a="int", b=field(array("bytes"), default=["x"])),
            {"a": 1},
            {"a": 1, "b": [b"x"]},
        ),
    ],
)
def test_a_default_is_like_a_stored_value(schema, default, expected):
    new = record("R", extra=field(schema, default=default))
    assert exactly(decode(record("R"), b"", new)["extra"]) == exactly(expected)
    assert exactly(trip(new, {})["extra"]) == exactly(expected)


def test_each_record_gets_its_own_default():
    data = dump(record("Node", id="long"), [{"id": 1}, {"id": 2}])
    with pytest.raises(SchemaResolutionError, match=r"^No default value for field tags in Node"):
        load(data, record("Node", id="long", tags=mapping("string")))
    first, second = load(data, record("Node", id="long", tags=field(mapping("string"), default={})))
    assert first["tags"] == second["tags"] == {}
    assert first["tags"] is not second["tags"]


@pytest.mark.parametrize(
    ("writer", "value", "reader", "message"),
    [
        ("long", 1, "int", "long cannot be read as int"),
        (["null", "int"], None, "int", "null cannot be read as int"),
        ("int", 1, ["null", "string"], "matches no branch"),
        (enum("E", "A"), "A", record("E"), "cannot be read as"),
        (enum("E", "A", "B"), "B", enum("E", "A"), "B not found"),
        (fixed("F", 1), b"a", fixed("F", 2), "another size"),
        (record("A"), {}, record("B"), "is named B"),
        (
            record("R"),
            {},
            record("R", e=field(enum("E", "A"), default="Z")),
            "'Z' of field e is invalid",
        ),
        (record("R"), {}, record("R", d=field(decimal(4, 2), default="0.00")), "precision 4"),
        (NANOS, 1, LOCAL_MICROS, "would be another value"),
        ("string", "A", decimal(4, 2), "would be another value"),
        (record("R"), {}, record("R", r=field("R", default={})), "contains itself"),
    ],
)
def test_a_mismatch_fails_when_data_reaches_it(writer, value, reader, message):
    with pytest.raises(SchemaResolutionError, match=message):
        trip(writer, value, reader)
    assert trip(array(writer), [], array(reader)) == []


def test_bare_numbers_come_in_the_unit_of_the_reader_or_not_at_all():
    assert trip(MILLIS, 5, MICROS, logical_types=False) == 5000
    assert trip(decimal(5, 1), Decimal("1.2"), decimal(5, 2), logical_types=False) == bytes([120])
    with pytest.raises(DecodeError, match="no exact timestamp-micros"):
        decode(NANOS, encode(NANOS, 1001), MICROS)


def test_a_dropped_array_is_skipped_by_its_byte_size():
    writer = record("R", xs=array("boolean"), n="int")
    assert decode(writer, b"\x03\x04\x09\x09\x00" + b"\x02", record("R", n="int")) == {"n": 1}
