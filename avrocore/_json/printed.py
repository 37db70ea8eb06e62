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

from avrocore._compile.options import ReadOptions, WriteOptions
from avrocore._compile.readers import Readers
from avrocore._compile.writers import writing_program
from avrocore._engine.program import Binding
from avrocore._engine.streams import from_bytes, to_bytes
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


_sorted = CleanJSONEncoder(sort_keys=True).encode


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


def _temporal(type: Type, text: str) -> dt.date | dt.time:
    """A writer would drop what the type cannot hold, and guess the zone."""
    assert type.logical
    family, digits = type.logical.family, min(type.logical.scale, 6)
    try:
        value = _TEMPORAL[family].fromisoformat(text)
    except ValueError:
        raise DecodeError(f"{brief(text)} is no {family} in ISO 8601 form") from None
    if re.search(rf"[.,]\d{{{digits}}}\d*[1-9]", text):
        raise DecodeError(f"{brief(text)} has more than {digits} decimals, for a {type}")
    if (getattr(value, "tzinfo", None) is None) == (family == "timestamp"):
        need = (
            "needs a UTC offset, such as Z" if family == "timestamp" else "may have no UTC offset"
        )
        raise DecodeError(f"{brief(text)} {need}, for a {type}")
    return value  # type: ignore[no-any-return]


_TEMPORAL: dict[str, Any] = {
    "date": dt.date,
    "time": dt.time,
    "timestamp": dt.datetime,
    "local-timestamp": dt.datetime,
}
_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    "decimal": Decimal,
    "big-decimal": Decimal,
    "uuid": UUID,
}


class PrintedValues:
    """Turns such JSON into values that a writer takes, and leaves it to the writer to refuse."""

    def __init__(self, options: WriteOptions, logical_types: bool) -> None:
        self._options = options
        self._logical_types = logical_types
        self._bindings: dict[Type, tuple[Binding, Binding]] = {}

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
        except AvroError:
            raise
        except (ValueError, ArithmeticError, TypeError):
            raise DecodeError(f"{brief(value)} is no {type}") from None

    def _part(self, type: Type, value: Json, step: str, place: int | str) -> Any:
        try:
            return self.convert(type, value)
        except AvroError as error:
            error.within(step.format(place))
            raise

    def _scalar(self, type: Type, value: Json) -> Any:
        family = type.logical.family if type.logical and self._logical_types else None
        if isinstance(value, bool) != (type.kind == "boolean"):
            raise TypeError
        if isinstance(value, Number):
            if type.kind not in ("float", "double"):
                return Decimal(value.text)
            if abs(value) == float("inf"):
                raise OverflowError
            return float(value)
        if isinstance(value, str):
            if family in _TEMPORAL:
                return _temporal(type, value)
            if family in _FROM_TEXT:
                return _FROM_TEXT[family](value)
            return value.encode("latin-1") if type.kind in ("bytes", "fixed") else value
        return Duration(**value) if family == "duration" and isinstance(value, dict) else value

    def _union(self, union: Union, value: Json) -> Any:
        """The branch under which the value prints as it is now, or else the nearest that fits."""
        fitting = []
        for index, branch in enumerate(union.branches):
            strict = self._options.no_extras and isinstance(value, dict)
            if strict and isinstance(branch, Record) and {*value} - {f.name for f in branch.fields}:
                continue
            with suppress(AvroError):
                converted = self.convert(branch, value)
                data = to_bytes(self._bindings_of(branch)[0], converted)
                fitting.append((_distance(branch, value), index, converted, data))
        if not fitting:
            raise DecodeError(f"{brief(value)} fits no branch of {union}")
        fitting.sort()
        same = (one for one in fitting if self._prints_as(value, union.branches[one[1]], one[3]))
        _, index, converted, _ = next(same, fitting[0]) if len(fitting) > 1 else fitting[0]
        return union.branches[index], converted

    def _prints_as(self, value: Json, type: Type, data: bytes) -> bool:
        with suppress(AvroError):
            return _sorted(_finite(from_bytes(self._bindings_of(type)[1], data))) == _sorted(value)
        return False

    def _bindings_of(self, type: Type) -> tuple[Binding, Binding]:
        """For writing and for reading."""
        if type not in self._bindings:
            reading = ReadOptions(logical_types=self._logical_types and "all")
            self._bindings[type] = (
                Binding(lambda: writing_program(type, self._options)),
                Binding(lambda: Readers(reading).program(type, None)),
            )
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
