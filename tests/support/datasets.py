"""Random datasets: several versions of a nested schema, in partitions with typed keys."""

import io
import random
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from support import kit
from support.generate import TEMPORAL, Generator

import avrocore
from avrocore import arrow

KEY_TYPES = [
    *("boolean", "int", "long", "float", "double", "string"),
    *TEMPORAL,
    kit.UUID_TEXT,
    kit.decimal(9, 2),
    kit.enum("Key", "B", "A"),
]
TEXTS = ["", "007", "10115", "1.5", "false", "2020-01-01", "a b/c=d", "Ünï."]


class Dataset(NamedTuple):
    """`rows` are those that were written, in the order of their `id`."""

    folder: Path
    rows: list
    rng: random.Random

    def columns(self, schema):
        """Some of the columns in any order, of which some are parts of structs."""
        fields = self.rng.sample(list(schema), self.rng.randint(1, len(schema)))
        return [self._part_of(field.name, field.type) for field in fields]

    def _part_of(self, name, type):
        if pa.types.is_list(type) and pa.types.is_struct(type.value_type):
            type = type.value_type
        is_record = pa.types.is_struct(type) and type.num_fields and len(type[0].name) <= 2
        if is_record and not type[0].name[0].isupper() and self.rng.random() < 0.5:
            return f"{name}.{type[0].name}"
        return name

    def filter(self, table):
        """Of a stored field, which may be a struct's child."""
        tests = [pc.field("id") > self.rng.randrange(len(table))]
        for field in table.schema:
            if field.name not in ("k", "j"):
                tests.append(pc.field(field.name).is_valid())
            if pa.types.is_struct(field.type) and field.type.num_fields:
                tests.append(pc.field(field.name, field.type[0].name).is_null())
        return self.rng.choice(tests) | self.rng.choice(tests)


def cut(table, columns):
    """The rows of the table in those columns, worked out without the code under test."""

    def only(value, child):
        if isinstance(value, list):
            return [only(item, child) for item in value]
        return value if value is None or not child else {child: value[child]}

    ways = [column.partition(".")[::2] for column in columns]
    return [{name: only(row[name], child) for name, child in ways} for row in table.to_pylist()]


def _generator(rng):
    while True:
        made = Generator(rng, recursive=False)
        is_record = isinstance(made.schema, dict) and made.schema["type"] == "record"
        if is_record and "'precision': 60" not in str(made.schema):  # polars holds 38 digits.
            return made


def _changed(made):
    while not isinstance(schema := made.changed(), dict):
        pass
    return schema


def dataset(seed, folder, *, versions=2):
    """Each version is written by `write_dataset`, and its files are moved into the one folder."""
    rng, rows = random.Random(seed), []
    made = _generator(rng)
    kinds = {name: rng.choice(KEY_TYPES) for name in "kj"}
    kinds["j"] = "string" if kinds["j"] == kinds["k"] else kinds["j"]

    def key(kind):
        value = rng.choice(TEXTS) if kind == "string" else made.value_of(kind, 0, False)
        return None if rng.random() < 0.2 else value

    values = {name: [key(kind) for _ in range(2)] for name, kind in kinds.items()}
    keys = kit.record("", id="long", **{name: ["null", kind] for name, kind in kinds.items()})
    for version, own in enumerate([made.schema, _changed(made)][:versions]):
        schema = own | {"fields": [*own["fields"], *keys["fields"]]}
        data = kit.dump(made.schema, [made.value(named=True) for _ in range(rng.randint(1, 6))])
        added = [
            row | {"id": len(rows) + n} | {name: rng.choice(values[name]) for name in kinds}
            for n, row in enumerate(avrocore.reader(io.BytesIO(data), own, return_named_type=True))
        ]
        table = arrow.read_table(io.BytesIO(kit.dump(schema, added)))
        for path in map(Path, arrow.write_dataset(table, folder / f"_{version}", ["k", "j"], 2)):
            target = folder.joinpath(*path.parts[-3:-1], f"{version}-{path.name}")
            target.parent.mkdir(parents=True, exist_ok=True)
            path.rename(target)
        rows += table.to_pylist()
    return Dataset(folder, rows, rng)
