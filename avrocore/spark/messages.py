"""A column of messages as a column of their values."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql.functions import arrow_udf

from avrocore._columns.layouts import as_type
from avrocore._columns.tables import TableOptions, TableReader
from avrocore._compile.cache import CompiledSchema
from avrocore._dataset.messages import messages_in, table_with_nulls
from avrocore._extras import require
from avrocore._model.types import Record
from avrocore.errors import UsageError
from avrocore.kafka import Context, Deserializer
from avrocore.kafka.requests import Requests, compile_registered
from avrocore.kafka.schemas import GivenSchema
from avrocore.kafka.waiting import finish
from avrocore.limits import DEFAULT_LIMITS
from avrocore.spark.types import CONVERTED, for_spark, struct_type

_OPTIONS = TableOptions(None, CONVERTED, nullable=True)


def from_avro(column: Any, schema: Any = None, *, registry: Any = None, topic: str = "") -> Any:
    """A Spark column of the values in a binary column. A null stays null.

    Args:
        schema: A schema or its JSON text. Without a registry it is that of the bare datums, and
            with one, that which every message is resolved to.
        registry: For messages with a schema id: the registry's URL, the settings of a
            `SchemaRegistryClient`, or a function that makes any registry on each executor.
        topic: That of the messages. Without a schema, that of `<topic>-value` is used.
    """
    if schema is None and not (registry is not None and topic):
        raise UsageError(
            "Spark must know the column's type: pass a schema, or a registry and a topic"
        )
    if schema is None:
        requests = Requests(_connected(registry), is_async=False)
        latest = finish(requests.register(f"{topic}-value", None, create=False, normalize=False))
        reader = compile_registered(latest, DEFAULT_LIMITS)
    else:
        reader = finish(GivenSchema(schema, None, DEFAULT_LIMITS, is_stored=True).fetched())
    whole = struct_type(reader.derive(TableReader, _OPTIONS).schema)
    is_record = isinstance(reader.root, Record)

    def values(batches: Iterator[pa.Array]) -> Iterator[pa.Array]:
        decode = _decoder(reader, registry, topic)
        for messages in batches:
            table = decode(messages)
            pairs = zip(table.columns, for_spark(table.schema).types, strict=True)
            columns = [as_type(column.combine_chunks(), type) for column, type in pairs]
            if is_record:
                yield pa.StructArray.from_arrays(
                    columns, table.column_names, mask=pc.is_null(messages)
                )
            else:
                yield columns[0]

    return arrow_udf(values, whole if is_record else whole[0].dataType)(column)


def _connected(registry: Any) -> Any:
    """A client cannot be sent to the executors, so each makes its own."""
    if isinstance(registry, str | Mapping):
        settings = {"url": registry} if isinstance(registry, str) else dict(registry)
        return require("confluent_kafka.schema_registry", "kafka").SchemaRegistryClient(settings)
    return registry() if callable(registry) else registry


def _decoder(reader: CompiledSchema, registry: Any, topic: str) -> Callable[[pa.Array], pa.Table]:
    if registry is not None:
        deserializer = Deserializer(_connected(registry), reader)
        return lambda messages: finish(
            deserializer._to_table(messages.to_pylist(), Context(topic), (), None, _OPTIONS)
        )
    return lambda messages: table_with_nulls(reader, reader, _OPTIONS, messages_in(messages))
