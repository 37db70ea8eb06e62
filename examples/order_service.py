"""An asyncio service that turns orders into invoices, and sets bad messages aside.

python order_service.py BROKERS REGISTRY_URL
"""

import asyncio
import sys
from decimal import Decimal
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from confluent_kafka.schema_registry import AsyncSchemaRegistryClient
from pydantic import BaseModel, Field, PositiveInt, ValidationError

from avrocore import AvroError
from avrocore.errors import RegistryError, RegistryUnreachableError
from avrocore.kafka import AsyncDeserializer, AsyncSerializer, Context


class Order(BaseModel):
    id: int
    count: PositiveInt
    price: Decimal = Field(max_digits=9, decimal_places=2)


class Invoice(BaseModel):
    order_id: int
    total: Decimal = Field(max_digits=18, decimal_places=2)


async def patiently(call: Any, *arguments: Any) -> Any:
    """An outage says nothing about the message, so wait for the registry to come back."""
    while True:
        try:
            return await call(*arguments)
        except RegistryUnreachableError as error:
            print("waiting:", error, flush=True)
            await asyncio.sleep(0.5)


async def serve(brokers: str, registry: AsyncSchemaRegistryClient) -> None:
    read, write = AsyncDeserializer(registry, type=Order), AsyncSerializer(registry, Invoice)
    consumer = AIOKafkaConsumer(
        "orders",
        bootstrap_servers=brokers,
        group_id="invoicing",
        auto_offset_reset="earliest",
        enable_auto_commit=False,
    )

    async def handle(record: Any) -> None:
        try:
            ctx = Context(record.topic, "value", record.headers)
            order = await patiently(read, record.value, ctx)
        except (AvroError, ValidationError) as error:
            if type(error) is RegistryError:  # Such as a wrong password, which every message meets.
                raise
            headers = [*record.headers, ("error", str(error).encode())]
            await producer.send_and_wait("orders.dead", record.value, record.key, headers=headers)
            return
        if order is not None:
            invoice = Invoice(order_id=order.id, total=order.count * order.price)
            message = await patiently(write, invoice, Context("invoices"))
            await producer.send_and_wait("invoices", message, record.key)

    async with AIOKafkaProducer(bootstrap_servers=brokers) as producer, consumer:
        while True:
            polled = await consumer.getmany(timeout_ms=1000)
            for records in polled.values():
                for record in records:
                    await handle(record)
            if polled:
                await consumer.commit()


async def main(brokers: str, url: str) -> None:
    async with AsyncSchemaRegistryClient({"url": url, "max.retries": 0}) as registry:
        await serve(brokers, registry)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
