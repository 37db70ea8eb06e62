"""Schemas with one small change, which mostly makes them wrong."""

import copy

KEYS = "name namespace type fields symbols size items default aliases order doc logicalType scale"
VALUES = [
    *(None, True, 0, -1, 1.0, 2**31, 2**64, [], {}, [1], [[]], {"a": 1}, ["null", "null"]),
    *("", "a", "a.", ".a", "a..b", "a-b", "1", "é", "int", "map", "record", "error", "a.int"),
    *("NaN", "1.5", "date", "decimal", "Ascending", ["a"], ["a b"], ["a."], {"type": "int"}),
    {"type": "fixed", "name": "array", "size": 1},
    {"type": "array", "items": "int"},
]


def _containers(value):
    if isinstance(value, dict | list):
        yield value
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _containers(inner)


def mutated(schema, rng):
    places = list(_containers(schema := copy.deepcopy([schema])))
    place = rng.choice(places[1:] or places)
    own = [one["name"] for one in places if isinstance(one, dict) and "name" in one]
    value = copy.deepcopy(rng.choice([VALUES, VALUES, places, own or VALUES]))
    value = rng.choice(value)
    if isinstance(place, list):
        twin = copy.deepcopy(rng.choice(place)) if place and rng.random() < 0.5 else value
        place.insert(rng.randrange(len(place) + 1), twin)
    elif place and rng.random() < 0.15:
        del place[rng.choice(list(place))]
    else:
        place[rng.choice([*KEYS.split(), *place, "default"])] = value
    return schema[0]
