"""A file as a pandas DataFrame, beside a frame that is built from our own rows."""

import pandas as pd
import pytest

import avrocore
from avrocore.pandas import read_avro


@pytest.mark.parametrize("library", ["rows", "read_avro"])
def test_frames(measure, workload, tmp_path, library):
    name, workload, records = workload
    avrocore.writer(path := tmp_path / "a.avro", workload.schema, records)
    runs = {
        "rows": lambda: pd.DataFrame(list(avrocore.reader(path))),
        "read_avro": lambda: read_avro(path, threads=1),
    }
    found, expected = runs["read_avro"](), runs["rows"]()
    assert (list(found), len(found)) == (list(expected), len(expected))
    measure("frames", "read", name, library, "rows", runs[library])
