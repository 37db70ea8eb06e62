import hashlib

import pytest
from support.kit import DATE, enum, field, fixed, mapping, record

from avrocore.schema import FINGERPRINT_ALGORITHMS, fingerprint, to_parsing_canonical_form


def test_only_what_parsing_needs_is_kept():
    schema = record(
        "a.R", d=field(DATE, default=1, doc="x"), e=enum("E", "X"), m=mapping("E"), f=fixed("F", 2)
    )
    assert to_parsing_canonical_form(schema) == (
        '{"name":"a.R","type":"record","fields":[{"name":"d","type":"int"},'
        '{"name":"e","type":{"name":"a.E","type":"enum","symbols":["X"]}},'
        '{"name":"m","type":{"type":"map","values":"a.E"}},'
        '{"name":"f","type":{"name":"a.F","type":"fixed","size":2}}]}'
    )


@pytest.mark.parametrize(
    ("algorithm", "expected"),
    [
        ("CRC-64-AVRO", (8247732601305521295).to_bytes(8, "little").hex()),
        ("MD5", hashlib.md5(b'"int"').hexdigest()),
        ("SHA-256", hashlib.sha256(b'"int"').hexdigest()),
    ],
)
def test_fingerprints(algorithm, expected):
    assert fingerprint('"int"', algorithm) == expected


def test_every_listed_algorithm_works():
    assert hashlib.algorithms_guaranteed < FINGERPRINT_ALGORITHMS
    assert all(fingerprint('"int"', name) for name in FINGERPRINT_ALGORITHMS)
