"""Interruptions, full disks, crashes and races lose no acknowledged file, and show no partial one."""

import io
import random
import resource
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from kglake import InvalidInputError, Lake, StorageError
from tests.harness import KGLAKE, content_of, wait_for

pytestmark = pytest.mark.on_disk


class Breaking(io.BytesIO):
    def read(self, size=-1):
        if self.tell():
            raise OSError("the cable was pulled")
        return super().read(5)


def test_a_source_that_breaks_stores_none_of_the_files(lake, home):
    with pytest.raises(InvalidInputError, match="cable"):
        lake.files.upload(("a", b"whole"), ("b", Breaking(b"0123456789")))
    assert (lake.files.ls(), content_of(home), lake.files.transfers()[0].state) == ((), [], "failed")


def test_a_connection_that_drops_leaves_nothing_and_shows_in_the_transfers(serve, lake, home):
    server = serve()
    head = "POST /api/v1/files/upload HTTP/1.1\r\nHost: localhost\r\nContent-Length: 900000\r\n"
    head += 'Content-Type: multipart/form-data; boundary=b\r\n\r\n--b\r\nContent-Disposition: form-data; name="files"; '
    with socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2]))) as connection:
        connection.sendall(f'{head}filename="a"\r\n\r\n'.encode() + b"x" * 300_000)
        wait_for(lambda: [each for each in lake.files.transfers() if each.received > 300_000])
        assert (lake.files.transfers()[0].state, lake.files.transfers()[0].size) == ("receiving", 900_000)
    wait_for(lambda: lake.files.transfers()[0].state == "failed")
    assert (lake.files.ls(), content_of(home)) == ((), [])


def test_a_full_disk_refuses_the_upload_and_keeps_the_old_content(lake, home, tmp_path):
    lake.files.upload(("a.bin", b"old"))
    (tmp_path / "a.bin").write_bytes(b"1" * 9_000_000)
    done = subprocess.run(
        [*KGLAKE, "--home", home, "--actor", "ada", "file", "upload", tmp_path / "a.bin", "--mode", "overwrite"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5_000_000, 5_000_000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "Nothing was stored" in done.stderr and "Traceback" not in done.stderr
    assert (lake.files.read("a.bin"), content_of(home)) == (b"old", [b"old"])


def test_a_server_whose_disk_is_full_says_so_and_goes_on(serve, lake, home):
    server = serve()
    lake.files.upload(("a.bin", b"old"))
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (5_000_000, 5_000_000))
    with pytest.raises(StorageError, match="Nothing was stored"):
        lake.files.upload(("a.bin", b"1" * 9_000_000), mode="overwrite")
    assert (lake.files.read("a.bin"), content_of(home)) == (b"old", [b"old"])


WRITER = """
import sys, kglake
with kglake.Lake.open(sys.argv[1], actor="ada") as lake:
    for number in range(int(sys.argv[2]), 10**6):
        lake.files.upload(("a.bin", b"%08d" % number * 20_000), ("b.bin", b"%08d" % number), mode="overwrite")
        print(number, flush=True)
"""


def test_kill_9_keeps_what_was_acknowledged_and_leaves_no_stray_content(home):
    rng, last = random.Random(0), 0
    for _ in range(6):
        with subprocess.Popen([sys.executable, "-c", WRITER, home, str(last + 2)], stdout=subprocess.PIPE) as writer:
            lines = [writer.stdout.readline()]
            time.sleep(rng.uniform(0, 0.15))
            writer.kill()
            last = int([*lines, *writer.stdout][-1])
        with Lake.open(home, actor="ada") as lake:
            small = lake.files.read("b.bin")
            assert int(small) in (last, last + 1) and lake.files.read("a.bin") == small * 20_000
            lake.files.delete("b.bin")
            assert content_of(home) == [small * 20_000]


@pytest.mark.parametrize("is_served", [False, True])
def test_appends_at_once_all_land(serve, home, is_served):
    if is_served:
        serve()

    def append(writer):
        with Lake.open(home, actor="ada") as lake:
            for number in range(3):
                lake.files.upload(("log.bin", b"%d-%d\n" % (writer, number)), mode="append")
                assert b"%d-%d\n" % (writer, number) in lake.files.read("log.bin")

    with Lake.open(home, actor="ada") as lake:
        lake.files.upload(("log.bin", b""))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(append, range(4)))
    (content,) = content_of(home)
    assert sorted(content.split()) == [b"%d-%d" % (writer, number) for writer in range(4) for number in range(3)]


def test_damaged_or_lost_content_is_noticed(lake, home, tmp_path):
    lake.files.upload(("a.bin", b"content"))
    (stored,) = (home / "content").glob("??/*")
    stored.write_bytes(b"c0ntent")
    with pytest.raises(StorageError, match="checksum"):
        lake.files.download("a.bin", tmp_path / "copy")
    assert not (tmp_path / "copy").exists()
    assert lake.check().ok and "@ada/a.bin" in lake.check(full=True).problems[0]
    stored.unlink()
    with pytest.raises(StorageError, match="cannot be read"):
        lake.files.read("a.bin")
    assert "@ada/a.bin" in lake.check().problems[0]


def test_a_backup_checks_content_both_ways(lake, home, tmp_path):
    lake.files.upload(("a.bin", b"first"), ("b.bin", b"second"), ("c.bin", b"third"))
    lake.backup(tmp_path / "saved")
    next((tmp_path / "saved/content").glob("??/*")).write_bytes(b"damage")
    with pytest.raises(StorageError, match="checksum"):
        lake.restore(tmp_path / "saved", force=True)
    lost, damaged, _ = (home / "content").glob("??/*")
    lost.unlink()
    damaged.write_bytes(b"damage")
    with pytest.raises(StorageError, match=r"No backup.*2 files.*--incomplete") as refusal:
        lake.backup(tmp_path / "again")
    assert all(f".bin ({why})" in str(refusal.value) for why in ("lost", "damaged"))
    assert list(tmp_path.glob("*again*")) == []
    again = lake.backup(tmp_path / "again", incomplete=True)
    assert again.files == 1 and "lacks the content of 2 files" in again.warnings[0]
    with Lake.temporary() as copy:
        assert "lacks the content of 2 files" in copy.restore(again.path).warnings[0]
    for each in lake.check(full=True).problems:
        lake.files.delete(each.split()[3])
    assert lake.backup(tmp_path / "mended").warnings == ()


def test_a_restored_copy_never_deletes_the_original_s_content(home, tmp_path):
    with (
        Lake.open(home, actor="ada", settings={"content_url": str(tmp_path / "store")}) as lake,
        Lake.temporary(actor="ada") as copy,
    ):
        lake.files.upload(("a.bin", b"content"))
        assert lake.backup(tmp_path / "saved").files == 1
        copy.restore(tmp_path / "saved")
        assert copy.files.read("a.bin") == b"content" and "content stays" in copy.files.delete("a.bin").warnings[0]
        assert lake.files.read("a.bin") == b"content"
