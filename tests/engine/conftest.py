import pytest

from avrocore.read import LOGICAL_READERS
from avrocore.write import LOGICAL_WRITERS


@pytest.fixture
def hook(monkeypatch):
    """Installs the hooks of `HOOKED`."""

    def install(write, read=lambda value: value):
        monkeypatch.setitem(LOGICAL_WRITERS, "bytes-hooked", lambda value, _: write(value))
        monkeypatch.setitem(LOGICAL_READERS, "bytes-hooked", lambda value, *_: read(value))

    return install
