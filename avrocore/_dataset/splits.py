"""Cuts files into parts that other processes read on their own."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from avrocore._container.source import Split
from avrocore._dataset.layout import Layout, Query
from avrocore._dataset.listing import File, find_files
from avrocore._dataset.opening import Opened, open_files
from avrocore._dataset.scan import Scan
from avrocore._storage.locations import StorageOptions
from avrocore.errors import UsageError
from avrocore.types import Schema

SPLIT_SIZE = 64 << 20


def split_up(
    source: Any,
    split_size: int | None,
    reader_schema: Schema | None,
    query: Query,
    storage_options: StorageOptions,
) -> tuple[Layout, list[File]]:
    """`split_size` is in bytes; None keeps each file whole."""
    if split_size is not None and split_size < 1:
        raise UsageError(f"the split size must be 1 or more, not {split_size}")
    opened = open_files(find_files(source, storage_options), reader_schema, query, once=False)
    parts = []
    for file in opened.layout.pruned(opened.files):
        size = file.location.size() or 0
        if split_size is None or size <= split_size:
            parts.append(file)
        else:
            starts = range(0, size, split_size)
            parts += [file._replace(split=Split(start, start + split_size)) for start in starts]
    return opened.layout, parts


def scan_part(layout: Layout, part: File | None, columns: Sequence[str] | None = None) -> Scan:
    return Scan(Opened(layout.narrowed(columns), [part] if part else [], {}, ExitStack()))
