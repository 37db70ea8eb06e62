"""Which JSON values stand for which types."""

import math

from avrocore._model.types import Json, Type, Union

_SHAPES: dict[str, tuple[type, ...]] = {
    "null": (type(None),),
    "boolean": (bool,),
    **dict.fromkeys(("int", "long"), (int,)),
    **dict.fromkeys(("float", "double"), (float, int)),
    **dict.fromkeys(("bytes", "string", "enum", "fixed"), (str,)),
    "array": (list,),
    **dict.fromkeys(("map", "record"), (dict,)),
}
_NON_FINITE = {
    "nan": math.nan,
    **dict.fromkeys(("inf", "+inf", "infinity", "+infinity"), math.inf),
    **dict.fromkeys(("-inf", "-infinity"), -math.inf),
}


def non_finite(text: str) -> float | None:
    """The number that text such as "NaN" spells, since JSON has no literal for it."""
    return _NON_FINITE.get(text.lower())


def has_shape_of(expected: Type, value: Json) -> bool:
    """Whether the value is the right kind of JSON. Its content is checked when it is encoded."""
    if isinstance(expected, Union):
        return any(has_shape_of(branch, value) for branch in expected.branches)
    if isinstance(value, str) and expected.kind in ("float", "double"):
        try:
            float(value)
        except ValueError:
            return False
        return True
    return type(value) in _SHAPES[expected.kind]
