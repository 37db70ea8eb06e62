"""No leaks, no races, and no crash when a hook or a mapping misbehaves."""

import gc
import io
import random
import sys
import tracemalloc
from collections import UserDict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise

import pytest
from support.generate import Generator
from support.kit import (
    ROW,
    ROWS,
    Trickle,
    array,
    dump,
    encode,
    load,
    logical,
    mapping,
    optional,
    record,
)

import avrocore
from avrocore.read import LOGICAL_READERS
from avrocore.write import LOGICAL_WRITERS

HOOKED = logical("bytes", "hooked")


def exercise(made, values, rng):
    """Good and bad calls down every path."""
    newer = made.changed(risk=0.1)
    encoder, decoder = avrocore.Encoder(made.schema), avrocore.Decoder(made.schema, newer)
    messages = [encoder.encode(value) for value in values]
    file = dump(made.schema, values)
    broken = [bytes(rng.choice([byte, byte, 0xFF]) for byte in one) for one in messages]
    strangers = [Generator(rng).value() for _ in range(3)]
    calls = [
        *(lambda v=value: encoder.encode(v) for value in values + strangers),
        *(lambda v=value: avrocore.validate(v, made.schema) for value in strangers),
        *(lambda m=message: decoder.decode(m) for message in messages + broken),
        lambda: avrocore.schemaless_reader(Trickle(messages[0][:-1]), made.schema),
        lambda: load(file[:-20], newer),
        lambda: dump(made.schema, values + strangers),
    ]

    def run():
        for call in calls:
            with suppress(avrocore.AvroError):
                call()

    return run


def test_memory_and_reference_counts_stay_flat():
    rng, runs, watched = random.Random(1), [], [None, True, False]
    for _ in range(40):
        made = Generator(rng)
        values = [made.value() for _ in range(3)]
        watched += [value for value in values if isinstance(value, dict | list)]
        watched += [
            part
            for value in values
            if isinstance(value, dict)
            for part in value.values()
            if isinstance(part, dict | list | float)
        ]
        runs.append(exercise(made, values, rng))

    def measure(times):
        for run in runs * times:
            run()
        gc.collect()
        return tracemalloc.get_traced_memory()[0], [sys.getrefcount(one) for one in watched]

    tracemalloc.start()
    try:
        memory, (counts, *_, later_counts) = zip(*map(measure, (5, 30, 30, 30)), strict=True)
    finally:
        tracemalloc.stop()
    # A cache may fill in one round. One object leaked in each run would add 30,000 in every round.
    assert min(later - earlier for earlier, later in pairwise(memory)) < 10_000
    assert later_counts[3:] == counts[3:]
    assert all(abs(a - b) < 100 for a, b in zip(counts[:3], later_counts, strict=False))


@pytest.mark.skipif(sys.platform != "linux", reason="reads the resident memory from /proc")
def test_buffers_outside_the_python_heap_are_freed():
    def resident():
        with open("/proc/self/statm") as figures:
            return int(figures.read().split()[1]) * 4096

    schema, big = record("R", data="bytes", n="int"), b"x" * (1 << 20)
    encoder, sizes = avrocore.Encoder(schema), []
    for _ in range(2):
        for _ in range(200):
            for call in (
                encoder.encode,
                lambda v: dump(schema, [v]),
                lambda v: avrocore.validate(v, schema),
            ):
                with suppress(avrocore.AvroError):
                    call({"data": big, "n": None})
        sizes.append(resident())
    assert sizes[1] - sizes[0] < 50 << 20


@pytest.fixture
def hook(monkeypatch):
    def install(write, read=lambda value: value):
        monkeypatch.setitem(LOGICAL_WRITERS, "bytes-hooked", lambda value, _: write(value))
        monkeypatch.setitem(LOGICAL_READERS, "bytes-hooked", lambda value, *_: read(value))

    return install


def test_threads_share_coders_whose_hooks_call_back_in(hook):
    schema = avrocore.parse_schema(record("Box", n="long", inner=optional(HOOKED)))
    encoder, decoder = avrocore.Encoder(schema), avrocore.Decoder(schema)
    hook(encoder.encode, decoder.decode)
    writer = avrocore.Writer(out := io.BytesIO(), ROW, "deflate", sync_interval=50)

    def work(number):
        value = {"n": number, "inner": {"n": -number, "inner": {"n": 0, "inner": None}}}
        avrocore.schemaless_writer(stream := io.BytesIO(), schema, value)
        writer.write(ROWS[number])
        fresh = record(f"R{number}", n="int")  # Keeps the caches turning over.
        return (
            decoder.decode(encoder.encode(value)),
            decoder.decode(stream.getvalue()),
            value,
            encode(fresh, {"n": 1}),
        )

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            results = list(pool.map(work, [*range(500)] * 3))
    finally:
        sys.setswitchinterval(interval)
    writer.close()
    assert all(one == other == value and data == b"\x02" for one, other, value, data in results)
    assert sorted(row["id"] for row in load(out.getvalue())) == sorted([*range(500)] * 3)


@pytest.mark.parametrize("change", ["clear", "grow"])
@pytest.mark.parametrize(
    ("schema", "make"),
    [
        (record("R", a=HOOKED, b=optional("bytes")), lambda: {"a": bytes(99), "b": bytes(98)}),
        (record("R", a=HOOKED, b=optional("bytes")), lambda: UserDict(a=bytes(99), b=bytes(98))),
        (mapping(HOOKED), lambda: {"a": bytes(99), "b": bytes(98)}),
        (array(HOOKED), lambda: [bytes(99), bytes(98)]),
    ],
)
def test_a_value_that_changes_size_while_encoded_is_an_error(hook, schema, make, change):
    value = make()

    def meddle(part):
        if change == "clear":
            value.clear()
        elif isinstance(value, list):
            value.append(b"")
        else:
            value[f"key {len(value)}"] = b""
        return part

    hook(meddle)
    with pytest.raises(avrocore.EncodeError, match="changed size"):
        encode(schema, value)


def test_a_hook_cannot_reenter_its_own_reader_or_writer(hook):
    data = dump(HOOKED, [b"a", b"b"])
    writer, reader = avrocore.Writer(io.BytesIO(), HOOKED), avrocore.reader(io.BytesIO(data))
    hook(writer.write, lambda _: next(reader))
    for call in (lambda: writer.write(b"a"), lambda: next(reader)):
        with pytest.raises(avrocore.AvroError, match="hook"):
            call()


def test_a_hook_finds_no_half_built_list(hook):
    hook(
        bytes,
        lambda value: (
            value * all(one[:] is not one for one in gc.get_objects() if type(one) is list)
        ),
    )
    assert load(dump(array(HOOKED), [[b"a", b"b"]])) == [[b"a", b"b"]]
