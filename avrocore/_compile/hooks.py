"""The registries of logical types. Editing one outdates every compiled program."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from avrocore._compile.ops import logical_op, underlying_op
from avrocore._engine.program import Binding, Op, Program, outdate_programs
from avrocore._engine.streams import from_bytes, to_bytes
from avrocore._model.logical import FIXED_SIZES
from avrocore._model.parser import Parser
from avrocore._model.types import Json, Type
from avrocore.errors import EncodeTypeError
from avrocore.limits import DEFAULT_LIMITS

Hook = Callable[..., Any]
_BUILT_IN_KEYS = (
    *(f"long-{zone}timestamp-{unit}" for zone in ("", "local-") for unit in ("millis", "micros")),
    *("int-date", "int-time-millis", "long-time-micros"),
    *("bytes-decimal", "fixed-decimal", "string-uuid", "fixed-duration"),
)


def _outdating(method: Hook) -> Any:
    @wraps(method)
    def edit(*args: Any, **kwargs: Any) -> Any:
        try:
            return method(*args, **kwargs)
        finally:
            outdate_programs()

    return edit


class Registry(dict[str, Hook]):
    """Hooks by `"<type>-<logicalType>"`."""

    __setitem__ = _outdating(dict.__setitem__)
    __delitem__ = _outdating(dict.__delitem__)
    __ior__ = _outdating(dict.__ior__)
    clear = _outdating(dict.clear)
    pop = _outdating(dict.pop)
    popitem = _outdating(dict.popitem)
    setdefault = _outdating(dict.setdefault)
    update = _outdating(dict.update)


class _BuiltIn:
    """The engine's own conversion as a hook, for code that calls or wraps an entry."""

    def __init__(self, key: str) -> None:
        self.key = key

    def _convert(
        self, value: Any, schema: Json, source: Callable[[Type], Op], target: Callable[[Type], Op]
    ) -> Any:
        kind, _, name = self.key.partition("-")
        definition = {"name": name, "size": FIXED_SIZES.get(name), **(schema or {})}
        type = Parser(DEFAULT_LIMITS).parse({**definition, "type": kind, "logicalType": name})
        data = to_bytes(Binding(lambda: Program(source(type), type, DEFAULT_LIMITS)), value)
        return from_bytes(Binding(lambda: Program(target(type), type, DEFAULT_LIMITS)), data)


class _BuiltInReader(_BuiltIn):
    def __call__(self, data: Any, writer_schema: Json = None, reader_schema: Json = None) -> Any:
        return self._convert(data, writer_schema, underlying_op, logical_op)


class _BuiltInWriter(_BuiltIn):
    def __call__(self, data: Any, schema: Json = None) -> Any:
        try:
            return self._convert(data, schema, logical_op, underlying_op)
        except EncodeTypeError:
            return data  # A hook passes on what is not meant for it.


LOGICAL_READERS = Registry({key: _BuiltInReader(key) for key in _BUILT_IN_KEYS})
LOGICAL_WRITERS = Registry({key: _BuiltInWriter(key) for key in _BUILT_IN_KEYS})


def _key(type: Type) -> str | None:
    if type.attributes is None or "logicalType" not in type.attributes:
        return None
    return f"{type.attributes['type']}-{type.attributes['logicalType']}"


def custom_hook(registry: Registry, type: Type) -> Hook | None:
    """The user's hook for this type."""
    key = _key(type)
    hook = registry.get(key) if key else None
    return None if isinstance(hook, _BuiltIn) and hook.key == key else hook


def is_built_in(registry: Registry, type: Type, *, unlisted: bool) -> bool:
    """Whether the engine converts this type; `unlisted` decides for those without an entry."""
    if type.logical is None or custom_hook(registry, type):
        return False
    key = _key(type)
    return key in registry if key in _BUILT_IN_KEYS else unlisted
