"""Kills servers while they open and migrate homes of format 1. Each home must end as if nothing had happened."""

import shutil
from pathlib import Path
from random import Random

from _fault_phases import Killer
from _fault_server import Served, check
from _measuring import ROOT

from kglake.store.log import Log

_SAMPLES = sorted(path for path in ROOT.glob("tests/*/homes/format-1*") if path.is_dir())
_KILLS_A_HOME = 4


def _logs(home: Path) -> list[Path]:
    return sorted(path.relative_to(home) for path in home.glob("**/commits.log"))


def _new_commits(sample: Path, home: Path, log: Path) -> list[set[bytes]]:
    """The rows of each, without those that name the commit, whose id and time are never the same."""
    records = Log(home / log).records((sample / log).stat().st_size)
    return [{row for some in it.rows() for row in some if it.header.id.encode() not in row} for it in records]


def _finish(sample: Path, home: Path) -> tuple[list[str], dict[Path, list[set[bytes]]]]:
    tenants = [None, *(path.name for path in sample.glob("tenants/*"))]
    faults = [fault for tenant in tenants for fault in check(home, tenant)]
    for log in _logs(sample):
        if not (home / log).read_bytes().startswith((sample / log).read_bytes()):
            faults.append(f"{log} has lost commits of format 1.")
    return faults, {log: _new_commits(sample, home, log) for log in _logs(sample)}


def kill_migrations(folder: Path, kills: int, killer: Killer, chance: Random) -> list[str]:
    """Until the killer has made so many in all. A home is killed again and again, until it has been migrated."""
    home, faults, expected = folder / "old", [], {}
    for sample in _SAMPLES:
        found, expected[sample] = _finish(sample, shutil.copytree(sample, home))
        faults += [f"{sample.name}, without a kill: {each}" for each in found]
        shutil.rmtree(home)
    while killer.hits.total() < kills:
        shutil.copytree(sample := chance.choice(_SAMPLES), home)
        found = []
        for phase in chance.choices(
            ("opening", "migration"), (1, 4), k=min(_KILLS_A_HOME, kills - killer.hits.total())
        ):
            server = Served(home, folder / "server.log", phases=killer.path)
            is_due = killer.aim(phase, server.has_started)
            killer.kill(server.process)
            found += server.tracebacks()
            due = (log for log, commits in expected[sample].items() if commits)
            if not is_due or all((home / log).stat().st_size > (sample / log).stat().st_size for log in due):
                break
        problems, commits = _finish(sample, home)
        if commits != expected[sample]:
            problems.append("Its migration differs from one without kills.")
        faults += [f"{sample.name}: {each}" for each in found + problems]
        shutil.rmtree(home)
    return faults
