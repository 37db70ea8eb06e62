from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from avrocore._engine.program import Binding
from avrocore._model.parser import Parser
from avrocore._model.types import Type
from avrocore.limits import Limits

_K = TypeVar("_K")
_T = TypeVar("_T")

class CompiledSchema:
    root: Type
    source: Any
    parser: Parser
    def derive(self, function: Callable[..., _T], *args: Any) -> _T: ...
    def reading(
        self, reader: CompiledSchema | None = None, options: tuple[Any, ...] | None = None
    ) -> Binding: ...
    def writing(self, options: tuple[Any, ...] | None = None) -> Binding: ...

def keep(cache: dict[_K, _T], key: _K, value: _T, most: int) -> _T: ...
def compile_schema(
    schema: Any,
    limits: Limits | None = None,
    externals: dict[str, Any] | None = None,
    any_default: bool = False,
) -> CompiledSchema: ...
def json_of(text: bytes, limits: Limits) -> Any: ...
def compile_foreign(
    text: bytes, limits: Limits, references: Sequence[bytes] = ()
) -> CompiledSchema: ...
