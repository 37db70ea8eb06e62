"""The digest of a listing, which says what files a read of a folder or a glob has found.

Rows that were read carry it, in a table's metadata or in a frame's `attrs`. An overwrite can then
tell whether it would remove files that its rows know nothing of: see `missed_files`.

A digest is JSON, with a `Searched` for each folder or glob. It holds hashes and no paths, since a
table's metadata may end up in a Parquet file.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from avrocore._storage.folders import Entry, Way
from avrocore._storage.locations import Location
from avrocore._storage.remote import uncached
from avrocore._storage.web import is_web
from avrocore.errors import UsageError

DIGEST_KEY = b"avrocore.listing"


class Searched(NamedTuple):
    """What a read has found in one folder, or with one glob.

    Attributes:
        base: The hash of the folder's path. For a glob, that is the folder before any wildcard.
        pattern: The rest of a glob, such as `*/*.avro`, or `.` for a folder.
        folders: The `folder_hash` of each folder that had files, joined by spaces.
    """

    base: str
    pattern: str
    folders: str


def digest_of(searches: Iterable[tuple[Location, list[Entry]]]) -> bytes | None:
    """Return the digest for these folders or globs and their files, or None if there are none."""
    parts = [
        _searched(place, entries)
        for place, entries in searches
        if not is_web(uncached(place.filesystem))  # It cannot be written to, and may hold a secret.
    ]
    return json.dumps(parts).encode() if parts else None


def parts_of(digest: bytes) -> list[Searched]:
    try:
        return [Searched(*map(str, part)) for part in json.loads(digest)]
    except (ValueError, TypeError):
        raise UsageError(
            f"the table's metadata has a damaged entry {DIGEST_KEY.decode()}"
        ) from None


def _searched(place: Location, entries: list[Entry]) -> Searched:
    paths, base = place.paths, entries[0].location.target
    for _ in entries[0].way:
        base = paths.dirname(base)
    pattern = paths.relpath(place.target, base or ".")
    folders = (folder_hash(*pair) for pair in names_by_folder(one.way for one in entries).items())
    return Searched(base_hash(Location(base, place.filesystem)), pattern, " ".join(folders))


def names_by_folder(ways: Iterable[Way]) -> dict[Way, list[str]]:
    names: dict[Way, list[str]] = {}
    for way in ways:
        names.setdefault(way[:-1], []).append(way[-1])
    return names


def base_hash(folder: Location) -> str:
    return _hash(
        str(folder.name).rstrip("/") if folder.filesystem else os.path.realpath(folder.target)
    )


def folder_hash(folder: Way, names: list[str]) -> str:
    """Hash a folder's path below the base together with the names of its files, in order."""
    return _hash("/".join((*folder, "", *names)))


def _hash(text: str) -> str:
    return hashlib.blake2s(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()


class WithDigest(str):
    """Text that carries a digest, for a frame whose library keeps text but has no metadata.

    pandas drops all `attrs` when it joins frames that differ in any, so the digest cannot be an
    entry of its own there. This compares and pickles as the plain text.
    """

    digest: bytes | None

    @classmethod
    def of(cls, text: str, digest: bytes | None) -> Self:
        carrier = cls(text)
        carrier.digest = digest
        return carrier

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)
