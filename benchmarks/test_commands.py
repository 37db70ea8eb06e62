"""Whole processes, from start to exit, beside those of fastavro."""

import json
import os
import subprocess
import sys

import pytest

import avrocore

LIBRARIES = ["avrocore", "fastavro"]
# An installed package has its bytecode, so a checkout must be let write it too.
ENVIRONMENT = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}


def python(*words, output=subprocess.DEVNULL):
    return subprocess.run(
        [sys.executable, *words], stdout=output, env=ENVIRONMENT, check=True
    ).stdout


@pytest.mark.parametrize("library", LIBRARIES)
def test_cat(measure, workload, library, tmp_path):
    name, shape, records = workload
    avrocore.writer(path := tmp_path / "large.avro", shape.schema, records * 20)
    lines = python("-m", library, path, output=subprocess.PIPE).splitlines()
    assert len(lines) == 20 * len(records) and json.loads(lines[-1]).keys() == records[-1].keys()
    measure("cat", "cat", name, library, "fastavro", lambda: python("-m", library, path), 1)


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("code", ["import {}", "from {} import reader, writer"])
def test_import(measure, code, library):
    job, line = f"`{code.format('…')}`", code.format(library)
    measure("import", job, "Speed", library, "fastavro", lambda: python("-c", line), 30)
