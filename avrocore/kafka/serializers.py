"""Serializers, which ask a registry once and then run the compiled plan."""

from collections.abc import Hashable
from functools import partial
from typing import Any, Literal, NoReturn, get_origin

from avrocore._compile.cache import keep
from avrocore._extras import require
from avrocore.errors import AvroError, EncodeTypeError, UsageError
from avrocore.kafka.protocol import Registry, field_of
from avrocore.kafka.requests import MOST_CACHED, Requests, compile_registered
from avrocore.kafka.routes import Route
from avrocore.kafka.schemas import (
    GivenSchema,
    SubjectStrategy,
    check_strategy,
    is_annotation,
    name_of,
    subject_for,
)
from avrocore.kafka.waiting import NotYetError, Work, finish
from avrocore.limits import DEFAULT_LIMITS, Limits

NullRows = Literal["tombstone", "record"] | None


class _Serializing:
    _is_async = False

    def __init__(
        self,
        registry: Any,
        schema: Any = None,
        *,
        subject_strategy: SubjectStrategy = "topic",
        auto_register: bool = True,
        use_latest: bool = False,
        schema_id: Any = None,
        normalize: bool = False,
        strict: bool = False,
        strict_allow_default: bool = False,
        disable_tuple_notation: bool = False,
        ignore_extra: bool = False,
        limits: Limits | None = None,
    ) -> None:
        check_strategy(subject_strategy)
        if schema is None and schema_id is None and not use_latest:
            raise UsageError("pass a schema, a schema_id, or use_latest=True")
        if use_latest and schema_id is not None:
            raise UsageError("pass either a schema_id or use_latest=True")
        self._requests = Requests(registry, is_async=self._is_async)
        self.registry: Registry = self._requests.registry
        if normalize and "normalize" not in self._requests.takes:
            raise UsageError(f"{type(self.registry).__name__} cannot normalize a schema")
        self._limits = limits or DEFAULT_LIMITS
        is_stored = use_latest or schema_id is not None or not auto_register
        given = partial(
            GivenSchema, registry=self.registry, limits=self._limits, is_stored=is_stored
        )
        is_by_name = subject_strategy != "topic" and schema_id is None
        classes = _classes_in(schema) if is_by_name else {}
        self._by_class = {cls: given(annotation) for cls, annotation in classes.items()}
        self._given = None if schema is None or self._by_class else given(schema)
        self._union = partial(given, schema)
        if self._given and not self._is_async:
            finish(self._given.fetched())
        self._strategy, self._schema_id, self._use_latest = subject_strategy, schema_id, use_latest
        self._register = partial(self._requests.register, create=auto_register, normalize=normalize)
        self._options = {
            "strict": strict,
            "strict_allow_default": strict_allow_default,
            "disable_tuple_notation": disable_tuple_notation,
            "ignore_extra": ignore_extra,
            "limits": limits,
        }
        self._routes: dict[Hashable, Route] = {}

    def _wait_for(self, work: Work[Route]) -> Route:
        raise NotImplementedError

    def _serialize(self, value: Any, ctx: Any = None) -> bytes | None:
        if value is None:
            return None
        # Hashing confluent-kafka's `MessageField` would cost more than encoding a small value.
        key = ctx and (ctx.topic if ctx.field == "value" else (ctx.topic, ctx.field))
        if self._by_class:
            key = type(value), key
        route = self._routes.get(key) or self._wait_for(partial(self._route, key, type(value), ctx))
        if ctx is not None and ctx.headers:
            _drop_headers(ctx.headers, route.frame.outdated)
        try:
            if route.is_plain:
                return route.encoder.encode_after(route.frame[0], value)
            message = route.wrapped(route.encoder.encode(value))
        except AvroError as error:
            error.schema_id = route.schema_id
            raise
        if route.frame.header:
            _set_header(ctx, *route.frame.header)
        return message

    def _route_for(self, ctx: Any) -> Route:
        """Return the route for many messages that share `ctx`, and update its headers for them."""
        if self._by_class:
            raise UsageError("a table's rows have one schema: use a serializer of one class")
        key = ctx and (ctx.topic if ctx.field == "value" else (ctx.topic, ctx.field))
        route = self._routes.get(key) or self._wait_for(partial(self._route, key, object, ctx))
        if ctx is not None and ctx.headers:
            _drop_headers(ctx.headers, route.frame.outdated)
        if route.frame.header:
            _set_header(ctx, *route.frame.header)
        return route

    def _from_table(self, data: Any, ctx: Any, null_rows: NullRows) -> list[bytes | None]:
        require("pyarrow", "arrow")
        from avrocore._engine.columns.messages import PackedMessages

        route, messages = self._route_for(ctx), []
        for part in route.messages(data, route.given, null_rows):
            messages += PackedMessages(part).as_list()
        return messages

    async def _route(self, key: Hashable, cls: type, ctx: Any) -> Route:
        given = self._given_for(cls) if self._by_class else self._given
        return await self._requests.waiter.shared(key, partial(self._new_route, key, given, ctx))

    def _given_for(self, cls: type) -> GivenSchema:
        for base in cls.__mro__:
            if base in self._by_class:
                return self._by_class[base]
        names = " | ".join(one.__name__ for one in self._by_class)
        raise EncodeTypeError(f"must be {names}, got {cls.__name__}")

    def _is_one_subject(self, ctx: Any) -> bool:
        """Return whether the strategy gives every class of the union the same subject.

        Registered one by one, they would count as versions of each other, so the union is used.
        """
        names = (name_of(given.compiled) for given in self._by_class.values())
        return len({subject_for(self._strategy, ctx, name) for name in names}) == 1

    async def _new_route(self, key: Hashable, given: GivenSchema | None, ctx: Any) -> Route:
        if route := self._routes.get(key):  # Another thread has just ended its request.
            return route
        schema = await given.fetched() if given else None
        subject = subject_for(self._strategy, ctx, name_of(schema))
        if self._by_class and self._is_one_subject(ctx):
            given = self._union()
            schema = await given.fetched()
        if self._schema_id is not None:
            self._requests.check_not_unknown(self._schema_id, subject)
            registered = await self._requests.look_up(self._schema_id, subject, writing=True)
        elif subject is None:
            lacks_name = self._strategy != "topic" and not name_of(schema)
            lacking = "a schema that is a named type" if lacks_name else "a context with the topic"
            raise UsageError(f"the subject strategy needs {lacking}")
        else:
            text = given.to_register if given and not self._use_latest else None
            registered = await self._register(subject, text)
        stored = compile_registered(registered, self._limits)
        frame = self.registry.frame(registered.id, field_of(ctx))
        route = Route(schema or stored, stored, registered, frame, self._options)
        return keep(self._routes, key, route, MOST_CACHED)


class Serializer(_Serializing):
    """Turns values into Kafka messages when called as `(value, ctx)`. Threads may share it.

    None, a tombstone, passes through. The options not listed here are those of `Encoder`.

    Args:
        registry: confluent-kafka's `SchemaRegistryClient`, or any `Registry`.
        schema: A schema, its JSON text, a class, or confluent-kafka's `Schema` or
            `RegisteredSchema`. In a union of classes, each class has its own schema and subject,
            unless the strategy gives them all one subject. It may be None with `use_latest` or
            `schema_id`.
        subject_strategy: `"topic"` gives `<topic>-value` or `-key`, `"record"` the schema's full
            name, and `"topic_record"` `<topic>-<full name>`. A function gets `(ctx, full name)`.
        auto_register: Register the schema if the subject lacks it. If False, that is an error.
        use_latest: Write with the subject's latest version, as it is at the first message. Values
            of `schema` are converted to it exactly, or refused.
        schema_id: Write with the schema that has this id. Values of `schema` are converted to it
            exactly, or refused.
        normalize: Have the registry treat schemas that differ only in their spelling as the same.
    """

    __call__ = _Serializing._serialize

    def from_table(
        self, data: Any, ctx: Any = None, *, null_rows: NullRows = None
    ) -> list[bytes | None]:
        """Return a message for each row of a table, the same as serializing that row would give.

        Args:
            data: Anything that offers an Arrow stream, such as a table or a data frame. If the
                schema is not a record, it has one column, in which a null gives a tombstone.
            ctx: The context of all the messages. If the schema id goes in a header, produce each
                message with `ctx.headers`.
            null_rows: Whether a row that is null in every column is a `"tombstone"`, which gives
                None, or a `"record"`. By default it is refused if `Deserializer.to_table` has met a
                tombstone among messages with these fields, and is otherwise a record.
        """
        return self._from_table(data, ctx, null_rows)

    def _wait_for(self, work: Work[Route]) -> Route:
        return finish(work())


class AsyncSerializer(_Serializing):
    """The asynchronous form of `Serializer`: await each call.

    It also takes confluent-kafka's `AsyncSchemaRegistryClient`. The calls of a synchronous registry
    run in a thread.
    """

    _is_async = True

    async def __call__(self, value: Any, ctx: Any = None) -> bytes | None:
        while True:
            try:
                return self._serialize(value, ctx)
            except NotYetError as missing:
                work = missing.work
            await work()

    async def from_table(
        self, data: Any, ctx: Any = None, *, null_rows: NullRows = None
    ) -> list[bytes | None]:
        """Return a message for each row of a table, as `Serializer.from_table` does."""
        while True:
            try:
                return self._from_table(data, ctx, null_rows)
            except NotYetError as missing:
                work = missing.work
            await work()

    def _wait_for(self, work: Work[Route]) -> NoReturn:
        raise NotYetError(work)


def _classes_in(schema: Any) -> dict[type, Any]:
    """Return the members of a union of several classes, keyed by the class of their instances.

    Return an empty dict for any other schema.
    """
    if not is_annotation(schema):
        return {}
    from avrocore._classes.annotations import types_in

    members = [one for one in types_in(schema) if one is not type(None)]
    by_class = {get_origin(one) or one: one for one in members}
    if len(by_class) < len(members) or (members[1:] and any(issubclass(c, dict) for c in by_class)):
        raise UsageError(f"a value's class cannot tell the members of {schema} apart")
    return by_class if members[1:] else {}


def _drop_headers(headers: Any, names: tuple[str, ...]) -> None:
    """Remove the named headers. If copied from another message, they hold that one's schema id."""
    if isinstance(headers, dict):
        for name in names:
            headers.pop(name, None)
    elif any(header[0] in names for header in headers):
        if not isinstance(headers, list):
            raise UsageError("the headers hold another message's schema id: pass them as a list")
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
