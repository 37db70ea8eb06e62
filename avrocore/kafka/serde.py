"""Serializers that ask a registry once, and then run the compiled plan."""

import threading
from collections.abc import Hashable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, overload

from avrocore._compile.cache import CompiledSchema, keep
from avrocore._compile.options import UNTYPED, Annotation, LogicalTypes, Read
from avrocore._container.frames import sized
from avrocore._datum import Decoder, Encoder
from avrocore._extras import require
from avrocore.errors import AvroError, UsageError
from avrocore.kafka.protocol import Buffer, Context, Frame, field_of
from avrocore.kafka.schemas import (
    SubjectStrategy,
    compile_registered,
    given_schema,
    registry_of,
    subject_for,
)
from avrocore.limits import DEFAULT_LIMITS, Limits

if TYPE_CHECKING:
    import pyarrow

_MOST_CACHED = 4096
_STRATEGIES = ("topic", "record", "topic_record")
_BYTES = Decoder("bytes")


class _Route(NamedTuple):
    """`plain` means that a message is just the prefix and the encoded value."""

    encoder: Encoder
    plain: bool
    frame: Frame
    raw_bytes: bool


class Serializer:
    """Turns values into Kafka messages when called as `(value, ctx)`. Threads may share it.

    Args:
        registry: confluent-kafka's `SchemaRegistryClient`, or any `Registry`.
        schema: A schema, its JSON text, a class, or confluent-kafka's `Schema` with
            references. It may be None with `use_latest`.
        subject_strategy: `"topic"` gives `<topic>-value` or `-key`, `"record"` the schema's full
            name, and `"topic_record"` `<topic>-<full name>`. A function gets `(ctx, full name)`.
        auto_register: Register the schema if the subject lacks it. Without this, that is an error.
        use_latest: Write with the subject's latest version, as it is at the first message. Values
            of `schema` are converted to it exactly, or refused.

    The other options are those of `Encoder`.
    """

    def __init__(
        self,
        registry: Any,
        schema: Any = None,
        *,
        subject_strategy: str | SubjectStrategy = "topic",
        auto_register: bool = True,
        use_latest: bool = False,
        strict: bool = False,
        strict_allow_default: bool = False,
        disable_tuple_notation: bool = False,
        limits: Limits | None = None,
    ) -> None:
        if not callable(subject_strategy) and subject_strategy not in _STRATEGIES:
            raise UsageError(f"subject_strategy is a function or one of {', '.join(_STRATEGIES)}")
        if schema is None and not use_latest:
            raise UsageError("pass a schema, or use_latest=True")
        self.registry = registry_of(registry)
        self._limits = limits or DEFAULT_LIMITS
        self._schema: CompiledSchema | None = None
        self._text = None
        if schema is not None:
            self._schema, text = given_schema(
                schema, self.registry, self._limits, is_stored=use_latest or not auto_register
            )
            self._text = None if use_latest else text
        self._strategy = subject_strategy
        self._create = auto_register
        self._encoder_for = partial(
            Encoder,
            strict=strict,
            strict_allow_default=strict_allow_default,
            disable_tuple_notation=disable_tuple_notation,
            limits=limits,
        )
        self._routes: dict[Hashable, _Route] = {}
        self._lock = threading.Lock()

    def __call__(self, value: Any, ctx: Any = None) -> bytes | None:
        """The message for the value. None, a tombstone, passes through."""
        if value is None:
            return None
        key = None if ctx is None else (ctx.topic, ctx.field)
        encoder, plain, frame, raw_bytes = self._routes.get(key) or self._route(key, ctx)
        if ctx is not None and ctx.headers:
            _drop_headers(ctx.headers, frame.outdated)
        if plain:
            return encoder.encode_after(frame[0], value)
        body = encoder.encode(value)
        if raw_bytes:
            body = _BYTES.decode(body)
        if frame.header:
            _set_header(ctx, *frame.header)
        return frame.prefix + (frame.pack(body) if frame.pack else body)

    def _route(self, key: Hashable, ctx: Any) -> _Route:
        with self._lock:
            if route := self._routes.get(key):
                return route
            subject = subject_for(self._strategy, ctx, self._schema)
            registered = self.registry.register(subject, self._text, create=self._create)
            schema = compile_registered(registered, self._limits)
            frame = self.registry.frame(registered.id, field_of(ctx))
            raw_bytes = registered.raw_bytes and schema.root.kind == "bytes"
            plain = not (raw_bytes or frame.header or frame.pack)
            encoder = self._encoder_for(self._schema or schema, _stored_as=schema)
            route = _Route(encoder, plain, frame, raw_bytes)
            return keep(self._routes, key, route, _MOST_CACHED)


def _drop_headers(headers: Any, names: tuple[str, ...]) -> None:
    """Headers that are passed on from another message hold the id of that message's schema."""
    if isinstance(headers, dict):
        for name in names:
            headers.pop(name, None)
    elif any(header[0] in names for header in headers):
        headers[:] = [header for header in headers if header[0] not in names]


def _set_header(ctx: Any, name: str, value: bytes) -> None:
    headers = None if ctx is None else ctx.headers
    if isinstance(headers, dict):
        headers[name] = value
    elif isinstance(headers, list):  # The list may come from a consumed or an earlier message.
        _drop_headers(headers, (name,))
        headers.append((name, value))
    else:
        raise UsageError("the schema id goes in a header: produce with headers=[] or a dict")


class _Writer(NamedTuple):
    decoder: Decoder
    raw_bytes: bool
    schema: CompiledSchema


class Deserializer(Generic[Read]):
    """Turns Kafka messages into values when called as `(message, ctx)`. Threads may share it.

    Args:
        registry: confluent-kafka's `SchemaRegistryClient`, or any `Registry`.
        reader_schema: The schema to resolve every message to, in any form that `Serializer` takes.

    The other options are those of `Decoder`.
    """

    def __init__(
        self,
        registry: Any,
        reader_schema: Any = None,
        *,
        return_record_name: bool = False,
        return_record_name_override: bool = False,
        handle_unicode_errors: str = "strict",
        return_named_type: bool = False,
        return_named_type_override: bool = False,
        logical_types: LogicalTypes = True,
        limits: Limits | None = None,
        type: Annotation[Read] = UNTYPED,
    ) -> None:
        self.registry = registry_of(registry)
        self._limits = limits or DEFAULT_LIMITS
        self._reader = None
        if reader_schema is not None:
            self._reader = given_schema(reader_schema, self.registry, self._limits)[0]
        self._decoder_for = partial(
            Decoder,
            reader_schema=self._reader,
            return_record_name=return_record_name,
            return_record_name_override=return_record_name_override,
            handle_unicode_errors=handle_unicode_errors,
            return_named_type=return_named_type,
            return_named_type_override=return_named_type_override,
            logical_types=logical_types,
            limits=limits,
            type=type,
        )
        # A wrong option fails now, not at the first message.
        self._decoder_for(self._reader or "null", type=type if self._reader else UNTYPED)
        self._logical_types = logical_types
        self._writers: dict[Hashable, _Writer] = {}
        self._lock = threading.Lock()

    @overload
    def __call__(self, message: Buffer, ctx: Any = None) -> Read: ...

    @overload
    def __call__(self, message: Buffer | None, ctx: Any = None) -> Read | None: ...

    def __call__(self, message: Buffer | None, ctx: Any = None) -> Any:
        """The value in the message. None, a tombstone, passes through."""
        if message is None:
            return None
        schema_id, buffer, start = self.registry.unframe(message, ctx)
        decoder, raw_bytes, _ = self._writers.get(schema_id) or self._writer(schema_id)
        if raw_bytes:
            return decoder.decode(sized(bytes(buffer[start:])))
        return decoder.decode_from(buffer, start, len(message))

    def to_table(
        self, messages: Iterable[Any], *, field: str = "value", **options: Any
    ) -> "pyarrow.Table":
        """A polled batch as an Arrow table, one row for each message, in order.

        Every column is nullable, and a tombstone is a row of nulls. Without a reader schema, the
        batch's schema that holds all the others' data is used.

        Args:
            messages: confluent-kafka's messages, or their bytes.
            field: Whether to decode each message's `"key"` or its `"value"`.
            options: `columns`, as for `avrocore.arrow.read_table`.
        """
        require("pyarrow", "arrow")
        from avrocore._dataset.messages import mixed_table

        schemas: list[CompiledSchema | None] = []
        buffers: list[Buffer | None] = []
        starts = []
        for index, message in enumerate(messages):
            schema, buffer, start = None, None, 0
            try:
                ctx = None
                if hasattr(message, "headers"):
                    if not callable(message.headers):
                        raise UsageError(
                            "pass the bytes of a message that is not confluent-kafka's"
                        )
                    if message.error():
                        raise UsageError(f"the consumer reported an error: {message.error()}")
                    ctx = Context(message.topic(), field, message.headers())
                    message = getattr(message, field)()
                if message is not None:
                    schema_id, buffer, start = self.registry.unframe(message, ctx)
                    _, raw_bytes, schema = self._writers.get(schema_id) or self._writer(schema_id)
                    if raw_bytes:
                        buffer, start = sized(bytes(buffer[start:])), 0
            except AvroError as error:
                error.source = f"message {index}"
                raise
            schemas.append(schema)
            buffers.append(buffer)
            starts.append(start)
        settings = {"logical_types": self._logical_types, "limits": self._limits, **options}
        return mixed_table(schemas, buffers, starts, self._reader, **settings)

    def _writer(self, schema_id: Hashable) -> _Writer:
        with self._lock:
            if writer := self._writers.get(schema_id):
                return writer
            registered = self.registry.look_up(schema_id)
            schema = compile_registered(registered, self._limits)
            raw_bytes = registered.raw_bytes and schema.root.kind == "bytes"
            writer = _Writer(self._decoder_for(schema), raw_bytes, schema)
            return keep(self._writers, schema_id, writer, _MOST_CACHED)
