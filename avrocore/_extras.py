"""Imports a package that only an extra installs."""

from importlib import import_module
from typing import Any

from avrocore.errors import MissingExtraError


def require(module: str, extra: str) -> Any:
    """The module, or an error that says how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'{module} is not installed: pip install "avrocore[{extra}]"'
        ) from error
