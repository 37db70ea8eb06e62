"""Shapes of data that the five workloads lack."""

import json
import random
from collections import OrderedDict, defaultdict

from support.kit import array, mapping, record
from workloads import WORDS

RNG = random.Random(7)
NAMES = [f"field_{index}" for index in range(20)]
FLAT = record("Flat", **{name: ["long", "string"][i % 2] for i, name in enumerate(NAMES)})


class Subclass(dict):
    pass


def flat():
    return {
        name: RNG.choice(WORDS) if i % 2 else RNG.randrange(10**6) for i, name in enumerate(NAMES)
    }


def shuffled():
    return dict(RNG.sample(list(flat().items()), len(NAMES)))


def text(words):
    return record("R", x="string"), lambda: {"x": " ".join(RNG.choices(words, k=800))}


# The schema, and a function that makes one record.
SHAPES = {
    "5 kB of ASCII text": text([word for word in WORDS if word.isascii()]),
    "5 kB of mixed scripts": text(WORDS),
    "256 floats": (
        record("R", x=array("float")),
        lambda: {"x": [RNG.random() for _ in range(256)]},
    ),
    "50 small records": (
        record("R", x=array(record("Point", x="int", y="int"))),
        lambda: {"x": [{"x": RNG.randrange(4000), "y": i} for i in range(50)]},
    ),
    "map of unions": (
        record("R", x=mapping(["null", "boolean", "long", "double", "string"])),
        lambda: {"x": {name: RNG.choice([None, True, 10**6, 0.5, "text"]) for name in NAMES}},
    ),
    "three fields": (
        record("R", id="long", name="string", score="double"),
        lambda: {"id": RNG.randrange(10**9), "name": RNG.choice(WORDS), "score": RNG.random()},
    ),
}
# These differ only for a writer.
INPUTS = {
    "20 fields": (FLAT, flat),
    "20 fields, shuffled keys": (FLAT, shuffled),
    "20 fields, from json.loads": (FLAT, lambda: json.loads(json.dumps(flat()))),
    "20 fields, dict subclass": (FLAT, lambda: Subclass(flat())),
    "20 fields, OrderedDict": (FLAT, lambda: OrderedDict(flat())),
    "20 fields, defaultdict": (FLAT, lambda: defaultdict(int, flat())),
}


def records_of(make, count):
    RNG.seed(7)
    return [make() for _ in range(count)]
