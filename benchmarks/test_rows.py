"""Files and messages as Python records, beside the other Avro libraries."""

import io
import itertools
import json
from collections import deque

import avro.datafile
import avro.io
import avro.schema
import cavro
import fastavro
import pytest

import avrocore
import avrocore.write


class DropIn:
    """fastavro's API."""

    def __init__(self, module, schema):
        self.module, self.schema = module, module.parse_schema(schema)

    def read(self, data, reader_schema=None):
        return self.module.reader(io.BytesIO(data), reader_schema)

    def write(self, records, codec="null"):
        self.module.writer(out := io.BytesIO(), self.schema, records, codec=codec)
        return out.getvalue()

    def schemaless_reader(self, message):
        return self.module.schemaless_reader(io.BytesIO(message), self.schema)

    def schemaless_writer(self, record):
        self.module.schemaless_writer(out := io.BytesIO(), self.schema, record)
        return out.getvalue()

    decode, encode = schemaless_reader, schemaless_writer


class Avrocore(DropIn):
    def __init__(self, schema):
        super().__init__(avrocore, schema)
        self.decode, self.encode = avrocore.Decoder(schema).decode, avrocore.Encoder(schema).encode


class Cavro:
    options = cavro.DEFAULT_OPTIONS.replace(record_decodes_to_dict=True)

    def __init__(self, schema):
        self.schema = cavro.Schema(schema, options=self.options)
        self.decode, self.encode = self.schema.binary_decode, self.schema.binary_encode

    def read(self, data):
        return cavro.ContainerReader(io.BytesIO(data), options=self.options)

    def write(self, records):
        with cavro.ContainerWriter(out := io.BytesIO(), self.schema, codec="null") as writer:
            writer.write_many(records)
        return out.getvalue()


class Apache:
    def __init__(self, schema):
        self.schema = avro.schema.parse(json.dumps(schema))

    def read(self, data):
        return avro.datafile.DataFileReader(io.BytesIO(data), avro.io.DatumReader())

    def write(self, records):
        writer = avro.datafile.DataFileWriter(
            out := io.BytesIO(), avro.io.DatumWriter(), self.schema
        )
        for record in records:
            writer.append(record)
        writer.flush()
        return out.getvalue()


LIBRARIES = {
    "avrocore": Avrocore,
    "fastavro": lambda schema: DropIn(fastavro, schema),
    "cavro": Cavro,
    "avro": Apache,
}
PAIR = ["avrocore", "fastavro"]


def with_text_ids(value):
    """Apache's library takes and gives a UUID as text."""
    if isinstance(value, dict):
        return {key: with_text_ids(item) for key, item in value.items()}
    return str(value) if type(value).__name__ == "UUID" else value


def drain(values):
    deque(values, maxlen=0)


@pytest.mark.parametrize(
    ("job", "library"),
    [
        *(("read", library) for library in LIBRARIES),
        *(
            (job, one)
            for job in ("read, newer schema", "read, snappy", "read, deflate")
            for one in PAIR
        ),
    ],
)
def test_read(measure, workload, job, library):
    name, shape, records = workload
    variant = job.partition(", ")[2]
    arguments = [shape.evolved] if variant == "newer schema" else []
    reference, subject = DropIn(fastavro, shape.schema), LIBRARIES[library](shape.schema)
    data = reference.write(records, "null" if arguments or not variant else variant)
    expected = list(reference.read(data, *arguments))
    if library == "avro":
        expected = list(map(with_text_ids, expected))
    assert list(subject.read(data, *arguments)) == expected
    rounds = 1 if library == "avro" else 7
    measure(
        "rows",
        job,
        name,
        library,
        "fastavro",
        lambda: drain(subject.read(data, *arguments)),
        rounds,
    )


@pytest.mark.parametrize(
    ("job", "library"),
    [
        *(("write", library) for library in LIBRARIES),
        *((job, library) for job in ("write, snappy", "write, deflate") for library in PAIR),
    ],
)
def test_write(measure, workload, job, library):
    name, shape, records = workload
    arguments = job.split(", ")[1:]
    reference, subject = DropIn(fastavro, shape.schema), LIBRARIES[library](shape.schema)
    given = list(map(with_text_ids, records)) if library == "avro" else records
    got = list(reference.read(subject.write(given, *arguments)))
    assert got == list(reference.read(reference.write(records)))
    rounds = 1 if library == "avro" else 7
    measure(
        "rows", job, name, library, "fastavro", lambda: subject.write(given, *arguments), rounds
    )


@pytest.mark.parametrize(
    ("job", "library"),
    [
        *((job, library) for job in ("schemaless_reader", "schemaless_writer") for library in PAIR),
        *((job, library) for job in ("decode", "encode") for library in (*PAIR, "cavro")),
    ],
)
def test_messages(measure, workload, job, library):
    name, shape, records = workload
    reference, call = DropIn(fastavro, shape.schema), getattr(LIBRARIES[library](shape.schema), job)
    messages = list(map(reference.encode, records))
    expected = list(map(reference.decode, messages))
    reads = job in ("decode", "schemaless_reader")
    inputs = messages if reads else records
    results = list(map(call, inputs))
    assert (results if reads else list(map(reference.decode, results))) == expected
    measure("rows", job, name, library, "fastavro", lambda: drain(map(call, inputs)))


def as_list(module, schema, records):
    data = DropIn(fastavro, schema).write(records)
    return lambda: list(module.reader(io.BytesIO(data)))


def one_by_one(module, schema, records):
    def run():
        writer = module.write.Writer(out := io.BytesIO(), schema, sync_marker=bytes(16))
        for record in records:
            writer.write(record)
        writer.flush()
        return out

    return run


def validating(module, schema, records):
    parsed, validate, few = module.parse_schema(schema), module.validate, records[:2000]
    return lambda: [validate(record, parsed) for record in few]


def from_json(module, schema, records):
    fastavro.json_writer(text := io.StringIO(), schema, records[:300])
    return lambda: list(module.json_reader(io.StringIO(text.getvalue()), schema))


OTHER_JOBS = {
    "list(reader)": as_list,
    "Writer.write": one_by_one,
    "validate": validating,
    "json_reader": from_json,
}


@pytest.mark.parametrize("module", [avrocore, fastavro], ids=PAIR)
@pytest.mark.parametrize("job", OTHER_JOBS)
def test_other_jobs(measure, workload, job, module):
    name, shape, records = workload
    run, reference = (OTHER_JOBS[job](one, shape.schema, records) for one in (module, fastavro))

    def values(result):
        is_file = isinstance(result, io.BytesIO)
        return list(fastavro.reader(io.BytesIO(result.getvalue()))) if is_file else result

    assert values(run()) == values(reference())
    measure("rows", job, name, module.__name__, "fastavro", run)


@pytest.mark.parametrize("module", [avrocore, fastavro], ids=PAIR)
@pytest.mark.parametrize("job", ["read", "write"])
def test_first_use(measure, workload, job, module):
    name, shape, records = workload
    message, serial = DropIn(fastavro, shape.schema).encode(records[0]), itertools.count()

    def run():
        fresh = DropIn(module, {**shape.schema, "namespace": f"{job}{next(serial)}"})
        return fresh.decode(message) if job == "read" else fresh.encode(records[0])

    assert run() == (DropIn(fastavro, shape.schema).decode(message) if job == "read" else message)
    measure("first", f"parse and {job}", name, module.__name__, "fastavro", run, 50)
