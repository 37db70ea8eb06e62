"""What a file holds, with each union's branch, in a form that compares exactly."""

import io

from support.kit import exactly

import avrocore
from avrocore._compile.cache import compile_schema
from avrocore._compile.logical_ops import read_logical
from avrocore._compile.options import ReadOptions
from avrocore._compile.readers import Readers
from avrocore._engine.program import Binding
from avrocore._engine.rows import operations
from avrocore._engine.rows.block_reading import Records
from avrocore._model.logical import DECIMAL
from avrocore._plan.steps import IntoBranch


class _Indexed(Readers):
    def build(self, step):
        op = super().build(step)
        return operations.labelled(op, step.index) if isinstance(step, IntoBranch) else op

    def scalar(self, step):
        """One decimal has several encodings."""
        logical = step.writer.logical
        return (
            read_logical(step.writer)
            if logical and logical.family is DECIMAL
            else super().scalar(step)
        )


def stored(data):
    file = avrocore.block_reader(io.BytesIO(data))
    root = compile_schema(file.writer_schema).root
    binding = Binding(lambda: _Indexed(ReadOptions(logical_types=False)).program(root, None))
    blocks = [block._as_read() for block in file]
    return exactly(list(Records(binding, blocks)))
