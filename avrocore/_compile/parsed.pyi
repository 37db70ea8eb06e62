from typing import Any, final

from typing_extensions import disjoint_base

@final
class Cell: ...

@disjoint_base
class ParsedDict(dict[str, Any]): ...

@disjoint_base
class ParsedList(list[Any]): ...

def tracked(
    tree: Any, definitions: dict[str, Any], compiled: Any, externals: dict[str, Any] | None
) -> tuple[Any, dict[str, Any]]: ...
