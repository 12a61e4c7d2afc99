"""The stand-in as fixtures."""

import httpx
import pytest

from tests.atlas.atlas_stand_in.server import PASSWORD, USER, StandIn


@pytest.fixture(scope="session")
def _atlas_server(shared_data):
    server = StandIn(shared_data / "atlas/models")
    with httpx.Client(base_url=f"{server.url}/api/atlas/v2", auth=(USER, PASSWORD), trust_env=False) as client:
        yield server, client
    server.close()


@pytest.fixture
def atlas(_atlas_server):
    """An empty Atlas."""
    server = _atlas_server[0]
    server.reset()
    yield server
    assert not server.bugs, server.bugs[0]


@pytest.fixture
def steward(_atlas_server, atlas):
    """Someone else who works in that Atlas."""
    return _atlas_server[1]


@pytest.fixture
def atlas_config(atlas, tmp_path, monkeypatch):
    """Gives a config for that Atlas, with more keys in its section."""
    monkeypatch.setenv("ATLAS_USER", USER)
    monkeypatch.setenv("ATLAS_PASSWORD", PASSWORD)
    section = {"url": atlas.url, "user_env": "ATLAS_USER", "password_env": "ATLAS_PASSWORD", "backoff_seconds": 0}
    return lambda state="state", **more: {"state": str(tmp_path / state), "atlas": section | more}
