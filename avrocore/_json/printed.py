"""Plain JSON as people read and type it: bare unions, and logical values as text."""

import datetime as dt
import json
import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from reprlib import repr as brief
from typing import Any
from uuid import UUID

from avrocore._compile.options import WriteOptions
from avrocore._compile.writers import writing_program
from avrocore._engine.program import Binding
from avrocore._engine.streams import to_bytes
from avrocore._json.writing import spell_bytes, spell_real
from avrocore._model.types import Collection, Json, Record, Type, Union
from avrocore.duration import Duration
from avrocore.errors import AvroError, DecodeError


class CleanJSONEncoder(json.JSONEncoder):
    """Spells dates and times in ISO form, decimals and UUIDs as text, and bytes as Latin-1."""

    def default(self, o: Any) -> Any:
        if isinstance(o, dt.date | dt.time):
            return o.isoformat()
        if isinstance(o, Decimal | UUID):
            return str(o)
        if isinstance(o, Duration):
            return o.parts._asdict()
        return spell_bytes(o) if isinstance(o, bytes) else super().default(o)


def printer(indent: int | None = None) -> Callable[[Any], str]:
    """The function from a value to valid JSON, in which NaN and the infinities are text."""
    encode = CleanJSONEncoder(allow_nan=False, check_circular=False, indent=indent).encode

    def printed(value: Any) -> str:
        try:
            return encode(value)
        except ValueError:
            return encode(_finite(value))

    return printed


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return spell_real(value) if isinstance(value, float) else value


class Number(float):
    """A JSON number that keeps its digits, for a decimal or a long."""

    def __init__(self, text: str) -> None:
        self.text = text


def _instant(text: str) -> dt.datetime:
    if re.search(r"[.,]\d{6}\d*[1-9]", text):
        raise ValueError("it is finer than a microsecond")
    return dt.datetime.fromisoformat(text)


_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    "decimal": Decimal,
    "big-decimal": Decimal,
    "uuid": UUID,
    "date": dt.date.fromisoformat,
    "time": dt.time.fromisoformat,
    "timestamp": _instant,
    "local-timestamp": _instant,
}


class PrintedValues:
    """Turns such JSON into values that a writer takes, and leaves it to the writer to refuse."""

    def __init__(self, options: WriteOptions, logical_types: bool) -> None:
        self._options = options
        self._logical_types = logical_types
        self._bindings: dict[Type, Binding] = {}

    def convert(self, type: Type, value: Json) -> Any:
        if value is None:
            return None
        if isinstance(type, Union):
            return self.convert(type.optional, value) if type.optional else self._union(type, value)
        if isinstance(type, Record) and isinstance(value, dict):
            given = (field for field in type.fields if field.name in value)
            return value | {f.name: self._part(f.type, value[f.name], ".{}", f.name) for f in given}
        if isinstance(type, Collection):
            if isinstance(value, list):
                return [self._part(type.element, item, "[{}]", i) for i, item in enumerate(value)]
            if isinstance(value, dict):
                return {k: self._part(type.element, item, "[{!r}]", k) for k, item in value.items()}
        try:
            return self._scalar(type, value)
        except (ValueError, ArithmeticError, TypeError) as error:
            cause = f": {error}" if "microsecond" in str(error) else ""
            raise DecodeError(f"{brief(value)} is no {type}{cause}") from None

    def _part(self, type: Type, value: Json, step: str, place: int | str) -> Any:
        try:
            return self.convert(type, value)
        except AvroError as error:
            error.within(step.format(place))
            raise

    def _scalar(self, type: Type, value: Json) -> Any:
        family = type.logical.family if type.logical and self._logical_types else None
        if isinstance(value, Number):
            if type.kind not in ("float", "double"):
                return Decimal(value.text)
            if abs(value) == float("inf"):
                raise OverflowError
            return float(value)
        if isinstance(value, str):
            if family in _FROM_TEXT:
                return _FROM_TEXT[family](value)
            return value.encode("latin-1") if type.kind in ("bytes", "fixed") else value
        return Duration(**value) if family == "duration" and isinstance(value, dict) else value

    def _union(self, union: Union, value: Json) -> Any:
        """The branch under which the value prints as it is now, or else the first that takes it."""
        fitting = []
        for index, branch in enumerate(union.branches):
            strict = self._options.no_extras and isinstance(value, dict)
            if strict and isinstance(branch, Record) and {*value} - {f.name for f in branch.fields}:
                continue
            with suppress(AvroError):
                converted = self.convert(branch, value)
                to_bytes(self._binding(branch), converted)
                fitting.append((_distance(branch, value), index, converted))
        if not fitting:
            raise DecodeError(f"{brief(value)} fits no branch of {union}")
        _, index, converted = min(fitting)
        return union.branches[index], converted

    def _binding(self, type: Type) -> Binding:
        if type not in self._bindings:
            self._bindings[type] = Binding(lambda: writing_program(type, self._options))
        return self._bindings[type]


def _distance(branch: Type, value: Json) -> tuple[int, int]:
    """What a branch would lose of a value, and what it would add or respell."""
    if isinstance(branch, Record):
        names = {field.name for field in branch.fields}
        return len(value.keys() - names), len(names - value.keys())
    if isinstance(value, bool):
        kinds: tuple[str, ...] = ("boolean",)
    elif isinstance(value, int | float):
        kinds = ("int", "long", "double") if isinstance(value, int) else ("double", "float")
    else:
        kinds = ("enum", "string", "array", "map")
    if branch.logical:
        return 0, len(kinds) + (not isinstance(value, str | dict))
    return 0, (
        kinds.index(branch.kind) * (branch.kind != "map")
        if branch.kind in kinds
        else len(kinds) + 1
    )
