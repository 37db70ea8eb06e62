"""Finds the Avro files that a source stands for: a path, folder, glob, URL or list of them."""

import os
import re
from collections.abc import Mapping
from functools import partial
from typing import IO, Any, NamedTuple

from avrocore._container.frames import MAGIC
from avrocore._container.header import Header
from avrocore._container.source import Split
from avrocore._dataset.digests import digest_of
from avrocore._dataset.file_names import is_placeholder
from avrocore._dataset.hive import Partition, partition_of
from avrocore._dataset.open_commits import Sightings
from avrocore._dataset.parallel import side_by_side
from avrocore._dataset.steady_listing import Found, listed_between_commits
from avrocore._dataset.table_formats import check_above, check_below
from avrocore._storage.folders import Entry, Way, files_in, search
from avrocore._storage.locations import NOTHING, Location, StorageOptions, locate
from avrocore.errors import UsageError

_PACKED = re.compile(r"\.avro\.(gz|bz2|xz|zst|zip|lz4|snappy)$", re.IGNORECASE)


class File(NamedTuple):
    """One file of a scan, and what is known of it so far.

    Attributes:
        partition: The keys and values in the folders below the one that the caller named.
        split: The byte range to read, or None for the whole file.
        label: What errors call the file, in place of its path.
        stream: The file, if it was left open, positioned after the header.
        sync: The sync marker that the file must still have, since other splits are read from it.
        modified: When a remote file was last written, if the listing gave that.
    """

    location: Location
    partition: Partition = {}  # noqa: RUF012
    split: Split | None = None
    label: str | None = None
    header: Header | None = None
    stream: IO[bytes] | None = None
    sync: bytes | None = None
    modified: float | None = None

    @property
    def name(self) -> str | None:
        return self.label or self.location.name

    @property
    def path(self) -> str | None:
        """The file's path or URL as valid Unicode, for a `filename` column. A stream has none."""
        return (path := self.location.name) and path.encode(errors="backslashreplace").decode()


def find_files(source: Any, storage_options: StorageOptions = None) -> list[File]:
    """Return the Avro files that a source stands for, in the order in which they are read.

    A file that several folders or globs lead to comes once, with the most partition keys that any
    of them gives it.
    """
    return _listed(source, storage_options)[0]


def files_and_digest(
    source: Any, storage_options: StorageOptions
) -> tuple[list[File], bytes | None]:
    """Return the files as `find_files` does, and the digest of any folders and globs."""
    files, searches = _listed(source, storage_options)
    return files, digest_of(searches)


def files_at(place: Location) -> list[Entry]:
    """Return the Avro files that a read of one folder or glob would find now."""
    [found], _ = listed_between_commits(partial(_searched, [place]), str(place.name))
    return [] if isinstance(found, Location) else data_among(found)


def _listed(
    source: Any, storage_options: StorageOptions
) -> tuple[list[File], list[tuple[Location, list[Entry]]]]:
    """Return a source's files, and each of its folders and globs with the files found there."""
    places = [locate(one, storage_options) for one in _flat(source)]
    if len(places) == 1 and not places[0].filesystem and os.path.isfile(places[0].name or ""):
        return [File(places[0])], []
    name = str(places[0].name if len(places) == 1 else "the sources")
    results, _ = listed_between_commits(partial(_searched, places), name)
    named = [one for one in results if isinstance(one, Location)]
    if len(named) == len(results):
        return [File(location) for location in named], []
    identities, searches = _Identities(), []
    # Keyed by real path or URL. A stream has neither, so its key is its index among the sources.
    files: dict[str | int, File] = {}
    for number, (place, found) in enumerate(zip(places, results, strict=True)):
        if place.name is None:
            files[number] = File(place)
            continue
        entries = [Entry(found, ("",))] if isinstance(found, Location) else data_among(found)
        if not entries:
            raise FileNotFoundError(f"no file matches {place.name}, or is Avro in it")
        if isinstance(found, list):
            searches.append((place, entries))
        for identity, entry in identities.distinct(entries):
            file = File(entry.location, partition_of(entry.way[:-1]), modified=entry.modified)
            if len(file.partition) > len(files.setdefault(identity, file).partition):
                files[identity] = file
    return list(files.values()), searches


def _searched(places: list[Location], sightings: Sightings) -> Found:
    inspect = partial(_inspect, sightings, set())
    results = []
    for place in places:
        results.append(
            found := place if place.name is None else search(place, inspect, sightings.watch)
        )
        if isinstance(found, list):
            sightings.look_around([entry for entry in found if entry.is_matched])
    return results


def _inspect(sightings: Sightings, passed: set[str], folder: Location, ways: list[Way]) -> None:
    """Refuse a listed folder that a table format governs, and note the commits that affect it."""
    check_below(folder, ways)
    check_above(folder, passed)
    sightings.see_below(folder, ways)
    sightings.look_above(folder)


def visible_files(
    folder: Location, listed: Mapping[str, list[str]]
) -> tuple[list[Entry], Sightings]:
    """Return a folder's files of any format, and the commits that were seen while listing it.

    Files that an open commit hides are left out. `listed` maps the paths of folders that were just
    listed to their hidden names, which saves listing them again.

    This is for writers. They need no second listing of a store to be sure of the first, since one
    that removes files lists again once its note is written.
    """

    def list_files(sightings: Sightings) -> Found:
        if folder.filesystem:
            folder.filesystem.invalidate_cache()
        try:
            inspect = partial(_inspect, sightings, set())
            return [files_in(folder, inspect=inspect, watch=sightings.watch)]
        except FileNotFoundError:
            sightings.look_above(folder)
            return [[]]

    [entries], sightings = listed_between_commits(
        list_files, str(folder.name), listed, is_checked_later=bool(folder.filesystem)
    )
    assert isinstance(entries, list)
    return entries, sightings


def data_among(entries: list[Entry]) -> list[Entry]:
    """Return the entries that are Avro files of the dataset.

    A folder such as `.day=1.old` is hidden if there is other data beside it, or if other data has
    the key `day`. Otherwise its dot is taken for part of the key's name.
    """
    dotted = [one for one in entries if "/." in "/" + "/".join(one.way[:-1])]
    if not dotted:
        return _avro_among(entries)
    ways = {one.way for one in dotted}
    plain = _avro_among([one for one in entries if one.way not in ways])
    data = [one.way for one in plain if not is_placeholder(one.way[-1])]
    beside = {way[:depth] for way in data for depth in range(len(way))}
    keys = {name.partition("=")[0] for way in data for name in way[:-1] if "=" in name}

    def is_hidden(way: Way) -> bool:
        return any(
            way[:depth] in beside or name[1:].partition("=")[0] in keys
            for depth, name in enumerate(way[:-1])
            if name.startswith(".") and "=" in name
        )

    visible = _avro_among([one for one in dotted if not is_hidden(one.way)])
    return sorted(plain + visible, key=lambda entry: entry.way)


def _flat(source: Any) -> list[Any]:
    is_many = isinstance(source, list | tuple)
    return [one for item in source for one in _flat(item)] if is_many else [source]


def _avro_among(entries: list[Entry]) -> list[Entry]:
    """Return the entries to read, looking into those that are neither `.avro` nor glob matches."""
    doubtful = [
        one for one in entries if not (one.is_matched or one.way[-1].lower().endswith(".avro"))
    ]
    if not doubtful:
        return entries
    is_remote = any(entry.location.filesystem for entry in doubtful)
    checked = side_by_side(_if_avro, doubtful, is_remote=is_remote)
    outcomes = {entry.way: outcome for entry, outcome in zip(doubtful, checked, strict=True)}
    return list(filter(None, (outcomes.get(entry.way, entry) for entry in entries)))


def _if_avro(entry: Entry) -> Entry | None:
    """Return the entry if its file holds Avro, or None. Refuse Avro under another extension."""
    location, name = entry.location, entry.way[-1]
    if not (location.filesystem or os.path.isfile(location.target)):
        return None
    with location.open(NOTHING) as stream:
        if stream.read(len(MAGIC)) != MAGIC and not _PACKED.search(name):
            return None
        if "." in name:
            raise UsageError(
                f"{location.name} holds Avro under another extension: name the files to read "
                "with a glob, such as **/*.avro"
            )
        return entry._replace(location=location.keeping_head(stream))


class _Identities:
    """Tells files apart, whichever links lead to them."""

    def __init__(self) -> None:
        self._real: dict[str, str] = {}

    def _of(self, location: Location) -> str:
        return location.url if location.filesystem else self._resolved(str(location.name))

    def _resolved(self, path: str) -> str:
        """Return `realpath(path)`, with a cache so that each folder is looked at only once."""
        if path not in self._real:
            folder, name = os.path.split(path)
            is_plain = name not in ("", ".", "..") and not os.path.islink(path)
            self._real[path] = (
                os.path.join(self._resolved(folder), name) if is_plain else os.path.realpath(path)
            )
        return self._real[path]

    def distinct(self, entries: list[Entry]) -> list[tuple[str, Entry]]:
        """Return each file once, with its real path or URL.

        If both `latest/a.avro` and `day=2/a.avro` lead to a file, keep the path with no link in it,
        since that one gives the partition.
        """
        chosen: dict[str, Entry] = {}
        for entry in entries:
            real = entry.real_path or self._of(entry.location)
            if real not in chosen or real.endswith(os.sep + os.sep.join(entry.way)):
                chosen.pop(real, None)
                chosen[real] = entry
        return list(chosen.items())
