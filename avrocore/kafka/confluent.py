"""Confluent's Schema Registry, and Apicurio through its Confluent-compatible API."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import UUID

from avrocore._extras import require
from avrocore.errors import (
    AvroError,
    FramingError,
    RegistryError,
    RegistryUnreachableError,
    UnknownSchemaError,
)
from avrocore.kafka.protocol import Buffer, Frame, RegisteredSchema, field_of, too_short

_ID = struct.Struct(">BI")
_GUID_SIZE = 17
_GLOBAL_ID = (
    "an 8-byte Apicurio global id, which the Confluent API would resolve to the wrong schema; "
    "have the producer write 4-byte content ids"
)


@contextmanager
def _asking(what: str) -> Iterator[None]:
    try:
        yield
    except AvroError:
        raise
    except Exception as error:
        status = getattr(error, "http_status_code", None)
        if status == 404:
            raise UnknownSchemaError(f"the registry does not know {what}: {error}") from error
        # By name, since the client's HTTP library differs between its releases.
        broken = any(cls.__name__ in ("TransportError", "OSError") for cls in type(error).__mro__)
        if broken or status in (502, 503, 504):
            text = f"the registry is unreachable when asked for {what}: {error}"
            raise RegistryUnreachableError(text) from error
        raise RegistryError(f"the registry refused {what}: {error}") from error


def _check_usable(schema: Any, what: str) -> None:
    if (schema.schema_type or "AVRO") != "AVRO":
        raise RegistryError(f"{what} is a {schema.schema_type} schema, not Avro")
    kinds = ("domain_rules", "encoding_rules", "migration_rules")
    rules = [rule for kind in kinds for rule in getattr(schema.rule_set, kind, None) or ()]
    if names := [f"{rule.name} ({rule.type})" for rule in rules if not rule.disabled]:
        raise RegistryError(
            f"{what} has data rules, which avrocore does not run: {', '.join(names)}; "
            "use confluent-kafka's own serializers for it"
        )


class ConfluentRegistry:
    """Confluent's formats over confluent-kafka's `SchemaRegistryClient`.

    A bare client is wrapped in this by itself. Messages are read in either form.

    Args:
        guid_header: Write the schema's GUID in a Kafka header, in place of the 5-byte prefix.
    """

    _raw_bytes = True

    def __init__(self, client: Any, *, guid_header: bool = False) -> None:
        self.client = client
        self._guid_header = guid_header

    def register(self, subject: str, schema: Any, *, create: bool) -> RegisteredSchema:
        """`schema` may also be confluent-kafka's `Schema`, which can hold references."""
        if isinstance(schema, str):
            schema = require("confluent_kafka.schema_registry", "kafka").Schema(schema, "AVRO")
        what = f"subject {subject}"
        if schema is None:
            found = self._latest(subject)
            schema = found.schema
        else:
            _check_usable(schema, "the schema")
            # A version without the subject's rules would put its secrets on the wire in the clear.
            with suppress(UnknownSchemaError):
                self._latest(subject)
            with _asking(f"this schema under {what}"):
                ask = (
                    self.client.register_schema_full_response
                    if create
                    else self.client.lookup_schema
                )
                found = ask(subject, schema)
            _check_usable(found.schema, what)
            self.look_up(found.schema_id)  # The answers above may leave the rules out.
        if self._guid_header and not found.guid:
            raise RegistryError("the registry gives no GUIDs; write without guid_header")
        return self.describe(schema, UUID(found.guid) if self._guid_header else found.schema_id)

    def _latest(self, subject: str) -> Any:
        with _asking(f"subject {subject}"):
            # get_latest_version would answer from the client's cache, however old that is.
            latest = self.client.get_version(subject, "latest")
        _check_usable(latest.schema, f"subject {subject}")
        return latest

    def look_up(self, schema_id: int | UUID) -> RegisteredSchema:
        with _asking(f"schema id {schema_id}"):
            if isinstance(schema_id, UUID):
                schema = self.client.get_schema_by_guid(str(schema_id))
            else:
                schema = self.client.get_schema(schema_id)
        return self.describe(schema, schema_id)

    def describe(self, schema: Any, schema_id: int | UUID | None = None) -> RegisteredSchema:
        """confluent-kafka's `Schema`, with its references fetched."""
        _check_usable(schema, f"schema id {schema_id}" if schema_id else "the schema")
        references = tuple(self._referenced(schema, set()))
        return RegisteredSchema(schema_id, schema.schema_str, references, self._raw_bytes)

    def _referenced(self, schema: Any, seen: set[tuple[str, int]]) -> Iterator[str]:
        for reference in schema.references or ():
            if (key := (reference.subject, reference.version)) not in seen:
                seen.add(key)
                with _asking(what := "version {1} of subject {0}".format(*key)):
                    referenced = self.client.get_version(*key, True).schema
                _check_usable(referenced, what)
                yield from self._referenced(referenced, seen)
                yield referenced.schema_str

    def frame(self, schema_id: int | UUID, field: str) -> Frame:
        header = f"__{field}_schema_id"
        marks = ("contentId", "globalId", "encoding")
        outdated = (header, *(f"apicurio.{field}.{mark}" for mark in marks))
        if isinstance(schema_id, UUID):
            return Frame(b"", (header, b"\x01" + schema_id.bytes), outdated=outdated)
        return Frame(_ID.pack(0, schema_id), outdated=outdated)

    def unframe(self, message: Buffer, ctx: Any) -> tuple[int | UUID, Buffer, int]:
        if ctx is not None and ctx.headers:
            schema_id = self._id_in(dict(ctx.headers), field_of(ctx))
            if schema_id is not None:
                return schema_id, message, 0
        if len(message) >= _ID.size:
            magic, schema_id = _ID.unpack_from(message)
            if schema_id and not magic:
                return schema_id, message, _ID.size
        return _guid_prefix(message), message, _GUID_SIZE

    def _id_in(self, headers: dict[str, Any], field: str) -> int | UUID | None:
        if (marked := headers.get(f"__{field}_schema_id")) is not None:
            return self.unframe(marked, None)[0]
        if f"apicurio.{field}.contentId" in headers:
            raise FramingError("the message has an Apicurio id: use ApicurioRegistry(client)")
        if f"apicurio.{field}.globalId" in headers:
            raise FramingError(f"the message's header holds {_GLOBAL_ID}")
        return None


def _guid_prefix(message: Buffer) -> UUID:
    """The GUID of a message that has no valid 4-byte id, or the reason why it has neither."""
    if message and message[0] > 1:
        raise FramingError(
            f"wrong magic byte {message[0]:#04x}: Confluent's format has 0x00 or 0x01"
        )
    needed = _GUID_SIZE if message and message[0] else _ID.size
    if len(message) < needed:
        raise too_short(message, needed)
    if not message[0]:
        raise FramingError(f"the schema id is 0: the message probably starts with {_GLOBAL_ID}")
    return UUID(bytes=bytes(message[1:_GUID_SIZE]))


class ApicurioRegistry(ConfluentRegistry):
    """Apicurio's content ids, over a `SchemaRegistryClient` for its `/apis/ccompat/v7` URL."""

    _raw_bytes = False

    def __init__(self, client: Any) -> None:
        super().__init__(client)

    def _id_in(self, headers: dict[str, Any], field: str) -> int | UUID | None:
        if headers.get(f"apicurio.{field}.encoding") in (b"JSON", "JSON"):
            raise FramingError("the message is in Avro's JSON encoding, not the binary one")
        if (content_id := headers.get(f"apicurio.{field}.contentId")) is not None:
            return int.from_bytes(content_id, "big")
        return super()._id_in(headers, field)
