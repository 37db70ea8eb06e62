"""What we write, Java reads, and the other way round."""

import datetime as dt
import random
import struct
import uuid
from decimal import Decimal

from support import kit
from support.generate import Generator
from support.mutate import mutated

import avrocore
from avrocore import compatibility
from avrocore.messages import SingleObjectDecoder, SingleObjectEncoder
from avrocore.schema import fingerprint, lint, to_parsing_canonical_form

SCHEMAS = 2100
CODECS = ["null", "deflate", "snappy", "zstandard", "bzip2", "xz"]


def neutral(value):
    """As `Oracle.neutral`."""
    if isinstance(value, dict):
        return {key: neutral(item) for key, item in value.items()}
    if isinstance(value, list):
        return [neutral(item) for item in value]
    if isinstance(value, float):
        return f"real {struct.pack('>d', value).hex()}"
    return f"bytes {value.hex()}" if isinstance(value, bytes) else value


def underlying(path, reader_schema=None):
    return kit.exactly(neutral(list(avrocore.reader(path, reader_schema, logical_types=False))))


def cases(folder):
    for seed in range(SCHEMAS):
        yield (
            seed,
            Generator(random.Random(seed)),
            folder / f"{seed}.avro",
            CODECS[seed % len(CODECS)],
        )


def test_java_reads_our_files_as_we_do(java, tmp_path):
    requests = []
    for _, made, path, codec in cases(tmp_path):
        values = [made.value() for _ in range(6)]
        avrocore.writer(path, made.schema, values, codec=codec, sync_interval=200)
        assert list(avrocore.reader(path)) == values
        request = {"do": "read", "schema": made.schema, "path": path}
        requests += [request, request | {"reader": made.changed()}]
    for request, answer in zip(requests, java(requests), strict=True):
        assert kit.exactly(answer) == underlying(request["path"], request.get("reader")), (
            request,
            answer,
        )


def test_we_read_the_files_of_java_as_it_does(java, tmp_path):
    requests = []
    for seed, made, path, codec in cases(tmp_path):
        request = {"schema": made.schema, "path": path}
        requests.append(request | {"do": "write", "codec": codec, "seed": seed})
        requests.append(request | {"do": "read", "reader": made.changed()})
    for request, answer in zip(requests, java(requests), strict=True):
        assert kit.exactly(answer) == underlying(request["path"], request.get("reader")), (
            request,
            answer,
        )


def test_canonical_forms_and_fingerprints_agree(java, tmp_path):
    schemas = [made.changed() for _, made, _, _ in cases(tmp_path)]
    answers = java({"do": "describe", "schema": schema} for schema in schemas)
    for schema, answer in zip(schemas, answers, strict=True):
        form = to_parsing_canonical_form(schema)
        rabin = int.from_bytes(
            bytes.fromhex(fingerprint(form, "CRC-64-AVRO")), "little", signed=True
        )
        assert answer == [form, rabin, fingerprint(form, "SHA-256")]


def test_logical_types_mean_the_same_in_java(java, tmp_path):
    identifier = uuid.UUID("25f95c12-d66b-4070-b581-0d92ec959193")
    table = [
        (kit.decimal(30, 2), Decimal("-1234567890123456789012.8"), "-1234567890123456789012.80"),
        (kit.decimal(5, 2) | kit.fixed("F", 9), Decimal("-1.28"), "-1.28"),
        (kit.BIG_DECIMAL, Decimal("-1.500"), "-1.500"),
        (kit.BIG_DECIMAL, Decimal("12E+40"), "1.2E+41"),
        (kit.UUID_TEXT, identifier, str(identifier)),
        (kit.UUID_FIXED, identifier, str(identifier)),
        (kit.DURATION, avrocore.Duration(14, 31, 7), "P1Y2M31T00:00:00.007"),
        (kit.DATE, dt.date(1582, 10, 10), "1582-10-10"),
        (kit.TIME_MILLIS, kit.MOMENT.time(), "05:06:07.891"),
        (kit.TIME_MICROS, kit.MOMENT.time(), "05:06:07.891234"),
        (kit.MILLIS, kit.MOMENT.replace(year=1900), "1900-03-04T05:06:07.891Z"),
        (kit.NANOS, kit.MOMENT, "2021-03-04T05:06:07.891234Z"),
        (kit.LOCAL_MICROS, kit.MOMENT, "2021-03-04T05:06:07.891234"),
    ]
    requests = []
    for index, (schema, value, _) in enumerate(table):
        avrocore.writer(path := tmp_path / f"{index}.avro", schema, [value])
        requests.append({"do": "convert", "schema": schema, "path": path})
    assert java(requests) == [[text] for _, _, text in table]


def test_single_object_messages_are_those_of_java(java):
    made = [Generator(random.Random(seed)) for seed in range(300)]
    values = [one.value() for one in made]
    messages = [
        SingleObjectEncoder(one.schema).encode(value)
        for one, value in zip(made, values, strict=True)
    ]
    answers = java(
        {"do": "single-object", "schema": one.schema, "message": message.hex()}
        for one, message in zip(made, messages, strict=True)
    )
    for one, value, message, answer in zip(made, values, messages, answers, strict=True):
        assert (answer[:20], len(answer)) == (message.hex()[:20], 2 * len(message))
        assert SingleObjectDecoder([one.schema]).decode(bytes.fromhex(answer)) == value


def test_compatibility_verdicts_are_those_of_java(java, tmp_path):
    pairs = []
    for _, made, _, _ in cases(tmp_path):
        newer = made.changed(risk=0.15)
        pairs += [(made.schema, newer), (newer, made.schema)]
    answers = java({"do": "compatible", "schema": old, "reader": new} for old, new in pairs)
    for (old, new), answer in zip(pairs, answers, strict=True):
        causes = [problem.cause for problem in compatibility.check(new, [old]).problems]
        # Java lets a decimal's bytes be read as a string, since it looks at no logical type.
        shared = [cause for cause in causes if "would be another value" not in cause]
        assert (not shared) == answer, (old, new)
    assert 0.3 < sum(answers) / len(answers) < 0.7


def test_a_schema_that_passes_lint_parses_in_java(java):
    generated = [Generator(random.Random(seed)).changed() for seed in range(SCHEMAS)]
    mutants = [mutated(one, random.Random(n)) for n, one in enumerate(generated * 8)]
    passed = [schema for schema in [*generated, *mutants] if not lint(schema)]
    assert SCHEMAS < len(passed) < len(mutants) * 3 // 4
    answers = java({"do": "parse", "schema": schema} for schema in passed)
    assert [pair for pair in zip(answers, passed, strict=True) if pair[0] is not True][:5] == []
