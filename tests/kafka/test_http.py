"""confluent-kafka's real HTTP client, against a registry on loopback."""

import json

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from support.kafka import RegistryServer
from support.kit import ROW, ROWS, encode

from avrocore.errors import RegistryError, RegistryUnreachableError, UnknownSchemaError
from avrocore.kafka import Context, Deserializer, Serializer

CTX, MESSAGE = Context("rows"), b"\0\0\0\0\x01" + encode(ROW, ROWS[1])
ENCRYPT = {
    "domainRules": [{"name": "pii", "kind": "TRANSFORM", "mode": "WRITEREAD", "type": "ENCRYPT"}]
}


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    server = RegistryServer()
    yield server
    server.stop()


def client(server):
    return SchemaRegistryClient({"url": server.url, "max.retries": 0})


def test_the_registry_is_asked_once(server):
    serializer = Serializer(client(server), ROW)
    assert serializer(ROWS[1], CTX) == MESSAGE
    server.requests.clear()
    deserializer = Deserializer(client(server))
    assert [deserializer(serializer(row, CTX), CTX) for row in ROWS] == ROWS
    assert server.requests == ["GET schemas/ids/1"]


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (404, UnknownSchemaError),
        (401, RegistryError),
        (409, RegistryError),
        (503, RegistryUnreachableError),
    ],
)
def test_a_failure_says_which_and_is_not_cached(server, status, error):
    server.add("rows-value", json.dumps(ROW))
    serializer, deserializer = Serializer(client(server), ROW), Deserializer(client(server))
    server.status = status
    for call in (lambda: serializer(ROWS[1], CTX), lambda: deserializer(MESSAGE)):
        with pytest.raises(RegistryError, match=str(status)) as caught:
            call()
        assert type(caught.value) is error
    server.status = None
    assert deserializer(serializer(ROWS[1], CTX)) == ROWS[1]


def test_a_registry_that_is_down(server):
    deserializer = Deserializer(client(server))
    server.stop()
    with pytest.raises(ConnectionError, match="unreachable when asked for schema id 1"):
        deserializer(MESSAGE)


def test_the_latest_version_is_not_that_of_an_earlier_serializer(server):
    shared = client(server)
    for number, schema in enumerate(["int", "long"], 1):
        Serializer(shared, schema)(1, CTX)
        assert Serializer(shared, use_latest=True)(1, CTX)[4] == number


@pytest.mark.parametrize("options", [{}, {"auto_register": False}, {"use_latest": True}])
@pytest.mark.parametrize("text", [json.dumps(ROW), json.dumps(ROW, indent=1)])
def test_a_subject_with_data_rules_is_never_written_in_the_clear(server, options, text):
    server.add("rows-value", text, ruleSet=ENCRYPT)
    with pytest.raises(RegistryError, match=r"data rules.*pii \(ENCRYPT\)"):
        Serializer(client(server), ROW, **options)(ROWS[1], CTX)
    with pytest.raises(RegistryError, match="data rules"):
        Deserializer(client(server))(MESSAGE)
    assert len(server.versions) == 1


@pytest.mark.parametrize("auto_register", [True, False])
def test_rules_of_an_older_version_count_too(server, auto_register):
    server.add("rows-value", json.dumps(ROW), ruleSet=ENCRYPT)
    server.add("rows-value", '"int"')
    with pytest.raises(RegistryError, match="data rules"):
        Serializer(client(server), ROW, auto_register=auto_register)(ROWS[1], CTX)


def test_a_schema_of_another_format(server):
    server.add("rows-value", "message Row {}", schemaType="PROTOBUF")
    with pytest.raises(RegistryError, match="PROTOBUF schema, not Avro"):
        Deserializer(client(server))(MESSAGE)
