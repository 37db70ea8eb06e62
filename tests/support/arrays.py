"""Arrow arrays of every layout, and copies of them with damaged buffers."""

import datetime as dt
from decimal import Decimal

import pyarrow as pa
from pyarrow import types
from support import kit
from support.kit import array, mapping, record

TEXTS = pa.array(["a", None, "東京", "", "é" * 40, "key"])
NUMBERS = pa.array([1, None, -3, 2**30, 5, 6])
LISTS = [["a", "é"], None, [], ["b"], ["c", None, "d"], ["e"]]
MAPS = [{"a": 1, "b": 2}, None, {}, {f"k{i}": i for i in range(20)}, {"é": None}, {"x": 1, "y": 2}]
CODES = pa.array([0, 1, 0, 1, 1, 0], pa.int8())
TEXT, NUMBER = ["null", "string"], ["null", "long"]
TIMES = [dt.time(1), None, dt.time(23, 59, 59), dt.time(), dt.time(5), dt.time(6)]
# Each with a schema that takes it.
ARRAYS = [
    *((TEXTS.cast(type), TEXT) for type in (pa.string(), pa.large_string(), pa.string_view())),
    (TEXTS, ["null", kit.enum("E", "a", "key"), "string"]),
    (TEXTS.cast(pa.binary()), ["null", "bytes"]),
    (TEXTS.dictionary_encode(), TEXT),
    (pa.array(list("abaabb")).dictionary_encode(), kit.enum("E", "b", "a")),
    (pa.DictionaryArray.from_arrays(CODES, TEXTS.cast(pa.string_view())), TEXT),
    (pa.RunEndEncodedArray.from_arrays([2, 3, 6], TEXTS[:3]), TEXT),
    (NUMBERS, ["null", "int", "double"]),
    *(
        (pa.array(LISTS, make(pa.string())), ["null", array(TEXT)])
        for make in (pa.list_, pa.large_list, pa.list_view, pa.large_list_view)
    ),
    (pa.FixedSizeListArray.from_arrays(pa.concat_arrays([TEXTS, TEXTS]), 2), array(TEXT)),
    (
        pa.array([LISTS[:2], None, [], LISTS[2:], [None], LISTS]),
        ["null", array(["null", array(TEXT)])],
    ),
    (pa.array(MAPS, pa.map_(pa.string(), pa.int64())), ["null", mapping(NUMBER)]),
    (pa.array(MAPS, pa.map_(pa.large_string(), pa.int8())), ["null", mapping(NUMBER)]),
    (
        pa.StructArray.from_arrays([TEXTS, NUMBERS], ["s", "n"], mask=NUMBERS.is_null()),
        ["null", record("P", s=TEXT, n="int")],
    ),
    (
        pa.StructArray.from_arrays([TEXTS, pa.array(LISTS)], ["s", "xs"]),
        [record("A", s="long"), record("B", s=TEXT, xs=["null", array(TEXT)])],
    ),
    (pa.UnionArray.from_sparse(CODES, [NUMBERS, TEXTS]), ["null", "long", "string"]),
    (
        pa.UnionArray.from_dense(CODES, pa.array([0, 0, 1, 1, 2, 2], pa.int32()), [NUMBERS, TEXTS]),
        ["null", "long", "string"],
    ),
    *(
        (pa.array(TIMES, type), ["null", kit.TIME_MILLIS])
        for type in (pa.time32("ms"), pa.time64("ns"))
    ),
    (pa.array([Decimal("1.5"), None, *[Decimal("-99.9")] * 4]), ["null", kit.decimal(9, 2)]),
    (NUMBERS.cast(pa.timestamp("s", "Europe/Paris")), ["null", kit.LOCAL_MICROS]),
    (pa.array([(1, 2, 3_000_000), None] * 3, pa.month_day_nano_interval()), ["null", kit.DURATION]),
]
TABLES = [(pa.table({"x": values}), record("R", x=schema)) for values, schema in ARRAYS]


def damaged(table, edits):
    """Each three bytes of `edits` pick a buffer, a place in it and its new byte."""
    memories = []
    column = _copied(table["x"].chunk(0), memories)
    table = pa.Table.from_batches([pa.record_batch({"x": column})])
    for which, place, byte in zip(edits[::3], edits[1::3], edits[2::3], strict=False):
        if memory := memories[which % len(memories)]:
            memory[place % len(memory)] = byte
    return table


def _copied(values, memories):
    """Every buffer gets an allocation of its own, so that a sanitizer sees an overrun."""
    type, buffers = values.type, []
    own = values.buffers() if not type.num_fields else values.buffers()[: type.num_buffers]
    for buffer in own:
        if buffer is not None:
            memories.append(bytearray(buffer))
        buffers.append(None if buffer is None else pa.py_buffer(memories[-1]))
    if types.is_dictionary(type):
        dictionary = _copied(values.dictionary, memories)
        return pa.DictionaryArray.from_buffers(type, len(values), buffers, dictionary)
    if types.is_struct(type) or types.is_union(type):
        children = [values.field(i) for i in range(type.num_fields)]
    elif types.is_run_end_encoded(type):
        children = [values.run_ends, values.values]
    else:
        children = [values.values] if type.num_fields else []
    children = [_copied(child, memories) for child in children]
    return pa.Array.from_buffers(
        type, len(values), buffers, offset=values.offset, children=children or None
    )
