"""Several threads and processes on one home."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from kglake import Lake
from kglake.store.home import Home
from kglake.store.lock import HomeLock
from tests.harness import column, run

INCREMENT = (
    "DELETE { <urn:a> <urn:n> ?n } INSERT { <urn:a> <urn:n> ?m } WHERE { <urn:a> <urn:n> ?n BIND (?n + 1 AS ?m) }"
)
COUNTER = "SELECT ?n { <urn:a> <urn:n> ?n }"


def test_an_idle_lake_blocks_nobody_and_sees_their_commits(lake, home):
    lake.update("INSERT DATA { <urn:a> <urn:n> 0 }")
    assert column(lake, COUNTER) == [0]
    run(home, "update", INCREMENT, env={"KGLAKE_LOCK_SECONDS": "5"})
    assert column(lake, COUNTER) == [1]


def test_no_update_is_lost_and_no_reader_sees_half_of_one(lake, home):
    lake.update("INSERT DATA { <urn:a> <urn:n> 0 }")
    program = (
        f"import sys, kglake\nlake = kglake.Lake.open(sys.argv[1])\nfor _ in range(10): lake.update({INCREMENT!r})"
    )
    processes = [subprocess.Popen([sys.executable, "-c", program, home]) for _ in range(2)]

    def work(_):
        lake.update(INCREMENT)
        return len(column(lake, COUNTER))

    with ThreadPoolExecutor(6) as threads:
        assert set(threads.map(work, range(30))) == {1}
    assert [process.wait() for process in processes] == [0, 0]
    assert column(lake, COUNTER) == [50]


def test_a_wait_for_the_lock_times_out_and_names_the_holder(home):
    with Lake.open(home) as lake:
        lake.update("INSERT DATA { <urn:a> <urn:n> 0 }")
    lock = HomeLock(Home(home), 1)
    try:
        assert (
            f"in use by process {os.getpid()}" in run(home, "ls", status=1, env={"KGLAKE_LOCK_SECONDS": "0.2"}).stderr
        )
    finally:
        lock.release()


@pytest.mark.cold
def test_the_shell_and_python_keep_working_as_a_server_starts_and_is_killed(lake, home, folder, serve, tmp_path):
    lake.update("INSERT DATA { <urn:a> <urn:n> 0 }")
    server = serve()
    run(home, "ingest", "files", "--name", "lake", "--actor", "Zoë", cwd=folder.path.parent)
    lake.update(INCREMENT)
    assert [commit.actor for commit in lake.history(limit=2)] == ["ada", "Zoë"]
    assert server.query("ASK { ?t kgl:path 'lake/notes.md' }").json()["boolean"]
    run(home, "backup", tmp_path / "backup")
    assert "Stop that server first" in run(home, "restore", tmp_path / "backup", "--force", status=1).stderr
    assert server.url in run(home, "serve", "--port", "0", status=1).stderr
    server.process.kill()
    server.process.wait()
    lake.update(INCREMENT)
    assert column(lake, COUNTER) == [2]


def test_a_suspended_server_is_named_and_not_waited_for(home, serve):
    server = serve()
    server.process.send_signal(signal.SIGSTOP)
    try:
        assert f"process {server.process.pid}" in run(home, "ls", status=1, env={"KGLAKE_LOCK_SECONDS": "1"}).stderr
    finally:
        server.process.send_signal(signal.SIGCONT)


def test_a_new_home_is_closed_to_other_users(home, scanned):
    assert home.stat().st_mode & 0o007 == 0
