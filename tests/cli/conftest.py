import io
import json
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from support.kit import ROW, ROWS, dump

from avrocore.cli.main import main


class Outcome(NamedTuple):
    status: int
    data: bytes
    errors: str

    @property
    def lines(self):
        return self.data.decode().splitlines()

    @property
    def records(self):
        assert (self.status, self.errors) == (0, "")
        return [json.loads(line, parse_constant=pytest.fail) for line in self.lines]


@pytest.fixture
def run(tmp_path, monkeypatch, capsysbinary):
    """Runs a command line in a folder that holds rows.avro and row.avsc."""
    monkeypatch.chdir(tmp_path)
    Path("rows.avro").write_bytes(dump(ROW, ROWS, sync_interval=500, codec="deflate"))
    Path("row.avsc").write_text(json.dumps(ROW))

    def run(line, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin))))
        status = 0
        try:
            main(["avrocore", *line.split()])
        except SystemExit as stop:
            status = stop.code
        captured = capsysbinary.readouterr()
        return Outcome(status, captured.out, captured.err.decode())

    return run
