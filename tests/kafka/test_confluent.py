"""Against confluent-kafka's own serializers, its mock registry and its mock cluster."""

import dataclasses
import json
import random
import struct
from contextlib import nullcontext

import pytest
from confluent_kafka import DeserializingConsumer, SerializingProducer
from confluent_kafka import schema_registry as sr
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from support.kafka import cluster, drain
from support.kit import ROW, ROWS, encode, optional, record
from workloads import WORKLOADS

from avrocore.errors import FramingError, SchemaParseException, UnknownSchemaError, UsageError
from avrocore.kafka import (
    ApicurioRegistry,
    ConfluentRegistry,
    Context,
    Deserializer,
    Frame,
    RegisteredSchema,
    Serializer,
)

CTX = SerializationContext("rows", MessageField.VALUE)
BODY = encode(ROW, ROWS[1])


@pytest.fixture
def client():
    return sr.SchemaRegistryClient.new_client({"url": "mock://"})


def referring(client, schema, *names):
    references = [sr.SchemaReference(name, name, 1) for name in names]
    made = sr.Schema(json.dumps(schema), "AVRO", references)
    client.register_schema(schema["name"], made)
    return made


@pytest.mark.parametrize("we_produce", [True, False])
def test_through_a_cluster_with_references_and_a_schema_change(client, we_produce):
    referring(client, ROW)
    referring(client, record("Left", row="Row"), "Row")
    old = referring(client, record("Both", left="Left", row="Row"), "Left", "Row")
    new = referring(client, record("Both", row="Row", note=optional("string")), "Row")
    values = [{"left": {"row": row}, "row": row} for row in ROWS[:3]]
    ours, theirs = Serializer(client, old), AvroSerializer(client, old)
    assert [ours(value, CTX) for value in values] == [theirs(value, CTX) for value in values]
    with cluster() as settings:
        producer = SerializingProducer(
            settings | {"value.serializer": ours if we_produce else theirs}
        )
        for value in [*values, None]:
            producer.produce("rows", b"key", value, partition=0)
        assert producer.flush(20) == 0
        deserializer = (AvroDeserializer if we_produce else Deserializer)(client, new)
        consumer = DeserializingConsumer(
            settings | {"group.id": "g", "value.deserializer": deserializer}
        )
        got = [message.value() for message in drain(consumer, "rows", 4)]
    assert got == [*({"row": row, "note": None} for row in ROWS[:3]), None]


@pytest.mark.parametrize("name", WORKLOADS)
def test_messages_are_the_same_byte_for_byte(client, name):
    workload, rng = WORKLOADS[name], random.Random(1)
    text = json.dumps(workload.schema)
    ours, theirs = Serializer(client, text), AvroSerializer(client, text)
    read, their_read = Deserializer(client), AvroDeserializer(client)
    for value in (workload.make(rng, i) for i in range(50)):
        assert (message := ours(value, CTX)) == theirs(value, CTX)
        assert read(message, CTX) == their_read(message, CTX)


def test_a_bytes_schema_travels_raw_except_with_apicurio(client):
    message = Serializer(client, "bytes")(b"abc", CTX)
    assert (
        message[5:]
        == AvroDeserializer(client)(message, CTX)
        == Deserializer(client)(message)
        == b"abc"
    )
    apicurio = ApicurioRegistry(client)
    message = Serializer(apicurio, "bytes")(b"abc", CTX)
    assert (message[5:], Deserializer(apicurio)(message)) == (b"\x06abc", b"abc")


def test_an_empty_body_is_a_message(client):
    assert Deserializer(client)(Serializer(client, record("Tick"))({}, CTX)) == {}


@pytest.mark.parametrize("headers", [list, dict])
def test_the_guid_header(client, headers):
    value = {"id": 1, "name": "long enough"}
    ours, theirs = (SerializationContext("rows", MessageField.KEY, headers()) for _ in range(2))
    serializer = Serializer(ConfluentRegistry(client, guid_header=True), json.dumps(ROW))
    settings = {"schema.id.serializer": sr.header_schema_id_serializer}
    body = AvroSerializer(client, json.dumps(ROW), conf=settings)(value, theirs)
    assert serializer(value, ours) == serializer(value, ours) == body
    assert ours.headers == theirs.headers
    marked = dict(ours.headers)["__key_schema_id"]
    assert Deserializer(client)(body, theirs) == Deserializer(client)(marked + body) == value
    with pytest.raises(UsageError, match="headers="):
        serializer(value, Context("rows"))


@pytest.mark.parametrize(
    ("strategy", "subjects"),
    [
        ("topic", ["a-value", "b-key"]),
        ("record", ["Row"]),
        ("topic_record", ["a-Row", "b-Row"]),
        (sr.topic_record_subject_name_strategy, ["a-Row", "b-Row"]),
    ],
)
def test_subject_strategies(client, strategy, subjects):
    serializer = Serializer(client, ROW, subject_strategy=strategy)
    for ctx in (Context("a"), SerializationContext("b", MessageField.KEY)):
        assert Deserializer(client)(serializer(ROWS[1], ctx)) == ROWS[1]
    assert sorted(client.get_subjects()) == subjects


def test_without_auto_registration_and_with_the_latest_version(client):
    careful = Serializer(client, ROW, auto_register=False)
    with pytest.raises(UnknownSchemaError, match="rows-value"):
        careful(ROWS[1], CTX)
    assert Serializer(client, ROW)(ROWS[1], CTX) == careful(ROWS[1], CTX)
    Serializer(client, record("Row", id="long", note=optional("string")))(ROWS[1], CTX)
    latest = Serializer(client, use_latest=True)(ROWS[1], CTX)
    assert Deserializer(client)(latest) == {"id": 1, "note": None}


@pytest.mark.parametrize(
    ("message", "headers", "error", "text"),
    [
        (b"", None, FramingError, "too short"),
        (b"\0\0\0", None, FramingError, "too short"),
        (b"\x01" + bytes(9), None, FramingError, "too short"),
        (b'{"id": 1}', None, FramingError, "wrong magic byte 0x7b"),
        (b"\0\0\0\0\x63" + BODY, None, UnknownSchemaError, "schema id 99"),
        (struct.pack(">BQ", 0, 1) + BODY, None, FramingError, "global id"),
        (
            b"\0\0\0\0\x01" + BODY,
            [("apicurio.value.globalId", bytes(8))],
            FramingError,
            "global id",
        ),
    ],
)
@pytest.mark.parametrize("kind", [ConfluentRegistry, ApicurioRegistry])
def test_a_bad_message_says_what_is_wrong(client, kind, message, headers, error, text):
    Serializer(client, ROW)(ROWS[1], CTX)
    with pytest.raises(error, match=text):
        Deserializer(kind(client))(message, Context("rows", "value", headers))


def test_a_content_id_in_an_apicurio_header(client):
    schema_id = Serializer(client, ROW)(ROWS[1], CTX)[1:5]
    ctx = Context("rows", "value", {"apicurio.value.contentId": bytes(4) + schema_id})
    assert Deserializer(ApicurioRegistry(client))(BODY, ctx) == ROWS[1]
    with pytest.raises(FramingError, match="ApicurioRegistry"):
        Deserializer(client)(BODY, ctx)


def test_a_registry_of_the_user_and_the_bound_on_the_cache():
    class Numbered:
        asked = 0

        def register(self, subject, schema, *, create):
            return RegisteredSchema(7, schema)

        def look_up(self, schema_id):
            self.asked += 1
            return RegisteredSchema(schema_id, json.dumps(ROW))

        def frame(self, schema_id, field):
            return Frame(schema_id.to_bytes(2))

        def unframe(self, message, ctx):
            return int.from_bytes(message[:2]), message, 2

    deserializer = Deserializer(registry := Numbered())
    assert Serializer(registry, ROW)(ROWS[1], CTX) == b"\0\x07" + BODY
    for number in (0, 0, *range(1, 5000), 4999, 0):
        assert deserializer(number.to_bytes(2) + BODY) == ROWS[1]
    assert registry.asked == 5001


@pytest.mark.parametrize("kind", [list, dict])
def test_an_id_in_forwarded_headers_does_not_outlive_its_message(client, kind):
    ctx = Context("rows", "value", kind([("trace", b"1")]))
    Serializer(ConfluentRegistry(client, guid_header=True), "string")("old", ctx)
    message = Serializer(client, ROW)(ROWS[1], ctx._replace(topic="other"))
    assert ctx.headers == kind([("trace", b"1")])
    assert Deserializer(client)(message, ctx) == ROWS[1]


@dataclasses.dataclass
class Paid:
    id: int


@dataclasses.dataclass
class Refunded:
    id: int


@pytest.mark.parametrize(
    ("strategy", "subjects"),
    [
        ("record", ["Paid", "Refunded"]),
        ("topic_record", ["rows-Paid", "rows-Refunded"]),
        ("topic", ["rows-value"]),
    ],
)
def test_several_event_types_on_one_topic(client, strategy, subjects):
    write = Serializer(client, Paid | Refunded, subject_strategy=strategy)
    read = Deserializer(client, type=Paid | Refunded, subject_strategy=strategy)
    events = [Refunded(1), Paid(1), Refunded(2)]
    assert [read(write(event, CTX), CTX) for event in events] == events
    assert read(write(type("Late", (Paid,), {})(3), CTX), CTX) == Paid(3)
    assert sorted(client.get_subjects()) == subjects


def test_classes_that_get_one_subject_are_one_union(client):
    write = Serializer(client, Paid | Refunded, subject_strategy=lambda ctx, _: ctx.topic)
    assert [write(one, CTX)[4:] for one in (Paid(1), Refunded(1))] == [b"\1\0\2", b"\1\2\2"]


def test_a_value_whose_class_picks_no_schema_is_refused(client):
    with pytest.raises(TypeError, match="must be Paid . Refunded, got dict"):
        Serializer(client, Paid | Refunded, subject_strategy="record")({"id": 1}, CTX)
    with pytest.raises(UsageError, match="apart"):
        Serializer(client, list[Paid] | list[Refunded], subject_strategy="record")


def test_inspect_looks_only_at_the_framing(client):
    message = Serializer(client, ROW)(ROWS[1], CTX)
    read = Deserializer(client, type=Paid | Refunded)
    assert (read.inspect(message[:5], CTX), read.inspect(None)) == ((1, "Row", ROW), None)


@pytest.mark.parametrize(
    ("mark", "is_alike"), [({"avro.java.string": "String"}, True), ({"logicalType": "uuid"}, False)]
)
def test_a_referenced_type_may_be_spelled_out_if_it_means_the_same(client, mark, is_alike):
    referring(client, ROW)
    inlined = record("Row", id="long", name={"type": "string", **mark})
    schema = referring(client, record("Outer", row=inlined), "Row")
    with nullcontext() if is_alike else pytest.raises(SchemaParseException, match="redefined"):
        assert Serializer(client, schema)({"row": ROWS[1]}, CTX)[5:] == BODY
