"""The stand-in as fixtures."""

import httpx
import pytest

from tests.exchange.atlas_stand_in.server import PASSWORD, USER, StandIn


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
