"""A listing has the files from before a commit or those from after it, however their steps mix."""

import glob
import itertools
import json
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import fsspec
import pyarrow as pa
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from support.lakes import Lake, part

from avrocore import arrow, errors
from avrocore._dataset.commit_notes import CommitFiles
from avrocore._dataset.listing import find_files
from avrocore._storage.edited_folder import EditedFolder


def write(lake, ways, mode="append", below="", **options):
    """A row in each partition: `"ax"` is `k=a/j=x`, and `"x"` is `j=x`."""
    keys = {"k": [way[0] for way in ways]} if not below else {}
    keys["j"] = [way[-1] for way in ways]
    table = pa.table({"n": range(len(ways)), **keys})
    arrow.write_dataset(table, lake.root + below, list(keys), mode=mode, **options)


def append(*ways):
    return lambda lake: write(lake, ways)


def compact(lake):
    arrow.compact(lake.root)


COMMITS = {
    "append": lambda lake: write(lake, ["ax", "bx", "by", "cx", "ex"]),
    "retry": lambda lake: write(lake, ["bx", "by", "cx", "dx"], basename="x"),
    "backfill": lambda lake: write(lake, ["ax", "bx", "by", "dx"], "overwrite_partitions"),
    "overwrite elsewhere": lambda lake: write(lake, ["ax", "bz", "ex"], "overwrite"),
    "compact": compact,
    "append to a partition": lambda lake: write(lake, "wxyz", below="/k=b"),
    "overwrite a partition": lambda lake: write(lake, "wz", "overwrite", below="/k=b"),
}
SERIES = {name: [commit] for name, commit in COMMITS.items()} | {
    "appends in turn": [append(way) for way in ("bx", "cx", "dx", "by", "cx", "bx")],
    "append and compact": [append("bx", "cz", "dz"), compact, append("dx", "bz", "cy"), compact],
}


def on_each_call(monkeypatch, owner, name, action):
    original = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a, **k: (action(), original(*a, **k))[1])


def on_each_look(monkeypatch, action):
    """Call `action` before this thread lists a folder or reads a commit's file."""
    reader, is_busy = threading.current_thread(), []

    def act():
        if threading.current_thread() is reader and not is_busy:
            is_busy.append(True)
            action()
            is_busy.pop()

    # As a store does, take a request for each part of a tree.
    monkeypatch.setattr(MemoryFileSystem, "find", fsspec.AbstractFileSystem.find)
    for owner, name in [
        *((os, "scandir"), (os, "listdir"), (MemoryFileSystem, "ls")),
        *((CommitFiles, "read_outcome"), (CommitFiles, "read_note")),
    ]:
        on_each_call(monkeypatch, owner, name, act)


class Stepped:
    """Runs a commit in a thread, which moves, creates or removes a file only when it is told to."""

    def __init__(self, monkeypatch, commit):
        self._may_go, self._waits = threading.Semaphore(0), threading.Semaphore(0)
        self._is_over = False
        for owner in (EditedFolder, *EditedFolder.__subclasses__()):
            for name in ("move", "create", "remove"):
                on_each_call(monkeypatch, owner, name, self._wait)
        self._future = ThreadPoolExecutor(1).submit(self._run, commit)
        assert self._waits.acquire(timeout=60)

    def _run(self, commit):
        try:
            commit()
        finally:
            self._is_over = True
            self._waits.release()

    def _wait(self):
        self._waits.release()
        assert self._may_go.acquire(timeout=60)

    def advance(self, steps):
        for _ in range(steps):
            if not self._is_over:
                self._may_go.release()
                assert self._waits.acquire(timeout=60)

    def finish(self):
        self.advance(1000)
        self._future.result(60)


@pytest.fixture(autouse=True)
def files_in_turn(monkeypatch):
    """One thread changes the files, so that a seed fixes the order of all steps."""
    for module in ("committing", "commit_notes"):
        monkeypatch.setattr(f"avrocore._dataset.{module}.side_by_side", _in_turn)
    monkeypatch.setattr(os, "fsync", lambda _: None)


def _in_turn(function, items, *, is_remote):
    return (function(item) for item in items)


def age(lake):
    """Set the folders' times back, since the clock of a file system is coarse."""
    for folder in glob.glob(glob.escape(lake.root) + "/**/", recursive=True):
        os.utime(folder, (time.time() - 60,) * 2)


@pytest.mark.parametrize("source", ["", "/*/*/*.avro", "/**/*.avro", "/k=*", "/k=b"])
@pytest.mark.parametrize("name", SERIES)
def test_a_commit_is_seen_whole_or_not_at_all(lake, monkeypatch, name, source):
    def listed():
        return [file.name for file in find_files(lake.root + source)]

    def commit_all(states):
        for commit in SERIES[name]:
            commit(lake)
            states.append(listed())

    def interleaved(rng, patch, states):
        commit = Stepped(patch, lambda: commit_all(states))
        commit.advance(rng.choice([0, 0, rng.randrange(12)]))
        looks, reach = itertools.count(), rng.choice([10, 25, 60])
        bursts = {
            rng.randrange(reach): rng.choice([1, 2, 3, 5, 16, 32, 99])
            for _ in range(rng.randint(1, 5))
        }
        on_each_look(patch, lambda: commit.advance(bursts.get(next(looks), 0)))
        try:
            return listed()
        finally:
            commit.finish()

    write(lake, ["bx", "by", "cx", "dx"], basename="x")
    write(lake, ["bx", "by", "dx"])
    files = {one: lake.filesystem.cat_file(f"{lake.path}/{one}") for one in lake.names()}
    before = listed()
    for seed in range(20):
        with monkeypatch.context() as patch:
            age(lake)
            found = interleaved(random.Random(seed), patch, states := [before])
        assert found in states and len(states) == 1 + len(SERIES[name]), seed
        for one in lake.names():
            lake.filesystem.rm_file(f"{lake.path}/{one}")
        lake.save(files)


@pytest.mark.parametrize("source", ["", "/*/*.avro"])
def test_appends_that_never_pause_keep_no_reader_waiting(lake, monkeypatch, source):
    numbers = itertools.count()
    lake.write([-1] * 3, "abc")
    age(lake)
    on_each_look(monkeypatch, lambda: lake.write([next(numbers)] * 3, "abc"))
    found = lake.numbers(source)
    assert {found.count(number) for number in found} == {3} and next(numbers) < 50


def test_a_folder_that_is_replaced_during_each_listing_is_refused(lake, monkeypatch):
    lake.write([1, 1], "ab")
    age(lake)
    on_each_look(monkeypatch, lambda: lake.write([2, 2], "ab", "overwrite"))
    with pytest.raises(errors.ConcurrentWriteError, match=r"t\[1\] during 20 listings; try again"):
        find_files(lake.root)


def test_a_glob_honours_a_note_in_a_partition(lake):
    note = json.dumps({"added": ["new.avro"], "removed": []}).encode()
    files = {"k=a/old.avro": part(1), "k=a/new.avro": part(2)}
    lake.save(files | {"k=a/_temporary-0123456789ab.note": note})
    assert lake.numbers("/*/*.avro") == [1]


def test_a_quiet_folder_on_a_disk_is_listed_once(tmp_path, monkeypatch):
    (lake := Lake(tmp_path)).write([1, 2], "ab")
    looks = []
    on_each_look(monkeypatch, lambda: looks.append(1))
    assert (len(find_files(lake.root)), len(looks)) == (2, 3)
