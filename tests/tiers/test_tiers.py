"""Rules give a plan, and applying it moves content without losing any, whatever goes wrong."""

import io
import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from kglake import InvalidInputError, Lake, NotFoundError, RefusedError, StorageError
from kglake.features.ingest.scanner import ingest_on_server
from kglake.features.lineage import job
from kglake.features.uploads import writer
from kglake.features.uploads.content import ContentStore
from kglake.features.uploads.external import register
from kglake.features.uploads.replication import replicate_on_server
from kglake.kernel.operation import Session
from kglake.kernel.service import Service
from kglake.settings import Settings
from kglake.sources.files.filesystems import file_system
from tests.harness import column, content_of, run

LARGE = bytes(range(256)) * 1024
GIGABYTE = 1 << 30


@pytest.fixture
def days_ago(monkeypatch):
    """Runs an action with the clock of files and runs set back."""

    def at(days, action, *arguments, **options):
        class Past(datetime):
            @classmethod
            def now(cls, zone=UTC):
                return datetime.now(zone) - timedelta(days=days)

        with monkeypatch.context() as patch:
            for module in (writer, job):
                patch.setattr(module, "datetime", Past)
            return action(*arguments, **options)

    return at


@pytest.fixture
def places(tmp_path):
    return {"warm_url": (tmp_path / "warm").as_uri(), "cold_url": str(tmp_path / "cold")}


@pytest.fixture
def lake(home, places):
    with Lake.open(home, actor="ada", settings=places) as opened:
        yield opened


@pytest.fixture
def on_s3(home, bucket):
    """MinIO has only these two classes."""
    settings = {"warm_url": f"{bucket.url}/warm", "cold_url": f"{bucket.url}/cold"}
    settings |= {"warm_class": "STANDARD", "cold_class": "REDUCED_REDUNDANCY"}
    with Lake.open(home, actor="ada", settings=settings) as opened:
        yield opened


@pytest.fixture
def held(home, tmp_path):
    """The content in each tier that has any."""

    def by_tier():
        found = {tier: (tmp_path / tier).rglob("*") for tier in ("warm", "cold")}
        found = {tier: sorted(path.read_bytes() for path in paths if path.is_file()) for tier, paths in found.items()}
        return {tier: content for tier, content in {"hot": content_of(home), **found}.items() if content}

    return by_tier


def planned(lake, path=None):
    return {each.path: each.to_tier for each in lake.tiers.plan(path).moves}


def after_put(monkeypatch, action):
    """Calls `action(location)` once, when a copy has just been stored."""
    put = ContentStore.put

    def put_and_act(store, source, location, *rest):
        put(store, source, location, *rest)
        monkeypatch.setattr(ContentStore, "put", put)
        action(location)

    monkeypatch.setattr(ContentStore, "put", put_and_act)


def test_age_downloads_runs_paths_and_tags_decide_the_plan(lake, days_ago):
    for name in ("raw", "raw-2", "raw/kept"):
        lake.directories.add(name)
    ages = {"new": 5, "middle": 40, "old": 200, "downloaded": 200, "used": 200, "used-once": 200, "pinned": 200}
    for name, age in ages.items():
        days_ago(age, lake.files.upload, (f"{name}.csv", b"id\n1\n"), directory="raw")
    for directory in ("raw-2", "raw/kept"):
        days_ago(200, lake.files.upload, ("a.csv", b"id\n1\n"), directory=directory)

    def use(name):
        with lake.run("report") as report:
            report.write("s3://elsewhere/report", {"id": report.read(f"raw/{name}.csv")["id"]})

    days_ago(2, lake.files.read, "raw/downloaded.csv")
    days_ago(2, use, "used")
    days_ago(50, use, "used-once")
    lake.tags.add("raw/pinned.csv", "legal hold")
    lake.tags.add("raw/kept", "legal hold")
    lake.tiers.set("idle", "warm", path="raw/", idle_days=30)
    lake.tiers.set("old", "cold", path="raw", age_days=180, idle_days=90)
    lake.tiers.set("held", "hot", tag="legal hold")
    lake.tiers.set("typo", "cold", path="ra", age_days=0)

    assert planned(lake) == {"raw/middle.csv": "warm", "raw/old.csv": "cold", "raw/used-once.csv": "warm"}
    plan = lake.tiers.plan()
    assert plan.monthly_saving == pytest.approx(5 * (2 * (0.023 - 0.0125) + 0.023 - 0.004) / GIGABYTE, rel=1e-9, abs=0)
    assert (plan.size, plan.warnings) == (15, ("The rule typo covers no file. Check its path and tag.",))
    assert planned(lake, "raw/old.csv") == {"raw/old.csv": "cold"} and planned(lake, "raw-2") == {}
    assert lake.tiers.apply().moves == plan.moves and planned(lake) == {}

    lake.files.read("raw/old.csv")
    assert lake.tiers.apply(dry_run=True) == lake.tiers.plan()
    (back,) = lake.tiers.plan().moves
    assert (back.path, back.to_tier, back.rule) == ("raw/old.csv", "hot", None) and back.monthly_saving < 0


def test_content_moves_both_ways_with_its_versions_and_all_else_stays(lake, held):
    lake.files.upload(("a.csv", b"n\n1\n"))
    (before,) = lake.files.upload(("a.csv", b"n\n2\n"), mode="archive")
    lake.files.lock("a.csv")
    lake.tiers.set("all", "cold", path="@ada/a.csv", age_days=0)
    assert len(lake.tiers.apply().moves) == 2 and held() == {"cold": [b"n\n1\n", b"n\n2\n"]}
    after, (version,) = lake.files.show("a.csv"), lake.files.versions("a.csv")
    assert (before.tier, after.tier, after.uri, after.modified) == ("hot", "cold", before.uri, before.modified)
    assert column(lake, "SELECT ?tier { ?file kgl:tier ?tier }") == ["cold", "cold"]
    move = lake.files.history("a.csv")[0]
    assert (move.action, move.message) == ("tier", "Move @ada/a.csv to the cold tier")
    with pytest.raises(RefusedError, match="`tier`"):
        lake.revert(move.commit, force=True)
    with pytest.raises(RefusedError, match="kept by kglake"):
        lake.update("DELETE WHERE { ?file kgl:tier ?tier }")
    assert (lake.files.read("a.csv"), lake.files.read(version.uri, range="2-")) == (b"n\n2\n", b"1\n")

    lake.files.unlock("a.csv")
    lake.files.upload(("a.csv", b"3\n"), mode="append")
    assert held() == {"hot": [b"n\n2\n3\n"], "cold": [b"n\n1\n"]} and lake.files.show("a.csv").tier == "hot"
    lake.tiers.set("all", "warm", age_days=0)
    lake.tiers.apply()
    lake.files.restore(version.uri)
    assert sorted(each.tier for each in lake.files.ls()) == ["hot", "warm", "warm"]
    assert lake.files.delete(version.uri).tier is None and lake.check(full=True).problems == ()
    lake.tiers.remove("all")
    lake.tiers.apply()
    assert held() == {"hot": [b"n\n1\n", b"n\n2\n3\n"]}


def test_a_backup_holds_tiered_content_and_a_restored_home_deletes_none_of_the_original(lake, held, places, tmp_path):
    lake.files.upload(("a", b"one"), ("b", b"two"))
    lake.tiers.set("all", "warm", age_days=0)
    lake.tiers.apply()
    saved = lake.backup(tmp_path / "backup")
    assert (saved.files, saved.warnings) == (2, ())
    lake.tiers.set("all", "cold", path="@ada/a", age_days=0)
    lake.tiers.apply("@ada/a")
    with Lake.open(tmp_path / "copy", actor="ada", settings=places) as copy:
        copy.restore(tmp_path / "backup")
        assert copy.files.read("a") == b"one" and copy.check(full=True).problems == ()
        assert copy.backup(tmp_path / "second").files == 2
        copy.files.delete("b")
        assert [(each.from_tier, each.to_tier) for each in copy.tiers.apply().moves] == [("hot", "warm")]
        assert content_of(tmp_path / "copy") == [] and copy.files.read("a") == b"one"
    assert held() == {"warm": [b"one", b"two"], "cold": [b"one"]}


def test_no_scan_reads_the_content_of_a_tier_whatever_the_settings_are_now(home, bucket, tmp_path):
    (store := tmp_path / "lake").mkdir()
    with Lake.open(
        home, actor="ada", settings={"warm_url": str(store), "cold_url": bucket.url, "cold_class": ""}
    ) as lake:
        lake.files.upload(("a", b"one"), ("b", b"two"))
        lake.tiers.set("a", "warm", path="@ada/a", age_days=0)
        lake.tiers.set("b", "cold", path="@ada/b", age_days=0)
        assert len(lake.tiers.apply().moves) == 2
    (local,), (key,) = (path for path in store.rglob("*") if path.is_file()), bucket.names()
    (store / "link").symlink_to(local)
    service = Service(home, Settings(), (store,), (bucket.url,))
    try:
        session = Session("ada", service, service.tenant("default"))
        for place, content in ((str(store), local.as_uri()), (bucket.url, f"{bucket.url}/{key}")):
            assert ingest_on_server(session, place).files == 0 and not replicate_on_server(session, place).added
            assert register(session, content).size is None
            with pytest.raises(InvalidInputError, match="content store"):
                replicate_on_server(session, content)
    finally:
        service.close()


def test_a_corrupt_copy_a_damaged_source_and_a_broken_store_each_leave_the_file(
    lake, home, held, tmp_path, monkeypatch
):
    lake.files.upload(("a", b"one"), ("b", b"two"), ("c", b"three"))
    lake.tiers.set("all", "cold", age_days=0)
    next(path for path in (home / "content").glob("??/*") if path.read_bytes() == b"two").write_bytes(b"twa")
    after_put(monkeypatch, lambda location: os.truncate(location, 2))
    done = lake.tiers.apply()
    assert "@ada/a stays hot. Its copy in the cold store does not match" in done.errors[0]
    assert "@ada/b stays hot. Its content is damaged" in done.errors[1]
    assert held() == {"hot": [b"one", b"twa"], "cold": [b"three"]} and done.size == 5

    lake.files.upload(*((f"more-{number}", b"x") for number in range(5)))
    (tmp_path / "warm").write_text("not a folder")
    lake.tiers.set("all", "warm", age_days=0)
    done = lake.tiers.apply()
    assert not done.moves and "The warm store failed" in done.errors[0] and "in a row: 2 files" in done.errors[-1]
    assert lake.files.read("c") == b"three"


@pytest.mark.parametrize(
    ("meanwhile", "left"),
    [
        (lambda lake: lake.files.delete("a"), {}),
        (lambda lake: lake.files.upload(("a", b"new"), mode="overwrite"), {"hot": [b"new"]}),
        (lambda lake: lake.files.upload(("a", b"new"), mode="archive"), {"hot": [b"new"], "cold": [b"old"]}),
        (lambda lake: lake.tiers.apply(), {"cold": [b"old"]}),
    ],
    ids=["delete", "overwrite", "archive", "apply"],
)
def test_a_change_during_the_copy_wins_and_leaves_no_stray_content(lake, held, monkeypatch, meanwhile, left):
    lake.files.upload(("a", b"old"))
    lake.tiers.set("all", "cold", age_days=0)
    after_put(monkeypatch, lambda _: meanwhile(lake))
    assert lake.tiers.apply().errors == () and held() == left
    assert {each.tier: [lake.files.read(each.uri)] for each in lake.files.ls()} == left


def test_an_append_whose_file_moves_meanwhile_still_lands(lake, held, monkeypatch):
    lake.files.upload(("a", b"old"))
    lake.tiers.set("all", "cold", age_days=0)
    after_put(monkeypatch, lambda _: lake.tiers.apply())
    lake.files.upload(("a", b"+new"), mode="append")
    assert held() == {"hot": [b"old+new"]}


CRASH = """
import os, sys, kglake
from kglake.features.uploads.writer import ManagedFiles
commit = ManagedFiles.commit
def die(*arguments):
    if sys.argv[3] == "after":
        commit(*arguments)
    os.kill(os.getpid(), 9)
ManagedFiles.commit = die
kglake.Lake.open(sys.argv[1], settings={"cold_url": sys.argv[2]}).tiers.apply()
"""


@pytest.mark.parametrize(("when", "tier"), [("before", "hot"), ("after", "cold")])
def test_kill_9_around_the_commit_leaves_one_whole_copy(home, places, held, when, tier):
    with Lake.open(home, actor="ada") as lake:
        lake.files.upload(("a", b"one"))
        lake.tiers.set("all", "cold", age_days=0)
    assert subprocess.run([sys.executable, "-c", CRASH, home, places["cold_url"], when]).returncode == -9
    assert held()["cold"] == [path.read_bytes() for path in home.glob("content/??/*")] == [b"one"]
    with Lake.open(home, actor="ada", settings=places) as lake:
        assert (lake.files.read("a"), lake.files.show("a").tier) == (b"one", tier)
        lake.tiers.apply()
    assert held() == {"cold": [b"one"]}


def test_on_s3_content_gets_its_class_and_a_download_in_flight_follows_it(on_s3, bucket, home, tmp_path):
    content = LARGE * 12
    on_s3.files.upload(("a.bin", content))
    on_s3.tiers.set("all", "warm", age_days=0)
    on_s3.tiers.apply()
    assert content_of(home) == [] and on_s3.backup(tmp_path / "backup").files == 1
    on_s3.tiers.set("all", "cold", age_days=0)

    class Slow(io.RawIOBase):
        received = b""

        def write(self, chunk):
            assert self.received or (len(chunk) < len(content) and on_s3.tiers.apply().moves)
            self.received += chunk

    on_s3.files.download("a.bin", output := Slow())
    (name,) = bucket.names()
    assert output.received == content and name.startswith("cold/") and on_s3.check(full=True).problems == ()
    assert bucket.system.info(f"{bucket.name}/{name}")["StorageClass"] == "REDUCED_REDUNDANCY"
    on_s3.tiers.remove("all")
    on_s3.tiers.apply()
    assert (bucket.names(), content_of(home)) == ([], [content])


def test_an_old_copy_that_cannot_be_deleted_is_named_and_goes_later(on_s3, bucket, monkeypatch):
    def refuse(_):
        raise PermissionError("Access Denied")

    on_s3.files.upload(("a.bin", b"one"))
    on_s3.tiers.set("all", "warm", age_days=0)
    on_s3.tiers.apply()
    on_s3.tiers.set("all", "cold", age_days=0)
    with monkeypatch.context() as patch:
        patch.setattr(file_system(bucket.url)[0], "rm_file", refuse)
        assert "old copy of @ada/a.bin" in on_s3.tiers.apply().warnings[0] and len(bucket.names()) == 2
    assert on_s3.tiers.apply().moves == () and [name[:5] for name in bucket.names()] == ["cold/"]


def test_content_that_a_bucket_has_archived_says_so(on_s3, bucket, monkeypatch):
    from botocore.exceptions import ClientError
    from s3fs.errors import translate_boto_error

    def refuse(*_, **__):
        """As S3 does. MinIO has no archive class."""
        said = {"Code": "InvalidObjectState", "Message": "The operation is not valid for the object's storage class"}
        raise translate_boto_error(ClientError({"Error": said}, "GetObject"))

    on_s3.files.upload(("a.bin", b"one"))
    on_s3.tiers.set("all", "cold", age_days=0)
    on_s3.tiers.apply()
    on_s3.tiers.remove("all")
    monkeypatch.setattr(file_system(bucket.url)[0], "cat_file", refuse)
    with pytest.raises(StorageError, match=r"archive class.*restore-object"):
        on_s3.files.read("a.bin")
    assert "restore-object" in on_s3.tiers.apply().errors[0]
    assert "download" not in [each.action for each in on_s3.files.history("a.bin")]


def test_settings_that_cannot_work_move_nothing_and_say_what_to_change(home, bucket):
    def opened(**settings):
        return Lake.open(home, actor="ada", settings=settings)

    with opened() as lake:
        lake.files.upload(("large", LARGE), ("small", b"x" * 1000))
        lake.tiers.set("all", "cold", age_days=0)
        assert "KGLAKE_COLD_URL" in lake.tiers.plan().warnings[0]
    for settings, said in [
        ({}, "KGLAKE_COLD_URL"),
        ({"cold_url": bucket.url, "cold_class": "deep_archive"}, "Set cold_class to GLACIER_IR"),
        ({"cold_url": f"s3://key:secret@{bucket.name}"}, "holds a password"),
        ({"cold_url": f"{bucket.url}//cold"}, "The setting cold_url cannot be used"),
        ({"cold_url": "file://relative/cold"}, "names another host"),
        ({"cold_url": "memory://cold"}, "must be a folder, or"),
    ]:
        with opened(**settings) as lake, pytest.raises(InvalidInputError, match=said):
            lake.tiers.apply()
    with opened(cold_url=bucket.url.replace("s3", "S3N", 1), cold_price=0.003) as lake:
        plan = lake.tiers.plan()
        assert plan.monthly_saving == pytest.approx(0.02 * len(LARGE) / GIGABYTE) and "128 KiB" in plan.warnings[0]
        (error,) = lake.tiers.apply().errors
        assert "Set cold_class to a class that it has" in error and lake.files.read("large") == LARGE
    assert bucket.names() == []


def test_bad_rules_are_refused(lake):
    for tier, days in [("frozen", 1), ("hot", 1), ("cold", None), ("cold", -1), ("cold", 1.5), ("cold", 10**9)]:
        with pytest.raises(InvalidInputError):
            lake.tiers.set("rule", tier, age_days=days)
    for path in ("/", "s3://bucket/raw", "urn:kglake:resource:raw"):
        with pytest.raises(InvalidInputError, match="kglake ls"):
            lake.tiers.set("rule", "cold", path=path, age_days=0)
    with pytest.raises(NotFoundError, match="tier ls"):
        lake.tiers.remove("rule")
    assert lake.tiers.ls() == ()


def test_the_operator_keeps_tiers_by_shell_and_rest_and_accounts_see_only_their_files_tier(
    home, places, serve, monkeypatch, tmp_path
):
    monkeypatch.setenv("KGLAKE_COLD_URL", places["cold_url"])
    server = serve()
    with Lake.open(home) as operator:
        operator.accounts.enable()
        token = operator.tenants.add("acme").token
    with (
        Lake.connect(server.url, token=token) as admin,
        Lake.connect(server.url, token=admin.users.add("ann").token) as ann,
    ):
        admin.files.upload(("secret", b"one"), ("shared", b"two"))
        admin.files.share("shared", "ann")
        run(home, "--tenant", "acme", "tier", "set", "secret-rule", "cold", "--path", "@admin", "--age-days", "0")
        assert "Would move 2 files, 6 B" in run(home, "--tenant", "acme", "tier", "apply", "--dry-run").stdout
        assert len(json.loads(run(home, "--tenant", "acme", "tier", "apply", "--json").stdout)["moves"]) == 2
        assert (ann.files.read("@admin/shared"), ann.files.show("@admin/shared").tier) == (b"two", "cold")
        everything = ann.query("SELECT * { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } }").rows
        assert "secret" not in f"{everything} {ann.history()}" and places["cold_url"] not in str(everything)
        for action in (admin.tiers.ls, admin.tiers.plan, admin.tiers.apply, lambda: admin.tiers.set("mine", "hot")):
            with pytest.raises(RefusedError, match="operator"):
                action()
    page = server.http.get("/files/manage?ref=@admin/shared", headers={"Authorization": f"Bearer {token}"})
    assert "<dt>Tier</dt><dd>cold</dd>" in page.text
    with Lake.open(home) as operator:
        assert operator.backup(tmp_path / "backup").files == 2
