from collections.abc import Iterable
from types import GenericAlias
from typing import IO, Any, Generic, Self, final

from avrocore._compile.cache import CompiledSchema
from avrocore._compile.options import Annotation, LogicalTypes, OutOfRange, Read
from avrocore.limits import Limits
from avrocore.types import Schema

def schemaless_reader(
    fo: IO[bytes],
    writer_schema: Schema,
    reader_schema: Schema | None = None,
    return_record_name: bool = False,
    return_record_name_override: bool = False,
    handle_unicode_errors: str = "strict",
    return_named_type: bool = False,
    return_named_type_override: bool = False,
    *,
    logical_types: LogicalTypes = True,
    limits: Limits | None = None,
    type: Annotation[Read] = ...,
    out_of_range: OutOfRange = "error",
) -> Read: ...
def schemaless_writer(
    fo: IO[bytes],
    schema: Schema,
    record: Any,
    strict: bool = False,
    strict_allow_default: bool = False,
    disable_tuple_notation: bool = False,
    *,
    ignore_extra: bool = False,
    limits: Limits | None = None,
) -> None: ...
def validate(
    datum: Any,
    schema: Schema,
    field: str = "",
    raise_errors: bool = True,
    strict: bool = False,
    disable_tuple_notation: bool = False,
    *,
    ignore_extra: bool = False,
    limits: Limits | None = None,
) -> bool: ...
def validate_many(
    records: Iterable[Any],
    schema: Schema,
    raise_errors: bool = True,
    strict: bool = False,
    disable_tuple_notation: bool = False,
    *,
    ignore_extra: bool = False,
    limits: Limits | None = None,
) -> bool: ...

@final
class Encoder:
    def __new__(
        cls,
        schema: Schema | CompiledSchema,
        *,
        strict: bool = False,
        strict_allow_default: bool = False,
        disable_tuple_notation: bool = False,
        ignore_extra: bool = False,
        limits: Limits | None = None,
        _stored_as: CompiledSchema | None = None,
    ) -> Self: ...
    def encode(self, value: Any, /) -> bytes: ...
    def encode_after(self, prefix: bytes, value: Any, /) -> bytes: ...

@final
class Decoder(Generic[Read]):
    def __new__(
        cls,
        writer_schema: Schema | CompiledSchema,
        reader_schema: Schema | CompiledSchema | None = None,
        *,
        return_record_name: bool = False,
        return_record_name_override: bool = False,
        handle_unicode_errors: str = "strict",
        return_named_type: bool = False,
        return_named_type_override: bool = False,
        logical_types: LogicalTypes = True,
        limits: Limits | None = None,
        type: Annotation[Read] = ...,
        out_of_range: OutOfRange = "error",
    ) -> Self: ...
    @classmethod
    def __class_getitem__(cls, item: Any, /) -> GenericAlias: ...
    def decode(self, buffer: bytes | bytearray | memoryview, /) -> Read: ...
    def decode_from(
        self, buffer: bytes | bytearray | memoryview, start: int, stored_size: int = -1, /
    ) -> Read: ...
