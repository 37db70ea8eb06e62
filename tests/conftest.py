import time

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def set_zone():
    """Sets the process's time zone until the test ends."""
    with pytest.MonkeyPatch.context() as patch:

        def set_zone(name):
            patch.setenv("TZ", name)
            time.tzset()

        yield set_zone
    time.tzset()


@pytest.fixture
def in_utc(set_zone):
    set_zone("UTC")


@pytest.fixture
def server(monkeypatch):
    """A schema registry on loopback."""
    from support.kafka import RegistryServer  # Not every test's environment has its client.

    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    server = RegistryServer()
    yield server
    server.stop()
