"""One message for each order, beside other formats."""

import json
from collections import deque

import fastavro
import msgspec
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from test_rows import DropIn
from workloads import WORKLOADS

import avrocore

ORDERS = WORKLOADS["orders"]


def order_class():
    Field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="order.proto", syntax="proto3")
    currency = file.enum_type.add(name="Currency")
    for number, name in enumerate(["USD", "EUR", "RUB"]):
        currency.value.add(name=name, number=number)
    add = file.message_type.add(name="Order").field.add
    add(name="id", number=1, type=Field.TYPE_INT64)
    add(name="user_id", number=2, type=Field.TYPE_INT64)
    add(name="total", number=3, type=Field.TYPE_DOUBLE)
    add(name="currency", number=4, type=Field.TYPE_ENUM, type_name="Currency")
    add(name="items", number=5, type=Field.TYPE_STRING, label=Field.LABEL_REPEATED)
    (pool := descriptor_pool.DescriptorPool()).Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Order"))


Order, CURRENCIES = order_class(), ["USD", "EUR", "RUB"]


def from_protobuf(message):
    order = Order.FromString(message)
    return {
        "id": order.id,
        "user_id": order.user_id,
        "total": order.total,
        "currency": CURRENCIES[order.currency],
        "items": list(order.items),
    }


FASTAVRO, COMPACT = DropIn(fastavro, ORDERS.schema), json.JSONEncoder(separators=(",", ":"))
FORMATS = {
    "fastavro": (FASTAVRO.encode, FASTAVRO.decode),
    "avrocore": (avrocore.Encoder(ORDERS.schema).encode, avrocore.Decoder(ORDERS.schema).decode),
    "json": (lambda order: COMPACT.encode(order).encode(), json.loads),
    "protobuf": (lambda order: Order(**order).SerializeToString(), from_protobuf),
    "msgspec MessagePack": (msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder().decode),
}


@pytest.mark.parametrize("library", FORMATS)
@pytest.mark.parametrize("job", ["decode", "encode"])
def test_format(measure, job, library):
    (encode, decode), records = FORMATS[library], ORDERS.records(0.5)
    messages = list(map(encode, records))
    assert list(map(decode, messages)) == records
    call, inputs = (decode, messages) if job == "decode" else (encode, records)
    size = f"{sum(map(len, messages)) / len(messages):.0f} bytes"
    measure(
        "formats",
        "orders",
        job,
        library,
        "fastavro",
        lambda: deque(map(call, inputs), maxlen=0),
        size=size,
    )
