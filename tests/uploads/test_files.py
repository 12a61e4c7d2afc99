"""Managed files, through Python and over a server alike."""

import hashlib
import io
import json
import zipfile
from datetime import UTC, date, datetime, timedelta

import openpyxl
import pytest

from kglake import ConflictError, InvalidInputError, Lake, LimitError, Link, NotFoundError, RefusedError, ShapeError
from tests.harness import Server, content_of, run

CSV = b"id,email\n1,a@example.org\n"


@pytest.fixture(params=["local", "served"])
def files(request, lake, serve):
    if request.param == "served":
        serve()
    yield lake.files
    assert lake.check().ok


def test_files_are_stored_with_their_metadata_and_tables_get_fields(files, lake, home, tmp_path):
    (tmp_path / "a.csv").write_bytes(CSV)
    stream = io.BytesIO(b"skipped\x00\xff")
    stream.read(7)
    named = 'ü "x" #1;%41.bin'
    a, b = files.upload(tmp_path / "a.csv", (named, stream), metadata={"n": 1}, file_metadata={named: {"k": "v"}})
    assert (a.path, a.status, a.size, a.sha256) == ("@ada/a.csv", "stored", len(CSV), hashlib.sha256(CSV).hexdigest())
    assert (b.name, dict(b.metadata), files.read(b.uri), files.read(named)) == (
        named,
        {"k": "v", "n": 1},
        *[b"\x00\xff"] * 2,
    )
    assert [(field.name, field.data_type) for field in lake.show(a.path).fields] == [
        ("id", "integer"),
        ("email", "string"),
    ]
    assert len(lake.history(a.path)) == 1 and content_of(home) == sorted([CSV, b"\x00\xff"])
    assert [(each.names, each.state, each.size) for each in files.transfers()] == [(("a.csv", named), "stored", 27)]
    assert files.read(files.upload(("empty", b""))[0].uri) == b""


def test_modes_and_savepoints_let_a_name_be_used_again(files, lake, home):
    first = files.upload(("a.csv", CSV), metadata={"batch": 1})[0]
    lake.tags.add(f"{first.path}#email", "pii")
    with pytest.raises(ConflictError, match="--mode"):
        files.upload(("a.csv", b""))
    assert files.upload(("a.csv", b"x\n1\n"), savepoint="v1")[0].path == "@ada/a.csv@v1"
    assert files.upload(("a.csv", b"2,b@example.org\n"), mode="append")[0].row_count == 2
    files.upload(("a.csv", b"email,name\nc@example.org,C\n"), mode="archive", metadata={"batch": 2})
    (old,) = files.ls(status="archived")
    assert (files.read(old.uri), old.metadata, old.name) == (CSV + b"2,b@example.org\n", {"batch": 1}, "a.csv")
    last = files.upload(("a.csv", b"email\nd@example.org\n"), mode="overwrite")[0]
    assert last.uri == first.uri and [(each.name, each.tags) for each in lake.show(last.uri).fields] == [
        ("email", ("pii",))
    ]
    assert len(content_of(home)) == 3
    actions = [each.action for each in files.history("a.csv")]
    assert actions == ["overwrite", "overwrite", "append", "upload"]
    aside = files.archive("a.csv")
    assert (aside.uri, aside.status) == (first.uri, "archived") and files.upload(("a.csv", b""))[0].uri != first.uri
    with pytest.raises(ConflictError, match="archived"):
        files.upload(("a.csv", b""), savepoint=aside.savepoint, mode="append")


def test_a_bundle_is_one_zip_file(files):
    (bundle,) = files.upload(("a.csv", CSV), ("sub/b.bin", b"\0" * 9000), bundle="both", metadata={"k": "v"})
    assert (bundle.name, bundle.bundled) == ("both.zip", ("a.csv", "sub/b.bin")) and bundle.size < 1000
    assert zipfile.ZipFile(io.BytesIO(files.read(bundle.uri))).read("a.csv") == CSV


def test_a_workbook_s_sheets_are_tables_that_move_and_go_with_it(files, lake):
    files.upload(workbook("Sheet", "Second"))
    lake.directories.add("d")
    files.move("w.xlsx", "d", name="c.xlsx")
    assert [each.path for each in lake.ls("d/c.xlsx")] == ["d/c.xlsx/Second", "d/c.xlsx/Sheet"]
    files.delete("d/c.xlsx")
    assert not lake.query("ASK { ?s a kgl:Table }") and not lake.query("ASK { ?s a kgl:Field }")


def test_delete_takes_the_content_and_leaves_the_record(files, lake, home):
    file = files.upload(("a.csv", CSV), metadata={"k": "v"})[0]
    files.lock(file.path)
    for action in (files.delete, files.archive, lambda ref: files.move(ref, name="b.csv")):
        with pytest.raises(ConflictError, match="locked by ada"):
            action(file.path)
    with pytest.raises(ConflictError, match="locked"):
        files.upload(("a.csv", b""), mode="overwrite")
    files.unlock(file.path)
    gone = files.delete(file.path)
    assert (gone.status, gone.sha256, gone.metadata, content_of(home)) == ("deleted", file.sha256, {"k": "v"}, [])
    assert (files.ls(), files.ls(status="deleted"), lake.ls()) == ((), (gone,), ())
    with pytest.raises(ConflictError, match="was deleted"):
        files.read(file.uri)
    with pytest.raises(RefusedError, match="matching"):
        lake.revert(lake.history()[0].id)
    assert files.upload(("a.csv", CSV))[0].uri != file.uri
    assert [each.action for each in files.history(file.uri)] == ["delete", "unlock", "lock", "upload"]


def test_ranges(files):
    files.upload(("a.bin", b"0123456789"))
    assert [files.read("a.bin", range=each) for each in ("2-4", "7-", "-2", "8-99")] == [b"234", b"789", b"89", b"89"]
    for wrong in ("10-", "5-2", "x"):
        with pytest.raises(InvalidInputError):
            files.read("a.bin", range=wrong)


@pytest.mark.parametrize(
    "name", ["../x", "a/../../x", "/etc/x", "..\\x", "..", "", " ", "a//b", "a\0b", "a\nb", "x" * 300]
)
def test_a_name_that_could_lead_elsewhere_is_refused(lake, home, name):
    lake.files.upload(("ok", b"1"))
    for action in (
        lambda: lake.files.upload((name, b"2")),
        lambda: lake.files.upload((name, b"2"), bundle="b"),
        lambda: lake.files.upload(("a", b"2"), savepoint=name),
        lambda: lake.files.move("ok", name=name),
        lambda: lake.directories.add(f"d/{name}/e"),
    ):
        with pytest.raises(InvalidInputError):
            action()
    assert content_of(home) == [b"1"] and [path.name for path in home.parent.iterdir()] == ["home"]


def test_a_refused_upload_names_each_key_and_leaves_no_content(files, lake, home):
    lake.directories.add("d")
    keys = {"tail": {"required": True}, "crew": {"type": "integer", "required": True}, "day": {"type": "date"}}
    lake.schemas.set(directory="d", source={"keys": keys})
    with pytest.raises(ShapeError) as refusal:
        files.upload(("a.csv", CSV), directory="d", metadata={"crew": "many", "day": "soon"})
    assert all(key in str(refusal.value) for key in keys) and content_of(home) == [] and files.ls() == ()
    assert files.upload(("a.csv", CSV), directory="d", metadata={"tail": "N1", "crew": "4"})[0].metadata["crew"] == 4
    files.upload(("b.csv", CSV))
    with pytest.raises(ShapeError, match="tail"):
        files.move("b.csv", "d")
    files.delete("d/a.csv")
    lake.directories.remove("d")
    assert lake.schemas.ls() == ()


def test_the_size_limit_and_quotas_refuse_and_leave_nothing(home):
    with Lake.open(home, actor="ada", settings={"file_mb": 1}) as lake:
        lake.files.upload(("a", b"1" * 700_000))
        for content, mode in ((b"2" * 1_100_000, "overwrite"), (b"2" * 400_000, "append")):
            with pytest.raises(LimitError, match="file_mb"):
                lake.files.upload(("a", io.BytesIO(content)), mode=mode)
        lake.quotas.set(800_000, user="ada")
        with pytest.raises(LimitError, match="quota of ada"):
            lake.files.upload(("a", b"3" * 200_000), mode="archive")
        lake.quotas.set(10)
        assert lake.files.upload(("a", b"4" * 20), mode="overwrite") and content_of(home) == [b"4" * 20]
        with pytest.raises(LimitError, match="quota of the tenant"):
            lake.files.upload(("b", b"5"))
        assert [(each.user, each.limit, each.used) for each in lake.quotas.ls()] == [
            (None, 10, 20),
            ("ada", 800_000, 20),
        ]
    with Server(home, "--set", "file_mb=1") as server, Lake.connect(server.url) as lake:
        for content in (b"2" * 6_000_000, io.BytesIO(b"2" * 30_000_000)):
            with pytest.raises(LimitError, match="file_mb"):
                lake.files.upload(("c", content))


def test_the_catalog_is_filtered_and_counted(files, scanned):
    scanned.directories.add("d/e")
    files.upload(("Flight-1.FDR", b"1" * 10), directory="d", metadata={"tail": "N12", "crew": 4, "night": True})
    files.upload(("flight-2.csv", CSV), directory="d/e", metadata={"tail": "N7"})
    scanned.links.add("d/e/flight-2.csv", "derived from", "d/Flight-1.FDR")

    def names(*text, **filters):
        return [each.name for each in files.ls(*text, **filters)]

    assert (
        names(directory="d")
        == names(name="flight-*")
        == names(metadata={"tail": "*"})
        == ["Flight-1.FDR", "flight-2.csv"]
    )
    assert (
        names(extension="fdr")
        == names("n12 flight")
        == names(metadata={"crew": "4", "night": "true"})
        == ["Flight-1.FDR"]
    )
    assert names(extension=".csv", min_size=20, max_size=30) == ["flight-2.csv"]
    assert len(names(until=date(2024, 1, 1))) == len(names(status="scanned")) == 4
    assert len(names(since=datetime.now(UTC) - timedelta(hours=1))) == 2 and len(names(limit=3)) == 3
    assert files.show("d/Flight-1.FDR").links == (Link("d/e/flight-2.csv", "derived from", "d/Flight-1.FDR"),)
    assert [(each.name, each.count) for each in scanned.properties.ls()] == [("crew", 1), ("night", 1), ("tail", 2)]
    assert [each.name for each in scanned.links.relations()] == ["derived from"]
    scanned.links.remove("d/e/flight-2.csv", "derived from", "d/Flight-1.FDR")
    assert scanned.links.relations() == ()
    assert [(each.path, each.files) for each in scanned.directories.ls()] == [("d", 1), ("d/e", 1)]
    cursor = scanned.feed(cursor="now").cursor
    files.read("d/Flight-1.FDR")
    assert scanned.feed("d", cursor=cursor).events == ()
    found = files.statistics()
    assert (found.files, found.size, found.by_extension[1].name) == (2, 35, "fdr")
    assert [(each.name, each.count, each.size) for each in found.operations] == [("upload", 2, 35), ("download", 1, 10)]


def test_a_url_is_registered_once_in_all_tenants_and_its_holder_is_not_named(team, new_team):
    file = team.ann.files.register("https://Example.org/data/a b.csv", metadata={"k": "v"})
    assert (file.path, file.status, file.url) == ("@ann/a b.csv", "external", "https://Example.org/data/a%20b.csv")
    other = new_team()
    for lake, url in ((team.bob, file.url), (other.admin, "HTTPS://example.org:443/x/../data/%61%20b.csv#top")):
        with pytest.raises(ConflictError, match=r"^That URL is taken: it is already registered\.$"):
            lake.files.register(url)
    with pytest.raises(ConflictError, match="not kept here"):
        team.ann.files.read(file.uri)
    for wrong in ("data/a.csv", "ftp://me:secret@example.org/a", "http://[x/"):
        with pytest.raises(InvalidInputError):
            team.ann.files.register(wrong)
    team.ann.files.delete(file.uri)
    assert other.admin.files.register(file.url).status == "external"


def test_the_server_reads_only_where_the_operator_allows(serve, lake, folder):
    server = serve("--allow-location", folder.path / "sales")
    inside, outside = (lake.files.register((folder.path / name).as_uri()) for name in ("sales/2024.csv", "people.json"))
    assert (inside.row_count, outside.size) == (2, None)
    (folder.path / "sales/link.json").symlink_to(folder.path / "people.json")
    assert lake.files.register((folder.path / "sales/link.json").as_uri()).size is None
    assert server.http.post("/api/v1/files/replicate", json={"location": str(folder.path)}).status_code == 403
    copied = server.http.post(
        "/api/v1/files/replicate", json={"location": str(folder.path / "sales"), "directory": "d"}
    )
    assert copied.json()["added"] == ["2023.csv", "2024.csv"]


def test_content_can_live_on_another_fsspec_store(home, tmp_path):
    for number, url in enumerate([str(tmp_path / "disk"), "memory://kglake-test"]):
        with Lake.open(home, settings={"content_url": url}) as lake:
            lake.files.upload((f"{number}.csv", CSV))
            lake.files.upload((f"{number}.csv", b"2,b\n"), mode="append")
    assert content_of(home) == [] and len([path for path in (tmp_path / "disk").rglob("*") if path.is_file()]) == 1
    with Lake.open(home) as lake:
        assert [lake.files.read(f"{number}.csv", range="-4") for number in (0, 1)] == [b"2,b\n"] * 2
        lake.files.delete("0.csv")
    assert not [path for path in (tmp_path / "disk").rglob("*") if path.is_file()]


def test_plain_http_uploads_and_downloads(serve):
    http = serve().http
    parts = [("files", ("a.html", b"<script>1</script>", "text/html")), ("files", ("ü.csv", CSV))]
    page, table = http.post("/api/v1/files/upload", files=parts, data={"metadata": '{"k": 1}'}).json()
    assert http.head(page["download"]).headers["Content-Length"] == "18"
    assert len(http.get("/api/v1/files/history", params={"ref": page["uri"]}).json()["items"]) == 1
    whole = http.get(page["download"])
    assert (whole.content, whole.headers["Content-Type"]) == (b"<script>1</script>", "application/octet-stream")
    assert http.get(table["download"]).headers["Content-Disposition"] == "attachment; filename*=UTF-8''%C3%BC.csv"
    part = http.get(page["download"], headers={"Range": "bytes=1-6", "If-Range": whole.headers["ETag"]})
    assert (part.status_code, part.content, part.headers["Content-Range"]) == (206, b"script", "bytes 1-6/18")
    assert http.get(page["download"], headers={"Range": "bytes=1-6", "If-Range": '"old"'}).status_code == 200
    assert http.get(page["download"], headers={"Range": "bytes=99-"}).status_code == 416
    assert len(http.get("/api/v1/files", params={"metadata": '{"k": "1"}'}).json()["items"]) == 2
    for wrong in ({"data": {"metadata": "k=1"}, "files": parts}, {"files": {"files": ("../x", b"1")}}):
        assert http.post("/api/v1/files/upload", **wrong).status_code == 400


def test_the_shell_has_the_same_verbs(home, tmp_path):
    def shell(line, **options):
        return run(home, "--actor", "ada", *line.split(), cwd=tmp_path, **options).stdout

    (tmp_path / "a.csv").write_bytes(CSV)
    shell("directory add d")
    assert "would be stored" in shell("file upload a.csv -d d --dry-run")
    assert "d/a.csv" in shell("file upload a.csv -d d -m tail=N1")
    shell("file upload - --name b.txt", input="piped")
    shell("file register s3://bucket/c.parquet")
    shell("link add d/a.csv feeds @ada/b.txt")
    assert "d/a.csv -feeds-> @ada/b.txt" in shell("file show b.txt") and "feeds" in shell("link relations")
    assert [each["path"] for each in json.loads(shell("file ls -m tail=N1 --max-size 1kB --json"))] == ["d/a.csv"]
    assert shell("file download b.txt -o - --range 1-2") == "ip"
    shell("file download d/a.csv", status=1)
    shell("file download b.txt")
    assert (tmp_path / "b.txt").read_text() == "piped"
    for verb in ("lock b.txt", "unlock b.txt", "move b.txt d", "archive d/b.txt", "delete d/a.csv"):
        shell(f"file {verb}")
    assert "archived" in shell("file statistics") and "tail" in shell("property ls")
    with Lake.open(home) as lake, pytest.raises(NotFoundError):
        lake.files.show("d/a.csv")


def workbook(*sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name in sheets:
        sheet = book.create_sheet(name)
        for row in (["id", "email"], [1, "a@example.org"]):
            sheet.append(row)
    book.save(saved)
    return "w.xlsx", saved.getvalue()


def test_fields_keep_their_tags_as_a_workbook_gains_and_loses_sheets(lake):
    lake.files.upload(workbook("S"))
    lake.tags.add("@ada/w.xlsx#email", "pii")
    for sheets, ref in ((("T", "S"), "@ada/w.xlsx/S#email"), (("S",), "@ada/w.xlsx#email")):
        lake.files.upload(workbook(*sheets), mode="archive")
        assert lake.show(ref).tags == ("pii",) and lake.check().ok
    assert [each.tags for each in lake.files.ls(status="archived")] == [("pii",)] * 2


def test_an_append_that_would_spoil_a_file_is_refused(lake):
    for (name, content), more in (
        (workbook("S"), workbook("T")[1]),
        (("a.csv", b"a\n1\n2"), b"3\n"),
        (("b.json", b'[{"a": 1}]'), b"]"),
    ):
        lake.files.upload((name, content))
        with pytest.raises(InvalidInputError):
            lake.files.upload((name, more), mode="append")
        assert lake.files.read(name) == content
    assert lake.files.upload(("a.csv", b"\n3\n"), mode="append")[0].row_count == 3


def test_schemas_bind_what_an_upload_can_say_and_report_the_rest(lake):
    lake.files.upload(("old.csv", CSV), metadata={"other": 1})
    for kind in ("tables", "fields", "directories"):
        lake.schemas.set(kind, {"applies_to": kind, "keys": {f"of-{kind}": {"required": True}}})
    with pytest.raises(ShapeError, match="of-tables is missing"):
        lake.files.upload(("a.csv", CSV))
    lake.directories.add("d/e", metadata={"of-directories": "x"})
    (table,) = lake.files.upload(("a.csv", CSV), directory="d/e", metadata={"of-tables": "x"})
    assert "a.csv#email does not conform" in table.warnings[0]
    assert lake.files.upload(workbook("S", "T"), ("a.bin", b"1")) and lake.files.upload(
        ("old.csv", CSV), mode="archive"
    )


def test_savepoints_stay_apart_from_names_and_from_each_other(lake):
    lake.files.upload(("a@v1", b"one"))
    with pytest.raises(ConflictError):
        lake.files.upload(("a", b"two"), savepoint="v1", mode="overwrite")
    lake.files.upload(("a", b"two"), savepoint="v2", metadata={"x": 1.5})
    assert lake.files.archive("a@v2").savepoint.startswith("v2-archived-") and lake.files.ls(metadata={"x": "1.50"})


def test_a_deleted_file_leaves_the_named_queries_and_can_still_be_untagged(lake):
    lake.files.upload(("a.csv", CSV), ("b.csv", CSV))
    tagged = lake.tags.add("@ada/a.csv", "pii").commit
    gone = lake.files.delete("a.csv")
    assert not lake.query(name="duplicate-files").rows and len(lake.query(name="largest-files").rows) == 1
    assert lake.revert(tagged).commit and lake.files.show(gone.uri).tags == ()
    assert lake.files.history("@ada/a.csv")[1].action == "delete"


def test_records_from_another_home_s_dump_are_not_taken_for_stored_files(lake):
    lake.directories.add("d")
    lake.files.upload(("a.csv", CSV), directory="d")
    lake.dump(dump := io.BytesIO())
    with Lake.temporary() as other:
        other.load(io.BytesIO(dump.getvalue()))
        assert (other.files.show("d/a.csv").status, other.files.statistics().files) == ("external", 0)
        with pytest.raises(InvalidInputError):
            other.files.delete("d/a.csv")
