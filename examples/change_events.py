"""A producer on version 1 of a Debezium-shaped schema feeds a consumer on version 2.

The broker and the registry are confluent-kafka's mocks, so this needs no servers.
"""

import datetime as dt
from decimal import Decimal
from typing import Any

from confluent_kafka import DeserializingConsumer, Producer, SerializingProducer, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient

from avrocore import compatibility
from avrocore.kafka import Deserializer, Serializer

TOPIC = "shop.public.customers"
MONEY = {"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 2}


def envelope(*columns: dict[str, Any]) -> dict[str, Any]:
    row = {"type": "record", "name": "Value", "fields": list(columns)}
    return {
        "type": "record",
        "name": f"{TOPIC}.Envelope",
        "fields": [
            {"name": "before", "type": ["null", row], "default": None},
            {"name": "after", "type": ["null", "Value"], "default": None},
            {"name": "op", "type": "string"},
            {"name": "ts_ms", "type": {"type": "long", "logicalType": "timestamp-millis"}},
        ],
    }


V1 = envelope(
    {"name": "id", "type": "int"},
    {"name": "mail", "type": "string"},
    {"name": "balance", "type": MONEY},
)
V2 = envelope(
    {"name": "id", "type": "long"},
    {"name": "email", "type": "string", "aliases": ["mail"]},
    {"name": "balance", "type": MONEY},
    {"name": "tier", "type": "string", "default": "basic"},
)


def main() -> None:
    print("Version 2 reading version 1:", compatibility.check(V2, V1))

    cluster = Producer({"test.mock.num.brokers": 1, "log_level": 3})
    broker = next(iter(cluster.list_topics(timeout=10).brokers.values()))
    settings = {"bootstrap.servers": f"{broker.host}:{broker.port}"}
    registry = SchemaRegistryClient.new_client({"url": "mock://example"})

    new = {"id": 7, "mail": "seven@example.com", "balance": Decimal("0.00")}
    paid = new | {"balance": Decimal("19.90")}
    now = {"ts_ms": dt.datetime.now(dt.UTC)}
    events = [
        now | {"op": "c", "after": new},
        now | {"op": "u", "before": new, "after": paid},
        now | {"op": "d", "before": paid},
        None,  # The tombstone that follows a delete.
    ]
    producer = SerializingProducer(settings | {"value.serializer": Serializer(registry, V1)})
    for event in events:
        producer.produce(TOPIC, b"7", event, partition=0)
    producer.flush(20)

    consumer = DeserializingConsumer(
        settings | {"group.id": "example", "value.deserializer": Deserializer(registry, V2)}
    )
    consumer.assign([TopicPartition(TOPIC, 0, 0)])
    for _ in events:
        event = consumer.poll(20).value()
        print(
            "tombstone" if event is None else f"{event['op']}: {event['after'] or event['before']}"
        )
    consumer.close()


if __name__ == "__main__":
    main()
