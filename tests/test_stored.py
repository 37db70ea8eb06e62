"""What a released avrocore wrote is read whole."""

import json

import pytest
from support.kit import CODECS, exactly
from support.released import FOLDER, ROWS, SCHEMA, registries

import avrocore
from avrocore import arrow
from avrocore.kafka import Context, Deserializer
from avrocore.messages import SchemaStore, SingleObjectDecoder

pytestmark = pytest.mark.parametrize("commit", ["425e81d"])


@pytest.mark.parametrize("name", [*CODECS, "columns"])
def test_files(commit, name):
    path = FOLDER / commit / f"{name}.avro"
    assert exactly(list(avrocore.reader(path))) == exactly(ROWS)
    assert arrow.read_table(path).to_pylist() == ROWS


def test_single_objects(commit):
    message = (FOLDER / commit / "single-object.bin").read_bytes()
    assert SingleObjectDecoder(SchemaStore([SCHEMA])).decode(message) == ROWS[1]


@pytest.mark.parametrize("name", registries())
def test_the_frames_of_registries(commit, name):
    message = json.loads((FOLDER / commit / "messages.json").read_text())[name]
    headers = [(key, bytes.fromhex(value)) for key, value in message["headers"].items()]
    read = Deserializer(registries()[name])
    assert read(bytes.fromhex(message["value"]), Context("t", "value", headers)) == ROWS[1]
