"""Container files as a Dask DataFrame."""

import os
from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from avrocore._extras import require

dask = require("dask", "dask")
dd = require("dask.dataframe", "dask")

import pandas as pd  # noqa: E402
import pyarrow as pa  # noqa: E402

from avrocore._columns.derive import Derived, schema_for  # noqa: E402
from avrocore._columns.frames import Frame  # noqa: E402
from avrocore._columns.tables import TableOptions  # noqa: E402
from avrocore._compile.options import LogicalTypes  # noqa: E402
from avrocore._dataset.partitions import SPLIT_SIZE, Dataset, partition  # noqa: E402
from avrocore._dataset.scan import Part  # noqa: E402
from avrocore._model.logical import LOGICAL_TYPES, UUID, VENDOR_TYPES  # noqa: E402
from avrocore._storage.locations import Location, StorageOptions, locate  # noqa: E402
from avrocore.arrow.write import write_table  # noqa: E402
from avrocore.errors import DestinationExistsError  # noqa: E402
from avrocore.limits import DEFAULT_LIMITS, Limits  # noqa: E402
from avrocore.types import Schema  # noqa: E402


def _frame(table: pa.Table) -> pd.DataFrame:
    # NumPy's types would turn a nullable long into floats, and Dask would cast bytes to text.
    return table.to_pandas(
        types_mapper=lambda type: None if pa.types.is_dictionary(type) else pd.ArrowDtype(type)
    )


def _read_part(
    part: Part, dataset: Dataset, reading: str, columns: Sequence[str] | None = None
) -> pd.DataFrame:
    """Dask prunes columns through the parameter of that name.

    It also reuses the result of equal arguments. The files may have changed, so `reading` differs.
    """
    return _frame(dataset.table(part, columns))


def read_avro(
    urls: Any,
    *,
    columns: Sequence[str] | None = None,
    reader_schema: Schema | None = None,
    blocksize: int | str | None = SPLIT_SIZE,
    logical_types: LogicalTypes = True,
    limits: Limits | None = None,
    storage_options: StorageOptions = None,
) -> Any:
    """A Dask DataFrame with one partition for each split. Columns that go unused are skipped.

    The arguments not listed here are those of `avrocore.arrow.read_table`.

    Args:
        urls: A path, a folder, a glob, an fsspec URL, or a list of these.
        blocksize: The bytes of a split, such as `"64MiB"`; None gives a partition for each file.
    """
    size = dask.utils.parse_bytes(blocksize) if isinstance(blocksize, str) else blocksize
    options = TableOptions.of(columns, logical_types, limits)
    if logical_types:  # pandas cannot hold Arrow's uuid inside a struct or list.
        every = *LOGICAL_TYPES.values(), *VENDOR_TYPES
        names = frozenset(one.name for one in every if one.family is not UUID)
        options = options._replace(converted=options.converted._replace(names=names))
    dataset, parts = partition(urls, size, reader_schema, options, storage_options)
    meta = dd.utils.clear_known_categories(_frame(dataset.schema().empty_table()))
    return dd.from_map(
        _read_part, parts, dataset=dataset, reading=uuid4().hex, meta=meta, label="read-avro"
    )


def _write_part(frame: pd.DataFrame, location: Location, options: dict[str, Any]) -> None:
    with location.replace() as stream:
        write_table(frame, stream, threads=1, **options)


def to_avro(
    frame: Any,
    folder: str | os.PathLike[str],
    *,
    schema: Schema | None = None,
    compute: bool = True,
    storage_options: StorageOptions = None,
    **options: Any,
) -> list[Any]:
    """Write one file for each partition, with its index if that has a name. Returns their paths.

    Args:
        folder: A path or an fsspec URL that holds no `.avro` file yet, since a later read of the
            folder would mix old and new rows.
        schema: By default it is derived from the frame's types.
        compute: False returns delayed tasks in place of running them.
        options: Those of `avrocore.arrow.write_table`, such as `codec`.
    """
    place = locate(os.fspath(folder), storage_options)
    (place.filesystem or os).makedirs(place.target, exist_ok=True)
    if place.filesystem:
        place.filesystem.invalidate_cache()
    pattern = f"{place.target}/*.avro"
    if (
        place.filesystem.glob(pattern)
        if place.filesystem
        else any(n.endswith(".avro") for n in os.listdir(place.target))
    ):
        raise DestinationExistsError(
            f"{os.fspath(folder)} holds Avro files already; remove them first"
        )
    if schema is None:
        types = Frame(frame._meta_nonempty).arrow_schema()
        schema = Derived(schema_for(types, options.get("limits") or DEFAULT_LIMITS).source)
    base = place.target if place.filesystem else os.path.abspath(place.target)
    digits = max(5, len(str(frame.npartitions)))  # So that names sort as the partitions do.
    paths = [f"{base}/part-{index:0{digits}}.avro" for index in range(frame.npartitions)]
    settings = dask.delayed({**options, "schema": schema}, traverse=False)
    tasks = [
        dask.delayed(_write_part)(part, Location(path, place.filesystem), settings)
        for part, path in zip(frame.to_delayed(), paths, strict=True)
    ]
    if not compute:
        return tasks
    dask.compute(*tasks)
    return paths
