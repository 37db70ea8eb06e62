"""Finds the commits that have not ended, and the files that their notes hide from readers."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from avrocore._dataset.commit_notes import DONE, CommitFiles, Note, commit_files_among
from avrocore._storage.edited_folder import EditedFolder
from avrocore._storage.folders import Entry, Way, names_in
from avrocore._storage.locations import Location
from avrocore._storage.watching import Watch


class OpenCommit(NamedTuple):
    """A commit whose note was seen in a listing, with its state as read afterwards.

    Attributes:
        outcome: None until the commit is decided.
        note: None if the commit has ended since the listing.
    """

    files: CommitFiles
    outcome: bytes | None
    note: Note | None

    def hidden_paths(self) -> list[str]:
        """Return the paths to skip: the old files if the commit is done, or else the new ones."""
        note, folder = self.note or Note(), self.files.folder
        paths = [folder.path_of(*way) for way in (note.removed if self.is_done else note.added)]
        return paths if folder.filesystem else list(map(real_place, paths))

    @property
    def is_done(self) -> bool:
        return self.outcome == DONE


def real_place(path: str) -> str:
    """Resolve the links among a path's folders, but not a link that is its last part."""
    return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))


class Sightings:
    """Collects the commits whose hidden files are seen while folders are listed.

    Args:
        listed: Maps the paths of folders that need not be listed again to their hidden names.

    Attributes:
        commits: The commits that have a note, by the folder's path and the commit's id.
        every: All commits, including those that have yet to write a note or have removed it. Each
            comes with whether its note or outcome was seen.
        watch: Tells whether the listing saw its folders at one moment.
    """

    def __init__(self, listed: Mapping[str, list[str]] | None = None) -> None:
        self._listed = dict(listed or {})
        self.commits: dict[tuple[str, str], CommitFiles] = {}
        self.every: dict[tuple[str, str], tuple[CommitFiles, bool]] = {}
        self._hidden_paths: set[str] = set()
        self._may_have_notes: dict[str, Location] = {}
        self.watch = Watch()

    def see_below(self, folder: Location, ways: Iterable[Way]) -> None:
        """Collect the commits among `ways`, the paths that a listing of `folder` found."""
        self._may_have_notes[folder.target] = folder
        for way in ways:
            if way[-1].startswith("_"):
                self._see(_below(folder, way[:-1]), way[-1:])

    def look_above(self, folder: Location) -> None:
        """Look for commits in the parents of a `key=value` folder, up to the dataset's folder.

        A commit that changes a partition usually has its note there.
        """
        paths = folder.paths
        path = folder.target.rstrip("/") if folder.filesystem else os.path.realpath(folder.target)
        while "=" in paths.basename(path) and (path := paths.dirname(path)):
            self.look_in(Location(path, folder.filesystem))

    def look_around(self, matches: list[Entry]) -> None:
        """Look in the folders that a glob passed on its way to these files, and above them."""
        passed: dict[str, tuple[Location, bool]] = {}  # Each folder, and whether it is a partition.
        for entry in {entry.way[:-1]: entry for entry in matches}.values():
            folder = entry.location
            for depth in reversed(range(len(entry.way))):
                folder = Location(folder.paths.dirname(folder.target) or ".", folder.filesystem)
                passed[folder.target] = folder, bool(depth) and "=" in entry.way[depth - 1]
        # A store's partitions are many, and each would cost a request. But the glob has just listed
        # them, and fsspec keeps those listings until `look_in` asks for a fresh one.
        others = []
        for folder, is_partition in passed.values():
            if folder.filesystem and is_partition:
                self._see(folder, _hidden_in(folder, may_be_cached=True))
            else:
                others.append((folder, is_partition))
        for folder, is_partition in others:
            self.look_in(folder)
            if not is_partition:
                self.look_above(folder)

    def look_in(self, folder: Location) -> None:
        self._may_have_notes[folder.target] = folder
        if folder.target not in self._listed:
            if folder.filesystem:
                self.watch.add_requests()
            self._listed[folder.target] = _hidden_in(folder)
        self._see(folder, self._listed[folder.target])

    def look_again(self) -> None:
        """Look for new commits in each folder that was named, was looked in, or had a commit."""
        self._listed.clear()
        for folder in list(self._may_have_notes.values()):
            self.look_in(folder)

    def _see(self, folder: Location, names: Iterable[str]) -> None:
        for id, kind in commit_files_among(names):
            files = CommitFiles(EditedFolder.at(folder), id)
            if (key := (files.folder.path, id)) not in self.every or kind != "alive":
                self.every[key] = files, kind != "alive"
            if kind == "note":
                self.commits[key] = files
                self._may_have_notes[folder.target] = folder

    def read(self) -> list[OpenCommit]:
        """Read the outcome and the note of each commit, and remember which files they hide.

        The note is read last, since a commit that ends removes it first.
        """
        outcomes = [(files, files.read_outcome()) for _, files in sorted(self.commits.items())]
        commits = [OpenCommit(files, one, files.read_note(one)) for files, one in outcomes]
        self._hidden_paths = {path for one in commits for path in one.hidden_paths()}
        return commits

    def is_visible(self, entry: Entry) -> bool:
        """Return whether no commit hides the file, going by the last call of `read`."""
        return not (self._hidden_paths and path_of(entry) in self._hidden_paths)


def _hidden_in(folder: Location, *, may_be_cached: bool = False) -> list[str]:
    with suppress(FileNotFoundError, PermissionError):  # A reader may see only its part.
        return hidden_among(names_in(folder, may_be_cached=may_be_cached))
    return []


def hidden_among(names: list[str]) -> list[str]:
    return [name for name in names if name[:1] == "_"]


def _below(folder: Location, way: Way) -> Location:
    return Location(folder.paths.join(folder.target, *way), folder.filesystem)


def path_of(entry: Entry) -> str:
    """Return a file's path as a commit spells it: on a disk, with its folders' links resolved."""
    path = entry.location.target
    return str(path) if entry.location.filesystem else entry.real_path or real_place(path)
