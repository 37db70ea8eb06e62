"""Writing loses nothing, and recovery saves what is intact."""

import io
import random
import subprocess
import sys
import time

import pytest
from support.kit import CODECS, ROW, ROWS, Trickle, dump, load

import avrocore
from avrocore import CorruptFileError

BAD = {"id": 7, "name": 7}


def test_a_rejected_record_leaves_no_trace():
    with avrocore.Writer(out := io.BytesIO(), ROW, sync_interval=100) as writer:
        for row in ROWS:
            writer.write(row)
            with pytest.raises(TypeError):
                writer.write(BAD)
    assert load(out.getvalue()) == ROWS


def test_a_stream_keeps_the_records_before_a_bad_one():
    with pytest.raises(TypeError, match="record 501"):
        avrocore.writer(out := io.BytesIO(), ROW, [*ROWS, BAD])
    assert load(out.getvalue()) == ROWS


def test_a_failed_writer_leaves_the_old_file(tmp_path):
    path = tmp_path / "rows.avro"
    avrocore.writer(path, ROW, ROWS[:1])
    with pytest.raises(TypeError):
        avrocore.writer(path, ROW, [*ROWS, BAD], sync_interval=10)
    assert (list(avrocore.reader(path)), list(tmp_path.iterdir())) == (ROWS[:1], [path])


def test_a_full_disk_raises_and_nothing_is_written_after_the_tear():
    writer = avrocore.Writer(out := Trickle(room=1000), ROW, sync_interval=100)
    with pytest.raises(OSError, match="No space"):
        for row in ROWS:
            writer.write(row)
    out.room = 10**6
    for call in (lambda: writer.write(ROWS[0]), writer.flush):
        with pytest.raises(CorruptFileError, match="recover"):
            call()


def test_appending_to_a_torn_file_is_refused():
    torn = dump(ROW, ROWS)[:-20]
    stream = io.BytesIO(torn)
    stream.seek(0, io.SEEK_END)
    with pytest.raises(CorruptFileError, match="recover"):
        avrocore.writer(stream, ROW, ROWS)
    assert stream.getvalue() == torn


def test_a_dropped_writer_saves_its_records_and_warns(tmp_path):
    writer = avrocore.Writer(tmp_path / "rows.avro", ROW)
    writer.write(ROWS[0])
    with pytest.warns(RuntimeWarning, match="1 records were written only now"):
        del writer
    assert list(avrocore.reader(tmp_path / "rows.avro")) == ROWS[:1]


def test_a_dropped_writer_never_writes_over_the_file():
    writer = avrocore.Writer(out := io.BytesIO(), ROW)
    writer.write(ROWS[0])
    out.seek(0)
    with pytest.warns(RuntimeWarning, match="1 records are lost"):
        del writer
    assert load(out.getvalue()) == []


def recovered(data):
    skipped = avrocore.recover(io.BytesIO(data), out := io.BytesIO())
    assert len(out.getvalue()) + sum(end - start for start, end in skipped) == len(data)
    return load(out.getvalue()), skipped


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("where", ["count", "data", "marker", "torn"])
def test_recovery_loses_only_the_damaged_block(codec, where):
    data = bytearray(dump(ROW, ROWS, codec=codec, sync_interval=1000))
    assert recovered(bytes(data)) == (ROWS, [])
    first, hit, *_ = avrocore.block_reader(io.BytesIO(data))
    start, end = hit.offset, hit.offset + hit.size
    if where == "torn":  # As when another library appends to a file that was cut.
        del data[end - 40 : end]
        end -= 40
    else:
        at = {"count": start, "data": start + 6, "marker": end - 10}[where]
        data[at : at + 10] = b"\xff" * 10
    kept = ROWS[: first.num_records] + ROWS[first.num_records + hit.num_records :]
    assert recovered(bytes(data)) == (kept, [(start, end)])


def test_recovery_never_writes_over_its_source(tmp_path):
    path = tmp_path / "rows.avro"
    avrocore.writer(path, ROW, ROWS)
    with pytest.raises(ValueError, match="is the source"):
        avrocore.recover(path, tmp_path / "." / "rows.avro")


ENDLESS = f"""
import avrocore, itertools, os, sys
writer = avrocore.Writer(open(sys.argv[1], "wb", 4096), {ROW}, sys.argv[2], sync_interval=3000)
for number in itertools.count():
    writer.write({{"id": number, "name": "x" * (number % 500)}})
    if number % 97 == 0:
        writer.flush()
        os.write(1, b"%d " % (number + 1))
"""


def test_every_flushed_record_survives_a_kill_at_any_moment(tmp_path):
    rng, path, saved = random.Random(4), tmp_path / "killed.avro", tmp_path / "saved.avro"
    for _ in range(100):
        command = [sys.executable, "-c", ENDLESS, path, rng.choice(["null", "deflate"])]
        with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0) as process:
            reports = process.stdout.read(2)
            time.sleep(rng.uniform(0, 0.01))
            process.kill()
            flushed = int((reports + process.stdout.read()).split()[-1])
        avrocore.recover(path, saved)
        rows = list(avrocore.reader(saved))
        assert len(rows) >= flushed
        assert rows == [{"id": n, "name": "x" * (n % 500)} for n in range(len(rows))]


def test_an_interrupt_during_compression_loses_no_accepted_record(monkeypatch):
    write_block, interrupts = avrocore.write.BLOCK_WRITERS["null"], [KeyboardInterrupt]

    def interrupted(*args):
        if interrupts:
            raise interrupts.pop()
        write_block(*args)

    monkeypatch.setitem(avrocore.write.BLOCK_WRITERS, "null", interrupted)
    out = io.BytesIO()
    with pytest.raises(KeyboardInterrupt), avrocore.Writer(out, ROW) as writer:
        for row in ROWS[:9]:
            writer.write(row)
        writer.flush()
    assert load(out.getvalue()) == ROWS[:9]
