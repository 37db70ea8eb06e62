"""Decodes a batch of messages as an Arrow table, and encodes a table's rows as messages."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pyarrow as pa

from avrocore._columns.tables import TableOptions, TableReader
from avrocore._compile.cache import CompiledSchema, compile_schema
from avrocore._compile.options import LogicalTypes, OutOfRange
from avrocore._dataset.writing import Settings
from avrocore._datum import Decoder
from avrocore._engine.columns.messages import PackedMessages
from avrocore._message_tables.decoding import (
    concatenated_table,
    messages_in,
    table_of,
    table_with_nulls,
)
from avrocore._message_tables.encoding import message_arrays
from avrocore.errors import FRAMED, Advice, AvroError, DecodeError, UsageError
from avrocore.limits import DEFAULT_LIMITS, Limits
from avrocore.types import Schema


def decode_messages(
    messages: Iterable[Any],
    writer_schema: Schema,
    reader_schema: Schema | None = None,
    *,
    columns: Sequence[str] | None = None,
    concatenated: bool = False,
    on_error: Callable[[Any, AvroError], object] | None = None,
    logical_types: LogicalTypes = True,
    out_of_range: OutOfRange = "error",
    limits: Limits | None = None,
) -> pa.Table:
    """Decode messages into a table, with one row for each message.

    A message holds one datum, with no schema id or other framing. The other arguments are those of
    `read_table`.

    Args:
        messages: Bytes-like objects, or an Arrow array of them. A message that is None gives a row
            of nulls, and then every column is nullable.
        concatenated: Let each message hold any number of datums, as in BigQuery's read streams.
        on_error: Called with each bad message and its error. The table leaves that message out.
    """
    writer = compile_schema(writer_schema, limits)
    reader = compile_schema(reader_schema, limits) if reader_schema else writer
    options = TableOptions.of(columns, logical_types, limits, out_of_range)
    if on_error is None:
        try:
            return _decoded(messages, writer, reader, options, concatenated, None)
        except DecodeError as error:
            raise error.advising(_advice(messages, writer, limits) or error.advice) from None
    if concatenated:
        raise UsageError("on_error needs one datum in each message; leave out concatenated")
    listed = messages.to_pylist() if hasattr(messages, "to_pylist") else list(messages)
    bad: dict[int, AvroError] = {}
    table = _decoded(listed, writer, reader, options, False, bad)
    if not bad:
        return table
    for index in sorted(bad):
        on_error(listed[index], bad[index])
    good = [message for index, message in enumerate(listed) if index not in bad]
    return _decoded(good, writer, reader, options, False, None)


def _advice(messages: Any, writer: CompiledSchema, limits: Limits | None) -> Advice | None:
    """Return the advice to use a `Deserializer`, if the first message fails on a schema id."""
    if isinstance(messages, pa.Array | pa.ChunkedArray):
        messages = messages[:1].to_pylist()
    if isinstance(messages, list | tuple) and messages and isinstance(messages[0], bytes):
        try:
            Decoder(writer, logical_types=False, limits=limits).decode(messages[0])
        except AvroError as error:
            return FRAMED if error.advice == FRAMED else None
    return None


def _decoded(
    messages: Any,
    writer: CompiledSchema,
    reader: CompiledSchema,
    options: TableOptions,
    concatenated: bool,
    bad: dict[int, AvroError] | None,
) -> pa.Table:
    """Decode the messages. `bad` collects errors by index; if it gets any, discard the table."""
    table = reader.derive(TableReader, options)
    if isinstance(messages, pa.Array | pa.ChunkedArray) and not concatenated:
        if messages.null_count:
            return table_with_nulls(writer, reader, options, messages_in(messages))
        if isinstance(found := messages_in(messages), PackedMessages):
            return table_of(table, table.program(writer), found, None)
        messages = found
    elif hasattr(messages, "to_pylist"):
        messages = messages.to_pylist()
    elif isinstance(messages, bytes | bytearray | memoryview) and concatenated:
        messages = [messages]
    buffers = messages if type(messages) is list else list(messages)
    if concatenated:
        return concatenated_table(table, table.program(writer), buffers)
    try:
        return table_of(table, table.program(writer), buffers, None, bad)
    except UsageError:  # To look for None in advance would slow every other batch by a third.
        if not any(buffer is None for buffer in buffers):
            raise
    return table_with_nulls(writer, reader, options, buffers, bad)


def encode_messages(
    data: Any,
    schema: Schema,
    *,
    ignore_extra: bool = False,
    strict: bool = False,
    strict_allow_default: bool = False,
    limits: Limits | None = None,
) -> pa.Array:
    """Encode each row as a bare datum, with the same bytes as `Encoder` gives for that row.

    The result is an array of `binary`, or of `large_binary` from 2 GiB on. The arguments are those
    of `write_table`.
    """
    if schema is None:
        raise UsageError("a message does not hold its schema, so pass one; schema_of derives it")
    settings = Settings(
        schema,
        ignore_extra,
        limits=limits or DEFAULT_LIMITS,
        strict=strict,
        strict_allow_default=strict_allow_default,
    )
    parts = list(message_arrays(data, settings)) or [pa.array([], pa.large_binary())]
    messages = pa.concat_arrays(parts) if parts[1:] else parts[0]
    return messages.cast(pa.binary()) if messages.buffers()[2].size < 2**31 else messages
