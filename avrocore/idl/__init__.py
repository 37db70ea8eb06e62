"""Avro IDL, compiled to the JSON form of a schema or a protocol."""

import os
from typing import Any

from avrocore._schema_files import ImportPaths
from avrocore.idl.compiler import Compiler

__all__ = ["load", "loads"]


def load(path: str | os.PathLike[str], import_paths: ImportPaths = ()) -> Any:
    """The schema or protocol in an IDL file.

    A file with neither a protocol nor a `schema` statement gives its one record that uses all its
    other types, or else a list of its types.

    Args:
        import_paths: Folders to look for an import in, after that of the importing file.

    Raises:
        SchemaSyntaxError: With the file, the line and the column of the fault.
    """
    return Compiler(import_paths).file(path).json()


def loads(text: str, import_paths: ImportPaths = ()) -> Any:
    """As `load`, for text. Its imports are relative to the working directory."""
    return Compiler(import_paths).text(text).json()
