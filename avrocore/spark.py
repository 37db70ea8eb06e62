"""A PySpark data source, `format("avrocore")`, that needs no extra jar."""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from avrocore._extras import require

require("pyspark", "spark")

import pyarrow as pa  # noqa: E402
from pyspark.sql.datasource import DataSource, DataSourceReader, InputPartition  # noqa: E402
from pyspark.sql.pandas.types import from_arrow_schema  # noqa: E402

from avrocore._columns.shapes import Converted  # noqa: E402
from avrocore._columns.tables import TableOptions  # noqa: E402
from avrocore._dataset.partitions import SPLIT_SIZE, Dataset, partition  # noqa: E402
from avrocore._dataset.scan import Part  # noqa: E402
from avrocore.errors import UsageError  # noqa: E402

# Spark has a type for these. As in its own reader, the others give their underlying values.
_CONVERTED = frozenset(
    {"date", "decimal"}
    | {f"{zone}timestamp-{unit}" for zone in ("", "local-") for unit in ("millis", "micros")}
)


def register(spark: Any) -> None:
    """Make `spark.read.format("avrocore")` available in this `SparkSession`."""
    spark.dataSource.register(AvrocoreSource)


def _spark_field(field: pa.Field) -> pa.Field:
    """The field in the only Arrow types that Spark takes."""
    type = field.type
    if pa.types.is_struct(type):
        type = pa.struct([_spark_field(child) for child in type])
    elif pa.types.is_map(type):
        type = pa.map_(type.key_type, _spark_field(type.item_field))
    elif pa.types.is_list(type):
        type = pa.list_(_spark_field(type.value_field))
    elif pa.types.is_dictionary(type):
        type = pa.string()
    elif pa.types.is_fixed_size_binary(type):
        type = pa.binary()
    elif pa.types.is_timestamp(type):
        type = pa.timestamp("us", type.tz)
    elif pa.types.is_decimal256(type):
        type = pa.string()  # Spark's decimals end at 38 digits.
    return pa.field(field.name, type)


class AvrocoreSource(DataSource):  # type: ignore[misc]
    """Reads each split of the files as Arrow batches.

    Options: `avroSchema` (a reader schema as JSON), `columns` (names between commas), `splitSize`
    (bytes), and `storageOptions` (JSON for fsspec).
    """

    @classmethod
    def name(cls) -> str:
        return "avrocore"

    def _json(self, option: str) -> Any:
        return json.loads(self.options.get(option, "null"))

    @cached_property
    def _partitioned(self) -> tuple[Dataset, list[Part]]:
        source = self.options.get("path") or self._json("paths")
        if not source:
            raise UsageError("pass load() a path, a folder, a glob or a URL")
        names = self.options.get("columns")
        columns = tuple(name.strip() for name in names.split(",")) if names else None
        size = int(self.options.get("splitSize", SPLIT_SIZE))
        options = TableOptions(columns, Converted(_CONVERTED))
        return partition(
            source, size, self._json("avroSchema"), options, self._json("storageOptions")
        )

    def _fields(self) -> list[pa.Field]:
        return [_spark_field(field) for field in self._partitioned[0].schema()]

    def schema(self) -> Any:
        return from_arrow_schema(pa.schema(self._fields()), prefer_timestamp_ntz=True)

    def reader(self, schema: Any) -> "_SplitReader":
        dataset, parts = self._partitioned
        if self.schema().simpleString() != schema.simpleString():
            raise UsageError("the files give the schema: use the options avroSchema and columns")
        return _SplitReader(dataset, parts, pa.schema(self._fields()))


class _SplitReader(DataSourceReader):  # type: ignore[misc]
    def __init__(self, dataset: Dataset, parts: list[Part], schema: pa.Schema) -> None:
        self._dataset = dataset
        self._parts = parts
        self._schema = schema

    def partitions(self) -> list[InputPartition]:
        return [InputPartition(part) for part in self._parts]

    def read(self, partition: InputPartition) -> Iterator[pa.RecordBatch]:
        for batch in self._dataset.batches(partition.value):
            yield batch.cast(self._schema)
