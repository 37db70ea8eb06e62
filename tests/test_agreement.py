"""Every path gives the rows' answer: the same value, the same branch and the same refusal."""

import dataclasses
import datetime as dt
import enum
import io
import itertools
import json
import random
import uuid
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from support import kit
from support.command import command
from support.kit import array, decimal, dump, exactly, fixed, load, mapping, record
from support.look_alikes import LookAlikes
from support.modules import import_source
from support.stored import stored
from support.tables import rows_of

import avrocore
from avrocore import arrow
from avrocore.compatibility import check
from avrocore.records import generate_module

REFUSED = "refused"
pytestmark = pytest.mark.usefixtures("in_scratch_folder", "in_utc")


def outcome(run, *args, **options):
    try:
        return run(*args, **options)
    except avrocore.AvroError:
        return REFUSED


def by_rows(schema, rows):
    return stored(dump(schema, rows))


def by_columns(schema, table):
    arrow.write_table(table, out := io.BytesIO(), schema=schema, threads=1, ignore_extra=True)
    return stored(out.getvalue())


def by_json(schema, rows):
    avrocore.json_writer(text := io.StringIO(), schema, rows)
    return stored(by_command(schema, text.getvalue().encode(), "--format", "avro-json"))


def by_command(schema, lines, *flags):
    with open("schema.avsc", "w") as file:
        json.dump(schema, file)
    with open("lines.json", "wb") as file:
        file.write(lines)
    data, complaint = command("write", *flags, "--schema", "schema.avsc", "lines.json", "-")
    return complaint or data


def printed(data, *flags):
    with open("rows.avro", "wb") as file:
        file.write(data)
    lines, complaint = command("cat", *flags, "rows.avro")
    assert complaint is None
    return lines


def test_generated_values_are_written_alike_on_every_path():
    counts = dict.fromkeys(["refused", "ambiguous", "kept", "inferred"], 0)
    for seed in range(600):
        made = LookAlikes(random.Random(seed))
        schema, rows = record("Top", x=made.schema), [{"x": made.value()}]
        expected = outcome(by_rows, schema, rows)
        frame = pd.DataFrame({"x": pd.Series([rows[0]["x"]], dtype=object)})
        assert outcome(by_columns, schema, frame) == expected, seed
        assert outcome(by_json, schema, rows) == expected, seed
        if (table := inferred(rows)) is not None:
            counts["inferred"] += 1
            assert outcome(by_columns, schema, table) == outcome(
                by_rows, schema, table.to_pylist()
            ), seed
        if expected == REFUSED:
            counts["refused"] += 1
            continue
        data = dump(schema, rows)
        if outcome(load, data) == REFUSED:  # An underlying number that is no date or time.
            continue
        assert by_columns(schema, arrow.read_table(io.BytesIO(data), threads=1)) == expected, seed
        again = by_command(schema, printed(data))
        if isinstance(again, str):
            assert "could be" in again and "--format avro-json" in again, seed
            counts["ambiguous"] += 1
        else:
            counts["kept"] += 1
            # What was printed has lost its old spelling, so the rows get the values as read too.
            read = load(data, logical_types="all")
            assert stored(again) in (expected, by_rows(schema, read)), seed
            assert (
                load(again, return_record_name=True) == load(data, return_record_name=True)
                or "NaN" in printed(data).decode()
            ), seed
    assert min(counts.values()) >= 20, counts


def inferred(rows):
    try:
        (table := pa.Table.from_pylist(rows)).validate(full=True)
        table.to_pylist()
    except (pa.ArrowException, OverflowError):
        return None
    return table


def test_a_named_branch_survives_json_and_columns():
    for seed in range(150):
        made = LookAlikes(random.Random(seed))
        schema, rows = (
            record("Top", x=made.schema),
            [{"x": made.value(named=True)} for _ in range(3)],
        )
        data = dump(schema, rows)
        flags = ("--format", "avro-json")
        assert stored(by_command(schema, printed(data, *flags), *flags)) == stored(data), seed
        assert by_columns(schema, arrow.read_table(io.BytesIO(data), threads=1)) == stored(data), (
            seed
        )
        avrocore.json_writer(text := io.StringIO(), schema, rows)
        got = list(avrocore.json_reader(io.StringIO(text.getvalue()), schema))
        assert exactly(got) == exactly(load(data)), seed


MOMENTS = [kit.MOMENT, kit.MOMENT.replace(year=1960), dt.datetime(2027, 1, 31, tzinfo=dt.UTC)]
COLUMNS = [
    *(pa.array([1, 0, 100], type) for type in (pa.int8(), pa.uint16(), pa.int32())),
    pa.array([-1, 2**24 + 1, 2**40, 2**53 + 1, 2**60]),
    pa.array([7, 2**63], pa.uint64()),
    *(
        pa.array([1.0, 0.1, -0.0, float("nan"), float("inf")], t)
        for t in (pa.float32(), pa.float64())
    ),
    pa.array([123456789.0, 2.0**63, 1e300]),
    pa.array([True, False]),
    *(
        pa.array(["A", "NaN", "2027-01-31", str(uuid.UUID(int=7)), "é"], t)
        for t in (pa.string(), pa.string_view())
    ),
    pa.array(["A", "B", "x"]).dictionary_encode(),
    pa.array([b"ab", b"", bytes(12), b"\x7f" * 16]),
    pa.array([b"ab"], pa.binary(2)),
    pa.array([Decimal("1.50"), Decimal("1.25"), Decimal("12.00"), Decimal("-99999999.99")]),
    pa.array([uuid.UUID(int=7).bytes], pa.uuid()),
    *(pa.array([dt.date(1969, 1, 31)], type) for type in (pa.date32(), pa.date64())),
    pa.array([dt.time(1, 2, 3)], pa.time32("s")),
    pa.array([kit.MOMENT.time(), dt.time(5)], pa.time64("ns")),
    *(
        pa.array(MOMENTS, pa.timestamp(unit, zone))
        for unit in ("us", "ns")
        for zone in (None, "UTC", "Asia/Tokyo")
    ),
    pa.array([-1, 1001], pa.timestamp("ns", "-03:30")),
    pa.array([0, 1], pa.timestamp("s", "UTC")),
    pa.array([dt.timedelta(2, 3), dt.timedelta(microseconds=1), dt.timedelta(-1)]),
    pa.array([[1], [], [2**40], [None]]),
    pa.array([{"a": 1, "b": None}, {"a": None, "b": 0.1}, {"a": 2**40, "b": 3.0}]),
    pa.nulls(1),
]
TYPES = [
    *("null", "boolean", "int", "long", "float", "double", "bytes", "string"),
    *(kit.enum("E", "B", "A"), fixed("F", 2), decimal(9, 2), decimal(30, 1), kit.BIG_DECIMAL),
    *(kit.UUID_TEXT, kit.UUID_FIXED, kit.DATE, kit.TIME_MILLIS, kit.TIME_MICROS, kit.DURATION),
    *(
        kit.MILLIS,
        kit.MICROS,
        kit.NANOS,
        kit.LOCAL_MICROS,
        kit.logical("long", "local-timestamp-millis"),
    ),
    *(array("int"), array(["null", "double"]), mapping(["null", "float"])),
    *(record("A", a="int"), record("B", a=["null", "long"], b=["null", "double"])),
]


@pytest.mark.parametrize("column", COLUMNS, ids=lambda column: str(column.type))
def test_a_column_is_written_as_its_values_are(column):
    rng = random.Random(str(column.type))
    takers = [one for one in TYPES if outcome(by_rows, one, column[:1].to_pylist()) != REFUSED]
    unions = [list(pair) for pair in itertools.permutations(takers, 2)]
    unions = rng.sample(unions, min(len(unions), 40)) + [rng.sample(TYPES, 4) for _ in range(10)]
    with_null = pa.concat_arrays([column, pa.nulls(1, column.type)])
    for type in [*TYPES, *(["null", one] for one in TYPES[1:]), *unions]:
        for part in [with_null, column, *(column[i : i + 1] for i in range(len(column)))]:
            schema, table = record("R", x=type), pa.table({"x": part})
            expected = outcome(by_rows, schema, table.to_pylist())
            assert outcome(by_columns, schema, table) == expected, (type, part)


def meaning(value):
    """A form in which one instant is equal in any unit, and an object equals its dict."""
    if dataclasses.is_dataclass(value):
        return {
            field.name: meaning(getattr(value, field.name)) for field in dataclasses.fields(value)
        }
    if isinstance(value, dict):
        return {key: meaning(item) for key, item in value.items()}
    if isinstance(value, list):
        return [meaning(item) for item in value]
    if isinstance(value, dt.datetime):
        since = value.replace(tzinfo=None) - dt.datetime(1970, 1, 1)
        return exactly(1000 * (since // dt.timedelta(microseconds=1)))
    return exactly(value.value if isinstance(value, enum.Enum) else value)


def by_convert(data, reader):
    with open("rows.avro", "wb") as file, open("reader.avsc", "w") as schema:
        file.write(data)
        json.dump(reader, schema)
    converted, complaint = command("convert", "--schema", "reader.avsc", "rows.avro", "-")
    return REFUSED if complaint else converted


def test_generated_data_is_read_alike_under_a_reader_schema(tmp_path):
    counts = dict.fromkeys(["compatible", "read by all", "refused by all"], 0)
    for seed in range(600):
        made = LookAlikes(random.Random(seed))
        writer, reader = record("Top", x=made.schema), record("Top", x=made.changed(risk=0.05))
        if outcome(avrocore.parse_schema, reader) == REFUSED:
            continue
        data = dump(writer, [{"x": made.value(named=True)}])
        try:
            rows = load(data, reader)
        except avrocore.AvroError as error:
            if error.reason.startswith("Python cannot hold"):  # A column or a file can.
                continue
            rows = REFUSED
        table = outcome(arrow.read_table, io.BytesIO(data), reader_schema=reader, threads=1)
        converted = by_convert(data, reader)
        if rows == REFUSED:
            counts["refused by all"] += 1
            assert table == REFUSED and (
                converted == REFUSED or outcome(load, converted) == REFUSED
            ), seed
        elif check(reader, [writer]):
            counts["compatible"] += 1
            assert REFUSED not in (table, converted), seed
        if rows != REFUSED and converted != REFUSED:
            assert meaning(load(converted)) == meaning(rows), seed
        if rows != REFUSED and table != REFUSED:
            counts["read by all"] += 1
            assert meaning(rows_of(table, reader)) == meaning(rows), seed
            assert by_columns(reader, table) == stored(converted), seed  # The same branches.
        if seed % 5 == 0:
            cls = import_source(generate_module(reader), tmp_path / f"top{seed}.py").Top
            objects = outcome(load, data, reader, type=cls)
            assert objects == REFUSED or meaning(objects) == meaning(rows), seed
            assert objects != REFUSED or rows == REFUSED or not check(reader, [writer]), seed
    assert min(counts.values()) >= 30, counts
