"""A full disk: first filled by the server's own uploads, and then to the last byte by another program."""

import os
import random
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from _fault_server import Served, check, furnish
from _fault_writes import KINDS, PAGES, READS, Writer, audit

_SIZE_MB = 400
# Its result is too large to be kept in memory.
_LARGE = ("/sparql", {"query": "SELECT * { GRAPH ?g { ?s ?p ?o } }"})


@contextmanager
def _small_disk(folder: Path):
    """A file system of our own: ext4 in a file, or else tmpfs. Gives its folder and kind, or None without the right."""
    (disk := folder / "disk").mkdir()
    image = folder / "disk.img"
    ways = {
        "ext4": [["mkfs.ext4", "-q", "-m0", image, f"{_SIZE_MB}m"], ["mount", "-o", "loop", image, disk]],
        "tmpfs": [["mount", "-t", "tmpfs", "-o", f"size={_SIZE_MB}m", "tmpfs", disk]],
    }
    for kind, commands in ways.items():
        try:
            for command in commands:
                subprocess.run(command, check=True, capture_output=True)
        except (OSError, subprocess.CalledProcessError):
            continue
        try:
            yield disk, kind
        finally:
            subprocess.run(["umount", disk], check=True)
        return
    yield None, None


def _fill(path: Path) -> None:
    with path.open("ab", buffering=0) as file:
        for size in (1 << 20, 1 << 12, 1):
            with suppress(OSError):
                while True:
                    file.write(bytes(size))
            with suppress(OSError):
                os.fsync(file.fileno())


def _unread(clients: dict, when: str) -> list[str]:
    answers = (
        (name, route, http.get(route, params=given))
        for name, http in clients.items()
        for route, given in (*READS, *PAGES, _LARGE)
    )
    return [
        f"{when}, {name} got {it.status_code} from {at}: {it.text[:300]}"
        for name, at, it in answers
        if not it.is_success
    ]


def _unclear(response, when: str) -> list[str]:
    is_clear = response.status_code == 507 and "Make room" in response.text
    return [] if is_clear else [f"{when}, {response.url.path} got {response.status_code}: {response.text[:300]}"]


def _trial(disk: Path, folder: Path, seed: int) -> list[str]:
    home, filler, writer = disk / "home", disk / "filler", Writer("w", random.Random(seed))
    tokens, faults = furnish(home, accounts=2), []

    def write_all(when: str) -> None:
        answers = [writer.write(http, kind) for kind in KINDS * 3]
        faults.extend(f"{when}, {it.url.path} got {it.status_code}: {it.text[:300]}" for it in answers if it.is_error)

    with Served(home, folder / "disk.log") as server, ExitStack() as stack:
        clients = {name: stack.enter_context(server.client(token)) for name, token in tokens.items()}
        http, newcomer = clients["admin"], clients.pop("user1")
        faults += _unread(clients, "With room")
        write_all("With room")

        def upload(number: int):
            files = {"files": (f"large-{number}.bin", bytes(8 << 20))}
            return http.post("/api/v1/files/upload", data={"directory": "inbox"}, files=files)

        stored = 0
        while (answer := upload(stored)).is_success:
            stored += 1
        faults += _unclear(answer, "Filled by uploads") + _unread(clients, "Filled by uploads")
        for number in range(stored):
            if http.post("/api/v1/files/delete", json={"ref": f"inbox/large-{number}.bin"}).is_error:
                faults.append("Filled by uploads, a file could not be deleted.")
        write_all("After deleting files")

        for kind in KINDS:
            _fill(filler)  # again, since the server frees what it no longer needs
            if kind != "tag":  # which may change nothing, and then succeeds
                faults += _unclear(writer.write(http, kind), "Full")
        for name, client in (clients | {"a newcomer": newcomer}).items():
            _fill(filler)
            faults += _unread({name: client}, "Full")
        faults += audit(http, [writer], download_all=True)

        filler.unlink()
        write_all("With room again")
        faults += _unread(clients, "With room again") + audit(http, [writer]) + check(home)
        _fill(filler)
    faults += server.tracebacks() + ["Full, it did not stop cleanly."] * bool(server.process.returncode)

    filler.unlink()
    with Served(home, folder / "disk.log") as server, server.client(tokens["admin"]) as http:
        faults += audit(http, [writer], download_all=True) + check(home)
    print(f"Full disk: {writer.acknowledged} writes and {stored} large uploads acknowledged, and {len(faults)} faults")
    return faults + server.tracebacks()


def run(folder: Path, seed: int) -> list[str] | None:
    with _small_disk(folder) as (disk, kind):
        if disk is None:
            print("A full disk takes the right to mount a file system. Run this trial as root.")
            return None
        print(f"Full disk: {kind} of {_SIZE_MB} MB")
        return _trial(disk, folder, seed)
