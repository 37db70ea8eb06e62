"""Schemas in the files of one folder."""

import json
import os
import re
from typing import Any

from avrocore.errors import SchemaRepositoryError, SchemaSyntaxError
from avrocore.repository.base import AbstractSchemaRepository


class FlatDictRepository(AbstractSchemaRepository):
    """Loads the type `a.B` from `a.B.avsc` in the folder `path`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = path
        self.file_ext = "avsc"

    def load(self, name: str) -> Any:
        try:
            return read_schema_file(os.path.join(self.path, f"{name}.{self.file_ext}"))
        except SchemaRepositoryError as cause:
            # Programs compare this text, so the file and the place go in a note.
            verb = "parse" if isinstance(cause, SchemaSyntaxError) else "load"
            error = type(cause)(f"Failed to {verb} '{name}' schema")
            error.add_note(str(cause))
            raise error from cause


def read_schema_file(path: str | os.PathLike[str]) -> Any:
    """The JSON in a file as people type it: comments and trailing commas are fine."""
    import pyjson5

    try:
        with open(path, "rb") as file:
            data = file.read()
        text = data.decode(json.detect_encoding(data))
        return pyjson5.decode(text, maxdepth=450)  # Room for the deepest schema allowed.
    except OSError as error:
        raise SchemaRepositoryError(
            f"Failed to load {os.fspath(path)}: {error.strerror}"
        ) from error
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SchemaSyntaxError(f"{os.fspath(path)}, line {line}: the file is not UTF-8") from None
    except pyjson5.Json5Exception as error:
        raise SchemaSyntaxError(f"{os.fspath(path)}{_explain(str(error.message), text)}") from None


def _explain(message: str, text: str) -> str:
    """pyjson5's message with a line and column in place of its count of characters."""
    found = re.search(r" near (\d+)", message)
    if not found:
        return f": {message}"
    at = max(int(found[1]) - 1, 0)
    line, column = text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)
    cause = re.sub(r"U\+([0-9a-fA-F]+)", lambda m: repr(chr(int(m[1], 16))), message)
    return f", line {line}, column {column}: {cause.replace(found[0], '')}"
