"""Sorts a table's rows by the partition that each belongs to."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from avrocore._columns.encoders import Rows
from avrocore._columns.kinds import retyped, takeable
from avrocore._columns.layouts import unwrapped
from avrocore._columns.sizes import row_sizes, size_at_most
from avrocore._columns.validity import SharedParts, check_valid
from avrocore._dataset.key_columns import KeyColumn

Folders = tuple[str, ...]
_SORTED_AT_ONCE = 16 << 20  # Bytes. The more, the longer the blocks of each of many partitions.
_MOST_ROWS = 1 << 20


def by_partition(
    batches: Iterable[Rows], keys: Sequence[KeyColumn]
) -> Iterator[tuple[Folders, Rows]]:
    """Rows without the keys' columns. Within a partition they keep their order."""
    for rows in _chunks(batches):
        names = [field.name for field in rows.columns.type]
        order, counts, folders = _groups(keys, rows)
        kept = [i for i, name in enumerate(names) if all(name != key.name for key in keys)]
        arrays = [_taken(rows.columns.field(index), order) for index in kept]
        rest = pa.StructArray.from_arrays(arrays, [names[i] for i in kept]) if kept else None
        objects = {at: rows.objects[i] for at, i in enumerate(kept) if i in rows.objects}
        picks = order.to_pylist() if objects else []
        cells = {i: [values[at] for at in picks] for i, values in objects.items()}
        for way, count, end in zip(folders, counts, accumulate(counts), strict=True):
            part = (
                pa.array([{}] * count, pa.struct([])) if rest is None else rest[end - count : end]
            )
            yield way, Rows(part, {i: values[end - count : end] for i, values in cells.items()})


def _chunks(batches: Iterable[Rows]) -> Iterator[Rows]:
    """Valid rows, in pieces of about one size: small batches are joined, and large ones cut."""
    waiting: list[pa.StructArray] = []
    size, shared = 0, SharedParts()
    for batch in batches:
        shared = shared.next_batch()
        check_valid(batch.columns, shared)
        per_row = _size(batch.columns, shared) / (len(batch.columns) or 1)
        per_row = max(per_row, _SORTED_AT_ONCE / _MOST_ROWS)
        step = max(1, int(_SORTED_AT_ONCE / per_row))
        for start in range(0, len(batch.columns), step):
            piece = batch.slice(start, step)
            added = int(per_row * len(piece.columns))
            if waiting and (
                size + added > _SORTED_AT_ONCE or waiting[0].type != piece.columns.type
            ):
                yield from _joined(waiting)
                waiting, size = [], 0
            if piece.objects:
                yield piece
            else:
                waiting.append(piece.columns)
                size += added
    yield from _joined(waiting)


def _size(columns: pa.StructArray, shared: SharedParts) -> float:
    bounds = [(size_at_most(column, shared), column) for column in columns.flatten()]
    return sum(
        bound if bound < math.inf else pc.sum(row_sizes(column, shared)).as_py() or 0.0
        for bound, column in bounds
    )


def _joined(pieces: list[pa.StructArray]) -> list[Rows]:
    try:
        return [Rows(one, {}) for one in ([pa.concat_arrays(pieces)] if pieces[1:] else pieces)]
    except pa.ArrowException:  # Such as for dictionaries that together outgrow their indexes.
        return [Rows(piece, {}) for piece in pieces]


def _groups(keys: Sequence[KeyColumn], rows: Rows) -> tuple[pa.Array, list[int], list[Folders]]:
    """The order that brings equal keys together, and the rows and the folders of each group."""
    values = {str(index): key.values_in(rows) for index, key in enumerate(keys)}
    numbers = pc.indices_nonzero(pa.repeat(True, len(rows.columns)))
    grouped = pa.table(values | {"row": numbers}).group_by(list(values), use_threads=False)
    groups = grouped.aggregate([("row", "list")])
    names = [map(key.folder, groups[str(index)].to_pylist()) for index, key in enumerate(keys)]
    members = groups["row_list"].combine_chunks()
    return members.flatten(), members.value_lengths().to_pylist(), list(zip(*names, strict=True))


def _taken(array: pa.Array, order: pa.Array) -> pa.Array:
    while types.is_run_end_encoded(array.type):
        array = unwrapped(array)
    try:
        return array.cast(retyped(pa.field("", array.type), takeable).type).take(order)
    except pa.ArrowNotImplementedError:  # pyarrow cannot pick from some nested layouts.
        return pa.concat_arrays([array.slice(at, 1) for at in order.to_pylist()])
