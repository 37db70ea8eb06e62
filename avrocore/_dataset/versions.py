"""The one schema to read data of several versions with."""

from collections.abc import Iterable, Sequence

from avrocore._compile.cache import CompiledSchema
from avrocore._plan.changes import first_loss
from avrocore.errors import READER_SCHEMA, SchemaResolutionError, UsageError


def widest_schema(
    writers: Iterable[CompiledSchema], columns: Sequence[str] | None
) -> CompiledSchema:
    """The last of the writers' schemas that takes the data of all of them without loss."""
    distinct = list(dict.fromkeys(writers))
    if not distinct:
        raise UsageError("there is no data to take a schema from").advising(READER_SCHEMA)
    first = None
    for reader in reversed(distinct):
        others = (writer for writer in distinct if writer is not reader)
        losses = (first_loss(writer.root, reader.root, columns) for writer in others)
        if (loss := next(filter(None, losses), None)) is None:
            return reader
        first = first or loss
    cause = (
        f"none of the {len(distinct)} writer schemas holds all the data (with the last, {first})"
    )
    raise SchemaResolutionError(cause).advising(READER_SCHEMA)
