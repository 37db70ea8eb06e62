"""Kafka serializers, beside those of confluent-kafka on fastavro."""

import json
from collections import deque

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from avrocore.kafka import Deserializer, Serializer

CONTEXT = SerializationContext("topic", MessageField.VALUE)
LIBRARIES = {
    "avrocore": (Serializer, Deserializer),
    "confluent-kafka": (AvroSerializer, AvroDeserializer),
}


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("job", ["serialize", "deserialize"])
def test_kafka(measure, workload, job, library):
    name, shape, records = workload
    client, text = SchemaRegistryClient.new_client({"url": "mock://"}), json.dumps(shape.schema)

    def prepared(library):
        serializer, deserializer = LIBRARIES[library]
        call = serializer(client, text) if job == "serialize" else deserializer(client)
        return lambda: (call(one, CONTEXT) for one in inputs)

    inputs, write = records[:2000], AvroSerializer(client, text)
    if job == "deserialize":
        inputs = [write(record, CONTEXT) for record in inputs]
    run = prepared(library)
    assert list(run()) == list(prepared("confluent-kafka")())
    measure("kafka", job, name, library, "confluent-kafka", lambda: deque(run(), maxlen=0))
