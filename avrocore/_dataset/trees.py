"""Writes a table as the files of a dataset, in a folder for each partition."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from avrocore._columns.derive import without_columns
from avrocore._columns.encoders import Rows
from avrocore._columns.shapes import Converted
from avrocore._compile.cache import CompiledSchema
from avrocore._container.sink import Sink
from avrocore._dataset.backfills import stage_base_names
from avrocore._dataset.committing import Commit
from avrocore._dataset.file_names import base_names_file, name_end, name_start
from avrocore._dataset.fitting import Choice, Fitter
from avrocore._dataset.folder_schema import FolderSchema
from avrocore._dataset.grouping import by_partition, chunks
from avrocore._dataset.key_columns import KeyColumn, key_field
from avrocore._dataset.keys import STORED_TYPES, stored_entry
from avrocore._dataset.missed_files import Reads, commits_of, files_read, watching_scans
from avrocore._dataset.modes import Mode, Policy, Reached
from avrocore._dataset.notes import counted_columns
from avrocore._dataset.partition_values import Spellings
from avrocore._dataset.sources import ColumnSource
from avrocore._dataset.staged_files import Staged, StagedFiles
from avrocore._dataset.writing import Settings, encoded_blocks
from avrocore._model.types import Field
from avrocore._storage.folders import Entry, Way
from avrocore._storage.locations import StorageOptions
from avrocore.errors import AvroError, SchemaResolutionError, UsageError

_ALL_TYPES = Converted()


class Destination(NamedTuple):
    """The arguments of `write_dataset` that say where the files go."""

    folder: str | os.PathLike[str]
    keys: tuple[str, ...] = ()
    most_rows: int | None = None
    mode: Mode = "error"
    basename: str | None = None
    storage_options: StorageOptions = None


class _Version(NamedTuple):
    """The types that some of the rows are written with."""

    schema: CompiledSchema
    keys: list[KeyColumn]


class Tree:
    """One write to a folder: any number of tasks, and then one commit. It can be pickled.

    Args:
        converted: The logical types that the data's tool, such as polars, has types for. It holds
            any others as their underlying values.
        record_name: The full name for the files' record, even where the folder has another.
    """

    def __init__(
        self,
        destination: Destination,
        settings: Settings,
        converted: Converted = _ALL_TYPES,
        record_name: str | None = None,
    ) -> None:
        folder, self.keys, self._most_rows, mode, basename, storage_options = destination
        if dotted := [key for key in self.keys if key.startswith(".")]:
            raise UsageError(f"readers would take {dotted[0]}=… for a hidden folder; rename it")
        most = self._most_rows
        if most is not None and not (hasattr(most, "__index__") and most > 0):
            raise UsageError(f"max_rows_per_file must be a whole number above 0, not {most}")
        self.commit, self._settings, self._converted = (
            Commit(folder, storage_options),
            settings,
            converted,
        )
        self._record_name = record_name
        self._reads = Reads()
        self._policy = Policy(self.commit, mode, basename, settings.limits)
        self._adds = mode in ("append", "overwrite_partitions")
        self._existing = FolderSchema.of(self.commit, settings.limits) if self._adds else None

    def write_all(self, data: Any) -> list[str]:
        """Write and commit the data in this process, and return the new files' names."""
        with self.commit.running():
            with watching_scans() as scans, closing(self._settings.source(data)) as source:
                files = self._write(source, "00000", even_if_empty=self.needs_a_file)
                if not source.is_in_memory:
                    self.fed_by([source.digest(), *scans.copy()])
                elif source.digest():
                    (own := commits_of(data)).add(self.commit.id)
                    self.fed_by([source.digest()], own)
            return self.publish(files)

    def fed_by(self, digests: Iterable[bytes | None], own_commits: Iterable[str] = ()) -> None:
        """Note the digests of the listings that the rows were read from."""
        self._reads = Reads(frozenset(filter(None, digests)), frozenset(own_commits))

    @property
    def needs_a_file(self) -> bool:
        """Whether a write of no rows leaves a file, so that the folder can be read."""
        return self._existing is None

    def check(self, source: ColumnSource) -> None:
        """Refuse columns that do not suit the keys or the folder, before any value is read."""
        if missing := [key for key in self.keys if source.names.count(key) != 1 or not key]:
            listed = ", ".join(source.names)
            raise UsageError(f"no one column is named {missing[0]!r}; there are {listed}")
        if self._existing:
            fields = [key_field(name, source, self._settings) for name in self.keys]
            self._existing.check_key_names([(field.name, *field.aliases) for field in fields])
            self._existing.check_nanoseconds(counted_columns(self._settings.metadata or {}))

    def write(self, data: Any, task: str, *, even_if_empty: bool) -> list[Staged]:
        """Write one task's data as staged files, and return them.

        `task` goes into the files' names, to set them apart from other tasks' and in order. With
        `even_if_empty`, data of no rows leaves one file, which has the partition keys as fields.
        """
        with closing(self._settings.source(data)) as source:
            return self._write(source, task, even_if_empty=even_if_empty)

    def _write(self, source: ColumnSource, task: str, *, even_if_empty: bool) -> list[Staged]:
        settings = self._settings
        with ExitStack() as stack:
            self.check(source)
            files = StagedFiles(self.commit, task, settings.sync_interval, stack)
            for (schema, keys), pairs in groupby(self._versioned(source), lambda pair: pair[0]):
                files.use(sink := self._sink(schema, keys, source), tuple(k.written for k in keys))
                pieces = self._pieces((rows for _, rows in pairs), keys)
                try:
                    with closing(encoded_blocks(pieces, schema, sink, settings)) as encoded:
                        _add(files, encoded)
                except AvroError as error:
                    # A record's number would mislead if the rows were sorted by partition, or if
                    # the count restarted with a new version.
                    error.record = None if self.keys or self._existing else error.record
                    raise
            if even_if_empty and not files.count:
                files.use(self._sink(settings.schema_for(source), [], source), ())
                files.add((), [])
            return files.finish()

    def _sink(self, schema: CompiledSchema, keys: list[KeyColumn], source: ColumnSource) -> Sink:
        header = self._settings.header(schema, source)
        if keys:
            header.meta[STORED_TYPES] = stored_entry([key.field for key in keys])
        return Sink(io.BytesIO(), header, self._settings.compression_level, self._settings.limits)

    def _versioned(self, source: ColumnSource) -> Iterator[tuple[_Version, Rows]]:
        """Yield the rows in pieces, each with the schema and key types to write it with."""
        settings, existing = self._settings, self._existing
        own = without_columns(settings.schema_for(source, leaving_out=self.keys), self.keys)
        fields = [key_field(name, source, settings) for name in self.keys]
        key_types = {name: field.type for name, field in zip(self.keys, fields, strict=True)}
        if existing is None or settings.is_given:
            version, batches = self._version(own, fields, []), source.batches(own.root, key_types)
            yield from ((version, rows) for rows in (chunks(batches) if self.keys else batches))
            return
        columns = [name for name in source.names if name not in self.keys]
        fitter = Fitter(own, without_columns(existing.schema, self.keys), columns, self._converted)
        keys = [
            Choice(name, field, existing.key_field(name), self._converted)
            for name, field in zip(self.keys, fields, strict=True)
        ]
        choices, chosen = [*fitter.choices, *keys], None
        for rows in chunks(source.batches(fitter.for_frames(), key_types)):
            for choice in choices:
                choice.fit(rows, settings.column_options())
            if chosen != (chosen := [choice.field for choice in choices]):
                version = self._version(
                    fitter.schema(self._record_name), [key.field for key in keys], choices
                )
            yield version, rows

    def _version(
        self, schema: CompiledSchema, fields: list[Field], choices: list[Choice]
    ) -> _Version:
        keys = [KeyColumn(*pair, self._settings) for pair in zip(self.keys, fields, strict=True)]
        try:
            if self._existing:
                self._existing.check(schema, tuple(key.written for key in keys))
        except SchemaResolutionError as error:
            for choice in choices:
                if choice.is_own and choice.misfit and f"$.{choice.field.name}" in error.reason:
                    error.add_note(f"its values do not fit the folder's type: {choice.misfit}")
            raise
        return _Version(schema, keys)

    def _pieces(
        self, batches: Iterable[Rows], keys: list[KeyColumn]
    ) -> Iterator[tuple[tuple[Way, int], Rows]]:
        """Cut rows by partition and `max_rows_per_file`, so that each piece goes to one file.

        A piece comes with its partition's folders and the number of its file in that partition.
        """
        groups = by_partition(batches, keys) if keys else (((), rows) for rows in batches)
        written: dict[Way, int] = {}
        most = self._most_rows or 2**63
        for folders, rows in groups:
            start, total = 0, len(rows.columns)
            while start < total:
                number, in_file = divmod(before := written.get(folders, 0), most)
                count = min(most - in_file, total - start)
                written[folders] = before + count
                yield (folders, number), rows.slice(start, count)
                start += count

    def publish(self, files: Sequence[Staged]) -> list[str]:
        """Commit the files of all tasks, and return their names.

        An overwrite is refused if it would remove a file that a read which fed it has missed.
        """
        commit, policy = self.commit, self._policy
        with commit.resumed():
            if self._adds:
                spellings = Spellings(commit.folder, commit.top_names)
                files = [
                    one._replace(folders=spellings.one(one.folders, one.keys)) for one in files
                ]
            reached = Reached(list({(file.folders, file.keys): None for file in files}))
            change = policy.change(reached)
            removed = change.removed() if files else []
            start, end = (
                name_start(policy.basename),
                name_end(commit.id, is_replacing=bool(removed)),
            )
            moves = [(f.hidden_way, (*f.folders, f"{start}-{f.label}{end}")) for f in files]
            if policy.mode != "append" and (rewritten := files_read(commit, self._reads, removed)):
                moves += self._base_names(rewritten, files, base_names_file(start, commit.id))
            check = partial(self._check_again, files) if self._adds else None
            return commit.publish(moves, removed, change, check)[: len(files)]

    def _base_names(
        self, rewritten: list[Way], files: Sequence[Staged], name: str
    ) -> list[tuple[Way, Way]]:
        """Return the moves of the files that keep the base names of the `rewritten` files."""
        if len(files[-1].keys) != len(self.keys):  # There are no rows, so none can be doubled.
            return []
        own, limits = self._policy.basename, self._settings.limits
        staged = stage_base_names(self.commit, rewritten, files, own, limits)
        return [(hidden, (*folders, name)) for hidden, folders in staged]

    def _check_again(self, files: Sequence[Staged], arriving: list[Entry]) -> None:
        """Check the staged files against the folder's schema once more, just before they move.

        Other writers may have changed that schema since this write began, or be changing it now.
        `arriving` is a sample of the files that they are adding.
        """
        commit, before, limits = self.commit, self._existing, self._settings.limits
        versions = {(one.schema, one.keys) for one in files if len(one.keys) == len(self.keys)}
        others: list[FolderSchema | None] = []
        for entry in arriving:
            with suppress(FileNotFoundError):
                others.append(FolderSchema(commit, [entry], limits))
        is_usual = before and all(before.has(*version) for version in versions)
        if arriving or not (
            before and is_usual and commit.folder.location(*before.newest).exists()
        ):
            others.append(FolderSchema.of(commit, limits))
        for other in filter(None, others):
            for version in versions:
                other.check(*version)


def _add(files: StagedFiles, encoded: Iterable[tuple[tuple[Way, int], Any]]) -> None:
    numbers: dict[Way, int] = {}
    for (folders, number), blocks in encoded:
        if numbers.setdefault(folders, number) != number:
            files.end(folders)
            numbers[folders] = number
        files.add(folders, blocks)


def key_names(partition_by: str | Sequence[str] | None) -> tuple[str, ...]:
    names = [partition_by] if isinstance(partition_by, str) else partition_by or ()
    return tuple(dict.fromkeys(names))
