"""Threads that share our objects, or change what we are working on. Run them on 3.14t too."""

import copy
import dataclasses
import enum
import gc
import io
import itertools
import os
import subprocess
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from support import kit
from support.kit import HOOKED, ROW, ROWS, array, dump, encode, load, mapping, optional, record
from workloads import WORKLOADS

import avrocore
from avrocore import errors

THREADS = 4
ROUNDS = 3000


@pytest.fixture(autouse=True)
def switching_often():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)


def together(work):
    """The results of `work(number)`, begun on several threads at the same moment."""
    barrier = threading.Barrier(THREADS)

    def begin(number):
        barrier.wait()
        return work(number)

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(begin, range(THREADS)))


def while_changed(change, work):
    """Call `work` many times, while another thread calls `change` with 0, 1, 2 and so on."""
    done = threading.Event()

    def keep_changing():
        for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            change(number)

    with ThreadPoolExecutor(1) as pool:
        changing = pool.submit(keep_changing)
        try:
            for _ in range(ROUNDS):
                work()
        finally:
            done.set()
        changing.result()


def test_no_module_turns_the_gil_on():
    script = """if True:
        import importlib.machinery, pathlib, sys, avrocore
        root = pathlib.Path(avrocore.__file__).parent
        for path in root.rglob("*" + importlib.machinery.EXTENSION_SUFFIXES[0]):
            __import__(".".join(path.relative_to(root.parent).parts).rsplit(".", 2)[0])
        import avrocore.cli.main, avrocore.idl
        for codec in ("deflate", "snappy", "zstandard"):
            avrocore.writer(__import__("io").BytesIO(), "int", [1], codec=codec)
        print("avrocore._engine.columns.batches" in sys.modules, end=" ")
        print(getattr(sys, "_is_gil_enabled", lambda: True)())
    """
    settings = {name: value for name, value in os.environ.items() if name != "PYTHON_GIL"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=settings, text=True)
    assert printed.split() == ["True", str(not sysconfig.get_config_var("Py_GIL_DISABLED"))]


@pytest.mark.parametrize("name", WORKLOADS)
def test_threads_that_share_coders_and_schemas_get_what_one_thread_gets(name):
    workload = WORKLOADS[name]
    records = workload.records(300 / workload.rows)
    messages = [encode(workload.schema, one) for one in records]
    values = [kit.decode(workload.schema, one) for one in messages]
    for attempt in range(3):  # The first use of each program is a race too.
        plain = {**workload.schema, "doc": f"attempt {attempt}"}
        parsed = avrocore.parse_schema(plain)
        encoder, decoder = avrocore.Encoder(plain), avrocore.Decoder(plain)

        def work(number, plain=plain, parsed=parsed, encoder=encoder, decoder=decoder):
            schema = [plain, parsed][number % 2]
            for value, message in zip(values, messages, strict=True):
                assert encoder.encode(value) == message
                assert encode(schema, value, strict=number > 1) == message
                assert decoder.decode(message) == kit.decode(schema, message) == value
                assert avrocore.validate(value, schema)

        together(work)


def test_threads_meet_more_classes_members_and_keys_than_the_caches_hold():
    item = record("Item", n="long", size=kit.enum("Size", "S", "L"))
    schema = mapping(["null", record("Other", text="string"), item])
    encoder, decoder = avrocore.Encoder(schema), avrocore.Decoder(schema)
    kinds = [
        (
            dataclasses.make_dataclass("Item", ["n", "size"][:: (-1) ** n], slots=n % 3 == 0),
            enum.Enum("Size", {"S": "S", "L": "L"}),
        )
        for n in range(300)
    ]

    def work(number):
        for n in range(1500):
            cls, sizes = kinds[n * (2 * number + 1) % len(kinds)]
            size, key = "SL"[n % 2], f"{number} {n}"
            data = encoder.encode({key: cls(n=n, size=sizes[size])})
            assert decoder.decode(data) == {key: {"n": n, "size": size}}

    together(work)


def test_threads_share_coders_whose_hooks_call_back_in(hook):
    schema = avrocore.parse_schema(record("Box", n="long", inner=optional(HOOKED)))
    encoder, decoder = avrocore.Encoder(schema), avrocore.Decoder(schema)
    hook(encoder.encode, decoder.decode)

    def work(_):
        for n in range(400):
            value = {"n": n, "inner": {"n": -n, "inner": {"n": 0, "inner": None}}}
            assert decoder.decode(encoder.encode(value)) == value
            assert decoder.decode(encode(schema, value)) == value
            assert encode(record(f"R{n}", n="int"), {"n": 1}) == b"\x02"  # The caches turn over.

    together(work)


def test_a_new_hook_reaches_every_thread_while_they_work(hook):
    latest = 0
    hook(bytes, lambda _: 0)
    decoder = avrocore.Decoder(HOOKED)

    def change(number):
        nonlocal latest
        hook(bytes, lambda _: number)
        latest = number

    def work():
        installed = latest
        assert decoder.decode(b"\0") >= installed

    while_changed(change, work)


def test_a_thread_that_ends_leaves_nothing_in_a_shared_decoder():
    decoder, message = avrocore.Decoder(mapping("long")), encode(mapping("long"), {"key": 1})
    keys = {}
    for _ in range(20):
        together(lambda _: keys.update((id(key), key) for key in decoder.decode(message)))
    gc.collect()
    keys["held by nothing else"] = text(0)
    *counts, least = [sys.getrefcount(key) for key in keys.values()]
    assert sum(count > least for count in counts) <= 1  # With the GIL, all threads share one cache.


@dataclasses.dataclass
class Pair:
    a: object
    b: object


@dataclasses.dataclass(slots=True)
class SlottedPair:
    a: object
    b: object


def text(number):
    """A new object, which a change frees, and which shows whether it was read whole."""
    return chr(ord("a") + number % 26) * 200


def refill(container, number):
    container.clear()
    container += [text(number)] * (number % 40)


def rebuild(entries, number):
    entries.clear()
    entries.update(b=text(number), a=text(number + 1), **{"-type": "".join("Pair")})


def swap_entries(entries, number):
    entries.pop(f"key {number % 9}", None)
    entries[f"key {number % 7}"] = text(number)


PAIR = record("Pair", a=optional("string"), b=optional("string"))
CHANGES = {
    "field": (PAIR, lambda: {"a": text(0)}, lambda one, n: one.update(a=text(n), b=text(n))),
    "record": ([PAIR, mapping("string")], dict, rebuild),
    "map": (mapping("string"), dict, swap_entries),
    "array": (array("string"), list, refill),
    "attribute": (PAIR, lambda: Pair(None, None), lambda one, n: setattr(one, "a", text(n))),
    "slot": (PAIR, lambda: SlottedPair(None, None), lambda one, n: setattr(one, "b", text(n))),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_value_that_another_thread_changes_is_written_whole_or_refused(name):
    schema, make, change = CHANGES[name]
    values = [make() for _ in range(20)]
    encoder, decoder = avrocore.Encoder(array(schema)), avrocore.Decoder(array(schema))
    whole = {None, "Pair", *map(text, range(26))}

    def work():
        try:
            data = encoder.encode(values)
        except errors.EncodeError as error:
            assert "changed size" in str(error)
        else:
            for value in decoder.decode(data):
                assert {*(value.values() if isinstance(value, dict) else value)} <= whole

    while_changed(lambda number: change(values[number % 20], number // 20), work)


def test_a_buffer_that_another_thread_changes_gives_a_sound_string_or_an_error():
    bodies = [one.encode() for one in ("é" * 45, "a" * 90, "語" * 30)]
    buffer, decoder = bytearray(kit.sized(bodies[0])), avrocore.Decoder("string")
    body = memoryview(buffer)[2:]

    def change(number):
        body[:] = bodies[number % 3]

    def work():
        for _ in range(20):
            with suppress(errors.InvalidTextError):
                value = decoder.decode(buffer)
                assert len(value.encode()) == 90 and value.encode().decode() == value

    while_changed(change, work)


@pytest.mark.parametrize("prepare", [copy.deepcopy, avrocore.parse_schema])
def test_a_schema_that_another_thread_edits_never_gets_the_wrong_program(prepare):
    kinds = {"float": 4, "double": 8}
    schemas = [prepare(record(f"R{n}", x="float")) for n in range(700)]
    turns = itertools.cycle(schemas)
    schema = schemas[0]

    def change(number):
        kind, fields = "".join([*kinds][number % 2]), schema["fields"]
        fields[0]["type"] = kind
        fields[0] = {"name": "x", "type": kind}
        schema["fields"] = [*fields]

    def work():
        nonlocal schema
        schema = next(turns)
        assert len(encode(schema, {"x": 1.0})) in kinds.values()
        for kind, size in kinds.items():
            assert len(encode(record(schema["name"], x=kind), {"x": 1.0})) == size

    while_changed(change, work)


def test_threads_share_a_writer_and_lose_no_record():
    writer = avrocore.Writer(out := io.BytesIO(), ROW, "deflate", sync_interval=500)

    def work(number):
        for row in ROWS * 4:
            writer.write(row)
            if row["id"] % 50 == number:
                writer.flush()
            assert len(writer.io.getvalue()) < 600

    together(work)
    writer.close()
    assert sorted(load(out.getvalue()), key=str) == sorted(ROWS * 4 * THREADS, key=str)


def test_threads_append_to_one_file_and_lose_no_record(tmp_path):
    def work(number):
        for n in range(40):
            with avrocore.Writer(tmp_path / "a.avro", "long", append=True) as writer:
                writer.write(n * THREADS + number)

    together(work)
    assert sorted(avrocore.reader(tmp_path / "a.avro")) == [*range(40 * THREADS)]


def test_a_reader_that_threads_share_gives_each_record_once():
    rows = [{str(n): n} for n in range(20_000)]
    reader = avrocore.reader(io.BytesIO(dump(mapping("long"), rows, sync_interval=500)))

    def work(_):
        taken = []
        while True:
            try:
                taken.extend(reader)
                return taken
            except errors.UsageError as error:
                assert "already in use" in str(error)

    assert sorted(itertools.chain(*together(work)), key=str) == sorted(rows, key=str)


def test_a_second_thread_does_not_stop_a_reader_that_waits():
    inside, may_go_on = threading.Event(), threading.Event()

    def lines():
        inside.set()
        may_go_on.wait()
        yield from "12"

    reader = avrocore.json_reader(lines(), "int")
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(list, reader)
        inside.wait()
        try:
            with pytest.raises(errors.UsageError, match="already in use"):
                next(reader)
        finally:
            may_go_on.set()
        assert first.result() == [1, 2]
