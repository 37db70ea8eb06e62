"""Converts values between scales or units, such as from milliseconds to microseconds.

This is needed where the value is read as a bare number, and not as a class that carries its unit.
"""

from collections.abc import Callable
from typing import Any

from avrocore._compile.logical_ops import read_logical, write_logical
from avrocore._engine.program import Binding, Op, Program
from avrocore._engine.rows import operations
from avrocore._engine.rows.streams import from_bytes, to_bytes
from avrocore._model.logical.vendors import FIRST_FINITE, LAST_FINITE
from avrocore._model.types import Type
from avrocore._plan.steps import Rescale
from avrocore.errors import EncodeError, ValueRangeError
from avrocore.limits import Limits


def converter(write: Op, read: Op, type: Type, limits: Limits) -> Callable[[Any], Any]:
    """Return a function that encodes a value with `write`, and decodes the bytes with `read`."""
    writing = Binding(lambda: Program(write, type, limits))
    reading = Binding(lambda: Program(read, type, limits))
    return lambda value: from_bytes(reading, to_bytes(writing, value))


def rescaled_op(step: Rescale, as_logical: bool, limits: Limits) -> Op:
    """Return an operation that reads a value in the reader's unit, and raises if that is inexact.

    It gives a logical value if `as_logical` is set, and else the underlying value.
    """
    writer, reader = step.writer, step.reader
    is_count = writer.kind in ("int", "long")  # Or else a decimal, which carries its scale.
    has_infinity = bool(writer.logical and writer.logical.has_infinity)
    wanted = read_logical(reader) if as_logical else operations.underlying(reader)
    stored = converter(write_logical(reader), wanted, reader, limits)

    def convert(value: Any) -> Any:
        if has_infinity and not FIRST_FINITE <= value <= LAST_FINITE:
            cause = f"the {writer.logical} {value} is infinity, which has no other unit"
            raise ValueRangeError(cause)
        number, lost = value, 0
        if is_count:
            number, lost = divmod(value * 10 ** max(step.shift, 0), 10 ** max(-step.shift, 0))
        try:
            if not lost:
                return stored(number)
        except EncodeError:
            pass
        raise ValueRangeError(f"the {writer.logical} {value} is no exact {reader.logical}")

    source = operations.underlying(writer) if is_count else read_logical(writer)
    return operations.call(source, convert)
