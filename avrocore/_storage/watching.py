"""Tells whether a listing saw all its folders at one moment, or may have missed a change."""

import os
from typing import Any

# A store answers one request with up to 1,000 names, some of which fsspec may leave out.
_ONE_PAGE = 900


class Watch:
    """Is told of each step of a listing, and can then say whether the listing is a snapshot."""

    def __init__(self) -> None:
        self._times: dict[str, int | None] = {}
        self._trees = 0
        self._took_many_requests = False

    def add_local(self, folder: str) -> None:
        """Watch a local folder. Call this before listing it."""
        self._times.setdefault(folder, _changed_at(folder))

    def add_tree(self, filesystem: Any, files: int) -> None:
        """Count the listing of a remote tree. An object store lists a small one in one request."""
        self._trees += 1
        if not (filesystem.async_impl and files < _ONE_PAGE):
            self.add_requests()

    def add_requests(self) -> None:
        """Count a remote step that takes any number of requests."""
        self._took_many_requests = True

    def is_snapshot(self) -> bool:
        """Return whether there was one request, or else only local folders that have not changed.

        A store keeps no time for a folder, so it cannot show that nothing happened between two
        requests.
        """
        if self._took_many_requests:
            return False
        if self._trees:
            return self._trees == 1 and not self._times
        return all(_changed_at(folder) == time for folder, time in self._times.items())


def _changed_at(folder: str) -> int | None:
    try:
        return os.stat(folder).st_mtime_ns
    except OSError:
        return None
