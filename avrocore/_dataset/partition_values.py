"""Matches partitions by their values, which other writers escape and spell in other ways."""

from collections.abc import Iterable
from typing import NamedTuple

from avrocore._compile.cache import CompiledSchema
from avrocore._dataset.hive import partition_of
from avrocore._dataset.key_text import KeyText
from avrocore._storage.edited_folder import EditedFolder
from avrocore._storage.folders import Way

_MOST_KEPT = 50_000  # How many parsed folder names are cached for each key.


class WrittenKey(NamedTuple):
    """A partition key of a write. `names` are what folders may call it, its own name first."""

    names: tuple[str, ...]
    type: CompiledSchema

    def value_in(self, folder: str) -> bytes | None:
        """Return the encoded value in a folder's name, or None if it has no value of this key."""
        return self._known({folder}).values[folder]

    def folders_for(self, value: bytes | None, among: set[str]) -> list[str]:
        """Return the folder names in `among` that stand for the encoded `value`."""
        return sorted(among.intersection(self._known(among).folders.get(value, ())))

    def _known(self, folders: set[str]) -> "_Known":
        """Return the cache of parsed folder names, after adding `folders` to it.

        The cache outlives a write, since a streaming sink meets the same folders each time.
        """
        kept = self.type.derive(_kept, self.names)
        if new := folders.difference((known := kept[0]).values):
            if len(known.values) > _MOST_KEPT:
                known, new = _Known({}, {}), folders
                kept[0] = known
            for folder in new:
                known.folders.setdefault(value := self._parsed(folder), []).append(folder)
                known.values[folder] = value
        return known

    def _parsed(self, folder: str) -> bytes | None:
        try:
            [(key, text)] = partition_of([folder]).items()
            return self.type.derive(KeyText, True).datum(text) if key in self.names else None
        except ValueError:
            return None


class _Known(NamedTuple):
    values: dict[str, bytes | None]
    folders: dict[bytes | None, list[str]]


def _kept(_type: CompiledSchema, _names: Way) -> list[_Known]:
    return [_Known({}, {})]


Keys = tuple[WrittenKey, ...]


def values_of(folders: Way, keys: Keys) -> tuple[bytes | None, ...]:
    """Return the encoded value of each key, from the first `key=value` names in `folders`."""
    return tuple(key.value_in(one) for key, one in zip(keys, key_folders(folders), strict=False))


def key_folders(folders: Way) -> Way:
    """Return the names of the form `key=value`."""
    return tuple(folder for folder in folders if folder.find("=") > 0)


class Spellings:
    """Finds the existing folders for a partition, however their names spell its values.

    For example, `firm=Acme Inc.` and `firm=Acme%20Inc.` are one partition. Each folder is listed
    once.

    Args:
        top: The names directly in the dataset's folder.
    """

    def __init__(self, folder: EditedFolder, top: Iterable[str]) -> None:
        self._folder, self._listed = folder, dict[Way, set[str]]({(): set(top)})

    def every(self, folders: Way, keys: Keys) -> list[Way]:
        """Return every existing path that stands for the same values as `folders`."""
        found: list[Way] = [()]
        for key, name in zip(keys, folders, strict=True):
            value = key.value_in(name)
            found = [
                (*way, one) for way in found for one in key.folders_for(value, self._names(way))
            ]
        return found

    def one(self, folders: Way, keys: Keys) -> Way:
        """Return the folders for a new file, reusing an existing spelling at each level."""
        way: Way = ()
        for key, name in zip(keys, folders, strict=True):
            if name not in (names := self._names(way)):
                name = next(iter(key.folders_for(key.value_in(name), names)), name)
            way = (*way, name)
        return way

    def _names(self, way: Way) -> set[str]:
        if way not in self._listed:
            self._listed[way] = set(
                self._folder.names(*way) if way[-1] in self._names(way[:-1]) else ()
            )
        return self._listed[way]
