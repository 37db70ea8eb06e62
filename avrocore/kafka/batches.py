"""Decodes a polled batch of messages as a table, with optional columns for Kafka's metadata."""

import json
import re
from collections.abc import Awaitable, Callable, Hashable, Iterable, Sequence
from typing import Any

import pyarrow as pa

from avrocore._columns.tables import SCHEMA_KEY, TableOptions
from avrocore._compile.cache import CompiledSchema
from avrocore._container.frames import sized
from avrocore._message_tables.decoding import Batch, MixedTable
from avrocore._model.render import render
from avrocore._model.types import Json, Record
from avrocore.errors import (
    AvroError,
    UsageError,
)
from avrocore.kafka.failures import is_fault_of_message
from avrocore.kafka.formats import GlueFormat, shown_id
from avrocore.kafka.protocol import Context, Registry, field_of
from avrocore.kafka.tombstones import TOMBSTONES_KEY, TablesMade
from avrocore.kafka.unchanged_values import check_all_sent, is_from_connect

_HEADER = pa.struct([pa.field("key", pa.string(), False), ("value", pa.binary())])
_HEADER_SCHEMA = {
    "type": "record",
    "name": "avrocore.KafkaHeader",
    "fields": [{"name": "key", "type": "string"}, {"name": "value", "type": ["null", "bytes"]}],
}
# The Arrow type and the Avro type of each column that `include` can add.
_EXTRAS: dict[str, tuple[pa.DataType, Json]] = {
    "key": (pa.binary(), "bytes"),
    "topic": (pa.string(), "string"),
    "partition": (pa.int32(), "int"),
    "offset": (pa.int64(), "long"),
    "timestamp": (pa.timestamp("ms", "UTC"), {"type": "long", "logicalType": "timestamp-millis"}),
    "headers": (
        pa.list_(pa.field("item", _HEADER, False)),
        {"type": "array", "items": _HEADER_SCHEMA},
    ),
    "schema_id": (pa.int64(), "long"),
    "schema_id as text": (pa.string(), "string"),
}
_INCLUDED = list(_EXTRAS)[:-1]


def _part(message: Any, name: str) -> Any:
    """Return a message's key, value, topic or other part by name.

    confluent-kafka has a method for each part, and aiokafka an attribute.
    """
    value = getattr(message, name)
    value = value() if callable(value) else value
    if name == "headers":
        return value or []
    if name == "timestamp":
        value = value[1] if isinstance(value, tuple) else value
        return None if value == -1 else value  # Kafka's mark for no timestamp.
    return value


def _as_bytes(data: Any, index: int) -> bytes:
    try:
        return bytes(memoryview(data))
    except TypeError:
        raise UsageError(f"message {index} holds a {type(data).__name__}, not bytes") from None


class PolledBatch:
    """The messages of one `to_table` call. Call `unframe`, then `table`, then `failures`.

    Args:
        ctx: The field to decode, and the topic, if known, of messages that are given as bare bytes.
        include: The metadata to add as columns, such as `"offset"`.
        keeps_going: Leave a bad message out and keep it for `failures`, in place of raising.
    """

    def __init__(
        self, messages: Iterable[Any], ctx: Context, include: Sequence[str], *, keeps_going: bool
    ) -> None:
        if isinstance(include, str) or not {*include} <= {*_INCLUDED}:
            raise UsageError(f"include is a list of any of {', '.join(_INCLUDED)}")
        if isinstance(messages, dict):  # As from aiokafka's `getmany`.
            messages = (message for polled in messages.values() for message in polled)
        self._messages = list(messages)
        self._field = field_of(ctx)
        self._ctx_of_bytes = ctx if ctx.topic else None
        self._include = list(dict.fromkeys(include))
        self._keeps_going = keeps_going
        self._batch = Batch([], [], [])
        self._indexes: list[int] = []  # For each entry of `_batch`, its index in `_messages`.
        self._errors: dict[int, AvroError] = {}
        self._ids: list[Any] = [None] * len(self._messages)
        self._registry: Registry | None = None

    def _fail(self, index: int, error: AvroError) -> None:
        error.source, error.schema_id = f"message {index}", self._id_of(index)
        if not (self._keeps_going and is_fault_of_message(error)):
            raise error
        self._errors[index] = error

    def _id_of(self, index: int) -> Any:
        return None if (found := self._ids[index]) is None else shown_id(found, self._registry)

    def failures(self) -> list[tuple[Any, AvroError]]:
        return [(self._messages[index], self._errors[index]) for index in sorted(self._errors)]

    async def unframe(
        self,
        registry: Registry,
        writer_for: Callable[[Hashable, Any], Awaitable[Any]],
    ) -> None:
        """Find each message's writer schema, and where its body starts."""
        known: dict[Hashable, Any] = {}
        (schemas, buffers, starts), field = self._batch, self._field
        self._registry, unframe, ids = registry, registry.unframe, self._ids
        needs_whole = bool({*self._include} - {"schema_id"})
        for index, message in enumerate(self._messages):
            schema, buffer, start, ctx = None, None, 0, self._ctx_of_bytes
            is_whole = type(message) is not bytes and hasattr(message, "headers")
            if needs_whole and not is_whole:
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
                    ids[index] = schema_id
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

    def table(
        self, reader: CompiledSchema | None, options: TableOptions, made: TablesMade
    ) -> pa.Table:
        bad: dict[int, AvroError] = {}
        if options.converted.vendor:
            self._check_changes(reader, options, bad)
        try:
            mixed = MixedTable(self._batch, reader, options, bad if self._keeps_going else None)
            table = mixed.read()
        except AvroError as error:
            if found := re.fullmatch(r"message (\d+)", error.source or ""):
                error.schema_id = self._id_of(int(found[1]))
            raise
        for place, fault in bad.items():
            self._fail(self._indexes[place], fault)
        has_tombstone = None in self._batch.writers
        made.add(table.column_names, has_tombstone=has_tombstone)
        table = self._with_extras(table, mixed.schema) if self._include else table
        if not has_tombstone:
            return table
        marked = (table.schema.metadata or {}) | {TOMBSTONES_KEY: b"1"}
        if table.num_columns:
            return table.replace_schema_metadata(marked)
        # That would lose the rows of a table with no columns.
        return pa.table({"": pa.nulls(len(table))}, metadata=marked).select([])

    def _with_extras(self, table: pa.Table, schema: CompiledSchema | None) -> pa.Table:
        """Append the columns that `include` names."""
        good = [index for index in range(len(self._messages)) if index not in self._errors]
        kinds = []
        for name in self._include:
            if f"_{name}" in table.column_names:
                raise UsageError(f"the messages have a field _{name} of their own")
            kind, values = self._extra(name, good)
            table = table.append_column(f"_{name}", pa.array(values, _EXTRAS[kind][0]))
            kinds.append(kind)
        text = schema.derive(_extended, *kinds) if schema else _extended(None, *kinds)
        return table.replace_schema_metadata({SCHEMA_KEY: text})

    def _check_changes(
        self, reader: CompiledSchema | None, options: TableOptions, bad: dict[int, AvroError]
    ) -> None:
        """Fail each Debezium change event that holds a placeholder for an unchanged value."""
        checked = set(filter(is_from_connect, filter(None, set(self._batch.writers))))
        for place, (writer, buffer, start) in enumerate(zip(*self._batch, strict=True)):
            try:
                if writer in checked:
                    check_all_sent(buffer, start, writer, reader, options.limits, options.columns)
            except AvroError as error:
                self._fail(self._indexes[place], bad.setdefault(place, error))

    def _extra(self, name: str, indexes: list[int]) -> tuple[str, list[Any]]:
        """Return an included column's key in `_EXTRAS`, and its values for these messages."""
        if name != "schema_id":
            return name, [_part(self._messages[index], name) for index in indexes]
        ids = list(map(self._id_of, indexes))
        is_number = (one is None or type(one) is int for one in ids)
        if all(is_number) and not isinstance(self._registry, GlueFormat):
            return name, ids
        return "schema_id as text", [None if one is None else str(one) for one in ids]


def _extended(schema: CompiledSchema | None, *extras: str) -> str:
    """Return the schema's text for the table's metadata, with a field for each extra column."""
    whole: Json = render(schema.root) if schema else None
    if not (schema and isinstance(schema.root, Record)):
        fields = [{"name": "value", "type": whole}] if schema else []
        whole = {"type": "record", "name": "Row", "fields": fields}
    added = {f"_{kind.partition(' ')[0]}": _EXTRAS[kind][1] for kind in extras}
    own = [field for field in whole["fields"] if field["name"] not in added]
    return json.dumps(whole | {"fields": own + [{"name": n, "type": t} for n, t in added.items()]})
