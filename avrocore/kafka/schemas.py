"""The forms in which a schema reaches a serializer, and the subjects that it is filed under."""

from collections.abc import Callable
from typing import Any, get_origin

from avrocore._compile.cache import CompiledSchema, compile_foreign, compile_schema, json_of
from avrocore._compile.schema_json import standard_text
from avrocore._model.types import Named
from avrocore.errors import UsageError
from avrocore.kafka.confluent import ConfluentRegistry
from avrocore.kafka.protocol import RegisteredSchema, Registry, field_of
from avrocore.limits import Limits

SubjectStrategy = Callable[[Any, str | None], str]


def registry_of(registry: Any) -> Registry:
    if isinstance(registry, Registry):
        return registry
    if hasattr(registry, "get_schema_by_guid"):
        return ConfluentRegistry(registry)
    raise UsageError(
        "a registry is a SchemaRegistryClient, a GlueRegistry or another avrocore.kafka.Registry, "
        f"not {type(registry).__name__}"
    )


def compile_registered(schema: RegisteredSchema, limits: Limits) -> CompiledSchema:
    references = [text.encode() for text in schema.references]
    return compile_foreign(schema.text.encode(), limits, references)


def is_annotation(schema: Any) -> bool:
    """A class, or a union, an alias or a generic class with its arguments."""
    is_alias = hasattr(schema, "__value__") or hasattr(schema, "__supertype__")
    return isinstance(schema, type) or get_origin(schema) is not None or is_alias


def given_schema(
    schema: Any, registry: Registry, limits: Limits, *, is_stored: bool = False
) -> tuple[CompiledSchema, Any]:
    """The compiled form of a caller's schema, and the form to register.

    One that the registry must hold already, since it `is_stored`, may have a bad default.
    """
    if hasattr(schema, "schema_str"):
        if not isinstance(registry, ConfluentRegistry):
            raise UsageError("confluent-kafka's Schema goes only with its own client")
        return compile_registered(registry.describe(schema), limits), schema
    if isinstance(schema, str) and (text := schema.lstrip("\ufeff").strip()).startswith(
        tuple('{["')
    ):
        return compile_schema(json_of(text.encode(), limits), limits, any_default=is_stored), text
    if is_annotation(schema):
        from avrocore.records import schema_of

        schema = schema_of(schema)
    compiled = compile_schema(schema, limits, any_default=is_stored)
    return compiled, standard_text(compiled)


def subject_for(strategy: str | SubjectStrategy, ctx: Any, schema: CompiledSchema | None) -> str:
    name = schema.root.full_name if schema and isinstance(schema.root, Named) else None
    if callable(strategy):
        return strategy(ctx, name)
    if strategy != "topic" and name is None:
        raise UsageError(f"the {strategy} subject strategy needs a schema that is a named type")
    if strategy == "record":
        return str(name)
    if ctx is None:
        raise UsageError(f"the {strategy} subject strategy needs a context with the topic")
    return f"{ctx.topic}-{field_of(ctx) if strategy == 'topic' else name}"
