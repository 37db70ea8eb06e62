"""Lists the files in a folder or matching a glob, locally or in an fsspec file system."""

import glob
import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from operator import attrgetter
from typing import Any, NamedTuple

from avrocore._storage.locations import Location
from avrocore._storage.remote import as_os_error, modified_time, uncached
from avrocore._storage.watching import Watch
from avrocore._storage.web import is_web

_HIDDEN = "_", "."
_FOLDER_MARKER = "_$folder$"  # Hadoop's stand-in for a folder, in an object store.
Way = tuple[str, ...]
# A callback for each folder that is listed. It gets the folder, and the ways (the relative paths,
# as tuples of names) of the visible files and the hidden entries below it.
Inspector = Callable[[Location, list[Way]], object]


class Entry(NamedTuple):
    """A file that a search found.

    Attributes:
        way: The parts of the file's path below the folder where the search began.
        is_matched: Whether a glob matched the file itself, rather than a folder that contains it.
        real_path: A local file's path with symbolic links resolved, if the listing gave it.
        modified: When a remote file was last written, if the listing gave that.
    """

    location: Location
    way: Way
    is_matched: bool = False
    real_path: str | None = None
    modified: float | None = None


def modified_at(entry: Entry) -> float | None:
    """Return when the file was last written, in seconds since 1970, or None if that is unknown."""
    place = entry.location
    if not place.filesystem:
        return os.stat(place.target).st_mtime
    if entry.modified is not None:
        return entry.modified
    with as_os_error(place.url):
        return modified_time(uncached(place.filesystem).info(place.target))


def is_hidden(name: str, *, is_folder: bool, hidden: tuple[str, ...] = _HIDDEN) -> bool:
    """Whether a listing skips this name, as Hadoop does for markers and unfinished work.

    `hidden` holds the prefixes of such names. A partition's folder, such as `_k=1`, is not hidden.
    """
    if is_folder:
        return name.startswith(hidden) and "=" not in name
    return name.startswith(hidden) or name.endswith(_FOLDER_MARKER)


def _hidden_names(way: Way) -> Iterator[str]:
    return (name for at, name in enumerate(way, 1) if is_hidden(name, is_folder=at < len(way)))


def _status(place: Location) -> tuple[str | None, int | None]:
    """Return `"file"`, `"directory"` or None for a missing path, and the size of a remote file."""
    if not place.filesystem:
        try:
            return "directory" if stat.S_ISDIR(os.stat(place.target).st_mode) else "file", None
        except (OSError, ValueError):
            return "file" if os.path.lexists(place.target) else None, None
    try:
        with as_os_error(place.url):
            info = uncached(place.filesystem).info(place.target)
    except FileNotFoundError:
        return None, None
    return "directory" if info["type"] == "directory" else "file", info.get("size")


def search(place: Location, inspect: Inspector, watch: Watch) -> list[Entry] | Location:
    """Return the visible files below a folder or matching a glob, sorted by path.

    If `place` is neither a folder nor a glob, return it as the location of a single file.
    """
    if place.filesystem:
        if is_web(uncached(place.filesystem)) and not glob.has_magic(place.target.split("?")[0]):
            return place
        uncached(place.filesystem).invalidate_cache()  # A cached listing would miss newer files.
    kind, size = _status(place)
    if kind == "directory":
        return files_in(place, inspect=inspect, watch=watch)
    if kind is None and glob.has_magic(os.fspath(place.target)):
        return _matches(place, inspect, watch)
    if size == 0 and (entries := files_in(place, inspect=inspect, watch=watch)):
        return entries  # An empty object may stand for a folder.
    return place if size is None else place._replace(listed_size=size)


def names_in(folder: Location, *, may_be_cached: bool = False) -> list[str]:
    if not folder.filesystem:
        return os.listdir(folder.target)
    with as_os_error(folder.url):
        if not may_be_cached:
            uncached(folder.filesystem).invalidate_cache()
        paths = uncached(folder.filesystem).ls(folder.target, detail=False)
    return [path.rstrip("/").rpartition("/")[2] for path in paths]


def files_in(
    folder: Location,
    hidden: tuple[str, ...] = _HIDDEN,
    inspect: Inspector | None = None,
    watch: Watch | None = None,
) -> list[Entry]:
    """Return the visible files at any depth of a folder, sorted by path.

    `hidden` holds the prefixes of the names to skip. It applies only to a local folder.
    """
    listing = _Listing(hidden, watch or Watch())
    if folder.filesystem:
        listing.add_remote(folder)
    else:
        path = os.fspath(folder.target)
        listing.add_local(path, (), (os.path.join(os.path.realpath(path), ""),))
    if inspect:
        inspect(folder, [*listing.hidden_ways, *(entry.way for entry in listing.entries)])
    return sorted(listing.entries, key=attrgetter("way"))


class _Listing:
    def __init__(self, hidden: tuple[str, ...], watch: Watch) -> None:
        self._hidden, self._watch = hidden, watch
        self.entries: list[Entry] = []
        self.hidden_ways: set[Way] = set()

    def add_remote(self, folder: Location) -> None:
        """Add a remote tree with one `find`. An object store lists it as cheaply as a folder."""
        base = folder.target.rstrip("/")
        with as_os_error(folder.url):
            found = uncached(folder.filesystem).find(base, detail=True)
        self._watch.add_tree(uncached(folder.filesystem), len(found))
        for path, info in found.items():
            way = tuple(path.removeprefix(base).removeprefix("/").split("/"))
            if name := next(_hidden_names(way), None):
                self.hidden_ways.add(way[: way.index(name) + 1])
            elif way[-1] and info["type"] != "directory":
                place = Location(path, folder.filesystem, info.get("size"))
                self.entries.append(Entry(place, way, modified=modified_time(info)))

    def add_local(self, folder: str, way: Way, above: tuple[str, ...]) -> None:
        """Add the files below a local folder, following symbolic links.

        `above` has the real paths of this folder and those above it, to detect a cycle of links.
        """
        self._watch.add_local(folder)
        with os.scandir(folder) as listing:
            children = list(listing)
        for child in children:
            name, is_folder = child.name, child.is_dir()
            real = os.path.realpath(child.path) if child.is_symlink() else above[-1] + name
            if is_hidden(name, is_folder=is_folder, hidden=self._hidden):
                self.hidden_ways.add((*way, name))
            elif not is_folder:
                self.entries.append(Entry(Location(child.path), (*way, name), False, real))
            elif real + os.sep not in above:
                with suppress(FileNotFoundError):  # A commit removes the folders that it empties.
                    self.add_local(child.path, (*way, name), (*above, real + os.sep))


def _split_glob(place: Location) -> tuple[str, list[str]]:
    """Split a glob into the folder before its first wildcard, and the patterns that follow.

    A name that exists is taken literally, even if it has wildcard characters in it.
    """
    path = os.fspath(place.target)
    names = (path if place.filesystem else path.replace(os.sep, "/")).split("/")
    for at, name in enumerate(names):
        so_far = place._replace(target="/".join(names[: at + 1]))
        if glob.has_magic(name) and _status(so_far)[0] is None:
            break
    base = "".join(f"{name}/" for name in names[:at])
    if not place.filesystem and base.strip("/"):
        base = base.rstrip("/") + "/"  # As `glob` spells it in the paths that it finds.
    return base, list(filter(None, names[at:]))


def _folders_searched(base: str, patterns: list[str]) -> Iterator[str]:
    """Yield the local folders that a glob will list, each before those in it are looked for."""
    yield base or "."
    for depth in range(1, len(patterns) + (patterns[-1] == "**")):
        folders = glob.escape(base) + "/".join(patterns[:depth]) + "/"
        yield from glob.iglob(folders, recursive=True, include_hidden=True)


def _matches(place: Location, inspect: Inspector, watch: Watch) -> list[Entry]:
    base, patterns = _split_glob(place)
    pattern = glob.escape(base) + "/".join(patterns)
    found: dict[str, dict[str, Any]]  # Each matching path, with its details as fsspec gives them.
    if place.filesystem:
        watch.add_requests()
        with as_os_error(place.url):
            found = uncached(place.filesystem).glob(pattern, detail=True)
    else:
        for folder in _folders_searched(base, patterns):
            watch.add_local(folder)
        paths = glob.glob(pattern, recursive=True, include_hidden=True)
        found = {path: {"type": "directory" if os.path.isdir(path) else "file"} for path in paths}
    asked_for = [one for one in patterns if is_hidden(one, is_folder=False)]
    separator = "/" if place.filesystem else re.escape(f"/{os.sep}")
    entries: dict[tuple[str, ...], Entry] = {}
    for path, info in found.items():
        is_folder = info["type"] == "directory"
        way = tuple(re.findall(f"[^{separator}]+", path[len(base) :]))
        hidden = _hidden_names((*way, "") if is_folder else way)
        if not all(any(fnmatchcase(name, one) for one in asked_for) for name in hidden):
            continue
        if not is_folder:
            file = Location(path, place.filesystem, info.get("size"))
            entries[way] = Entry(file, way, is_matched=True, modified=modified_time(info))
        elif patterns[-1] != "**":  # `**` has already matched the files in the folder.
            with suppress(FileNotFoundError):  # A commit removes the folders that it empties.
                for inner in files_in(
                    Location(path, place.filesystem), inspect=inspect, watch=watch
                ):
                    entries.setdefault(way + inner.way, inner._replace(way=way + inner.way))
    return [entries[way] for way in sorted(entries)]
