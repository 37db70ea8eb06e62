"""The values that an Arrow table holds, in the row reader's terms."""

import pyarrow as pa

from avrocore import Duration
from avrocore._compile.cache import compile_schema
from avrocore._model.types import Collection, Record, Union


def rows_of(table, schema):
    root = compile_schema(schema).root
    if isinstance(root, Record):
        return [
            row for batch in table.to_batches() for row in _values(batch.to_struct_array(), root)
        ]
    return _values(table["value"], root)


def _values(array, type):
    return [_value(scalar, type) for scalar in array]


def _value(scalar, type):
    if not scalar.is_valid:
        return None
    if isinstance(type, Union):
        if type.optional:
            return _value(scalar, type.optional)
        branches = [branch for branch in type.branches if branch.kind != "null"]
        [value] = [_value(scalar[i], one) for i, one in enumerate(branches) if scalar[i].is_valid]
        return value
    if isinstance(type, Record):
        return {field.name: _value(scalar[field.name], field.type) for field in type.fields}
    if isinstance(type, Collection):
        if type.kind == "array":
            return _values(scalar.values, type.element)
        return {entry[0].as_py(): _value(entry[1], type.element) for entry in scalar.values}
    if pa.types.is_interval(scalar.type):
        months, days, nanoseconds = scalar.as_py()
        return Duration(months, days, nanoseconds // 10**6)
    return scalar.value if getattr(scalar.type, "unit", None) == "ns" else scalar.as_py()
