"""The typed form of a schema. Nothing changes it once the parser is done."""

from collections.abc import Container, Iterator, Sequence
from typing import Any

from avrocore._model.logical.family import Logical

Json = Any
NO_DEFAULT: Json = object()
ORIGINAL_NAME = "originalName"


class Type:
    """A primitive type, and the base of all others.

    `attributes` is the JSON object that defined it, or None for a bare name. A type is `empty`
    if its values take no bytes; `empty_values` counts such values in its fields, at any depth.
    `vendor` is the same type with the logical type that a mark such as Debezium's stands for.
    """

    __slots__ = ("attributes", "empty", "empty_values", "kind", "logical", "vendor")

    def __init__(self, kind: str, attributes: dict[str, Json] | None = None) -> None:
        self.kind = kind
        self.attributes = attributes
        self.logical: Logical | None = None
        self.vendor: Type | None = None
        self.empty = kind == "null"
        self.empty_values = 0

    @property
    def label(self) -> str:
        """The name of this type as a branch of a union."""
        return self.kind

    def __str__(self) -> str:
        return f"{self.label} ({self.logical})" if self.logical else self.label


class Named(Type):
    """A type with a full name. It is `external` if it was defined outside the schema."""

    __slots__ = ("aliases", "external", "full_name")
    attributes: dict[str, Json]

    def __init__(
        self, kind: str, attributes: dict[str, Json], full_name: str, aliases: tuple[str, ...]
    ) -> None:
        super().__init__(kind, attributes)
        self.full_name = full_name
        self.aliases = aliases
        self.external = False

    @property
    def label(self) -> str:
        return self.full_name

    @property
    def name(self) -> str:
        return self.full_name.rpartition(".")[2]

    @property
    def namespace(self) -> str:
        return self.full_name.rpartition(".")[0]


class Fixed(Named):
    __slots__ = ("size",)
    size: int


class Enum(Named):
    __slots__ = ("default", "symbols")
    symbols: tuple[str, ...]
    default: str | None


class Field:
    __slots__ = ("aliases", "attributes", "default", "name", "type")

    def __init__(
        self, name: str, type: Type, default: Json, aliases: tuple[str, ...], attributes: Json
    ) -> None:
        self.name = name
        self.type = type
        self.default = default
        self.aliases = aliases
        self.attributes = attributes

    @property
    def original_names(self) -> tuple[str, ...]:
        """The name of a column that Avro does not allow, by which writers find it too."""
        name = self.attributes.get(ORIGINAL_NAME)
        return (name,) if isinstance(name, str) and name != self.name else ()


class Record(Named):
    """`nesting` counts it and the records that lie one in another in it, with nothing between."""

    __slots__ = ("fields", "nesting")
    nesting: int
    fields: tuple[Field, ...]


class Collection(Type):
    """An array or a map; `element` is the type of its items or values."""

    __slots__ = ("element",)
    attributes: dict[str, Json]

    def __init__(self, kind: str, attributes: dict[str, Json], element: Type) -> None:
        super().__init__(kind, attributes)
        self.element = element

    @property
    def is_iceberg_map(self) -> bool:
        """Iceberg stores a map whose keys are no strings as an array of records."""
        if self.kind != "array" or self.attributes.get("logicalType") != "map":
            return False
        fields = self.element.fields if isinstance(self.element, Record) else ()
        return [field.name for field in fields] == ["key", "value"] and (
            fields[0].type.kind not in ("null", "record", "array", "map", "union")
        )

    def __str__(self) -> str:
        return f"{self.kind}<{self.element}>"


class Union(Type):
    """`referenced` tells for each branch whether the schema gave it by name."""

    __slots__ = ("branches", "null_index", "referenced")

    def __init__(self, branches: tuple[Type, ...], referenced: tuple[bool, ...]) -> None:
        super().__init__("union")
        self.branches = branches
        self.referenced = referenced
        kinds = [branch.kind for branch in branches]
        self.null_index = kinds.index("null") if "null" in kinds else None

    @property
    def optional(self) -> Type | None:
        """T, if this is a union of null and T."""
        if self.null_index is None or len(self.branches) != 2:
            return None
        return self.branches[1 - self.null_index]

    @property
    def labels(self) -> list[str]:
        """The name of each branch. Of several with one label, the later ones add their index."""
        first: dict[str, int] = {}
        return [
            branch.label if first.setdefault(branch.label, i) == i else f"{branch.label}#{i}"
            for i, branch in enumerate(self.branches)
        ]

    def __str__(self) -> str:
        return f"[{', '.join(map(str, self.branches))}]"


def branches_of(type: Type) -> tuple[Type, ...]:
    """The branches of a union, or any other type alone."""
    return type.branches if isinstance(type, Union) else (type,)


def fields_by_column(record: Record, columns: Container[str]) -> dict[str, Field]:
    """The field for each of the columns that has one: by its name, or else its original name."""
    absent = (field for field in record.fields if field.name not in columns)
    renamed = {name: field for field in absent for name in field.original_names if name in columns}
    return renamed | {field.name: field for field in record.fields if field.name in columns}


def takes_null(type: Type) -> bool:
    return type.kind == "null" or (isinstance(type, Union) and type.null_index is not None)


PRIMITIVES = {
    kind: Type(kind)
    for kind in ("null", "boolean", "int", "long", "float", "double", "bytes", "string")
}
ELEMENT_KEYS = {"array": "items", "map": "values"}


def named_below(top: Named, apart: Container[str] = ()) -> tuple[list[Named], list[Named]]:
    """It and the named types that it uses, outermost first; and those in `apart` that it meets."""
    inside, seen = [top], {top.full_name}
    references: list[Named] = []
    for type in inside:
        fields = type.fields if isinstance(type, Record) else ()
        for named in (one for field in fields for one in _named_in(field.type)):
            if named.full_name not in seen:
                seen.add(named.full_name)
                (references if named.full_name in apart else inside).append(named)
    return inside, references


def user_of_all(types: Sequence[Type]) -> Named | None:
    """The first of the types that uses all the others."""
    named = (type for type in types if isinstance(type, Named))
    return next((one for one in named if set(named_below(one)[0]).issuperset(types)), None)


def _named_in(type: Type) -> Iterator[Named]:
    """The named types that it is or holds, without those in their fields."""
    if isinstance(type, Named):
        yield type
    elif isinstance(type, Union | Collection):
        for part in type.branches if isinstance(type, Union) else [type.element]:
            yield from _named_in(part)
