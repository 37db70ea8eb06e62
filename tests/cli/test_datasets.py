"""The commands on folders, globs and URLs."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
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


def test_a_reader_schema_gives_keys_their_types_in_rows_and_columns(run):
    Lake("t").save({"d=2024-01-31/b=true/i=07/f=0.5/y=%C3%A9/a.avro": part(1)})
    schema = record("Tick", d=DATE, b="boolean", i="int", f="double", y="bytes")
    Path("s.avsc").write_text(json.dumps(schema))
    assert run("convert --schema s.avsc t a.avro").errors == ""
    assert (
        list(avrocore.reader("a.avro")) == arrow.read_table("t", reader_schema=schema).to_pylist()
    )


@pytest.mark.parametrize("type", [decimal(12, 1), ["null", decimal(12, 1), "int"]])
def test_a_folder_s_text_is_not_taken_for_the_bytes_of_a_decimal(run, type):
    Lake("t").save({"k=1.5/a.avro": part(1)})
    Path("s.avsc").write_text(json.dumps(record("Tick", k=type)))
    for line in ("cat --reader-schema s.avsc t", "convert --schema s.avsc t a.avro"):
        outcome = run(line)
        assert (outcome.status, outcome.data) == (2, b"")
        assert "cannot read the folder's value '1.5'" in outcome.errors
