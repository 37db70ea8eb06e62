"""No edit of a schema or a registry is ever met by a stale plan."""

import copy
import json
import operator
import pickle
import uuid

import pytest
from support.kit import (
    DATE,
    UUID_TEXT,
    decode,
    dump,
    encode,
    enum,
    field,
    load,
    logical,
    record,
    trip,
)

import avrocore
from avrocore.read import LOGICAL_READERS
from avrocore.schema import expand_schema, parse_schema
from avrocore.write import LOGICAL_WRITERS

EXTRA = {"name": "z", "type": "int", "default": 9}
EDITS = {
    "append": lambda fields: fields.append(EXTRA),
    "extend": lambda fields: fields.extend([EXTRA]),
    "insert": lambda fields: fields.insert(0, EXTRA),
    "+=": lambda fields: operator.iadd(fields, [EXTRA]),
    "*=": lambda fields: operator.imul(fields, 0),
    "slice": lambda fields: operator.setitem(fields, slice(1, None), [EXTRA]),
    "item": lambda fields: operator.setitem(fields, -1, EXTRA),
    "del": lambda fields: operator.delitem(fields, 0),
    "pop": lambda fields: fields.pop(),
    "remove": lambda fields: fields.remove(fields[0]),
    "reverse": lambda fields: fields.reverse(),
    "sort": lambda fields: fields.sort(key=lambda one: one["name"]),
    "clear": lambda fields: fields.clear(),
    "set key": lambda fields: operator.setitem(fields[0], "default", 5),
    "update": lambda fields: fields[0].update(default=5),
    "|=": lambda fields: operator.ior(fields[0], {"default": 5}),
    "pop key": lambda fields: fields[2].pop("default"),
    "del key": lambda fields: operator.delitem(fields[2], "default"),
    "popitem": lambda fields: fields[2].popitem(),
    "setdefault": lambda fields: fields[3].setdefault("default", 4),
    "deep": lambda fields: fields[1]["type"]["symbols"].reverse(),
}


@pytest.mark.parametrize("prepare", [parse_schema, expand_schema, copy.deepcopy])
@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_an_edit_takes_effect_on_the_next_call(prepare, edit):
    schema = prepare(
        record(
            "R",
            d=field("int", default=1),
            c=field(enum("E", "A", "B"), default="A"),
            b=field(["int", "null"], default=3),
            a=["int", "null"],
        )
    )
    [before] = {encode(schema, {}) for _ in range(300)}  # Repeated use has a cache of its own.
    edit(schema["fields"])
    assert before != encode(schema, {}) == encode(json.loads(json.dumps(schema)), {})


def test_a_plain_part_added_to_a_parsed_schema_is_watched_too():
    schema, added = parse_schema(record("R")), dict(EXTRA)
    schema["fields"].append(added)
    assert trip(schema, {}) == {"z": 9}
    added["default"] = 8
    assert trip(schema, {}) == {"z": 8}


def test_an_edit_to_a_borrowed_definition_takes_effect():
    known = {}
    part = parse_schema(record("Part"), known)
    kit, either = parse_schema(record("Kit", part="Part"), known), parse_schema(["Part"], known)
    assert (trip(kit, {"part": {}}), trip(either, {})) == ({"part": {}}, {})
    part["fields"].append(EXTRA)
    assert (trip(kit, {"part": {}}), trip(either, {})) == ({"part": {"z": 9}}, {"z": 9})


def test_an_edit_does_not_reach_an_equal_schema():
    source = record("R", a=field("int", default=1))
    first, second = parse_schema(source), parse_schema(source)
    first["fields"][0]["default"] = 2
    assert [trip(one, {})["a"] for one in (first, second, source)] == [2, 1, 1]


@pytest.mark.parametrize(("one", "other"), [(1, True), (0.0, -0.0), (1, 1.0)])
def test_defaults_that_compare_equal_are_told_apart(one, other):
    for default in (one, other):
        schema = record("R", a=field(["boolean", "int", "double"], default=default))
        assert repr(trip(schema, {})["a"]) == repr(default)


def test_a_part_of_a_parsed_schema_is_a_schema_of_its_own():
    parsed = parse_schema(record("R", inner=record("S", n="int")))
    assert encode(parsed["fields"][0]["type"], {"n": 1}) == b"\x02"


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s))]
)
def test_a_parsed_schema_copies_as_plain_data(clone):
    parsed = parse_schema(record("a.R", e=enum("E", "A"), again="E"))
    assert type(clone(parsed)) is dict
    assert clone(parsed) == parsed == json.loads(json.dumps(parsed))
    assert parse_schema(parsed) is parsed
    assert encode(clone(parsed), {"e": "A", "again": "A"}) == b"\0\0"


def test_an_expanded_schema_writes_a_standard_header():
    expanded = expand_schema(record("R", a=enum("E", "A"), b="E"))
    data = dump(json.loads(json.dumps(expanded)), [{"a": "A", "b": "A"}])
    assert (data.count(b"symbols"), load(data)) == (1, [{"a": "A", "b": "A"}])


def test_an_edit_to_a_registry_reaches_everything_compiled(monkeypatch):
    schema = parse_schema(logical("string", "shout"))
    encoder, decoder = avrocore.Encoder(schema), avrocore.Decoder(schema)
    assert decoder.decode(encoder.encode("a")) == "a"
    with monkeypatch.context() as patch:
        patch.setitem(LOGICAL_WRITERS, "string-shout", lambda value, _schema: value.upper())
        patch.setitem(LOGICAL_READERS, "string-shout", lambda value, _writer, _reader: value + "!")
        assert decoder.decode(encoder.encode("a")) == trip(schema, "a") == "A!"
    assert trip(schema, "a") == "a"


def test_a_built_in_entry_can_be_deleted_or_wrapped(monkeypatch):
    monkeypatch.delitem(LOGICAL_READERS, "int-date")
    assert decode(DATE, b"\x02") == 1
    read, write = LOGICAL_READERS["string-uuid"], LOGICAL_WRITERS["string-uuid"]
    monkeypatch.setitem(LOGICAL_READERS, "string-uuid", lambda *args: read(*args).int)
    monkeypatch.setitem(LOGICAL_WRITERS, "string-uuid", lambda *args: write(*args))
    assert [trip([UUID_TEXT, "double"], value) for value in (uuid.UUID(int=5), 0.5)] == [5, 0.5]
