"""Plans the reading of a dataset: its files, schema and partition keys. It needs no pyarrow."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from avrocore._compile.cache import CompiledSchema
from avrocore._container.header import SPARK_LEGACY, SPARK_VERSION
from avrocore._dataset.absorbed import ABSORBED
from avrocore._dataset.digests import DIGEST_KEY
from avrocore._dataset.keys import (
    STORED_TYPES,
    Key,
    as_fields_of,
    own_fields,
    stored_types,
    typed_keys,
    with_keys,
)
from avrocore._dataset.listing import File
from avrocore._dataset.notes import column_of_note, is_note
from avrocore._dataset.opening import Headers
from avrocore._dataset.versions import Merged, field_names, merged
from avrocore._plan.selection import has_way, way_to
from avrocore._storage.locations import Location
from avrocore.errors import AvroError, UsageError
from avrocore.limits import DEFAULT_LIMITS, Limits

_NOT_SHARED = SPARK_VERSION, SPARK_LEGACY, STORED_TYPES, ABSORBED, DIGEST_KEY.decode()
OnError = Callable[[Any, Exception], object]


class Plan(NamedTuple):
    """The files to read, and the schema and partition keys to read them with.

    Attributes:
        schema: The reader schema for every file, or None if each keeps its own.
        is_merged: Whether `schema` stands for several versions. Resolution then allows steps that
            the specification does not, such as an enum to a `string`.
        metadata: The header entries that no two files disagree on, except those that describe how a
            file is stored.
    """

    files: list[File]
    schema: CompiledSchema | None
    is_merged: bool = False
    keys: tuple[Key, ...] = ()
    metadata: dict[str, bytes] = {}  # noqa: RUF012

    def whole_schema(self) -> CompiledSchema:
        """Return the schema of the rows, including their partition keys."""
        assert self.schema
        return with_keys(self.schema, self.keys)

    def filled_in(self, file: File, writer: CompiledSchema, keys: Iterable[Key]) -> list[Key]:
        """Return the keys whose values come from the file's folders, and not from its fields."""
        return [
            key
            for key in keys
            if not key.is_field
            or (
                any(name in file.partition for name in key.folder_names)
                and key.name not in writer.derive(own_fields, self.schema or writer)
            )
        ]

    def reader_for(self, file: File, writer: CompiledSchema) -> CompiledSchema | None:
        """Return the reader schema for one file, with its partition's values as defaults."""
        if not self.keys:
            return self.schema
        keys = self.keys if self.schema else writer.derive(as_fields_of, self.keys, False)
        filled = self.filled_in(file, writer, keys)
        values = tuple((key.name, key.datum(key.text_in(file.partition))) for key in filled)
        return (self.schema or writer).derive(with_keys, keys, values)


Prune = Callable[[Plan], Sequence[bool]]


class Request(NamedTuple):
    """What a caller asks of the planner.

    Attributes:
        reader: The caller's reader schema, if any.
        merges: Without a reader schema, whether the files get one schema or each keeps its own.
        columns: The columns that must be readable, or None for all.
        tested: The path of each column or nested field that a filter tests.
        prune: Given a plan, says for each of its files whether it may hold a row that passes.
        needs_headers: Whether to read the headers even if the plan could do without.
        vendor: Whether vendors' marks count as logical types when versions are merged.
    """

    reader: CompiledSchema | None = None
    merges: bool = True
    columns: Sequence[str] | None = None
    tested: Sequence[Sequence[str]] = ()
    prune: Prune | None = None
    needs_headers: bool = False
    on_error: OnError | None = None
    limits: Limits = DEFAULT_LIMITS
    vendor: bool = False


def report(on_error: OnError | None, file: File, error: Exception) -> None:
    """Pass a bad file's error to `on_error`, or raise it if there is no such function."""
    if on_error is None:
        raise error
    on_error(file.name or file.location.target, error)


def plan_scan(files: list[File], request: Request, stack: ExitStack | None = None) -> Plan:
    """Read the headers that are needed, prune the files, and return the plan.

    Pass a `stack` if exactly one scan follows, in this process. A file may then stay open on it.
    Without one, the files may be scanned many times or elsewhere, so streams are refused.
    """
    if stack is None:
        if not all(file.location.can_reopen for file in files):
            raise UsageError(
                "a stream or a pipe can be read only once, and here: pass paths or URLs"
            )
        files = list(map(_absolute, files))
    return plan_with(Headers(files, request.limits, stack), files, request)


def plan_with(headers: Headers, files: list[File], request: Request) -> Plan:
    """Plan a scan with `headers`, which may have read some of the files' headers already."""
    return _Planner(files, request, headers).plan()


def _absolute(file: File) -> File:
    """Make a local file's path absolute, since the scan may have another working directory."""
    if (place := file.location).filesystem:
        return file
    return file._replace(location=Location(os.path.join(os.getcwd(), place.target)))


class _Draft(NamedTuple):
    """A plan for all files from the headers of some, before its columns are checked.

    Attributes:
        versions: The merged writer schemas, which know the columns that cannot be merged.
        key_versions: The same for the key types that the headers store.
    """

    plan: Plan
    versions: Merged | None
    key_versions: Merged | None


class _Planner:
    def __init__(self, files: list[File], request: Request, headers: Headers) -> None:
        self._files, self._request = files, request
        self._partitions = [file.partition for file in files]
        self._headers = headers

    def plan(self) -> Plan:
        request, headers = self._request, self._headers
        left: Sequence[int] = range(len(self._files))
        found = headers.sample() if request.prune else self._needed(left)
        draft = None
        if found and request.prune:
            left, draft = self._pruned(request.prune, found)
        # Without merging, a bad file stays in the plan, and fails when its turn comes to be read.
        failed = headers.failed if request.merges else {}
        for number in (number for number in left if number in failed):
            report(request.on_error, self._files[number], failed[number])
        draft = draft or self._draft(found)
        files = [headers.found.get(n) or self._files[n] for n in left if n not in failed]
        self._check(draft, files)
        return draft.plan._replace(files=files, metadata=shared_metadata(files, draft.plan.schema))

    def _needed(self, numbers: Sequence[int]) -> list[File]:
        """Read the headers of these files, unless they could tell the plan nothing."""
        request, keys = self._request, {name for one in self._partitions for name in one}
        if request.reader:
            is_needed = len(self._files) == 1 or bool(keys - {*field_names(request.reader)})
        else:
            is_needed = request.merges or bool(keys)
        if is_needed or request.needs_headers:
            return self._headers.read(numbers)
        if keys:
            self._headers.sample()  # For the types that the keys were written with.
        return []

    def _pruned(self, prune: Prune, sample: list[File]) -> tuple[Sequence[int], _Draft]:
        """Return the indexes of the files that the filter leaves, and a draft plan for them.

        Prune by the types in the `sample` header. Read all headers only if the filter does not fit
        those types, or the files that are left contradict them.
        """
        everything = range(len(self._files))

        def pruned_by(guess: _Draft) -> tuple[list[int], _Draft | None]:
            left = [number for number, passes in enumerate(prune(guess.plan)) if passes]
            draft = self._draft(found) if (found := self._needed(left)) else guess
            return left, draft if self._agree(guess.plan, draft.plan) else None

        try:
            left, draft = pruned_by(self._draft(sample))
        except AvroError:  # The filter or a folder does not fit that one file's types.
            draft = None
        if draft is None:
            left, draft = pruned_by(guess := self._draft(self._headers.read(everything)))
        return left, draft or guess

    def _agree(self, guess: Plan, plan: Plan) -> bool:
        """Return whether `plan` has all needed columns, and the same tested keys as `guess`."""
        assert plan.schema
        request, keys = self._request, {key.name for key in plan.keys}
        tested = {way[0] for way in request.tested}
        before, now = ([key for key in one.keys if key.name in tested] for one in (guess, plan))
        names = {*field_names(plan.schema), *keys}
        ways = (*(way_to(column, names) for column in request.columns or ()), *request.tested)
        return before == now and all(
            way[0] in keys or has_way(plan.schema.root, way) for way in ways
        )

    def _draft(self, found: list[File]) -> _Draft:
        request, limits = self._request, self._request.limits
        writers: dict[CompiledSchema, str] = {}
        for file in found:
            assert file.header
            if file.header.schema not in writers:
                writers[file.header.schema] = file.name or "a stream"
        versions = key_versions = None
        if request.merges and not request.reader:
            versions = merged(writers, limits, vendor=request.vendor)
        schema = versions.schema if versions else request.reader
        keys: tuple[Key, ...] = ()
        if any(self._partitions):
            key_versions = self._stored_types()
            keys = tuple(typed_keys(self._partitions, key_versions and key_versions.schema))
            keys = as_fields_of(schema, keys, not versions) if schema else keys
        plan = Plan(self._files, schema, len(writers) > 1 and bool(versions), keys)
        return _Draft(plan, versions, key_versions)

    def _stored_types(self) -> Merged | None:
        """Merge the key types of every header read so far, since they hold for the whole folder."""
        found: dict[CompiledSchema, str] = {}
        for _, file in sorted(self._headers.found.items()):
            assert file.header
            stored = stored_types(file.header, self._request.limits) if file.partition else None
            if stored and stored not in found:
                found[stored] = str(file.name)
        return merged(found, self._request.limits, vendor=True) if found else None

    def _check(self, draft: _Draft, files: list[File]) -> None:
        """Refuse needed columns that do not merge, and folders that do not fit a stored type."""
        request = self._request
        columns = (
            None
            if request.columns is None
            else (*request.columns, *(way[0] for way in request.tested))
        )
        if draft.versions:
            draft.versions.check(columns)
        keys = [key for key in draft.plan.keys if columns is None or key.name in columns]
        keys = [key for key in keys if key.is_stored and not key.is_field]
        if draft.key_versions:
            draft.key_versions.check([key.name for key in keys])
        for key in keys:
            for text in {key.text_in(file.partition) for file in files}:
                key.datum(text)


def shared_metadata(files: list[File], schema: CompiledSchema | None) -> dict[str, bytes]:
    """Return the header entries that no two files disagree on, or none if a header is unread.

    Entries that describe how a file is stored are left out. A pandas note counts only if every file
    that has its column has the note too.
    """
    headers = [file.header for file in files if file.header]
    if len(headers) < len(files):
        return {}
    distinct = [next(alike) for _, alike in groupby(headers, attrgetter("meta"))]
    values: dict[str, set[bytes]] = {}
    for key, value in (entry for header in distinct for entry in header.meta.items()):
        if not (key.startswith("avro.") or key in _NOT_SHARED):
            values.setdefault(key, set()).add(value)
    shared = {key: found.pop() for key, found in values.items() if len(found) == 1}
    notes, keys = set(filter(is_note, shared)), {key for file in files for key in file.partition}
    for header in distinct if notes else ():
        own = {None, *keys, *header.schema.derive(own_fields, schema or header.schema)}
        for note in notes - header.meta.keys():
            if column_of_note(note) in own:
                shared.pop(note, None)
    return shared
