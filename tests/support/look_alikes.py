"""Schemas whose unions hold branches that take the same values, and changes to logical types."""

import datetime as dt
import uuid
from decimal import Decimal

from support import kit
from support.generate import Generator, _Changer
from support.kit import array, decimal, enum, fixed, logical, mapping, record

NUMBERS = ["int", "long", "float", "double", "boolean", decimal(9, 2), decimal(30, 10), kit.DATE]
MOMENTS = [kit.DATE, kit.MILLIS, kit.MICROS, kit.NANOS, kit.LOCAL_MICROS, "long", "string"]
TIMES = [kit.TIME_MILLIS, kit.TIME_MICROS, "int", "double"]
TEXTS = ["string", "bytes", kit.UUID_TEXT, kit.DATE, "double", decimal(9, 2)]
# Values that several types take, some only with a loss.
SHARED_VALUES = [
    *(None, True, 0, 7, 2**24 + 1, 2**40, 2**53 + 1, 3.0, 0.1, 123456789.0, 1e300),
    *(Decimal("1.5"), Decimal("1.255"), Decimal(12), "A", "NaN", "1.50", "2027-01-31", b"ab"),
    *(kit.MOMENT, kit.MOMENT.replace(microsecond=0), kit.MOMENT.date(), kit.MOMENT.time()),
    *(dt.datetime(2027, 1, 31), dt.timedelta(2, 3), uuid.UUID(int=7), str(uuid.UUID(int=7))),
    *([], [1], [0.1], {}, {"a": 1}, {"a": "A", "b": None}, {"b": 2.5}),
]
RELATIVES = [
    [kit.MILLIS, kit.MICROS, kit.NANOS, kit.LOCAL_MICROS, "long", "double"],
    [kit.DATE, kit.TIME_MILLIS, kit.TIME_MICROS, kit.MILLIS, "int", "long"],
    [decimal(9, 2), decimal(3, 2), decimal(30, 10), decimal(9, 1), "bytes", "string"],
    [kit.UUID_TEXT, "string", logical("string", "unknown")],
]


class LookAlikes(Generator):
    def __init__(self, rng):
        super().__init__(rng, recursive=False)

    def leaf(self):
        return (
            self.rng.choice(self.rng.choice(RELATIVES))
            if self.rng.random() < 0.5
            else super().leaf()
        )

    def union(self, depth):
        rng, roll = self.rng, self.rng.random()
        if roll < 0.6:
            group = rng.choice([NUMBERS, MOMENTS, TIMES, TEXTS])
            branches = rng.sample(group, rng.randint(2, 4))
            if group is TEXTS and rng.random() < 0.5:
                named = rng.choice([enum(self.name("E"), "A", "NaN"), fixed(self.name("F"), 2)])
                branches.append(self.define(named))
        elif roll < 0.85:
            branches = [self.twin(depth) for _ in range(rng.randint(2, 3))]
            branches += [mapping(rng.choice(NUMBERS))] * (rng.random() < 0.3)
        else:
            branches = [array(one) for one in rng.sample(NUMBERS, 2)]
        branches += ["null"] * (rng.random() < 0.4)
        return rng.sample(branches, len(branches))

    def twin(self, depth):
        """A record that has much in common with the others of its union."""
        group = self.rng.choice([NUMBERS, TEXTS])
        fields = {"a": self.union(depth + 2) if depth < 2 else self.rng.choice(group)}
        if self.rng.random() < 0.5:
            fields["b"] = ["null", self.rng.choice(group)]
        return self.define(record(self.name("T"), **fields))

    def value_of(self, schema, depth, named):
        if isinstance(schema, dict) and schema.get("logicalType") == "unknown":
            return self.text()
        if isinstance(schema, list) and named:
            index = self.rng.randrange(len(schema))
            labels = [self.label(branch) for branch in schema]
            label = labels[index] + f"#{index}" * (labels[index] in labels[:index])
            return label, self.value_of(schema[index], depth + 1, named)
        if isinstance(schema, list) and self.rng.random() < 0.25:
            return self.rng.choice(SHARED_VALUES)
        return super().value_of(schema, depth, named)

    def changed(self, risk=0.0):
        return _LogicalChanger(self.rng, self.names, risk).change(self.schema)


class _LogicalChanger(_Changer):
    def change(self, schema, in_union=False):
        groups = [group for group in RELATIVES if schema in group]
        if groups and self.happens(0.25):
            return self.rng.choice(self.rng.choice(groups))
        changed = super().change(schema, in_union)
        if isinstance(changed, list):  # Two branches may have become the same.
            return [one for index, one in enumerate(changed) if not _repeats(one, changed[:index])]
        return changed


def _repeats(branch, earlier):
    def plain(schema):
        if isinstance(schema, dict) and schema.get("logicalType") == "unknown":
            return "string"
        return schema

    return plain(branch) in map(plain, earlier)
