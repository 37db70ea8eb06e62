"""Kafka messages whose schemas are in a registry."""

from avrocore.kafka.apicurio import ApicurioNativeRegistry
from avrocore.kafka.confluent import ApicurioRegistry, ConfluentRegistry
from avrocore.kafka.deserializers import AsyncDeserializer, Deserializer, MessageInfo
from avrocore.kafka.glue import GlueRegistry
from avrocore.kafka.protocol import Context, Frame, RegisteredSchema, Registry
from avrocore.kafka.serializers import AsyncSerializer, Serializer

__all__ = [
    "ApicurioNativeRegistry",
    "ApicurioRegistry",
    "AsyncDeserializer",
    "AsyncSerializer",
    "ConfluentRegistry",
    "Context",
    "Deserializer",
    "Frame",
    "GlueRegistry",
    "MessageInfo",
    "RegisteredSchema",
    "Registry",
    "Serializer",
]
