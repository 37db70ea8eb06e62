"""Classes beside dicts, and pydantic models beside dataclasses-avroschema."""

import enum
from collections import deque

import pytest
from dataclasses_avroschema import types
from dataclasses_avroschema.pydantic import AvroBaseModel
from support.modules import class_named, import_source
from workloads import WORKLOADS

import avrocore
from avrocore.records import generate_module, schema_of


def over(function, items):
    return lambda: deque(map(function, items), maxlen=0)


@pytest.mark.parametrize("library", ["dataclass", "msgspec", "pydantic", "dicts"])
@pytest.mark.parametrize("job", ["decode", "encode"])
def test_typed(measure, workload, job, library, tmp_path):
    name, shape, records = workload
    cls = None
    if library != "dicts":
        module = import_source(generate_module(shape.schema, library), tmp_path / "generated.py")
        cls = class_named(module, avrocore.parse_schema(shape.schema)["name"])
    encode, decode = (
        avrocore.Encoder(shape.schema).encode,
        avrocore.Decoder(shape.schema, type=cls).decode,
    )
    messages = list(map(encode, records))
    values = list(map(decode, messages))
    assert list(map(encode, values)) == messages
    run = over(decode, messages) if job == "decode" else over(encode, values)
    measure("typed", job, name, library, "dicts", run)


class Currency(enum.Enum):
    USD, EUR, RUB = "USD", "EUR", "RUB"


class Order(AvroBaseModel):
    id: int
    user_id: int
    total: float
    currency: Currency
    items: list[str]


class Node(AvroBaseModel):
    id: int
    longitude: types.Float32
    latitude: types.Float32
    username: str
    tags: dict[str, str]


@pytest.mark.parametrize("library", ["avrocore", "dataclasses-avroschema"])
@pytest.mark.parametrize(("name", "model"), [("orders", Order), ("nodes", Node)])
@pytest.mark.parametrize("job", ["decode", "encode"])
def test_typed_models(measure, job, name, model, library):
    encode = avrocore.Encoder(schema_of(model)).encode
    decode = avrocore.Decoder(schema_of(model), type=model).decode
    messages = list(map(encode, WORKLOADS[name].records(0.05)))
    values = list(map(decode, messages))
    if library != "avrocore":
        encode, decode = model.serialize, model.deserialize
    assert list(map(encode, values)) == messages and list(map(decode, messages)) == values
    run = over(decode, messages) if job == "decode" else over(encode, values)
    measure("models", job, name, library, "dataclasses-avroschema", run)
