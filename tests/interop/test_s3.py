"""S3 through moto, on loopback, with every request and byte counted."""

import os
import threading
import time
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from moto.core import DEFAULT_ACCOUNT_ID
from moto.s3.models import s3_backends
from moto.server import DomainDispatcherApplication, create_backend_app
from support.kit import dump, record
from support.lakes import Lake
from werkzeug.serving import make_server

import avrocore
import avrocore.dask
from avrocore import arrow
from avrocore._dataset.listing import find_files

BLOB = record("Blob", n="long", data="bytes")


def blobs(count):
    return dump(BLOB, [{"n": n, "data": os.urandom(1000)} for n in range(count)])


@dataclass
class Traffic:
    """A WSGI application that watches another."""

    app: object
    requests: list = field(default_factory=list)
    sizes: list = field(default_factory=list)
    running: list = field(default_factory=list)
    overlaps: list = field(default_factory=list)

    def __call__(self, environ, start_response):
        method, path = environ["REQUEST_METHOD"], environ["PATH_INFO"]
        self.requests.append((method, path))
        self.running.append(path)
        self.overlaps.append(len(self.running))
        time.sleep(0.01)
        body = b"".join(self.app(environ, start_response))
        self.running.pop()
        if method == "GET" and path.endswith(".avro"):
            self.sizes.append(len(body))
        return [body]

    def reset(self):
        self.requests, self.sizes, self.overlaps = [], [], []


@pytest.fixture(scope="module")
def store():
    traffic = Traffic(DomainDispatcherApplication(create_backend_app))
    server = make_server("127.0.0.1", 0, traffic, threaded=True)
    threading.Thread(target=server.serve_forever).start()
    options = {"endpoint_url": f"http://127.0.0.1:{server.port}", "key": "test", "secret": "test"}
    try:
        Lake("s3://lake", **options).filesystem.mkdir("lake")
        yield traffic, options
    finally:
        server.shutdown()


@pytest.fixture
def s3(store, aws_environment):
    traffic, options = store

    def save(files, ending="[1]"):
        lake = Lake(f"s3://lake/{os.urandom(4).hex()}{ending}", **options)
        for name, data in files.items():
            lake.filesystem.pipe_file(f"{lake.path}/{name}", data)
        traffic.reset()
        return lake.root

    return save, traffic, {"storage_options": options}


@pytest.mark.parametrize(("files", "rows"), [(40, 2), (40, 50), (2, 5000)])
def test_each_byte_is_fetched_once(s3, files, rows):
    (save, traffic, options), data = s3, blobs(rows)
    root = save({f"k={n}/a.avro": data for n in range(files)})
    assert arrow.read_table(root, **options).num_rows == files * rows
    assert sum(traffic.sizes) == files * len(data)
    assert len(traffic.requests) <= 5 + files * (2 if rows < 1000 else 5)
    assert max(traffic.overlaps) >= min(files, 4)


def test_a_schema_costs_only_headers_and_a_filter_spares_all_but_one(s3):
    (save, traffic, options), data = s3, blobs(2000)
    root = save({f"k={n}/a.avro": data for n in range(4)})
    assert arrow.dataset(root, **options).schema.names == ["n", "data", "k"]
    assert avrocore.is_avro(f"{root}/k=0/a.avro", **options)
    assert traffic.sizes == [4096] * 5
    traffic.reset()
    filter = (pc.field("k") == 2) & (pc.field("n") < 3)
    assert arrow.read_table(root, filter=filter, **options).num_rows == 3
    assert {path[-10:] for _, path in traffic.requests if ".avro" in path} == {
        "k=2/a.avro",
        "k=3/a.avro",
    }
    assert sum(traffic.sizes) == 4096 + len(data)
    traffic.reset()
    assert arrow.read_table(root, n_rows=1, **options).num_rows == 1
    assert sum(traffic.sizes) < len(data)


def test_rows_are_fetched_once_in_few_requests(s3):
    (save, traffic, options), data = s3, blobs(5000)
    assert len(list(avrocore.reader(save({"a.avro": data}) + "/a.avro", **options))) == 5000
    assert (sum(traffic.sizes), len(traffic.sizes)) == (len(data), 3)


@pytest.mark.parametrize("size", ["200kB", "2MB"])
def test_dask_fetches_little_twice(cluster, s3, size):
    (save, traffic, options), data = s3, blobs(5000)
    frame = avrocore.dask.read_avro(save({"a.avro": data}), blocksize=size, **options)
    assert list(frame["n"].compute()) == list(range(5000))
    assert sum(traffic.sizes) <= 1.25 * len(data)


def test_writing(cluster, s3):
    save, _, options = s3
    root, table = save({}), pa.table({"n": range(4), "k": ["[a]", "[a]", "b c", "b c"]})
    arrow.write_table(table, f"{root}/one/a[1].avro", **options)
    arrow.write_dataset(table, f"{root}/tree", ["k"], **options)
    frame = avrocore.dask.read_avro(f"{root}/tree", **options)
    avrocore.dask.to_avro(frame, f"{root}/dask", partition_on=["k"], **options)
    for source in ("one/a[1].avro", "one/*.avro", "tree", "tree/*/*", "dask"):
        assert arrow.read_table(f"{root}/{source}", **options).to_pylist() == table.to_pylist()
    assert len(Lake(root, **options["storage_options"]).names()) == 5
    with pytest.raises(FileExistsError):
        arrow.write_dataset(table, f"{root}/tree", **options)
    with pytest.raises(FileNotFoundError):
        arrow.write_dataset(table, "s3://mistyped/tree", **options)


@pytest.mark.parametrize("fetches", [1, 2])
def test_an_object_that_is_replaced_while_it_is_read(s3, fetches):
    save, _, options = s3
    root = save({"a.avro": blobs(9000), "b.avro": blobs(9000)})
    batches = arrow.read_batches(root, threads=1, **options)
    if fetches == 2:
        next(batches)
    other = Lake(root, skip_instance_cache=True, **options["storage_options"])
    other.filesystem.pipe_file(f"{other.path}/a.avro", blobs(9000))
    with pytest.raises(OSError, match="replaced while it was read.*a.avro"):
        batches.read_all()


@pytest.mark.parametrize("glob", ["*/*.avro", "k=*/*.avro", "**/*.avro"])
def test_a_glob_finds_the_note_in_a_partition_at_no_cost(s3, glob):
    (save, traffic, options), data, requests = s3, blobs(1), []
    note = {"k=0/_temporary-0123456789ab.note": b'{"added": ["a.avro"], "removed": []}'}
    for count in (2, 12):
        root = save({f"k={n}/a.avro": data for n in range(count)} | note, ending="")
        assert len(find_files(f"{root}/{glob}", options["storage_options"])) == count - 1
        requests.append(len(traffic.requests))
    # The glob is made twice, and s3fs lists each folder for a single star.
    assert requests[1] - requests[0] <= (0 if "**" in glob else 2 * 10)


def test_a_commit_between_two_pages_of_a_listing_is_not_seen_in_part(s3, store, monkeypatch):
    def app(environ, start_response):
        if "continuation-token" in environ["QUERY_STRING"] and not is_written:
            is_written.append(True)
            for key in "az":
                backend.put_object("lake", f"{folder}/k={key}/{name}", b"")
        return served(environ, start_response)

    save, traffic, options = s3
    root, backend, is_written = save({}), s3_backends[DEFAULT_ACCOUNT_ID]["aws"], []
    folder, name = root.rpartition("/")[2], "part-20260101T000000000000-0-000000-0123456789ab.avro"
    for number in range(1001):
        backend.put_object("lake", f"{folder}/k=m/{number}.avro", b"")
    served = traffic.app
    monkeypatch.setattr(traffic, "app", app)
    assert len(find_files(root, options["storage_options"])) == 1003
