"""Every exception that avrocore raises."""

import json
from numbers import Integral
from typing import Any, NamedTuple, Self

_LONGEST_PATH = 24


class Advice(NamedTuple):
    """A suggestion of how to get past an error, worded for callers of the library.

    The command looks `topic` up to word the same suggestion with its own flags.
    """

    topic: str
    text: str


UNDERLYING_VALUES = Advice("underlying", "pass logical_types=False to get the underlying values")
OUT_OF_RANGE = Advice(
    "out-of-range",
    'pass out_of_range="clamp" or "null", or logical_types=False to get the underlying values',
)
SMALLER_SCALE = Advice("smaller-scale", "pass a reader schema that gives it a smaller scale")
READER_SCHEMA = Advice("reader-schema", "pass a reader schema")
TEXT_AS_BYTES = Advice("text-as-bytes", "read it as bytes with a reader schema")
REPLACE_BAD_TEXT = Advice("bad-text", 'handle_unicode_errors="replace" reads it anyway')
IGNORE_EXTRA = Advice("ignore-extra", "pass ignore_extra=True to leave it out")
GIVE_A_ZONE = Advice("zone", "give the column a time zone")
NAME_THE_BRANCH = Advice("name-branch", "use Avro's JSON encoding, which names each branch")
LEAVE_COLUMN_OUT = Advice("columns", "leave it out with columns=[...]")
OVERWRITE = Advice("overwrite", "remove it first")
FRAMED = Advice(
    "framed", "it starts with a registry's schema id: decode it with avrocore.kafka.Deserializer"
)
RECOVER = Advice("recover", "avrocore.recover(source, destination) saves its intact blocks")


class AvroError(Exception):
    """The base of every avrocore error.

    Attributes:
        steps: The parts of the path to the value at fault, innermost first: `(".price", "[2]")`.
        record: In a file, the number of the record, counted from 1.
        offset: The byte offset in a message, or that of the block in a file.
        source: The file, line or message that the error is in, where the caller could not know it.
        advice: A suggestion of how to get past the error, if there is one.
        schema_id: The schema id of the Kafka message at fault, or the id that was looked up.
    """

    steps: tuple[str, ...] = ()
    record: int | None = None
    offset: int | None = None
    source: str | None = None
    advice: Advice | None = None
    schema_id: Any = None

    def __copy__(self) -> Self:
        """Return a copy whose attributes can change without changing this error's.

        Once Dask has loaded tblib, the default copy would share them with the original.
        """
        twin = type(self)(*self.args)
        vars(twin).update(vars(self))
        return twin

    def advising(self, advice: Advice | None) -> Self:
        """Set `advice`, and return this error."""
        self.advice = advice
        return self

    def within(self, step: str) -> Self:
        """Add the enclosing step, such as `.price` or `[2]`, while the error unwinds."""
        self.steps += (step,)
        return self

    @property
    def reason(self) -> str:
        """The cause, without the place or the advice."""
        return str(self.args[0]) if self.args else ""

    @property
    def path(self) -> str:
        """The path to the value at fault, such as `$.items[2].price`."""
        steps = self.steps[::-1]
        if len(steps) > _LONGEST_PATH:
            steps = (*steps[: _LONGEST_PATH // 2], " … ", *steps[-_LONGEST_PATH // 2 :])
        return "$" + "".join(steps)

    @property
    def place(self) -> str:
        """All that is known of where the error arose, as text."""
        parts = [self.path] if self.steps else []
        if self.record is not None:
            parts.append(f"record {self.record}")
            if self.offset is not None:
                parts[-1] += f" (block at byte {self.offset:,})"
        elif self.offset is not None:
            parts = [" at ".join([*parts, f"byte {self.offset:,}"])]
        if self.source is not None:
            parts.append(self.source)
        return " in ".join(parts)

    def describe(self, advice: str | None) -> str:
        """Return the text of the error, with `advice` in place of the error's own advice."""
        return self._placed(f"{self.reason}; {advice}" if advice else self.reason)

    def _placed(self, text: str) -> str:
        return f"{self.place}: {text}" if self.place else text

    def __str__(self) -> str:
        return self.describe(self.advice.text if self.advice else None)


class _PlaceNote(str):
    """A note on another library's or a user's exception, which says where in the data it arose.

    `where` collects the path and the record, so that `add_place` can extend the note.
    """

    where: AvroError


def _start(error: Any) -> AvroError:
    """Return a blank error in which to collect the place of an exception that is not avrocore's.

    For a pydantic error it starts with the path from the validated model to the value at fault.
    """
    where = AvroError()
    if type(error).__module__.startswith("pydantic_core") and hasattr(error, "errors"):
        for step in reversed(error.errors()[0]["loc"]):
            where.within(f"[{step}]" if isinstance(step, int) else f".{step}")
    return where


def add_place(
    error: BaseException | None,
    *,
    step: str | None = None,
    record: int | None = None,
    offset: int | None = None,
) -> None:
    """Add a step of the path, or the record's number and offset, to an error that is unwinding.

    An exception that is not avrocore's, such as one from a user's validator, gets them as a note.
    """
    if isinstance(error, AvroError):
        where = error
    elif isinstance(error, Exception):
        notes = vars(error).setdefault("__notes__", [])
        where = notes.pop().where if notes and isinstance(notes[-1], _PlaceNote) else _start(error)
    else:
        return
    if step is not None:
        where.within(step)
    if record is not None:
        where.record, where.offset = record, offset
    if where is not error and where.place:
        notes.append(note := _PlaceNote(f"at {where.place}"))
        note.where = where


class _CauseFirstError(AvroError):
    """An error whose text starts with the cause, since programs match on that."""

    def _placed(self, text: str) -> str:
        return f"{text} (at {self.place})" if self.place else text


class SchemaParseException(_CauseFirstError):
    """A schema breaks the rules of Avro."""


class UnknownType(_CauseFirstError, ValueError):
    """A schema refers to a type that is not defined.

    `str()` gives exactly fastavro's text, because programs compare it. `describe` says more.

    Attributes:
        name: The reference that could not be resolved.
        location: Where it is used, such as `Order.lines[].Line.price`, with `{}` for a map.
        searched: Where its definition was looked for, if other files were searched.
    """

    searched: str | None = None

    def __init__(self, name: Any, location: str = "") -> None:
        super().__init__(name)
        self.name, self.location = name, location

    @property
    def _is_json_text(self) -> bool:
        return isinstance(self.name, str) and self.name.lstrip().startswith(("{", "["))

    @property
    def reason(self) -> str:
        if self._is_json_text:
            return "the schema is JSON text: pass it through json.loads first"
        why = self.searched or "a type must be defined before it is used"
        return f"unknown type {self.name}: {why}"

    def __str__(self) -> str:
        if self._is_json_text:
            return super().__str__()
        name = self.name["type"] if isinstance(self.name, dict) else self.name
        return f"unknown type '{name}' used in {self.location}" if self.location else str(self.name)


class SchemaResolutionError(_CauseFirstError):
    """The reader schema cannot take data that the writer schema wrote."""


class ClassMismatchError(SchemaResolutionError, TypeError):
    """A class does not fit the schema, or no schema can be derived from it."""


class UnusableClassError(ClassMismatchError):
    """A class has a fault of its own, such as an annotation that does not resolve."""


class SchemaRepositoryError(AvroError):
    """A schema cannot be loaded from its file or repository."""


class SchemaSyntaxError(SchemaRepositoryError, SchemaParseException):
    """The text of a schema file cannot be parsed."""


class EncodeError(AvroError, ValueError):
    """A value does not fit its schema."""


class EncodeTypeError(EncodeError, TypeError):
    """A value has a Python type that its schema cannot take."""

    def _placed(self, text: str) -> str:
        field = next((step[1:] for step in self.steps if step.startswith(".")), None)
        return super()._placed(text) + (f" on field {field}" if field else "")


class EncodeOverflowError(EncodeError, OverflowError):
    """A number lies outside the range of its type."""


class DecodeError(AvroError, ValueError):
    """Bytes or JSON are not valid data of the writer schema."""


class TruncatedError(DecodeError, EOFError):
    """The input ends before the datum does."""


class InvalidIndexError(DecodeError, IndexError):
    """The data names a branch or a symbol that the writer schema lacks."""


class InvalidTextError(DecodeError, UnicodeDecodeError):  # type: ignore[override]
    """A string is not valid UTF-8."""

    def __init__(self, reason: str, data: bytes = b"", start: int = 0, end: int = 0) -> None:
        UnicodeDecodeError.__init__(self, "utf-8", data, start, end, reason)
        self.args = (reason, data, start, end)


class ValueRangeError(DecodeError, OverflowError):
    """A stored value is valid Avro, but the type that it is read as cannot hold it."""


class CorruptFileError(DecodeError):
    """A container file is damaged, or is not an Avro file."""


class TruncatedFileError(CorruptFileError, TruncatedError):
    """A container file ends inside its header or a block."""


class FramingError(DecodeError):
    """A message does not start with a schema id in a known form."""


class RegistryError(AvroError):
    """A schema registry refused a request, or holds a schema that cannot be used.

    Attributes:
        status: The HTTP status of the reply, if there was one.
    """

    status: int | None = None


class UnknownSchemaError(RegistryError, LookupError):
    """A registry or store has no such id, fingerprint, subject or schema."""


class UnusableSchemaError(RegistryError):
    """A registered schema is not Avro, or has Confluent data rules, which avrocore does not run."""


class RegistryUnreachableError(RegistryError, ConnectionError):
    """A schema registry is down, overloaded or hidden by a proxy's reply; trying again may help."""


class LimitError(AvroError, ValueError):
    """Data or a schema exceeds one of the `Limits`."""


class NestingError(LimitError, RecursionError):
    """Data is nested more deeply than `Limits.max_depth`, or the stack, allows."""


class UsageError(AvroError, ValueError):
    """An argument, or the state of an object, rules out the call."""


class DestinationExistsError(AvroError, FileExistsError):
    """Writing would destroy a file."""


class AlreadyCompactedError(DestinationExistsError):
    """An append repeats a `basename` whose rows a compaction or a backfill has moved."""


class ConcurrentWriteError(AvroError, OSError):
    """Another writer has changed, or is changing, the files that a write would replace."""


class WriteProtectedError(AvroError, PermissionError):
    """A file that would be replaced may not be written."""


class MissingExtraError(AvroError, ImportError, ValueError):  # type: ignore[misc]
    """A feature needs a package that is not installed."""


class ValidationErrorData(NamedTuple):
    """One value that failed validation, with its schema and its dotted field name."""

    datum: Any
    schema: Any
    field: str | None

    def __str__(self) -> str:
        field = self.field or ""
        if self.datum is None:
            return f"Field({field}) is None expected {self.schema}"
        kind = self.schema["type"] if isinstance(self.schema, dict) else self.schema
        if kind in ("int", "long") and isinstance(self.datum, Integral):
            bound = 1 << (31 if kind == "int" else 63)
            if not -bound <= int(self.datum) < bound:
                limits = f"{kind} ({-bound} to {bound - 1})"
                return f"{field} is <{self.datum}> which is out of range for {limits}"
        return f"{field} is <{self.datum}> of type {type(self.datum)} expected {self.schema}"


class ValidationError(AvroError):
    """A datum failed validation; `errors` lists every bad value, and `str()` is a JSON array."""

    def __init__(self, *errors: ValidationErrorData | str) -> None:
        super().__init__(*errors)
        self.errors = errors

    @property
    def reason(self) -> str:
        return json.dumps([str(error) for error in self.errors], indent=2, ensure_ascii=False)

    def _placed(self, text: str) -> str:
        return text
