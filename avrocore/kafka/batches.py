"""A polled batch of messages as a table, with what Kafka knows of each."""

import json
from collections.abc import Awaitable, Callable, Hashable, Iterable, Sequence
from itertools import compress
from typing import Any

import pyarrow as pa

from avrocore._columns.tables import SCHEMA_KEY, TableOptions
from avrocore._compile.cache import CompiledSchema
from avrocore._container.frames import sized
from avrocore._dataset.messages import Batch, MixedTable
from avrocore._model.render import render
from avrocore._model.types import Json, Record
from avrocore.errors import (
    AvroError,
    RegistryError,
    UnknownSchemaError,
    UnusableSchemaError,
    UsageError,
)
from avrocore.kafka.protocol import Buffer, Context, field_of

_EXTRAS: dict[str, tuple[pa.DataType, Json]] = {
    "key": (pa.binary(), "bytes"),
    "topic": (pa.string(), "string"),
    "partition": (pa.int32(), "int"),
    "offset": (pa.int64(), "long"),
    "timestamp": (pa.timestamp("ms", "UTC"), {"type": "long", "logicalType": "timestamp-millis"}),
}


def _part(message: Any, name: str) -> Any:
    """confluent-kafka has a method for each, and aiokafka an attribute."""
    value = getattr(message, name)
    value = value() if callable(value) else value
    if name == "timestamp":
        value = value[1] if isinstance(value, tuple) else value
        return None if value == -1 else value  # Kafka's mark for none.
    return value


def _as_bytes(data: Any, index: int) -> bytes:
    try:
        return bytes(memoryview(data))
    except TypeError:
        raise UsageError(f"message {index} holds a {type(data).__name__}, not bytes") from None


def _is_fault_of_message(error: AvroError) -> bool:
    """An outage, or a lack of permission, would make every message look bad."""
    return not isinstance(error, RegistryError) or isinstance(
        error, UnknownSchemaError | UnusableSchemaError
    )


class PolledBatch:
    """With `keeps_going`, a bad message is left out and kept for `failures`.

    `ctx` has the field to decode, and the topic of the messages that are only bytes, if known.
    """

    def __init__(
        self, messages: Iterable[Any], ctx: Context, include: Sequence[str], *, keeps_going: bool
    ) -> None:
        if isinstance(include, str) or not {*include} <= _EXTRAS.keys():
            raise UsageError(f"include is a list of any of {', '.join(_EXTRAS)}")
        if isinstance(messages, dict):  # As from aiokafka's `getmany`.
            messages = (message for polled in messages.values() for message in polled)
        self._messages = list(messages)
        self._field = field_of(ctx)
        self._ctx_of_bytes = ctx if ctx.topic else None
        self._include = list(dict.fromkeys(include))
        self._keeps_going = keeps_going
        self._batch = Batch([], [], [])
        self._indexes: list[int] = []  # Of the messages that are in the batch.
        self._errors: dict[int, AvroError] = {}

    def _fail(self, index: int, error: AvroError) -> None:
        error.source = f"message {index}"
        if not (self._keeps_going and _is_fault_of_message(error)):
            raise error
        self._errors[index] = error

    def failures(self) -> list[tuple[Any, AvroError]]:
        return [(self._messages[index], self._errors[index]) for index in sorted(self._errors)]

    async def unframe(
        self,
        unframe: Callable[[Buffer, Any], tuple[Hashable, Buffer, int]],
        writer_for: Callable[[Hashable, Any], Awaitable[Any]],
    ) -> None:
        known: dict[Hashable, Any] = {}
        (schemas, buffers, starts), field = self._batch, self._field
        for index, message in enumerate(self._messages):
            schema, buffer, start, ctx = None, None, 0, self._ctx_of_bytes
            is_whole = type(message) is not bytes and hasattr(message, "headers")
            if self._include and not is_whole:
                raise UsageError("include needs the consumer's messages, not only their bytes")
            if is_whole:
                if hasattr(message, "error") and message.error():  # An event, not a bad message.
                    raise UsageError(
                        f"the consumer reported an error as message {index}: {message.error()}"
                    )
                ctx = Context(_part(message, "topic"), field, _part(message, "headers"))
            data = _part(message, field) if is_whole else message
            if type(data) is not bytes and data is not None:
                data = _as_bytes(data, index)
            try:
                if data is not None:
                    schema_id, buffer, start = unframe(data, ctx)
                    if (writer := known.get(key := (schema_id, ctx and ctx.topic))) is None:
                        writer = known[key] = await writer_for(schema_id, ctx)
                    schema = writer.schema
                    if writer.raw_bytes:
                        buffer, start = sized(bytes(buffer[start:])), 0
            except AvroError as error:
                self._fail(index, error)
                continue
            self._indexes.append(index)
            schemas.append(schema)
            buffers.append(buffer)
            starts.append(start)

    def table(self, reader: CompiledSchema | None, options: TableOptions) -> pa.Table:
        bad: dict[int, AvroError] = {}
        mixed = MixedTable(self._batch, reader, options, bad if self._keeps_going else None)
        table = mixed.read()
        for place, error in bad.items():
            self._fail(self._indexes[place], error)
        if not self._include:
            return table
        good = (index not in self._errors for index in range(len(self._messages)))
        messages = list(compress(self._messages, good))
        for name in self._include:
            if f"_{name}" in table.column_names:
                raise UsageError(f"the messages have a field _{name} of their own")
            values = pa.array([_part(message, name) for message in messages], _EXTRAS[name][0])
            table = table.append_column(f"_{name}", values)
        text = (
            mixed.schema.derive(_extended, *self._include)
            if mixed.schema
            else _extended(None, *self._include)
        )
        return table.replace_schema_metadata({SCHEMA_KEY: text})


def _extended(schema: CompiledSchema | None, *extras: str) -> str:
    """The text of the schema that the table keeps, with a field for each extra column."""
    whole: Json = render(schema.root) if schema else None
    if not (schema and isinstance(schema.root, Record)):
        fields = [{"name": "value", "type": whole}] if schema else []
        whole = {"type": "record", "name": "Row", "fields": fields}
    added = {f"_{name}": _EXTRAS[name][1] for name in extras}
    own = [field for field in whole["fields"] if field["name"] not in added]
    return json.dumps(whole | {"fields": own + [{"name": n, "type": t} for n, t in added.items()]})
