"""Writes orders, reads them as rows and as columns, sends a message, and races fastavro."""

import io
import tempfile
import timeit
from collections import deque
from pathlib import Path
from typing import Any

import fastavro
import pyarrow as pa

import avrocore
from avrocore import arrow

ORDER: dict[str, Any] = {
    "type": "record",
    "name": "shop.Order",
    "fields": [
        {"name": "id", "type": "long"},
        {"name": "total", "type": "double"},
        {"name": "currency", "type": {"type": "enum", "name": "Code", "symbols": ["USD", "EUR"]}},
        {"name": "items", "type": {"type": "array", "items": "string"}},
    ],
}
COUPON = {"name": "coupon", "type": ["null", "string"], "default": None}
ORDER_V2 = {**ORDER, "fields": [*ORDER["fields"], COUPON]}
ORDERS = [
    {
        "id": 10**9 + i,
        "total": i % 5000 / 4,
        "currency": ("USD", "EUR")[i % 2],
        "items": [f"sku-{i * n % 9973}" for n in range(1, 2 + i % 4)],
    }
    for i in range(50_000)
]


def as_table(library: Any, data: bytes) -> pa.Table:
    if library is avrocore:
        return arrow.read_table(io.BytesIO(data))
    return pa.Table.from_pylist(list(library.reader(io.BytesIO(data))))


def seconds(library: Any, data: bytes) -> dict[str, float]:
    jobs = {
        "write": lambda: library.writer(io.BytesIO(), ORDER, ORDERS, codec="snappy"),
        "read under the newer schema": lambda: deque(library.reader(io.BytesIO(data), ORDER_V2), 0),
        "read as an Arrow table": lambda: as_table(library, data),
    }
    return {
        name: min(timeit.repeat(job, "gc.enable()", number=1, repeat=3))
        for name, job in jobs.items()
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "orders.avro")
        avrocore.writer(path, ORDER, ORDERS, codec="snappy")
        data = path.read_bytes()
        upgraded = list(avrocore.reader(path, ORDER_V2))
        table = arrow.read_table(path, reader_schema=ORDER_V2)
    assert upgraded == list(fastavro.reader(io.BytesIO(data), ORDER_V2))
    print(f"Wrote {len(ORDERS):,} orders with snappy: {len(data):,} bytes")
    print(f"Read under a newer schema: {upgraded[1]}")
    assert table.to_pylist() == upgraded
    print(f"Read as an Arrow table: {len(table):,} rows of {', '.join(table.column_names)}")

    message = avrocore.Encoder(ORDER).encode(ORDERS[1])
    print(
        f"A message of {len(message)} bytes reads back as {avrocore.Decoder(ORDER).decode(message)}"
    )

    ours, theirs = seconds(avrocore, data), seconds(fastavro, data)
    for job in ours:
        print(f"{theirs[job] / ours[job]:5.1f} times as fast as fastavro: {job}")


if __name__ == "__main__":
    main()
