"""Reads and writes container files as Dask DataFrames."""

import os
from collections.abc import Mapping, Sequence
from typing import Any
from uuid import uuid4

from avrocore._extras import require

dask = require("dask", "dask")
dd = require("dask.dataframe", "dask")

import pandas as pd  # noqa: E402
import pyarrow as pa  # noqa: E402

from avrocore._columns.frames import Frame  # noqa: E402
from avrocore._columns.tables import TableOptions  # noqa: E402
from avrocore._compile.options import LogicalTypes, OutOfRange  # noqa: E402
from avrocore._dataset.digests import WithDigest  # noqa: E402
from avrocore._dataset.layout import Query, TableLayout  # noqa: E402
from avrocore._dataset.listing import File, files_and_digest  # noqa: E402
from avrocore._dataset.modes import Mode  # noqa: E402
from avrocore._dataset.plan import OnError  # noqa: E402
from avrocore._dataset.splits import SPLIT_SIZE, scan_parts, split_up  # noqa: E402
from avrocore._dataset.staged_files import Staged  # noqa: E402
from avrocore._dataset.trees import Destination, Tree, key_names  # noqa: E402
from avrocore._dataset.writing import SYNC_INTERVAL, Settings  # noqa: E402
from avrocore._model.logical import UUID  # noqa: E402
from avrocore._storage.locations import StorageOptions  # noqa: E402
from avrocore.limits import DEFAULT_LIMITS, Limits  # noqa: E402
from avrocore.types import Schema  # noqa: E402


def _frame(table: pa.Table) -> pd.DataFrame:
    # NumPy's types would turn a nullable long into floats, and Dask would cast bytes to text.
    return table.to_pandas(
        types_mapper=lambda type: None if pa.types.is_dictionary(type) else pd.ArrowDtype(type)
    )


def _read_part(
    part: File | None,
    layout: TableLayout,
    reading: str,
    on_error: OnError | None,
    threads: int | None,
    columns: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Read one split as a partition of the DataFrame.

    Dask prunes columns through the parameter that is named `columns`. It also reuses the result of
    a call with equal arguments, although the files may have changed. To prevent that, each call of
    `read_avro` passes a unique token as `reading`. It carries the listing's digest to `to_avro`.
    """
    return _frame(scan_parts(layout, [part] if part else [], columns, on_error).table(threads))


def read_avro(
    urls: Any,
    *,
    columns: Sequence[str] | None = None,
    filter: Any = None,
    filename: str | None = None,
    on_error: OnError | None = None,
    reader_schema: Schema | None = None,
    blocksize: int | str | None = SPLIT_SIZE,
    threads: int | None = 1,
    logical_types: LogicalTypes = True,
    out_of_range: OutOfRange = "error",
    limits: Limits | None = None,
    storage_options: StorageOptions = None,
) -> Any:
    """Return a Dask DataFrame with one partition for each split, which is a byte range of a file.

    Columns that a computation does not use are skipped. The other arguments are those of
    `avrocore.arrow.read_table`.

    Args:
        urls: A path, a folder, a glob, an fsspec URL, or a list of these.
        blocksize: The size of a split in bytes, or as text such as `"64MiB"`. None gives one
            partition for each file.
        on_error: Called with each bad file and its error: during this call for a bad header, and on
            a worker for a bad block. Files are then not split, so that a bad one is left out whole.
        threads: How many threads decode the blocks of one partition.
    """
    size = dask.utils.parse_bytes(blocksize) if isinstance(blocksize, str) else blocksize
    size = None if on_error else size
    options = TableOptions.of(columns, logical_types, limits, out_of_range)
    # pandas cannot hold Arrow's uuid inside a struct or list.
    options = options.converting(without=[UUID])
    query = Query(options, filter, filename)
    files, digest = files_and_digest(urls, storage_options)
    layout, parts = split_up(files, size, reader_schema, query, on_error)
    meta = dd.utils.clear_known_categories(_frame(pa.Table.from_batches([], layout.schema)))
    every_part: list[File | None] = [*parts] or [None]  # Dask needs a partition.
    return dd.from_map(
        _read_part,
        every_part,
        layout=layout,
        reading=WithDigest.of(uuid4().hex, digest),
        on_error=on_error,
        threads=threads,
        meta=meta,
        label="read-avro",
    )


def _digests(frame: Any) -> list[bytes | None]:
    """Return the digest of each call of `read_avro` that the frame is computed from."""
    arguments = (one for step in frame.expr.walk() for one in step.operands)
    readings = (one.get("reading") for one in arguments if isinstance(one, dict))
    return [one.digest for one in readings if isinstance(one, WithDigest)]


def _write_part(frame: pd.DataFrame, tree: Tree, task: str) -> list[Staged]:
    return tree.write(frame, task, even_if_empty=tree.needs_a_file and not tree.keys)


def _publish(tree: Tree, empty: pd.DataFrame, *written: list[Staged]) -> list[str]:
    files = [file for files in written for file in files]
    return tree.publish(files or tree.write(empty, "empty", even_if_empty=tree.needs_a_file))


def to_avro(
    frame: Any,
    folder: str | os.PathLike[str],
    *,
    partition_on: str | Sequence[str] | None = None,
    max_rows_per_file: int | None = None,
    mode: Mode = "error",
    basename: str | None = None,
    schema: Schema | None = None,
    compute: bool = True,
    ignore_extra: bool = False,
    strict: bool = False,
    strict_allow_default: bool = False,
    codec: str = "null",
    threads: int | None = 1,
    compression_level: int | None = None,
    sync_interval: int = SYNC_INTERVAL,
    metadata: Mapping[str, str | bytes] | None = None,
    limits: Limits | None = None,
    storage_options: StorageOptions = None,
) -> list[Any]:
    """Write one file for each partition of a Dask DataFrame, and return their paths.

    The index is written too, unless it only numbers the rows. The files appear only once all are
    complete. The other arguments are those of `avrocore.arrow.write_dataset`.

    Args:
        folder: A path or an fsspec URL.
        partition_on: Columns that become `key=value` folders, and are left out of the files.
        schema: The writer schema. By default it is derived from the frame's types.
        compute: False returns a list of delayed tasks in place of running them.
        threads: How many threads encode the blocks of one partition.
    """
    keys, sample = key_names(partition_on), Frame(frame._meta_nonempty)
    settings = Settings(
        schema,
        ignore_extra,
        codec or "null",
        threads,
        compression_level,
        sync_interval,
        metadata,
        limits or DEFAULT_LIMITS,
        strict=strict,
        strict_allow_default=strict_allow_default,
    )
    settings = settings.with_derived(settings.schema_for(sample, leaving_out=keys))
    tree = Tree(
        Destination(folder, keys, max_rows_per_file, mode, basename, storage_options), settings
    )
    tree.check(sample)
    tree.fed_by(_digests(frame))
    shared = dask.delayed(lambda: tree, name=f"tree-{tree.commit.id}")()
    digits = max(5, len(str(frame.npartitions)))  # So that names sort as the partitions do.
    written = [
        dask.delayed(_write_part)(part, shared, f"{index:0{digits}}")
        for index, part in enumerate(frame.to_delayed())
    ]
    published = dask.delayed(_publish)(shared, frame._meta, *written)
    if not compute:
        return [published]
    try:
        return list(published.compute())
    finally:
        tree.commit.discard()
