"""Deserializers, which ask a registry once for each schema and then run the compiled plan."""

import inspect
import json
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, NoReturn, overload

from avrocore._compile.cache import CompiledSchema, keep
from avrocore._compile.options import UNTYPED, Annotation, LogicalTypes, OutOfRange, Read
from avrocore._compile.schema_json import as_stored, standard_text
from avrocore._container.frames import sized
from avrocore._datum import Decoder
from avrocore._extras import require
from avrocore.errors import AvroError, UsageError
from avrocore.kafka.formats import shown_id
from avrocore.kafka.protocol import Buffer, Context, Registry
from avrocore.kafka.requests import MOST_CACHED, Requests, compile_registered
from avrocore.kafka.schemas import (
    GivenSchema,
    SubjectStrategy,
    check_strategy,
    name_of,
    subject_for,
)
from avrocore.kafka.tombstones import TablesMade
from avrocore.kafka.unchanged_values import check_all_sent, is_from_connect
from avrocore.kafka.waiting import NotYetError, Work, answer, finish
from avrocore.limits import DEFAULT_LIMITS, Limits
from avrocore.types import Schema

if TYPE_CHECKING:
    import pyarrow

    from avrocore._columns.tables import TableOptions

OnError = Callable[[Any, AvroError], Any]


class MessageInfo(NamedTuple):
    """The schema id of a message, and the writer schema that it names.

    Attributes:
        name: The full name of the writer schema; None if that is not a named type.
        schema: The writer schema, with the types that it refers to. Do not edit it.
    """

    schema_id: Hashable
    name: str | None
    schema: Schema


class WriterSchema:
    """A schema that messages were written with, compiled.

    `raw_bytes` is true if the schema is `"bytes"` and a message's body omits the length.
    """

    def __init__(self, schema_id: Hashable, schema: CompiledSchema, raw_bytes: bool) -> None:
        self.schema_id = schema_id
        self.schema = schema
        self.raw_bytes = raw_bytes and schema.root.kind == "bytes"

    @cached_property
    def info(self) -> MessageInfo:
        schema = json.loads(standard_text(self.schema))
        forgave = self.schema.parser.forgave
        return MessageInfo(
            self.schema_id, name_of(self.schema), as_stored(schema) if forgave else schema
        )


class _Deserializing(Generic[Read]):
    _is_async = False

    def __init__(
        self,
        registry: Any,
        reader_schema: Any = None,
        *,
        subject_strategy: SubjectStrategy = "topic",
        return_record_name: bool = False,
        return_record_name_override: bool = False,
        handle_unicode_errors: str = "strict",
        return_named_type: bool = False,
        return_named_type_override: bool = False,
        logical_types: LogicalTypes = True,
        limits: Limits | None = None,
        type: Annotation[Read] = UNTYPED,
        out_of_range: OutOfRange = "error",
    ) -> None:
        check_strategy(subject_strategy)
        self._requests = Requests(registry, is_async=self._is_async)
        self.registry: Registry = self._requests.registry
        self._unframe = self.registry.unframe
        self._strategy, self._tables_made = subject_strategy, TablesMade()
        self._limits, self._logical_types = limits or DEFAULT_LIMITS, logical_types
        self._out_of_range = out_of_range
        self._reader = None
        if reader_schema is not None:
            self._reader = GivenSchema(reader_schema, self.registry, self._limits, is_stored=False)
            if not self._is_async:
                finish(self._reader.fetched())
        self._decoder_for = partial(
            Decoder,
            return_record_name=return_record_name,
            return_record_name_override=return_record_name_override,
            handle_unicode_errors=handle_unicode_errors,
            return_named_type=return_named_type,
            return_named_type_override=return_named_type_override,
            logical_types=logical_types,
            limits=limits,
            type=type,
            out_of_range=out_of_range,
        )
        # A wrong option, or a class that does not fit, fails now and not at the first message.
        known = self._reader and self._reader.compiled
        self._decoder_for(known or "null", type=type if known else UNTYPED)
        self._writers: dict[Hashable, WriterSchema] = {}  # By id and subject.
        self._decoders: dict[Hashable, Callable[[Buffer, int, int], Any]] = {}  # By id and context.

    def _wait_for(self, work: Work[Any]) -> Any:
        raise NotImplementedError

    def _deserialize(self, message: Buffer | None, ctx: Any = None) -> Any:
        if message is None:
            return None
        try:
            schema_id, buffer, start = self._unframe(message, ctx)
        except TypeError as error:
            if isinstance(message, str):
                error.args = ("a message is bytes, not str; decode Base64 or hexadecimal first",)
            raise
        # Hashing confluent-kafka's `MessageField` would cost more than decoding a small value.
        key = schema_id, ctx and (ctx.topic if ctx.field == "value" else (ctx.topic, ctx.field))
        try:
            decode = self._decoders.get(key) or self._wait_for(partial(self._decoder, key, ctx))
            return decode(buffer, start, len(message))
        except AvroError as error:
            error.schema_id = shown_id(schema_id, self.registry)
            raise

    async def _decoder(self, key: tuple[Hashable, Any], ctx: Any) -> Any:
        writer = await self._writer(key[0], ctx)
        decoder = self._decoder_for(writer.schema, reader := await self._reader_schema())

        def decode_raw(buffer: Buffer, start: int, _: int) -> Any:
            return decoder.decode(sized(bytes(buffer[start:])))

        def decode_change(buffer: Buffer, start: int, size: int) -> Any:
            value = decoder.decode_from(buffer, start, size)
            check_all_sent(buffer, start, writer.schema, reader, self._limits)
            return value

        decode: Callable[[Buffer, int, int], Any]
        decode = decode_raw if writer.raw_bytes else decoder.decode_from
        if self._logical_types == "vendor" and is_from_connect(writer.schema):
            decode = decode_change
        return keep(self._decoders, key, decode, MOST_CACHED)

    async def _reader_schema(self) -> CompiledSchema | None:
        if (reader := self._reader) is None:
            return None
        return reader.compiled or await self._requests.waiter.shared(None, reader.fetched)

    async def _writer(self, schema_id: Hashable, ctx: Any) -> WriterSchema:
        subject = subject_for(self._strategy, ctx, None) if ctx is not None else None
        key = schema_id, subject if "subject" in self._requests.takes else None
        if writer := self._writers.get(key):
            return writer
        self._requests.check_not_unknown(*key)
        return await self._requests.waiter.shared(key, partial(self._new_writer, key))

    async def _new_writer(self, key: tuple[Hashable, str | None]) -> WriterSchema:
        if writer := self._writers.get(key):  # Another thread has just ended its request.
            return writer
        found = await self._requests.look_up(*key)
        writer = WriterSchema(found.id, compile_registered(found, self._limits), found.raw_bytes)
        return keep(self._writers, key, writer, MOST_CACHED)

    async def _inspect(self, message: Buffer | None, ctx: Any) -> MessageInfo | None:
        if message is None:
            return None
        return (await self._writer(self._unframe(message, ctx)[0], ctx)).info

    def _table_options(
        self,
        columns: Sequence[str] | None,
        logical_types: LogicalTypes | None,
        out_of_range: OutOfRange | None,
        limits: Limits | None,
    ) -> "TableOptions":
        require("pyarrow", "arrow")
        from avrocore._columns.tables import TableOptions

        logical_types = self._logical_types if logical_types is None else logical_types
        out_of_range = self._out_of_range if out_of_range is None else out_of_range
        return TableOptions.of(columns, logical_types, limits or self._limits, out_of_range)

    async def _to_table(
        self,
        messages: Iterable[Any],
        ctx: Context,
        include: Sequence[str],
        on_error: OnError | None,
        options: "TableOptions",
    ) -> "pyarrow.Table":
        from avrocore.kafka.batches import PolledBatch

        batch = PolledBatch(messages, ctx, include, keeps_going=on_error is not None)
        await batch.unframe(self.registry, self._writer)
        table = batch.table(await self._reader_schema(), options, self._tables_made)
        for message, error in batch.failures() if on_error else ():
            assert on_error
            outcome = on_error(message, error)
            if self._is_async:
                await answer(outcome)
            elif inspect.iscoroutine(outcome):
                outcome.close()
                raise UsageError("an asynchronous on_error needs AsyncDeserializer")
        return table


class Deserializer(_Deserializing[Read]):
    """Turns Kafka messages into values when called as `(message, ctx)`. Threads may share it.

    None, a tombstone, passes through. The options not listed here are those of `Decoder`.

    Args:
        registry: confluent-kafka's `SchemaRegistryClient`, or any `Registry`.
        reader_schema: The schema to resolve every message to, in any form that `Serializer` takes.
        subject_strategy: How a message's subject is named: `"topic"`, `"record"`, `"topic_record"`
            or a function, as in `Serializer`. The subject is sent with each id that is looked up,
            which tells the registry's contexts apart. The schema's name is not known at that point,
            so a function gets None for it.
    """

    if TYPE_CHECKING:

        @overload
        def __call__(self, message: Buffer, ctx: Any = None) -> Read: ...

        @overload
        def __call__(self, message: Buffer | None, ctx: Any = None) -> Read | None: ...

        def __call__(self, message: Buffer | None, ctx: Any = None) -> Any: ...
    else:
        __call__ = _Deserializing._deserialize

    def _wait_for(self, work: Work[Any]) -> Any:
        return finish(work())

    def inspect(self, message: Buffer | None, ctx: Any = None) -> MessageInfo | None:
        """Return the message's id and schema without decoding its body, or None for a tombstone."""
        return finish(self._inspect(message, ctx))

    def to_table(
        self,
        messages: Iterable[Any],
        *,
        field: str = "value",
        topic: str = "",
        include: Sequence[str] = (),
        on_error: OnError | None = None,
        columns: Sequence[str] | None = None,
        logical_types: LogicalTypes | None = None,
        out_of_range: OutOfRange | None = None,
        limits: Limits | None = None,
    ) -> "pyarrow.Table":
        """Decode a polled batch into an Arrow table, with one row for each message, in order.

        Every column is nullable, and a tombstone is a row of nulls. Without a reader schema, the
        batch's writer schemas are merged, as `avrocore.arrow.read_table` merges those of files.

        Args:
            messages: confluent-kafka's messages, aiokafka's records, or their bytes.
            field: Whether to decode each message's `"key"` or its `"value"`.
            topic: The topic of messages that are given as bare bytes. Their ids are looked up with
                its subject.
            include: Any of `"key"`, `"topic"`, `"partition"`, `"offset"`, `"timestamp"`,
                `"headers"` and `"schema_id"`. Each adds a column at the end, such as `_offset`.
            on_error: Called with each bad message and its error, once the table has been made
                without them. A failure of the registry is still raised.
            columns: The columns to read, in this order. `"after.id"` keeps the struct `after` with
                only that child.
            logical_types: Overrides the deserializer's own setting for this call.
            out_of_range: Overrides the deserializer's own setting for this call.
            limits: Overrides the deserializer's own limits for this call.
        """
        options = self._table_options(columns, logical_types, out_of_range, limits)
        return finish(self._to_table(messages, Context(topic, field), include, on_error, options))


class AsyncDeserializer(_Deserializing[Read]):
    """The asynchronous form of `Deserializer`: await each call.

    It also takes confluent-kafka's `AsyncSchemaRegistryClient`. The calls of a synchronous registry
    run in a thread.
    """

    _is_async = True

    @overload
    async def __call__(self, message: Buffer, ctx: Any = None) -> Read: ...

    @overload
    async def __call__(self, message: Buffer | None, ctx: Any = None) -> Read | None: ...

    async def __call__(self, message: Buffer | None, ctx: Any = None) -> Any:
        while True:
            try:
                return self._deserialize(message, ctx)
            except NotYetError as missing:
                work = missing.work
            await work()

    def _wait_for(self, work: Work[Any]) -> NoReturn:
        raise NotYetError(work)

    async def inspect(self, message: Buffer | None, ctx: Any = None) -> MessageInfo | None:
        """Return the message's id and schema without decoding its body, or None for a tombstone."""
        return await self._inspect(message, ctx)

    async def to_table(
        self,
        messages: Iterable[Any],
        *,
        field: str = "value",
        topic: str = "",
        include: Sequence[str] = (),
        on_error: OnError | None = None,
        columns: Sequence[str] | None = None,
        logical_types: LogicalTypes | None = None,
        out_of_range: OutOfRange | None = None,
        limits: Limits | None = None,
    ) -> "pyarrow.Table":
        """Decode a polled batch into an Arrow table, with one row for each message, in order.

        The arguments are those of `Deserializer.to_table`. `on_error` may be a coroutine function.
        """
        options = self._table_options(columns, logical_types, out_of_range, limits)
        return await self._to_table(messages, Context(topic, field), include, on_error, options)
