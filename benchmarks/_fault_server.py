"""A real server for the fault trials, and a home with something of everything in it."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import httpx
from _fault_phases import VARIABLE
from _measuring import ROOT

from kglake import Lake

sys.path.append(str(ROOT))
from tests import forking

_WATCHED = "benchmarks._fault_phases"
forking.PRELOADED[forking.COMMAND] += f" {_WATCHED} kglake.web.server kglake.sources.files.files"
forking.PRELOADED[forking.WORKER] += " kglake.sources.files.files kglake.store.shacl.examiner pyarrow.csv"

TABLE = "shop/raw/customers.csv"
# `kglake`, but for a hook that refuses every connection and look-up of a name, whatever a request asks for.
_CONFINED = """
import sys
def confine(event, arguments):
    is_look_up = event in ("socket.getaddrinfo", "socket.gethostbyname") and arguments[0] != "127.0.0.1"
    if is_look_up or event in ("socket.connect", "socket.sendto"):
        print("Traceback: the server tried to connect to", arguments, file=sys.stderr, flush=True)
        raise PermissionError("no connections in a fault trial")
sys.addaudithook(confine)
from kglake.cli import main
main()
"""


class Served:
    """It has no allowed location, endpoint, content store or embedding model. Its log is `log`, which is replaced.

    With a file for its `phases`, it notes them there, and may scan the folder `scanned` beside its log. It and its
    workers are then forks of a process that has done their imports, and has never opened a home.
    """

    def __init__(self, home: Path, log: Path, *, phases: Path | None = None) -> None:
        self.log, self.url = log, ""
        environment = {name: value for name, value in os.environ.items() if not name.startswith("KGLAKE_")}
        environment |= {"KGLAKE_EMBEDDING_MODEL": str(log.parent / "no-model"), "HF_HUB_OFFLINE": "1"}
        start, program = subprocess.Popen, [sys.executable, "-c", _CONFINED, "serve"]
        if phases:
            environment |= {VARIABLE: str(phases), "PYTHONPATH": str(ROOT)}
            start, program = forking.start, [sys.executable, "-m", _WATCHED, "serve"]
            program += ["--allow-location", str(log.with_name("scanned"))]
        with log.open("wb") as output:
            self.process = start([*program, "--home", str(home), "--port", "0"], stderr=output, env=environment)

    def has_started(self) -> bool:
        if found := re.search(r"at (http://\S+) ", self.log.read_text()):
            self.url = found[1]
        elif self.process.poll() is not None:
            sys.exit(f"The server did not start:\n{self.log.read_text()}")
        return bool(found)

    def client(self, token: str | None = None) -> httpx.Client:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(base_url=self.url, headers=headers, trust_env=False, verify=False, timeout=300)

    def tracebacks(self) -> list[str]:
        """The end of each one in its log."""
        text = self.log.read_text(errors="replace")
        return sorted({each.strip()[-600:] for each in re.findall(r"Traceback.*\n(?:[ \t].*\n)*", text)})

    def __enter__(self):
        while not self.has_started():
            time.sleep(0.01)
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()


def furnish(home: Path, accounts: int = 0) -> dict[str, str]:
    """With `accounts`, gives the tokens of `operator`, `admin`, and so many users from `user0` on."""
    examples = ROOT / "examples"
    with Lake.open(home, actor="admin") as lake:
        lake.ingest(examples / "shop", tags=examples / "shop-tags.csv")
        lake.imports.sql(examples / "shop.sql")
        lake.directories.add("inbox")
        lake.files.upload(("note.csv", b"id,note\n1,first\n"), directory="inbox")
        lake.datapoints.add("dataset", "Shop")
        if not accounts:
            return {}
        enabled = lake.accounts.enable()
        users = {f"user{number}": lake.users.add(f"user{number}").token for number in range(accounts)}
        lake.access.grant("inbox", "everyone", "rwd")
        return {"operator": enabled.operator.token, "admin": enabled.admin.token, **users}


def check(home: Path, tenant: str | None = None) -> list[str]:
    """What `kglake check` finds. While a server holds the home, the server does the checking."""
    with Lake.open(home, tenant=tenant) as lake:
        report = lake.check()
    return [f"kglake check: {each}" for each in (*report.problems, *report.inconsistencies)]
