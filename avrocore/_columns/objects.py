"""Converts a decoded Arrow column, for pandas, to the Python objects that reading rows gives."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from avrocore._columns.kinds import is_uuid, underlying_arrow_type
from avrocore._columns.logical import logical_schema
from avrocore._compile.cache import compile_schema
from avrocore._compile.logical_ops import read_logical, value_maker
from avrocore._compile.options import OutOfRange
from avrocore._engine.columns import python_objects
from avrocore._engine.program import Op
from avrocore._engine.rows import operations
from avrocore._model.logical import LOGICAL_TYPES
from avrocore._model.logical.durations import PARTS
from avrocore._model.types import PRIMITIVES
from avrocore.errors import OUT_OF_RANGE, UNDERLYING_VALUES, AvroError, ValueRangeError

_KINDS = {underlying_arrow_type(type): type for kind, type in PRIMITIVES.items() if kind != "null"}
_NOT_A_TIME = -(2**63)


class Objects:
    """Converts Arrow arrays to lists of Python values.

    Args:
        out_of_range: The option that the columns were read with. It is applied here to what Arrow
            holds and Python or pandas does not: a long duration, and pandas' NaT.
    """

    def __init__(self, out_of_range: OutOfRange) -> None:
        self._out_of_range = out_of_range

    def of(self, array: pa.Array) -> list[Any]:
        type = array.type
        if types.is_null(type) or not len(array):
            return [None] * len(array)
        if types.is_struct(type):
            names = tuple(field.name for field in type)
            children = map(self._below, (f".{name}" for name in names), array.flatten())
            return python_objects.records(array, names, list(children))
        if types.is_nested(type):
            first, end = array.offsets[0].as_py(), array.offsets[-1].as_py()
            items = array.values.slice(first, end - first)
            if not types.is_map(type):
                return python_objects.collections(array, self._below("[]", items), None)
            keys, values = (self._below("[]", items.field(index)) for index in (0, 1))
            return python_objects.collections(array, values, keys)
        if types.is_interval(type):
            make = value_maker(LOGICAL_TYPES["fixed-duration"], self._out_of_range)
            parts = array.to_pylist()
            return [one and make(PARTS.pack(one[0], one[1], one[2] // 10**6)) for one in parts]
        if getattr(type, "unit", None) == "ns":
            return self._of_nanoseconds(array)
        width = 0 if type in (pa.string(), pa.binary()) else _bits(type) // 8
        return python_objects.scalars(array, self._op(array), width)

    def _below(self, step: str, array: pa.Array) -> list[Any]:
        try:
            return self.of(array)
        except AvroError as error:
            raise error.within(step) from None

    def _op(self, array: pa.Array) -> Op:
        type = array.type
        if type in _KINDS:
            return operations.underlying(_KINDS[type])
        if types.is_dictionary(type):
            return operations.read_enum(PRIMITIVES["int"], tuple(self.of(array.dictionary)))  # type: ignore[arg-type]
        fixed = {"type": "fixed", "name": "F", "size": _bits(type) // 8}
        if types.is_fixed_size_binary(type):
            return operations.underlying(compile_schema(fixed).root)
        schema = fixed | {"logicalType": "uuid"} if is_uuid(type) else logical_schema(type)
        return read_logical(compile_schema(schema).root)

    def _of_nanoseconds(self, array: pa.Array) -> list[Any]:
        if types.is_timestamp(array.type):
            series = self.without_nat(array).to_pandas()
            return list(series.astype(object).where(series.notna(), None))
        try:
            return self.of(array.cast(pa.time64("us")))
        except pa.ArrowInvalid:
            cause = "Python cannot hold a time of day with nanoseconds"
            raise ValueRangeError(cause).advising(UNDERLYING_VALUES) from None

    def without_nat(self, times: Any) -> Any:
        """Apply `out_of_range` to the smallest count of a timestamp, which pandas takes for NaT."""
        counts = times.cast(pa.int64())
        if pc.min(counts).as_py() != _NOT_A_TIME:
            return times
        if self._out_of_range == "error":
            cause = f"pandas cannot hold the timestamp {_NOT_A_TIME}, which it would take for NaT"
            raise ValueRangeError(cause).advising(OUT_OF_RANGE)
        nearest = _NOT_A_TIME + 1 if self._out_of_range == "clamp" else None
        return pc.if_else(pc.equal(counts, _NOT_A_TIME), nearest, counts).cast(times.type)


def _bits(type: pa.DataType) -> int:
    return int(getattr(type, "storage_type", type).bit_width)
