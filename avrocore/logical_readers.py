"""The registry of hooks that read logical types."""

from avrocore._compile.hooks import LOGICAL_READERS

__all__ = ["LOGICAL_READERS"]
