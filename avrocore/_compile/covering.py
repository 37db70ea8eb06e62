"""The one schema to read data of several versions with."""

from collections.abc import Iterable, Sequence

from avrocore._compile.cache import CompiledSchema
from avrocore._plan.identity import first_loss
from avrocore.errors import SchemaResolutionError, UsageError


def covering_schema(
    writers: Iterable[CompiledSchema], columns: Sequence[str] | None
) -> CompiledSchema:
    """The last of the writers' schemas that takes the data of all of them without loss."""
    distinct = list(dict.fromkeys(writers))
    if not distinct:
        raise UsageError("with no data to take a schema from, pass a reader schema")
    first = None
    for reader in reversed(distinct):
        others = (writer for writer in distinct if writer is not reader)
        losses = (first_loss(writer.root, reader.root, columns) for writer in others)
        if (loss := next(filter(None, losses), None)) is None:
            return reader
        first = first or loss
    raise SchemaResolutionError(
        f"none of the {len(distinct)} writer schemas holds all the data (with the last, {first}); "
        "pass a reader schema"
    )
