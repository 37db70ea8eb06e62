"""The registry of hooks that write logical types."""

from avrocore._compile.hooks import LOGICAL_WRITERS

__all__ = ["LOGICAL_WRITERS"]
