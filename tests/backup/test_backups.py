"""A backup holds all managed content or fails, and a home that loses its accounts stays closed."""

import shutil

import pytest

from kglake import Lake, StorageError
from tests.harness import run


def fill(lake):
    lake.files.upload(("a.bin", b"first"), ("cold.bin", b"c" * 200_000), ("empty.bin", b""))
    lake.files.upload(("a.bin", b"second"), mode="archive")
    lake.tiers.set("old", "cold", path="@ada/cold.bin", age_days=0)
    assert len(lake.tiers.apply().moves) == 1
    return {each.path: lake.files.read(each.uri) for each in lake.files.ls()}


@pytest.mark.parametrize("kind", ["folder", "s3"])
def test_a_restored_home_serves_every_file_when_the_stores_are_gone(home, tmp_path, kind, request):
    bucket = request.getfixturevalue("bucket") if kind == "s3" else None
    url = bucket.url if bucket else str(tmp_path / "store")
    settings = {"content_url": f"{url}/hot", "cold_url": f"{url}/cold", "cold_class": "STANDARD"}
    with Lake.open(home, actor="ada", settings=settings) as lake:
        contents = fill(lake)
        assert lake.backup(tmp_path / "saved").files == 4
        bucket.system.rm(bucket.name, recursive=True) if bucket else shutil.rmtree(url)
        (tmp_path / "disk").mkdir()
        with pytest.raises(StorageError, match=r"No backup.*4 files.*@ada/a\.bin"):
            lake.backup(tmp_path / "disk")
        assert list((tmp_path / "disk").iterdir()) == []
    with Lake.open(tmp_path / "copy", actor="ada") as copy:
        assert copy.restore(tmp_path / "saved").warnings == ()
        assert {path: copy.files.read(path) for path in contents} == contents and copy.check(full=True).ok


def test_a_server_gives_a_whole_backup_in_one_answer_or_fails(serve, home, tmp_path):
    server, saved = serve("--set", f"content_url={tmp_path / 'store'}"), tmp_path / "saved"
    with Lake.open(home, actor="ada") as lake:
        lake.files.upload(("a.bin", b"content"))
        headers = {"Authorization": f"Bearer {lake.accounts.enable().operator.token}"}
        saved.write_bytes(whole := server.http.get("/api/v1/backup", headers=headers).content)
        next((tmp_path / "store").glob("*/*/??/*")).write_bytes(b"cut")
        failed = server.http.get("/api/v1/backup", headers=headers)
        assert failed.is_error and "@ada/a.bin (damaged)" in failed.text
        assert list((home / "content/staging").iterdir()) == []
    with Lake.open(tmp_path / "copy") as copy:
        for size in (1024, 1600, len(whole) - 2048):
            (tmp_path / "cut").write_bytes(whole[:size])
            with pytest.raises(StorageError, match="cut short"):
                copy.restore(tmp_path / "cut")
        assert copy.restore(saved).files == 1
        assert copy.files.read("@ada/a.bin") == b"content" and len(copy.users.ls()) == 2


def test_a_home_that_loses_its_accounts_is_not_served_until_it_has_some_again(home, tmp_path):
    with Lake.open(home, actor="ada") as lake:
        lake.files.upload(("a.bin", b"private"))
        lake.backup(tmp_path / "before")
        token = lake.accounts.enable().admin.token
    shutil.rmtree(home / "accounts")
    assert "had accounts" in run(home, "serve", "--port", "0", status=1, timeout=60).stderr
    with Lake.open(home, token=token) as admin, pytest.raises(StorageError, match="had accounts"):
        admin.files.read("@ada/a.bin")
    with Lake.open(home) as lake:
        assert lake.accounts.enable().users == ("ada",)
        lake.restore(tmp_path / "before", force=True)
    assert not (home / "tenants").exists()
