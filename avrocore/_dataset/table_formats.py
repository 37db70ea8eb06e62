"""Refuses the folders of table formats such as Iceberg and Delta.

Their files also hold deleted and uncommitted rows, and only the table's log says which.
"""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

from avrocore._storage.folders import names_in
from avrocore._storage.locations import Location
from avrocore.errors import UsageError

_SPARK = "the output of a Spark stream", "Spark"
_HUDI = "a Hudi table", "Hudi's own library"
_HIDDEN_LOGS = {
    "_delta_log": ("a Delta table", "deltalake"),
    "_spark_metadata": _SPARK,
    ".hoodie": _HUDI,
    ".hoodie_partition_metadata": _HUDI,
}
# A log in a visible folder is known by the name of a file in it.
_VISIBLE_LOGS = {
    "metadata": (re.compile(r".*\.metadata\.json(\.gz)?"), "an Iceberg table", "pyiceberg"),
    "snapshot": (re.compile(r"snapshot-\d+"), "a Paimon table", "pypaimon"),
}
# The folders between a table's top and its files. Iceberg may name them by the bits of a hash.
_INSIDE_A_TABLE = re.compile(r"data|bucket-\d+|[01]{4,8}|.+=.*")


def check_below(folder: Location, ways: Iterable[tuple[str, ...]]) -> None:
    """Refuse a folder with a table's log among `ways`, the paths of its files and hidden names."""
    for way in ways:
        if found := _HIDDEN_LOGS.get(way[-1]):
            raise _refusal(folder, way[:-1], *found)
        if len(way) > 1 and (log := _VISIBLE_LOGS.get(way[-2])) and log[0].fullmatch(way[-1]):
            raise _refusal(folder, way[:-2], *log[1:])


def check_above(folder: Location, seen: set[str]) -> None:
    """Refuse a folder that lies inside a table, such as its `data` folder or a partition.

    `seen` collects the parent folders that have been checked, so that none is checked twice.
    """
    paths = folder.paths
    path = folder.target.rstrip("/") if folder.filesystem else os.path.realpath(folder.target)
    while _INSIDE_A_TABLE.fullmatch(paths.basename(path)):
        if (path := paths.dirname(path)) in seen or not path:
            return
        seen.add(path)
        ways: list[tuple[str, ...]] = []
        for name in (*_HIDDEN_LOGS, *_VISIBLE_LOGS):
            with suppress(OSError):  # A reader may have no right to look above its folder.
                if (log := Location(paths.join(path, name), folder.filesystem)).exists():
                    inner = names_in(log) if name in _VISIBLE_LOGS else []
                    ways += [(name,), *((name, one) for one in inner)]
        check_below(Location(path, folder.filesystem), ways)


def _refusal(folder: Location, way: tuple[str, ...], kind: str, library: str) -> UsageError:
    name = "/".join((str(folder.name).rstrip("/"), *way))
    return UsageError(
        f"{name} is {kind}, and only its log says which rows count: read it with {library}, or "
        "name the files to read"
    )
