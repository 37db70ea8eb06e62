"""Maps Arrow's types to those that Spark accepts, and back."""

from inspect import signature
from typing import Any

import pyarrow as pa
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from avrocore._columns.kinds import retyped
from avrocore._columns.shapes import Converted
from avrocore._compile.options import LogicalTypes, check_logical_types, check_out_of_range
from avrocore._model.logical import (
    DATE,
    DECIMAL,
    LOCAL_TIMESTAMP,
    LOGICAL_TYPES,
    TIMESTAMP,
    VARIABLE_DECIMAL,
    VENDOR_TYPES,
)

# Spark has a type for these, with timestamps down to microseconds. Other logical types give their
# underlying values, as they do in Spark's own reader.
_FAMILIES = DATE, DECIMAL, VARIABLE_DECIMAL, TIMESTAMP, LOCAL_TIMESTAMP
_NAMES = frozenset(
    one.name
    for one in (*LOGICAL_TYPES.values(), *VENDOR_TYPES)
    if one.family in _FAMILIES and (one.family not in _FAMILIES[-2:] or one.scale <= 6)
)


def converted_for(logical_types: LogicalTypes, out_of_range: Any = "error") -> Converted:
    """Return which logical types to convert: none, or those that Spark has a type for."""
    check_logical_types(logical_types)
    check_out_of_range(out_of_range)
    names = _NAMES if logical_types else frozenset()
    return Converted(
        names, vendor=logical_types == "vendor", has_common_decimals=True, out_of_range=out_of_range
    )


def for_spark(schema: pa.Schema) -> pa.Schema:
    """Return the schema with only Arrow types that Spark accepts, and every field nullable."""
    return pa.schema([retyped(field, _spark_type, nullable=True) for field in schema])


def struct_type(schema: pa.Schema) -> Any:
    return from_arrow_schema(for_spark(schema), prefer_timestamp_ntz=True)


def arrow_schema(struct: Any) -> pa.Schema:
    """Return the Arrow schema of the batches in which Spark hands over rows of this struct type.

    In PySpark 4.1, `to_arrow_schema` has no `timezone` parameter.
    """
    zone = {"timezone": "UTC"} if "timezone" in signature(to_arrow_schema).parameters else {}
    return to_arrow_schema(struct, **zone)


def _spark_type(type: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(type):
        return pa.string()
    if pa.types.is_fixed_size_binary(type):
        return pa.binary()
    return pa.timestamp("us", type.tz) if pa.types.is_timestamp(type) else type
