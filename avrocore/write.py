"""Writing container files and messages."""

from avrocore._compile.hooks import LOGICAL_WRITERS
from avrocore._container import codecs as _write  # Where fastavro keeps BLOCK_WRITERS.
from avrocore._container.codecs import BLOCK_WRITERS
from avrocore._container.writer import Writer, writer
from avrocore._datum import schemaless_writer
from avrocore.json_write import json_writer

__all__ = [
    "BLOCK_WRITERS",
    "LOGICAL_WRITERS",
    "Writer",
    "_write",
    "json_writer",
    "schemaless_writer",
    "writer",
]
