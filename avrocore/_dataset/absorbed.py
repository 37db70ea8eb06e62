"""The header entry that lists the base names whose rows have been moved into other files.

A compaction writes it into the joined file. An overwrite whose rows were read from the files that
it removes writes it into a file of no rows. An append with one of those base names is refused,
since it could no longer replace its old rows.
"""

import json
from collections.abc import Iterable

from avrocore._container.header import Header
from avrocore._storage.locations import NOTHING, Location
from avrocore.errors import CorruptFileError
from avrocore.limits import Limits

ABSORBED = "avrocore.absorbed"


def absorbed_entry(names: Iterable[str]) -> bytes:
    return json.dumps(sorted(names), separators=(",", ":")).encode()


def absorbed_names(header: Header) -> set[str]:
    try:
        return set(map(str, json.loads(header.meta.get(ABSORBED, b"[]"))))
    except (ValueError, TypeError) as error:
        raise CorruptFileError(f"the header's entry {ABSORBED} is damaged: {error}") from None


def header_of(file: Location, limits: Limits) -> Header:
    with file.open(NOTHING) as stream:
        return Header.read(stream, limits)
