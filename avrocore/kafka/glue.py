"""The AWS Glue Schema Registry."""

import time
from contextlib import suppress
from typing import Any
from uuid import UUID

from avrocore._container.codecs import ZLIB
from avrocore._extras import require
from avrocore.errors import (
    CorruptFileError,
    DecodeError,
    FramingError,
    RegistryError,
    RegistryUnreachableError,
    UnknownSchemaError,
)
from avrocore.kafka.protocol import Buffer, Frame, RegisteredSchema, too_short
from avrocore.limits import DEFAULT_LIMITS, Limits

_MAGIC, _PLAIN, _ZLIB = 3, 0, 5
_HEADER_SIZE = 18
_PAUSES = (0.1, 0.2, 0.4, 0.8, 1.5, 3, 6, 9, 9)  # While Glue checks a new version.


class _ExistsError(RegistryError):
    """Another producer created the schema first."""


class GlueRegistry:
    """Glue's format over `boto3.client("glue")`. A subject is the name of a Glue schema.

    Args:
        registry_name: The registry to write to; reading needs none.
        compression: `"zlib"` compresses the body of each message. Both kinds are always read.
        compatibility: The mode of a schema that gets created.
        limits: Bounds the size of a decompressed body, as that of a block.
    """

    def __init__(
        self,
        client: Any,
        registry_name: str = "default-registry",
        *,
        compression: str | None = None,
        compatibility: str = "BACKWARD",
        limits: Limits | None = None,
    ) -> None:
        if compression not in (None, "zlib"):
            raise RegistryError(f'Glue\'s compression is None or "zlib", not {compression!r}')
        self.client = client
        self._registry_name = registry_name
        self._compression = compression
        self._compatibility = compatibility
        self._limits = limits or DEFAULT_LIMITS

    def _ask(self, what: str, operation: str, **arguments: Any) -> Any:
        failures = require("botocore.exceptions", "glue")
        try:
            return getattr(self.client, operation)(**arguments)
        except (failures.ConnectionError, failures.HTTPClientError) as error:
            text = f"Glue is unreachable when asked for {what}: {error}"
            raise RegistryUnreachableError(text) from error
        except (failures.ClientError, failures.BotoCoreError) as error:
            code = getattr(error, "response", {}).get("Error", {}).get("Code")
            if code == "EntityNotFoundException":
                raise UnknownSchemaError(f"Glue does not know {what}: {error}") from error
            kind = _ExistsError if code == "AlreadyExistsException" else RegistryError
            raise kind(f"Glue refused {what}: {error}") from error

    def register(self, subject: str, schema: str | None, *, create: bool) -> RegisteredSchema:
        what = f"schema {subject} in {self._registry_name}"
        named = {"SchemaId": {"RegistryName": self._registry_name, "SchemaName": subject}}
        if schema is None:
            latest = {"LatestVersion": True}
            version = self._ask(what, "get_schema_version", **named, SchemaVersionNumber=latest)
        else:
            what, named = f"this version of {what}", {**named, "SchemaDefinition": schema}  # type: ignore[dict-item]
            try:
                version = self._ask(what, "get_schema_by_definition", **named)
            except UnknownSchemaError:
                if not create:
                    raise
                version = self._add(what, subject, named)
        return self._available(version["SchemaVersionId"], what)

    def _add(self, what: str, subject: str, named: dict[str, Any]) -> Any:
        with suppress(UnknownSchemaError):
            return self._ask(what, "register_schema_version", **named)
        with suppress(_ExistsError):
            return self._ask(
                what,
                "create_schema",
                RegistryId={"RegistryName": self._registry_name},
                SchemaName=subject,
                DataFormat="AVRO",
                Compatibility=self._compatibility,
                SchemaDefinition=named["SchemaDefinition"],
            )
        return self._ask(what, "register_schema_version", **named)

    def _available(self, version_id: str, what: str) -> RegisteredSchema:
        for pause in _PAUSES:
            version = self._ask(what, "get_schema_version", SchemaVersionId=version_id)
            if version["Status"] != "PENDING":
                break
            time.sleep(pause)
        if version["Status"] != "AVAILABLE":
            hint = "; it may break the compatibility mode" * (version["Status"] == "FAILURE")
            raise RegistryError(f"{what} has the status {version['Status']}{hint}")
        return _described(version)

    def look_up(self, schema_id: bytes) -> RegisteredSchema:
        version_id = str(UUID(bytes=schema_id))
        what = f"schema version {version_id}"
        return _described(self._ask(what, "get_schema_version", SchemaVersionId=version_id))

    def frame(self, schema_id: bytes, field: str) -> Frame:
        if self._compression:
            return Frame(bytes([_MAGIC, _ZLIB]) + schema_id, pack=lambda b: ZLIB.compress(b, None))
        return Frame(bytes([_MAGIC, _PLAIN]) + schema_id)

    def unframe(self, message: Buffer, ctx: Any) -> tuple[bytes, Buffer, int]:
        if message and message[0] != _MAGIC:
            raise FramingError(f"wrong magic byte {message[0]:#04x}: Glue's format has 0x03")
        if len(message) < _HEADER_SIZE:
            raise too_short(message, _HEADER_SIZE)
        schema_id = bytes(message[2:_HEADER_SIZE])
        if message[1] == _PLAIN:
            return schema_id, message, _HEADER_SIZE
        if message[1] != _ZLIB:
            raise FramingError(f"unknown compression byte {message[1]:#04x}")
        try:
            return schema_id, ZLIB.decompress(bytes(message[_HEADER_SIZE:]), self._limits), 0
        except CorruptFileError as error:
            raise DecodeError(f"the compressed body is damaged: {error.__cause__}") from None


def _described(version: dict[str, Any]) -> RegisteredSchema:
    version_id = version["SchemaVersionId"]
    if version["DataFormat"] != "AVRO":
        raise RegistryError(f"schema version {version_id} is {version['DataFormat']}, not Avro")
    return RegisteredSchema(UUID(version_id).bytes, version["SchemaDefinition"])
