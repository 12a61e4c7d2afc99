"""A real server for the fault trials, and a home with something of everything in it."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import httpx
from _measuring import KGLAKE, ROOT

from kglake import Lake

sys.path.append(str(ROOT))
from tests import forking

forking.PRELOADED[forking.COMMAND] += " kglake.web.server kglake.sources.files.files"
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

    A `forked` server and its workers are forks of a process that has done their imports, and has never opened a home.
    """

    def __init__(self, home: Path, log: Path, *, forked: bool = False) -> None:
        self.log = log
        environment = {name: value for name, value in os.environ.items() if not name.startswith("KGLAKE_")}
        environment |= {"KGLAKE_EMBEDDING_MODEL": str(log.parent / "no-model"), "HF_HUB_OFFLINE": "1"}
        start, program = (forking.start, KGLAKE) if forked else (subprocess.Popen, [sys.executable, "-c", _CONFINED])
        with log.open("wb") as output:
            self.process = start(
                [*program, "serve", "--home", str(home), "--port", "0"], stderr=output, env=environment
            )
        while not (found := re.search(r"at (http://\S+) ", log.read_text())):
            if self.process.poll() is not None:
                sys.exit(f"The server did not start:\n{log.read_text()}")
            time.sleep(0.01)
        self.url = found[1]

    def client(self, token: str | None = None) -> httpx.Client:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(base_url=self.url, headers=headers, trust_env=False, verify=False, timeout=300)

    def tracebacks(self) -> list[str]:
        """The end of each one in its log."""
        text = self.log.read_text(errors="replace")
        return sorted({each.strip()[-600:] for each in re.findall(r"Traceback.*\n(?:[ \t].*\n)*", text)})

    def __enter__(self):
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


def check(home: Path) -> list[str]:
    """What `kglake check` finds. While a server holds the home, the server does the checking."""
    with Lake.open(home) as lake:
        report = lake.check()
    return [f"kglake check: {each}" for each in (*report.problems, *report.inconsistencies)]
