"""Real libraries on top of `install_as_fastavro`, each in a process of its own."""

import pytest
from support.pages import run_python

START = "import avrocore; avrocore.install_as_fastavro()\n"
PROGRAMS = {
    "submodules": """
import fastavro.io.json_decoder, fastavro.repository.flat_dict, fastavro.utils, fastavro.__main__
from fastavro.read import LOGICAL_READERS
avrocore.install_as_fastavro()
assert fastavro is avrocore and LOGICAL_READERS is avrocore.logical_readers.LOGICAL_READERS
assert fastavro.write._write.BLOCK_WRITERS is avrocore.write.BLOCK_WRITERS
""",
    "confluent-kafka": """
import json
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient, avro
from confluent_kafka.serialization import MessageField, SerializationContext
client = SchemaRegistryClient.new_client({"url": "mock://"})
part = {"type": "record", "name": "a.Part", "fields": [{"name": "n", "type": "int"}]}
client.register_schema("part", Schema(json.dumps(part), "AVRO"))
kit = {"type": "record", "name": "a.Kit", "fields": [{"name": n, "type": "Part"} for n in "xy"]}
schema = Schema(json.dumps(kit), "AVRO", [SchemaReference("a.Part", "part", 1)])
context, value = SerializationContext("kits", MessageField.VALUE), {"x": {"n": 1}, "y": {"n": 2}}
message = avro.AvroSerializer(client, schema)(value, context)
assert message[5:] == bytes([2, 4])
assert avro.AvroDeserializer(client)(message, context) == value
try:
    avro.AvroSerializer(client, schema)(value | {"x": {"n": 2**31}}, context)
except avrocore.EncodeError as error:
    assert error.path == "$.x.n"
else:
    raise AssertionError("not avrocore")
""",
    "dataclasses-avroschema": """
import dataclasses, datetime, decimal, enum, uuid
from dataclasses_avroschema import AvroModel, types
class Mode(enum.Enum):
    ON = "ON"
@dataclasses.dataclass
class Cat(AvroModel):
    name: str
@dataclasses.dataclass
class Dog(AvroModel):
    name: str
@dataclasses.dataclass
class Owner(AvroModel):
    id: uuid.UUID
    pet: Cat | Dog
    mode: Mode
    nap: datetime.timedelta
    fee: types.condecimal(max_digits=5, decimal_places=2)
    born: datetime.date | None = None
owner = Owner(uuid.uuid4(), Dog("Rex"), Mode.ON, datetime.timedelta(hours=1), decimal.Decimal(2))
assert "double-dataclasses-avroschema-timedelta" in avrocore.read.LOGICAL_READERS
assert owner.validate()
for kind in ("avro", "avro-json"):
    again = Owner.deserialize(owner.serialize(kind), kind)
    assert (again.nap, again.fee, again.id) == (owner.nap, owner.fee, owner.id)
assert Owner.deserialize(owner.serialize()) == owner
""",
    "pandavro": """
import io, numpy, pandas, pandavro
frame = pandas.DataFrame({
    "n": numpy.arange(3), "x": numpy.array([0.5, 1, 2], "f4"), "ok": [True, False, True],
    "some": pandas.array([1, None, 3], "Int64"),
    "at": pandas.date_range("2021-01-01", periods=3, tz="UTC"),
})
pandavro.to_avro(file := io.BytesIO(), frame, codec="snappy")
file.seek(0)
again = pandavro.read_avro(file, na_dtypes=True)
assert pandavro.fastavro is avrocore
assert all(again[name].tolist() == frame[name].tolist() for name in ("n", "x", "ok", "at"))
assert again["some"].isna().tolist() == [False, True, False]
""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_library_runs_unchanged(name):
    assert run_python("-c", START + PROGRAMS[name] + "print('done')") == "done\n"


def test_it_is_too_late_once_fastavro_is_imported():
    import fastavro  # noqa: F401

    import avrocore

    with pytest.raises(avrocore.AvroError, match="already imported"):
        avrocore.install_as_fastavro()
