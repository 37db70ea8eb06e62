"""Chooses the operation that reads or writes each logical type.

The engine converts the common families in C. Any other is converted in Python, by its `Family`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from avrocore._compile.options import OutOfRange
from avrocore._engine.program import Op
from avrocore._engine.rows import operations
from avrocore._model import logical
from avrocore._model.fit import Coerced, Coercion
from avrocore._model.logical import Logical
from avrocore._model.logical.durations import LONGEST
from avrocore._model.logical.vendors import FIRST_FINITE, LAST_FINITE
from avrocore._model.scalars import COERCIONS
from avrocore._model.types import Type
from avrocore.errors import OUT_OF_RANGE, ValueRangeError

_IN_ENGINE: dict[logical.Family, Callable[..., Op]] = {
    logical.DECIMAL: operations.decimal,
    logical.BIG_DECIMAL: operations.big_decimal,
    logical.UUID: operations.uuid,
    logical.DATE: operations.temporal,
    logical.TIME: operations.temporal,
    logical.TIMESTAMP: operations.temporal,
    logical.LOCAL_TIMESTAMP: operations.temporal,
}


def read_logical(type: Type, out_of_range: OutOfRange = "error") -> Op:
    assert type.logical
    family = type.logical.family
    if _IN_ENGINE.get(family) is operations.temporal:
        make = operations.temporal_text if type.kind == "string" else operations.temporal
        return make(type, out_of_range=out_of_range)
    if family is logical.VARIABLE_DECIMAL:
        return operations.variable_decimal(type)
    if family in _IN_ENGINE:
        return _IN_ENGINE[family](type)
    return operations.call(operations.underlying(type), value_maker(type.logical, out_of_range))


def value_maker(type: Logical, out_of_range: OutOfRange) -> Callable[[Any], Any]:
    """Return a function that converts underlying values, for a family that the engine lacks."""
    make = partial(type.family.to_value, type)

    def duration(underlying: bytes) -> Any:
        try:
            return make(underlying)
        except ValueRangeError:
            return LONGEST if out_of_range == "clamp" else None

    return duration if type.family is logical.DURATION and out_of_range != "error" else make


def read_finite(type: Type, out_of_range: OutOfRange) -> Op:
    """Read a vendor's count of nanoseconds as an int, applying `out_of_range` to its infinities."""

    def finite(count: int) -> int | None:
        if FIRST_FINITE <= count <= LAST_FINITE or out_of_range == "clamp":
            return min(max(count, FIRST_FINITE), LAST_FINITE)
        if out_of_range == "null":
            return None
        raise ValueRangeError(f"the {type.logical} {count} is infinity").advising(OUT_OF_RANGE)

    return operations.call(operations.underlying(type), finite)


def as_logical(expected: Type, value: Any) -> Coerced:
    assert expected.logical
    return expected.logical.family.coerce(expected, expected.logical, value)


def write_logical(type: Type, coerce: Coercion = as_logical, *, always_coerce: bool = False) -> Op:
    """Return the operation that writes a logical type.

    With `always_coerce`, even a value that the engine could write directly goes through `coerce`.
    """
    assert type.logical
    make = _IN_ENGINE.get(type.logical.family)
    op = (make or operations.underlying)(type, coerce=coerce)
    return op if make and not always_coerce else operations.coerced(op, coerce)


def write_underlying(type: Type) -> Op:
    return operations.underlying(type, coerce=COERCIONS[type.kind])
