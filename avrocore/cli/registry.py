"""A Confluent-compatible registry for the command, with credentials from the environment."""

import os
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote, urlsplit

from avrocore._compile.cache import CompiledSchema
from avrocore._extras import require
from avrocore.errors import AvroError, UnknownSchemaError, UsageError
from avrocore.kafka.confluent import ConfluentRegistry
from avrocore.kafka.requests import compile_registered
from avrocore.kafka.waiting import finish
from avrocore.limits import DEFAULT_LIMITS

_PREFIX = "SCHEMA_REGISTRY_"
_GROUPS = ("BASIC_AUTH_", "BEARER_AUTH_", "SSL_")
_SECRET_ENDINGS = ("info", "token", "secret", "password")


class Subjects:
    def __init__(self, client: Any) -> None:
        self._registry = ConfluentRegistry(client)

    def versions(self, subject: str, *, every: bool) -> list[CompiledSchema]:
        """Every version or only the latest; none if the subject is new."""
        try:
            found = finish(self._registry.versions(subject, every=every))
        except UnknownSchemaError:
            return []
        return [compile_registered(one, DEFAULT_LIMITS) for one in found]

    def publish(self, subject: str, text: str, references: list[tuple[str, str, int]]) -> int:
        """Returns the version. A reference is a full name, a subject and a version."""
        library = require("confluent_kafka.schema_registry", "kafka")
        schema = library.Schema(text, "AVRO", [library.SchemaReference(*one) for one in references])
        return finish(self._registry.publish(subject, schema))


@contextmanager
def connected(url: str) -> Iterator[Subjects]:
    """No error that leaves it holds a secret, not even where the server repeats one."""
    settings = {
        key.removeprefix(_PREFIX).lower().replace("_", "."): value.strip()
        for key, value in os.environ.items()
        if value and key.startswith(tuple(_PREFIX + group for group in _GROUPS))
    }
    if "bearer.auth.token" in settings:
        settings.setdefault("bearer.auth.credentials.source", "STATIC_TOKEN")
    secrets = [value for key, value in settings.items() if key.endswith(_SECRET_ENDINGS)]
    if "://" not in url:
        raise UsageError("a registry's URL starts with https:// or http://")
    if in_url := url.partition("://")[2].rpartition("@")[0]:
        secrets += [in_url, unquote(in_url)]
    library = require("confluent_kafka.schema_registry", "kafka")
    try:
        try:
            urlsplit(url).port  # noqa: B018
            client = library.SchemaRegistryClient.new_client({"url": url, **settings})
        except (TypeError, ValueError, OSError) as error:
            cause = "its URL is not valid" if in_url else error
            raise UsageError(f"the registry's settings are wrong: {cause}") from None
        yield Subjects(client)
    except AvroError as error:
        error.args = (_without(error.reason, secrets),)
        raise error from None


def _without(text: str, secrets: list[str]) -> str:
    for secret in secrets:
        encoded, escaped = b64encode(os.fsencode(secret)).decode(), repr(os.fsencode(secret))[2:-1]
        for form in (encoded, escaped, secret, secret.partition(":")[2]):
            text = text.replace(form, "***") if form else text
    return text
