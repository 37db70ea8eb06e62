"""Values to their form in Avro's JSON encoding."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from avrocore._compile.cache import CompiledSchema
from avrocore._compile.options import ReadOptions, WriteOptions
from avrocore._compile.readers import Readers, call_op
from avrocore._engine.program import Binding, Op
from avrocore._engine.streams import from_bytes, to_bytes
from avrocore._model.types import Json, Type
from avrocore._plan.steps import IntoBranch, Step, Symbols
from avrocore.limits import Limits

LeafHook = Callable[[Type, Any], Json]


def spell_real(number: float) -> float | str:
    if math.isfinite(number):
        return number
    return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"


def spell_bytes(data: bytes) -> str:
    return data.decode("latin-1")


_SPELLINGS: dict[str, Callable[[Any], Json]] = {
    "float": spell_real,
    "double": spell_real,
    "bytes": spell_bytes,
    "fixed": spell_bytes,
}


class _JsonForms(Readers):
    def __init__(
        self, limits: Limits, wrap_unions: bool, leaf_hook: LeafHook | None, for_json: bool = True
    ) -> None:
        super().__init__(ReadOptions(logical_types=False, limits=limits, for_json=for_json))
        self._wrap_unions = wrap_unions
        self._leaf_hook = leaf_hook

    def build(self, step: Step) -> Op:
        op = super().build(step)
        if self._wrap_unions and isinstance(step, IntoBranch) and step.step.reader.kind != "null":
            label = step.step.reader.label
            return call_op(op, lambda value: {label: value})
        if self._leaf_hook and isinstance(step, Symbols):
            return call_op(op, partial(self._leaf_hook, step.writer))
        return op

    def scalar(self, step: Step) -> Op:
        op, hook = super().scalar(step), self._leaf_hook
        spell = partial(hook, step.writer) if hook else _SPELLINGS.get(step.reader.kind)
        return call_op(op, spell) if spell else op


def _forms(schema: CompiledSchema, *settings: Any) -> Binding:
    root = schema.root
    return Binding(lambda: _JsonForms(*settings).program(root, None))


def json_forms(writer: CompiledSchema, reader: CompiledSchema | None, limits: Limits) -> Binding:
    """The program that reads binary data straight into its JSON form."""
    roots = writer.root, reader.root if reader else None
    return Binding(lambda: _JsonForms(limits, True, None, for_json=False).program(*roots))


def json_form_of(
    schema: CompiledSchema, options: WriteOptions, wrap_unions: bool, leaf_hook: LeafHook | None
) -> Callable[[Any], Json]:
    """The function from a value to its JSON form. `leaf_hook` spells each scalar, if given."""
    encode = schema.writing(options._replace(for_json=True))
    settings = options.limits, wrap_unions, leaf_hook
    decode = _forms(schema, *settings) if leaf_hook else schema.derive(_forms, *settings)
    return lambda value: from_bytes(decode, to_bytes(encode, value))
