"""Two threads over one, without the GIL. `make bench-free-threaded` runs it."""

import io
import sys
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import pytest

import avrocore


def jobs(schema):
    """Each takes a batch of records or of messages, and uses one object that all threads share."""
    encoder, decoder = avrocore.Encoder(schema), avrocore.Decoder(schema)
    parsed = avrocore.parse_schema(schema)
    read, write = avrocore.schemaless_reader, avrocore.schemaless_writer
    return {
        "Decoder.decode": lambda _, messages: (decoder.decode(one) for one in messages),
        "Encoder.encode": lambda records, _: (encoder.encode(one) for one in records),
        "schemaless_reader": lambda _, messages: (
            read(io.BytesIO(one), parsed) for one in messages
        ),
        "schemaless_writer": lambda records, _: (
            write(io.BytesIO(), parsed, one) for one in records
        ),
    }


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("job", jobs("null"))
def test_one_shared_object(measure, workload, job, threads):
    assert not sys._is_gil_enabled()
    name, shape, records = workload
    run = jobs(shape.schema)[job]
    messages = list(map(avrocore.Encoder(shape.schema).encode, records))
    middle = len(records) // 2
    halves = [(records[:middle], messages[:middle]), (records[middle:], messages[middle:])]

    def work(half):
        for _ in range(4):
            deque(run(*half), maxlen=0)

    with ThreadPoolExecutor(threads) as pool:
        label = f"threads={threads}"
        measure(
            "free-threaded", job, name, label, "threads=1", lambda: list(pool.map(work, halves))
        )
