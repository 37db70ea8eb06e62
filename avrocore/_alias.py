"""Makes `import fastavro` give avrocore."""

import sys
from importlib import import_module

from avrocore.errors import UsageError

_SAME_NAMES = (
    *("__main__", "const", "json_read", "json_write", "logical_readers", "logical_writers"),
    *("read", "schema", "types", "utils", "validation", "write"),
    *("io", "io.binary_decoder", "io.binary_encoder", "io.json_decoder", "io.json_encoder"),
    *("repository", "repository.base", "repository.flat_dict"),
)


def install_as_fastavro() -> None:
    """Make `import fastavro`, and of its submodules, give avrocore in this process.

    Call it before importing any library that uses fastavro. Worker processes that are spawned
    must call it themselves. Calling it again does nothing.

    Raises:
        UsageError: The real fastavro is imported already.
    """
    package = import_module("avrocore")
    if sys.modules.get("fastavro") not in (None, package):
        raise UsageError(
            "the real fastavro is already imported, and whatever imported it would keep using it: "
            "call avrocore.install_as_fastavro() before importing any library that uses fastavro"
        )
    # Every submodule is registered, or Python would load a second copy under the other name.
    modules = {f"fastavro.{name}": import_module(f"avrocore.{name}") for name in _SAME_NAMES}
    modules["fastavro._write"] = import_module("avrocore._container.codecs")
    sys.modules.update(modules, fastavro=package)
