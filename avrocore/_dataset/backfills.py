"""Keeps the base names of the files that a backfill rewrites, so that no retry doubles their rows.

The headers of the new files are written before it is known which files go. So each partition's
names go into one more file, which has a header and no rows.
"""

from collections.abc import Sequence
from contextlib import closing

from avrocore._dataset.absorbed import ABSORBED, absorbed_entry, absorbed_names, header_of
from avrocore._dataset.committing import Commit, changed_meanwhile
from avrocore._dataset.file_names import basename_of, is_compacted
from avrocore._dataset.parallel import side_by_side
from avrocore._dataset.partition_values import key_folders, values_of
from avrocore._dataset.staged_files import Staged
from avrocore._storage.folders import Way
from avrocore.limits import Limits


def stage_base_names(
    commit: Commit, rewritten: Sequence[Way], new: Sequence[Staged], own: str | None, limits: Limits
) -> list[tuple[Way, Way]]:
    """Stage the files with the base names, and return the staged path and the folders of each.

    Args:
        rewritten: The old files whose rows were read for this write.
        new: The files of this write.
        own: The write's own base name. A retry with that name can still replace its files.
    """
    if not (names := _names_by_partition(commit, rewritten, new, own, limits)):
        return []
    # A copy of a new file's header, so that the dataset's schema and metadata stay as they are.
    header = header_of(commit.folder.location(*new[-1].hidden_way), limits)
    headers = []
    for some in names.values():
        header.meta[ABSORBED] = absorbed_entry(some)
        headers.append(header.to_bytes())

    def stage(data: bytes) -> Way:
        with commit.folder.new_file(*(hidden := commit.hidden_way())) as out:
            out.write(data)
        return hidden

    with closing(side_by_side(stage, headers, is_remote=bool(commit.folder.filesystem))) as staged:
        return list(zip(staged, names, strict=True))


def _names_by_partition(
    commit: Commit, rewritten: Sequence[Way], new: Sequence[Staged], own: str | None, limits: Limits
) -> dict[Way, set[str]]:
    """Return the base names in each old partition that the new keys can still name.

    That includes a partition with no new rows, since its rows may have moved to another. An
    append cannot reach any other old partition, as it would not fit the folder's keys.
    """
    keys = new[-1].keys
    spelt = {values_of(file.folders, keys): file.folders for file in new}
    found: dict[Way, set[str]] = {}
    for way in rewritten:
        folders = key_folders(way[:-1])
        if len(folders) != len(keys) or None in (values := values_of(folders, keys)):
            continue
        if names := _names_in(commit, way, limits) - {own}:
            found.setdefault(spelt.setdefault(values, folders), set()).update(names)
    return found


def _names_in(commit: Commit, way: Way, limits: Limits) -> set[str]:
    if not is_compacted(way[-1]):
        return set(filter(None, [basename_of(way[-1])]))
    try:
        return absorbed_names(header_of(commit.folder.location(*way), limits))
    except FileNotFoundError as error:
        raise changed_meanwhile(commit.name) from error
