"""Cuts files into parts that other processes read on their own."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from avrocore._columns.tables import TableOptions
from avrocore._compile.cache import compile_foreign, compile_schema
from avrocore._compile.schema_json import standard_text
from avrocore._container.source import Split
from avrocore._dataset.scan import Part, Scan, read_header
from avrocore._dataset.versions import widest_schema
from avrocore._storage.locations import Location, StorageOptions, expand
from avrocore.errors import UsageError
from avrocore.types import Schema

SPLIT_SIZE = 64 << 20


class Dataset(NamedTuple):
    """What every part is read with. It pickles, so the reader schema is JSON text."""

    reader_text: bytes
    options: TableOptions

    def _scan(self, parts: list[Part], columns: Sequence[str] | None) -> Scan:
        options = self.options if columns is None else self.options._replace(columns=tuple(columns))
        return Scan(parts, compile_foreign(self.reader_text, options.limits), options)

    def schema(self, columns: Sequence[str] | None = None) -> pa.Schema:
        return self._scan([], columns).schema

    def batches(self, part: Part, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
        """The scheduler runs the parts side by side, so each takes one thread."""
        return self._scan([part], columns).batches(1)

    def table(self, part: Part, columns: Sequence[str] | None = None) -> pa.Table:
        return self._scan([part], columns).table(1)


def partition(
    source: Any,
    split_size: int | None,
    reader_schema: Schema | None,
    options: TableOptions,
    storage_options: StorageOptions,
) -> tuple[Dataset, list[Part]]:
    """`split_size` is in bytes; None keeps each file whole."""
    if split_size is not None and split_size < 1:
        raise UsageError(f"the split size must be 1 or more, not {split_size}")
    locations = [_shareable(location) for location in expand(source, storage_options)]
    if reader_schema:
        reader = compile_schema(reader_schema, options.limits)
    else:
        writers = (read_header(location, options.limits).schema for location in locations)
        reader = widest_schema(writers, options.columns)
    parts = []
    for location in locations:
        size = max(location.size(), 1)  # An empty file gets a part, which reports it.
        step = split_size or size
        parts += [Part(location, Split(start, start + step)) for start in range(0, size, step)]
    return Dataset(standard_text(reader).encode(), options), parts


def _shareable(location: Location) -> Location:
    if location.name is None or not location.can_reopen:
        raise UsageError("other processes cannot read a stream or a pipe: pass paths or URLs")
    return location if location.filesystem else Location(os.path.abspath(location.name))
