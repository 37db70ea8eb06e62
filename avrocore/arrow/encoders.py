"""Compiles an Avro type and an Arrow type into the program that writes the one from the other."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
from pyarrow import types

from avrocore._compile.cache import CompiledSchema
from avrocore._compile.ops import collection_op, record_op
from avrocore._compile.writers import Defaults
from avrocore._engine.program import Code, Op, Program
from avrocore._model.types import PRIMITIVES, Collection, Enum, Record, Type, Union
from avrocore.arrow.casts import Adapter, Convert, scalar_adapter
from avrocore.arrow.kinds import is_list, is_uuid, storage_of
from avrocore.arrow.layouts import (
    decoded,
    plain_list,
    struct_of,
    takeable,
    union_as_struct,
    whole_entries,
    with_children,
)
from avrocore.arrow.shapes import branch_names
from avrocore.arrow.target import Steps, Target
from avrocore.errors import AvroError, EncodeError, EncodeTypeError
from avrocore.limits import Limits

# What writing can do to a column, at any depth, worst first. It orders the branches of a union.
_CHANGES = ("dropped", "reshaped", "filled", "real", "underlying", "narrowed")


def row_writer(
    schema: CompiledSchema, given: pa.StructType, limits: Limits
) -> tuple[Program, Convert | None]:
    """The program for rows of this type, and what an array of them needs first."""
    root, encoders = schema.root, _Encoders(limits)
    if isinstance(root, Record):
        op, convert = encoders.adapter(given, root, ())
        return Program(op, root, limits), convert
    if len(given) != 1:
        raise EncodeError(f"a schema that is no record takes one column, not {len(given)}")
    value, convert = encoders.adapter(given[0].type, root, ())
    row = Op(Code.RECORD, Target(root, ())).add(value)
    limits = limits._replace(max_depth=limits.max_depth + 1)  # The row is no level of the data.
    return Program(row, root, limits), _each_child([convert])


def _each_child(converts: Sequence[Convert | None]) -> Convert | None:
    return (lambda array: with_children(array, converts)) if any(converts) else None


def _after(first: Convert, adapter: Adapter) -> Adapter:
    op, then = adapter
    return op, (lambda array: then(first(array))) if then else first


def _placed(error: AvroError, steps: Steps) -> AvroError:
    error.steps = steps
    return error


class _Encoders:
    def __init__(self, limits: Limits) -> None:
        self._defaults = Defaults(limits, for_json=False)
        self._changes: Counter[str] = Counter()

    def adapter(self, given: pa.DataType, expected: Type, steps: Steps) -> Adapter:
        wants_uuid = expected.logical is not None and expected.logical.family == "uuid"
        if not isinstance(expected, Union):
            if isinstance(given, pa.BaseExtensionType) and not (is_uuid(given) and wants_uuid):
                return _after(lambda a: a.storage, self.adapter(storage_of(given), expected, steps))
            coded = types.is_dictionary(given) and not isinstance(expected, Enum)
            if coded or types.is_run_end_encoded(given):
                values = self.adapter(takeable(given.value_type), expected, steps)
                return _after(_explained(decoded, expected, steps), values)
        if types.is_null(given) and isinstance(expected, Record | Collection):
            adapter: Adapter | None = Op(Code.MISMATCH, expected), None  # Only its nulls are seen.
        elif isinstance(expected, Union):
            adapter = self._union(given, expected, steps)
        elif isinstance(expected, Record):
            adapter = self._record(given, expected, steps) if types.is_struct(given) else None
        elif isinstance(expected, Collection):
            adapter = self._collection(given, expected, steps)
        elif adapter := scalar_adapter(given, expected):
            self._changes.update(_scalar_changes(given, expected, adapter[1] is not None))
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
                self._changes["filled"] += 1
            else:
                raise _placed(EncodeError(f"the data has no such column: {fill}"), inner)
            op.add(child)
        self._changes["dropped"] += len({f.name for f in given} - {f.name for f in record.fields})
        return op, _each_child(converts)

    def _collection(self, given: pa.DataType, expected: Collection, steps: Steps) -> Adapter | None:
        if not (is_list(given) or types.is_map(given)):
            return None
        inner = ("[]", *steps)
        is_map = types.is_map(given)
        item = pa.struct([given.key_field, given.item_field]) if is_map else given.value_type
        names = [field.name for field in item] if types.is_struct(item) else []
        self._changes["reshaped"] += is_map != (expected.kind == "map")
        if expected.kind == "array":
            element, convert_items = self.adapter(item, expected.element, inner)
        elif is_map or names == ["key", "value"]:  # polars holds a map as such a list.
            key, convert_keys = self.adapter(item[0].type, PRIMITIVES["string"], inner)
            element, convert_values = self.adapter(item[1].type, expected.element, inner)
            convert_items, element.column = _each_child([convert_keys, convert_values]), 1
            if not is_map:
                whole = _explained(whole_entries, expected, steps)
                _, convert_items = _after(whole, (element, convert_items))
        else:
            return None

        plain = (types.is_list(given) or is_map) and not convert_items
        convert = None if plain else lambda array: plain_list(array, convert_items)
        op = collection_op(expected, element)
        return op.add(key) if expected.kind == "map" else op, convert

    def _union(self, given: pa.DataType, union: Union, steps: Steps) -> Adapter | None:
        null_index = -1 if union.null_index is None else union.null_index
        if union.optional is not None and not types.is_union(given):
            child, convert = self.adapter(given, union.optional, steps)
            return Op(Code.NULLABLE, union, size=null_index).add(child), convert
        op = Op(Code.UNION, union, size=null_index)
        if types.is_null(given):
            return op, None
        names = branch_names(union)
        indexes = {union.branches[i].label: i for i in names}
        indexes |= {name: index for index, name in names.items()}
        if types.is_struct(given) and given.num_fields and all(f.name in indexes for f in given):
            chosen = [self._branch(f.type, union, [indexes[f.name]], steps) for f in given]
            prepare = None
        else:  # Each kind of value goes to the branch that changes it least.
            kinds = [field.type for field in given] if types.is_union(given) else [given]
            chosen = [
                self._branch(kind, union, range(len(union.branches)), steps) for kind in kinds
            ]
            prepare = union_as_struct if types.is_union(given) else lambda array: struct_of([array])
        for child, _ in chosen:
            op.add(child)
        adapter = op, _each_child([convert for _, convert in chosen])
        return _after(prepare, adapter) if prepare else adapter

    def _branch(
        self, given: pa.DataType, union: Union, indexes: Sequence[int], steps: Steps
    ) -> Adapter:
        fitting: list[Any] = []
        outer = self._changes
        for index in indexes:
            changes: Counter[str] = Counter()
            self._changes = changes
            with suppress(*([EncodeError] if len(indexes) > 1 else [])):
                branch = union.branches[index]
                child, convert = self.adapter(given, branch, steps)
                label = Op(Code.LABEL, Target(union, steps), size=index).add(child)
                fitting.append(([changes[one] for one in _CHANGES], index, changes, label, convert))
        if not fitting:
            raise _placed(EncodeTypeError(f"must be {union}, got a column of {given}"), steps)
        _, _, changes, label, convert = min(fitting)
        nested = sum(isinstance(union.branches[i], Record | Collection) for i in indexes)
        if changes["dropped"] and nested > 1:  # The rows may belong to different branches.
            fault = f"no branch of {union} holds all of {given}; use a child for each branch"
            raise _placed(EncodeError(fault), steps)
        self._changes = outer + changes
        return label, convert


def _scalar_changes(given: pa.DataType, expected: Type, converted: bool) -> dict[str, int]:
    return {
        "real": (expected.kind in ("float", "double")) != types.is_floating(given),
        "underlying": expected.logical is not None and (types.is_integer(given) or converted),
        "narrowed": expected.kind in ("int", "float", "enum", "fixed") and converted,
    }


def _explained(convert: Convert, expected: Type, steps: Steps) -> Convert:
    def explained(array: pa.Array) -> pa.Array:
        try:
            return convert(array)
        except (ValueError, OverflowError, NotImplementedError) as error:
            refusal = EncodeError(f"expected values that {expected} holds without loss: {error}")
            raise _placed(refusal, steps) from None

    return explained
