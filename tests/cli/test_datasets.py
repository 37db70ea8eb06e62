"""The commands on folders, globs and URLs."""

import datetime as dt
import json
import uuid
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import kit
from support.kit import DATE, ROWS, decimal, dump, record
from support.lakes import Lake, part

import avrocore
from avrocore import arrow

WIDER = dump(record("Other", m="string", day="int"), [{"m": "x", "day": 7}])


@pytest.fixture(params=["t", "memory://{}/t"])
def root(request, run, tmp_path):
    files = {"day=1/zip=01/a.avro": part(1), "day=2/000000_0": part(2), "_SUCCESS": b""}
    return Lake(request.param.format(tmp_path)).save(files)


def test_cat_prints_what_a_table_holds(run, root):
    assert run(f"cat {root}").records == arrow.read_table(root).to_pylist()
    assert run(f"cat --fields day {root}/*/0*").records == [{"day": 2}]
    assert run(f"cat --format csv {root}").lines == ["n,day,zip", "1,1,01", "2,2,"]


def test_convert_stores_what_a_table_holds(run, root):
    Lake(root).save({"day=3/a.avro": WIDER})
    expected = arrow.read_table(root).to_pylist()
    assert [row["day"] for row in expected] == [1, 2, 7]
    assert (
        run(f"convert {root} {root}.avro").errors == run(f"convert {root} a.parquet").errors == ""
    )
    assert list(avrocore.reader(f"{root}.avro")) == expected
    assert pq.read_table("a.parquet").to_pylist() == expected
    assert "--force" in run(f"convert {root} {root}.avro").errors
    assert "is the source" in run(f"convert -f {root} {root}/day=3/a.avro").errors


def test_the_other_commands(run, root):
    assert len(run(f"check {root}").lines) == 2
    assert run(f"info {root}").data.count(b'"records": 1') == 2
    assert [one["name"] for one in json.loads(run(f"schema {root}").data)["fields"]] == [
        "n",
        "day",
        "zip",
    ]
    with open("row.avsc", "rb") as schema:
        Lake(root).save({"row.avsc": schema.read(), "rows.jsonl": json.dumps(ROWS[0]).encode()})
    assert run(f"write --schema {root}/row.avsc {root}/rows.jsonl {root}/a.avro").status == 0
    assert run(f"repair {root}/a.avro {root}/b.avro").status == 0
    assert run(f"cat {root}/b.avro").records == ROWS[:1]
    assert run(f"cat {root}/absent.avro").errors.endswith(
        "absent.avro: No such file or directory\n"
    )
    assert "Protocol not known" in run("cat nothing://a.avro").errors


def test_partitioned_parquet_keeps_its_keys(run):
    pq.write_to_dataset(table := pa.table({"n": [1, 2], "k": [3, 4]}), "p", ["k"])
    assert run("convert p/**/*.parquet a.avro").errors == ""
    assert list(avrocore.reader("a.avro")) == table.to_pylist()


TYPED_KEYS = [
    (DATE, "2024-01-31", dt.date(2024, 1, 31)),
    ("long", str(2**63 - 1), 2**63 - 1),
    ("boolean", "true", True),
    ("int", "07", 7),
    ("double", "0.5", 0.5),
    ("string", "07", "07"),
    ("bytes", "%C3%A9", "é".encode()),
    (kit.enum("E", "A", "B"), "B", "B"),
    (decimal(12, 1), "1.5", Decimal("1.5")),
    (kit.optional(decimal(12, 1)), "15", Decimal(15)),
    (kit.optional("long"), "__HIVE_DEFAULT_PARTITION__", None),
    (kit.optional(kit.UUID_TEXT), "__HIVE_DEFAULT_PARTITION__", None),
    (kit.UUID_TEXT, str(uuid.UUID(int=5)), uuid.UUID(int=5)),
    (kit.LOCAL_MICROS, "2020-01-02 03%3A00%3A00.000000", dt.datetime(2020, 1, 2, 3)),
    (kit.MILLIS, "2020-01-02 03%3A00%3A00Z", dt.datetime(2020, 1, 2, 3, tzinfo=dt.UTC)),
]
MARKED_DECIMAL = {
    "type": "bytes",
    "connect.name": "org.apache.kafka.connect.data.Decimal",
    "connect.parameters": {"scale": "1"},
}
MISFITS = [
    (DATE, "yesterday"),
    (DATE, "2024"),
    (["string", decimal(9, 2)], "1.50"),
    ([DATE, "long"], "5"),
    ("int", "1.5"),
    ("int", "1_0"),
    ("long", "__HIVE_DEFAULT_PARTITION__"),
    (kit.enum("E", "A"), "B"),
    (decimal(12, 1), "1.55"),
    (MARKED_DECIMAL, "1.5"),
    (kit.MILLIS, "2020-01-02 03%3A00%3A00"),
]


def with_typed_key(type, text):
    Lake("t").save({f"k={text}/a.avro": part(1)})
    Path("s.avsc").write_text(json.dumps(schema := record("Tick", k=type)))
    return schema


@pytest.mark.parametrize(("type", "text", "value"), TYPED_KEYS)
def test_a_reader_schema_gives_a_key_its_type_in_rows_and_columns(run, type, text, value):
    schema = with_typed_key(type, text)
    assert run("convert --schema s.avsc t a.avro").errors == ""
    assert list(avrocore.reader("a.avro")) == [{"k": value}]
    assert arrow.read_table("t", reader_schema=schema).to_pylist() == [{"k": value}]


@pytest.mark.parametrize(("type", "text"), MISFITS)
def test_a_folder_s_text_that_is_no_value_of_the_type_is_refused(run, type, text):
    schema = with_typed_key(type, text)
    for line in ("cat --reader-schema s.avsc t", "convert --schema s.avsc t a.avro"):
        outcome = run(line)
        assert (outcome.status, outcome.data) == (2, b"")
        assert "the folder's value" in outcome.errors
    with pytest.raises(avrocore.SchemaResolutionError, match="the folder's value"):
        arrow.read_table("t", reader_schema=schema)


def test_cat_meets_a_bad_file_in_its_turn(run):
    Lake("t").save({"k=1/a.avro": part(1), "k=2/a.avro": b""})
    assert run("cat --limit 1 t").records == [{"n": 1, "k": 1}]
    assert "k=2/a.avro" in run("cat t").errors
