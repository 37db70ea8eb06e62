"""JSON lines, as documents."""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from reprlib import repr as brief
from typing import Any

from avrocore._model.types import Json
from avrocore.errors import DecodeError


def finite_float(text: str) -> float:
    number = float(text)
    if math.isinf(number):
        raise DecodeError(f"{brief(text)} is beyond the range of a double")
    return number


def unique_keys(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    entries = dict(pairs)
    if len(entries) < len(pairs):
        keys = [key for key, _ in pairs]
        twice = next(
            key for key, first in zip(keys, [*entries, None], strict=False) if key != first
        )
        raise DecodeError(f"the key {brief(twice)} comes twice in one object")
    return entries


def documents(
    lines: Iterable[str | bytes],
    parse_float: Callable[[str], Any] = finite_float,
    make_object: Callable[[list[tuple[str, Json]]], Any] | None = None,
) -> Iterator[tuple[int, Json, int]]:
    """The JSON document on each line that is not blank, between the line's number and its size."""
    decoder = json.JSONDecoder(parse_float=parse_float, object_pairs_hook=make_object)
    for number, line in enumerate(lines, 1):
        try:
            text = line if isinstance(line, str) else line.decode()
            if text := text.removeprefix("\ufeff").strip():
                document, end = decoder.raw_decode(text)
                if end < len(text):
                    raise json.JSONDecodeError("Extra data", text, end)
                yield number, document, end
        except (ValueError, RecursionError) as problem:
            error = problem if isinstance(problem, DecodeError) else _no_document(problem)
            error.source = f"line {number}"
            raise error from None


def _no_document(problem: Exception) -> DecodeError:
    if isinstance(problem, json.JSONDecodeError):
        cause = f"{problem.msg} at column {problem.colno}"
    else:
        cause = "it is not UTF-8" if isinstance(problem, UnicodeError) else str(problem)
    return DecodeError(f"expected one JSON document on each line: {cause}")
