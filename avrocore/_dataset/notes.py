"""The entries in which `to_avro` notes what Avro's types do not say of a frame.

Each is an entry of its own, `avrocore.pandas.<what>` or `avrocore.pandas.<what>.<column>`.
"""

import json
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from typing import Any

_NOTE = "avrocore.pandas."
# The note of a `long` that counts nanoseconds changes its values. So in a table, the column has
# this key in its own metadata too, and another column of its name does not.
_COUNTED, COUNTED_MARK = f"{_NOTE}timedelta.", b"avrocore.pandas.timedelta"


def as_entries(notes: Mapping[str, Any]) -> dict[str, str]:
    return {_NOTE + key: json.dumps(note) for key, note in notes.items()}


def notes_in(entries: Mapping[str, bytes]) -> dict[str, Any]:
    notes = {}
    for key in filter(is_note, entries):
        with suppress(ValueError):
            notes[key.removeprefix(_NOTE)] = json.loads(entries[key])
    return notes


def is_note(key: str) -> bool:
    return key.startswith(_NOTE)


def column_of_note(key: str) -> str | None:
    """None for a note on the whole frame."""
    _, has_column, column = key.removeprefix(_NOTE).partition(".")
    return column if has_column else None


def counted_columns(keys: Iterable[Any]) -> set[str]:
    """The columns that hold a `timedelta64` as a `long` of nanoseconds."""
    return {key.removeprefix(_COUNTED) for key in map(str, keys) if key.startswith(_COUNTED)}


def still_true(entries: dict[str, bytes], marked: Container[str]) -> dict[str, bytes]:
    """A table's entries, without the notes that were of columns which it no longer has."""
    stale = {_COUNTED + name for name in counted_columns(entries) if name not in marked}
    return {key: value for key, value in entries.items() if key not in stale}
