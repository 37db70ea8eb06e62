"""Checking values against a schema without writing them."""

from avrocore._datum import validate, validate_many
from avrocore.errors import ValidationError, ValidationErrorData

__all__ = ["ValidationError", "ValidationErrorData", "validate", "validate_many"]
