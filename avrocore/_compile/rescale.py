"""Bare numbers across a change of scale or unit, where no Python type carries the unit."""

from typing import Any

from avrocore._compile.ops import logical_op, underlying_op
from avrocore._engine.program import Binding, Code, Op, Program
from avrocore._engine.streams import from_bytes, to_bytes
from avrocore._plan.steps import Rescale
from avrocore.errors import EncodeError, ValueRangeError
from avrocore.limits import Limits


def rescaled_op(step: Rescale, as_logical: bool, limits: Limits) -> Op:
    """Reads the writer's value in the reader's unit, exactly or not at all."""
    writer, reader = step.writer, step.reader
    is_decimal = writer.kind in ("bytes", "fixed")
    stored = (logical_op if is_decimal else underlying_op)(reader)
    wanted = (logical_op if as_logical else underlying_op)(reader)
    store = Binding(lambda: Program(stored, reader, limits))
    load = Binding(lambda: Program(wanted, reader, limits))

    def convert(value: Any) -> Any:
        number, lost = value, 0
        if not is_decimal:
            number, lost = divmod(value * 10 ** max(step.shift, 0), 10 ** max(-step.shift, 0))
        try:
            if not lost:
                return from_bytes(load, to_bytes(store, number))
        except EncodeError:
            pass
        raise ValueRangeError(f"the {writer.logical} {value} is no exact {reader.logical}")

    source = (logical_op if is_decimal else underlying_op)(writer)
    return Op(Code.CALL, writer, data=convert).add(source)
