"""A disk that the system reports as full. `benchmarks/faults.py` fills a real one, which takes root."""

import shutil
import tempfile
from pathlib import Path

import pytest

from kglake import DiskFullError, Lake
from kglake.store.patch import Patch
from kglake.store.store import Copy, Store
from tests.harness import content_of, holds, insert


@pytest.fixture
def leave_free(home, monkeypatch, tmp_path):
    real = shutil.disk_usage
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "elsewhere"))

    def leave(megabytes):
        def usage(path):
            return real(path)._replace(free=megabytes << 20) if Path(path).is_relative_to(home) else real(path)

        monkeypatch.setattr(shutil, "disk_usage", usage)

    return leave


def test_uploads_stop_while_there_is_still_room_to_delete_a_file(lake, home, leave_free):
    lake.files.upload(("a.bin", b"old"))
    leave_free(100)
    with pytest.raises(DiskFullError, match="Make room"):
        lake.files.upload(("a.bin", b"new"), mode="overwrite")
    assert content_of(home) == [b"old"]
    lake.files.delete("a.bin")
    assert content_of(home) == []


def test_readers_go_on_without_writing_to_a_full_disk_and_writers_once_there_is_room(lake, home, leave_free, tmp_path):
    lake.directories.add("inbox")
    lake.files.upload(("report.bin", b"old"), directory="inbox", metadata={"purpose": "audit"})
    with Lake.open(home, actor="ada", token=lake.accounts.enable().admin.token) as admin:
        leave_free(0)
        with pytest.raises(DiskFullError, match="Nothing was stored"):
            lake.directories.add("plans")
        for reader in (lake, admin):
            assert holds(reader, "?file kgl:name 'report.bin'") and reader.search("audit").hits
        assert lake.files.read("inbox/report.bin") == b"old"
        assert not list(home.glob("cache/*/*")) and list((tmp_path / "elsewhere").iterdir())
        leave_free(1000)
        insert(admin, ":a :b :c")
        assert holds(lake, ":a :b :c") and holds(admin, ":a :b :c")
    lake.purge("audit")
    assert not list((tmp_path / "elsewhere").iterdir())


def test_a_store_does_not_keep_all_small_writes_in_memory(tmp_path):
    """RocksDB holds in memory what its write-ahead log holds."""
    store, sizes = Store(tmp_path / "store"), []
    for part in range(3):
        store.apply(Patch.of([], [(f"<urn:x:{part}>", "<urn:x:p>", f'"{number}"', "") for number in range(7000)]))
        sizes.append(max(tmp_path.glob("store/*.log")).stat().st_size)
    store.close()
    assert sizes[2] < sizes[0] < sizes[1]


def test_a_copy_moves_on_after_many_writes_and_loses_none(tmp_path):
    store, quads = Copy(tmp_path / "store"), [("<urn:x:s>", "<urn:x:p>", f'"{number}"', "") for number in range(7000)]
    for part in (quads[:4000], quads[4000:6000], quads[6000:]):
        store.apply(Patch.of([], part))
    assert set(store.match()) == set(quads)
    (folder,) = tmp_path.iterdir()
    assert folder.name != "store"
    store.close()


def test_a_copy_frees_its_cache_under_a_reader(tmp_path):
    store, quads = Copy(tmp_path / "store"), [("<urn:x:s>", "<urn:x:p>", f'"{number}"', "") for number in range(100)]
    store.apply(Patch.of([], quads))
    for _ in range(3):
        before = store.oxigraph
        store.free_cache()
        assert store.oxigraph is not before and len(before) == 100 and set(store.match()) == set(quads)
    assert len(list(tmp_path.iterdir())) == 2
    store.close()
