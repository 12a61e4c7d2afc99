"""Replicating a folder, watching one, and the flight-recorder example."""

import signal
import subprocess
import sys

from tests.harness import KGLAKE, run, wait_for
from tests.reference import DOCS


def test_replicating_copies_what_is_new_or_changed_and_deletes_nothing(lake, folder):
    assert len(lake.files.replicate(folder.path, directory="copy", dry_run=True).added) == 4 and lake.ls() == ()
    lake.files.replicate(folder.path, directory="copy", metadata=lambda path: {"stem": path.stem})
    assert lake.files.show("copy/sales/2024.csv").metadata == {"stem": "2024"}
    folder.write("sales/2023.csv", "id\n2\n")
    folder.write("bad\nname", "x")
    folder.remove("notes.md")
    again = lake.files.replicate(folder.path, directory="copy", mode="archive")
    assert (again.added, again.changed, again.unchanged, len(again.errors)) == ((), ("sales/2023.csv",), 2, 1)
    assert len(lake.files.ls(directory="copy")) == 5
    assert len(lake.files.replicate(folder.path, exclude="bad*").added) == 3
    assert lake.files.replicate(folder.path, exclude="bad*").unchanged == 3 and lake.files.read("files/sales/2023.csv")


def test_a_watcher_waits_for_a_file_to_stop_changing(lake, folder):
    looks = lake.files.watch(folder.path / "sales", every=0.01)
    assert [len(next(looks).added) for _ in range(3)] == [0, 2, 0]
    for part in ("a", "a,b", "a,b\n1,2\n"):
        folder.write("sales/new.csv", part)
        assert next(looks).added == ()
    assert next(looks).added == ("new.csv",) and lake.files.show("sales/new.csv").row_count == 1


def test_the_shell_watches_until_it_is_interrupted(lake, home, folder):
    commands = [["ingest", folder.path], ["file", "replicate", folder.path, "-d", "copy"]]
    watchers = [
        subprocess.Popen(
            [*KGLAKE, "--home", home, *each, "--watch", "--every", "0.1"], stderr=subprocess.PIPE, text=True
        )
        for each in commands
    ]
    try:
        for name in ("notes.md", "late.csv"):
            folder.write(name, "a\n1\n")
            wait_for(lambda name=name: home.exists() and len(lake.files.ls(name=name)) == 2)
    finally:
        for watcher in watchers:
            watcher.send_signal(signal.SIGINT)
    for watcher in watchers:
        assert "Traceback" not in watcher.communicate(timeout=30)[1] and watcher.returncode == 0
    run(home, "ingest", folder.path, "--watch", "--force", status=2)


def test_the_flight_recorder_example_runs(tmp_path):
    script = DOCS.parent / "examples/flight_recorder.py"
    told = subprocess.run([sys.executable, script], capture_output=True, text=True, cwd=tmp_path, check=True).stdout
    assert "Not copied: " in told and "tail must" in told
    assert "3 flights parsed" in told and "then 0" in told
    assert told.count("flights/raw/") >= 3 and "N101KG" in told
    assert "analyst sees 1 file; the recorder's are hidden" in told
