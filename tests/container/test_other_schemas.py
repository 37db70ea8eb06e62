"""Data that lands under another schema than the caller's is converted exactly, or refused."""

import datetime as dt
import io
import json
from decimal import Decimal
from pathlib import Path

import pytest
from support import kit
from support.command import command
from support.kit import (
    DATE,
    MICROS,
    MILLIS,
    MOMENT,
    array,
    block,
    decimal,
    dump,
    enum,
    exactly,
    field,
    header,
    load,
    optional,
    record,
    sized,
)

import avrocore
from avrocore.kafka import Context, Deserializer, Frame, RegisteredSchema, Serializer

NAMES = {"return_record_name": True}
SECOND = dt.datetime(1970, 1, 1, 0, 0, 1, tzinfo=dt.UTC)
PAID, REFUNDED = record("Paid", id="long"), record("Refunded", id="long")


def appended(given, stored, value, **options):
    stream = io.BytesIO(dump(stored, []))
    stream.seek(0, io.SEEK_END)
    avrocore.writer(stream, given, [value], **options)
    return load(stream.getvalue(), **NAMES)[0]


class Latest:
    def __init__(self, schema):
        self.schema = RegisteredSchema(0, json.dumps(schema))

    def register(self, subject, schema, *, create):
        return self.schema

    def look_up(self, schema_id):
        return self.schema

    def frame(self, schema_id, field):
        return Frame(b"")

    def unframe(self, message, ctx):
        return 0, message, 0


def produced(given, stored, value):
    message = Serializer(Latest(stored), given, use_latest=True)(value, Context("t"))
    return Deserializer(Latest(stored), **NAMES)(message)


def copied(given, stored, value):
    with avrocore.Writer(out := io.BytesIO(), stored) as writer:
        writer.write_block(next(avrocore.block_reader(io.BytesIO(dump(given, [value])))))
    return load(out.getvalue(), **NAMES)[0]


def in_record(path, given, stored, value):
    return path(record("R", x=given), record("R", x=stored), {"x": value})["x"]


@pytest.mark.parametrize("path", [appended, produced, copied])
@pytest.mark.parametrize(
    ("given", "stored", "value", "expected"),
    [
        (MILLIS, MICROS, 1000, SECOND),
        (MICROS, MILLIS, SECOND, SECOND),
        (array(["null", MILLIS]), array([MICROS, "null"]), [None, 1000], [None, SECOND]),
        (MILLIS, ["long", MICROS], SECOND, SECOND),
        ("long", MILLIS, 1000, SECOND),
        (decimal(5, 1), decimal(9, 2), b"\x0f", Decimal("1.50")),
        (decimal(9, 2), decimal(3, 2), Decimal("1.5"), Decimal("1.50")),
        ("int", "float", 2**24, float(2**24)),
        ("float", "double", 0.1, 0.10000000149011612),
        (["double", kit.TIME_MILLIS], ["double", kit.TIME_MICROS], dt.time(1), dt.time(1)),
        (enum("E", "A", "B"), enum("E", "B", "C"), "B", "B"),
        (REFUNDED, [PAID, REFUNDED], {"id": 1}, ("Refunded", {"id": 1})),
        ([REFUNDED, PAID], [PAID, REFUNDED], {"id": 1}, ("Refunded", {"id": 1})),
        (
            record("P", c=field("string", default="EUR")),
            record("P", c=field("string", default="USD")),
            {},
            {"c": "EUR"},
        ),
        (record("P", t=field(MILLIS, default=1000)), record("P", t=MICROS), {}, {"t": SECOND}),
        (
            record("P", a=["null", "int"]),
            record("P", a=field(["int", "null"], default=5)),
            {},
            {"a": None},
        ),
        (
            record("P", a="int"),
            record("P", b=field("int", aliases=["a"]), c=optional("int")),
            {"a": 1},
            {"b": 1, "c": None},
        ),
    ],
)
def test_the_callers_schema_says_what_a_value_means(path, given, stored, value, expected):
    assert exactly(in_record(path, given, stored, value)) == exactly(expected)


@pytest.mark.parametrize("path", [appended, produced, copied])
@pytest.mark.parametrize(
    ("given", "stored", "value"),
    [
        (MICROS, MILLIS, MOMENT),
        (MICROS, kit.NANOS, 2**62),
        (MICROS, kit.LOCAL_MICROS, MOMENT),
        (DATE, MILLIS, 1),
        (MILLIS, "long", SECOND),
        (MILLIS, ["null", "double"], SECOND),
        (decimal(9, 2), decimal(3, 2), Decimal("1234.65")),
        (decimal(9, 2), decimal(9, 1), Decimal("0.65")),
        ("bytes", decimal(2, 0), b"\x7f"),
        ("string", kit.UUID_TEXT, "nope"),
        ("bytes", "string", b"\xff"),
        (kit.BIG_DECIMAL, "string", Decimal("1.25")),
        (kit.NANOS, "long", MOMENT),
        (decimal(4, 2), decimal(12, 4), (10_000).to_bytes(2)),
        (DATE, MICROS, 2**40),
        (kit.logical("long", "cents"), kit.logical("long", "mills"), 100),
        ("int", "float", 2**24 + 1),
        ("long", ["null", "double"], 2**53 + 1),
        ("double", "float", 0.1),
        (enum("E", "A", "B"), enum("E", "A", default="A"), "B"),
        ([PAID, REFUNDED], [PAID], ("Refunded", {"id": 1})),
        (
            record("x.A", p="long", q="long"),
            [record("y.A", p="long"), record("y.B", p="long", q="long")],
            {"p": 1, "q": 2},
        ),
        (record("P", t=field(MICROS, default=1)), record("P", t=field(MILLIS, default=0)), {}),
    ],
)
def test_what_would_change_is_refused(path, given, stored, value):
    with pytest.raises(avrocore.AvroError):
        in_record(path, given, stored, value)


@pytest.mark.parametrize("path", [appended, produced])
@pytest.mark.parametrize(
    ("given", "stored", "value"),
    [
        ("int", "string", "text"),
        ("int", "long", 2**40),
        ("long", "int", 5),
        ("double", "float", 0.5),
        (MILLIS, "long", 5),
        (kit.TIME_MICROS, kit.TIME_MILLIS, dt.time(1)),
        ("string", enum("E", "A"), "A"),
        (enum("E", "A"), enum("E", "A", "B"), "B"),
        ("int", ["int", "null"], None),
        (record("P"), record("P", more="int"), {"more": 1}),
    ],
)
def test_a_value_that_the_stored_schema_takes_as_it_is_is_written(path, given, stored, value):
    assert exactly(in_record(path, given, stored, value)) == exactly(value)


def test_one_value_that_only_the_file_takes_changes_the_meaning_of_no_other():
    given, stored = (
        record("A", t=MILLIS, n="int", d="int"),
        record("B", t=MICROS, n="string", d=field("int", default=4)),
    )
    assert appended(given, stored, {"t": 1000, "n": "x"}, validator=True) == {
        "t": SECOND,
        "n": "x",
        "d": 4,
    }


@pytest.mark.parametrize("path", [appended, produced])
def test_a_renamed_field_takes_either_key_and_a_default_converts_like_a_value(path):
    given, stored = (
        record("R", old=field("long", default=1)),
        record("R", new=field("int", aliases=["old"], default=0)),
    )
    assert [path(given, stored, row)["new"] for row in ({"old": 4}, {"new": 5}, {})] == [4, 5, 1]


def test_a_recursive_top_record_may_have_another_name():
    other = record("Chain", next=["null", "Chain"])
    assert appended(other, kit.LINKED, {"next": {}}) == {"next": ("Link", {"next": None})}


def test_a_refused_block_adds_nothing():
    rows = [MOMENT.replace(microsecond=0), MOMENT]
    with avrocore.Writer(out := io.BytesIO(), MILLIS) as writer:
        with pytest.raises(avrocore.AvroError, match="record 2"):
            writer.write_block(next(avrocore.block_reader(io.BytesIO(dump(MICROS, rows)))))
        writer.write(SECOND)
    assert load(out.getvalue()) == [SECOND]


BAD_DEFAULT = record("Tag", text=field("string", default=None))


@pytest.mark.parametrize(
    ("schema", "data", "value"),
    [
        (BAD_DEFAULT, sized(b"hi"), {"text": "hi"}),
        (["null", BAD_DEFAULT], b"\x02" + sized(b"hi"), {"text": "hi"}),
        (array(enum("E", "not a name", default="?")), b"\x02\0\0", ["not a name"]),
    ],
)
def test_a_file_with_a_faulty_schema_is_copied_under_it(schema, data, value):
    source = avrocore.reader(io.BytesIO(header(schema) + block(1, data)))
    assert source.writer_schema == schema
    assert load(dump(source.writer_schema, source)) == [value]
    with pytest.raises(avrocore.SchemaParseException):
        dump(schema, [value])


def test_a_stored_bad_default_is_an_error_only_when_needed(in_scratch_folder):
    Path("a.avro").write_bytes(header(BAD_DEFAULT) + block(1, sized(b"hi")))
    with avrocore.Writer("a.avro", BAD_DEFAULT, append=True) as writer:
        writer.write({"text": "ho"})
        with pytest.raises(avrocore.EncodeError, match="default None of field text is invalid"):
            writer.write({})
    assert produced(BAD_DEFAULT, BAD_DEFAULT, {"text": "ho"}) == {"text": "ho"}
    Path("old.avsc").write_text(json.dumps(BAD_DEFAULT))
    Path("new.avsc").write_text(json.dumps(record("Tag", text=optional("string"))))
    assert command("compat", "new.avsc", "old.avsc") == (b"compatible\n", None)
    assert command("convert", "a.avro", "a.parquet")[1] is None
    assert load(command("convert", "a.parquet", "-")[0]) == [{"text": "hi"}, {"text": "ho"}]
