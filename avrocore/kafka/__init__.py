"""Kafka messages whose schemas are in a registry."""

from avrocore.kafka.confluent import ApicurioRegistry, ConfluentRegistry
from avrocore.kafka.glue import GlueRegistry
from avrocore.kafka.protocol import Context, Frame, RegisteredSchema, Registry
from avrocore.kafka.serde import Deserializer, Serializer

__all__ = [
    "ApicurioRegistry",
    "ConfluentRegistry",
    "Context",
    "Deserializer",
    "Frame",
    "GlueRegistry",
    "RegisteredSchema",
    "Registry",
    "Serializer",
]
