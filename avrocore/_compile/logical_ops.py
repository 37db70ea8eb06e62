"""The operation for each logical type. One that the engine lacks is converted by its family."""

from collections.abc import Callable
from functools import partial
from typing import Any

from avrocore._engine.program import Op
from avrocore._engine.rows import operations
from avrocore._model import logical
from avrocore._model.fit import Coerced, Coercion
from avrocore._model.scalars import COERCIONS
from avrocore._model.types import Type

_IN_ENGINE: dict[logical.Family, Callable[..., Op]] = {
    logical.DECIMAL: operations.decimal,
    logical.BIG_DECIMAL: operations.big_decimal,
    logical.UUID: operations.uuid,
    logical.DATE: operations.temporal,
    logical.TIME: operations.temporal,
    logical.TIMESTAMP: operations.temporal,
    logical.LOCAL_TIMESTAMP: operations.temporal,
}


def read_logical(type: Type) -> Op:
    assert type.logical
    family = type.logical.family
    if _IN_ENGINE.get(family) is operations.temporal and type.kind == "string":
        return operations.temporal_text(type)
    if family is logical.VARIABLE_DECIMAL:
        return operations.variable_decimal(type)
    if family in _IN_ENGINE:
        return _IN_ENGINE[family](type)
    return operations.call(operations.underlying(type), partial(family.to_value, type.logical))


def as_logical(expected: Type, value: Any) -> Coerced:
    assert expected.logical
    return expected.logical.family.coerce(expected, expected.logical, value)


def write_logical(type: Type, coerce: Coercion = as_logical, *, always_coerce: bool = False) -> Op:
    assert type.logical
    make = _IN_ENGINE.get(type.logical.family)
    op = (make or operations.underlying)(type, coerce=coerce)
    return op if make and not always_coerce else operations.coerced(op, coerce)


def write_underlying(type: Type) -> Op:
    return operations.underlying(type, coerce=COERCIONS[type.kind])
