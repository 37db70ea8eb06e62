"""Makes the files in tests/stored, which every later release must read.

Run it with the build of a released commit first on the path, and that commit as its argument.
"""

import datetime as dt
import json
import sys
import uuid
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from support import kit

import avrocore
from avrocore import arrow, kafka
from avrocore.messages import SingleObjectEncoder

FOLDER = Path(__file__).parents[1] / "stored"
SCHEMA = kit.record(
    "shop.Order",
    id=kit.UUID_TEXT,
    at=kit.MICROS,
    day=kit.DATE,
    fee=kit.decimal(9, 2),
    state=kit.enum("State", "OPEN", "PAID"),
    tag=kit.fixed("Tag", 2),
    note=["null", "string"],
    parts=kit.array(kit.record("Part", n="long", x="double", ok="boolean", raw="bytes")),
)
ROWS = [
    {
        "id": uuid.UUID(int=n << 100),
        "at": kit.MOMENT,
        "day": dt.date(1969, 12, 30 + n),
        "fee": Decimal("-1.28") * n,
        "state": ("OPEN", "PAID")[n],
        "tag": b"\0\xff",
        "note": (None, "thé")[n],
        "parts": [{"n": -(2**63), "x": 0.1, "ok": True, "raw": b"\x80"}] * n,
    }
    for n in range(2)
]


def registries():
    """One for each frame, which knows the schema under any id."""

    def client():
        mock = SchemaRegistryClient.new_client({"url": "mock://"})
        mock.get_schema = mock.get_schema_by_guid = lambda *_: Schema(json.dumps(SCHEMA), "AVRO")
        return mock

    version = {"SchemaVersionId": str(uuid.UUID(int=7)), "Status": "AVAILABLE"}
    version |= {"SchemaDefinition": json.dumps(SCHEMA), "DataFormat": "AVRO"}
    glue = SimpleNamespace(
        get_schema_by_definition=lambda **_: version, get_schema_version=lambda **_: version
    )
    return {
        "confluent": kafka.ConfluentRegistry(client()),
        "confluent, GUID": kafka.ConfluentRegistry(client(), guid_header=True),
        "apicurio": kafka.ApicurioRegistry(client()),
        "glue": kafka.GlueRegistry(glue),
        "glue, zlib": kafka.GlueRegistry(glue, compression="zlib"),
    }


def main(commit):
    (folder := FOLDER / commit).mkdir(parents=True)
    for codec in kit.CODECS:
        avrocore.writer(folder / f"{codec}.avro", SCHEMA, ROWS, codec, sync_interval=1)
    arrow.write_table(arrow.read_table(folder / "null.avro"), folder / "columns.avro")
    (folder / "single-object.bin").write_bytes(SingleObjectEncoder(SCHEMA).encode(ROWS[1]))
    messages = {}
    for name, registry in registries().items():
        value = kafka.Serializer(registry, SCHEMA)(
            ROWS[1], kafka.Context("t", "value", headers := {})
        )
        messages[name] = {"value": value.hex(), "headers": {k: v.hex() for k, v in headers.items()}}
    (folder / "messages.json").write_text(json.dumps(messages, indent=2) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
