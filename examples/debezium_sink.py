"""Saves Debezium's change events as Parquet files, one for each polled batch.

python debezium_sink.py BROKERS REGISTRY_URL TOPIC FOLDER
"""

import sys
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from confluent_kafka import Consumer, Producer
from confluent_kafka.schema_registry import SchemaRegistryClient

from avrocore import AvroError
from avrocore.kafka import Deserializer


def main(brokers: str, url: str, topic: str, folder: str) -> None:
    settings = {"bootstrap.servers": brokers}
    deserializer = Deserializer(SchemaRegistryClient({"url": url}), logical_types="vendor")
    dead_letters, undelivered = Producer(settings), []
    consumer = Consumer(
        settings
        | {"group.id": "sink", "auto.offset.reset": "earliest", "enable.auto.commit": False}
    )

    def set_aside(message: Any, error: AvroError) -> None:
        dead_letters.produce(
            f"{topic}.dead",
            message.value(),
            message.key(),
            headers=[*(message.headers() or ()), ("error", str(error).encode())],
            on_delivery=lambda failure, _: failure and undelivered.append(failure),
        )

    consumer.subscribe([topic])
    try:
        while True:
            if not (messages := consumer.consume(10_000, 1)):
                continue
            include = ("key", "partition", "offset", "timestamp")
            table = deserializer.to_table(messages, include=include, on_error=set_aside)
            name = f"{messages[0].partition()}-{messages[0].offset()}.parquet"
            pq.write_table(table, hidden := Path(folder, f".{name}"))
            hidden.rename(Path(folder, name))
            if dead_letters.flush(30) or undelivered:
                raise SystemExit(f"a dead letter was not delivered: {undelivered}")
            consumer.commit(asynchronous=False)  # Only now that every message is somewhere safe.
    finally:
        consumer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
