"""Keeps an overwrite from removing files that the read which feeds it has not seen.

A backfill reads a folder, changes the rows and overwrites the folder with them. If a sink appends
in between, its rows would be lost. The write learns of the read from the `digests` of its listing:
a table or a frame carries one, and a lazy scan reports its own when it starts.
"""

import os
import posixpath
from collections import deque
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
# For the latest writes of this process, the hash of a digest that fed each, and the commit's id.
_written: deque[tuple[int, str]] = deque(maxlen=10_000)


def note_scan(digest: bytes | None) -> None:
    """Tell the running writes that a lazy scan starts. polars calls this on threads of its own."""
    if digest:
        for seen in list(_watchers.values()):
            seen.add(digest)


@contextmanager
def watching_scans() -> Iterator[set[bytes]]:
    """Collect the digest of every lazy scan that starts during the `with` block."""
    seen: set[bytes] = set()
    _watchers[id(seen)] = seen
    try:
        yield seen
    finally:
        del _watchers[id(seen)]


class Read(NamedTuple):
    """A read that feeds a write. It can be pickled.

    Attributes:
        own_commits: The ids of the commits that this process has made from the same read. Their
            files hold nothing that the read has missed, so a write can be run twice.
    """

    digest: bytes
    own_commits: frozenset[str]

    @classmethod
    def feeding(cls, commit: Commit, digest: bytes) -> "Read":
        _written.append((key := hash(digest), commit.id))
        return cls(digest, frozenset(id for other, id in _written.copy() if other == key))


def files_read(commit: Commit, reads: Sequence[Read], removed: Sequence[Way]) -> list[Way]:
    """Return the files among `removed` that lie where the reads have looked.

    Raise `ConcurrentWriteError` if the folder of any such file has changed since the read.
    """
    if not (reads and removed):
        return []
    bases, found = _bases(commit.folder, removed), set[Way]()
    doomed = {commit.folder.path_of(*way): way for way in removed}
    for read in reads:
        for part in (one for one in parts_of(read.digest) if one.base in bases):
            now = files_at(_place(bases[part.base], part))
            covered = {one.way: doomed[path] for one in now if (path := path_of(one)) in doomed}
            others = (one.way for one in now if commit_of(one.way[-1]) not in read.own_commits)
            names, before = names_by_folder(others), set(part.folders.split())
            for way, own_way in covered.items():
                if (left := names.pop(way[:-1], None)) and folder_hash(
                    way[:-1], left
                ) not in before:
                    raise _changed_since("/".join((commit.name, *own_way[:-1])))
            found.update(covered.values())
    return sorted(found)


def _bases(folder: EditedFolder, ways: Sequence[Way]) -> dict[str, Location]:
    """Return every folder above these files, by its hash."""
    paths = posixpath if folder.filesystem else os.path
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
