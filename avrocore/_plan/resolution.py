"""Schema resolution: the one place that knows which writer type a reader type can take."""

from avrocore._model.names import qualify
from avrocore._model.types import (
    NO_DEFAULT,
    Collection,
    Enum,
    Field,
    Fixed,
    Named,
    Record,
    Type,
    Union,
)
from avrocore._plan.steps import (
    Branches,
    Elements,
    Fields,
    IntoBranch,
    Member,
    Mismatch,
    Narrow,
    Reinterpret,
    Rescale,
    Scalar,
    Step,
    Symbols,
)

_PROMOTIONS = {
    "int": ("long", "float", "double"),
    "long": ("float", "double"),
    "float": ("double",),
    "string": ("bytes",),
    "bytes": ("string",),
}
# How well two types match, best first.
_SAME, _ALIAS, _SHORT_NAME, _PROMOTED = range(4)


def resolve(writer: Type, reader: Type) -> Step:
    """The plan for reading. Recursive types give a graph with cycles."""
    return Resolver().plan(writer, reader)


def _rank(writer: Type, reader: Type) -> int | None:
    if writer.kind != reader.kind:
        return _PROMOTED if reader.kind in _PROMOTIONS.get(writer.kind, ()) else None
    if not (isinstance(writer, Named) and isinstance(reader, Named)):
        return _SAME
    if writer.full_name == reader.full_name:
        return _SAME
    if any(qualify(alias, reader.namespace) == writer.full_name for alias in reader.aliases):
        return _ALIAS
    return _SHORT_NAME if writer.name in (reader.name, *reader.aliases) else None


def _best_branch(writer: Type, union: Union) -> int | None:
    if writer in union.branches:
        return union.branches.index(writer)
    ranked = [
        (_sizes_differ(writer, branch), rank, rank == _SAME and _unlike(writer, branch), index)
        for index, branch in enumerate(union.branches)
        if (rank := _rank(writer, branch)) is not None
    ]
    return min(ranked)[-1] if ranked else None


def _unlike(writer: Type, reader: Type) -> int:
    """Orders branches of one kind, which a union may hold if they differ within."""
    if str(writer) == str(reader):
        return 0
    if isinstance(writer, Collection) and isinstance(reader, Collection):
        if isinstance(writer.element, Union) or isinstance(reader.element, Union):
            return 1
        if _rank(writer.element, reader.element) is None:
            return 2
        return _unlike(writer.element, reader.element)
    return 1


def _sizes_differ(writer: Type, reader: Type) -> bool:
    return isinstance(writer, Fixed) and isinstance(reader, Fixed) and writer.size != reader.size


class Resolver:
    """Makes plans that share their steps."""

    def __init__(self) -> None:
        self._steps: dict[tuple[Type, Type], Step] = {}
        self._unfilled: list[Fields] = []

    def plan(self, writer: Type, reader: Type) -> Step:
        root = self._step(writer, reader)
        while self._unfilled:  # Not recursion: references can chain records without bound.
            self._fill(self._unfilled.pop())
        return root

    def _step(self, writer: Type, reader: Type) -> Step:
        step = self._steps.get((writer, reader))
        if step is None:
            step = self._steps[writer, reader] = self._build(writer, reader)
        return step

    def _build(self, writer: Type, reader: Type) -> Step:
        if isinstance(writer, Union):
            branches = Branches(writer, reader)
            if writer is reader:  # No search: a huge union in a header stays cheap.
                branches.branches = [
                    self._into(branch, writer, index)
                    for index, branch in enumerate(writer.branches)
                ]
            else:
                branches.branches = [self._step(branch, reader) for branch in writer.branches]
            return branches
        if isinstance(reader, Union):
            index = _best_branch(writer, reader)
            if index is None:
                cause = f"the writer's {writer} matches no branch of the reader's {reader}"
                return Mismatch(writer, reader, cause, f"add {writer} to the union")
            return self._into(writer, reader, index)
        if writer is not reader and (mismatch := _mismatch(writer, reader)):
            return mismatch
        if isinstance(writer, Record) and isinstance(reader, Record):
            self._unfilled.append(fields := Fields(writer, reader))
            return fields
        if isinstance(writer, Collection) and isinstance(reader, Collection):
            elements = Elements(writer, reader)
            elements.element = self._step(writer.element, reader.element)
            return elements
        if isinstance(writer, Enum) and isinstance(reader, Enum):
            return _symbols(writer, reader)
        return _scalar(writer, reader)

    def _into(self, writer: Type, reader: Union, index: int) -> IntoBranch:
        into = IntoBranch(writer, reader)
        into.index, into.step = index, self._step(writer, reader.branches[index])
        return into

    def _fill(self, fields: Fields) -> None:
        writer, reader = fields.writer, fields.reader
        if writer is reader:
            fields.members = [Member(f, f, self._step(f.type, f.type)) for f in writer.fields]
            return
        targets = _targets(writer, reader)
        fields.members = []
        for source in writer.fields:
            target = targets.get(source.name)
            step = self._step(source.type, (target or source).type)
            fields.members.append(Member(source, target, step))
        filled = {target.name for target in targets.values()}
        for field in reader.fields:
            if field.name in filled:
                continue
            if field.default is NO_DEFAULT:
                cause = (
                    f"No default value for field {field.name} in {reader.full_name}: "
                    "the writer schema lacks it"
                )
                fix = "add a default, or add an alias if the field was renamed"
                fields.members.append(Member(None, field, Mismatch(writer, reader, cause, fix)))
            else:
                fields.members.append(Member(None, field, self._step(field.type, field.type)))


def _targets(writer: Record, reader: Record) -> dict[str, Field]:
    """The reader's field for each writer's field name: by name first, then by alias."""
    written = {field.name for field in writer.fields}
    targets = {field.name: field for field in reader.fields if field.name in written}
    for field in reader.fields:
        if field.name not in written:
            for alias in field.aliases:
                if alias in written and alias not in targets:
                    targets[alias] = field
                    break
    return targets


def _mismatch(writer: Type, reader: Type) -> Mismatch | None:
    if _rank(writer, reader) is None:
        if writer.kind == reader.kind:
            cause = f"the writer's {writer.kind} {writer} is named {reader} in the reader schema"
            return Mismatch(writer, reader, cause, f"add an alias {writer.label} to {reader.label}")
        cause = f"the writer's {writer} cannot be read as {reader}"
        return Mismatch(writer, reader, cause, f"keep the type, or use a union that holds {writer}")
    if _sizes_differ(writer, reader):
        cause = f"the writer's fixed {writer} has another size in the reader schema"
        return Mismatch(writer, reader, cause, "keep the size, and add a new field for the new one")
    return None


def _symbols(writer: Enum, reader: Enum) -> Symbols:
    step, known = Symbols(writer, reader), set(reader.symbols)
    step.outcomes = []
    for symbol in writer.symbols:
        if symbol in known:
            step.outcomes.append(symbol)
        elif reader.default is not None:
            step.outcomes.append(reader.default)
        else:
            cause = (
                f"{symbol} not found in reader symbol list {reader.full_name}, "
                f"known symbols: {list(reader.symbols)}"
            )
            fix = "keep the symbol, or add a default to the enum"
            step.outcomes.append(Mismatch(writer, reader, cause, fix))
    return step


def _scalar(writer: Type, reader: Type) -> Scalar:
    old, new = writer.logical, reader.logical
    if old and new and old.family != new.family:
        return Reinterpret(writer, reader)
    if old and new and old.scale != new.scale:
        rescale = Rescale(writer, reader)
        rescale.shift = new.scale - old.scale
        return rescale
    if old and new and old.precision > new.precision:
        return Narrow(writer, reader)
    return Scalar(writer, reader)
