"""Places that `load_schema` loads named types from."""

from avrocore.repository.base import AbstractSchemaRepository, SchemaRepositoryError
from avrocore.repository.flat_dict import FlatDictRepository

__all__ = ["AbstractSchemaRepository", "FlatDictRepository", "SchemaRepositoryError"]
