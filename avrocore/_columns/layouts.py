"""Brings nested and encoded arrays into the plain layouts that the loop writes."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from avrocore._columns.casts import Convert
from avrocore._columns.kinds import inner_type, is_encoded, takeable


def struct_of(children: Sequence[pa.Array], mask: pa.Array | None = None) -> pa.Array:
    return pa.StructArray.from_arrays(children, [str(i) for i in range(len(children))], mask=mask)


def with_children(array: pa.Array, converts: Sequence[Convert | None]) -> pa.Array:
    mask = array.is_null() if array.null_count else None
    pairs = [(convert, array.field(index)) for index, convert in enumerate(converts)]
    return struct_of([one(_masked(child, mask)) if one else child for one, child in pairs], mask)


def _masked(child: pa.Array, mask: pa.Array | None) -> pa.Array:
    """Nulls what a null parent hides, which may be anything."""
    type = getattr(child.type, "storage_type", child.type)
    # These have no bitmap of nulls, and pyarrow aborts the process when it gives them one.
    if mask is None or types.is_union(type) or types.is_run_end_encoded(type):
        return child
    return struct_of([child], mask).flatten()[0]


def unwrapped(array: pa.Array) -> pa.Array:
    """The values of an extension array, a dictionary or a run-end encoded array."""
    inner = inner_type(array.type)
    values, picks = values_and_picks(array) if is_encoded(array.type) else (array.storage, None)
    values = values if inner == values.type else values.cast(inner)
    return values if picks is None else values.take(picks)


def values_and_picks(array: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The distinct values of a dictionary or a run-end encoded array, and each row's index."""
    if types.is_dictionary(array.type):
        return array.dictionary, array.indices
    first, count = array.find_physical_offset(), array.find_physical_length()
    places = pa.array(range(count), pa.int32())
    runs = pa.RunEndEncodedArray.from_arrays(array.run_ends.slice(first, count), places)
    picks = pc.run_end_decode(runs.slice(array.offset, len(array))) if count else places
    return array.values.slice(first, count), picks


def union_as_struct(array: pa.Array) -> pa.Array:
    """A child for each of the union's, which is null in the rows of the others."""
    count, buffers = len(array), array.buffers()  # pyarrow's own accessors ignore a slice.
    codes = pa.Array.from_buffers(pa.int8(), count, [None, buffers[1]], offset=array.offset)
    if array.type.mode == "dense":
        rows = pa.Array.from_buffers(pa.int32(), count, [None, buffers[2]], offset=array.offset)
    else:
        rows = pa.array(range(count), pa.int32())
    picks = [pc.if_else(pc.equal(codes, code), rows, None) for code in array.type.type_codes]
    return struct_of([_take(array.field(i), pick) for i, pick in enumerate(picks)])


def _take(array: pa.Array, picks: pa.Array) -> pa.Array:
    wanted = takeable(array.type)
    return (array if wanted == array.type else array.cast(wanted)).take(picks)


def plain_list(array: pa.Array, convert_items: Convert | None) -> pa.Array:
    if types.is_map(array.type):  # pyarrow's own cast mangles a slice that holds the null type.
        layout = pa.list_(array.values.type), len(array), array.buffers()[:2]
        array = pa.Array.from_buffers(*layout, offset=array.offset, children=[array.values])
    items, lengths = array.flatten(), pc.list_value_length(array).fill_null(0)
    ends = pc.cumulative_sum_checked(lengths.cast(pa.int32()))
    offsets = pa.concat_arrays([pa.array([0], pa.int32()), ends])
    items = convert_items(items) if convert_items else items
    return pa.ListArray.from_arrays(offsets, items, mask=array.is_null())
