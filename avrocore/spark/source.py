"""The Spark data source, which reads splits of files and writes a folder of files, via Arrow."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql.datasource import (
    DataSource,
    DataSourceArrowWriter,
    DataSourceReader,
    InputPartition,
    WriterCommitMessage,
)

from avrocore._columns.derive import Derivation, schema_for
from avrocore._columns.layouts import batch_as
from avrocore._columns.tables import TableOptions
from avrocore._compile.cache import compile_schema
from avrocore._compile.options import LogicalTypes
from avrocore._compile.schema_json import standard_text
from avrocore._dataset.filters import filter_as_text, filter_from_text
from avrocore._dataset.layout import Query, TableLayout
from avrocore._dataset.listing import File, find_files
from avrocore._dataset.modes import Mode
from avrocore._dataset.plan import OnError
from avrocore._dataset.splits import SPLIT_SIZE, packed, scan_parts, split_up
from avrocore._dataset.staged_files import Staged
from avrocore._dataset.trees import Destination, Tree
from avrocore._dataset.writing import SYNC_INTERVAL, Settings
from avrocore.errors import UsageError
from avrocore.limits import Limits
from avrocore.spark.file_filters import picked
from avrocore.spark.options import Options
from avrocore.spark.types import arrow_schema, converted_for, for_spark, struct_type
from avrocore.types import Schema


def register(spark: Any) -> None:
    """Make `format("avrocore")` available in this `SparkSession`, for reading and writing."""
    spark.dataSource.register(AvrocoreSource)


def read_avro(
    spark: Any,
    source: str | list[str],
    *,
    filter: Any = None,
    reader_schema: Schema | None = None,
    logical_types: LogicalTypes = True,
    limits: Limits | None = None,
    **options: Any,
) -> Any:
    """Return a DataFrame of the rows that pass a filter. Call `register` on the session first.

    Args:
        source: A path, a folder, a glob or a URL, or a list of these.
        filter: A `pyarrow.compute` expression over any columns. Partitions that it rules out are
            not opened.
        reader_schema: The schema to resolve every file to. It sets the option `avroSchema`.
        options: Options of `format("avrocore")`, such as `columns`. Here they may be lists and
            dicts as well as text.
    """
    if reader_schema is not None:
        options["avroSchema"] = standard_text(compile_schema(reader_schema, limits))
    options = {"logicalTypes": logical_types, "limits": limits, **options}
    texts = {name: _option_text(name, one) for name, one in options.items() if one is not None}
    Options(texts)  # A mistyped name is refused here, not in another process.
    reading = spark.read.format("avrocore").options(**texts)
    if filter is not None:
        reading = reading.option("arrowFilter", filter_as_text(filter))
    return reading.load(source if isinstance(source, list) else str(source))


def _option_text(name: str, value: Any) -> Any:
    """Turn a list, dict or `Limits` into an option's text. Spark would pass on its `str()`."""
    if isinstance(value, Limits):
        value = value._asdict()
    if not isinstance(value, dict | list | tuple):
        return value
    return ",".join(value) if name.lower() == "columns" else json.dumps(value)


class AvrocoreSource(DataSource):  # type: ignore[misc]
    """The data source behind `format("avrocore")`. The manual's Spark section lists its options."""

    @classmethod
    def name(cls) -> str:
        return "avrocore"

    @cached_property
    def _split_up(self) -> tuple[TableLayout, list[list[File]]]:
        options = Options(self.options)
        source = options.text("path") or options.json("paths")
        if not source:
            raise UsageError("pass load() a path, a folder, a glob or a URL")
        files = picked(find_files(source, options.json("storageOptions")), options)
        if not (files or options.text("avroSchema")):
            raise UsageError("the options leave no file to take a schema from: set avroSchema")
        table = TableOptions(
            options.names("columns") or None,
            converted_for(options.logical_types(), (options.text("outOfRange") or "error").lower()),
            options.limits(),
        )
        query = Query(
            table,
            filter_from_text(text) if (text := options.text("arrowFilter")) else None,
            options.text("filename"),
        )
        size = options.number("splitSize", SPLIT_SIZE)
        layout, parts = split_up(files, size, options.json("avroSchema"), query, options.on_error())
        return layout, packed(parts, size)

    def schema(self) -> Any:
        return struct_type(self._split_up[0].schema)

    def reader(self, schema: Any) -> "_SplitReader":
        if self.schema().simpleString() != schema.simpleString():
            raise UsageError("the files give the schema: use the options avroSchema and columns")
        return _SplitReader(*self._split_up, Options(self.options).on_error())

    def writer(self, schema: Any, overwrite: bool) -> "_TreeWriter":
        options = Options(self.options)
        if not (folder := options.text("path")):
            raise UsageError("pass save() the path or URL of a folder")
        empty = pa.Table.from_batches([], arrow_schema(schema))
        codec = options.text("compression") or "snappy"
        settings = Settings(
            options.json("avroSchema"),
            options.flag("ignoreExtra"),
            codec="null" if codec == "uncompressed" else codec,
            threads=1,
            compression_level=options.number("compressionLevel", None),
            sync_interval=options.number("syncInterval", SYNC_INTERVAL),
            metadata=options.json("metadata"),
            limits=options.limits(),
            strict=options.flag("strict"),
            strict_allow_default=options.flag("strictAllowDefault"),
        )
        keys, source, name = (
            options.names("partitionBy"),
            settings.source(empty),
            options.record_name(),
        )
        columns = source.arrow_schema({*source.names} - {*keys})
        stored = settings.given() or schema_for(columns, Derivation(settings.limits, name=name))
        settings.header(stored, source)  # A bad codec is refused before any task starts.
        destination = Destination(
            folder,
            keys,
            options.number("maxRecordsPerFile", 0) or None,
            _overwrite_mode(options, keys) if overwrite else "append",
            options.text("basename"),
            options.json("storageOptions"),
        )
        converted = converted_for(options.logical_types())
        tree = Tree(destination, settings.with_derived(stored), converted, name)
        tree.check(source)
        is_dynamic = (options.text("partitionOverwriteMode") or "").lower() == "dynamic"
        if overwrite and is_dynamic and not keys and any("=" in n for n in tree.commit.top_names):
            raise UsageError(
                f"{tree.commit.name} has partitions, and all would be replaced: set the option "
                "partitionBy, or partitionOverwriteMode to static"
            )
        return _TreeWriter(tree, empty)


def _overwrite_mode(options: Options, keys: tuple[str, ...]) -> Mode:
    """Return whether an overwrite replaces the whole folder, or only the partitions that get rows.

    A partitioned write must set `partitionOverwriteMode`: a Python data source cannot see the
    session's setting, and a wrong guess would delete data.
    """
    mode = (options.text("partitionOverwriteMode") or ("" if keys else "static")).lower()
    if mode not in ("static", "dynamic"):
        raise UsageError(
            "set the option partitionOverwriteMode to static, to replace every partition, or "
            "to dynamic, to replace only those that get rows"
        )
    return "overwrite_partitions" if mode == "dynamic" and keys else "overwrite"


class _SplitReader(DataSourceReader):  # type: ignore[misc]
    """Reads the files, with one Spark partition for each group of splits.

    It has no `pushFilters`, since that gives wrong results up to Spark 4.3 at least. Spark keeps
    the partitions that were left by one query's filter for the next query of the same DataFrame:
    `rows.where("day = 1").count()` would change what `rows.count()` gives.
    """

    def __init__(
        self, layout: TableLayout, parts: list[list[File]], on_error: OnError | None
    ) -> None:
        self._on_error = on_error
        self._layout = layout
        self._parts = parts

    def partitions(self) -> list[InputPartition]:
        return [InputPartition(part) for part in self._parts or [[]]]

    def read(self, partition: InputPartition) -> Iterator[pa.RecordBatch]:
        """Yield a partition's batches. One thread decodes, as Spark runs partitions in parallel."""
        schema = for_spark(self._layout.schema)
        for batch in scan_parts(self._layout, partition.value, on_error=self._on_error).batches(1):
            yield batch_as(batch, schema)


@dataclass
class _Written(WriterCommitMessage):  # type: ignore[misc]
    files: list[Staged]


class _TreeWriter(DataSourceArrowWriter):  # type: ignore[misc]
    """Stages files in each task, and publishes only those of the attempts that Spark commits."""

    def __init__(self, tree: Tree, empty: pa.Table) -> None:
        self._tree = tree
        self._empty = empty

    def write(self, iterator: Iterator[pa.RecordBatch]) -> _Written:
        if (first := next(iterator, None)) is None:
            return _Written([])
        rows = pa.RecordBatchReader.from_batches(first.schema, chain([first], iterator))
        context = TaskContext.get()
        task = f"{context.partitionId() if context else 0:05}"
        return _Written(self._tree.write(rows, task, even_if_empty=False))

    def commit(self, messages: list[Any]) -> None:
        tree, files = self._tree, [file for message in messages for file in message.files]
        tree.publish(files or tree.write(self._empty, "empty", even_if_empty=tree.needs_a_file))

    def abort(self, messages: list[Any]) -> None:
        self._tree.commit.discard()
