"""Random schemas, values and schema changes, drawn from a `random.Random`."""

import copy
import datetime as dt
import itertools
import struct
import uuid
from decimal import Decimal

from support.kit import array, decimal, enum, fixed, logical, mapping

from avrocore import Duration

PRIMITIVES = ["null", "boolean", "int", "long", "float", "double", "bytes", "string"]
NAMED = ("record", "enum", "fixed")
EPOCH = dt.datetime(1970, 1, 1)
TEMPORAL = [
    logical("int", "date"),
    logical("int", "time-millis"),
    logical("long", "time-micros"),
    *(
        logical("long", f"{zone}timestamp-{unit}")
        for zone in ("", "local-")
        for unit in ("millis", "micros", "nanos")
    ),
]
ALPHABETS = ["abc XYZ_09", "aé\x00ÿ", "Příbram Москва 東京", "a😀\U0010ffff\uffff"]
PROMOTIONS = {"int": ["long", "float", "double"], "long": ["float", "double"], "float": ["double"]}
DEFAULTS = [
    ("string", "nöne"),
    ("long", -7),
    ("bytes", "\u00ff"),
    ("float", 1.5),
    (["null", "int"], None),
    (["boolean", "null"], True),
    (array("int"), [1, 2]),
    (mapping("string"), {"k": "v"}),
]


class Generator:
    """Makes one schema, whose names it remembers, and values of it as a reader gives them back."""

    def __init__(self, rng, *, logical_types=True, recursive=True):
        self.rng, self.logical_types, self.recursive = rng, logical_types, recursive
        self.names, self.open, self.serial = {}, [], itertools.count()
        self.schema = self.record(0) if rng.random() < 0.8 else self.type(0)

    def name(self, prefix):
        return f"{self.rng.choice(['a', 'a.b', 'c'])}.{prefix}{next(self.serial)}"

    def define(self, schema):
        self.names[schema["name"]] = schema
        return schema

    def record(self, depth):
        schema = self.define({"type": "record", "name": self.name("R"), "fields": []})
        self.open.append(schema["name"])
        for name in self.rng.sample("abcdefg", self.rng.randint(0 if depth else 1, 5)):
            schema["fields"].append({"name": name, "type": self.type(depth + 1)})
        self.open.pop()
        return schema

    def type(self, depth, in_union=False):
        rng, roll = self.rng, self.rng.random()
        if depth > 3 or roll < 0.45:
            return self.leaf()
        if roll < 0.55:
            return self.record(depth)
        if roll < 0.70:
            return rng.choice([array, mapping])(self.type(depth + 1))
        if roll < 0.75 and (closed := [name for name in self.names if name not in self.open]):
            return rng.choice(closed)
        if in_union:
            return self.record(depth)
        if roll < 0.80 and self.open and self.recursive:
            return ["null", rng.choice(self.open)]
        return self.union(depth)

    def union(self, depth):
        branches = {"null": "null"} if self.rng.random() < 0.5 else {}
        for _ in range(self.rng.randint(1, 4)):
            known = dict(self.names)
            branch = self.type(depth + 1, in_union=True)
            if branches.setdefault(self.label(branch), branch) is not branch:
                self.names = known  # The branch is dropped, and its definitions with it.
        return list(branches.values())

    def leaf(self):
        rng, roll = self.rng, self.rng.random()
        if roll < 0.1:
            return self.define(enum(self.name("E"), *rng.sample("ABCDE", rng.randint(1, 4))))
        if roll < 0.17:
            return self.define(fixed(self.name("F"), rng.randint(0, 5)))
        if roll < 0.7 or not self.logical_types:
            return rng.choice(PRIMITIVES)
        if roll < 0.85:
            return rng.choice([*TEMPORAL, logical("string", "uuid")])
        precision = rng.choice([1, 4, 9, 18, 19, 38, 60])
        digits = decimal(precision, rng.randint(0, precision))
        if roll < 0.92:
            return digits
        if roll < 0.97:
            return self.define(digits | fixed(self.name("D"), precision // 2 + 1))
        return self.define(fixed(self.name("S"), 12, logicalType="duration"))

    def label(self, schema):
        if isinstance(schema, str):
            return schema
        return schema["name"] if schema["type"] in NAMED else schema["type"]

    def value(self, named=False):
        """A value of the schema; with `named`, every union's is a `(branch, value)` pair."""
        return self.value_of(self.schema, 0, named)

    def value_of(self, schema, depth, named):
        rng = self.rng
        if isinstance(schema, list):
            branch = "null" if depth > 5 and "null" in schema else rng.choice(schema)
            value = self.value_of(branch, depth + 1, named)
            return (self.label(branch), value) if named else value
        if isinstance(schema, str):
            schema = self.names.get(schema, {"type": schema})
        if "logicalType" in schema:
            return self.logical_value(schema)
        count = rng.randint(0, 3) if depth < 5 else 0
        match schema["type"]:
            case "record":
                return {
                    f["name"]: self.value_of(f["type"], depth + 1, named) for f in schema["fields"]
                }
            case "array":
                return [self.value_of(schema["items"], depth + 1, named) for _ in range(count)]
            case "map":
                values = schema["values"]
                return {self.text(): self.value_of(values, depth + 1, named) for _ in range(count)}
            case "enum":
                return rng.choice(schema["symbols"])
            case "fixed" | "bytes":
                return bytes(rng.randrange(256) for _ in range(schema.get("size", count)))
            case "int" | "long":
                bits = rng.randint(0, 31 if schema["type"] == "int" else 63)
                return rng.choice([rng.randint(-(2**bits), 2**bits - 1), -(2**bits), 2**bits - 1])
            case "float" | "double":
                number = rng.choice([rng.uniform(-1e6, 1e6), 0.0, -0.0, 0.1, float("inf")])
                single = struct.unpack("f", struct.pack("f", number))[0]
                return single if schema["type"] == "float" else number
            case "string":
                return self.text()
        return rng.random() < 0.5 if schema["type"] == "boolean" else None

    def text(self):
        length = self.rng.choice([0, 1, 3, 7, 8, 9, 17, 40, 70])
        alphabet = self.rng.choice(ALPHABETS)
        start = self.rng.randrange(len(alphabet))
        return (alphabet * 30)[start : start + length]

    def logical_value(self, schema):
        rng, name = self.rng, schema["logicalType"]
        if name == "decimal":
            bound = 10 ** rng.randint(1, schema["precision"]) - 1
            return Decimal(f"{rng.randint(-bound, bound)}E-{schema['scale']}")
        if name == "uuid":
            return uuid.UUID(int=rng.getrandbits(128))
        if name == "duration":
            return Duration(rng.randrange(99), rng.randrange(99), rng.randrange(2**32))
        if name.endswith("nanos"):
            return rng.randint(-(2**63), 2**63 - 1)
        micros = rng.randint(-62_135_596_800 * 10**6, 253_402_300_799 * 10**6)
        moment = EPOCH + dt.timedelta(
            microseconds=micros - micros % (1000 if "millis" in name else 1)
        )
        if name == "date":
            return moment.date()
        if name.startswith("time-"):
            return moment.time()
        return moment if name.startswith("local") else moment.replace(tzinfo=dt.UTC)

    def changed(self, risk=0.0):
        """A next version of the schema. Each change is a breaking one with probability `risk`."""
        return _Changer(self.rng, self.names, risk).change(self.schema)


class _Changer:
    def __init__(self, rng, names, risk):
        self.rng, self.names, self.risk, self.renamed = rng, names, risk, {}

    def happens(self, chance):
        return self.rng.random() < chance

    def change(self, schema, in_union=False):
        rng = self.rng
        if isinstance(schema, list):
            branches = rng.sample(schema, len(schema))
            if len(branches) > 1 and self.happens(self.risk):
                branches.pop()
            if "boolean" not in branches and self.happens(0.2):
                branches.append("boolean")
            return [self.change(branch, in_union=True) for branch in branches]
        if not in_union and schema != "null" and self.happens(0.1):
            return ["null", self.change(schema, in_union=True)]
        if schema in PRIMITIVES:
            if not in_union and self.happens(self.risk):
                return rng.choice(["boolean", "int", "double", "string"])
            wider = PROMOTIONS.get(schema, ["bytes"] if schema == "string" else [])
            return rng.choice(wider) if wider and not in_union and self.happens(0.4) else schema
        name = schema if isinstance(schema, str) else schema.get("name")
        if name is not None:  # A definition moves to wherever its first use now is.
            return self.renamed.get(name) or self.named(copy.copy(self.names[name]))
        key = {"array": "items", "map": "values"}.get(schema["type"])
        return {**schema, key: self.change(schema[key])} if key else schema

    def named(self, schema):
        rng, old = self.rng, schema["name"]
        if self.happens(0.15):
            schema["name"] = f"{old}v2"
            schema["aliases"] = [] if self.happens(self.risk) else [old]
        self.renamed[old] = schema["name"]
        if schema["type"] == "enum":
            symbols = rng.sample(schema["symbols"], len(schema["symbols"]))
            if self.happens(0.3):
                symbols[0] = "Z"
                schema |= {} if self.happens(self.risk) else {"default": "Z"}
            schema["symbols"] = symbols
        elif schema["type"] == "fixed":
            schema["size"] += "logicalType" not in schema and self.happens(self.risk)
        else:
            kept = [f for f in schema["fields"] if not self.happens(0.15)]
            schema["fields"] = [self.field(f) for f in rng.sample(kept, len(kept))]
            if self.happens(0.4):
                kind, default = rng.choice(DEFAULTS)
                added = {"name": "added", "type": kind}
                schema["fields"].append(
                    added if self.happens(self.risk) else added | {"default": default}
                )
        return schema

    def field(self, old):
        new = {"name": old["name"], "type": self.change(old["type"])}
        return (
            new | {"name": old["name"] * 2, "aliases": [old["name"]]} if self.happens(0.1) else new
        )
