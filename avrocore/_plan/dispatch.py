"""Which branches of a union are worth trying for a value, and in what order."""

from collections import Counter

from avrocore._model.types import NO_DEFAULT, Field, Record, Type, Union

# The classes that the encoder sorts values into, in the order of its `ValueClass`. For each: the
# types that read back as that class, then those that may take it in another spelling.
_NUMBERS = ("int", "long", "float", "double")
VALUE_CLASSES = {
    "none": (("null",), ()),
    "bool": (("boolean",), _NUMBERS),
    "int": (("int", "long"), (*_NUMBERS, "boolean", "decimal", "big-decimal")),
    "float": (("float", "double"), (*_NUMBERS, "boolean", "decimal", "big-decimal")),
    "str": (("string", "enum"), ("string", "uuid", "date", "float", "double")),
    "bytes": (("bytes", "fixed"), ("bytes", "fixed")),
    "dict": (("record", "map"), ()),
    "list": (("array",), ()),
    "datetime": (("timestamp", "local-timestamp"), ("date",)),
    "date": (("date",), ()),
    "decimal": (("decimal", "big-decimal"), _NUMBERS),
    "uuid": (("uuid",), ()),
}


def candidates(union: Union, hooked: set[Type]) -> list[list[int]]:
    """Branch indexes for each value class, and last for values of any other class.

    The encoder stops at the first branch that loses nothing, so the likely ones come first. A
    `hooked` branch may take anything.
    """
    order = list(range(len(union.branches)))
    kinds = [branch.kind for branch in union.branches]
    if "float" in kinds and "double" in kinds[kinds.index("float") :]:
        order.insert(kinds.index("float"), order.pop(kinds.index("double")))
    order.sort(key=lambda index: kinds[index] == "null")
    table = []
    for natural, respelled in VALUE_CLASSES.values():
        first, then = [], []
        for index in order:
            branch = union.branches[index]
            family = branch.logical.family if branch.logical else branch.kind
            if family in natural:
                first.append(index)
            elif family in respelled or branch.kind in (*respelled, "union") or branch in hooked:
                then.append(index)
        table.append(first + then)
    table[0].sort()  # None meets the hooks and null in the union's own order.
    return [*table, order]


def telltales(union: Union) -> list[str | None]:
    """For each record branch, the required field that the fewest other branches have."""
    records = [branch for branch in union.branches if isinstance(branch, Record)]
    shared = Counter(field.name for record in records for field in record.fields)
    return [
        min((f.name for f in branch.fields if _required(f)), key=shared.__getitem__, default=None)
        if isinstance(branch, Record)
        else None
        for branch in union.branches
    ]


def _required(field: Field) -> bool:
    return field.default is NO_DEFAULT and not field.aliases and not takes_null(field.type)


def takes_null(type: Type) -> bool:
    return type.kind == "null" or (isinstance(type, Union) and type.null_index is not None)
