"""Whether the bytes of one schema can be copied under another."""

from avrocore._model.types import Type
from avrocore._plan.resolution import resolve
from avrocore._plan.steps import Branches, Elements, Fields, IntoBranch, Scalar, Step, Symbols


def same_bytes(writer: Type, reader: Type) -> bool:
    """Whether every datum of the writer is, byte for byte, the same datum of the reader."""
    pending, seen = [resolve(writer, reader)], set()
    while pending:
        step = pending.pop()
        if step not in seen:
            seen.add(step)
            parts = _unchanged_parts(step)
            if parts is None:
                return False
            pending += parts
    return True


def _unchanged_parts(step: Step) -> list[Step] | None:
    if isinstance(step, Fields):
        same = [(member.writer, member.reader) for member in step.members] == list(
            zip(step.writer.fields, step.reader.fields, strict=False)
        )
        return [member.step for member in step.members] if same else None
    if isinstance(step, Branches):
        kept = [
            one.step
            for index, one in enumerate(step.branches)
            if isinstance(one, IntoBranch) and one.index == index
        ]
        return kept if len(kept) == len(step.branches) else None
    if isinstance(step, Elements):
        return [step.element]
    if isinstance(step, Symbols):
        return [] if step.writer.symbols == step.reader.symbols[: len(step.outcomes)] else None
    writer, reader = step.writer, step.reader
    same = type(step) is Scalar and (writer.kind, writer.logical) == (reader.kind, reader.logical)
    return [] if same else None
