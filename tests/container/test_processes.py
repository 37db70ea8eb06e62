"""No record is lost or doubled by other writers, signals or forks."""

import errno
import io
import os
import signal
import sys
import threading
from pathlib import Path

import pytest
from support.kit import ROW, ROWS, dump, load
from support.processes import alone

import avrocore

pytestmark = [
    pytest.mark.skipif(os.name == "nt", reason="POSIX processes, signals and permissions"),
    pytest.mark.usefixtures("in_scratch_folder"),
]


def read(path):
    return list(avrocore.reader(path))


@pytest.mark.parametrize(
    "opening",
    ['avrocore.Writer(path, "long", append=True)', 'avrocore.Writer(open(path, "a+b"), "long")'],
)
def test_processes_that_race_to_start_a_file_all_get_their_records_in(opening):
    alone(f"""
        avrocore.Writer
        for round in range(40):
            path, (wait, go), children = f"{{round}}.avro", os.pipe(), []
            for first in (0, 9000, 18000):
                if not (child := os.fork()):
                    os.read(wait, 1)
                    with {opening} as writer:
                        for n in range(first, first + 9000):
                            writer.write(n)
                    os._exit(0)
                children.append(child)
            os.write(go, b"all")
            assert [os.waitpid(child, 0)[1] for child in children] == [0, 0, 0]
            assert sorted(avrocore.reader(path)) == list(range(27000))
    """)


def test_ctrl_c_leaves_no_lock_held():
    alone("""
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        with avrocore.Writer("a.avro", "long", sync_interval=1) as writer:
            for round in range(200):
                with contextlib.suppress(KeyboardInterrupt):
                    signal.setitimer(signal.ITIMER_REAL, 0.0005)
                    while True:
                        writer.write(round)
            append = lambda: avrocore.Writer("a.avro", None, append=True).close()
            (other := threading.Thread(target=append, daemon=True)).start()
            other.join(60)
            assert not other.is_alive()
    """)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a lock that stays")
def test_a_thread_that_closes_the_file_does_not_end_a_turn():
    alone("""
        avrocore.writer("a.avro", "bytes", [])
        child = os.fork()
        def peek():
            while True:
                os.close(os.open("a.avro", os.O_RDONLY))
        threading.Thread(target=peek, daemon=True).start()
        sys.setswitchinterval(1e-5)
        with avrocore.Writer("a.avro", None, append=True) as writer:
            for _ in range(200):
                writer.write(bytes(200_000))
        assert not child or os.waitpid(child, 0)[1] == 0
    """)
    assert sum(1 for _ in avrocore.reader("a.avro")) == 400


@pytest.mark.parametrize("lock", ["lockf", "flock"])
def test_the_caller_may_hold_a_lock_of_its_own(lock):
    alone(f"""
        import fcntl
        with open("a.avro", "a+b") as file:
            fcntl.{lock}(file, fcntl.LOCK_EX)
            avrocore.writer(file, "long", [1])
            with avrocore.Writer("a.avro", None, append=True) as writer:
                writer.write(2)
    """)
    assert read("a.avro") == [1, 2]


def test_two_open_writers_take_turns_in_one_file():
    with (
        avrocore.Writer("a.avro", "long") as one,
        avrocore.Writer("a.avro", None, append=True) as other,
    ):
        for n, writer in enumerate((one, other, one, other)):
            writer.write(n)
            writer.flush()
    assert read("a.avro") == [0, 1, 2, 3]


def test_threads_share_a_writer():
    def write(first):
        for n in range(first, first + 20_000):
            writer.write(n)

    with avrocore.Writer("a.avro", "long", "deflate", sync_interval=500) as writer:
        threads = [threading.Thread(target=write, args=(20_000 * i,)) for i in range(4)]
        for step in (threading.Thread.start, threading.Thread.join):
            list(map(step, threads))
    assert sorted(read("a.avro")) == list(range(80_000))


@pytest.mark.parametrize(
    ("mishap", "message"),
    [
        (lambda: avrocore.writer("a.avro", "long", []), "deleted or replaced"),
        (lambda: Path("a.avro").write_bytes(Path("a.avro").read_bytes() + b"\x02"), "torn"),
    ],
)
def test_records_that_nobody_could_read_are_not_reported_as_written(mishap, message):
    writer = avrocore.Writer("a.avro", "long")
    writer.write(1)
    mishap()
    with pytest.raises(avrocore.AvroError, match=message):
        writer.close()


@pytest.mark.parametrize("target", ["path", 'open(path, "wb")'])
@pytest.mark.parametrize("then", ["raise SystemExit", "return"])
def test_a_signal_handler_may_close_the_writer(target, then):
    alone(f"""
        def stop(*_):
            writer.close()
            in_handler.append(len(list(avrocore.reader(path))))
            {then}
        signal.signal(signal.SIGALRM, stop)
        for round in range(60):
            path, accepted, in_handler = f"{{round}}.avro", 0, []
            with contextlib.suppress(SystemExit, avrocore.errors.UsageError):
                with avrocore.Writer({target}, "long", "deflate", 200) as writer:
                    signal.setitimer(signal.ITIMER_REAL, 0.001 + round / 20_000)
                    while True:
                        writer.write(accepted)
                        accepted += 1
            got = list(avrocore.reader(path))
            assert got in (list(range(accepted)), list(range(accepted + 1)))
            assert in_handler == [len(got)]
    """)


def test_a_hook_may_flush_or_close_its_writer(monkeypatch):
    def hook(value, _):
        {2: writer.flush, 4: writer.close}.get(value, int)()
        return value

    monkeypatch.setitem(avrocore.write.LOGICAL_WRITERS, "long-noted", hook)
    schema = {"type": "array", "items": {"type": "long", "logicalType": "noted"}}
    writer = avrocore.Writer(out := io.BytesIO(), schema)
    for record in ([0], [1, 2], [3]):
        writer.write(record)
    with pytest.raises(avrocore.AvroError, match="closed"):
        writer.write([5, 4])
    assert load(out.getvalue()) == [[0], [1, 2], [3]]


def test_an_interrupted_write_to_a_full_pipe_is_finished_on_closing():
    alone("""
        source, sink = os.pipe()
        got = []
        def drain(*_):
            thread.start()
            raise KeyboardInterrupt
        thread = threading.Thread(target=lambda: got.extend(avrocore.reader(open(source, "rb"))))
        signal.signal(signal.SIGALRM, drain)
        accepted = 0
        with contextlib.suppress(KeyboardInterrupt), open(sink, "wb") as pipe:
            with avrocore.Writer(pipe, "long") as writer:
                signal.setitimer(signal.ITIMER_REAL, 0.3)
                while True:
                    writer.write(accepted)
                    accepted += 1
        thread.join()
        assert got == list(range(accepted + 1))
    """)


def test_an_interrupt_inside_a_stream_of_the_callers_is_reported():
    class Interrupted(io.BytesIO):
        def write(self, data):
            if self.tell():
                raise KeyboardInterrupt
            return super().write(data)

    with (
        pytest.warns(RuntimeWarning, match="may be lost"),
        pytest.raises(KeyboardInterrupt),
        avrocore.Writer(Interrupted(), "long", sync_interval=1) as writer,
    ):
        writer.write(1)


@pytest.mark.parametrize("target", ['"a.avro"', 'open("a.avro", "wb")'])
def test_a_forked_child_writes_nothing_of_its_parents(target):
    alone(f"""
        with avrocore.Writer({target}, "long") as writer:
            writer.write(1)
            if not (child := os.fork()):
                try:
                    writer.write(2)
                except avrocore.errors.UsageError:
                    sys.exit()
                sys.exit(1)
            assert os.waitpid(child, 0)[1] == 0
    """)
    assert read("a.avro") == [1]


def test_a_forked_child_leaves_the_partial_file_to_its_parent():
    alone("""
        def records():
            yield 1
            if not (child := os.fork()):
                sys.exit()
            os.waitpid(child, 0)
            yield 2
        avrocore.writer("a.avro", "long", records())
    """)
    assert read("a.avro") == [1, 2]


class Interrupting(io.BytesIO):
    is_armed = False

    def read(self, size):
        if self.is_armed:
            self.is_armed = False
            raise KeyboardInterrupt
        return super().read(size)

    def __next__(self):
        return self.read(2)


@pytest.mark.parametrize(
    ("data", "reader"),
    [
        (dump(ROW, ROWS), avrocore.reader),
        (dump(ROW, ROWS), avrocore.block_reader),
        (b"1\n2\n", lambda stream: avrocore.json_reader(stream, "long")),
    ],
    ids=["reader", "block_reader", "json_reader"],
)
def test_an_interrupted_reader_does_not_look_finished(data, reader):
    items = reader(stream := Interrupting(data))
    stream.is_armed = True
    with pytest.raises(KeyboardInterrupt):
        next(items)
    for _ in range(2):
        with pytest.raises(avrocore.AvroError, match="stopped by KeyboardInterrupt"):
            list(items)


def test_the_library_installs_no_signal_handler():
    def records():
        yield int(signal.getsignal(signal.SIGTERM) == signal.SIG_DFL)

    avrocore.writer("a.avro", "long", records())
    assert read("a.avro") == [1]


def test_without_locks_only_one_process_may_append(monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.lockf", no_locks)
    monkeypatch.setattr("fcntl.fcntl", no_locks)
    first, second = (avrocore.Writer("a.avro", "long", append=True) for _ in range(2))
    for number, writer in enumerate([first, second, first]):
        writer.write(number)
        writer.flush()
    second.close()
    alone("""
        with avrocore.Writer("a.avro", "long", append=True) as writer:
            writer.write(3)
    """)
    first.write(4)
    with pytest.raises(avrocore.ConcurrentWriteError, match="no locks"):
        first.close()
    with avrocore.Writer("a.avro", "long", append=True) as writer:
        writer.write(5)
    assert read("a.avro") == [0, 1, 2, 3, 5]
