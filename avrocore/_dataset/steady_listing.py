"""Lists a dataset while others commit to it, so that each commit is seen whole or not at all.

A listing takes time. A whole commit can pass meanwhile, with some of its files in folders that were
listed before it and some in folders that were listed after. Unless the listing is known to be a
snapshot, it is therefore made again, and the notes of open commits are read between the two:

- A commit with a file in the earlier listing had begun. Either its note hides it, or it was done
  before the later listing, which then has all its files.
- Any other commit that only adds files is left out, as if it came after the listing. So appends
  never make a reader wait, however many there are.
- A commit that removes files cannot be left out, since the files from before it are gone. If there
  is a sign of one, the listing is made once more.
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
    listed: Mapping[str, list[str]] | None = None,
    *,
    is_checked_later: bool = False,
) -> tuple[Found, Sightings]:
    """Call `list_files` as often as needed, and return the visible files and the commits seen.

    Args:
        listed: Maps the paths of folders that were just listed to their hidden names.
        is_checked_later: Take the first listing although it may be no snapshot, unless a note shows
            that a commit was decided meanwhile.
    """
    earlier = list_files(sightings := Sightings(listed))
    are_undecided = all(one.note is not None and not one.is_done for one in sightings.read())
    if are_undecided and (is_checked_later or sightings.watch.is_snapshot()):
        return _where(sightings.is_visible, earlier), sightings
    for _ in range(_MOST_LISTINGS):
        sightings.look_again()
        known = {one.files.id for one in sightings.read()}
        later = list_files(sightings)
        before, after = (_where(sightings.is_visible, one) for one in (earlier, later))
        begun = {write_of(entry.way[-1]) for entry in _entries(earlier)}
        changed = _replacement_between(before, after)
        changed = changed or _late_note(sightings, known, {one.id for one in begun if one})
        if not changed:
            return _without_new_appends(after, begun), sightings
        earlier = later
    raise ConcurrentWriteError(
        f"other writers replaced files during each of {_MOST_LISTINGS} listings, the last time "
        f"{changed}; try again"
    )


def _replacement_between(before: Found, after: Found) -> str | None:
    """Return the name of a file that has gone, or of a new one that has replaced others."""
    old, new = ({one.location.target: one for one in _entries(found)} for found in (before, after))
    for path in old.keys() ^ new.keys():
        if path in old or has_replaced(new[path].way[-1]):
            return (old.get(path) or new[path]).location.name
    return None


def _late_note(sightings: Sightings, known: set[str], begun: set[str]) -> str | None:
    """Return the name of a note that only the later listing found, if its commit matters."""
    if all(files.id in known for files in sightings.commits.values()):
        return None
    for files, _, note in sightings.read():
        if files.id not in known and (files.id in begun or (note and note.removed)):
            return files.note_name
    return None


def _without_new_appends(found: Found, begun: set[Write | None]) -> Found:
    """Leave out the files of avrocore's writes that are not among `begun`."""
    return _where(lambda one: (write := write_of(one.way[-1])) is None or write in begun, found)


def _entries(found: Found) -> Iterator[Entry]:
    return (entry for one in found if isinstance(one, list) for entry in one)


def _where(test: Callable[[Entry], bool], found: Found) -> Found:
    return [list(filter(test, one)) if isinstance(one, list) else one for one in found]
