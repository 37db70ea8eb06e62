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


def valid_paths():
    with (folder() / "expected.tsv").open(encoding="utf-8", newline="") as table:
        rows = csv.DictReader(table, delimiter="\t")
        return [folder() / row["file"] for row in rows if row["records"] != "-"]


@pytest.fixture
def valid_files():
    return valid_paths()


def pytest_generate_tests(metafunc):
    if "valid_file" in metafunc.fixturenames:
        metafunc.parametrize("valid_file", valid_paths(), ids=lambda path: path.name)
