"""Tests on public files that others wrote. `make test-corpus CORPUS=folder` says where they are."""

import csv
import os
from pathlib import Path

import pytest


def folder():
    return Path(os.environ["AVRO_CORPUS"])


@pytest.fixture
def corpus():
    return folder()


def pytest_generate_tests(metafunc):
    if "valid_file" in metafunc.fixturenames:
        with (folder() / "expected.tsv").open(encoding="utf-8", newline="") as table:
            names = [
                row["file"]
                for row in csv.DictReader(table, delimiter="\t")
                if row["records"] != "-"
            ]
        metafunc.parametrize("valid_file", [folder() / name for name in names], ids=names)
