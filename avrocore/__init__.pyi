from avrocore import (
    const,
    errors,
    io,
    json_read,
    json_write,
    logical_readers,
    logical_writers,
    read,
    repository,
    schema,
    types,
    validation,
    write,
)
from avrocore._alias import install_as_fastavro
from avrocore._container.reader import read_split
from avrocore._container.recovery import recover
from avrocore._datum import Decoder, Encoder
from avrocore._version import __version__, __version_info__
from avrocore.duration import Duration
from avrocore.errors import (
    AvroError,
    CorruptFileError,
    DecodeError,
    EncodeError,
    LimitError,
    SchemaParseException,
    SchemaResolutionError,
)
from avrocore.limits import Limits
from avrocore.read import block_reader, is_avro, json_reader, reader, schemaless_reader
from avrocore.schema import parse_schema
from avrocore.validation import validate
from avrocore.write import Writer, json_writer, schemaless_writer, writer

__all__ = [
    "AvroError",
    "CorruptFileError",
    "DecodeError",
    "Decoder",
    "Duration",
    "EncodeError",
    "Encoder",
    "LimitError",
    "Limits",
    "SchemaParseException",
    "SchemaResolutionError",
    "Writer",
    "__version__",
    "__version_info__",
    "block_reader",
    "const",
    "errors",
    "install_as_fastavro",
    "io",
    "is_avro",
    "json_read",
    "json_reader",
    "json_write",
    "json_writer",
    "logical_readers",
    "logical_writers",
    "parse_schema",
    "read",
    "read_split",
    "reader",
    "recover",
    "repository",
    "schema",
    "schemaless_reader",
    "schemaless_writer",
    "types",
    "validate",
    "validation",
    "write",
    "writer",
]
