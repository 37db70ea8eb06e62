from typing import Any

class ParsedList(list[Any]): ...

def tracked(
    tree: Any, definitions: dict[str, Any], compiled: Any, externals: dict[str, Any] | None
) -> tuple[Any, dict[str, Any]]: ...
