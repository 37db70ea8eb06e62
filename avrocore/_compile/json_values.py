"""Values in JSON form, from a default or from the JSON encoding, as underlying values."""

from collections.abc import Callable
from reprlib import repr as brief
from typing import Any

from avrocore._model.types import NO_DEFAULT, Collection, Field, Json, Record, Type, Union
from avrocore._model.values import has_shape_of
from avrocore._plan.dispatch import takes_null
from avrocore.errors import AvroError, DecodeError

_MOST_FILLED = 100_000


class JsonValues:
    """Converts values whose unions are bare, as in a default: the first branch that fits wins.

    A union's value comes out as `(branch, value)`. `encode` raises for a value that does not fit.
    """

    def __init__(self, encode: Callable[[Type, Any], bytes]) -> None:
        self.encode = encode
        self._defaults: dict[Field, tuple[Any, int]] = {}
        self._filled = 0

    def default(self, field: Field) -> Any:
        """The field's default. Defaults within defaults may multiply, so they are counted."""
        if field not in self._defaults:
            before = self._filled
            self._defaults[field] = self.convert(field.type, field.default), self._filled - before
            self._filled = before
        value, filled = self._defaults[field]
        if filled > _MOST_FILLED:
            raise DecodeError(f"it expands to more than {_MOST_FILLED:,} further defaults")
        self._filled += 1 + filled
        return value

    def convert(self, type: Type, value: Json) -> Any:
        if isinstance(type, Union):
            return self.union(type, value)
        if type.kind in ("int", "long") and isinstance(value, float) and value.is_integer():
            # Beyond 2**53 the digits of the text may be lost already.
            return int(value) if abs(value) < 2**53 else self.leaf(type, value)
        if not isinstance(type, Record | Collection):
            return self.leaf(type, value)
        _check_shape(type, value)
        if isinstance(type, Record):
            return {field.name: self._field(field, value) for field in type.fields}
        if type.kind == "array":
            return [self._part(type.element, item, i) for i, item in enumerate(value)]
        return {key: self._part(type.element, item, key) for key, item in value.items()}

    def leaf(self, type: Type, value: Json) -> Any:
        _check_shape(type, value)
        if type.kind in ("bytes", "fixed"):
            try:
                return value.encode("latin-1")
            except UnicodeEncodeError:
                raise DecodeError(
                    f"bytes are characters up to U+00FF, not {brief(value)}"
                ) from None
        if type.kind in ("float", "double") and isinstance(value, str):
            return float(value)
        return value

    def union(self, union: Union, value: Json) -> tuple[Type, Any]:
        shaped = [branch for branch in union.branches if has_shape_of(branch, value)]
        if len(shaped) == 1:
            return shaped[0], self.convert(shaped[0], value)
        for branch in shaped:
            try:
                converted = self.convert(branch, value)
                self.encode(branch, converted)
            except AvroError:
                continue
            return branch, converted
        raise DecodeError(f"{brief(value)} fits no branch of {union}")

    def field(self, field: Field, value: Json) -> Any:
        return self.convert(field.type, value)

    def absent(self, field: Field) -> Any:
        if field.default is not NO_DEFAULT:
            return self.default(field)
        if not takes_null(field.type):
            raise DecodeError(f"no value and no default for {field.name}")
        return self.convert(field.type, None)

    def _part(self, type: Type, value: Json, place: int | str) -> Any:
        try:
            return self.convert(type, value)
        except AvroError as error:
            error.within(f"[{brief(place)}]")
            raise

    def _field(self, field: Field, record: dict[str, Json]) -> Any:
        try:
            if field.name in record:
                return self.field(field, record[field.name])
            return self.absent(field)
        except AvroError as error:
            error.within(f".{field.name}")
            raise


def _check_shape(type: Type, value: Json) -> None:
    if not has_shape_of(type, value):
        raise DecodeError(f"expected {type}, got {brief(value)}")
