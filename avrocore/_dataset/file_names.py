"""The names of the files in a dataset. They sort by the time of their commit.

A write's file is `part-<time>-<task>-<number>-<id>.avro`, or with a base name
`<basename>.<time>-<task>-<number>-<id>.avro`. The id is the commit's. It is random, so no name is
used twice. If the commit removes files, the name ends with `.replacing-<id>.avro`, and the file of
a compaction ends with `.compacted-<id>.avro`. So does the file with a backfill's base names.
"""

import datetime as dt
import re
from typing import NamedTuple

from avrocore.errors import UsageError

_END = r"(?P<replacing>\.replacing)?-(?P<id>[0-9a-f]{12})\.avro\Z"
_TIME = r"\d{8}T\d{12}"
_WRITTEN = re.compile(
    rf"(?:part-|(?P<basename>.+)\.)(?P<time>{_TIME})-(?:\d+|empty)-\d{{6,}}{_END}", re.DOTALL
)
_COMPACTED = re.compile(r"\.compacted-[0-9a-f]{12}\.avro\Z")
_OURS = re.compile(rf"-\d+-\d{{6,}}{_END}|{_COMPACTED.pattern}")
_EMPTY = re.compile(rf"part-({_TIME}-)?empty-")
_BASENAME = re.compile(r"""[^_.\x00-\x1f"*/:<>?\\|][^\x00-\x1f"*/:<>?\\|]*""")
_LONGEST_BASENAME = 150  # In bytes. A file system takes 255, and compacting adds to a name.


def check_basename(basename: object) -> None:
    if not (isinstance(basename, str) and _BASENAME.fullmatch(basename) and basename.isprintable()):
        raise UsageError(
            f"the basename {basename!r} must be text that starts with neither _ nor a dot, and "
            'has none of "*/:<>?\\|'
        )
    if len(basename.encode()) > _LONGEST_BASENAME:
        raise UsageError(f"a basename has at most {_LONGEST_BASENAME} bytes")


def name_start(basename: str | None) -> str:
    """Return the prefix for the names of files that are committed now."""
    now = f"{dt.datetime.now(dt.UTC):%Y%m%dT%H%M%S%f}"
    return f"part-{now}" if basename is None else f"{basename}.{now}"


def name_end(id: str, *, is_replacing: bool) -> str:
    """Return the suffix for the names of a commit's files."""
    return f".replacing-{id}.avro" if is_replacing else f"-{id}.avro"


class Write(NamedTuple):
    """What the names of one write's files have in common."""

    basename: str | None
    time: str
    id: str


def write_of(name: str) -> Write | None:
    """Return the write that made a file, or None for a compacted file or another program's."""
    return (
        Write(*found.group("basename", "time", "id")) if (found := _WRITTEN.match(name)) else None
    )


def basename_of(name: str) -> str | None:
    return write.basename if (write := write_of(name)) else None


def commit_of(name: str) -> str | None:
    """Return the id at the end of a name that avrocore has given."""
    return name.removesuffix(".avro").rpartition("-")[2] if is_ours(name) else None


def has_replaced(name: str) -> bool:
    """Return whether the commit that added this file removed others."""
    return is_compacted(name) or bool((found := _WRITTEN.match(name)) and found["replacing"])


def base_names_file(start: str, id: str) -> str:
    """Name the file in which a backfill lists base names. It is read as a compacted file is."""
    return f"{start}-basenames.compacted-{id}.avro"


def compacted_names(first: str, id: str) -> list[str]:
    """Return candidate names for a compacted file, the shorter one first.

    Each sorts close to `first`, the name of the first file that is joined.
    """
    stem = _COMPACTED.sub("", first).removesuffix(".avro")
    return [f"{start}.compacted-{id}.avro" for start in (stem, first)]


def is_compacted(name: str) -> bool:
    return bool(_COMPACTED.search(name))


def is_ours(name: str) -> bool:
    """Return whether the name is of the kind that avrocore's writes and compactions give."""
    return bool(_OURS.search(name))


def is_placeholder(name: str) -> bool:
    """Return whether this names the file that Dask or Spark leaves in a dataset of no rows."""
    return bool(_EMPTY.match(name))
