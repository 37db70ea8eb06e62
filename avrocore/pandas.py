"""Container files as pandas DataFrames."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from avrocore._extras import require

pd = require("pandas", "pandas")
pa = require("pyarrow", "pandas")

from avrocore._columns.frames import Frame  # noqa: E402
from avrocore._columns.kinds import is_uuid  # noqa: E402
from avrocore._dataset.trees import key_names  # noqa: E402
from avrocore.arrow import read_table, write_dataset, write_table  # noqa: E402

# Notes in the header say what Avro's types do not. Each is an entry of its own, since files that
# are read together keep only the entries that they agree on.
_NOTE = "avrocore.pandas."
_NANOSECONDS = pa.duration("ns")


def read_avro(source: Any, **options: Any) -> Any:
    """A DataFrame of the files. The arguments are those of `avrocore.arrow.read_table`.

    Integers and booleans with a null among them get pandas' nullable types, and nested values are
    lists and dicts. What `to_avro` wrote gets its dtypes and its named index back.
    """
    table = read_table(source, **options)
    notes = _notes_of(table)
    index, twins = notes.get("index", []), notes.get("twins", [])
    columns = {name: _restored(table[name], name, notes) for name in table.column_names}
    frame = pd.DataFrame(columns, index=pd.RangeIndex(len(table)), copy=False)
    if index := [name for name in index if name in table.column_names]:
        frame = frame.set_index(index, drop=False)
        return frame.drop(columns=[name for name in index if name not in twins])
    return frame


def to_avro(
    frame: Any, destination: Any, *, partition_by: str | Sequence[str] = (), **options: Any
) -> None:
    """Write a DataFrame, with each level of its index that has a name.

    Args:
        destination: A file, or with `partition_by` a folder.
        partition_by: As for `avrocore.arrow.write_dataset`.
        options: Those of `avrocore.arrow.write_table`. Unless they hold a schema, a `timedelta64`
            is stored as a `long` of nanoseconds, since Avro's `duration` holds too little.
    """
    columns = Frame(frame).columns
    index = [str(name) for name in frame.index.names if name is not None]
    keys = key_names(partition_by)
    notes: dict[str, Any] = {"index": index, "twins": [n for n in index if n in frame.columns]}
    for name, column in columns:
        notes |= {f"{what}.{name}": note for what, note in _described(column).items()}
    entries = {_NOTE + key: json.dumps(note) for key, note in notes.items()}
    options["metadata"] = {**(options.get("metadata") or {}), **entries}
    if options.get("schema") is None and any(column.dtype.kind == "m" for _, column in columns):
        frame = pd.concat([_counted(column).rename(name) for name, column in columns], axis=1)
    if keys:
        write_dataset(frame, destination, keys, **options)
    else:
        write_table(frame, destination, **options)


def _counted(column: Any) -> Any:
    if column.dtype.kind != "m":
        return column.reset_index(drop=True)
    return pd.Series(
        pd.arrays.ArrowExtensionArray(pa.array(column).cast(_NANOSECONDS).cast("int64"))
    )


def _described(column: Any) -> dict[str, Any]:
    dtype = column.dtype
    notes: dict[str, Any] = {"dtype": str(dtype), "timedelta": dtype.kind == "m"}
    if isinstance(dtype, pd.ArrowDtype):
        notes["arrow"] = True
    elif isinstance(dtype, pd.StringDtype) and dtype.na_value is pd.NA:
        notes["dtype"] = f"string[{dtype.storage}]"
    elif isinstance(dtype, pd.CategoricalDtype):
        values = dtype.categories.tolist()
        if all(isinstance(value, str | int | float) for value in values):
            notes["categories"] = [values, dtype.ordered]
    return {what: note for what, note in notes.items() if note}


def _notes_of(table: Any) -> dict[str, Any]:
    notes = {}
    for key, value in table.schema.metadata.items():
        with suppress(ValueError):
            if (name := key.decode()).startswith(_NOTE):
                notes[name.removeprefix(_NOTE)] = json.loads(value)
    return notes


def _objects(column: Any) -> Any:
    return pd.Series(column.to_pylist(maps_as_pydicts="lossy"), dtype=object)


def _series(column: Any) -> Any:
    """pyarrow's own conversion would pass integers with a null among them through floats."""
    type = column.type
    if pa.types.is_nested(type) or is_uuid(type):
        return _objects(column)
    if column.null_count and (pa.types.is_integer(type) or pa.types.is_boolean(type)):
        name = "boolean" if pa.types.is_boolean(type) else f"Int{type.bit_width}"
        return column.to_pandas(types_mapper=lambda _: pd.api.types.pandas_dtype(name))
    return column.to_pandas()


def _restored(column: Any, name: str, notes: dict[str, Any]) -> Any:
    """The header may have outlived a change to the data, so a note counts only if it fits."""
    with suppress(LookupError, TypeError, ValueError, OverflowError, NotImplementedError):
        if f"timedelta.{name}" in notes and pa.types.is_int64(column.type):
            column = column.cast(_NANOSECONDS)
        if key := notes.get(f"key.{name}"):  # Only in folders that store no types of their keys.
            column = column.cast(pa.ipc.read_schema(pa.py_buffer(bytes.fromhex(key)))[0].type)
        dtype = notes[f"dtype.{name}"]
        if dtype == "object":
            return _objects(column)
        if f"arrow.{name}" in notes:
            with suppress(TypeError, NotImplementedError):  # pandas cannot parse every type's name.
                if not pa.types.is_string(column.type):
                    column = column.cast(pd.api.types.pandas_dtype(dtype).pyarrow_dtype)
            return pd.Series(pd.arrays.ArrowExtensionArray(column))
        if dtype == "category":
            dtype = pd.CategoricalDtype(*notes.get(f"categories.{name}", ()))
        series = _series(column)
        restored, is_there = series.astype(dtype), series.notna()
        if is_there.equals(restored.notna()) and (restored == series)[is_there].all():
            return restored
    return _series(column)
