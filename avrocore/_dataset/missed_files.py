"""Keeps an overwrite from removing files that the read which feeds it has not seen.

A backfill reads a folder, changes the rows and overwrites the folder with them. If a sink appends
in between, its rows would be lost. The write learns of the read from the `digests` of its listing:
a table or a frame carries one, and a lazy scan reports its own as it runs.
"""

import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from avrocore._dataset.commit_notes import folders_above
from avrocore._dataset.committing import Commit
from avrocore._dataset.digests import (
    DIGEST_KEY,
    Searched,
    base_hash,
    folder_hash,
    names_by_folder,
    parts_of,
)
from avrocore._dataset.file_names import commit_of
from avrocore._dataset.listing import files_at
from avrocore._dataset.open_commits import path_of
from avrocore._storage.edited_folder import EditedFolder
from avrocore._storage.folders import Way
from avrocore._storage.locations import Location
from avrocore.errors import ConcurrentWriteError

# The digests collected so far, for each write of a stream that is running in this process.
_watchers: dict[int, set[bytes]] = {}
# The ids of the commits that each living table or frame has been written in, by its `id`.
_commits_of: dict[int, set[str]] = {}


def note_scan(digest: bytes | None) -> None:
    """Tell the running writes that a lazy scan runs. polars calls this on threads of its own."""
    if digest:
        for seen in list(_watchers.values()):
            seen.add(digest)


@contextmanager
def watching_scans() -> Iterator[set[bytes]]:
    """Collect the digest of every lazy scan that runs during the `with` block."""
    seen: set[bytes] = set()
    _watchers[id(seen)] = seen
    try:
        yield seen
    finally:
        del _watchers[id(seen)]


def commits_of(data: object) -> set[str]:
    """Return the ids of the commits that wrote this very table or frame. The caller adds to it."""
    if id(data) not in _commits_of:
        weakref.finalize(data, _commits_of.pop, id(data), None)
    return _commits_of.setdefault(id(data), set())


class Reads(NamedTuple):
    """The reads that feed a write. It can be pickled.

    Attributes:
        own_commits: The ids of the commits that have written the same table or frame. Their files
            hold nothing that the write would lose, so it can be run twice.
    """

    digests: frozenset[bytes] = frozenset()
    own_commits: frozenset[str] = frozenset()


def files_read(commit: Commit, reads: Reads, removed: Sequence[Way]) -> list[Way]:
    """Return the files among `removed` that lie where the reads have looked.

    Raise `ConcurrentWriteError` if the folder of any such file has changed since the read.
    """
    if not (reads.digests and removed):
        return []
    bases, found = _bases(commit.folder, removed), set[Way]()
    by_path = {commit.folder.path_of(*way): way for way in removed}
    for part in (one for digest in reads.digests for one in parts_of(digest) if one.base in bases):
        now = files_at(_place(bases[part.base], part))
        # Each file to remove: by its way below the read's base, and below the write's folder.
        ways = {one.way: by_path[path] for one in now if (path := path_of(one)) in by_path}
        folders = {way[:-1]: in_write[:-1] for way, in_write in ways.items()}
        others = (one.way for one in now if commit_of(one.way[-1]) not in reads.own_commits)
        as_read = set(part.folders.split())
        for folder, names in names_by_folder(others).items():
            if folder in folders and folder_hash(folder, names) not in as_read:
                raise _changed_since("/".join((commit.name, *folders[folder])))
        found.update(ways.values())
    return sorted(found)


def _bases(folder: EditedFolder, ways: Sequence[Way]) -> dict[str, Location]:
    """Return every folder above these files, by its hash."""
    paths = folder.location().paths
    above = [folder.path]
    while (parent := paths.dirname(above[-1])) not in ("", above[-1]):
        above.append(parent)
    every = [*above, *(folder.path_of(*way) for way in folders_above(ways))]
    return {base_hash(place := Location(path, folder.filesystem)): place for path in every}


def _place(base: Location, part: Searched) -> Location:
    return base if part.pattern == "." else base._replace(target=f"{base.target}/{part.pattern}")


def _changed_since(name: str) -> ConcurrentWriteError:
    return ConcurrentWriteError(
        f"the files of {name} have changed since this write's rows were read from there, and the "
        "change would be lost: read the rows or make the scan again; nothing was written. To "
        f"overwrite all the same, drop {DIGEST_KEY.decode()} from an Arrow table's metadata, or "
        "clear a pandas frame's attrs"
    )
