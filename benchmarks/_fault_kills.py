"""`kill -9` at random moments under mixed writes. The server that recovers from one kill is the next to be killed."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
from _fault_server import Served, check, furnish
from _fault_writes import Writer, audit

_WRITERS = 4
# The kill comes after some writes and a pause, so that a slow machine gets as far as a quick one.
_MOST_WRITES, _LONGEST_PAUSE = 24, 0.05
# A check reads the whole home, so one home for all rounds would make the time grow as their square.
_ROUNDS_PER_HOME = 20


def _write_until_gone(server: Served, token: str | None, writer: Writer) -> list[str]:
    with server.client(token) as http, suppress(httpx.TransportError):
        while (answer := writer.write(http)).is_success:
            pass
        return [f"{answer.url.path} got {answer.status_code}: {answer.text[:300]}"]
    return []


def _stray(home: Path, http: httpx.Client) -> list[str]:
    named = {part for part in http.get("/api/v1/backup/parts").json()["sizes"] if part.startswith("content/")}
    held = {path.relative_to(home).as_posix() for path in home.glob("content/*/**/*") if path.is_file()}
    return [f"{each} belongs to no file." for each in held - named]


def _series(folder: Path, rounds: int, chance: random.Random, accounts: int) -> tuple[list[str], int]:
    home, log, faults = folder / "home", folder / "server.log", []
    tokens = furnish(home, accounts)
    writers = [Writer(f"w{number}", random.Random(chance.random())) for number in range(_WRITERS)]
    for number in range(rounds + 1):
        with Served(home, log, forked=True) as server, ThreadPoolExecutor(_WRITERS) as threads:
            with server.client(tokens.get("operator")) as http:
                checked = threads.submit(check, home)
                found = audit(http, writers, download_all=number == rounds) + checked.result() + _stray(home, http)
            if number < rounds:
                # With accounts half of the writers have a view, which is made anew after each kill.
                callers = [tokens.get(name) for name in ("admin", "operator")] * (_WRITERS // 2)
                due = sum(writer.acknowledged for writer in writers) + chance.randint(0, _MOST_WRITES)
                writing = [
                    threads.submit(_write_until_gone, server, *each) for each in zip(callers, writers, strict=True)
                ]
                while sum(it.acknowledged for it in writers) < due and not all(it.done() for it in writing):
                    time.sleep(0.002)
                time.sleep(chance.uniform(0, _LONGEST_PAUSE))
                if server.process.poll() is not None or any(it.done() for it in writing):
                    found.append("The server ended, or failed a client, before it was killed.")
                server.process.kill()
                found += [fault for each in writing for fault in each.result()]
        faults += [f"{folder.name}, after {number} kills: {each}" for each in found + server.tracebacks()]
    return faults, sum(writer.acknowledged for writer in writers)


def run(folder: Path, kills: int, seed: int) -> list[str]:
    """Every second home has accounts."""
    chance, faults, acknowledged = random.Random(seed), [], 0
    per_home = min(_ROUNDS_PER_HOME, (kills + 1) // 2)
    for number, done in enumerate(range(0, kills, per_home)):
        (place := folder / f"kills-{number}").mkdir()
        found, writes = _series(place, min(per_home, kills - done), chance, accounts=number % 2)
        faults, acknowledged = faults + found, acknowledged + writes
    print(f"Kills: {kills} of them among {acknowledged:,} acknowledged writes, and {len(faults)} faults")
    return faults
