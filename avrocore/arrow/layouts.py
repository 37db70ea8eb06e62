"""Brings nested and encoded arrays into the plain layouts that the loop writes."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from avrocore.arrow.casts import Convert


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


def takeable(type: pa.DataType) -> pa.DataType:
    """pyarrow cannot pick from an array of views."""
    if type == pa.string_view():
        return pa.large_string()
    return pa.large_binary() if type == pa.binary_view() else type


def decoded(array: pa.Array) -> pa.Array:
    """The values of a dictionary or of a run-end encoded array."""
    if types.is_dictionary(array.type):
        values, picks = array.dictionary, array.indices
    else:
        values = array.values
        places = pa.array(range(len(array.run_ends)), pa.int32())
        runs = pa.RunEndEncodedArray.from_arrays(array.run_ends, places)
        picks = pc.run_end_decode(runs.slice(array.offset, len(array)))
    type = takeable(values.type)
    return (values if type == values.type else values.cast(type)).take(picks)


def union_as_struct(array: pa.Array) -> pa.Array:
    array = pa.concat_arrays([array])  # The codes and offsets below ignore a slice.
    dense = array.type.mode == "dense"
    rows = array.offsets if dense else pa.array(range(len(array)), pa.int32())
    picks = [
        pc.if_else(pc.equal(array.type_codes, code), rows, None) for code in array.type.type_codes
    ]
    return struct_of([array.field(i).take(pick) for i, pick in enumerate(picks)])


def plain_list(array: pa.Array, convert_items: Convert | None) -> pa.Array:
    if types.is_map(array.type):  # pyarrow's own cast mangles a slice that holds the null type.
        layout = pa.list_(array.values.type), len(array), array.buffers()[:2]
        array = pa.Array.from_buffers(*layout, offset=array.offset, children=[array.values])
    items, lengths = array.flatten(), pc.list_value_length(array).fill_null(0)
    ends = pc.cumulative_sum_checked(lengths.cast(pa.int32()))
    offsets = pa.concat_arrays([pa.array([0], pa.int32()), ends])
    items = convert_items(items) if convert_items else items
    return pa.ListArray.from_arrays(offsets, items, mask=array.is_null())


def whole_entries(entries: pa.Array) -> pa.Array:
    if entries.null_count:
        raise ValueError("an entry is null")
    return entries
