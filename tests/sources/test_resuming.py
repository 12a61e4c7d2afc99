"""An interrupted scan goes on where it stopped."""

import subprocess
import sys

import pytest

from kglake import Lake, ReadOptions
from kglake.sources.files import files, journal, part_cache
from tests.cells import sketches_in
from tests.harness import dumped

FILES = 8


@pytest.fixture
def read(folder, monkeypatch):
    """The paths that are read from now on, in a lake of `FILES` files."""
    for number in range(4):
        folder.write(f"events/day={number}/part.csv", f"id,city\n{number},Reykjavik\n")
    paths, read_file = [], files.read_file
    monkeypatch.setattr(files, "read_file", lambda entry, *rest: paths.append(entry.path) or read_file(entry, *rest))
    return paths


def interrupt(lake, folder, after, **options):
    def progress(done, *_):
        if done == after:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lake.ingest(folder.path, progress=progress, **options)


def assert_complete(lake, folder):
    with Lake.temporary(actor="ada") as plain:
        plain.ingest(folder.path)
        assert dumped(lake) == dumped(plain) and sketches_in(lake) == sketches_in(plain) != {}


def caches_in(folder):
    return {path.suffix for path in folder.rglob("*")} & {".journal", ".profile"}


def holders(folder, word):
    return [path for path in folder.rglob("*") if path.is_file() and word in path.read_bytes()]


@pytest.mark.parametrize("after", [2, 6, FILES])
def test_no_file_is_read_twice(lake, folder, read, after):
    interrupt(lake, folder, after)
    lake.update("INSERT DATA {}")  # makes the home
    lake.ingest(folder.path)
    assert len(read) == len(set(read)) == FILES
    assert not list(lake.home.glob("cache/journals/*"))
    assert_complete(lake, folder)


def test_a_killed_scan_goes_on(lake, home, folder, read):
    code = "import os, sys, kglake; kill = lambda done, *_: done == 3 and os.kill(os.getpid(), 9); "
    code += "kglake.Lake.open(sys.argv[1]).ingest(sys.argv[2], progress=kill)"
    assert subprocess.run([sys.executable, "-c", code, home, folder.path]).returncode == -9
    lake.ingest(folder.path)
    assert len(read) == FILES - 3
    assert_complete(lake, folder)


def test_what_changed_or_was_damaged_meanwhile_is_read_again(lake, folder, read):
    interrupt(lake, folder, 4)
    (noted,) = lake.home.glob("cache/journals/*")
    lines = noted.read_bytes().split(b"\n")
    lines[2] = lines[2][:60] + lines[2][60:].swapcase()  # that of people.json
    noted.write_bytes(b"\n".join(lines)[:-9])
    folder.write("sales/2023.csv", "other\n1\n")
    read.clear()
    lake.ingest(folder.path)
    assert read[:3] == ["people.json", "sales/2023.csv", "sales/2024.csv"]
    assert_complete(lake, folder)


@pytest.mark.parametrize("options", [{"options": ReadOptions(samples=False)}, {"reread": True}])
def test_other_options_do_not_trust_what_was_read(lake, folder, read, options):
    interrupt(lake, folder, 4)
    interrupt(lake, folder, 4, **options)
    lake.ingest(folder.path, **options)
    assert len(read) == 4 + FILES


def test_another_release_does_not_trust_what_was_read(lake, folder, read, monkeypatch):
    interrupt(lake, folder, FILES)
    for module in (journal, part_cache):
        monkeypatch.setattr(module, "__version__", "99")
    lake.ingest(folder.path)
    assert len(read) == 2 * FILES
    monkeypatch.setattr(part_cache, "__version__", "100")
    folder.write("events/day=0/part.csv", "id,city\n9,Oslo\n")
    lake.ingest(folder.path)
    assert len(read) == 2 * FILES + 4


def test_a_purge_leaves_nothing_of_an_interrupted_scan(lake, folder, read):
    folder.write("cities.csv", "city\nReykjavik\n")
    interrupt(lake, folder, 7)
    assert caches_in(lake.home) == {".journal", ".profile"} and not holders(lake.home, b"Reykjavik")
    lake.purge("Reykjavik")
    assert not caches_in(lake.home)


def test_a_purge_through_a_server_empties_the_callers_cache(serve, folder, read, tmp_path):
    with Lake.connect(serve().url) as remote:
        interrupt(remote, folder, 7)
        assert caches_in(tmp_path / "user-cache")
        remote.purge("Reykjavik")
    assert not caches_in(tmp_path / "user-cache")
