"""Rows of other shapes than the five workloads."""

import io
from collections import deque

import fastavro
import pytest
from shapes import INPUTS, SHAPES, records_of

import avrocore


def written(module, schema, records):
    module.writer(out := io.BytesIO(), schema, records)
    return out.getvalue()


@pytest.mark.parametrize("module", [avrocore, fastavro], ids=["avrocore", "fastavro"])
@pytest.mark.parametrize("job", ["read", "write"])
@pytest.mark.parametrize("name", SHAPES | INPUTS)
def test_shape(measure, name, job, module):
    schema, make = (SHAPES | INPUTS)[name]
    records = records_of(make, 2000)
    data = written(fastavro, schema, records)
    again = written(module, schema, records)
    assert list(module.reader(io.BytesIO(again))) == list(fastavro.reader(io.BytesIO(data)))
    runs = {
        "read": lambda: deque(module.reader(io.BytesIO(data)), maxlen=0),
        "write": lambda: written(module, schema, records),
    }
    measure("shapes", name, job, module.__name__, "fastavro", runs[job])
