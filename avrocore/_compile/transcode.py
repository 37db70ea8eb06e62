"""Reads data of one schema as values that write back, unchanged in meaning, under another."""

from avrocore._compile.cache import CompiledSchema
from avrocore._compile.options import ReadOptions, WriteOptions
from avrocore._compile.readers import Readers, mismatch_op
from avrocore._engine.program import Binding, Code, Op
from avrocore._plan.steps import IntoBranch, Reinterpret, Step
from avrocore.limits import Limits


class _Transcoders(Readers):
    """Gives underlying values, each union's with its branch, so that nothing is guessed again."""

    def build(self, step: Step) -> Op:
        if isinstance(step, IntoBranch):
            return Op(Code.LABEL, step.writer, data=step.step.reader).add(self.op(step.step))
        if isinstance(step, Reinterpret):
            return mismatch_op(step.writer, f"a {step.writer} cannot become a {step.reader}")
        return super().build(step)


def transcoding(
    source: CompiledSchema, target: CompiledSchema, limits: Limits
) -> tuple[Binding, Binding]:
    """The program that reads the source's data, and the one that writes what that gives."""
    options, writer, reader = (
        ReadOptions(logical_types=False, limits=limits),
        source.root,
        target.root,
    )
    reading = Binding(lambda: _Transcoders(options).program(writer, reader))
    return reading, target.writing(WriteOptions(limits=limits, underlying=True))
