"""Validation: the encoder's own checks, reported for every bad value."""

from collections.abc import Callable, Iterable
from typing import Any

from avrocore._engine.program import Binding
from avrocore._engine.rows.encode import refusals_of
from avrocore._engine.rows.refusals import Refusal
from avrocore._model.names import qualify
from avrocore._model.render import Renderer
from avrocore._model.types import Union
from avrocore.errors import ValidationError, ValidationErrorData

_MOST_NOTES = 20


def validator_for(binding: Binding) -> Callable[[Any], None]:
    """The function that raises for a datum that a validating program does not take."""

    def validate(datum: Any) -> None:
        if refusals := refusals_of(binding, datum):
            raise validation_error(refusals, "")

    return validate


def validation_error(refusals: list[Refusal], root: str) -> ValidationError:
    error = ValidationError(*(entry for one in refusals for entry in _entries(one, root)))
    for refusal in refusals[:_MOST_NOTES]:
        error.add_note(str(refusal.error()))
    return error


def _entries(refusal: Refusal, field: str) -> Iterable[ValidationErrorData]:
    for step in reversed(refusal.steps):
        if isinstance(step, tuple):
            field = f"{qualify(step[0].full_name, field)}.{step[1]}"
    expected = refusal.type
    for type in (isinstance(expected, Union) and expected.branches) or [expected]:
        schema = Renderer(lambda named, type=type: named is not type).render(type)  # type: ignore[misc]
        yield ValidationErrorData(refusal.value, schema, field)
