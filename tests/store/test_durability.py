"""Crashes, damage, backups and stored formats."""

import json
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pyoxigraph as ox
import pytest

from kglake import ConflictError, InvalidInputError, Lake, StorageError
from kglake.store.home import FORMAT_VERSION
from kglake.store.repository import Repository
from tests.harness import KGLAKE, column, dumped, run, wait_for

pytestmark = pytest.mark.on_disk

SAMPLES = Path(__file__).parent / "homes"
SMALL_COMMITS = """
import sys, kglake
lake = kglake.Lake.open(sys.argv[1])
for n in range(int(sys.argv[2]), 10**6):
    lake.properties.set("urn:a", {f"key{key}": n for key in range(20)})
    print(n, flush=True)
"""


def fill(home, commits=3):
    with Lake.open(home) as lake:
        for number in range(commits):
            lake.update(f"INSERT DATA {{ <urn:a> <urn:n> {number} }}")


def numbers(home):
    with Lake.open(home) as lake:
        assert lake.check().problems == ()
        return column(lake, "SELECT ?n { <urn:a> <urn:n> ?n }")


def test_a_kill_among_small_commits_leaves_each_whole_and_loses_none_acknowledged(home):
    fill(home, 1)
    for round in range(6):
        command = [sys.executable, "-c", SMALL_COMMITS, home, str(round * 1000)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
            first = writer.stdout.readline()
            time.sleep(0.011 * round + 0.02)
            writer.kill()
            acknowledged = int((first + writer.stdout.read()).split()[-1])
        with Lake.open(home) as lake:
            values = list(lake.show("urn:a").properties.values())
            assert values in ([acknowledged] * 20, [acknowledged + 1] * 20)
            assert lake.check().problems == ()


@pytest.mark.parametrize("moment", ["before the append", "after the append", "in the bulk loader"])
def test_a_kill_in_a_bulk_commit_leaves_all_of_it_or_none(home, folder, moment):
    fill(home, 1)
    file = folder.write("big.nt", "".join(f'<urn:s{n % 5000}> <urn:p> "{n}" .\n' for n in range(60_000)))
    size = (home / "commits.log").stat().st_size
    reached = {
        "before the append": lambda: (home / "lock").read_text(),
        "after the append": lambda: (home / "commits.log").stat().st_size > size,
        "in the bulk loader": lambda: any((home / "store").glob("bulk-*")),
    }
    with subprocess.Popen([*KGLAKE, "load", file, "--home", home]) as writer:
        wait_for(reached[moment])
        writer.kill()
    assert writer.returncode == -signal.SIGKILL
    with Lake.open(home) as lake:
        state = (len(lake.history()), *column(lake, "SELECT (COUNT(*) AS ?n) { ?s <urn:p> ?o }"))
        assert state in ([(2, 60_000)] if moment == "in the bulk loader" else [(1, 0), (2, 60_000)])
        assert lake.check().problems == ()
    assert not any((home / "store").glob("bulk-*"))


def test_a_power_loss_that_tears_the_last_record_loses_only_that_record(home, tmp_path):
    fill(home, 2)
    shutil.copytree(home, tmp_path / "before")
    fill(home, 3)
    log, start = (home / "commits.log").read_bytes(), (tmp_path / "before/commits.log").stat().st_size
    tails = [log[start : start + 7], log[start:-1], bytes(len(log) - start), log[start:-20] + bytes(20), log[start:]]
    for tail in tails:
        shutil.rmtree(home)
        shutil.copytree(tmp_path / "before", home)
        (home / "commits.log").write_bytes(log[:start] + tail)
        assert numbers(home) == ([0, 1, 2] if tail == log[start:] else [0, 1])


@pytest.mark.parametrize("loss", ["store", "cache", "store/CURRENT", "garbled manifest"])
def test_all_but_the_log_can_be_lost(home, loss):
    fill(home)
    if loss == "garbled manifest":
        next((home / "store").glob("MANIFEST-*")).write_bytes(b"garbage" * 100)
    else:
        shutil.rmtree(home / loss) if (home / loss).is_dir() else (home / loss).unlink()
    assert numbers(home) == [0, 1, 2]


def test_damage_inside_the_log_is_reported_and_nothing_is_cut(home):
    fill(home)
    log = bytearray((home / "commits.log").read_bytes())
    log[100] ^= 1
    (home / "commits.log").write_bytes(log)
    assert "damaged at byte" in run(home, "check", status=1).stdout
    assert "damaged at byte" in run(home, "check", "--repair", status=1).stderr
    assert len(json.loads(run(home, "history", "--json").stdout)) == 3
    shutil.rmtree(home / "store")
    assert "damaged at byte" in run(home, "ls", status=1).stderr
    assert (home / "commits.log").read_bytes() == log


def test_check_finds_a_store_that_differs_from_the_log_and_repairs_it(home):
    fill(home)
    ox.Store(home / "store").update("INSERT DATA { <urn:t> a <urn:kglake:vocab:Table> }")
    problems = run(home, "check", status=1).stdout
    assert "not in the log" in problems and "<urn:t>, property kgl:path" in problems
    assert "No problems" in run(home, "check", "--repair").stdout


def test_a_full_disk_stores_nothing(home, folder):
    fill(home)
    file = folder.write("big.nt", "".join(f'<urn:a> <urn:p> "{hash(str(n))}" .\n' for n in range(60_000)))

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    assert "Nothing was stored" in run(home, "load", file, status=1, preexec_fn=limit_files).stderr
    assert numbers(home) == [0, 1, 2]


def test_a_restored_backup_has_the_same_catalog_history_and_claims(scanned, folder, tmp_path):
    tags = folder.write("../tags.csv", "path,tags\nnotes.md,a|b\n")
    scanned.ingest(folder.path, tags=tags)
    scanned.tags.remove("lake/notes.md", "a")
    assert scanned.backup(tmp_path / "backup").commits == 3
    state = dumped(scanned), scanned.history()
    scanned.forget("lake")
    with pytest.raises(ConflictError):
        scanned.backup(tmp_path / "backup")
    with pytest.raises(ConflictError, match="--force"):
        scanned.restore(tmp_path / "backup")
    with Lake.open(scanned.home) as other:
        other.restore(tmp_path / "backup", force=True)
    assert (dumped(scanned), scanned.history()) == state
    assert scanned.ingest(folder.path, tags=tags).commit is None


def test_a_backup_into_a_mounted_disk_writes_nothing_beside_it(lake, tmp_path):
    stored = lake.files.upload(("a.txt", b"kept"))[0]
    (disk := tmp_path / "mounts/disk").joinpath("lost+found").mkdir(parents=True)
    before = disk.stat().st_ino, disk.parent.stat().st_mtime_ns
    lake.backup(disk)
    assert (disk.stat().st_ino, disk.parent.stat().st_mtime_ns) == before
    modes = {each.name: each.stat().st_mode & 0o777 for each in disk.iterdir() if each.name != "lost+found"}
    assert modes == {"commits.log": 0o600, "content": 0o700, "format.json": 0o600}
    with Lake.open(tmp_path / "restored") as restored:
        restored.restore(disk)
        assert restored.files.read(stored.path) == b"kept"
    (tmp_path / "killed/.killed.0.partial").mkdir(parents=True)
    with pytest.raises(ConflictError, match="was killed"):
        lake.backup(tmp_path / "killed")


def test_a_damaged_backup_replaces_nothing(home, tmp_path):
    fill(home, 1)
    shorter = (home / "commits.log").read_bytes()
    fill(home, 3)
    with Lake.open(home) as lake:
        lake.backup(tmp_path / "backup")
        for content in ((home / "commits.log").read_bytes()[:-1], shorter):
            (tmp_path / "backup/commits.log").write_bytes(content)
            with pytest.raises(StorageError, match="Nothing was changed"):
                lake.restore(tmp_path / "backup", force=True)
        with pytest.raises(InvalidInputError, match="not a kglake backup"):
            lake.restore(tmp_path, force=True)
    assert numbers(home) == [0, 1, 2]


def test_a_newer_format_and_a_folder_of_other_files_are_left_alone(home, folder):
    fill(home)
    (home / "format.json").write_text(json.dumps({"format": FORMAT_VERSION + 1}))
    assert "Upgrade kglake" in run(home, "ls", status=1).stderr
    before = sorted(folder.path.rglob("*"))
    assert "not a kglake home" in run(folder.path, "ingest", folder.path, status=1).stderr
    assert sorted(folder.path.rglob("*")) == before


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_the_stored_sample_of_each_format_opens_whole(home, lake, version):
    shutil.copytree(SAMPLES / f"format-{version}", home)
    assert dumped(lake) == set((SAMPLES / f"format-{version}.nq").read_text(encoding="utf-8").splitlines())
    assert lake.show("shop/raw/customers.csv#email").tags == ("email",)
    assert lake.history()[-1].actor == "sample"
    assert lake.tags.add("shop", "opened").commit
    assert lake.check().problems == ()


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_the_stored_sample_with_accounts_and_content_opens_whole(home, lake, version):
    shutil.copytree(SAMPLES / f"format-{version}-accounts", home)
    token = lake.accounts.sign_in("boss", "sample password", tenant="acme").token
    with Lake.open(home, token=token) as boss, Lake.open(home, tenant="acme") as operator:
        assert (boss.files.read("project/a.csv"), boss.files.read("@ada/own.txt")) == (b"id\n1\n", b"mine\n")
        assert [link.relation for link in boss.links.ls("project/a.csv")] == ["notes on"]
        assert [key.name for key in boss.schemas.show(directory="project").keys] == ["year"]
        assert not boss.access.why("admin", "@ada/own.txt").can_read and boss.datapoints.show("Sample")
        with pytest.raises(ConflictError, match="URL is taken"):
            boss.files.register("s3://sample/b.parquet")
        assert operator.check(full=True).problems == ()


def test_a_store_that_a_kill_left_half_discarded_is_deleted(home):
    """After a purge it holds what was purged."""
    fill(home)
    (home / "cache").mkdir(exist_ok=True)
    (home / "store").rename(discarded := home / "cache/discarded-store")
    assert numbers(home) == [0, 1, 2] and not discarded.exists()


def test_a_record_is_on_disk_before_it_is_replayed(home, monkeypatch):
    fill(home, 1)
    shutil.rmtree(home / "store")
    steps, advance = [], Repository._advance
    monkeypatch.setattr("kglake.store.log.sync", lambda _: steps.append("sync"))
    monkeypatch.setattr(Repository, "_advance", lambda *arguments: (steps.append("replay"), advance(*arguments)))
    assert numbers(home) == [0] and steps == ["sync", "replay"]
