import pytest
from support.kafka import RegistryServer


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    server = RegistryServer()
    yield server
    server.stop()
