"""What is in a folder or matches a glob, locally or in an fsspec file system."""

import glob
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from avrocore._storage.locations import Location
from avrocore._storage.remote import as_os_error, uncached

_HIDDEN = "_", "."


class Entry(NamedTuple):
    """A file that was found.

    Attributes:
        way: The names of the folders that lead to it from where the search began, and its own.
        is_matched: Whether a glob picked the file itself, rather than a folder around it.
    """

    location: Location
    way: tuple[str, ...]
    is_matched: bool = False


def is_hidden(name: str, *, is_folder: bool, hidden: tuple[str, ...] = _HIDDEN) -> bool:
    """As in Hadoop, whose writers keep markers and unfinished work under such names."""
    return name.startswith(hidden) and not (is_folder and "=" in name)


def _hidden_names(way: tuple[str, ...]) -> Iterator[str]:
    return (name for at, name in enumerate(way, 1) if is_hidden(name, is_folder=at < len(way)))


def _status(place: Location) -> tuple[str | None, int | None]:
    """`"file"`, `"directory"` or None, and the size of a remote file."""
    if not place.filesystem:
        if os.path.isdir(place.target):
            return "directory", None
        return "file" if os.path.lexists(place.target) else None, None
    try:
        with as_os_error(str(place.name)):
            info = uncached(place.filesystem).info(place.target)
    except FileNotFoundError:
        return None, None
    return "directory" if info["type"] == "directory" else "file", info.get("size")


def search(place: Location) -> list[Entry] | Location:
    """The visible files below a folder or a glob, in order; or else the one file that is named."""
    if place.filesystem:
        uncached(place.filesystem).invalidate_cache()  # It would miss what others wrote since.
    kind, size = _status(place)
    if kind == "directory":
        return files_in(place)
    if kind is None and glob.has_magic(os.fspath(place.target)):
        return _matches(place)
    if size == 0 and (entries := files_in(place)):  # An empty object may stand for a folder.
        return entries
    return place._replace(listed_size=size)


def files_in(folder: Location, hidden: tuple[str, ...] = _HIDDEN) -> list[Entry]:
    """The visible files at any depth, in order. `hidden` starts the local names that are not."""
    if folder.filesystem:
        entries = [one for one in _remote_files(folder) if not any(_hidden_names(one.way))]
    else:
        path = os.fspath(folder.target)
        entries = list(_local_files(path, (), (os.path.realpath(path),), hidden))
    return sorted(entries, key=lambda entry: entry.way)


def _remote_files(folder: Location) -> Iterator[Entry]:
    """An object store lists a whole tree in as few requests as one folder."""
    base = folder.target.rstrip("/")
    with as_os_error(str(folder.name)):
        found = uncached(folder.filesystem).find(base, detail=True)
    for path, info in found.items():
        way = tuple(path.removeprefix(base).removeprefix("/").split("/"))
        if way[-1] and info["type"] != "directory":
            yield Entry(Location(path, folder.filesystem, info.get("size")), way)


def _local_files(
    folder: str, way: tuple[str, ...], above: tuple[str, ...], hidden: tuple[str, ...]
) -> Iterator[Entry]:
    """`above` has the real path of each folder on the way, since links may form a circle."""
    with os.scandir(folder) as listing:
        children = [
            one for one in listing if not is_hidden(one.name, is_folder=one.is_dir(), hidden=hidden)
        ]
    for child in children:
        if not child.is_dir():
            yield Entry(Location(child.path), (*way, child.name))
            continue
        real = os.path.join(above[-1], child.name)
        if (real := os.path.realpath(real) if child.is_symlink() else real) not in above:
            yield from _local_files(child.path, (*way, child.name), (*above, real), hidden)


def _split_glob(place: Location) -> tuple[str, list[str]]:
    """The folder before the first wildcard, and the rest. A name that exists is no wildcard."""
    path = os.fspath(place.target)
    names = (path if place.filesystem else path.replace(os.sep, "/")).split("/")
    for at, name in enumerate(names):
        so_far = place._replace(target="/".join(names[: at + 1]))
        if glob.has_magic(name) and _status(so_far)[0] is None:
            break
    return "".join(f"{name}/" for name in names[:at]), list(filter(None, names[at:]))


def _matches(place: Location) -> list[Entry]:
    base, patterns = _split_glob(place)
    pattern = glob.escape(base) + "/".join(patterns)
    found: dict[str, tuple[bool, int | None]]  # Whether each is a folder, and its size.
    if place.filesystem:
        with as_os_error(str(place.name)):
            listed = uncached(place.filesystem).glob(pattern, detail=True).items()
        found = {path: (one["type"] == "directory", one.get("size")) for path, one in listed}
    else:
        paths = glob.glob(pattern, recursive=True, include_hidden=True)
        found = {path: (os.path.isdir(path), None) for path in paths}
    asked_for = [one for one in patterns if is_hidden(one, is_folder=False)]
    separator = "/" if place.filesystem else re.escape(f"/{os.sep}")
    entries: dict[tuple[str, ...], Entry] = {}
    for path, (is_folder, size) in found.items():
        way = tuple(re.findall(f"[^{separator}]+", path[len(base) :]))
        hidden = _hidden_names((*way, "") if is_folder else way)
        if not all(any(fnmatchcase(name, one) for one in asked_for) for name in hidden):
            continue
        if not is_folder:
            entries[way] = Entry(Location(path, place.filesystem, size), way, is_matched=True)
        elif patterns[-1] != "**":  # That matches every file in the folder too.
            for inner in files_in(Location(path, place.filesystem)):
                entries.setdefault(way + inner.way, inner._replace(way=way + inner.way))
    return [entries[way] for way in sorted(entries)]
