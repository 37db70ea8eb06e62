"""Which branch a writer chooses."""

import datetime as dt
import enum as python_enum
import itertools
import uuid
from decimal import Decimal

import pytest
from support.kit import (
    BIG_DECIMAL,
    DATE,
    LOCAL_MICROS,
    MICROS,
    MILLIS,
    MOMENT,
    NANOS,
    UUID_FIXED,
    UUID_TEXT,
    array,
    decimal,
    encode,
    enum,
    field,
    fixed,
    logical,
    mapping,
    optional,
    record,
    trip,
)

from avrocore import EncodeError
from avrocore.write import LOGICAL_WRITERS

OPENED = record("Opened", door="int", note=["null", "string"])
CLOSED = record("Closed", door="int")


@pytest.mark.parametrize(
    ("union", "value", "index"),
    [
        (["float", "double"], 0.5, 1),
        (["float", "string", "double"], 3, 2),
        (["int", "boolean"], True, 1),
        (["int", "long"], 2**31, 1),
        (["double", "long"], 1, 1),
        (["double", "long"], 2**53 + 1, 1),
        (["long", "double"], 3.0, 1),
        (["null", "long"], 3.0, 1),
        ([enum("E", "A"), "string"], "A", 0),
        ([enum("E", "A"), "string"], "B", 1),
        ([fixed("F", 2), "bytes"], b"abc", 1),
        ([DATE, MICROS], MOMENT, 1),
        ([DATE, MICROS], dt.datetime(2020, 1, 1, tzinfo=dt.UTC), 1),
        ([MILLIS, MICROS], MOMENT, 1),
        ([DATE, "string"], "unknown", 1),
        ([DATE, "string"], "2020-01-01", 1),
        ([DATE, "long"], 5, 1),
        (
            [decimal(4, 2), fixed("W", 16, logicalType="decimal", precision=30, scale=8)],
            Decimal("1.234"),
            1,
        ),
        ([OPENED, CLOSED], {"door": 4}, 1),
        ([CLOSED, OPENED], {"door": 4, "note": None}, 1),
        ([OPENED, CLOSED], {"door": 4, "-type": "Opened"}, 0),
        ([OPENED, CLOSED], ("Opened", {"door": 4}), 0),
        ([CLOSED, record("Twin", door="int")], {"door": 4}, 0),
        ([CLOSED, mapping("int")], {"door": 4, "gate": 5}, 1),
        (
            [record("Bus", seats=optional("int")), record("Van", load=optional("int"))],
            {"load": 8},
            1,
        ),
        (
            [record("A", at=record("P", x="int")), record("B", at=record("Q", x="int", z="int"))],
            {"at": {"x": 1, "z": 2}},
            1,
        ),
        ([record("A", x="float"), record("B", x="double")], {"x": 0.1}, 1),
        (["int", "long"], ("long", 1), 1),
        ([UUID_FIXED, UUID_TEXT], uuid.UUID(int=1), 1),
        ([BIG_DECIMAL, decimal(4, 2)], Decimal("1.5"), 1),
        ([NANOS, MICROS], MOMENT, 1),
        ([LOCAL_MICROS, MICROS], MOMENT, 1),
        ([MICROS, LOCAL_MICROS], MOMENT.replace(tzinfo=None), 1),
    ],
)
def test_the_branch_that_loses_nothing_wins(union, value, index):
    assert encode(union, value)[0] == 2 * index


def test_a_generator_survives_being_tried_twice():
    union = [record("A", xs=array("int"), n="string"), record("B", xs=array("int"), n="int")]
    assert trip(union, {"xs": (x for x in (1, 2)), "n": 1}) == {"xs": [1, 2], "n": 1}


def nested(depth, leaf):
    value = None
    for _ in range(depth):
        value = {"next": value, "tag": leaf}
    return value


# Each level is tried as both records before its tag tells them apart: 2**depth without the memo.
TWINS = record(
    "A",
    next=[
        "null",
        "A",
        record("B", next=["null", "A", "B"], tag="string", spare=field("int", default=0)),
    ],
    tag=["int", "string"],
    one=field("int", default=1),
    two=field("int", default=2),
)


def test_choosing_does_not_multiply_with_nesting():
    got = trip(TWINS, nested(60, "x"))["next"]
    for _ in range(59):
        assert (got["tag"], got["spare"]) == ("x", 0)
        got = got["next"]
    assert got is None


def test_refusing_does_not_multiply_with_nesting():
    value = innermost = nested(60, "x")
    while innermost["next"]:
        innermost = innermost["next"]
    innermost["tag"] = b"bad"
    with pytest.raises(EncodeError, match="on field tag"):
        encode(TWINS, value)


@pytest.mark.parametrize(
    ("union", "value", "message"),
    [
        (["null", "int"], "26", r"must be \[null, int\], got str '26'"),
        ([OPENED, CLOSED], {"door": "x", "note": None}, r"\$\.door: must be int"),
        (["null", CLOSED], {"door": 1, "-type": "Opened"}, '"-type" is'),
        (["null", array("int")], (1, 2), "disable_tuple_notation"),
        ([], None, r"must be \[\]"),
    ],
)
def test_a_refusal_points_at_the_culprit(union, value, message):
    with pytest.raises(EncodeError, match=message):
        encode(union, value)


def test_hooked_branches_are_chosen_like_others(monkeypatch):
    monkeypatch.setitem(LOGICAL_WRITERS, "record-event", lambda value, _: value)
    monkeypatch.setitem(LOGICAL_WRITERS, "string-spelled", lambda value, _: str(value))
    events = [record(name, door="int") | {"logicalType": "event"} for name in ("Opened", "Closed")]
    assert encode(events, {"door": 1, "-type": "Closed"})[0] == 2
    assert trip([logical("string", "spelled"), "null"], None) == "None"
    assert trip(["null", logical("string", "spelled")], None) is None


def test_the_items_of_a_lazy_array_are_taken_as_they_come():
    def reusing(row):
        for row["door"] in range(3):
            yield row

    groups = (group for _, group in itertools.groupby([1, 1, 2]))
    assert trip(["null", array(array("int"))], groups) == [[1, 1], [2]]
    assert trip(array(CLOSED), reusing({})) == [{"door": door} for door in range(3)]


@pytest.mark.parametrize(
    ("union", "default", "expected"),
    [
        (["float", "long"], 123456789, 123456789),
        (["float", "double"], 0.1, 0.1),
        (["bytes", "string"], "a", b"a"),
        ([DATE, "long"], 1, dt.date(1970, 1, 2)),
        ([decimal(2, 0), "string"], "zz", "zz"),
        ([CLOSED, OPENED], {"door": 4, "note": "n"}, {"door": 4, "note": "n"}),
    ],
)
def test_a_default_takes_the_branch_that_loses_least(union, default, expected):
    schema = record("R", x=field(union, default=default))
    assert trip(schema, {}) == trip(record("R"), {}, schema) == {"x": expected}


def test_a_dropped_value_is_worse_than_a_dropped_none():
    union = [record("Click", url=optional("string")), record("Buy", amount=optional("long"))]
    assert trip(union, {"url": None, "amount": 5}) == {"amount": 5}


def test_a_member_of_an_enum_is_never_taken_for_something_else():
    level = python_enum.IntEnum("Level", {"A": 1})
    assert trip(["null", enum("Grade", "A"), "long"], level.A) == 1
    assert (
        trip(["null", enum("Level", "A"), "long"], level.A)
        == trip(enum("Grade", "A"), level.A)
        == "A"
    )
    colour = python_enum.Enum("Colour", {"RED": "GREEN", "GREEN": "x y"})
    both = enum("Colour", "RED", "GREEN")
    assert [trip(both, member) for member in colour] == ["RED", "GREEN"]
    assert trip(both, "GREEN", type=colour) is colour.GREEN
    with pytest.raises(EncodeError):
        encode(enum("Colour", "GREEN"), colour.RED)
