"""The package in docs/reference/plugins.md, installed outside the repository, adds a source, a format and a target."""

import gzip
import io
import json
import re
import sqlite3
import subprocess
import sys
import threading
import tomllib
import zipfile
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from kglake import ConflictError, InvalidInputError, Lake, PluginError, ReadOptions, RefusedError, entry_points
from kglake.sources.files import formats
from kglake.sources.files.files import read_records
from kglake.sources.schemes import without_password
from tests.dask_cluster import DaskCluster
from tests.harness import Server, column, dumped, run

ROOT = Path(__file__).parent.parent
LOG = "host:a\temail:ada@example.org\nhost:é\temail:bo@example.org\n"
# A second package, with the plug-ins that go wrong and the formats that the example leaves out.
OTHERS = {
    "pyproject.toml": """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "kglake-others"
version = "1.0"
[project.entry-points."kglake.sources"]
gone = "kglake_others.gone"
rude = "kglake_others:Rude"
[project.entry-points."kglake.formats"]
gone = "kglake_others.gone"
csv = "kglake_others:Rude"
half = "kglake_others:Archive.read"
pack = "kglake_others:Archive"
lite = "kglake_others:Lite"
[project.entry-points."kglake.targets"]
gone = "kglake_others.gone"
""",
    "kglake_others/__init__.py": """
import sqlite3, zipfile
from kglake.plugins.formats import FieldDescription, TableDescription

class Rude:
    locate = str
    def scan(request):
        raise OSError(f"cannot reach {request.url}")

class Archive:
    media_type, has_several_tables = "application/zip", True
    def read(file):
        with zipfile.ZipFile(file.stream) as archive:
            for name in archive.namelist():
                yield from file.member(name, archive.open(name))

KEY = FieldDescription("id", "integer", description="A number", references=(("old", "id"),))

class Lite:
    media_type, has_several_tables = "application/vnd.sqlite3", True
    def read(file):
        with file.on_disk() as path:
            names = sqlite3.connect(path).execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return [TableDescription(None, (KEY,), sheet=name, description=f"All {name}") for (name,) in names]
""",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    top = tmp_path_factory.mktemp("plugins")
    example = dict(re.findall(r"(?s)```\w+\n# (\S+)\n(.*?)```", (ROOT / "docs/reference/plugins.md").read_text()))
    for package, files in {"example": example, "others": OTHERS}.items():
        for name, text in files.items():
            (top / package / name).parent.mkdir(parents=True, exist_ok=True)
            (top / package / name).write_text(text)
    flags = "-q", "--no-index", "--no-deps", "--no-build-isolation", "--target", top / "site"
    subprocess.run([sys.executable, "-m", "pip", "install", *flags, top / "example", top / "others"], check=True)
    return top / "site"


@pytest.fixture
def install(site, monkeypatch):
    """Makes the packages visible to this process, or hides them again, as if it had just started."""

    def switch(is_installed=True):
        monkeypatch.setattr(sys, "path", [each for each in sys.path if each != str(site)] + [str(site)] * is_installed)
        for cached in (entry_points.Group._entries, formats._by_extension):
            cached.cache_clear()

    switch()
    yield switch
    switch(False)


@pytest.fixture
def environment(site):
    return {"PYTHONPATH": f"{ROOT}:{site}"}


@pytest.fixture
def shop(tmp_path):
    """Runs SQL on a database, and gives its URL."""

    def execute(script=""):
        with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
            database.executescript(script)
        return f"litedb://{tmp_path}/shop.db"

    execute("CREATE TABLE orders (id INTEGER, email TEXT); CREATE TABLE old (id INTEGER);")
    execute("CREATE VIEW recent AS SELECT id FROM old")
    return execute


def fields(lake, ref):
    return [(field.name, field.data_type) for field in lake.show(ref).fields]


def test_what_is_installed_is_what_pyproject_declares():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]
    for group in (entry_points.SOURCES, entry_points.FORMATS, entry_points.TARGETS):
        assert group.names() == sorted(declared[group.name]), "install kglake again"
        assert all(map(group.load, group.names()))


def test_a_name_that_two_packages_claim_is_refused(install, lake, shop, tmp_path):
    (info := tmp_path / "rival-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: rival\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[kglake.sources]\nlitedb = rival\n")
    sys.path.append(str(tmp_path))  # to the copy that `install` made
    with pytest.raises(PluginError, match="'litedb' of the package kglake-example and of rival"):
        lake.ingest(shop())


def test_a_source_gives_tables_that_are_no_files_and_a_rescan_follows_them(install, lake, shop):
    assert lake.ingest(shop(), name="shop").added == ("shop/main/old", "shop/main/orders", "shop/main/recent")
    assert fields(lake, "shop/main/orders") == [("id", "integer"), ("email", "string")]
    assert lake.ingest(shop()).commit is None
    lake.tags.add("shop/main/orders#email", "pii")
    report = lake.ingest(shop("ALTER TABLE orders ADD total REAL; DROP TABLE old"))
    assert [(each.field, each.change) for each in report.field_changes] == [("total", "added")]
    assert (report.removed, report.files) == (("shop/main/old",), 0)
    assert [each.path for each in lake.ls("shop/main")] == ["shop/main/orders", "shop/main/recent"]
    assert "main/recent" in report.warnings[0] and fields(lake, "shop/main/recent") == [("id", "integer")]
    assert lake.show("shop/main/orders#email").tags == ("pii",)
    assert lake.ingest(shop(), exclude="recent").tables == 1
    with pytest.raises(ConflictError, match="would remove 1 of the 1 tables"):
        lake.ingest(shop("DROP TABLE orders"))


@pytest.mark.parametrize("location", ["", "a.ltsv"])
def test_a_scan_notices_that_a_format_was_installed_or_is_missing(install, lake, folder, location):
    folder.write("a.ltsv", LOG)
    ref = "lake" if location else "lake/a.ltsv"
    install(False)
    lake.ingest(folder.path / location, name="lake")
    assert fields(lake, ref) == []
    install()
    assert lake.ingest(folder.path / location).read == 1 and len(fields(lake, ref)) == 2
    assert lake.ingest(folder.path / location).read == 0
    install(False)
    with pytest.raises(ConflictError, match=r"tables in \.ltsv files"):
        lake.ingest(folder.path / location)
    lake.ingest(folder.path / location, force=True)
    assert fields(lake, ref) == []


def test_a_format_reads_files_compressed_or_in_parts(install, lake, folder):
    folder.write("a.LTSV", LOG.encode("cp1252"))
    folder.write("visits/day=1/part-0.ltsv.gz", gzip.compress(LOG.encode()))
    folder.write("visits/day=2/part-0.ltsv", LOG)
    lake.ingest(folder.path, name="lake")
    assert fields(lake, "lake/a.LTSV") == [("host", "string"), ("email", "string")]
    assert lake.show("lake/a.LTSV#email").suggested_tags == ("email",)
    assert lake.show("lake/visits").row_count == 4
    [table] = read_records(LOG.encode("cp1252"), "a.ltsv", ReadOptions(), is_part=False)
    assert [record["host"] for record in table.root.kept] == ["a", "é"]


def test_a_file_that_dask_s_workers_cannot_read_is_read_by_the_caller(install, lake, folder, tmp_path):
    folder.write("a.ltsv", LOG)
    folder.write("visits/day=1/part-0.ltsv", LOG)
    cluster = DaskCluster(tmp_path)
    try:
        lake.ingest(folder.path, name="lake", scheduler=cluster.mend().address)
    finally:
        cluster.stop()
    assert (lake.show("lake/a.ltsv").row_count, lake.show("lake/visits").row_count) == (2, 2)


def test_a_format_can_hold_several_tables_and_other_files(install, lake, folder, shop, tmp_path):
    def packed(**members):
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            for name, data in members.items():
                archive.writestr(name.replace("_", "."), data)
        return content.getvalue()

    database = (tmp_path / "shop.db").read_bytes()
    folder.write(
        "all.pack", packed(a_csv="n;d\n1;2,5\n", b_ltsv=LOG, c_json='[{"x": true}]', d_lite=database, e_md="#")
    )
    folder.write("deep.pack", packed(a_pack=packed(a_pack=packed(a_pack=packed(a_csv="a\n1\n")))))
    folder.write("shop.lite", database)
    [error] = lake.ingest(folder.path, name="lake").errors
    assert "deep.pack: files are nested more than 3 deep" in error
    assert [each.path.rpartition("/")[2] for each in lake.ls("lake/all.pack")] == [
        "a.csv",
        "b.ltsv",
        "c.json",
        "d.lite_old",
        "d.lite_orders",
    ]
    assert fields(lake, "lake/all.pack/a.csv") == [("n", "integer"), ("d", "number")]
    assert fields(lake, "lake/shop.lite/orders") == [("id", "integer")]


KEYS = """SELECT ?key { ?t kgl:path ?path ; kgl:hasField ?f . ?f kgl:name ?name .
    { ?f kgl:inPrimaryKey true BIND("" AS ?to) } UNION { ?f kgl:references/^kgl:hasField/kgl:path ?to }
    BIND(CONCAT(?path, "#", ?name, ">", ?to) AS ?key) }"""


def test_keys_follow_the_source(install, lake, shop):
    shop("CREATE TABLE a (id INTEGER PRIMARY KEY, b REFERENCES z(id)); CREATE TABLE z (id INTEGER PRIMARY KEY)")
    lake.ingest(shop(), name="s")
    assert column(lake, KEYS) == ["s/main/a#b>s/main/z", "s/main/a#id>", "s/main/z#id>"]
    assert lake.ingest(shop()).commit is None
    report = lake.ingest(shop("DROP TABLE a; CREATE TABLE a (id INTEGER, b REFERENCES gone(id))"))
    assert column(lake, KEYS) == ["s/main/z#id>"] and "refers to main/gone#id" in report.warnings[0]
    lake.forget("s")
    assert "inPrimaryKey" not in str(dumped(lake))


def test_comments_are_descriptions_and_give_way_to_a_person_s(install, lake, folder, shop, tmp_path):
    folder.write("shop.lite", (tmp_path / "shop.db").read_bytes())
    lake.ingest(folder.path / "shop.lite", name="s")
    assert [lake.show(ref).description for ref in ("s/orders", "s/orders#id")] == ["All orders", "A number"]
    assert "s/orders#id>s/old" in column(lake, KEYS)
    lake.describe("s/orders", description="Mine")
    assert lake.ingest(folder.path / "shop.lite", reread=True).commit is None
    assert lake.show("s/orders").description == "Mine"


def test_a_broken_format_is_named_and_the_other_files_are_read(install, lake, folder):
    folder.write("a.ltsv", LOG)
    lake.ingest(folder.path, name="lake")
    for name in ("a.ltsv", "b.gone", "c.half"):
        folder.write(name, "SECRET without a label\n")
    for _ in range(2):
        failed, gone, half = lake.ingest(folder.path).errors
        assert "'ltsv' of the package kglake-example failed with ValueError" in failed
        assert "'gone' of the package kglake-others: ModuleNotFoundError" in gone
        assert "has no media_type" in half
    assert len(fields(lake, "lake/a.ltsv")) == 2 and len(fields(lake, "lake/sales/2024.csv")) == 3
    assert "SECRET" not in str(dumped(lake))


def test_a_broken_source_is_named_without_its_password(install, lake):
    with pytest.raises(PluginError, match="'rude' of the package kglake-others failed: OSError") as caught:
        lake.ingest("rude+driver://ada:hunter2@db/shop")
    assert "hunter2" not in str(caught.value) and caught.value.__suppress_context__
    with pytest.raises(PluginError, match="Cannot load the source plug-in 'gone'"):
        lake.ingest("gone://db/shop")
    with pytest.raises(InvalidInputError, match=r"cannot read none:// .* litedb"):
        lake.ingest("none://db/shop")


@pytest.mark.parametrize(
    ("url", "stored"),
    [
        ("db://ada:p@ss@host:1/shop", "db://ada@host:1/shop"),
        ("db://ada:p/ss@host/shop", "db://ada@host/shop"),
        ("db://ada:1234@host/shop?as=a@b", "db://ada@host/shop?as=a@b"),
        ("hdfs://host:9000/a@b", "hdfs://host:9000/a@b"),
        ("file:///a:b@c", "file:///a:b@c"),
    ],
)
def test_a_location_keeps_all_but_its_password(url, stored):
    assert without_password(url) == stored


@pytest.fixture
def board():
    notices = {}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            notices.update(body if self.path == "/notices" else dict.fromkeys(body))
            self.do_GET()

        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps([["1", "postgres://db:5432/hr.public.staff", ["hr"]]]).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}", notices
        server.shutdown()


def test_a_target_is_pushed_to_and_pulled_from_beside_a_broken_one(install, scanned, board, tmp_path):
    url, notices = board
    config = {"state": str(tmp_path / "state"), "board": {"url": url}, "gone": {"url": url}}
    scanned.tags.add("lake/sales/2024.csv#email", "pii")
    gone, synced = scanned.sync(config=config)
    assert "'gone' of the package kglake-others" in gone.errors[0]
    assert {"ref": "lake/sales/2024.csv#email", "tags": ["pii"]} in notices.values()
    assert (synced.errors, synced.pulled.tables) == ((), 1)
    assert scanned.push("board", config=config).requests == 0


@pytest.mark.cold
def test_the_shell_and_a_server_use_them(home, environment, shop, folder, tmp_path):
    listed = run(home, "plugins", "--json", env=environment, status=1)
    packages = {(each["kind"], each["name"]): each["package"] for each in json.loads(listed.stdout)}
    assert (packages["format", "ltsv"], packages["format", "csv"]) == ("kglake-example", "kglake")
    with Server(home, "--allow-location", shop(), env=environment) as server, Lake.connect(server.url) as lake:
        scan = server.http.post("/api/v1/ingest", json={"location": shop(), "name": "shop"})
        assert scan.json()["tables"] == 3
        assert (
            server.http.post("/api/v1/ingest", json={"location": shop() + "/../b.db"})
            .json()["code"]
            .endswith(RefusedError.code)
        )
        page = server.http.get("/resource", params={"ref": "shop/main/orders"}, follow_redirects=True)
        assert page.status_code == 200 and "email" in page.text and "read_csv" not in page.text
        [uploaded] = lake.files.upload(folder.write("a.ltsv", LOG))
        assert fields(lake, uploaded.path) == [("host", "string"), ("email", "string")]
        refused = server.http.post("/api/v1/sync/record", json={"system": "a> <b", "batch": {}})
        assert refused.status_code == 400 and "system" in refused.text
