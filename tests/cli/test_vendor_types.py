"""`--vendor` prints the values that rows give, and `write --vendor` undoes it."""

import datetime as dt
import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from support import kit
from support.debezium import MARKED, VARIABLE

import avrocore
from avrocore._json.plain_writing import plain_json


@pytest.mark.parametrize("wrap", [lambda type: type, lambda type: ["null", type, "boolean"]])
@pytest.mark.parametrize("case", MARKED, ids=lambda case: json.dumps(case[0])[-50:])
def test_what_is_printed_is_written_back(run, case, wrap):
    schema = kit.record("R", x=wrap(case[0]))
    data = kit.dump(schema, [{"x": case[1]}])
    Path("marked.avro").write_bytes(data)
    [row] = kit.load(data, logical_types="vendor")
    printed = run("cat --vendor marked.avro")
    if not isinstance(row["x"], dt.timedelta):
        assert printed.records == [plain_json(row)]
    again = run("write --vendor --schema marked.avro - -", printed.data)
    assert kit.exactly(kit.load(again.data, logical_types="vendor")) == kit.exactly([row])
    message = run("encode --hex --vendor --schema marked.avro", printed.data).data
    assert run("decode --hex --vendor --schema marked.avro", message).data == printed.data


def test_two_branches_that_print_alike_are_not_guessed(run):
    day = {"type": "int", "connect.name": "io.debezium.time.Date"}
    Path("a.avsc").write_text(json.dumps(["string", day]))
    assert "could be" in run("write --vendor --schema a.avsc - -", b'"2020-01-02"').errors


def test_parquet_gets_the_types_and_gives_back_the_file(run):
    schema = kit.record("R", day={"type": "int", "connect.name": "io.debezium.time.Date"})
    avrocore.writer("a.avro", schema, [{"day": 1}])
    assert run("convert --vendor a.avro a.parquet").status == 0
    assert pq.read_table("a.parquet").to_pylist() == [{"day": dt.date(1970, 1, 2)}]
    assert run("convert a.parquet b.avro").status == 0
    assert avrocore.reader("b.avro").writer_schema == avrocore.reader("a.avro").writer_schema
    assert list(avrocore.reader("b.avro")) == [{"day": 1}]


def test_infinity_names_the_way_out(run):
    schema = kit.record("R", day={"type": "int", "connect.name": "io.debezium.time.Date"})
    avrocore.writer("a.avro", schema, [{"day": 2**31 - 1}])
    assert "--out-of-range" in run("cat --vendor a.avro").errors
    assert run("cat --vendor --out-of-range clamp a.avro").records == [{"day": "9999-12-31"}]
    assert "--out-of-range" in run("convert --vendor a.avro b.parquet").errors
    run("convert --vendor --out-of-range null a.avro b.parquet")
    assert pq.read_table("b.parquet").to_pylist() == [{"day": None}]


def test_a_converted_decimal_has_no_fields(run):
    avrocore.writer("a.avro", kit.record("R", v=VARIABLE), [{"v": {"scale": 1, "value": b"\1"}}])
    assert "no field 'v.scale'" in run("cat --vendor --fields v.scale a.avro").errors
