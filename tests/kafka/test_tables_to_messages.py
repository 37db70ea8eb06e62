"""A table's messages are those of its rows."""

import asyncio
import io
import json
import math
import random
from functools import partial

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from hypothesis import given, settings
from hypothesis import strategies as st
from support.generate import Generator
from support.kit import dump, encode, logical, mapping, optional, record

from avrocore import arrow, errors
from avrocore.kafka import AsyncSerializer, Context, Deserializer, Serializer, tombstones

CTX = Context("t")


@pytest.fixture(autouse=True)
def no_tombstone_met(monkeypatch):
    monkeypatch.setattr(tombstones, "_fields_in_doubt", set())


def mock():
    return SchemaRegistryClient.new_client({"url": "mock://"})


@settings(max_examples=300)
@given(st.integers(0, 2**32), st.booleans())
def test_the_bytes_are_those_of_the_rows(seed, logical_types):
    made = Generator(random.Random(seed), recursive=False)
    schema = record("test.Whole", value=made.schema)
    rows = [{"value": made.value(named=True)} for _ in range(9)]
    table = arrow.read_table(io.BytesIO(dump(schema, rows)), logical_types=logical_types)
    table = pa.concat_tables([table[1:4], table[4:]])
    datums = [encode(schema, row) for row in rows[1:]]
    assert arrow.encode_messages(table, schema).to_pylist() == datums
    write = Serializer(mock(), schema)
    assert write.from_table(table, CTX) == [write(row, CTX) for row in rows[1:]]


def test_values_that_python_objects_would_change():
    schema = record(
        "R", x=optional("double"), m=mapping("long"), at=logical("long", "timestamp-nanos")
    )
    columns = {
        "x": [math.nan, None],
        "m": pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int64())),
        "at": pa.array([1, -1], pa.timestamp("ns", "UTC")),
    }
    rows = [{"x": math.nan, "m": {"a": 1}, "at": 1}, {"x": None, "m": {}, "at": -1}]
    messages = arrow.encode_messages(pa.table(columns), schema)
    assert messages == pa.array([encode(schema, row) for row in rows], pa.binary())
    assert arrow.encode_messages(pa.table(columns)[:0], schema) == pa.array([], pa.binary())


def test_many_rows_keep_their_order():
    table, schema = pa.table({"n": range(200_000)}), record("R", n="long")
    back = arrow.decode_messages(arrow.encode_messages(table, schema), schema)
    assert back["n"].equals(table["n"])


def test_a_bad_row_is_named_with_its_schema():
    write, table = Serializer(mock(), record("R", n="int")), pa.table({"n": [1, 2, 2**40]})
    with pytest.raises(errors.EncodeError) as caught:
        write.from_table(table, CTX)
    assert (caught.value.path, caught.value.record, caught.value.schema_id) == ("$.n", 3, 1)
    with pytest.raises(errors.AvroError, match="ignore_extra"):
        write.from_table(pa.table({"n": [1], "other": [1]}), CTX)


def test_the_registry_s_version_is_written(server):
    server.add("t-value", json.dumps(record("R", note=optional("string"), n="double")))
    write = AsyncSerializer(server.client(), record("R", n="int"), use_latest=True)
    [message] = asyncio.run(write.from_table(pa.table({"n": [2]}), CTX))
    assert message == asyncio.run(write({"n": 2}, CTX))
    assert Deserializer(server.client())(message) == {"note": None, "n": 2.0}


@pytest.mark.parametrize(("schema", "value"), [("string", "key"), ("bytes", b"raw")])
def test_a_null_in_a_lone_column_is_a_tombstone(schema, value):
    write = Serializer(mock(), schema)
    assert write.from_table(pa.table({"k": [value, None]}), CTX) == [write(value, CTX), None]


def test_a_tombstone_does_not_come_back_as_a_record():
    write = Serializer(client := mock(), record("R", a=optional("long"), b=optional("string")))
    messages = [write({"a": 1}, CTX), None, None, write({"b": "x"}, CTX), None]
    table = Deserializer(client).to_table(messages)
    with pytest.raises(errors.EncodeError, match="record 2.*null_rows"):
        write.from_table(table, CTX)
    assert write.from_table(table, CTX, null_rows="tombstone") == messages
    assert write.from_table(table, CTX, null_rows="record")[1] == write({}, CTX)
    tombstones._fields_in_doubt.clear()  # As in another process.
    with pytest.raises(errors.EncodeError, match="null_rows"):
        write.from_table(table, CTX)


def test_a_record_of_nulls_is_written_where_no_tombstone_was_met():
    write = Serializer(client := mock(), record("R", a=optional("long")))
    other = Serializer(client, record("Other", b=optional("long")))
    Deserializer(client).to_table([other({}, Context("u")), None])
    assert write.from_table(Deserializer(client).to_table([nulls := write({}, CTX)]), CTX) == [
        nulls
    ]


def in_polars(tables):
    import polars as pl  # There is no polars without the GIL.

    return pl.from_arrow(joined(tables))


JOINS = {
    "polars": in_polars,
    "polars and back": lambda tables: in_polars(tables).to_arrow(),
    "pandas": lambda tables: joined(tables).to_pandas(),
    "concat_tables": lambda tables: joined(tables),
}


def joined(tables):
    return pa.concat_tables(tables, promote_options="default")


@pytest.mark.parametrize("fields", ["a", "ab", "abc"])
@pytest.mark.parametrize("is_alone", [False, True])
@pytest.mark.parametrize("join", JOINS)
def test_a_tombstone_is_known_after_the_metadata_has_gone(join, is_alone, fields):
    def schema(names):
        return record("R", **dict.fromkeys(names, optional("double")))

    message = Serializer(client := mock(), record("R", a="double", b=optional("double")))(
        {"a": 1.0}, CTX
    )
    read = partial(Deserializer(client).to_table, include=["schema_id"])
    tables = [read([message]), read([None] if is_alone else [None, message])]
    rows, write = JOINS[join](tables), Serializer(mock(), schema(fields), ignore_extra=True)
    with pytest.raises(errors.EncodeError, match="record 2.*null_rows"):
        write.from_table(rows, CTX)
    assert write.from_table(rows, CTX, null_rows="tombstone")[:2] == [write({"a": 1.0}, CTX), None]


@pytest.mark.parametrize(
    "column",
    [
        pa.array(KEYS := [None, "a" * 20, None, "b", "c"], pa.string_view()),
        pa.array(KEYS).dictionary_encode(null_encoding="encode"),
        pc.run_end_encode(pa.array(KEYS)),
    ],
    ids=lambda column: str(column.type),
)
def test_a_null_key_is_none_in_any_layout(column):
    write = Serializer(mock(), "string")
    assert write.from_table(pa.table({"k": column}), CTX) == [write(key, CTX) for key in KEYS]


def test_an_error_counts_the_rows_that_are_null():
    with pytest.raises(errors.EncodeError, match="record 4"):
        Serializer(mock(), "int").from_table(pa.table({"k": [None, None, 1, 2**40]}), CTX)


def test_a_frame_s_objects_are_written_as_those_of_rows():
    schema = record("R", m=["null", {"type": "array", "items": "string"}, "string"])
    write, row = Serializer(mock(), schema, disable_tuple_notation=True), {"m": ("string", "x")}
    assert write.from_table(pd.DataFrame([row]), CTX) == [write(row, CTX)]
    keys = pd.DataFrame({"k": pd.Series(["a", pd.NA, math.nan, pd.NaT], dtype=object)})
    assert Serializer(mock(), "string").from_table(keys, CTX)[1:] == [None] * 3


@pytest.mark.parametrize("include", [(), ("schema_id",)])
def test_a_batch_of_only_tombstones(include):
    write = Serializer(client := mock(), record("R", a=optional("long")), ignore_extra=True)
    table = Deserializer(client).to_table([None, None], include=include)
    assert len(table) == 2 and write.from_table(table, CTX, null_rows="tombstone") == [None, None]
