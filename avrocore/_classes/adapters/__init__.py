"""One adapter for each kind of class. None is imported before a class of its kind is met."""

from collections.abc import Callable, Container
from functools import lru_cache
from importlib import import_module
from typing import Any, get_origin

from avrocore._classes.adapter import Adapter

# The first module whose test a class passes adapts it.
_KINDS: dict[str, Callable[[type], bool]] = {
    "pydantic": lambda cls: hasattr(cls, "__pydantic_generic_metadata__"),
    "pydantic_dataclass": lambda cls: "__pydantic_fields__" in _nearest_dataclass(cls),
    "dataclass": lambda cls: hasattr(cls, "__dataclass_fields__"),
    "attrs": lambda cls: hasattr(cls, "__attrs_attrs__"),
    "msgspec": lambda cls: hasattr(cls, "__struct_encode_fields__"),
    "named_tuple": lambda cls: issubclass(cls, tuple) and hasattr(cls, "_field_defaults"),
    "typed_dict": lambda cls: issubclass(cls, dict) and hasattr(cls, "__required_keys__"),
}


def _nearest_dataclass(cls: type) -> Container[str]:
    """The names in the class, or in the base, that gives it its fields."""
    return next((vars(one) for one in cls.__mro__ if "__dataclass_fields__" in vars(one)), ())


def adapter_for(annotation: Any) -> Adapter | None:
    """For a class whose instances are records, with or without type arguments."""
    cls = get_origin(annotation) or annotation
    return _adapter(cls) if isinstance(cls, type) else None


@lru_cache(1024)
def _adapter(cls: type) -> Adapter | None:
    kind = next((kind for kind, is_of_kind in _KINDS.items() if is_of_kind(cls)), None)
    return None if kind is None else import_module(f"{__name__}.{kind}").ADAPTER(cls)
