"""The fuzz targets on seeded mutations of their seeds."""

import random

import pytest
from support.targets import TARGETS

TOKENS = [
    b"\xff",
    b"\x01",
    b"\0",
    b"\x80" * 9,
    b"\xfe\xff\xff\xff\x0f",
    b"null",
    b"[]",
    b"{}",
    b'""',
    b"-1",
]


def mutated(rng, data):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at, source = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        piece = rng.choice([rng.choice(TOKENS), rng.randbytes(1), b"", data[source : source + 12]])
        data[at : at + rng.choice([0, 1, len(piece), 6])] = piece
    return bytes(data)


@pytest.mark.parametrize("name", TARGETS)
def test_any_bytes_end_in_a_result_or_an_avro_error(name):
    rng, (target, seeds) = random.Random(3), TARGETS[name]
    seeds = list(seeds())
    for _ in range(3000 if name == "column-writer" else 10_000):
        target(mutated(rng, rng.choice(seeds)))
