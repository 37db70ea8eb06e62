"""The models of pydantic 2."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, get_args

import pydantic
from pydantic.fields import FieldInfo
from pydantic_core import PydanticUndefined

from avrocore._classes.adapter import NO_VALUE, Adapter, Attribute, Conversion, FromDict, Making
from avrocore.errors import UnusableClassError

_SEE_RAW_VALUES = (pydantic.BeforeValidator, pydantic.WrapValidator, pydantic.PlainValidator)


class Validated(Adapter):
    """What pydantic's models and its dataclasses share."""

    def __init__(self, cls: Any, config: pydantic.ConfigDict, rebuild: Callable[[], Any]) -> None:
        super().__init__(cls)
        if not cls.__pydantic_complete__:
            try:
                rebuild()
            except NameError as error:
                raise UnusableClassError(
                    f"the annotations of {cls.__name__} do not resolve: {error.name} is not defined"
                ) from None
        self.config = config
        self.decorators = cls.__pydantic_decorators__
        self.fields: dict[str, FieldInfo] = cls.__pydantic_fields__
        self.may_fill_fields = any(
            one.info.mode != "after" for one in self.decorators.model_validators.values()
        )

    def own_attributes(self) -> Iterator[Attribute]:
        for name, field in self.fields.items():
            keywords = self._keywords(name, field)
            is_custom = self.may_fill_fields or self._has_raw_validator(name, field)
            yield Attribute(
                name,
                avro_name=field.serialization_alias or keywords[0],
                keyword=keywords[0],
                default=NO_VALUE if field.default is PydanticUndefined else field.default,
                factory=field.default_factory,
                other_names=tuple(keywords),
                is_required=field.is_required(),
                is_written=not (field.exclude or field.init_var),
                conversion=Conversion.CUSTOM if is_custom else Conversion.PARSED,
            )

    def _keywords(self, name: str, field: FieldInfo) -> list[str]:
        """The names by which validation takes a field, the usual one first."""
        alias = field.validation_alias
        if alias is None or self.config.get("validate_by_alias") is False:
            return [name]
        choices = alias.choices if isinstance(alias, pydantic.AliasChoices) else [alias]
        keywords = [one for one in choices if isinstance(one, str)]
        if self.config.get("validate_by_name") or self.config.get("populate_by_name"):
            keywords.append(name)
        if not keywords:
            raise UnusableClassError(
                f"{self.cls.__name__}.{name} is known only by a path; set validate_by_name=True"
            )
        return keywords

    def _has_raw_validator(self, name: str, field: FieldInfo) -> bool:
        return _sees_raw_values(field) or any(
            one.info.mode != "after" and {name, "*"} & {*one.info.fields}
            for one in self.decorators.field_validators.values()
        )

    def annotations(self, arguments: tuple[Any, ...]) -> dict[str, Any]:
        return {name: Annotated[field.annotation, field] for name, field in self.fields.items()}

    def computed(self) -> list[Attribute]:
        computed = self.decorators.computed_fields
        return [Attribute(name, one.info.alias or name, None) for name, one in computed.items()]


def _sees_raw_values(part: Any) -> bool:
    if isinstance(part, FieldInfo):
        return any(map(_sees_raw_values, [part.annotation, *part.metadata]))
    if isinstance(part, _SEE_RAW_VALUES) or type(part) is pydantic.Json:
        return True
    # Of a `type` alias only the outer marks count, since it may hold itself.
    marks = getattr(getattr(part, "__value__", None), "__metadata__", ())
    return any(map(_sees_raw_values, [*get_args(part), *marks]))


class Model(Validated):
    is_in_dict = True

    def __init__(self, cls: Any) -> None:
        super().__init__(cls, cls.model_config, cls.model_rebuild)
        self._extra = self.config.get("extra")
        self.sees_other_fields = self._extra == "allow" or (
            self.may_fill_fields and self._extra != "forbid"
        )

    def making(self) -> Making:
        if self.cls.__pydantic_root_model__:
            return FromDict(lambda values: self.cls(**values))
        return FromDict(self.cls.__pydantic_validator__.validate_python)

    def extra_values(self) -> Callable[[Any], dict[str, Any]] | None:
        return (lambda model: model.model_extra or {}) if self._extra == "allow" else None


ADAPTER = Model
