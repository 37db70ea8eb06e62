"""Chooses the Arrow column, or "shape", that each Avro type is read into."""

from collections import Counter, abc
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

import pyarrow as pa

from avrocore._columns.kinds import underlying_arrow_type
from avrocore._columns.logical import common_decimal_type, logical_arrow_type
from avrocore._compile.options import OutOfRange
from avrocore._engine.columns.column import BufferLayout
from avrocore._model.logical import (
    DECIMAL,
    LOGICAL_TYPES,
    VARIABLE_DECIMAL,
    VENDOR_TYPES,
    Family,
    Logical,
)
from avrocore._model.types import Collection, Enum, Fixed, Named, Record, Type, Union
from avrocore._plan.selection import Selection, selection_of
from avrocore.errors import LEAVE_COLUMN_OUT, AvroError, LimitError, UsageError
from avrocore.limits import Limits

_DEEPEST = 60  # pyarrow cannot import a deeper array through the C data interface.


def branch_names(union: Union) -> dict[int, str]:
    """Map the index of each non-null branch to the name of its child in the union's struct.

    `["null", "long", "a.Point", "b.Point"]` gives `{1: "long", 2: "Point_2", 3: "Point_3"}`.
    """
    short = {
        index: branch.name
        if isinstance(branch, Named) and branch.name.isprintable()
        else branch.kind
        for index, branch in enumerate(union.branches)
        if branch.kind != "null"
    }
    counts = Counter(short.values())
    marked = {i: name if counts[name] == 1 else f"{name}_{i}" for i, name in short.items()}
    distinct = len({*marked.values()}) == len(marked)
    return marked if distinct else {i: f"{name}_{i}" for i, name in short.items()}


class Shape:
    """Describes one Arrow column and its children to the engine.

    Attributes:
        logical: The logical type that the column holds, or None if it holds underlying values.
        row_size: The bytes that each row takes even if it is null, including those in a struct's
            children.
        places: The index of the child for each field name or branch index.
    """

    logical: Logical | None = None
    symbols: Sequence[bytes] = ()

    def __init__(
        self,
        field: pa.Field,
        layout: BufferLayout,
        width: int = 0,
        children: Sequence["Shape"] = (),
        keys: Sequence[str | int] = (),
    ) -> None:
        self.field = field
        self.nullable = field.nullable
        self.is_text = field.type == pa.string()
        self.layout = layout
        self.width = width
        self.children = list(children)
        self.places = {key: place for place, key in enumerate(keys)}
        fields = children if layout == BufferLayout.STRUCT else ()
        self.row_size: int = max(1, self.nullable + width + sum(one.row_size for one in fields))
        if self.row_size >> 31:
            raise LimitError(f"one row of the column {field.name} would take 2 GiB or more")


class Converted(NamedTuple):
    """Says which logical types are read as Arrow's matching types, not as their underlying values.

    Attributes:
        names: The names of those logical types. None means all.
        vendor: Whether to convert the types that vendors mark, too.
        has_common_decimals: Whether to limit decimals to 38 digits, as most tools do.
        out_of_range: What to do with infinity, a time outside a day, and a year outside 1 to 9999.
            `"error"` refuses only the first two, since Arrow holds any year.
    """

    names: Container[str] | None = None
    vendor: bool = False
    has_common_decimals: bool = False
    out_of_range: OutOfRange = "error"

    def has(self, type: Type) -> bool:
        """Return whether the type has a logical type that is converted."""
        logical = type.logical
        if logical is None or not (self.vendor or logical.key in LOGICAL_TYPES):
            return False
        return self.names is None or logical.name in self.names

    def without(self, *families: Family) -> "Converted":
        """Leave these families unconverted. This has no effect if `names` is already set."""
        every = *LOGICAL_TYPES.values(), *VENDOR_TYPES
        names = frozenset(one.name for one in every if one.family not in families)
        return self._replace(names=names) if self.names is None else self

    def meaning(self, type: Type) -> Type:
        """Return the logical type that a vendor's mark stands for if it is converted, or `type`."""
        return type.vendor if type.vendor and self.has(type.vendor) else type


class Shapes:
    """Builds the shapes of one table, and refuses types that Arrow cannot hold."""

    def __init__(self, converted: Converted, limits: Limits) -> None:
        self._converted, self._limits = converted, limits
        self._open: list[Record] = []
        self._done: set[Record] = set()
        # Each reuse of a record adds its arrays again, so their number can grow exponentially.
        self._repeated = 0

    def table(self, root: Type, columns: Sequence[str] | None, nullable: bool) -> Shape:
        """Return the struct that holds a table's columns. `nullable` makes them all nullable.

        A schema that is not a record gives one column, named `value`.
        """
        types = field_types(root) if isinstance(root, Record) else {"value": root}
        selection = selection_of(columns, types)
        if isinstance(root, Record) and selection is None:
            self._open.append(root)
        check_selected(selection, types, ())
        chosen = types if selection is None else {name: types[name] for name in selection}
        return self._struct("", False, chosen, (), nullable, selection)

    def _struct(
        self,
        name: str,
        nullable: bool,
        types: dict[str, Type],
        path: tuple[str, ...],
        inner: bool,
        selection: Selection,
    ) -> Shape:
        children = [
            self._shape(type, key, inner, (*path, key), selection and selection[key])
            for key, type in types.items()
        ]
        field = pa.field(name, pa.struct([child.field for child in children]), nullable)
        return Shape(field, BufferLayout.STRUCT, 0, children, list(types))

    def _record(
        self, record: Record, name: str, nullable: bool, path: tuple[str, ...], selection: Selection
    ) -> Shape:
        types = field_types(record)
        if selection is not None:
            check_selected(selection, types, path)
            chosen = {key: type for key, type in types.items() if key in selection}
            return self._struct(name, nullable, chosen, path, False, selection)
        if record in self._open:
            raise UsageError(
                f"the column {path[0]} holds the recursive type {record}, which Arrow cannot"
            ).advising(LEAVE_COLUMN_OUT)
        self._open.append(record)
        shape = self._struct(name, nullable, types, path, False, None)
        self._done.add(self._open.pop())
        return shape

    def _shape(
        self, type: Type, name: str, nullable: bool, path: tuple[str, ...], selection: Selection
    ) -> Shape:
        if len(path) > _DEEPEST:
            cause = f"the column {path[0]} needs more than {_DEEPEST} levels in Arrow"
            raise LimitError(cause).advising(LEAVE_COLUMN_OUT)
        self._repeated += bool(self._open) and self._open[-1] in self._done
        if self._repeated > self._limits.max_repeated_columns:
            what = f"with the column {path[0]}, the number of arrays for records that come again"
            raise self._limits.exceeded("max_repeated_columns", what)
        type = self._converted.meaning(type)
        if isinstance(type, Union) and type.optional is not None:
            return self._shape(type.optional, name, True, path, selection)
        if isinstance(type, Record):
            return self._record(type, name, nullable, path, selection)
        if isinstance(type, Collection):
            return self._collection(type, name, nullable, path, selection)
        if selection is not None:
            raise UsageError(f"{'.'.join(path)} is a {type}, which has no fields to pick from")
        if isinstance(type, Union):
            return self._union(type, name, nullable, path)
        if isinstance(type, Enum):
            symbols = Shape(pa.field("", pa.string(), False), BufferLayout.VARIABLE, 4)
            symbols.symbols = [symbol.encode("utf-8", "replace") for symbol in type.symbols]
            # An enum without symbols has no valid index, so it must be null under a null parent.
            field = pa.field(
                name, pa.dictionary(pa.int32(), pa.string()), nullable or not type.symbols
            )
            return Shape(field, BufferLayout.SYMBOLS, 4, [symbols])
        if type.kind == "null":
            return Shape(pa.field(name, pa.null()), BufferLayout.NULLS)
        try:
            return self._scalar(type, name, nullable)
        except AvroError as error:
            error.steps = tuple(f".{step}" for step in reversed(path))
            raise

    def _scalar(self, type: Type, name: str, nullable: bool) -> Shape:
        converted = None
        if type.logical and self._converted.has(type):
            is_decimal = type.logical.family in (DECIMAL, VARIABLE_DECIMAL)
            is_common = is_decimal and self._converted.has_common_decimals
            converted = (common_decimal_type if is_common else logical_arrow_type)(type.logical)
        field = pa.field(
            name, underlying_arrow_type(type) if converted is None else converted, nullable
        )
        if type.kind == "boolean":
            return Shape(field, BufferLayout.BITS, 1)
        if converted is None and type.kind in ("bytes", "string"):
            return Shape(field, BufferLayout.VARIABLE, 4)
        storage = getattr(field.type, "storage_type", field.type)
        shape = Shape(
            field,
            BufferLayout.FIXED_WIDTH,
            type.size if isinstance(type, Fixed) and converted is None else storage.bit_width // 8,
        )
        shape.logical = None if converted is None else type.logical
        return shape

    def _collection(
        self,
        type: Collection,
        name: str,
        nullable: bool,
        path: tuple[str, ...],
        selection: Selection,
    ) -> Shape:
        if type.kind == "array":
            item = self._shape(type.element, "item", False, (*path, "item"), selection)
            is_map = self._converted.vendor and type.is_iceberg_map and selection is None
            column = pa.map_(*item.field.type) if is_map else pa.list_(item.field)
            return Shape(pa.field(name, column, nullable), BufferLayout.LIST, 4, [item])
        key = Shape(pa.field("key", pa.string(), False), BufferLayout.VARIABLE, 4)
        value = self._shape(type.element, "value", False, (*path, "entries", "value"), selection)
        entry = pa.field("entries", pa.struct([key.field, value.field]), False)
        entries = Shape(entry, BufferLayout.STRUCT, 0, [key, value])
        return Shape(
            pa.field(name, pa.map_(key.field, value.field), nullable),
            BufferLayout.LIST,
            4,
            [entries],
        )

    def _union(self, union: Union, name: str, nullable: bool, path: tuple[str, ...]) -> Shape:
        names = branch_names(union)
        if not names:
            return Shape(pa.field(name, pa.null()), BufferLayout.NULLS)
        children = [
            self._shape(union.branches[i], one, True, (*path, one), None)
            for i, one in names.items()
        ]
        type = pa.struct([child.field for child in children])
        field = pa.field(name, type, nullable or union.null_index is not None)
        return Shape(field, BufferLayout.STRUCT, 0, children, list(names))


def check_selected(
    names: Iterable[str] | None, known: abc.Collection[str], path: tuple[str, ...]
) -> None:
    if missing := [name for name in names or () if name not in known]:
        name = ".".join((*path, missing[0]))
        raise UsageError(f"no column is named {name!r}; there are {', '.join(known)}")


def field_types(record: Record) -> dict[str, Type]:
    types = {field.name: field.type for field in record.fields}
    if odd := [name for name in types if not name.isprintable()]:
        raise UsageError(f"the field {odd[0]!r} of {record} cannot name an Arrow column")
    if len(types) < len(record.fields):
        raise UsageError(f"{record} has two fields of one name, which cannot both be columns")
    return types
