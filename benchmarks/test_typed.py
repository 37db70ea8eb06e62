"""Decoding into generated, slotted dataclasses, beside decoding into dicts."""

from collections import deque

import pytest
from support.modules import class_named, import_source

import avrocore
from avrocore.records import generate_module


@pytest.mark.parametrize("library", ["dataclasses", "dicts"])
def test_typed(measure, workload, library, tmp_path):
    name, shape, records = workload
    module = import_source(generate_module(shape.schema), tmp_path / "generated.py")
    cls = class_named(module, avrocore.parse_schema(shape.schema)["name"])
    encode = avrocore.Encoder(shape.schema).encode
    decode = avrocore.Decoder(shape.schema, type=cls if library == "dataclasses" else None).decode
    messages = list(map(encode, records))
    assert list(map(encode, map(decode, messages))) == messages
    measure(
        "typed", "decode", name, library, "dicts", lambda: deque(map(decode, messages), maxlen=0)
    )
