"""Drives the real product: files on disk, the command line and the server."""

import io
import os
import re
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

import httpx
import pytest

from kglake import Lake
from tests.forking import start

KGLAKE = [sys.executable, "-m", "kglake"]
_ticks = count(1_700_000_000)


def seeded(usual):
    """Runs a test once for each seed. KGLAKE_TEST_SEEDS asks for more than the few that keep the suite quick."""
    return pytest.mark.parametrize("seed", range(int(os.environ.get("KGLAKE_TEST_SEEDS", usual))))


class Folder:
    def __init__(self, path):
        self.path = path

    def write(self, name, content):
        """Each write gets a later modification time, however coarse the file system's clock."""
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        os.utime(file, (tick := next(_ticks), tick))
        return file

    def move(self, old, new):
        (self.path / new).parent.mkdir(parents=True, exist_ok=True)
        (self.path / old).rename(self.path / new)

    def remove(self, name):
        (self.path / name).unlink()


def run(home, *arguments, status=0, env=None, input=None, timeout=None, **options):
    """Runs a command, and checks its exit status and that it printed no traceback."""
    environment = os.environ | {"KGLAKE_HOME": str(home)} | (env or {})
    pipes = dict.fromkeys(["stdout", "stderr"] if input is None else ["stdin", "stdout", "stderr"], subprocess.PIPE)
    with start([*KGLAKE, *map(str, arguments)], text=True, env=environment, **pipes, **options) as process:
        try:
            output = process.communicate(input, timeout)
        finally:
            process.kill()
    done = subprocess.CompletedProcess(process.args, process.returncode, *output)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def column(lake, query, **parameters):
    return sorted(row[0] for row in lake.query(query, parameters=parameters).rows)


def dumped(lake, graph=None):
    output = io.BytesIO()
    lake.dump(output, graph=graph)
    return set(output.getvalue().decode().split("\n")[:-1])


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.001)
    return found


class Server:
    def __init__(self, home, *flags, **options):
        self.home = home
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        steady = "--set", "download_batch_seconds=86400"  # or a commit could come at any point of a test
        command = [*KGLAKE, "serve", "--home", str(home), "--port", "0", *steady, *map(str, flags)]
        self.process = start(command, stderr=self._log, **options)
        found = wait_for(
            lambda: re.search(r'(?:at |"url": ")(http://[^\s"]+)[ "]', self.log) or self.process.poll() is not None
        )
        assert self.process.poll() is None, self.log
        self.url = found[1]
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=120)

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def query(self, text, accept="application/sparql-results+json"):
        return self.http.post("/sparql", data={"query": text}, headers={"Accept": accept})

    def update(self, text):
        return self.http.post("/sparql", data={"update": text})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()
        self.process.terminate()
        self.process.wait(30)
        log = self.log
        self._log.close()
        assert "Traceback" not in log, log


def triples(lake, graph=None, at=None):
    """A graph's asserted and inferred triples, as N-Triples terms."""
    output, pattern = io.BytesIO(), f"GRAPH <{graph}> {{ ?s ?p ?o }}" if graph else "?s ?p ?o"
    lake.query_to(output, f"CONSTRUCT {{ ?s ?p ?o }} WHERE {{ {pattern} }}", format="ntriples", at=at)
    return {tuple(row[:-2].split(" ", 2)) for row in output.getvalue().decode().split("\n")[:-1]}


def insert(lake, turtle, verb="INSERT"):
    return lake.update(f"PREFIX : <urn:x:> {verb} DATA {{ {turtle} }}")


def delete(lake, turtle):
    return insert(lake, turtle, "DELETE")


def holds(lake, pattern, **options):
    return bool(lake.query(f"PREFIX : <urn:x:> ASK {{ {pattern} }}", **options))


class Team:
    """The accounts of one tenant on a server, each as a `Lake`: `team.admin`, `team.operator`, and those added."""

    def __init__(self, server, operator_token, tenant, admin_token):
        self.server, self.tenant = server, tenant
        self.tokens = {"operator": operator_token, "admin": admin_token}
        self._lakes = {}

    def add(self, *names, by="admin", **options):
        for name in names:
            self.tokens[name] = self[by].users.add(name, **options).token
        return self

    def __getitem__(self, name):
        if name not in self._lakes:
            self._lakes[name] = Lake.connect(self.server.url, token=self.tokens[name], tenant=self.tenant)
        return self._lakes[name]

    __getattr__ = __getitem__

    def http(self, name, method, path, headers=None, **options):
        headers = {"Authorization": f"Bearer {self.tokens[name]}", "Kglake-Tenant": self.tenant, **(headers or {})}
        return self.server.http.request(method, path, headers=headers, **options)


def content_of(home):
    """The bytes of every file in a home's content store, staged ones too."""
    return sorted(path.read_bytes() for path in (home / "content").glob("*/**/*") if path.is_file())
