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
from avrocore.arrow import read_table, write_dataset, write_table  # noqa: E402

_KEY = "avrocore.pandas"  # In the header: what Avro's types do not say of the frame.


def read_avro(source: Any, **options: Any) -> Any:
    """A DataFrame of the files. The arguments are those of `avrocore.arrow.read_table`.

    Integers and booleans with a null among them get pandas' nullable types, and nested values are
    lists and dicts. What `to_avro` wrote gets its dtypes and its named index back.
    """
    table = read_table(source, **options)
    try:
        stored = json.loads(table.schema.metadata[_KEY.encode()])
        dtypes, index, twins = dict(stored["dtypes"]), list(stored["index"]), stored["twins"]
    except (LookupError, TypeError, ValueError):
        dtypes, index, twins = {}, [], []
    columns = {name: _restored(table[name], dtypes.get(name)) for name in table.column_names}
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
            is stored as a `long` of its unit, since Avro's `duration` has no sign or fine digits.
    """
    columns = Frame(frame).columns
    index = [str(name) for name in frame.index.names if name is not None]
    stored = {
        "dtypes": {name: _described(column) for name, column in columns},
        "index": index,
        "twins": [name for name in index if name in frame.columns],
    }
    options["metadata"] = {**(options.get("metadata") or {}), _KEY: json.dumps(stored)}
    if options.get("schema") is None and any(column.dtype.kind == "m" for _, column in columns):
        frame = pd.concat([_counted(column).rename(name) for name, column in columns], axis=1)
    if partition_by:
        write_dataset(frame, destination, partition_by, **options)
    else:
        write_table(frame, destination, **options)


def _counted(column: Any) -> Any:
    if column.dtype.kind == "m":
        return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(column).cast(pa.int64())))
    return column.reset_index(drop=True)


def _described(column: Any) -> dict[str, Any]:
    dtype = column.dtype
    is_text = pd.api.types.infer_dtype(getattr(dtype, "categories", column)) == "string"
    described: dict[str, Any] = {"name": str(dtype), "text": is_text}
    if isinstance(dtype, pd.ArrowDtype):
        described["arrow"] = True
    elif isinstance(dtype, pd.StringDtype) and dtype.na_value is pd.NA:
        described["name"] = f"string[{dtype.storage}]"
    elif isinstance(dtype, pd.CategoricalDtype):
        values = dtype.categories.tolist()
        is_plain = all(isinstance(value, str | int | float) for value in values)
        described |= {"categories": values if is_plain else None, "ordered": dtype.ordered}
    if dtype.kind == "m":
        described["unit"] = pa.array(pd.Series([], dtype=dtype)).type.unit
    return described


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


def _restored(column: Any, described: Any) -> Any:
    """The header may have outlived a change to the data, so a dtype counts only if it fits."""
    with suppress(LookupError, TypeError, ValueError, OverflowError, NotImplementedError):
        if "unit" in described and pa.types.is_int64(column.type):
            column = column.cast(pa.duration(described["unit"]))
        if described.get("text") and pa.types.is_int64(column.type):  # From a folder's name.
            column = column.cast(pa.string())
        if described["name"] == "object":
            return _objects(column)
        if described.get("arrow"):
            with suppress(TypeError, NotImplementedError):  # pandas cannot parse every type's name.
                if not pa.types.is_string(column.type):
                    column = column.cast(pd.api.types.pandas_dtype(described["name"]).pyarrow_dtype)
            return pd.Series(pd.arrays.ArrowExtensionArray(column))
        series, dtype = _series(column), described["name"]
        if dtype == "category":
            dtype = pd.CategoricalDtype(described["categories"], described["ordered"])
        restored = series.astype(dtype)
        is_there = series.notna()
        if is_there.equals(restored.notna()) and (restored == series)[is_there].all():
            return restored
    return _series(column)
