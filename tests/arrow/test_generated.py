"""Generated schemas: columns agree with rows, and survive being written."""

import io
import itertools
import random

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st
from support.generate import Generator
from support.kit import CODECS, ROW, ROWS, SYNC, block, dump, encode, exactly, header, load, varint
from support.tables import rows_of

import avrocore
from avrocore import arrow

generators = st.integers(0, 2**32).map(lambda seed: Generator(random.Random(seed), recursive=False))


def file_of(made, count=12):
    return dump(made.schema, [made.value(named=True) for _ in range(count)], sync_interval=200)


@settings(max_examples=500)
@given(generators, st.booleans(), st.booleans())
def test_a_table_holds_the_values_of_the_row_reader(made, evolve, logical_types):
    data, schema = file_of(made), made.changed() if evolve else made.schema
    table = arrow.read_table(
        io.BytesIO(data), reader_schema=schema, logical_types=logical_types, threads=1
    )
    table.validate(full=True)
    assert exactly(rows_of(table, schema)) == exactly(
        load(data, schema, logical_types=logical_types)
    )


@settings(max_examples=500)
@given(generators, st.booleans(), st.booleans())
def test_a_table_is_written_back_unchanged(made, pass_schema, logical_types):
    data = file_of(made)
    table = arrow.read_table(io.BytesIO(data), logical_types=logical_types, threads=1).slice(3)
    schema = made.schema if pass_schema or not logical_types else None
    arrow.write_table(table, out := io.BytesIO(), schema=schema, threads=1)
    named = {"return_named_type": True}
    assert exactly(load(out.getvalue(), **named)) == exactly(load(data, **named)[3:])


@settings(max_examples=200)
@given(generators)
def test_a_derived_schema_keeps_the_values(made):
    table = arrow.read_table(io.BytesIO(file_of(made)), threads=1).replace_schema_metadata(None)
    arrow.write_table(table, out := io.BytesIO(), threads=1)
    again = arrow.read_table(io.BytesIO(out.getvalue()), threads=1)
    assert exactly(rows_of(again, made.schema)) == exactly(rows_of(table, made.schema))


@settings(max_examples=100)
@given(generators)
def test_messages_give_the_table_of_a_file(made):
    values, newer = [made.value(named=True) for _ in range(5)], made.changed()
    table = arrow.decode_messages([encode(made.schema, one) for one in values], made.schema, newer)
    assert table == arrow.read_table(io.BytesIO(dump(made.schema, values)), reader_schema=newer)


@given(
    st.lists(st.none() | st.sampled_from([0, 1, 20, 200, 3000]), max_size=20),
    st.sampled_from([pa.binary(), pa.large_binary(), pa.binary_view()]),
    st.integers(0, 9),
    st.sampled_from([1, 150]),
)
def test_an_arrow_array_of_messages_gives_what_their_list_does(sizes, type, start, times):
    bodies = [size if size is None else encode("string", "é" * size) for size in sizes] * times
    whole = pa.array(bodies, type)
    for column in (whole[start:], pa.chunked_array([whole[start:], whole[:0], whole[:start]])):
        expected = arrow.decode_messages(column.to_pylist(), "string")
        assert arrow.decode_messages(column, "string") == expected


@given(st.sampled_from(CODECS), st.integers(1, 2000), st.lists(st.floats(0, 1), max_size=8))
def test_ranges_that_tile_a_file_yield_every_record_once(codec, interval, cuts):
    data = dump(ROW, ROWS[:150], codec=codec, sync_interval=interval)
    ranges = list(itertools.pairwise([0, *sorted(int(cut * len(data)) for cut in cuts), len(data)]))
    stream = io.BytesIO(data)
    assert [row for one in ranges for row in avrocore.read_split(stream, *one)] == ROWS[:150]
    tables = [arrow.read_split(stream, *one, threads=1) for one in ranges]
    assert [row for table in tables for row in table.to_pylist()] == ROWS[:150]


def test_splits_of_one_byte_with_the_marker_in_the_metadata():
    data = header("int", marker=SYNC) + b"".join(block(1, varint(n)) for n in range(3))
    stream = io.BytesIO(data)
    assert [n for at in range(len(data)) for n in avrocore.read_split(stream, at, at + 1)] == [
        0,
        1,
        2,
    ]


units = st.sampled_from(
    [bytes([unit]) for unit in b"a\x80\x8f\x90\x9f\xa0\xbf\xc1\xc2\xe0\xed\xef\xf0\xf4\xf5"]
    + [c.encode() for c in "é東😀"]
)


@settings(max_examples=1000)
@given(
    st.lists(st.lists(units, max_size=4).map(b"".join), min_size=1, max_size=2), st.integers(0, 2)
)
def test_text_checked_in_bulk_is_judged_as_python_judges_each_value(suspects, place):
    values = [b"padding" * 6] * 3
    values[2 * place : 2 * place] = suspects
    bad = [i for i, value in enumerate(values) if value.decode(errors="ignore").encode() != value]
    arrow.decode_messages([encode("string", "x" * 999)], "string")  # Warms the flat loop's buffer.
    try:
        table = arrow.decode_messages([encode("bytes", value) for value in values], "string")
    except UnicodeDecodeError as error:
        assert error.source == f"message {bad[0]}"
    else:
        assert table["value"].to_pylist() == [value.decode() for value in values]
