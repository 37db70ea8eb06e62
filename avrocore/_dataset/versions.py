"""The one schema to read data of several versions with."""

from collections.abc import Iterator, Mapping, Sequence

from avrocore._compile.cache import CompiledSchema, compile_schema
from avrocore._dataset.merging import Merger
from avrocore._model.render import render
from avrocore._model.types import Record
from avrocore._plan.changes import first_loss
from avrocore._plan.selection import selection_of
from avrocore.errors import READER_SCHEMA, SchemaResolutionError, UsageError
from avrocore.limits import DEFAULT_LIMITS, Limits


def field_names(schema: CompiledSchema) -> list[str]:
    """Data that is no record counts as one field."""
    root = schema.root
    return [field.name for field in root.fields] if isinstance(root, Record) else ["value"]


def widest_schema(
    writers: Mapping[CompiledSchema, str],
    columns: Sequence[str] | None = None,
    limits: Limits = DEFAULT_LIMITS,
    *,
    vendor: bool = False,
) -> CompiledSchema:
    """The last of the schemas that takes the data of all without loss, or else their merger.

    `writers` has the file or message that each schema comes from. `vendor` says whether the marks
    of Debezium and its kin count as logical types.
    """
    if not writers:
        raise UsageError("there is no data to take a schema from").advising(READER_SCHEMA)
    if len(writers) == 1:
        return next(iter(writers))
    are_records = all(isinstance(writer.root, Record) for writer in writers)
    names = {name for writer in writers for name in field_names(writer)}
    selection = selection_of(columns, names) if are_records else None

    def losses(reader: CompiledSchema) -> Iterator[str]:
        for writer, origin in writers.items():
            if loss := first_loss(writer.root, reader.root, selection, vendor=vendor):
                yield f"of {origin}, {loss}"

    for candidate in reversed(list(writers)):
        reader = _under_every_name(candidate, writers, limits) if are_records else candidate
        if not any(losses(reader)):
            return reader
    versions = {writer.root: origin for writer, origin in writers.items()}
    merged = compile_schema(Merger(vendor).merge(versions, selection), limits, any_default=True)
    if loss := next(losses(merged), None):
        cause = f"the {len(writers)} writer schemas cannot be merged: {loss}"
        raise SchemaResolutionError(cause).advising(READER_SCHEMA)
    return merged


def _under_every_name(
    schema: CompiledSchema, writers: Mapping[CompiledSchema, str], limits: Limits
) -> CompiledSchema:
    """Tools name the top record as they please."""
    root = schema.root
    assert isinstance(root, Record)
    names = {one.root.name for one in writers if isinstance(one.root, Record)}
    if not (others := names - {root.name, *root.aliases}):
        return schema
    renamed = render(root) | {"aliases": [*root.aliases, *sorted(others)]}
    return compile_schema(renamed, limits, any_default=True)
