"""`kill -9` under mixed writes, in large commits, and while recovering, migrating and stopping.

The server that recovers from one kill is audited, and is the next to be killed.
"""

import shutil
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from random import Random

import httpx
from _fault_migrations import kill_migrations
from _fault_phases import PHASES, Killer
from _fault_server import Served, check, forking, furnish
from _fault_writes import BulkWriter, Granter, State, Writer

from kglake import Lake

_WRITERS = 4
# The kill comes after some writes and a pause, so that a slow machine gets as far as a quick one.
_MOST_WRITES, _LONGEST_PAUSE = 12, 0.05
_MIGRATIONS_SHARE, _MOST_KILLS_IN_RECOVERY = 0.24, 4
# The work under way at each kill of a home. A check reads the whole home, so the large commits come last, and then
# another home is taken.
_ROUNDS = ("writes", "writes", "stop", "writes", "writes", "graph", "graph", "graph")
_LAST_ROUNDS = ("graph", "graph", "scan")
_AIMS = {
    "graph": ("logging a large commit", *3 * ["applying a large commit"]),
    "scan": ("drafting a scan", "applying a large commit"),
}


def _send(write: Callable[[], httpx.Response], *, is_repeated: bool = True) -> list[str]:
    """Until the server is gone."""
    with suppress(httpx.TransportError):
        while (answer := write()).is_success:
            if not is_repeated:
                return []
        return [f"{answer.url.path} got {answer.status_code}: {answer.text[:300]}"]
    return []


def _stray(home: Path, http: httpx.Client) -> list[str]:
    named = {part for part in http.get("/api/v1/backup/parts").json()["sizes"] if part.startswith("content/")}
    held = {path.relative_to(home).as_posix() for path in home.glob("content/*/**/*") if path.is_file()}
    return [f"{each} belongs to no file." for each in held - named]


class _Series:
    """The life of one home. With accounts, it is audited through their views."""

    def __init__(self, home: Path, tokens: dict[str, str], killer: Killer, chance: Random) -> None:
        self._home, self._tokens, self._killer, self._chance = home, tokens, killer, chance
        self._writers = [Writer(f"w{number}", Random(chance.random())) for number in range(_WRITERS)]
        self._bulk, self._granter = BulkWriter(), Granter(Random(chance.random()))
        self._clients = [*self._writers, self._bulk, *([self._granter] if tokens else [])]

    @property
    def acknowledged(self) -> int:
        return sum(each.acknowledged for each in self._clients)

    def _start(self) -> Served:
        return Served(self._home, self._home.with_name("server.log"), phases=self._killer.path)

    def round(self, work: str | None) -> list[str]:
        """Audit the home, and then kill its server in this work. Without any, the server is stopped."""
        with self._start() as server, ExitStack() as stack, ThreadPoolExecutor(_WRITERS + 2) as threads:
            names = ("operator", "admin", "user0")
            operator, admin, self._granter.reader = (
                stack.enter_context(server.client(self._tokens.get(name))) for name in names
            )
            checked = threads.submit(check, self._home)
            try:
                faults = self._audit(admin, is_last=not work) + _stray(self._home, operator) + checked.result()
                if work and not faults:
                    faults = self._kill_in(work, server, threads, operator, admin)
            except httpx.HTTPStatusError as error:
                faults = [f"{error.request.url.path} got {error.response.status_code}.", *checked.result()]
        return faults + server.tracebacks()

    def _audit(self, http: httpx.Client, *, is_last: bool) -> list[str]:
        state = State(http)
        faults = [fault for each in self._clients for fault in each.audit(http, state, download_all=is_last)]
        stale = {path for path in state.found ^ state.checksums.keys() if path.startswith("inbox/")}
        return faults + [f"Search and the list of files disagree on {stale}."] * bool(stale)

    def _kill_in(
        self, work: str, server: Served, threads: ThreadPoolExecutor, operator: httpx.Client, admin: httpx.Client
    ) -> list[str]:
        chance, killer = self._chance, self._killer
        # Writers that never pause would take most of the time of a large commit, so it has only one beside it.
        writers = self._writers[:1] if work in _AIMS else self._writers
        writes = [partial(each.write, (admin, operator)[number % 2]) for number, each in enumerate(writers)]
        writes += [partial(self._granter.write, admin)] if self._tokens and work not in _AIMS else []
        due = self.acknowledged + chance.randint(0, _MOST_WRITES)
        writing = [threads.submit(_send, write) for write in writes]
        if work in _AIMS:
            scan = partial(self._bulk.scan, operator, self._home.with_name("scanned"))
            write = scan if work == "scan" else partial(self._bulk.replace_graph, operator)
            large = threads.submit(_send, write, is_repeated=False)
            killer.aim(chance.choice(_AIMS[work]), large.done)
        else:
            while self.acknowledged < due and not all(it.done() for it in writing):
                time.sleep(0.002)
            time.sleep(chance.uniform(0, _LONGEST_PAUSE))
            phase = chance.choice(("commit", "updating a view", "indexing")) if self._tokens else "commit"
            killer.aim(phase, lambda: self.acknowledged > due + _MOST_WRITES or all(it.done() for it in writing))
        has_failed = server.process.poll() is not None or any(it.done() for it in writing)
        if work == "stop" and self._tokens:
            server.process.terminate()
            killer.aim("keeping a view", lambda: server.process.poll() is not None)
        killer.kill(server.process)
        faults = [fault for each in writing + ([large] if work in _AIMS else []) for fault in each.result()]
        return faults + ["The server ended, or failed a client, before it was killed."] * has_failed

    def kill_in_recovery(self, phase: str) -> tuple[bool, list[str]]:
        """Also says whether the server came to that phase."""
        is_due = self._killer.aim(phase, (server := self._start()).has_started)
        self._killer.kill(server.process)
        return is_due, server.tracebacks()


def _furnished(home: Path, accounts: int, killer: Killer) -> tuple[Path, dict[str, str]]:
    """A home that a server has used, and so with the views and indexes that it kept."""
    tokens = furnish(home, accounts)
    with Lake.open(home) as lake:
        for name in Granter.GRANTEES if accounts else ():
            lake.directories.add(name)
            lake.files.upload(("secret.csv", f"id,{name}\n1,2\n".encode()), directory=name)
    _Series(home, tokens, killer, Random(0)).round(None)
    return home, tokens


def run(folder: Path, kills: int, seed: int) -> list[str]:
    """Every second home has accounts. The trial ends with the first home that has a fault."""
    forking.fork_workers()
    BulkWriter.fill(folder / "scanned")
    killer, acknowledged, number = Killer(folder / "phases", chance := Random(seed)), 0, 0
    faults = kill_migrations(folder, round(kills * _MIGRATIONS_SHARE), killer, chance)
    in_old_homes, killer = killer.hits, Killer(folder / "phases", chance)
    models = [_furnished(folder / f"model-{accounts}", accounts, killer) for accounts in (1, 0)]

    def left() -> int:
        return kills - in_old_homes.total() - killer.hits.total()

    while left() and not faults:
        model, tokens = models[number % 2]
        series, found = _Series(home := shutil.copytree(model, folder / "home"), tokens, killer, chance), []
        for work in (*_ROUNDS, _LAST_ROUNDS[number % len(_LAST_ROUNDS)]):
            found += series.round(work) if left() and not found else []
            for _ in range(min(left(), chance.randint(0, _MOST_KILLS_IN_RECOVERY if work in _AIMS else 1))):
                is_due, tracebacks = series.kill_in_recovery("replay" if work in _AIMS else "opening")
                found += tracebacks
                if not is_due:
                    break
        faults += [f"Home {number}: {each}" for each in found or series.round(None)]
        acknowledged, number = acknowledged + series.acknowledged, number + 1
        shutil.rmtree(home)
    print(f"Kills: {kills - left()} of them among {acknowledged:,} acknowledged writes, and {len(faults)} faults")
    for homes, hits in (("Homes of format 1", in_old_homes), ("Homes in use", killer.hits)):
        print(f"{homes}:", ", ".join(f"{hits[phase]} in {phase}" for phase in (*PHASES, "other") if hits[phase]))
    return faults
