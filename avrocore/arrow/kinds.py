"""The families of Arrow types that hold the same values in different layouts."""

import pyarrow as pa
from pyarrow import types

from avrocore.errors import EncodeTypeError


def is_text(type: pa.DataType) -> bool:
    return type in (pa.string(), pa.large_string(), pa.string_view())


def is_binary(type: pa.DataType) -> bool:
    plain = (pa.binary(), pa.large_binary(), pa.binary_view())
    return type in plain or bool(types.is_fixed_size_binary(type))


def is_list(type: pa.DataType) -> bool:
    lists = (
        pa.ListType,
        pa.LargeListType,
        pa.FixedSizeListType,
        pa.ListViewType,
        pa.LargeListViewType,
    )
    return isinstance(type, lists)


def storage_of(type: pa.BaseExtensionType) -> pa.DataType:
    if type.extension_name == "pandas.period":  # Its numbers mean nothing without the type.
        raise EncodeTypeError("Avro has no type for a period; convert it with to_timestamp()")
    return type.storage_type


def is_uuid(type: pa.DataType) -> bool:
    return getattr(type, "extension_name", None) == "arrow.uuid"
