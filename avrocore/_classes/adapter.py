"""What avrocore must know of a class whose instances are records. Each kind fills this in once."""

import enum
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from avrocore.errors import UnusableClassError

NAME_KEY = "avro_name"  # In the metadata of a field of a dataclass or of attrs.
NO_VALUE: Any = object()


class Conversion(enum.Enum):
    """What a constructor makes of a value that is not of the annotated class."""

    NONE = enum.auto()
    PARSED = enum.auto()  # It builds that class from text or a number, or refuses.
    CUSTOM = enum.auto()  # The user's own function sees the value first.


class Attribute(NamedTuple):
    """One field of a class.

    Attributes:
        name: Its name in Python.
        avro_name: Its name in a schema.
        keyword: The name by which the constructor takes it; None if that does not.
        other_names: What a schema may call it too, since an alias may be meant for JSON alone.
        is_required: Whether an instance cannot be made without it.
        is_written: False if instances do not keep it, or if it must not leave the process.
        getter: Gives what to write for an instance, if that is not the attribute as it is.
        builds: Whether the constructor would rather get a class in it as a dict, and make it.
        is_serialized: Whether a function of the user's says what to write for it.
    """

    name: str
    avro_name: str
    keyword: str | None
    default: Any = NO_VALUE
    factory: Callable[..., Any] | None = None
    other_names: tuple[str, ...] = ()
    is_required: bool = True
    is_written: bool = True
    conversion: Conversion = Conversion.NONE
    getter: Callable[[Any], Any] | None = None
    builds: Callable[["Adapter"], bool] | None = None
    is_serialized: bool = False

    def value_in(self, instance: Any) -> Any:
        return self.getter(instance) if self.getter else getattr(instance, self.name)


class Dumped(dict[str, Any]):
    """What serializers made of an instance. A subclass for each class says which that was."""

    source: type


@lru_cache(1024)
def dumped_class(source: type) -> type[Dumped]:
    return type(source.__name__, (Dumped,), {"source": source})


class Assigned(NamedTuple):
    """The constructor would only set the attributes, and then call `post_init`."""

    post_init: Callable[[Any], object] | None


class Tupled(NamedTuple):
    """The constructor would only make a tuple of the attributes."""


class Called(NamedTuple):
    """The class is called. It takes these keywords by position too, in this order."""

    positional: tuple[str, ...] = ()


class FromDict(NamedTuple):
    """`make` gets a dict by keywords. Without it, that dict is the instance."""

    make: Callable[[dict[str, Any]], Any] | None


Making = Assigned | Tupled | Called | FromDict


class Adapter(ABC):
    """Describes one class. Threads may share it.

    Attributes:
        is_in_dict: An instance keeps its attributes in `__dict__`, and is slow to ask for them.
        sees_other_fields: The constructor wants the fields of the data that the class lacks.
        lacks_keys: An instance simply lacks an attribute that is not required.
        may_fill_fields: The constructor may supply even a required attribute.
    """

    is_in_dict = sees_other_fields = lacks_keys = may_fill_fields = False

    def __init__(self, cls: Any) -> None:
        self.cls = cls

    @abstractmethod
    def own_attributes(self) -> Iterable[Attribute]:
        """In the order of their definition. It must not evaluate any annotation."""

    @abstractmethod
    def making(self) -> Making:
        """The fastest way to get what the constructor would give."""

    def annotations(self, arguments: tuple[Any, ...]) -> dict[str, Any]:
        """By the attributes' names. `arguments` are those of a generic class."""
        from avrocore._classes.generics import annotations_of  # Writing does without it.

        return annotations_of(self.cls, arguments)

    def written_annotations(self, arguments: tuple[Any, ...]) -> dict[str, Any]:
        """Those of the values that are written, which a serializer may give another type."""
        return self.annotations(arguments)

    def dumper(self) -> Callable[[Any], Any] | None:
        """What gives all that is written of an instance, by names in Python, if serializers do."""
        return None

    def computed(self) -> list[Attribute]:
        """Values beside the attributes that are written if the schema has a field for them."""
        return []

    def extra_values(self) -> Callable[[Any], dict[str, Any]] | None:
        """What gives the values that an instance holds beside its attributes, if it may."""
        return None

    @cached_property
    def attributes(self) -> list[Attribute]:
        attributes = list(self.own_attributes())
        if len({one.avro_name for one in attributes}) < len(attributes):
            raise UnusableClassError(f"two fields of {self.cls.__name__} have the same Avro name")
        return attributes


def by_field_name(attributes: list[Attribute], names: Collection[str]) -> dict[str, Attribute]:
    """The attribute for each of a record's field names that has one. Its own name comes first."""
    found = {one.avro_name: one for one in attributes if one.avro_name in names}
    for one in attributes:
        free = (name for name in one.other_names if name in names and name not in found)
        if one.avro_name not in names and (name := next(free, None)) is not None:
            found[name] = one
    return found


def is_made_by_init(cls: Any) -> bool:
    """Whether calling the class runs nothing but its `__init__`."""
    return type(cls).__call__ is type.__call__ and cls.__new__ is object.__new__


def hook_called_by_init(cls: Any, name: str) -> Callable[[Any], object] | None:
    """A generated `__init__` knows nothing of a hook that only a subclass adds."""
    return getattr(cls, name) if name in cls.__init__.__code__.co_names else None
