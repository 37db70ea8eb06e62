"""Writing Avro's JSON encoding."""

import json
from collections.abc import Iterable, Mapping
from typing import IO, Any

from avrocore._compile.cache import compile_schema
from avrocore._compile.options import WriteOptions
from avrocore._compile.validator import validator_for
from avrocore._json.avro_writing import json_form_of
from avrocore.errors import AvroError, UsageError
from avrocore.io.json_encoder import AvroJSONEncoder
from avrocore.limits import DEFAULT_LIMITS, Limits
from avrocore.types import Schema


def json_writer(
    fo: IO[str],
    schema: Schema,
    records: Iterable[Any],
    *,
    write_union_type: bool = True,
    validator: object = False,
    encoder: type[AvroJSONEncoder] = AvroJSONEncoder,
    strict: bool = False,
    strict_allow_default: bool = False,
    disable_tuple_notation: bool = False,
    ignore_extra: bool = False,
    limits: Limits | None = None,
) -> None:
    """Write one JSON document per record to a text stream, with no newline after the last.

    The arguments not listed here are those of `writer`.

    Args:
        write_union_type: Wrap a union's value as `{"branch": value}`, as the specification asks.
        encoder: A subclass of `AvroJSONEncoder` that changes how scalars are written.
    """
    if isinstance(records, Mapping):
        raise UsageError('"records" argument should be an iterable, not dict')
    compiled = compile_schema(schema, limits)
    options = WriteOptions(
        strict=strict,
        strict_allow_default=strict_allow_default,
        disable_tuple_notation=disable_tuple_notation,
        ignore_extra=ignore_extra,
        limits=limits or DEFAULT_LIMITS,
        unrounded_floats=True,
    )
    validate = None
    if validator:
        validate = validator_for(compiled.writing(options._replace(validating=True)))
    hook = None
    if encoder is not AvroJSONEncoder:
        hook = encoder(fo, write_union_type=write_union_type).spell_scalar
    form_of = json_form_of(compiled, options, write_union_type, hook)
    for index, record in enumerate(records):
        if validate:
            validate(record)
        try:
            text = json.dumps(form_of(record))
        except AvroError as error:
            error.record = index + 1
            raise
        fo.write(f"\n{text}" if index else text)
    if hasattr(fo, "flush"):
        fo.flush()
