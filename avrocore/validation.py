"""Checking values against a schema without writing them."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from avrocore._compile.cache import compile_schema
from avrocore._compile.options import WriteOptions
from avrocore._compile.validator import validation_error
from avrocore._engine.program import Binding
from avrocore._engine.rows.encode import refusals_of
from avrocore.errors import LimitError, ValidationError, ValidationErrorData
from avrocore.limits import DEFAULT_LIMITS, Limits
from avrocore.types import Schema

__all__ = ["ValidationError", "ValidationErrorData", "validate", "validate_many"]


def validate(
    datum: Any,
    schema: Schema,
    field: str = "",
    raise_errors: bool = True,
    strict: bool = False,
    disable_tuple_notation: bool = False,
    *,
    limits: Limits | None = None,
) -> bool:
    """Whether the datum is a value of the schema as it stands: `3.0` is no `long` here.

    Args:
        field: A prefix for the field names in errors.
        raise_errors: Raise a `ValidationError` that lists every bad value, in place of False.
        strict: Refuse an absent field that has no default, even if it could be null.
        disable_tuple_notation: In a union, take a tuple as an array.
    """
    binding = _binding(schema, strict, disable_tuple_notation, limits)
    return _check((datum,), binding, field, raise_errors)


def validate_many(
    records: Iterable[Any],
    schema: Schema,
    raise_errors: bool = True,
    strict: bool = False,
    disable_tuple_notation: bool = False,
    *,
    limits: Limits | None = None,
) -> bool:
    """As `validate`, for every record."""
    return _check(
        records, _binding(schema, strict, disable_tuple_notation, limits), "", raise_errors
    )


def _binding(schema: Schema, strict: bool, no_tuples: bool, limits: Limits | None) -> Binding:
    options = _options(strict, no_tuples, limits)
    return compile_schema(schema, limits).writing(options)


@lru_cache(16)  # Making the options would cost as much as checking a small datum.
def _options(strict: bool, no_tuples: bool, limits: Limits | None) -> WriteOptions:
    return WriteOptions(
        strict=strict,
        disable_tuple_notation=no_tuples,
        limits=limits or DEFAULT_LIMITS,
        validating=True,
    )


def _check(records: Iterable[Any], binding: Binding, field: str, raise_errors: bool) -> bool:
    refusals = []
    try:
        for record in records:
            refusals += refusals_of(binding, record)
            if refusals and not raise_errors:
                return False
    except LimitError:
        if raise_errors:
            raise
        return False
    if refusals:
        raise validation_error(refusals, field)
    return True
