"""Reads and writes container files as pandas DataFrames.

`to_avro` records what Avro cannot express, such as dtypes, categories and the index, in entries of
the file's header, called notes. `read_avro` uses the notes to restore the frame.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

from avrocore._extras import require

pd = require("pandas", "pandas")
pa = require("pyarrow", "pandas")
np = require("numpy", "pandas")

from avrocore._columns.frames import Frame, index_columns, unnamed_index_column  # noqa: E402
from avrocore._columns.objects import Objects  # noqa: E402
from avrocore._columns.remembered import Remembered  # noqa: E402
from avrocore._columns.tables import SCHEMA_KEY, TableOptions  # noqa: E402
from avrocore._compile.options import LogicalTypes, OutOfRange  # noqa: E402
from avrocore._dataset.digests import WithDigest  # noqa: E402
from avrocore._dataset.layout import Query  # noqa: E402
from avrocore._dataset.listing import files_and_digest  # noqa: E402
from avrocore._dataset.modes import Mode  # noqa: E402
from avrocore._dataset.notes import as_entries, notes_in  # noqa: E402
from avrocore._dataset.plan import OnError  # noqa: E402
from avrocore._dataset.scan import Scan  # noqa: E402
from avrocore._dataset.trees import key_names  # noqa: E402
from avrocore._storage.locations import StorageOptions  # noqa: E402
from avrocore.arrow import write_dataset, write_table  # noqa: E402
from avrocore.errors import AvroError  # noqa: E402
from avrocore.limits import Limits  # noqa: E402
from avrocore.types import Schema  # noqa: E402

_MISFITS = LookupError, TypeError, ValueError, OverflowError, NotImplementedError


def read_avro(
    source: Any,
    *,
    columns: Sequence[str] | None = None,
    filter: Any = None,
    n_rows: int | None = None,
    filename: str | None = None,
    on_error: OnError | None = None,
    reader_schema: Schema | None = None,
    threads: int | None = None,
    logical_types: LogicalTypes = True,
    out_of_range: OutOfRange = "error",
    limits: Limits | None = None,
    storage_options: StorageOptions = None,
) -> Any:
    """Read container files into a DataFrame, which keeps their Avro schema in its `attrs`.

    Integer and boolean columns that hold a null get pandas' nullable types, and nested values are
    lists and dicts. A frame that `to_avro` wrote gets its dtypes and its index back. The other
    arguments are those of `avrocore.arrow.read_table`.

    Args:
        out_of_range: What to do with a date or timestamp outside the years 1 to 9999. `"clamp"`
            gives the nearest one, and `"null"` gives a null. `"error"` keeps a value that pandas
            can hold, and raises for any other.
    """
    options = TableOptions.of(columns, logical_types, limits, out_of_range)
    query = Query(options, filter, filename)
    files, digest = files_and_digest(source, storage_options)
    scan = Scan.once(files, reader_schema, query, n_rows, on_error, needs_headers=True)
    table, notes = scan.table(threads), notes_in(scan.plan.metadata)
    untyped = {key.name for key in scan.plan.keys if not (key.is_stored or key.is_field)}
    objects, series = Objects(out_of_range), {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        try:
            column = _as_key(column, notes.get(f"key.{name}")) if name in untyped else column
            series[name] = _restored(column, name, notes, objects)
        except AvroError as error:
            raise error.within(f".{name}") from None
    frame = _indexed(pd.DataFrame(series, index=pd.RangeIndex(len(table)), copy=False), notes)
    text = table.schema.metadata[SCHEMA_KEY].decode()
    frame.attrs[SCHEMA_KEY.decode()] = WithDigest.of(text, digest) if digest else text
    return frame


def to_avro(
    frame: Any,
    destination: Any,
    *,
    partition_by: str | Sequence[str] = (),
    max_rows_per_file: int | None = None,
    mode: Mode | None = None,
    basename: str | None = None,
    **options: Any,
) -> None:
    """Write a DataFrame as a container file, or as a folder of them.

    The index is written too, unless it only numbers the rows. `max_rows_per_file`, `mode` and
    `basename` are those of `avrocore.arrow.write_dataset`.

    Args:
        destination: A file, or a folder if `partition_by`, `max_rows_per_file`, `mode` or
            `basename` is given.
        partition_by: Columns that become `key=value` folders, and are left out of the files.
        options: The keyword arguments of `avrocore.arrow.write_table`. Unless they hold a schema, a
            `timedelta64` is stored as a `long` of nanoseconds, since Avro's `duration` cannot hold
            every such value.
    """
    index = list(index_columns(frame).values())
    notes: dict[str, Any] = {"index": index, "twins": [n for n in index if n in frame.columns]}
    remembered = Remembered(frame.attrs.get(SCHEMA_KEY.decode()))
    for name, column in Frame(frame).columns:
        as_read = remembered.columns(name) if column.dtype.kind == "m" else ()
        if any(pa.types.is_duration(one.type) for one in as_read):
            continue  # It is written back as Debezium's duration type, which needs no note.
        described = _described(column.dtype, is_derived=options.get("schema") is None)
        notes |= {f"{what}.{name}": note for what, note in described.items()}
    options["metadata"] = {**(options.get("metadata") or {}), **as_entries(notes)}
    if (keys := key_names(partition_by)) or (max_rows_per_file, mode, basename) != (
        None,
        None,
        None,
    ):
        mode = "error" if mode is None else mode
        write_dataset(
            frame, destination, keys, max_rows_per_file, mode=mode, basename=basename, **options
        )
    else:
        write_table(frame, destination, **options)


def _described(dtype: Any, *, is_derived: bool) -> dict[str, Any]:
    """Return the notes from which `_restored` can give a column this dtype again."""
    notes: dict[str, Any] = {"dtype": str(dtype), "timedelta": is_derived and dtype.kind == "m"}
    if isinstance(dtype, pd.ArrowDtype):
        notes["arrow"] = True
    elif isinstance(dtype, pd.StringDtype) and dtype.na_value is pd.NA:
        notes["dtype"] = f"string[{dtype.storage}]"
    elif isinstance(dtype, pd.CategoricalDtype):
        values = dtype.categories.tolist()
        if all(isinstance(value, str | int | float) for value in values):
            notes["categories"] = [values, dtype.ordered]
    return {what: note for what, note in notes.items() if note}


def _indexed(frame: Any, notes: dict[str, Any]) -> Any:
    """Restore the index from its columns. A "twin" was both an index level and a column."""
    noted, twins = notes.get("index", []), notes.get("twins", [])
    if not (index := [name for name in noted if name in frame.columns]):
        return frame
    frame = frame.set_index(index, drop=False).drop(columns=[n for n in index if n not in twins])
    unnamed = set(map(unnamed_index_column, range(len(noted))))
    frame.index.names = [None if name in unnamed else name for name in index]
    return frame


def _as_key(column: Any, note: str | None) -> Any:
    """Cast a partition key's column to the Arrow type in its note, if it has one that fits.

    This is for a folder that does not store the Avro types of its keys.
    """
    if note is None:
        return column
    with suppress(*_MISFITS, OSError):
        return column.cast(pa.ipc.read_schema(pa.py_buffer(bytes.fromhex(note)))[0].type)
    return column


def _objects(column: Any, objects: Objects) -> Any:
    values = list(chain.from_iterable(map(objects.of, column.chunks)))
    return pd.Series(np.fromiter(values, object, len(values)), dtype=object, copy=False)


def _series(column: Any, objects: Objects) -> Any:
    """Convert an Arrow column to a Series, keeping integers exact.

    pyarrow's own conversion would turn an integer column that holds a null into floats.
    """
    type, types = column.type, pa.types
    if types.is_timestamp(type):
        return objects.without_nat(column).to_pandas()
    if types.is_integer(type) or types.is_boolean(type):
        name = "boolean" if types.is_boolean(type) else f"Int{type.bit_width}"
        mapper = (lambda _: pd.api.types.pandas_dtype(name)) if column.null_count else None
        return column.to_pandas(types_mapper=mapper)
    kinds = (
        types.is_floating,
        types.is_string,
        types.is_large_string,
        types.is_dictionary,
        types.is_duration,
    )
    return column.to_pandas() if any(is_it(type) for is_it in kinds) else _objects(column, objects)


def _restored(column: Any, name: str, notes: dict[str, Any], objects: Objects) -> Any:
    """Convert an Arrow column to a Series of the dtype that `to_avro` noted for it.

    The data may have changed since the note was written, so the dtype is applied only if that
    changes no value.
    """
    if f"timedelta.{name}" in notes and pa.types.is_int64(column.type):
        column = column.cast(pa.duration("ns"))
    dtype = notes.get(f"dtype.{name}")
    if f"arrow.{name}" in notes:
        with suppress(*_MISFITS):  # pandas cannot parse every type's name.
            if not pa.types.is_string(column.type):
                noted = column.cast(pd.api.types.pandas_dtype(dtype).pyarrow_dtype)
                column = noted if _are_equal(noted.cast(column.type), column) else column
        return pd.Series(pd.arrays.ArrowExtensionArray(column))
    if dtype == "object" and not pa.types.is_duration(column.type):
        return _objects(column, objects)
    series = _series(column, objects)
    if dtype is None or (dtype == str(series.dtype) != "category"):
        return series
    with suppress(*_MISFITS):
        if dtype == "category":
            dtype = pd.CategoricalDtype(*notes.get(f"categories.{name}", ()))
        restored, is_there = series.astype(dtype), series.notna()
        if is_there.equals(restored.notna()) and (restored == series)[is_there].all():
            # `==` may round both sides alike and hide a loss, so the cast back is checked too.
            is_same = restored[is_there].astype(series.dtype).equals(series[is_there])
            return restored if is_same else series
    return series


def _are_equal(one: Any, other: Any) -> bool:
    if not pa.types.is_floating(one.type):
        return bool(one.equals(other))
    return bool(np.array_equal(one.to_numpy(), other.to_numpy(), equal_nan=True))
