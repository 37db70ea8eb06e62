"""Documents in Avro's JSON encoding to values."""

import json
from collections.abc import Callable, Iterable, Iterator
from reprlib import repr as brief
from typing import Any

from avrocore._compile.cache import CompiledSchema
from avrocore._compile.json_values import JsonValues
from avrocore._compile.options import ReadOptions, WriteOptions
from avrocore._compile.writers import Defaults
from avrocore._engine.streams import from_bytes, to_bytes
from avrocore._model.types import NO_DEFAULT, PRIMITIVES, Field, Json, Named, Record, Type, Union
from avrocore._model.values import non_finite
from avrocore.errors import AvroError, DecodeError, EncodeError
from avrocore.limits import Limits

LeafHook = Callable[[Type, Any], Any]


def documents(
    lines: Iterable[str | bytes], parse_float: Callable[[str], Any] = float
) -> Iterator[tuple[int, Json]]:
    """The JSON document on each line that is not blank, with the line's number."""
    decode = json.JSONDecoder(parse_float=parse_float).decode
    for number, line in enumerate(lines, 1):
        try:
            text = line if isinstance(line, str) else line.decode()
            if text := text.removeprefix("\ufeff").strip():
                yield number, decode(text)
        except (ValueError, RecursionError) as problem:
            if isinstance(problem, json.JSONDecodeError):
                cause = f"{problem.msg} at column {problem.colno}"
            else:
                cause = "it is not UTF-8" if isinstance(problem, UnicodeError) else str(problem)
            error = DecodeError(f"expected one JSON document on each line: {cause}")
            error.source = f"line {number}"
            raise error from None


class WrappedValues(JsonValues):
    """Values whose unions name their branch: `{"string": "a"}`."""

    def __init__(
        self, limits: Limits, leaf_hook: LeafHook | None, *, no_extras: bool = False
    ) -> None:
        super().__init__(Defaults(limits, for_json=True).encode)
        self.leaf_hook = leaf_hook
        self._no_extras = no_extras
        self._bare = JsonValues(self.encode)

    def convert(self, type: Type, value: Json) -> Any:
        converted = super().convert(type, value)
        if (
            self._no_extras
            and isinstance(type, Record)
            and (extra := value.keys() - converted.keys())
        ):
            raise DecodeError(f"{type} has no field {min(extra)}")
        return converted

    def absent(self, field: Field) -> Any:
        if field.default is NO_DEFAULT:
            raise DecodeError(f"no value and no default for {field.name}")
        return self._bare.default(field)

    def leaf(self, type: Type, value: Json) -> Any:
        if (
            type.kind in ("float", "double")
            and isinstance(value, str)
            and non_finite(value) is None
        ):
            raise DecodeError(f"expected {type}, got {brief(value)}")
        value = super().leaf(type, value)
        return self.leaf_hook(type, value) if self.leaf_hook else value

    def field(self, field: Field, value: Json) -> Any:
        passes = field.type is PRIMITIVES["string"] and type(value) is int  # See `for_json`.
        return value if passes else super().field(field, value)

    def union(self, union: Union, value: Json) -> tuple[Type, Any]:
        if value is None and union.null_index is not None:
            return union.branches[union.null_index], None
        if not isinstance(value, dict) or len(value) != 1:
            raise DecodeError(f'a value of {union} is {{"<branch>": value}}, not {brief(value)}')
        [(label, inner)] = value.items()
        named = [branch for branch in union.branches if branch.label == label] or [
            branch
            for branch in union.branches
            if isinstance(branch, Named) and branch.name == label
        ]
        if not named or len({branch.label for branch in named}) > 1:
            raise DecodeError(f"{brief(label)} names no branch of {union}")
        return named[0], self.convert(named[0], inner)


def values_of(
    numbered: Iterable[tuple[int, Json]],
    writer: CompiledSchema,
    reader: CompiledSchema | None,
    options: ReadOptions,
    leaf_hook: LeafHook | None,
) -> Iterator[Any]:
    """The value of each document. `leaf_hook` sees each underlying scalar, if given."""
    wrapped = WrappedValues(options.limits, leaf_hook)
    encode = writer.writing(WriteOptions(limits=options.limits, underlying=True, for_json=True))
    decode = writer.reading(reader, options._replace(for_json=True))
    for number, document in numbered:
        try:
            try:
                value = from_bytes(decode, to_bytes(encode, wrapped.convert(writer.root, document)))
            except EncodeError as refusal:
                error = DecodeError(refusal.reason)
                error.steps = refusal.steps
                raise error from None
            except RecursionError:
                raise DecodeError("the document is nested too deeply") from None
        except AvroError as error:
            error.source, error.offset = f"line {number}", None
            raise
        yield value
