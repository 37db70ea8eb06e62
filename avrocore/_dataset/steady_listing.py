"""Lists a dataset while others commit to it, so that each commit is seen whole or not at all.

A listing takes time. A whole commit can pass meanwhile, with some of its files in folders that were
listed before it and some in folders that were listed after. Unless the listing is known to be a
snapshot, it is therefore made again, and the notes of open commits are read between the two:

- A commit with a file in the earlier listing had begun. Either its note hides it, or it was done
  before the later listing, which then has all its files.
- A commit that removes files cannot be left out, since the files from before it are gone. If there
  is a sign of one, the comparison starts again.
- Any other commit only adds files. It may have ended before a commit that the earlier listing has,
  and some of its rows may be in a compacted file there. So a third listing is made, to get it
  whole. Appends that only the third one has are left out, as if they came after it. They thus never
  keep a reader waiting, however many there are.
"""

from collections.abc import Callable, Iterator, Mapping

from avrocore._dataset.file_names import Write, has_replaced, write_of
from avrocore._dataset.open_commits import Sightings
from avrocore._storage.folders import Entry
from avrocore._storage.locations import Location
from avrocore.errors import ConcurrentWriteError

Found = list[list[Entry] | Location]  # For each source, its files, or the one file that it names.
_MOST_LISTINGS = 20


def listed_between_commits(
    list_files: Callable[[Sightings], Found],
    name: str,
    listed: Mapping[str, list[str]] | None = None,
    *,
    is_checked_later: bool = False,
) -> tuple[Found, Sightings]:
    """Call `list_files` as often as needed, and return the visible files and the commits seen.

    Args:
        name: What an error calls the folder.
        listed: Maps the paths of folders that were just listed to their hidden names.
        is_checked_later: Take the first listing although it may be no snapshot, unless a note shows
            that a commit was decided meanwhile.
    """
    earlier = list_files(sightings := Sightings(listed))
    are_undecided = all(one.note is not None and not one.is_done for one in sightings.read())
    if are_undecided and (is_checked_later or sightings.watch.is_snapshot()):
        return _where(sightings.is_visible, earlier), sightings
    first: set[Write] | None = None  # The writes in the first of three listings.
    for _ in range(_MOST_LISTINGS):
        sightings.look_again()
        known = {one.files.id for one in sightings.read()}
        later = list_files(sightings)
        before, after = (_where(sightings.is_visible, one) for one in (earlier, later))
        begun = _writes(earlier)
        if _is_replaced(before, after) or _has_late_note(sightings, known, begun):
            first = None
        elif not (new := _writes(after) - begun):
            return after, sightings
        elif first is None:
            first = begun
        else:
            # What followed a new append is left out too, so that a sink's batches show no gap.
            start = min(one.time for one in new)
            return _without(new | {w for w in begun - first if w.time > start}, after), sightings
        earlier = later
    raise ConcurrentWriteError(
        f"other writers kept replacing the files of {name} during {_MOST_LISTINGS} listings; try "
        "again"
    )


def _is_replaced(before: Found, after: Found) -> bool:
    """Return whether a file has gone, or a new one has come that replaces others."""
    old, new = ({one.location.target: one for one in _entries(found)} for found in (before, after))
    return any(path in old or has_replaced(new[path].way[-1]) for path in old.keys() ^ new.keys())


def _has_late_note(sightings: Sightings, known: set[str], begun: set[Write]) -> bool:
    """Return whether only the later listing found the note of a commit that matters."""
    if all(files.id in known for files in sightings.commits.values()):
        return False
    ids = {one.id for one in begun}
    late = (one for one in sightings.read() if one.files.id not in known)
    return any(files.id in ids or (note and note.removed) for files, _, note in late)


def _writes(found: Found) -> set[Write]:
    return set(filter(None, (write_of(entry.way[-1]) for entry in _entries(found))))


def _without(appends: set[Write], found: Found) -> Found:
    return _where(
        lambda one: write_of(name := one.way[-1]) not in appends or has_replaced(name), found
    )


def _entries(found: Found) -> Iterator[Entry]:
    return (entry for one in found if isinstance(one, list) for entry in one)


def _where(test: Callable[[Entry], bool], found: Found) -> Found:
    return [list(filter(test, one)) if isinstance(one, list) else one for one in found]
