"""One adapter for each kind of class. None is imported before a class of its kind is met."""

from functools import lru_cache
from importlib import import_module
from typing import Any, get_origin

from avrocore._classes.adapter import Adapter

# The module for each kind, by the name that marks a class of it. The nearest marked base decides.
_KINDS = {
    "__pydantic_generic_metadata__": "pydantic",
    "__pydantic_fields__": "pydantic_dataclass",
    "__dataclass_fields__": "dataclass",
    "__attrs_attrs__": "attrs",
    "__struct_encode_fields__": "msgspec",
    "_field_defaults": "named_tuple",
    "__required_keys__": "typed_dict",
}


def adapter_for(annotation: Any) -> Adapter | None:
    """For a class whose instances are records, with or without type arguments."""
    cls = get_origin(annotation) or annotation
    return _adapter(cls) if isinstance(cls, type) else None


@lru_cache(1024)
def _adapter(cls: type) -> Adapter | None:
    kinds = (kind for base in cls.__mro__ for mark, kind in _KINDS.items() if mark in vars(base))
    kind = next(kinds, None)
    return None if kind is None else import_module(f"{__name__}.{kind}").ADAPTER(cls)
