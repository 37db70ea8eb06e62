"""No leaks, and no crash when a hook or a mapping misbehaves."""

import gc
import io
import random
import sys
import tracemalloc
from collections import UserDict
from contextlib import suppress
from itertools import pairwise

import pytest
from support.generate import Generator
from support.kit import (
    HOOKED,
    Trickle,
    array,
    dump,
    encode,
    load,
    mapping,
    optional,
    record,
)

import avrocore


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
