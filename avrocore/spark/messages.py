"""Decodes a Spark column of messages into a column of values, and encodes the reverse."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql.functions import arrow_udf

from avrocore._columns.layouts import as_type
from avrocore._columns.tables import TableOptions, TableReader, column_names
from avrocore._compile.cache import CompiledSchema
from avrocore._compile.options import LogicalTypes, OutOfRange, check_logical_types
from avrocore._compile.schema_json import compile_as_foreign
from avrocore._dataset.writing import Settings
from avrocore._extras import require
from avrocore._message_tables.decoding import messages_in, table_with_nulls
from avrocore._message_tables.encoding import message_arrays
from avrocore._model.render import without_logical_types
from avrocore._model.types import Record
from avrocore.errors import AvroError, UsageError
from avrocore.kafka import Context, Deserializer, Serializer
from avrocore.kafka.protocol import TIMEOUT, RegisteredSchema
from avrocore.kafka.requests import Requests, compile_registered
from avrocore.kafka.schemas import GivenSchema
from avrocore.kafka.waiting import finish
from avrocore.limits import DEFAULT_LIMITS, Limits
from avrocore.spark.types import converted_for, for_spark, struct_type


def from_avro(
    column: Any,
    schema: Any = None,
    *,
    registry: Any = None,
    topic: str = "",
    field: str = "value",
    mode: str = "FAILFAST",
    reader_schema: Any = None,
    columns: Sequence[str] | None = None,
    logical_types: LogicalTypes = True,
    out_of_range: OutOfRange = "error",
    limits: Limits | None = None,
) -> Any:
    """Decode a binary Spark column of messages into a column of their values. A null stays null.

    The arguments from `columns` on are those of `avrocore.arrow.read_table`.

    Args:
        schema: A schema or its JSON text. Without a registry, it is the writer schema of the bare
            datums. With a registry, it is the reader schema that every message is resolved to.
        registry: For messages with a schema id: the registry's URL, the settings of a
            `SchemaRegistryClient`, or a function that makes any registry on each executor.
        topic: The messages' topic. Without a schema, the latest version of the subject
            `<topic>-value` is used.
        field: `"key"` if the column holds Kafka keys, whose subject is `<topic>-key`.
        reader_schema: The schema to resolve the messages to, in place of `schema`.
        mode: `"FAILFAST"` fails at a bad message, and `"PERMISSIVE"` gives null for it. An outage
            of the registry fails in both modes.
    """
    if str(mode).upper() not in ("FAILFAST", "PERMISSIVE"):
        raise UsageError(f'mode is "FAILFAST" or "PERMISSIVE", not {mode!r}')
    limits, ctx = limits or DEFAULT_LIMITS, _context(topic, field)
    converted = converted_for(logical_types, out_of_range)
    options = TableOptions(column_names(columns), converted, limits, True)
    if registry is not None and schema is None:
        schema = reader_schema
    if schema is None:
        writer = compile_registered(_latest(registry, ctx), limits)
    else:
        writer = _compiled(schema, limits)
    reader = writer if reader_schema is None else _compiled(reader_schema, limits)
    whole = struct_type(reader.derive(TableReader, options).schema)
    is_record, is_permissive = isinstance(reader.root, Record), mode.upper() == "PERMISSIVE"

    def values(batches: Iterator[pa.Array]) -> Iterator[pa.Array]:
        decode = _decoder(writer, reader, registry, ctx, options)
        for messages in batches:
            bad: set[bytes] = set()
            table = decode(messages, bad if is_permissive else None)
            if bad:
                kept = [None if one in bad else one for one in messages.to_pylist()]
                table = decode(messages := pa.array(kept, messages.type), None)
            try:
                arrays = _spark_columns(table)
            except pa.ArrowInvalid:
                if not is_permissive:
                    raise
                messages = pc.if_else(pa.array(_fit_spark(table)), messages, None)
                arrays = _spark_columns(decode(messages, None))
            if is_record:
                yield pa.StructArray.from_arrays(
                    arrays, table.column_names, mask=pc.is_null(messages)
                )
            else:
                yield arrays[0]

    return arrow_udf(values, whole if is_record else whole[0].dataType)(column)


def _spark_columns(table: pa.Table) -> list[pa.Array]:
    pairs = zip(table.columns, for_spark(table.schema).types, strict=True)
    return [as_type(column.combine_chunks(), type) for column, type in pairs]


def _fit_spark(table: pa.Table) -> list[bool]:
    """Return, for each row, whether Spark's types can hold it.

    A timestamp in milliseconds, for example, may overflow Spark's microseconds.
    """
    try:
        _spark_columns(table)
    except pa.ArrowInvalid:
        half = len(table) // 2
        return _fit_spark(table[:half]) + _fit_spark(table[half:]) if half else [False]
    return [True] * len(table)


def to_avro(
    column: Any,
    schema: Any = None,
    *,
    registry: Any = None,
    topic: str = "",
    field: str = "value",
    auto_register: bool = True,
    ignore_extra: bool = False,
    strict: bool = False,
    strict_allow_default: bool = False,
    logical_types: LogicalTypes = True,
    limits: Limits | None = None,
) -> Any:
    """Encode a Spark column of values into a binary column of messages. A null stays null.

    The other arguments are those of `avrocore.kafka.Serializer`.

    Args:
        column: The values. For a record it is a struct, whose children are matched to the record's
            fields by name.
        schema: A schema or its JSON text. With a registry it is registered as `<topic>-value`, and
            without a schema that subject's latest version is used.
        registry: The registry's URL, the settings of a `SchemaRegistryClient`, or a function that
            makes any registry on each executor. Without one, each message is a bare datum.
        field: `"key"` if the messages are Kafka keys, whose subject is `<topic>-key`.
        logical_types: False takes only underlying values, and writes them unchecked.
    """
    check_logical_types(logical_types)
    if registry is not None and not topic:
        raise UsageError("a registry needs the topic, which names the schema's subject")
    limits, ctx = limits or DEFAULT_LIMITS, _context(topic, field)
    options: dict[str, Any] = {
        "ignore_extra": ignore_extra,
        "strict": strict,
        "strict_allow_default": strict_allow_default,
        "limits": limits,
    }
    latest = _latest(registry, ctx) if schema is None else None
    writer = compile_registered(latest, limits) if latest else _compiled(schema, limits)
    schema_id = latest and latest.id  # So that every task writes the same version.
    taken = writer if logical_types else compile_as_foreign(without_logical_types(writer.root))

    def messages(batches: Iterator[pa.Array]) -> Iterator[pa.Array]:
        if registry is not None:
            serializer = Serializer(
                _connected(registry),
                schema,
                auto_register=auto_register,
                schema_id=schema_id,
                **options,
            )
        for values in batches:
            table = _as_table(values.drop_null(), writer)
            if registry is None:
                parts = list(message_arrays(table, Settings(taken, **options)))
            else:
                parts = serializer._route_for(ctx).messages(table, taken, "record")
            made = pa.chunked_array(parts, pa.large_binary()).combine_chunks().cast(pa.binary())
            places = pc.subtract(pc.cumulative_sum(values.is_valid().cast(pa.int64())), 1)
            yield (
                made.take(pc.if_else(values.is_valid(), places, None))
                if values.null_count
                else made
            )

    return arrow_udf(messages, "binary")(column)


def _as_table(values: pa.Array, schema: CompiledSchema) -> pa.RecordBatch:
    if not isinstance(schema.root, Record):
        return pa.record_batch({"value": values})
    if not pa.types.is_struct(values.type):
        raise UsageError(f"the record {schema.root} is written from a struct, not {values.type}")
    return pa.RecordBatch.from_struct_array(values)


def _context(topic: str, field: str) -> Context:
    if field not in ("key", "value"):
        raise UsageError(f'field is "key" or "value", not {field!r}')
    return Context(topic, field)


def _compiled(schema: Any, limits: Limits) -> CompiledSchema:
    return finish(GivenSchema(schema, None, limits, is_stored=True).fetched())


def _latest(registry: Any, ctx: Context) -> RegisteredSchema:
    if registry is None or not ctx.topic:
        raise UsageError("pass a schema, or a registry and a topic")
    requests = Requests(_connected(registry), is_async=False)
    return finish(
        requests.register(f"{ctx.topic}-{ctx.field}", None, create=False, normalize=False)
    )


def _connected(registry: Any) -> Any:
    """Make a client from a URL, settings or a function, since one cannot be sent to executors."""
    if isinstance(registry, str | Mapping):
        settings = {"url": registry} if isinstance(registry, str) else dict(registry)
        return require("confluent_kafka.schema_registry", "kafka").SchemaRegistryClient(
            {"timeout": TIMEOUT} | settings
        )
    return registry() if callable(registry) else registry


def _decoder(
    writer: CompiledSchema,
    reader: CompiledSchema,
    registry: Any,
    ctx: Context,
    options: TableOptions,
) -> Callable[[pa.Array, set[bytes] | None], pa.Table]:
    """Return a function `(messages, bad)` that decodes an array of messages into a table.

    If `bad` is a set, bad messages are added to it and raise no error. If any are added, the caller
    must discard the table.
    """

    def bare(messages: pa.Array, bad: set[bytes] | None) -> pa.Table:
        errors: dict[int, AvroError] | None = None if bad is None else {}
        table = table_with_nulls(writer, reader, options, messages_in(messages), errors)
        if bad is not None and errors:
            bad.update(messages.take(list(errors)).to_pylist())
        return table

    def framed(messages: pa.Array, bad: set[bytes] | None) -> pa.Table:
        on_error = None if bad is None else lambda message, _: bad.add(message)
        work = deserializer._to_table(messages.to_pylist(), ctx, (), on_error, options)
        return finish(work)

    if registry is None:
        return bare
    deserializer = Deserializer(_connected(registry), reader, limits=options.limits)
    return framed
