"""Whether resolving one schema to another changes its bytes, or loses any of its data."""

from collections.abc import Collection

from avrocore._model.types import Type
from avrocore._plan.resolution import resolve
from avrocore._plan.steps import (
    Branches,
    Elements,
    Fields,
    IntoBranch,
    Mismatch,
    Narrow,
    Reinterpret,
    Rescale,
    Scalar,
    Step,
    Symbols,
)
from avrocore._plan.walk import walk

_LOSSY_PROMOTIONS = {("int", "float"), ("long", "float"), ("long", "double"), ("bytes", "string")}


def same_bytes(writer: Type, reader: Type) -> bool:
    """Whether every datum of the writer is, byte for byte, the same datum of the reader."""
    root = resolve(writer, reader)
    return not isinstance(root, IntoBranch) and all(_keeps_bytes(step) for _, step, _ in walk(root))


def _keeps_bytes(step: Step) -> bool:
    """A value that newly enters a union gains an index, which its parent checks for."""
    if isinstance(step, Fields):
        pairs = list(zip(step.writer.fields, step.reader.fields, strict=False))
        return pairs == [
            m[:2] if not isinstance(m.step, IntoBranch) else None for m in step.members
        ]
    if isinstance(step, Elements):
        return not isinstance(step.element, IntoBranch)
    if isinstance(step, Branches):
        indexes = [one.index if isinstance(one, IntoBranch) else None for one in step.branches]
        return indexes == list(range(len(indexes)))
    if isinstance(step, Symbols):
        return step.writer.symbols == step.reader.symbols[: len(step.outcomes)]
    if isinstance(step, Scalar):
        return (step.writer.kind, step.writer.logical) == (step.reader.kind, step.reader.logical)
    return not isinstance(step, Mismatch)


def first_loss(writer: Type, reader: Type, fields: Collection[str] | None = None) -> str | None:
    """What the reader would drop, round or fail on, in the given top-level fields or in all."""
    root = resolve(writer, reader)
    if fields is not None and isinstance(root, Fields):
        root, members = Fields(root.writer, root.reader), root.members
        root.members = [member for member in members if member.name in fields]
    for path, step, member in walk(root):
        if isinstance(step, Mismatch):
            return step.cause
        if member and member.reader is None:
            return f"{path} would be dropped"
        if isinstance(step, Symbols) and list(step.writer.symbols) != step.outcomes:
            return f"{path} would lose symbols"
        if isinstance(step, Scalar) and not _keeps_values(step):
            return f"{path} would change from {step.writer} to {step.reader}"
    return None


def _keeps_values(step: Scalar) -> bool:
    old, new = step.writer, step.reader
    if (old.kind, new.kind) in _LOSSY_PROMOTIONS or (old.logical is None) != (new.logical is None):
        return False
    if isinstance(step, Rescale):
        assert old.logical and new.logical
        gained = new.logical.precision - old.logical.precision
        return step.shift > 0 and (new.logical.family != "decimal" or gained >= step.shift)
    return not isinstance(step, Narrow | Reinterpret)
