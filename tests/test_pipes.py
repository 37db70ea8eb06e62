"""Pipes work wherever a stream does, and are opened once."""

import io
import os
import threading
from pathlib import Path

import pytest
from support.kit import ROW, ROWS, dump, load

import avrocore
from avrocore import arrow

pytestmark = [
    pytest.mark.skipif(os.name == "nt", reason="named pipes"),
    pytest.mark.usefixtures("in_scratch_folder"),
]
DATA = dump(ROW, ROWS, sync_interval=500)


def recovered(source):
    out = io.BytesIO()
    assert avrocore.recover(source, out) == []
    return load(out.getvalue())


def beside(work):
    os.mkfifo("pipe")
    (thread := threading.Thread(target=work, daemon=True)).start()
    return thread


@pytest.mark.parametrize(
    "read",
    [
        lambda path: list(avrocore.reader(path)),
        lambda path: [row for block in avrocore.block_reader(path) for row in block],
        lambda path: arrow.read_table(path, threads=1).to_pylist(),
        lambda path: arrow.read_table([path], threads=2).to_pylist(),
        lambda path: arrow.read_batches(path, reader_schema=ROW).read_all().to_pylist(),
        recovered,
    ],
)
def test_a_named_pipe_is_read(read):
    beside(lambda: Path("pipe").write_bytes(DATA))
    assert read("pipe") == ROWS


def one_by_one(path, **options):
    with avrocore.Writer(path, ROW, **options) as writer:
        for row in ROWS:
            writer.write(row)


@pytest.mark.parametrize(
    "write",
    [
        lambda path: avrocore.writer(path, ROW, ROWS),
        one_by_one,
        lambda path: one_by_one(path, append=True),
        lambda path: arrow.write_table(arrow.read_table(io.BytesIO(DATA)), path),
    ],
)
def test_a_named_pipe_is_written(write):
    got = []
    thread = beside(lambda: got.append(Path("pipe").read_bytes()))
    write("pipe")
    thread.join()
    assert load(got[0]) == ROWS


class AsOnWindows(io.FileIO):
    def seekable(self):
        return True

    def seek(self, *_):
        return 7

    tell = seek


def test_a_pipe_that_says_it_can_seek_is_not_believed():
    source, sink = os.pipe()
    with AsOnWindows(sink, "w") as stream:
        avrocore.writer(stream, ROW, ROWS)
    with AsOnWindows(source) as stream:
        assert recovered(stream) == ROWS
        with pytest.raises(avrocore.AvroError):
            list(avrocore.read_split(stream, 0, 100))
