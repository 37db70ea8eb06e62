"""The bare operation for each type, which reading and writing share."""

from avrocore._engine.program import Code, Op
from avrocore._model.types import Collection, Fixed, Record, Type, Union

_UNDERLYING = {
    "null": Code.NULL_,
    "boolean": Code.BOOLEAN,
    "int": Code.INT,
    "long": Code.LONG,
    "float": Code.FLOAT,
    "double": Code.DOUBLE,
    "bytes": Code.BYTES,
    "string": Code.STRING,
    "fixed": Code.FIXED,
}
_TEMPORAL = {
    "date": Code.DATE,
    "time": Code.TIME,
    "timestamp": Code.TIMESTAMP,
    "local-timestamp": Code.LOCAL_TIMESTAMP,
}
BITS = {"int": 32, "float": 32, "long": 64, "double": 64}


def _size(type: Type) -> int:
    return type.size if isinstance(type, Fixed) else -1


def underlying_op(type: Type, for_json: bool = False) -> Op:
    kind = "double" if for_json and type.kind == "float" else type.kind
    return Op(_UNDERLYING[kind], type, size=_size(type))


def logical_op(type: Type) -> Op:
    logical = type.logical
    assert logical
    if logical.family in _TEMPORAL:
        return Op(_TEMPORAL[logical.family], type, size=BITS[type.kind], scale=10**logical.scale)
    if logical.family == "decimal":
        precision = min(logical.precision, 2**62)
        return Op(Code.DECIMAL, type, size=_size(type), scale=logical.scale, weight=precision)
    if logical.family == "uuid":
        return Op(
            Code.UUID_FIXED if type.kind == "fixed" else Code.UUID_TEXT, type, size=_size(type)
        )
    code = Code.DURATION if logical.family == "duration" else Code.BIG_DECIMAL
    return Op(code, type, size=_size(type))


def collection_op(type: Collection, element: Op) -> Op:
    if type.kind == "map":
        return Op(Code.MAP, type).add(element)
    weight = 1 + type.element.weight if type.element.empty else 0
    return Op(Code.ARRAY, type, weight=weight).add(element)


def record_op(record: Record, code: Code = Code.RECORD) -> Op:
    empty_fields = sum(field.type.empty for field in record.fields) if record.weight else 0
    return Op(code, record, size=empty_fields, weight=record.weight)


def union_op(union: Union) -> Op:
    if union.optional is not None and union.null_index is not None:
        return Op(Code.NULLABLE, union, size=union.null_index)
    return Op(Code.UNION, union)
