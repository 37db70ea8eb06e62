"""What a schema repository must offer."""

from abc import ABC, abstractmethod
from typing import Any

from avrocore.errors import SchemaRepositoryError

__all__ = ["AbstractSchemaRepository", "SchemaRepositoryError"]


class AbstractSchemaRepository(ABC):
    """A source of schemas by name."""

    @abstractmethod
    def load(self, name: str) -> Any:
        """The schema's JSON form; raise `SchemaRepositoryError` if there is none."""
