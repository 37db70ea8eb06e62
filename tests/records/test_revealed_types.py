"""What type checkers see."""

import re
from pathlib import Path

from mypy import api

import avrocore

PROGRAM = """
import io
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, assert_type

import avrocore
from avrocore.kafka import AsyncDeserializer, Deserializer, Serializer
from avrocore.messages import SingleObjectDecoder, SingleObjectEncoder

T = TypeVar("T")

@dataclass
class Order:
    id: int

@dataclass
class Envelope(Generic[T]):
    after: T

file = io.BytesIO()
assert_type(avrocore.Decoder("null", type=Order).decode(b""), Order)
assert_type(avrocore.Decoder("null", type=Envelope[Order]).decode(b"").after, Order)
assert_type(avrocore.Decoder("null", type=Order | None).decode(b""), Order | None)
assert_type(avrocore.Decoder("null").decode(b""), Any)
assert_type(avrocore.schemaless_reader(file, "null", type=list[Order]), list[Order])
assert_type(avrocore.schemaless_reader(file, "null"), Any)
assert_type(next(avrocore.reader(file, type=Order)), Order)
assert_type(list(avrocore.reader(file)), list[Any])
assert_type(list(avrocore.read_split(file, 0, 1, type=Order)), list[Order])
assert_type(list(next(avrocore.block_reader(file, type=Order))), list[Order])
with avrocore.reader(file, type=Order) as orders:
    assert_type(list(orders), list[Order])
assert_type(SingleObjectDecoder([], type=Order).decode(b""), Order)
assert_type(Deserializer(None, type=Order)(b""), Order)
bare: avrocore.Decoder = avrocore.Decoder("null")

def consume(message: bytes | None, cls: type[T], unknown: Any) -> None:
    assert_type(avrocore.Decoder("null", type=cls).decode(b""), T)
    assert_type(avrocore.Decoder("null", type=unknown).decode(b""), Any)
    assert_type(Deserializer(None, type=Order)(message), Order | None)

async def await_one() -> None:
    assert_type(await AsyncDeserializer(None, type=Order)(b""), Order)

avrocore.Decoder("null", typ=Order)
avrocore.read_split(file, 0, 1, typ=Order)
Deserializer(None, typ=Order)
SingleObjectDecoder([], typ=Order)
Serializer(None, "null", strikt=True)
SingleObjectEncoder("null", strikt=True)
"""


def test_readers_give_their_type_and_misspelt_options_are_caught(tmp_path, monkeypatch):
    if (home := Path(avrocore.__file__).parents[1]).name != "site-packages":  # mypy looks there.
        monkeypatch.setenv("MYPYPATH", str(home))
    options = ["--strict", "--config-file=", "--follow-imports=silent", f"--cache-dir={tmp_path}"]
    report = api.run([*options, "-c", PROGRAM])[0]
    errors = re.findall(r'error: (.*?) for "', report)
    misspelt = [f'Unexpected keyword argument "{name}"' for name in ["typ"] * 4 + ["strikt"] * 2]
    assert (errors, report.count("error:")) == (misspelt, 6), report


def test_the_generic_classes_take_an_argument_when_the_program_runs():
    assert avrocore.Decoder[int]("long").decode(b"\x02") == 1
    assert avrocore.reader[int].__origin__ is avrocore.reader
