"""Fixtures for every test: real homes, a real server and the shared data."""

import gc
import os
import signal
import tempfile
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import pytest

from kglake import Lake
from kglake.features.topics.settings import TopicSettings
from tests.forking import fork_workers
from tests.harness import Folder, Server, Team

ROOT = Path(__file__).parent.parent
pytest_plugins = [
    "tests.atlas.atlas_stand_in.fixtures",
    "tests.collibra.collibra_stand_in.fixtures",
    "tests.database_servers",
    "tests.object_store",
]
# Each test gets a user's cache of its own, but the embedding model is downloaded only once.
os.environ.setdefault("HF_HOME", str(Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "huggingface"))
MEMORY, DISK = "/dev/shm", os.environ.setdefault("TEST_DISK_TMPDIR", tempfile.gettempdir())


def pytest_configure():
    """A new store syncs dozens of files, so temporary ones go to memory if it has room and TMPDIR is not set."""
    # A shell starts a background job with Ctrl-C ignored, and the commands that tests interrupt would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    fork_workers()
    if "TMPDIR" not in os.environ and os.access(MEMORY, os.W_OK):
        space = os.statvfs(MEMORY)
        if space.f_bavail * space.f_frsize > 8 << 30 and not space.f_flag & os.ST_NOEXEC:
            os.environ["TMPDIR"] = tempfile.tempdir = MEMORY


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks every library that any test imports


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI has all the data and programs, so a test that skips there has checked nothing, and fails."""
    report = yield
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"No test may skip in CI. {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def shared_data():
    folder = (ROOT / os.environ.get("KGLAKE_TEST_DATA", "../shared/data")).resolve()
    if not folder.is_dir():
        pytest.skip("the real test data is absent; point KGLAKE_TEST_DATA at it")
    return folder


@pytest.fixture(scope="session")
def model():
    """The real embedding model, downloaded if need be."""
    from kglake.features.topics.embedding_model import load_model

    return load_model(TopicSettings.embedding_model, download=True)


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path, request):
    for name in list(os.environ):
        if name.startswith("KGLAKE_") and not name.startswith("KGLAKE_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user-cache"))
    if request.node.get_closest_marker("cold"):
        monkeypatch.setenv("KGLAKE_TEST_COLD", "1")


@pytest.fixture
def home(tmp_path, request):
    if request.node.get_closest_marker("on_disk"):
        with tempfile.TemporaryDirectory(dir=DISK) as folder:
            yield Path(folder) / "home"
    else:
        yield tmp_path / "home"


@pytest.fixture
def lake(home):
    with Lake.open(home, actor="ada") as opened:
        yield opened


@pytest.fixture
def folder(tmp_path):
    """A small lake's files."""
    files = Folder(tmp_path / "files")
    files.write("sales/2024.csv", "id,amount,email\n1,9.5,a@example.org\n2,,b@example.org\n")
    files.write("sales/2023.csv", "id,amount\n1,3\n")
    files.write("people.json", '[{"name": "Ada", "address": {"zip": "01234"}, "address.zip": 5}]')
    files.write("notes.md", "# Notes\n")
    return files


@pytest.fixture
def scanned(lake, folder):
    lake.ingest(folder.path, name="lake")
    return lake


@pytest.fixture
def serve(home):
    """Starts `kglake serve` on the test's home."""
    with ExitStack() as stack:
        yield lambda *flags: stack.enter_context(Server(home, *flags))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A server that a module's tests share."""
    with Server(tmp_path_factory.mktemp("served") / "home") as running:
        yield running


@pytest.fixture(scope="module")
def new_team(tmp_path_factory):
    """Adds a tenant to a server with accounts, which a module's tests share."""
    numbers = count(1)
    with Server(tmp_path_factory.mktemp("tenants") / "home") as running, Lake.open(running.home) as operator:
        token = operator.accounts.enable().operator.token

        def add(*users):
            name = f"tenant-{next(numbers)}"
            return Team(running, token, name, operator.tenants.add(name).token).add(*users)

        yield add


@pytest.fixture
def team(new_team):
    return new_team("ann", "bob", "cy")
