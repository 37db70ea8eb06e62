"""Values without logical types: their bytes, other spellings, and refusals."""

import array as stdlib_array
import collections
import enum as stdlib_enum
import types
from decimal import Decimal
from fractions import Fraction

import pytest
from support.kit import (
    array,
    decode,
    encode,
    enum,
    exactly,
    field,
    fixed,
    mapping,
    optional,
    record,
    trip,
    varint,
)

import avrocore
from avrocore import EncodeError

PERSON = record("Person", name="string", id="int", age=["null", "long"])


class Colour(stdlib_enum.StrEnum):
    RED = "red"


@pytest.mark.parametrize(
    ("schema", "value", "data"),
    [
        (PERSON, {"name": "Adam", "id": 1, "age": 18}, "08 41 64 61 6d 02 02 24"),
        (PERSON, {"name": "Adam", "id": 1, "age": None}, "08 41 64 61 6d 02 00"),
        ("null", None, ""),
        ("boolean", True, "01"),
        ("int", -(2**31), "ff ff ff ff 0f"),
        ("long", 2**63 - 1, "fe ff ff ff ff ff ff ff ff 01"),
        ("float", 1.5, "00 00 c0 3f"),
        ("double", -0.0, "00 00 00 00 00 00 00 80"),
        ("bytes", b"\0\xff", "04 00 ff"),
        ("string", "é", "04 c3 a9"),
        (fixed("F", 2), b"ab", "61 62"),
        (enum("E", "A", "B"), "B", "02"),
        (array("long"), [3, 27], "04 06 36 00"),
        (mapping("int"), {"a": 1}, "02 02 61 02 00"),
        (["string", "null"], None, "02"),
    ],
)
def test_known_bytes(schema, value, data):
    assert encode(schema, value).hex(" ") == data
    assert exactly(decode(schema, bytes.fromhex(data))) == exactly(value)


def test_a_float_field_rounds_to_32_bits():
    assert trip("float", 48.8790715) == 48.87907028198242


def test_arrays_and_maps_may_come_in_sized_runs():
    assert decode(array("int"), b"\x03\x04\x02\x04" + b"\x02\x06\x00") == [1, 2, 3]
    assert decode(mapping("int"), b"\x01\x06\x02a\x02" + b"\x02\x02b\x04\x00") == {"a": 1, "b": 2}
    assert trip(array("int"), list(range(10_000))) == list(range(10_000))


@pytest.mark.parametrize(
    ("schema", "value", "expected", "valid"),
    [
        ("long", 3.0, 3, False),
        ("long", True, 1, False),
        ("long", Decimal("4.0"), 4, False),
        ("boolean", 1, True, False),
        ("double", 3, 3.0, True),
        ("double", 2**70, float(2**70), True),
        ("double", Fraction(1, 4), 0.25, True),
        ("double", Decimal("0.1"), 0.1, False),
        ("double", "-Infinity", float("-inf"), False),
        ("float", 2**24 + 1, float(2**24), True),
        ("bytes", bytearray(b"a"), b"a", True),
        ("bytes", memoryview(b"a"), b"a", False),
        ("string", Colour.RED, "red", True),
        (array("int"), (1, 2), [1, 2], True),
        (array("int"), stdlib_array.array("i", [1]), [1], True),
        (array("int"), {1}, [1], False),
        (mapping("int"), types.MappingProxyType({"a": 1}), {"a": 1}, True),
        (record("R", a="int"), collections.ChainMap({"a": 1}), {"a": 1}, True),
        (record("R", a=optional("int")), collections.defaultdict(int), {"a": None}, True),
        (record("R", a="int", b="int"), {"b": 2, "x": 0, "a": 1}, {"a": 1, "b": 2}, True),
        (record("R", a=["int", "null"]), {}, {"a": None}, True),
        (record("R", a=field("bytes", default="\u00fe")), {}, {"a": b"\xfe"}, True),
    ],
)
def test_other_spellings_lose_nothing(schema, value, expected, valid):
    assert exactly(trip(schema, value)) == exactly(expected)
    assert avrocore.validate(value, schema, raise_errors=False) is valid


@pytest.mark.parametrize(
    ("schema", "value", "also"),
    [
        ("int", 2**31, OverflowError),
        ("long", -(2**63) - 1, OverflowError),
        pytest.param("long", 10**5000, OverflowError, id="huge"),
        ("long", Decimal("1E999999999"), OverflowError),
        ("long", 3.9, TypeError),
        ("long", float("nan"), TypeError),
        ("long", "3", TypeError),
        ("boolean", "false", TypeError),
        ("boolean", None, TypeError),
        ("boolean", 2, TypeError),
        ("null", 0, TypeError),
        ("float", 1e300, OverflowError),
        ("double", 2**53 + 1, OverflowError),
        ("double", "1.5", TypeError),
        ("string", b"a", TypeError),
        ("string", "\ud800", ValueError),
        ("bytes", "a", TypeError),
        (fixed("F", 3), b"ab", ValueError),
        (enum("E", "A"), "B", ValueError),
        (array("string"), "red", TypeError),
        (array("string"), {"a": 1}, TypeError),
        (array("int"), b"ab", TypeError),
        (mapping("int"), {1: 1}, TypeError),
        (record("R", a="int"), [1], TypeError),
        (record("R", a="int"), {}, ValueError),
        (record("R", a=field("int", default=2**40)), {}, ValueError),
    ],
)
def test_what_would_not_read_back_is_refused(schema, value, also):
    with pytest.raises(EncodeError) as caught:
        encode(schema, value)
    assert isinstance(caught.value, also)
    assert not avrocore.validate(value, schema, raise_errors=False)


def test_an_ordered_dict_keeps_its_order_as_a_map():
    entries = collections.OrderedDict(a=1, b=2)
    entries.move_to_end("a")
    assert list(trip(mapping("int"), entries)) == ["b", "a"]


def test_errors_give_the_path():
    schema = record("Order", items=array(record("Item", tags=mapping(["null", "int"]))))
    with pytest.raises(EncodeError) as caught:
        encode(schema, {"items": [{"tags": {}}, {"tags": {"k": 2**40}}]})
    assert caught.value.path == "$.items[1].tags['k']"
    with pytest.raises(avrocore.DecodeError, match=r"^\$\.items\[0\]\.tags\['k'\] at byte 5: .* 7"):
        decode(schema, b"\x02\x02\x02k" + varint(7))
