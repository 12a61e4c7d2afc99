"""Scans of real MinIO."""

import gzip
import io
import json
import tarfile
import threading

import numpy as np
import pytest
from click.testing import CliRunner
from pyarrow import orc

from kglake import InvalidInputError, Lake, NotFoundError, ReadOptions, UnavailableError
from kglake.cli import command
from kglake.features.catalog.snippets import pandas_snippet
from kglake.sources.files.scanner import scan
from tests.harness import column, dumped
from tests.objects.tables import facts, rows, stored
from tests.programs import free_port
from tests.sources import office_files as office

CSV = "id,email\n1,a@example.org\n2,\n"
CSV_FACTS = 2, {"id": ("integer", 0, 2), "email": ("string", 1, 1)}


def test_a_bucket_is_cataloged_and_only_changes_are_read(lake, bucket, proxy):
    for name in ("lake/a.csv", "lake/b.csv", "lake-2/other.csv", "lake/tmp/c.csv", "lake/.git/d.csv"):
        bucket.write(name, CSV.replace("a@", f"{name[5]}@"))
    report = lake.ingest(f"{bucket.url}/lake/", exclude="tmp")
    assert report.added == ("lake/a.csv", "lake/b.csv") and facts(lake, "lake/a.csv") == CSV_FACTS
    assert lake.show("lake/a.csv").location == f"{bucket.url}/lake/a.csv"

    bucket.write("lake/a.csv", CSV)
    bucket.write("lake/b.csv", CSV.replace("id,", "no,"))
    proxy.reset()
    report = lake.ingest(f"{bucket.url}/lake".replace("s3:", "S3A:"))
    assert report.changed == ("lake/b.csv",) and proxy.fetched() == {"b.csv": len(CSV)}
    assert lake.ingest(f"{bucket.url}/lake-2/other.csv").added == ("other.csv",)
    for missing in (f"{bucket.url}/lak", "s3://no-such-bucket"):
        with pytest.raises(NotFoundError, match="does not exist"):
            lake.ingest(missing)


def test_only_footers_cross_the_network_until_a_profile_is_asked_for(lake, bucket, proxy):
    columns = {"x": np.random.default_rng(1).random(150_000), "k": ["a", None, "b"] * 50_000}
    files = {
        "t.parquet": stored(columns, row_group_size=40_000),
        "t.orc": stored(columns, orc.write_table),
        "p/d=1/000000_0": stored(columns, write_statistics=False),
        "film.mp4": bytes(1 << 20),
    }
    for name, content in files.items():
        bucket.write(name, content)
    lake.ingest(bucket.url, name="b")
    assert min(map(len, files.values())) >= 1 << 20
    assert proxy.fetched() == {"t.parquet": 1 << 16, "t.orc": 1 << 16, "000000_0": 2 << 16}
    assert facts(lake, "b/t.parquet") == (150_000, {"x": ("number", 0, None), "k": ("string", 50_000, None)})
    assert facts(lake, "b/t.orc") == (150_000, {"x": ("number", None, None), "k": ("string", None, None)})
    assert facts(lake, "b/p")[1] == facts(lake, "b/t.orc")[1] | {"d": ("integer", 0, 1)}

    lake.tags.add("b/t.orc#k", "key")
    bucket.move("t.orc", "u.orc")
    assert len(lake.ingest(bucket.url, name="b").moved) == 1 and lake.show("b/u.orc#k").tags == ("key",)

    proxy.reset()
    report = lake.ingest(bucket.url, name="b", options=ReadOptions(match="*.parquet", profile=True))
    assert proxy.fetched() == {"t.parquet": len(files["t.parquet"])} and not report.changed
    assert facts(lake, "b/t.parquet")[1]["k"] == ("string", 50_000, 2) and lake.show("b/t.parquet").sha256
    assert lake.ingest(bucket.url, name="b").read == 0


def test_a_profile_of_a_bucket_is_that_of_a_folder(bucket, folder):
    folder.write("long.csv.gz", gzip.compress(CSV.encode()))
    folder.write("p/d=1/part-0.parquet", stored({"box": [{"w": 1}, None]}))
    folder.write("bad.parquet", "PAR1 and no more")
    folder.write("empty.csv", "")
    for path in folder.path.rglob("*.*"):
        bucket.write(path.relative_to(folder.path), path.read_bytes())
    for profile in (True, False):
        ours, theirs = (scan(str(each), options=[ReadOptions(profile=profile)]) for each in (folder.path, bucket.url))
        assert [vars(each) | {"stamp": 0} for each in ours.files] == [
            vars(each) | {"stamp": 0} for each in theirs.files
        ]
        assert ours.partitioned == theirs.partitioned and ours.files[0].error.startswith("not a readable Parquet")


def test_a_listing_has_every_page_or_fails(bucket, proxy):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for number in range(1003):
            archive.addfile(tarfile.TarInfo(f"{number}.png"))
    bucket.system.pipe_file(f"{bucket.name}/all.tar", packed.getvalue(), Metadata={"snowball-auto-extract": "true"})
    assert len(scan(bucket.url).files) == 1003 and len(proxy.passed) == 2
    proxy.refuse = lambda request: "continuation-token" in request.path and (500, "InternalError")
    with pytest.raises(UnavailableError, match=r"Cannot list .*InternalError here\. Nothing was changed"):
        scan(bucket.url)


def test_odd_keys_keep_their_spelling(lake, bucket, proxy):
    names = ["a b+c.csv", "100%.csv", "%41.csv", "#1?.csv", "*[x].csv", "größe/表.csv", "a::b.csv"]
    for number, name in enumerate(names):
        bucket.write(f"my lake#1/{name}", "n\n" + "1\n" * (number + 1))
    for name in ("", "empty/", "größe_$folder$", "twoXslashes.csv", "XgrX"):
        bucket.system.call_s3("put_object", Bucket=bucket.name, Key=f"my lake#1/{name}", Body=b"x" * ("X" in name))
    # S3 allows these two keys, and MinIO does not.
    proxy.rewrite = lambda content: content.replace(b"twoX", b"two//").replace(b"XgrX", b"gr%C3%B6%C3%9Fe")
    report = lake.ingest(f"{bucket.url}/my lake#1", name="b")
    assert [lake.show(f"b/{name}").row_count for name in names] == list(range(1, 8)) and report.files == 7
    assert [warning.partition(" is left out")[0] for warning in report.warnings] == ["two//slashes.csv", "größe"]
    assert lake.show("b/%41.csv").location == f"{bucket.url}/my%20lake%231/%2541.csv"
    assert lake.ingest(f"{bucket.url}/my%20lake%231").commit is None


def test_small_objects_are_fetched_side_by_side(bucket, proxy):
    for number in range(4):
        bucket.write(f"{number}.csv", CSV)
    together = threading.Barrier(4, timeout=30)
    proxy.refuse = lambda request: request.path.endswith(".csv") and together.wait() < 0
    assert [file.tables[0].row_count for file in scan(bucket.url).files] == [2] * 4


@pytest.fixture
def tagged(lake, bucket, proxy):
    bucket.write("a.csv", CSV)
    bucket.write("p/d=1/part-0.parquet", stored({"id": [1]}))
    bucket.write("p/d=2/part-0.parquet", stored({"id": [2], "late": ["x"]}))
    lake.ingest(bucket.url, name="b")
    lake.tags.add("b/a.csv#email", "pii")
    lake.tags.add("b/p#late", "new")
    return lake


def test_a_store_that_fails_changes_nothing(tagged, bucket, proxy, monkeypatch):
    before = dumped(tagged)

    def fails(kind, message):
        with pytest.raises(kind, match=f"{message}.*Nothing was changed"):
            tagged.ingest(bucket.url, reread=True, force=True)

    proxy.refuse = lambda request: "list-type" not in request.path and (400, "ExpiredToken")
    fails(UnavailableError, "Cannot read .*/a.csv: the credentials are missing, wrong or expired")
    proxy.refuse = lambda request: (403, "AccessDenied")
    fails(InvalidInputError, "Cannot list .*AccessDenied")
    proxy.refuse = lambda request: (200, "NoListing")
    fails(UnavailableError, "Cannot list")
    proxy.reset()
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
    fails(UnavailableError, "Cannot list .*the credentials are")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    fails(UnavailableError, "the store does not answer")
    assert dumped(tagged) == before


@pytest.mark.parametrize("refusal", [(403, "AccessDenied"), (404, "NoSuchKey")])
def test_an_object_that_cannot_be_fetched_keeps_its_fields(tagged, bucket, proxy, refusal):
    before = [facts(tagged, ref) for ref in ("b/a.csv", "b/p")]
    proxy.refuse = lambda request: request.path.endswith(("a.csv", "2/part-0.parquet")) and refusal
    report = tagged.ingest(bucket.url, reread=True)
    assert len(report.errors) == 2 and not (report.removed or report.changed or report.field_changes)
    assert [facts(tagged, ref) for ref in ("b/a.csv", "b/p")] == before and "d=2" in tagged.show("b/p").error
    proxy.reset()
    assert not tagged.ingest(bucket.url).errors and not tagged.show("b/p").error and not tagged.show("b/a.csv").error
    assert (tagged.show("b/a.csv#email").tags, tagged.show("b/p#late").tags) == (("pii",), ("new",))


@pytest.mark.parametrize(
    ("location", "reason"),
    [
        ("simplecache::s3://bucket/a", "chain of URLs"),
        ("s3://bucket/a.zip::file:///data", "chain of URLs"),
        ("s3://key:hunter2@bucket/a", "cannot hold credentials"),
        ("s3://key:hunter2/more@bucket/a", "cannot hold credentials"),
        ("az://box/a?sv=1&sig=hunter2", "cannot hold credentials"),
        ("s3://127.0.0.1:1/bucket", "an endpoint is given in the environment"),
        ("s3://", "s3://BUCKET/PREFIX"),
        ("s3://bucket/a/%2E%2E/b", "segment"),
        ("s3://bucket/%FF", "%25"),
        ("http://127.0.0.1:1/a.csv", "cannot read http://"),
    ],
)
def test_other_urls_are_refused(proxy, location, reason):
    with pytest.raises(InvalidInputError, match=reason) as refused:
        scan(location)
    assert "hunter2" not in str(refused.value) and not proxy.passed


def test_a_server_opens_only_the_prefixes_that_it_was_allowed(home, bucket, proxy, serve):
    for name in ("open/a.csv", "open-not/b.csv"):
        bucket.write(name, CSV)
    server = serve("--allow-location", f"{bucket.url}/open", "--set", f"content_url={bucket.url}/open/kept")

    def post(path, **body):
        return server.http.post(f"/api/v1/{path}", json=body)

    for location in (bucket.url, f"{bucket.url}/open-not", f"{bucket.url}2/open", str(home.parent)):
        assert [post(path, location=location).status_code for path in ("ingest", "files/replicate")] == [403, 403]
    assert post("ingest", location=f"{bucket.url}/open/../open-not").status_code == 400
    assert post("files/register", url=f"{bucket.url}/open-not/b.csv").json()["size"] is None
    assert not proxy.passed

    assert post("files/register", url=f"{bucket.url}/open/a.csv").json()["row_count"] == 2
    assert post("files/replicate", location=f"{bucket.url}/open", directory="d").json()["added"] == ["a.csv"]
    (kept,) = (name for name in bucket.names() if name.startswith("open/kept/"))
    assert post("ingest", location=f"{bucket.url}/open").json()["added"] == ["open/a.csv"]
    assert "own content store" in post("ingest", location=f"{bucket.url}/{kept}").text

    # The shell scans with its own credentials, wherever it likes, and the server records that.
    bucket.write("open-not/c.parquet", stored({"id": [1]}))
    done = CliRunner(env={"KGLAKE_HOME": str(home)}).invoke(command, ["ingest", f"{bucket.url}/open-not", "--profile"])
    assert "2 tables in 2 files" in done.output
    with Lake.open(home) as lake:
        assert facts(lake, "open-not/c.parquet") == (1, {"id": ("integer", 0, 1)})


def test_office_files_in_a_bucket_have_their_tables_rows_and_snippets(lake, bucket):
    for name, write in office.WRITERS.items():
        bucket.write(name, write(office.ROWS))
    assert lake.ingest(bucket.url, name="b").warnings == ()
    for table in (lake.show(f"b/{name}") for name in office.WRITERS):
        exec(pandas_snippet(table, table), made := {})
        assert list(made["df"]["id"]) == lake.read(table.ref)["id"].to_pylist() == [1, 2, 3]


def test_rows_snippets_and_lineage_find_a_table_in_a_bucket(lake, bucket):
    bucket.write("a b/t:1%41.csv", CSV)
    bucket.write("a b/p/d=1/part-0.parquet", stored({"id": [7, 8]}))
    bucket.write("a b/o[1].orc", stored({"id": [5, None]}, orc.write_table))
    lake.ingest(f"{bucket.url}/a b", name="b")
    for table, file in (("t:1%41.csv",) * 2, ("o[1].orc",) * 2, ("p", "p/d=1/part-0.parquet")):
        exec(pandas_snippet(lake.show(f"b/{table}"), lake.show(f"b/{file}")), made := {})
        assert len(made["df"]["id"]) == 2
    event = {
        "eventType": "COMPLETE",
        "eventTime": "2024-01-01T00:00:00Z",
        "run": {"runId": "r"},
        "job": {"namespace": "n", "name": "j"},
        "inputs": [{"namespace": bucket.url.replace("s3", "s3a", 1), "name": "a%20b/t:1%2541.csv"}],
        "outputs": [{"namespace": bucket.url, "name": "/a b/p/d=1"}],
    }
    lake.imports.openlineage(io.BytesIO(json.dumps(event).encode()))
    assert column(lake, 'SELECT ?path { ?table kgl:path "b/p" ; kgl:derivedFrom/kgl:path ?path }') == ["b/t:1%41.csv"]
    assert rows(lake, "b/p", "id", "d") == [(7, 1), (8, 1)] and rows(lake, "b/o[1].orc", "id") == [(5,), (None,)]
