"""Inputs that invite a quadratic or exponential cost, each at one and at ten times its size."""

import enum
import gc
import io
import json
import os
import time
import typing
from dataclasses import make_dataclass
from itertools import count

import pyarrow as pa
import pytest
from support.kit import lookalikes

import avrocore
from avrocore import arrow
from avrocore.cli.main import main

NUMBERS = count()  # For names that no cache has seen.
POOLS = []  # A pool must outlive its buffers.


def record(name, **fields):
    fields = [{"name": key, "type": type} for key, type in fields.items()]
    return {"type": "record", "name": name, "fields": fields}


def nested(depth):
    schema, value = lookalikes(depth)
    return record(f"R{next(NUMBERS)}", c=schema), value


def default(size, _):
    schema, value = nested(3 * size)
    schema["fields"][0]["default"] = value
    return lambda: avrocore.Encoder(schema).encode({})


def command(size, folder):
    schema, value = nested(3 * size)
    (folder / "a.avsc").write_text(json.dumps(schema))
    (folder / "a.json").write_text(f"{json.dumps({'c': value})}\n" * 200)
    paths = [str(folder / name) for name in ("a.avsc", "a.json", "a.avro")]
    return lambda: main(["avrocore", "write", "--force", "--schema", *paths])


def struct_column(size, _):
    schema, value = nested(3 * size)
    table = pa.table({"c": [value] * 200})
    return lambda: arrow.write_table(table, io.BytesIO(), schema=schema, threads=1)


def resolution(size, _):
    spaces = f"old{next(NUMBERS)}", "new"
    old, new = ([record(f"{one}.B{n}", x="long") for n in range(300 * size)] for one in spaces)
    return lambda: avrocore.Decoder(old, new).decode(b"\0\0")


def typed_enum(size, _):
    symbols = [f"S{n}" for n in range(1000 * size)]
    schema = record(f"R{next(NUMBERS)}", e={"type": "enum", "name": "E", "symbols": symbols})
    cls = make_dataclass("R", [("e", enum.Enum("E", {symbol: symbol for symbol in symbols}))])
    return lambda: avrocore.Decoder(schema, type=cls).decode(b"\0")


def typed_union(size, _):
    classes = [make_dataclass(f"B{n}", [("x", int)]) for n in range(100 * size)]
    schema = [record(f"s{next(NUMBERS)}.{cls.__name__}", x="long") for cls in classes]
    wanted = typing.Union[tuple(classes)]  # noqa: UP007

    def run():
        encoder, decoder = avrocore.Encoder(schema), avrocore.Decoder(schema, type=wanted)
        return [decoder.decode(encoder.encode(cls(1))) for cls in classes]

    return run


def writing(column):
    table = pa.table({"x": column})
    return lambda: arrow.write_table(table, os.devnull, threads=1)


def dictionary(size, _):
    words = pa.array([f"{n:1000}" for n in range(100 * size)])
    return writing(pa.DictionaryArray.from_arrays(list(range(len(words))) * 500, words))


def runs(size, _):
    words = pa.array([f"{n:1000}" for n in range(100 * size)])
    ends = range(500, 500 * len(words) + 1, 500)
    return writing(pa.RunEndEncodedArray.from_arrays(list(ends), words))


CASES = {
    "nested unions in a default, 3 levels": default,
    "nested unions in `avrocore write`, 3 levels": command,
    "nested unions in `write_table`, 3 levels": struct_column,
    "resolving a union of 300 records": resolution,
    "an `Enum` class of 1,000 symbols": typed_enum,
    "a union of 100 classes": typed_union,
    "writing a dictionary column, 50 MB expanded": dictionary,
    "writing a run-end column, 50 MB expanded": runs,
}


def cost(run):
    """The seconds, and the most bytes that Arrow held meanwhile."""
    usual = pa.default_memory_pool()
    POOLS.append(pa.proxy_memory_pool(usual))
    pa.set_memory_pool(POOLS[-1])
    gc.collect()
    gc.freeze()  # As in `measure`.
    try:
        start = time.perf_counter()
        run()
        return time.perf_counter() - start, POOLS[-1].max_memory()
    finally:
        gc.unfreeze()
        pa.set_memory_pool(usual)


@pytest.mark.parametrize("job", CASES)
def test_ten_times_the_input(measure, tmp_path, job):
    (short, small), (long, large) = (
        min(cost(CASES[job](size, tmp_path)) for _ in range(5)) for size in (1, 10)
    )
    memory = f"{small / 2**20:.1f} and {large / 2**20:.1f} MiB" if large > 2**20 else ""
    facts = {"time": f"{long / short:.1f}×", "memory": memory}
    measure("growth", job, "", "avrocore", None, CASES[job](1, tmp_path), 1, facts=facts)
