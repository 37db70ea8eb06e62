"""The Avro files that a source stands for."""

import os
import re
from typing import Any, NamedTuple

from avrocore._container.frames import MAGIC
from avrocore._container.source import Split
from avrocore._dataset.hive import Partition, partition_of
from avrocore._dataset.parallel import side_by_side
from avrocore._storage.folders import Entry, search
from avrocore._storage.locations import NOTHING, Location, StorageOptions, locate
from avrocore.errors import UsageError

_PACKED = re.compile(r"\.avro\.(gz|bz2|xz|zst|zip|lz4|snappy)$", re.IGNORECASE)


class File(NamedTuple):
    """`partition` comes from the folders below the one that was named.

    With a `split`, only that part of the file is meant.
    """

    location: Location
    partition: Partition = {}  # noqa: RUF012
    split: Split | None = None


def find_files(source: Any, storage_options: StorageOptions = None) -> list[File]:
    """A file that folders or globs lead to comes once, with the most keys that any gives it."""
    places = [locate(one, storage_options) for one in _flat(source)]
    results = [place if place.name is None else search(place) for place in places]
    named = [one for one in results if isinstance(one, Location)]
    if len(named) == len(results):
        return [File(location) for location in named]
    identities = _Identities()
    files: list[File] = []
    first: dict[str, int] = {}  # Where each file that has a name is in the list.
    for place, result in zip(places, results, strict=True):
        if place.name is None:
            files.append(File(place))
            continue
        for file in _files_of(place, result, identities):
            at = first.setdefault(identities.of(file.location), len(files))
            if at == len(files):
                files.append(file)
            elif len(file.partition) > len(files[at].partition):
                files[at] = file
    return files


def _files_of(
    place: Location, found: list[Entry] | Location, identities: "_Identities"
) -> list[File]:
    if isinstance(found, Location):
        return [File(found)]
    if not (entries := avro_among(found)):
        raise FileNotFoundError(f"no file matches {place.name}, or is Avro in it")
    return [File(one.location, partition_of(one.way[:-1])) for one in identities.distinct(entries)]


def _flat(source: Any) -> list[Any]:
    is_many = isinstance(source, list | tuple)
    return [one for item in source for one in _flat(item)] if is_many else [source]


def avro_among(entries: list[Entry]) -> list[Entry]:
    """Those that are to be read. Only a file that is not called `.avro` is looked into."""
    doubtful = [
        one for one in entries if not (one.is_matched or one.way[-1].lower().endswith(".avro"))
    ]
    is_remote = any(entry.location.filesystem for entry in doubtful)
    checked = side_by_side(_if_avro, doubtful, is_remote=is_remote)
    outcomes = {entry.way: outcome for entry, outcome in zip(doubtful, checked, strict=True)}
    return list(filter(None, (outcomes.get(entry.way, entry) for entry in entries)))


def _if_avro(entry: Entry) -> Entry | None:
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

    def of(self, location: Location) -> str:
        return str(location.name) if location.filesystem else self._resolved(str(location.name))

    def _resolved(self, path: str) -> str:
        """As `realpath`, which would look at the same folders again for each file."""
        if path not in self._real:
            folder, name = os.path.split(path)
            is_plain = name not in ("", ".", "..") and not os.path.islink(path)
            self._real[path] = (
                os.path.join(self._resolved(folder), name) if is_plain else os.path.realpath(path)
            )
        return self._real[path]

    def distinct(self, entries: list[Entry]) -> list[Entry]:
        """Of `latest/a.avro` and `day=2/a.avro`, that with no link on its way has the partition."""
        chosen: dict[str, Entry] = {}
        for entry in entries:
            real = self.of(entry.location)
            is_direct = real.endswith(os.sep + os.sep.join(entry.way))
            if is_direct or real not in chosen:
                chosen[real] = entry
        return sorted(chosen.values(), key=lambda entry: entry.way)
