import keyring
import pytest
from keyring.backend import KeyringBackend

from tests.pacs import orthanc as server
from tests.ui.conftest import no_bundled_plugins, start, themed  # noqa: F401
from thyroview.pacs import credentials


class MemoryKeyring(KeyringBackend):
    priority = -1

    def __init__(self):
        super().__init__()
        self.held = {}

    def set_password(self, service, username, password):
        self.held[service, username] = password

    def get_password(self, service, username):
        return self.held.get((service, username))

    def delete_password(self, service, username):
        self.held.pop((service, username), None)


@pytest.fixture(autouse=True)
def secrets(monkeypatch):
    """Keep every test out of the user's own keyring."""
    backend = MemoryKeyring()
    monkeypatch.setattr(keyring.core, "_keyring_backend", backend)
    monkeypatch.setattr(credentials, "_for_this_run", {})
    return backend.held


@pytest.fixture(scope="session")
def running_orthanc(require, tmp_path_factory):
    require(server.INSTALLED, server.HOW_TO_INSTALL)
    with server.running(tmp_path_factory.mktemp("orthanc")) as orthanc:
        yield orthanc


@pytest.fixture
def orthanc(running_orthanc):
    running_orthanc.empty()
    return running_orthanc
