"""A scan that ends after a later one of its source undoes nothing."""

import shutil
import signal
import subprocess

import pytest

from kglake import ConflictError, Lake, ReadOptions
from kglake.features.ingest.order import ScanOrder
from tests.forking import start
from tests.harness import KGLAKE, wait_for

FILE = "lake/sales/2023.csv"


def slow_scan(lake, folder, meanwhile, **options):
    """`meanwhile` runs when the scan has read its last file. Gives its report, and the files that it read."""
    read, waiting = [], [meanwhile]

    def progress(done, total, path):
        read.append(path)
        if done == total and waiting:
            waiting.pop()()

    return lake.ingest(folder.path, **{"name": "lake", "progress": progress, **options}), read


@pytest.mark.parametrize("is_served", [False, True])
def test_the_later_scan_stands(scanned, folder, serve, is_served):
    lake = Lake.connect(serve().url) if is_served else scanned
    folder.write("sales/2023.csv", "id,amount\n1,3\n2,4\n")

    def later():
        folder.write("new.csv", "x\n1\n")
        folder.write("sales/2023.csv", "id,amount\n1,3\n2,4\n3,5\n")
        lake.ingest(folder.path)
        lake.tags.add("lake/new.csv#x", "pii")

    report, _ = slow_scan(lake, folder, later)
    assert report.commit is None and "looked again" in report.warnings[0]
    assert (lake.show("lake/new.csv#x").tags, lake.show(FILE).row_count) == (("pii",), 3)


@pytest.mark.parametrize("loses_order", [False, True])
def test_a_later_scan_that_found_no_change_stands_too(scanned, folder, tmp_path, loses_order):
    shutil.move(folder.path / "people.json", tmp_path / "away")
    folder.write("passing.csv", "x\n1\n")

    def later():
        shutil.move(tmp_path / "away", folder.path / "people.json")
        folder.remove("passing.csv")
        assert scanned.ingest(folder.path).commit is None
        if loses_order:
            (scanned.home / "cache/scan-order.json").unlink()

    assert slow_scan(scanned, folder, later)[0].commit is None


def test_an_overtaken_scan_applies_its_options_and_reads_nothing_twice(scanned, folder, monkeypatch):
    def later():
        scanned.ingest(folder.path)
        monkeypatch.setattr("kglake.sources.files.files.read_file", None)

    slow_scan(scanned, folder, later, options=ReadOptions(match="sales/*", header_rows=0))
    assert scanned.show(FILE).row_count == 2


def test_the_options_and_tags_of_a_later_scan_are_not_replaced(scanned, folder, tmp_path):
    with pytest.raises(ConflictError, match="options or tags of its own"):
        slow_scan(
            scanned,
            folder,
            lambda: scanned.ingest(folder.path, options=ReadOptions(match="sales/*", header_rows=1)),
            options=ReadOptions(match="sales/*", header_rows=0),
        )
    for name in ("old", "new"):
        (tmp_path / f"{name}.csv").write_text(f"path,tags\nsales/2023.csv,{name}\n")
    with pytest.raises(ConflictError, match="options or tags of its own"):
        slow_scan(
            scanned,
            folder,
            lambda: scanned.ingest(folder.path, tags=tmp_path / "new.csv"),
            tags=tmp_path / "old.csv",
            reread=True,
        )
    assert (scanned.show(FILE).row_count, scanned.show(FILE).tags) == (1, ("new",))


@pytest.mark.parametrize("is_first", [False, True])
@pytest.mark.parametrize("left", [[], ["pond"]])
def test_a_forgotten_or_renamed_source_is_not_made_again(lake, folder, is_first, left):
    if not is_first:
        lake.ingest(folder.path, name="lake")

    def later():
        lake.ingest(folder.path, name="lake")
        lake.rename("lake", "pond") if left else lake.forget("lake")

    with pytest.raises(ConflictError, match="forgotten or renamed"):
        slow_scan(lake, folder, later, reread=True)
    assert [each.path for each in lake.ls()] == left


def test_a_watch_follows_a_rename_keeps_later_options_and_ends_with_its_source(lake, home, folder):
    command = [*KGLAKE, "ingest", str(folder.path), "--name", "lake", "--home", str(home), "--exclude", "*.md"]
    with start([*command, "--watch", "--every", "0.05"], stderr=subprocess.PIPE, text=True) as process:
        try:
            while not process.stderr.readline().startswith("Watching"):
                assert process.poll() is None
            lake.rename("lake", "pond")
            lake.ingest(folder.path, reset_options=True)
            folder.write("new.csv", "x\n1\n")
            wait_for(lambda: "pond/new.csv" in str(lake.ls("pond")))
            assert lake.show("pond/notes.md")
            lake.forget("pond")
            assert process.wait(30) == 1 and "forgotten" in process.stderr.read()
        finally:
            process.send_signal(signal.SIGKILL)
    assert not lake.ls()


def test_the_start_of_a_scan_does_not_count_other_scans(tmp_path, monkeypatch):
    """Those may be of hidden sources."""
    numbers = []
    for others in (0, 3):
        order = ScanOrder(tmp_path / str(others))
        for second in (*range(1, others + 1), 9):
            monkeypatch.setattr("time.time_ns", lambda second=second: second * 10**9)
            place = order.begin()
        numbers.append(place.partition("-")[2])
    assert numbers[0] == numbers[1]
