"""The command as a process: its streams, its signals, and the files that it may replace."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.kit import ROWS, load
from support.processes import shell


@pytest.mark.parametrize(
    "line",
    ["convert rows.avro", "repair rows.avro", "write --schema row.avsc empty", "idl row.avdl"],
)
def test_a_positional_destination_is_replaced_only_by_force(run, line):
    Path("empty").touch()
    Path("row.avdl").write_text("record Row { long id; }")
    Path("last").write_text("precious")
    refused = run(f"{line} last")
    assert (refused.status, Path("last").read_text()) == (2, "precious")
    assert "last exists; pass --force" in refused.errors
    assert run(f"{line} --force last").status == run(f"{line} {os.devnull}").status == 0
    assert Path("last").read_bytes() != b"precious"


def started(*words):
    command = [sys.executable, "-m", "avrocore", "write", "--schema", "row.avsc", "-", *words]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE)
    while not list(Path().glob(".*.partial")):
        assert process.poll() is None
        time.sleep(0.01)
    return process


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_partial_file(run, number):
    before = sorted(os.listdir())
    with started("out.avro") as process:
        process.send_signal(number)
        assert (process.wait(), process.stderr.read()) == (-number, b"")
    assert sorted(os.listdir()) == before


def test_a_file_that_appears_meanwhile_is_not_replaced(run):
    with started("out.avro") as process:
        Path("out.avro").write_text("precious")
        assert b"--force" in process.communicate()[1]
    assert Path("out.avro").read_text() == "precious"


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("check rows.avro <&- >&- 2>&-", 0),
        ("check rows.avro row.avsc >&- 2>&-", 1),
        ("check row.avsc 2>/dev/full", 1),
        ("compat row.avsc rows.avro >&-", 0),
        ("repair rows.avro out <&- >&- 2>&-", 0),
        ("convert rows.avro out <&- >&- 2>&-", 0),
        ("cat <&-", 2),
        ("<&-", 2),
        ("idl - <&-", 2),
        ("cat rows.avro >&-", 2),
        ("schema row.avsc >&-", 2),
        ("convert rows.avro - >&-", 2),
        ("--version >&-", 0),
    ],
)
def test_closed_streams_change_no_verdict(run, line, status):
    assert shell(f"avrocore {line}").returncode == status
    assert not Path("out").exists() or load(Path("out").read_bytes()) == ROWS


@pytest.mark.parametrize(
    "line",
    [
        "cat rows.avro | avrocore repair - out",
        "cat rows.avro | avrocore convert /dev/stdin out",
        "avrocore convert --schema <(cat row.avsc) <(cat rows.avro) out",
        "avrocore write --schema <(cat rows.avro) <(avrocore cat <(cat rows.avro)) out",
        "avrocore convert rows.avro /dev/stdout > out",
        "avrocore convert rows.avro - --to parquet | avrocore convert - /dev/fd/3 3> out",
    ],
)
def test_pipes_serve_as_files(run, line):
    shell(line)
    assert load(Path("out").read_bytes()) == ROWS


@pytest.mark.parametrize("names", ["- -", "/dev/stdin -"])
def test_one_pipe_is_not_read_twice(run, names):
    done = shell(f"cat row.avsc | avrocore write --schema {names} out")
    assert "only once" in done.stderr and not Path("out").exists()
