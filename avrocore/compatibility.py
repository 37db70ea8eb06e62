"""Whether a change of schema is safe, before it is deployed."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from avrocore._compile.cache import compile_schema
from avrocore._compile.parsed import ParsedList
from avrocore._compile.writers import Defaults
from avrocore._model.types import Type
from avrocore._plan.resolution import resolve
from avrocore._plan.steps import (
    Mismatch,
    Narrow,
    Reinterpret,
    Rescale,
)
from avrocore._plan.walk import walk
from avrocore.errors import SchemaParseException, UsageError
from avrocore.limits import DEFAULT_LIMITS
from avrocore.types import Schema

_DIRECTIONS = {"backward": ("backward",), "forward": ("forward",), "full": ("backward", "forward")}
LEVELS = (*_DIRECTIONS, *(f"{level}_transitive" for level in _DIRECTIONS))
_NEW_FIELD = "keep the logical type as it was, and add a new field for the new one"


@dataclass(frozen=True)
class Problem:
    """One reason why a change is not safe.

    Attributes:
        path: Where it is, such as `$.items[].price`.
        cause: What goes wrong.
        fix: The usual remedy, which applies to the reader schema.
        direction: `"backward"` if the new schema is the reader, `"forward"` if it is the writer.
        version: The index of the previous schema concerned.
    """

    path: str
    cause: str
    fix: str
    direction: str
    version: int

    def describe(self, new: str, previous: str) -> str:
        """One line, which calls the two schemas by these names."""
        reader, writer = (new, previous) if self.direction == "backward" else (previous, new)
        return f"{self.path}: {self.cause} ({reader} reads {writer}). Fix in {reader}: {self.fix}"

    def __str__(self) -> str:
        return self.describe("new", f"previous[{self.version}]")


@dataclass(frozen=True)
class Result:
    """True if the change is safe; `problems` lists why it is not."""

    problems: list[Problem]

    def __bool__(self) -> bool:
        return not self.problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems)) or "compatible"


def check(new: Schema, previous: Schema | Sequence[Schema], level: str = "backward") -> Result:
    """Check a new schema against those before it.

    Args:
        previous: One schema, or a list of versions with the oldest first. A list counts as one
            union if it is parsed, holds `"null"`, or is a valid union while `new` is one too. A
            tuple always holds versions, and `[union]` is always that one union.
        level: `backward`: the new schema reads old data. `forward`: the old schema reads new data.
            `full`: both. These check the last version; add `_transitive` to check all.
    """
    name = level.lower().replace("-", "_")
    if name not in LEVELS:
        raise UsageError(f"unknown level {level!r}; choose from {', '.join(LEVELS)}")
    base, _, transitive = name.partition("_")
    newest, problems = compile_schema(new).root, []
    versions = list(enumerate(_versions(previous, isinstance(new, list))))
    for index, version in versions if transitive else versions[-1:]:
        old = compile_schema(version).root
        for direction in _DIRECTIONS[base]:
            writer, reader = (old, newest) if direction == "backward" else (newest, old)
            problems += [Problem(*found, direction, index) for found in _findings(writer, reader)]
    return Result(problems)


def _versions(previous: Schema | Sequence[Schema], new_is_union: bool) -> Sequence[Schema]:
    if isinstance(previous, str | dict):
        return [previous]
    if isinstance(previous, list) and previous:
        flat = not any(isinstance(version, list) for version in previous)
        if isinstance(previous, ParsedList) or (flat and "null" in previous):
            return [previous]
        if flat and new_is_union:
            with suppress(SchemaParseException):  # Two versions of one name make no union.
                compile_schema(previous)
                return [previous]
    return previous


def _findings(writer: Type, reader: Type) -> Iterator[tuple[str, str, str]]:
    """The path, cause and fix of each bad node. A named type is reported at its first use."""
    defaults = Defaults(DEFAULT_LIMITS, for_json=False)
    for path, step, member in walk(resolve(writer, reader)):
        if isinstance(step, Mismatch):
            yield path, step.cause, step.fix
        elif member and member.reader and not member.writer:
            if isinstance(fault := defaults.of(member.reader), str):
                yield path, fault, "correct the default"
        elif isinstance(step, Rescale | Reinterpret | Narrow):
            harm = "may not fit" if isinstance(step, Narrow) else "is misread by other libraries as"
            yield path, f"a {step.writer.logical} {harm} a {step.reader.logical}", _NEW_FIELD
