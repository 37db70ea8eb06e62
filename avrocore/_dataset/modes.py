"""What each mode of a write does with the files that are in its folder already."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple, get_args

from avrocore._dataset.absorbed import absorbed_names, header_of
from avrocore._dataset.committing import Commit, changed_meanwhile
from avrocore._dataset.digests import folder_hash, names_by_folder
from avrocore._dataset.file_names import basename_of, check_basename, is_compacted
from avrocore._dataset.listing import data_among
from avrocore._dataset.partition_values import Keys, Spellings, values_of
from avrocore._storage.folders import Entry, Way
from avrocore.errors import AlreadyCompactedError, DestinationExistsError, UsageError
from avrocore.limits import Limits

Mode = Literal["error", "append", "overwrite", "overwrite_partitions"]
Fingerprints = dict[Way, str]  # For each folder, a hash of the names of its files.
OTHER_DATA = (".parquet", ".orc", ".arrow", ".feather")
_ATTEMPTS = 20
# On a disk, up to this many partitions are listed one by one, instead of the whole dataset.
_FEW_PARTITIONS = 16


class Reached(NamedTuple):
    """The partitions that a write adds files to, each with the key types it was written with."""

    folders: list[tuple[Way, Keys]]

    def test(self) -> Callable[[Way], bool]:
        """Return a function that tells whether a file lies in or below one of the partitions."""
        values: dict[Keys, set[Hashable]] = {}
        for way, keys in self.folders:
            values.setdefault(keys, set()).add(values_of(way, keys))
        return lambda way: any(values_of(way[:-1], keys) in one for keys, one in values.items())


class Policy:
    """A write's mode, and the state of the folder when the write began. It can be pickled."""

    def __init__(self, commit: Commit, mode: Mode, basename: str | None, limits: Limits) -> None:
        if mode not in get_args(Mode):
            raise UsageError(f"mode is one of {', '.join(map(repr, get_args(Mode)))}, not {mode!r}")
        if basename is not None:
            check_basename(basename)
        self._commit, self.mode, self.basename, self._limits = commit, mode, basename, limits
        commit.settle_dead_writers()
        self._before: Fingerprints = {}
        if mode == "error":
            _check_no_data(commit)
        elif mode != "append":
            self._before = _fingerprints(_avro_files(commit, commit.listed()))

    def change(self, reached: Reached) -> "_Creating | _Overwriting | _Appending":
        if self.mode == "error":
            return _Creating(self._commit)
        if self.mode == "append":
            return _Appending(self._commit, reached, self.basename, self._limits)
        is_meant = reached.test() if self.mode == "overwrite_partitions" else lambda _: True
        return _Overwriting(self._commit, is_meant, self._before)


class _Creating:
    """The `Change` for the mode "error": the folder must hold no data."""

    has_rivals = True

    def __init__(self, commit: Commit) -> None:
        self._commit = commit

    def removed(self) -> list[Way]:
        _check_no_data(self._commit)
        return []

    def clashes_with(self, added: Way) -> bool:
        return True


def _check_no_data(commit: Commit) -> None:
    entries = commit.listed()
    data = [one for one in entries if one.way[1:] or one.way[-1].endswith(OTHER_DATA)]
    if data := data or data_among(entries):
        raise DestinationExistsError(
            f"{commit.name} holds data already, such as {'/'.join(data[0].way)}; remove it first, "
            'or pass a mode such as "append"'
        )


class _Overwriting:
    """The `Change` for "overwrite" and "overwrite_partitions".

    It removes only files that were there when the write began, so it loses no other writer's rows.
    """

    has_rivals = True

    def __init__(
        self, commit: Commit, is_meant: Callable[[Way], bool], before: Fingerprints
    ) -> None:
        self._commit, self._is_meant = commit, is_meant
        self._before = {way: one for way, one in before.items() if is_meant((*way, ""))}

    def removed(self) -> list[Way]:
        ways = list(filter(self._is_meant, _avro_files(self._commit, self._commit.listed())))
        if _fingerprints(ways) != self._before:
            raise changed_meanwhile(self._commit.name)
        return ways

    def clashes_with(self, added: Way) -> bool:
        return self._is_meant(added)


def _fingerprints(ways: Sequence[Way]) -> Fingerprints:
    """Hash the file names of each folder. Workers get a copy, and hashes are smaller than names."""
    return {way: folder_hash(way, names) for way, names in names_by_folder(ways).items()}


def _avro_files(commit: Commit, entries: list[Entry]) -> list[Way]:
    check_no_other_data(commit, entries)
    return [entry.way for entry in data_among(entries)]


def check_no_other_data(commit: Commit, entries: list[Entry]) -> None:
    if other := [one for one in entries if one.way[-1].endswith(OTHER_DATA)]:
        raise DestinationExistsError(
            f"{commit.name} holds data in another format, such as {'/'.join(other[0].way)}; "
            "remove it first"
        )


class _Appending:
    """The `Change` for "append".

    With a base name, it replaces the files of that name in the partitions that get new files.
    """

    def __init__(
        self, commit: Commit, reached: Reached, basename: str | None, limits: Limits
    ) -> None:
        self._commit, self._reached, self._basename, self._limits = (
            commit,
            reached,
            basename,
            limits,
        )
        self._is_reached, self.has_rivals = reached.test(), basename is not None

    def removed(self) -> list[Way]:
        if self._basename is None:
            return []
        for _ in range(_ATTEMPTS):
            with suppress(FileNotFoundError):  # A compacted file has just been compacted again.
                entries = self._files_reached()
                for entry in (one for one in entries if is_compacted(one.way[-1])):
                    self._check_not_absorbed(entry)
                return [one.way for one in entries if basename_of(one.way[-1]) == self._basename]
        raise changed_meanwhile(self._commit.name)

    def _files_reached(self) -> list[Entry]:
        commit, folders = self._commit, self._reached.folders
        if commit.folder.filesystem or len(folders) > _FEW_PARTITIONS:
            return [one for one in commit.listed() if self._is_reached(one.way)]
        spellings = Spellings(commit.folder, commit.top_names)
        ways = sorted({way for folder in folders for way in spellings.every(*folder)})
        return [entry for way in ways for entry in commit.listed(way)]

    def _check_not_absorbed(self, entry: Entry) -> None:
        if self._basename in absorbed_names(header_of(entry.location, self._limits)):
            raise AlreadyCompactedError(
                f"the rows of {self._basename} have been compacted or backfilled already, so a "
                f"second write cannot replace them: see the header of {entry.location.name}"
            )

    def clashes_with(self, added: Way) -> bool:
        return basename_of(added[-1]) == self._basename and self._is_reached(added)
