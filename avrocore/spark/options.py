"""Parses the data source's options. An option of Spark's own sources is obeyed or refused."""

import json
import logging
from collections.abc import Mapping
from difflib import get_close_matches
from functools import partial
from typing import Any

from avrocore._compile.options import LogicalTypes
from avrocore._dataset.plan import OnError
from avrocore.errors import DecodeError, UsageError, ValueRangeError
from avrocore.limits import Limits

# Options of Spark that are not implemented. Ignoring one would change the rows, their types or what
# is stored, so each is refused unless it has the value given here. None allows no value.
_NOT_OBEYED = {
    **dict.fromkeys(("avroSchemaUrl", "datetimeRebaseMode", "stableIdentifierPrefixForUnionType")),
    **dict.fromkeys(("enableStableIdentifiersForUnionType", "positionalFieldMatching"), "false"),
    "ignoreExtension": "true",
    "mergeSchema": "true",
    "mode": "failfast",
    "recursiveFileLookup": "false",
    "recursiveFieldMaxDepth": "-1",
}
_OBEYED = (
    *("path", "paths", "avroSchema", "logicalTypes", "limits", "storageOptions"),
    # For reading.
    *(
        "columns",
        "arrowFilter",
        "filename",
        "outOfRange",
        "splitSize",
        "ignoreCorruptFiles",
        "ignoreMissingFiles",
    ),
    *("pathGlobFilter", "modifiedAfter", "modifiedBefore", "timeZone", "basePath"),
    # For writing.
    *("partitionBy", "partitionOverwriteMode", "maxRecordsPerFile", "basename"),
    *("recordName", "recordNamespace", "ignoreExtra", "strict", "strictAllowDefault"),
    *("compression", "compressionLevel", "syncInterval", "metadata"),
)
_LOGICAL_TYPES: dict[str, LogicalTypes] = {
    "true": True,
    "false": False,
    "all": "all",
    "vendor": "vendor",
}


def _skip(ignored: tuple[type[Exception], ...], name: str, error: Exception) -> None:
    """Log a bad file if its error is of an `ignored` class, and otherwise raise the error."""
    # Neither an outage nor a value that its column cannot hold means that the file is corrupt.
    if not isinstance(error, ignored) or isinstance(error, ValueRangeError):
        raise error
    logging.getLogger("avrocore.spark").warning("Skipped the rest of %s: %s", name, error)


def _plain(name: str) -> str:
    return name.lower().replace("_", "")


class Options:
    """The options of one read or write. Case and underscores in a name do not matter."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self._given = {_plain(name): str(value) for name, value in given.items()}
        known = {_plain(name): name for name in (*_OBEYED, *_NOT_OBEYED)}
        for name in (name for name in given if _plain(name) not in known):
            close = get_close_matches(_plain(name), known, 1)
            hint = f"; is it {known[close[0]]}?" if close else ""
            raise UsageError(f'format("avrocore") has no option {name}{hint}')
        for name, usual in _NOT_OBEYED.items():
            if (value := self.text(name)) is not None and value.lower() != usual:
                raise UsageError(f'format("avrocore") does not have the option {name} of Spark')

    def text(self, name: str) -> str | None:
        return self._given.get(_plain(name))

    def json(self, name: str) -> Any:
        try:
            return json.loads(self.text(name) or "null")
        except ValueError as error:
            raise UsageError(f"the option {name} is not JSON: {error}") from None

    def names(self, name: str) -> tuple[str, ...]:
        return tuple(filter(None, map(str.strip, (self.text(name) or "").split(","))))

    def number(self, name: str, default: Any) -> Any:
        try:
            return default if (text := self.text(name)) is None else int(text)
        except ValueError:
            raise UsageError(f"the option {name} is a whole number, not {text!r}") from None

    def flag(self, name: str) -> bool:
        if (text := (self.text(name) or "false").lower()) not in ("true", "false"):
            raise UsageError(f"the option {name} is true or false, not {text!r}")
        return text == "true"

    def limits(self) -> Limits:
        given = self.json("limits") or {}
        is_valid = isinstance(given, dict) and all(type(one) is int for one in given.values())
        if not is_valid or given.keys() - Limits._fields:
            names = ", ".join(Limits._fields)
            raise UsageError(f"the option limits is a JSON object of numbers for any of {names}")
        return Limits(**given)

    def on_error(self) -> OnError | None:
        """Return the callback for `ignoreCorruptFiles` and `ignoreMissingFiles`, if one is set."""
        kinds = {"ignoreCorruptFiles": DecodeError, "ignoreMissingFiles": FileNotFoundError}
        ignored = tuple(kind for name, kind in kinds.items() if self.flag(name))
        return partial(_skip, ignored) if ignored else None

    def logical_types(self) -> LogicalTypes:
        text = self.text("logicalTypes") or "true"
        if text.lower() not in _LOGICAL_TYPES:
            raise UsageError(f"the option logicalTypes is true, false or vendor, not {text!r}")
        return _LOGICAL_TYPES[text.lower()]

    def record_name(self) -> str | None:
        """Return the full name that `recordName` and `recordNamespace` give, or None if unset."""
        name, namespace = self.text("recordName"), self.text("recordNamespace")
        if not (name or namespace):
            return None
        if self.text("avroSchema"):
            raise UsageError(
                "avroSchema names the record: leave out recordName and recordNamespace"
            )
        return ".".join(filter(None, (namespace, name or "topLevelRecord")))
