"""What a released avrocore wrote is read whole."""

import json

import pandas as pd
import pytest
from support.kit import CODECS, dump, exactly, fixed, load, record
from support.released import AMOUNTS, FOLDER, FRAME, ROWS, SCHEMA, registries

import avrocore
from avrocore import arrow
from avrocore.kafka import Context, Deserializer
from avrocore.messages import SchemaStore, SingleObjectDecoder
from avrocore.pandas import read_avro

first_release = pytest.mark.parametrize("commit", ["425e81d"])
DATASETS = FOLDER / "b42998e"


@first_release
@pytest.mark.parametrize("name", [*CODECS, "columns"])
def test_files(commit, name):
    path = FOLDER / commit / f"{name}.avro"
    assert exactly(list(avrocore.reader(path))) == exactly(ROWS)
    assert arrow.read_table(path).to_pylist() == ROWS


@first_release
def test_single_objects(commit):
    message = (FOLDER / commit / "single-object.bin").read_bytes()
    assert SingleObjectDecoder(SchemaStore([SCHEMA])).decode(message) == ROWS[1]


@first_release
@pytest.mark.parametrize("name", registries())
def test_the_frames_of_registries(commit, name):
    message = json.loads((FOLDER / commit / "messages.json").read_text())[name]
    headers = [(key, bytes.fromhex(value)) for key, value in message["headers"].items()]
    read = Deserializer(registries()[name])
    assert read(bytes.fromhex(message["value"]), Context("t", "value", headers)) == ROWS[1]


def test_a_partitioned_frame():
    pd.testing.assert_frame_equal(read_avro(DATASETS / "frame"), FRAME)
    assert arrow.read_table(DATASETS / "frame")["zip"].to_pylist() == [10115, 80331]


def test_a_key_with_a_dot():
    assert arrow.read_table(DATASETS / "dotted").to_pydict() == {"n": [1, 2], ".k": [3, 4]}


def test_the_mark_of_a_merged_decimal_means_nothing():
    rows = avrocore.reader(path := DATASETS / "merged.avro")
    assert "avrocore.takesFixedDecimals" in rows.metadata["avro.schema"]
    assert [row["a"] for row in rows] == arrow.read_table(path)["a"].to_pylist() == AMOUNTS
    data = dump(record("R", a=fixed("F", 1, logicalType="decimal", precision=2)), [{"a": 1}])
    with pytest.raises(avrocore.SchemaResolutionError):
        load(data, rows.writer_schema)
