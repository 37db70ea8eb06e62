"""The Arrow path on one thread, beside fastavro's rows and the readers written in Rust or C++."""

import io
import json
import os
from functools import cache

import fastavro
import pytest
from shapes import SHAPES, records_of
from workloads import WORKLOADS

import avrocore
from avrocore import arrow

os.environ["POLARS_MAX_THREADS"] = "1"

import duckdb
import duckdb_extensions
import jetliner
import polars
import polars_avro
import pyruhvro
import rugo.avro


def leaves(value):
    """The values that are not null, in order: the same however a union is laid out."""
    if isinstance(value, dict | list):
        return [
            leaf
            for one in (value.values() if isinstance(value, dict) else value)
            for leaf in leaves(one)
        ]
    return [] if value is None else [value]


def rows_in(path):
    with open(path, "rb") as file:
        return list(fastavro.reader(file))


def read_with_rugo(path, columns=None):
    with rugo.avro.read_avro(str(path), columns=columns, max_threads=1) as reader:
        return list(reader)


@cache
def database():
    connection = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    duckdb_extensions.import_extension("avro", con=connection)
    return connection.execute("load avro")


def read_with_duckdb(path, columns=("*",)):
    query = f"select {', '.join(columns)} from read_avro(?)"
    return database().execute(query, [str(path)]).to_arrow_table()


@pytest.fixture(params=[*WORKLOADS, *SHAPES])
def case(request, tmp_path):
    """The table of the report, a name, a schema, its records, and a file that holds them."""
    name = request.param
    if name in SHAPES:
        table, (schema, make) = "column shapes", SHAPES[name]
        records = records_of(make, 50_000 if name == "three fields" else 2000)
    else:
        table, schema, records = "columns", WORKLOADS[name].schema, WORKLOADS[name].records(0.5)
    avrocore.writer(path := tmp_path / "rows.avro", schema, records, sync_interval=64_000)
    return table, name, schema, records, path


@pytest.fixture
def path(workload, tmp_path):
    _, shape, records = workload
    avrocore.writer(path := tmp_path / "rows.avro", shape.schema, records, sync_interval=64_000)
    return path


def attempt(run):
    """Peers that cannot do a workload are shown as failing. A Rust panic is no Exception."""
    try:
        return run()
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        pytest.xfail(f"{type(error).__name__}: {error}"[:80])


def check(table, path):
    table.validate(full=True)
    assert leaves(table.to_pylist(maps_as_pydicts="strict")) == leaves(rows_in(path))


READERS = {
    "fastavro": rows_in,
    "avrocore": lambda path, **options: arrow.read_table(path, threads=1, **options),
    "polars": polars.read_avro,
    "polars-avro": polars_avro.read_avro,
    "jetliner": jetliner.read_avro,
    "rugo": read_with_rugo,
    "DuckDB": read_with_duckdb,
}


@pytest.mark.parametrize("library", READERS)
def test_read_table(measure, case, library):
    table, name, _, _, path = case
    if library == "avrocore":
        check(READERS[library](path), path)
    else:
        assert attempt(lambda: READERS[library](path)) is not None
    measure(table, "read", name, library, "fastavro", lambda: READERS[library](path))


@pytest.mark.parametrize("codec", ["deflate", "snappy", "zstandard"])
@pytest.mark.parametrize("library", READERS)
def test_compressed_columns(measure, workload, tmp_path, library, codec):
    name, shape, records = workload
    path = tmp_path / "rows.avro"
    avrocore.writer(path, shape.schema, records, codec, sync_interval=64_000)
    if library == "avrocore":
        check(READERS[library](path), path)
    else:
        assert attempt(lambda: READERS[library](path)) is not None
    measure("compressed", codec, name, library, "fastavro", lambda: READERS[library](path))


@pytest.mark.parametrize("library", READERS)
def test_one_field(measure, workload, path, library):
    name, shape, _ = workload
    first = shape.schema["fields"][0]

    def run():
        if library != "fastavro":
            return READERS[library](path, columns=[first["name"]])
        with open(path, "rb") as file:
            return list(fastavro.reader(file, {**shape.schema, "fields": [first]}))

    if library == "avrocore":
        assert run().to_pylist() == [{first["name"]: row[first["name"]]} for row in rows_in(path)]
    else:
        assert attempt(run) is not None
    measure("columns", "one field", name, library, "fastavro", run)


@pytest.mark.parametrize("library", ["fastavro", "avrocore", "pyruhvro"])
def test_decode_messages(measure, case, library):
    table, name, schema, records, path = case
    messages = list(map(avrocore.Encoder(schema).encode, records))
    parsed, text = fastavro.parse_schema(schema), json.dumps(schema)
    run = {
        "fastavro": lambda: [
            fastavro.schemaless_reader(io.BytesIO(one), parsed) for one in messages
        ],
        "avrocore": lambda: arrow.decode_messages(messages, schema),
        "pyruhvro": lambda: pyruhvro.deserialize_array(messages, text),
    }[library]
    if library == "avrocore":
        check(run(), path)
    else:
        assert len(attempt(run)) == len(messages)
    measure(table, "messages", name, library, "fastavro", run)


@pytest.mark.parametrize("library", ["fastavro", "avrocore", "polars", "polars-avro"])
def test_write_table(measure, case, library):
    table, name, schema, records, path = case
    data = (
        attempt(lambda: polars_avro.read_avro(path))
        if "polars" in library
        else arrow.read_table(path)
    )
    write = {
        "fastavro": lambda out: fastavro.writer(out, schema, records),
        "avrocore": lambda out: arrow.write_table(data, out, schema=schema, threads=1),
        "polars": lambda out: data.write_avro(out, name="Row"),
        "polars-avro": lambda out: polars_avro.write_avro(data, out),
    }[library]
    if library == "avrocore":
        write(copy := path.with_suffix(".copy"))
        assert rows_in(copy) == rows_in(path)
    else:
        attempt(lambda: write(io.BytesIO()))
    measure(table, "write", name, library, "fastavro", lambda: write(io.BytesIO()))


@pytest.mark.parametrize("threads", [1, 2])
def test_threads(measure, workload, path, threads):
    name, shape, records = workload
    avrocore.writer(path, shape.schema, records * 10, codec="deflate", sync_interval=64_000)
    assert arrow.read_table(path, threads=2).equals(arrow.read_table(path, threads=1))
    label = f"threads={threads}"
    measure(
        "threads",
        "read, deflate",
        name,
        label,
        "threads=1",
        lambda: arrow.read_table(path, threads=threads),
    )
