"""Compiles an Avro type and an Arrow type into the program that writes the one from the other."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from avrocore._compile.cache import CompiledSchema
from avrocore._compile.ops import collection_op, record_op
from avrocore._compile.writers import Defaults
from avrocore._engine.program import Code, Op, Program
from avrocore._model.types import PRIMITIVES, Collection, Enum, Record, Type, Union
from avrocore.arrow.casts import Adapter, Convert, scalar_adapter
from avrocore.arrow.kinds import is_list, is_uuid
from avrocore.arrow.shapes import branch_names
from avrocore.arrow.target import Target
from avrocore.errors import AvroError, EncodeError, EncodeTypeError
from avrocore.limits import Limits

Steps = tuple[str, ...]


def row_writer(
    schema: CompiledSchema, columns: bytes, limits: Limits
) -> tuple[Program, Convert | None]:
    """The program for rows that are a struct of these columns, and what that struct needs first.

    `columns` is a serialized Arrow schema, which can be part of a cache key.
    """
    root, given = schema.root, pa.ipc.read_schema(pa.py_buffer(columns))
    encoders = _Encoders(limits)
    if isinstance(root, Record):
        op, convert = encoders.adapter(pa.struct(list(given)), root, ())
        return Program(op, root, limits), convert
    if len(given) != 1:
        raise EncodeError(f"a schema that is no record takes one column, not {len(given)}")
    value, convert = encoders.adapter(given[0].type, root, ())
    row = Op(Code.RECORD, Target(root, ())).add(value)
    limits = limits._replace(max_depth=limits.max_depth + 1)  # The row is no level of the data.
    return Program(row, root, limits), _each_child([convert])


def _struct(children: Sequence[pa.Array], like: pa.Array | None = None) -> pa.Array:
    mask = like.is_null() if like is not None and like.null_count else None
    return pa.StructArray.from_arrays(children, [str(i) for i in range(len(children))], mask=mask)


def _each_child(converts: Sequence[Convert | None]) -> Convert | None:
    def convert(array: pa.Array) -> pa.Array:
        # flatten() also nulls what a null parent hides, which may be anything.
        pairs = zip(converts, array.flatten(), strict=True)
        return _struct([one(child) if one else child for one, child in pairs], array)

    return convert if any(converts) else None


def _after(first: Convert, adapter: Adapter) -> Adapter:
    op, then = adapter
    return op, (lambda array: then(first(array))) if then else first


def _decoded(array: pa.Array) -> pa.Array:
    return array.dictionary.cast(_takeable(array.type.value_type)).take(array.indices)


def _takeable(type: pa.DataType) -> pa.DataType:
    """pyarrow cannot pick from an array of views."""
    return {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}.get(
        type, type
    )


def _union_as_struct(array: pa.Array) -> pa.Array:
    array = pa.concat_arrays([array])  # The codes and offsets below ignore a slice.
    dense = array.type.mode == "dense"
    rows = array.offsets if dense else pa.array(range(len(array)), pa.int32())
    picks = [
        pc.if_else(pc.equal(array.type_codes, code), rows, None) for code in array.type.type_codes
    ]
    return _struct([array.field(i).take(pick) for i, pick in enumerate(picks)])


def _placed(error: AvroError, steps: Steps) -> AvroError:
    error.steps = steps
    return error


class _Encoders:
    def __init__(self, limits: Limits) -> None:
        self._defaults = Defaults(limits, for_json=False)

    def adapter(self, given: pa.DataType, expected: Type, steps: Steps) -> Adapter:
        wants_uuid = expected.logical is not None and expected.logical.family == "uuid"
        if not isinstance(expected, Union):
            if isinstance(given, pa.BaseExtensionType) and not (is_uuid(given) and wants_uuid):
                return _after(
                    lambda a: a.storage, self.adapter(given.storage_type, expected, steps)
                )
            if types.is_run_end_encoded(given):
                return _after(pc.run_end_decode, self.adapter(given.value_type, expected, steps))
            if types.is_dictionary(given) and not isinstance(expected, Enum):
                return _after(_decoded, self.adapter(_takeable(given.value_type), expected, steps))
        if types.is_null(given) and isinstance(expected, Record | Collection):
            adapter: Adapter | None = Op(Code.MISMATCH, expected), None  # Only its nulls are seen.
        elif isinstance(expected, Union):
            adapter = self._union(given, expected, steps)
        elif isinstance(expected, Record):
            adapter = self._record(given, expected, steps) if types.is_struct(given) else None
        elif isinstance(expected, Collection):
            adapter = self._collection(given, expected, steps)
        elif adapter := scalar_adapter(given, expected):
            adapter = adapter[0], adapter[1] and _explained(adapter[1], expected, steps)
        if adapter is None:
            raise _placed(EncodeTypeError(f"must be {expected}, got a column of {given}"), steps)
        adapter[0].type = Target(expected, steps)
        return adapter

    def _record(self, given: pa.DataType, record: Record, steps: Steps) -> Adapter:
        op = record_op(record)
        converts: list[Convert | None] = [None] * given.num_fields
        if len({field.name for field in record.fields}) < len(record.fields):
            raise _placed(EncodeError(f"{record} has two fields of one name"), steps)
        for field in record.fields:
            inner, places = (f".{field.name}", *steps), given.get_all_field_indices(field.name)
            if len(places) > 1:
                raise _placed(EncodeError("two columns have this name"), inner)
            if places:
                child, converts[places[0]] = self.adapter(given[places[0]].type, field.type, inner)
                child.column = places[0]
            elif isinstance(fill := self._defaults.or_null(field), bytes):
                child = Op(Code.DEFAULT, None, data=fill)
            else:
                raise _placed(EncodeError(f"the data has no such column: {fill}"), inner)
            op.add(child)
        return op, _each_child(converts)

    def _collection(self, given: pa.DataType, expected: Collection, steps: Steps) -> Adapter | None:
        if not (is_list(given) or types.is_map(given)):
            return None
        inner = ("[]", *steps)
        item = (
            pa.struct([given.key_field, given.item_field])
            if types.is_map(given)
            else given.value_type
        )
        if expected.kind == "array":
            element, convert_items = self.adapter(item, expected.element, inner)
        elif types.is_struct(item) and item.num_fields == 2:  # polars holds a map as such a list.
            key, convert_keys = self.adapter(item[0].type, PRIMITIVES["string"], inner)
            element, convert_values = self.adapter(item[1].type, expected.element, inner)
            convert_items, element.column = _each_child([convert_keys, convert_values]), 1
        else:
            return None

        def convert(array: pa.Array) -> pa.Array:
            if types.is_map(given):  # pyarrow's own cast mangles a slice that holds the null type.
                layout = pa.list_(array.values.type), len(array), array.buffers()[:2]
                array = pa.Array.from_buffers(*layout, offset=array.offset, children=[array.values])
            items, lengths = array.flatten(), pc.list_value_length(array).fill_null(0)
            ends = pc.cumulative_sum_checked(lengths.cast(pa.int32()))
            offsets = pa.concat_arrays([pa.array([0], pa.int32()), ends])
            items = convert_items(items) if convert_items else items
            return pa.ListArray.from_arrays(offsets, items, mask=array.is_null())

        plain = (types.is_list(given) or types.is_map(given)) and not convert_items
        op = collection_op(expected, element)
        return op.add(key) if expected.kind == "map" else op, None if plain else convert

    def _union(self, given: pa.DataType, union: Union, steps: Steps) -> Adapter | None:
        null_index = -1 if union.null_index is None else union.null_index
        if union.optional is not None and not types.is_union(given):
            child, convert = self.adapter(given, union.optional, steps)
            return Op(Code.NULLABLE, union, size=null_index).add(child), convert
        op = Op(Code.UNION, union, size=null_index)
        if types.is_null(given):
            return op, None
        indexes = {union.branches[i].label: i for i in branch_names(union)}
        indexes |= {name: index for index, name in branch_names(union).items()}
        if types.is_struct(given) and given.num_fields and all(f.name in indexes for f in given):
            chosen = [self._branch(f.type, union, [indexes[f.name]], steps) for f in given]
            prepare = None
        else:  # Each kind of value goes to the first branch that takes it, unchanged if any does.
            kinds = [field.type for field in given] if types.is_union(given) else [given]
            chosen = [
                self._branch(kind, union, range(len(union.branches)), steps) for kind in kinds
            ]
            prepare = _union_as_struct if types.is_union(given) else lambda array: _struct([array])
        for child, _ in chosen:
            op.add(child)
        adapter = op, _each_child([convert for _, convert in chosen])
        return _after(prepare, adapter) if prepare else adapter

    def _branch(
        self, given: pa.DataType, union: Union, indexes: Sequence[int], steps: Steps
    ) -> Adapter:
        fitting: list[Any] = []
        for index in indexes:
            with suppress(*([EncodeError] if len(indexes) > 1 else [])):
                branch = union.branches[index]
                child, convert = self.adapter(given, branch, steps)
                label = Op(Code.LABEL, Target(union, steps), size=index).add(child)
                fitting.append((_unlikeness(given, branch, convert), index, (label, convert)))
        if not fitting:
            raise _placed(EncodeTypeError(f"must be {union}, got a column of {given}"), steps)
        return min(fitting)[2]  # type: ignore[no-any-return]


def _unlikeness(given: pa.DataType, branch: Type, convert: Convert | None) -> tuple[int, ...]:
    """Orders the branches that take a column: lost children first, then changes of type."""
    if isinstance(branch, Record) and types.is_struct(given):
        names, fields = {field.name for field in given}, {field.name for field in branch.fields}
        return len(names - fields), len(fields - names)
    real = branch.kind in ("float", "double")
    underlying = branch.logical is not None and (types.is_integer(given) or convert is not None)
    narrow = branch.kind in ("int", "float", "enum", "fixed") and convert is not None
    return 0, real != types.is_floating(given), underlying, narrow


def _explained(convert: Convert, expected: Type, steps: Steps) -> Convert:
    def explained(array: pa.Array) -> pa.Array:
        try:
            return convert(array)
        except (ValueError, OverflowError, NotImplementedError) as error:
            refusal = EncodeError(f"expected values that {expected} holds without loss: {error}")
            raise _placed(refusal, steps) from None

    return explained
