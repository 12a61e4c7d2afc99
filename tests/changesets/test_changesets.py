"""Changesets are applied once each, whole and in order, and can be made from dumps and commits."""

import gzip
import io
import json
import random
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pyoxigraph as ox
import pytest
from click.testing import CliRunner

from kglake import InvalidInputError, Lake, ParseError, RefusedError, ShapeError
from kglake.cli import command
from kglake.features.changesets import api
from tests.harness import Folder, dumped, holds, insert

TYPE = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>"
XSD = "http://www.w3.org/2001/XMLSchema#"
HOUR = "2020/01/01/23"


def nt(*triples):
    """`"a p b"` is a triple of three IRIs."""
    return "".join(" ".join(f"<urn:x:{name}>" for name in each.split()) + " .\n" for each in triples)


def lines(*triples):
    return set(nt(*triples).splitlines())


def mirror(lake, source):
    return dumped(lake, f"urn:kglake:source:{source}")


def normalised(path, syntax):
    store = ox.Store()
    store.load(gzip.decompress(path.read_bytes()), syntax)
    return {f"{quad} ." for quad in store}


def names(changesets):
    return [each.name for each in changesets]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Lake.open(tmp_path_factory.mktemp("mirrors") / "home", actor="ada") as opened:
        yield opened


@pytest.fixture
def source(request):
    return "".join(filter(str.isalnum, request.node.name))[:200]


@pytest.fixture
def files(tmp_path):
    return Folder(tmp_path / "feed")


@pytest.fixture
def apply(shared, files, source):
    return lambda *paths, **options: shared.changesets.apply(*(paths or [files.path]), source=source, **options)


def test_real_changesets_give_what_set_operations_give(shared, shared_data, source, apply):
    folder, expected, counts = shared_data / "changesets/2014", set(), []
    for path in sorted(folder.rglob("*.added.nt.gz")):
        pair = path, path.with_name(path.name.replace("added", "removed"))
        added, removed = (normalised(each, ox.RdfFormat.N_TRIPLES) for each in pair)
        before, expected = expected, (expected - removed) | added
        counts.append((len(expected - before), len(before - expected)))
    report = apply(folder)
    assert mirror(shared, source) == expected
    assert [(each.added, each.removed) for each in report.applied] == counts
    assert (len(counts), report.gaps, report.warnings) == (7, (), ())
    assert apply(folder / "10/02/21").skipped == tuple(f"2014-10-02-21-00000{number}" for number in range(7))


def test_the_diff_of_two_real_releases_leads_from_one_to_the_other(shared, shared_data, tmp_path, source, apply):
    old, new = sorted((shared_data / "ontology-releases").glob("dbpedia-*.ttl.gz"))
    diff = shared.changesets.diff(old, new, output=tmp_path / "release.rdfp.gz")
    assert (len(diff.added), len(diff.removed)) == (2692, 117)
    shared.changesets.apply(added=old, source=source)
    apply(tmp_path / "release.rdfp.gz")
    assert mirror(shared, source) == normalised(new, ox.RdfFormat.TURTLE)


def test_random_changesets_and_their_dry_run_match_the_plain_order_of_steps(shared, files, source, apply):
    chance, expected, counts = random.Random(6), set(), []
    universe = [f"{s} {p} {o}" for s in "abc" for p in "pq" for o in "xyz"]
    for number in range(12):
        before = set(expected)
        for kind in ("clear", "removed", "modified", "added", "reinserted"):
            chosen = chance.sample(universe, chance.randint(0, 1 if kind == "clear" else 4))
            files.write(f"{HOUR}/{number:06}.{kind}.nt.gz", gzip.compress(nt(*chosen).encode()))
            if width := {"clear": 1, "modified": 3, "removed": 5}.get(kind):
                expected -= {each for each in expected if any(each[:width] == other[:width] for other in chosen)}
            expected |= set(chosen if kind not in ("clear", "removed") else ())
        counts.append((len(expected - before), len(before - expected)))
        if number == 3:
            apply()
            applied = mirror(shared, source)
    assert [(each.added, each.removed) for each in apply(dry_run=True).applied] == counts[4:]
    assert mirror(shared, source) == applied
    assert [(each.added, each.removed) for each in apply().applied] == counts[4:]
    assert mirror(shared, source) == lines(*expected)


def test_gaps_are_reported_until_they_are_filled(shared, files, source, apply):
    files.write(f"{HOUR}/000004.added.nt", nt("a p b"))
    assert apply().gaps == ()
    files.write(f"{HOUR}/000006.added.nt", nt("a p c"))
    files.write("2020/01/02/02/000001.added.nt", nt("a p d"))
    files.write("lastPublishedFile.txt", "2020-01-02-02-000009\n")
    report = apply()
    hours = "all of 2020-01-02-00 to 2020-01-02-01 and 2020-01-02-02-000000"
    assert report.gaps == (
        "Missing before 2020-01-01-23-000006: 2020-01-01-23-000005.",
        f"Missing before 2020-01-02-02-000001: {hours}.",
    )
    assert "ends before 2020-01-02-02-000009" in report.warnings[0]
    assert "out of order" in apply(files.write(f"{HOUR}/000005.added.nt", nt("a p e"))).warnings[0]
    assert [each.gap for each in shared.changesets.ls(source=source)] == [None, None, hours, None]


def test_a_changeset_is_new_after_a_revert_or_with_another_file(shared, files, source, apply):
    files.write(f"{HOUR}/000000.added.nt", nt("a p b"))
    files.write(f"{HOUR}/000001.added.nt", nt("a p c"))
    commits = [each.commit for each in apply().applied]
    assert [each.commit for each in shared.changesets.ls(source=source)] == commits
    shared.revert(commits[1])
    assert names(apply().applied) == ["2020-01-01-23-000001"]
    files.write(f"{HOUR}/000001.removed.nt", nt("a p b"))
    assert names(apply().applied) == ["2020-01-01-23-000001"]
    assert mirror(shared, source) == lines("a p c")
    assert len(apply(again=True).applied) == 2


def test_other_files_go_by_number_and_are_known_by_name_and_content(shared, files, source, apply):
    paths = [files.write(name, nt("a p b")) for name in ("10.added.nt", "8.added.nt", "Removed-9.ttl")]
    assert names(apply(*paths).applied) == ["feed/8", "feed/9", "feed/10"]
    files.write("10.added.nt", nt("a p c"))
    files.write("notes.ttl", "")
    report = apply()
    assert (names(report.applied), len(report.warnings)) == (["feed/10"], 1)
    with pytest.raises(InvalidInputError, match="--added"):
        apply(files.path / "notes.ttl")
    shared.changesets.apply(modified=files.write("values.ttl", nt("a p d")), source=source)
    assert mirror(shared, source) == lines("a p d")


GOOD = nt("a p b", "a p c")


@pytest.mark.parametrize(
    ("name", "content", "fault", "can_be_skipped"),
    [
        ("2.added.nt", GOOD + "<urn:x:a b> <urn:x:p> <urn:x:c> .\n", "line 3", True),
        ("2.added.nt", GOOD.encode() + b'<urn:x:a> <urn:x:p> "\xe9" .', "line 3", True),
        ("2.added.nt", GOOD + "<urn:x:a> <urn:x:p> <<( <urn:x:a> <urn:x:p> <urn:x:b> )>> .", "line 3.*RDF 1.2", True),
        ("2.added.nt", "# started 2014-10-02T19:00:01Z\n" + GOOD, "line 3.*cut short", False),
        ("2.added.nt.gz", gzip.compress(GOOD.encode(), mtime=0)[:-6], "line 3.*cut short", False),
        ("2.added.nt.gz", b"", "line 1.*cut short", False),
        ("2.rdfp", f"TX .\nA {nt('a p b')}", "line 2.*no TC", False),
        ("2.rdfp", f"A {nt('a p b')}A <urn:x:a> <urn:x:p>\nA {nt('a p c')}", "line 2.*dot", True),
        ("2.rdfp", f"A {nt('a p b')}A {nt('a p c')}D <urn:x:a> ex:p 1 .", "line 3", True),
    ],
    ids=range(9),
)
def test_a_bad_file_refuses_its_changeset_whole(shared, files, source, apply, name, content, fault, can_be_skipped):
    files.write("1.added.nt", nt("z p z"))
    files.write(name, content)
    with pytest.raises(ParseError, match=f"(?s)feed/{name}, {fault}.*up to feed/1 were applied"):
        apply()
    assert mirror(shared, source) == lines("z p z")
    if can_be_skipped:
        (rejected,) = apply(rejects=files.path / "rejects").rejects
        assert rejected.text in (files.path / "rejects").read_text()
        assert mirror(shared, source) == lines("z p z", "a p b", "a p c")
    else:
        with pytest.raises(ParseError):
            apply(rejects=files.path / "rejects")


def test_rejects_are_kept_when_a_later_changeset_fails(files, apply):
    files.write("1.added.nt", "bad line\n")
    files.write("2.added.nt.gz", b"")
    with pytest.raises(ParseError):
        apply(rejects=files.path / "rejects")
    assert (files.path / "rejects").read_text().endswith("\nbad line\n")


def test_rdf_patch_is_read_in_all_its_spellings(shared, files, source, apply):
    files.write(
        "b.rdfp",
        f'\ufeffH ID <uuid:1> .\r\nTB .\nPA "x" <urn:x:> . PD "x" .\nA {nt("a p b")}A <_:n> <urn:x:p>\n "#. " . # a\n'
        f'A <urn:x:a> <urn:x:n> "01"^^<{XSD}int>.\nTC.\nTX .\nA {nt("a p aborted")}TA .\n'
        f"A {nt('a p gone')}D {nt('a p gone')}D {nt('a p back')}A {nt('a p back')}",
    )
    files.write("a.rdfp", 'H id <uuid:2> .\nH prev <uuid:1> .\nD _:n <urn:x:p> "#. " .\nD <urn:x:a> <urn:x:n> 1 .')
    files.write("c.rdfp", f"H id <uuid:4> .\nH PREV <uuid:3> .\nA {nt('a p c graph')}")
    report = apply()
    assert [(each.name, each.added) for each in report.applied] == [("feed/b", 4), ("feed/a", 0), ("feed/c", 1)]
    assert report.gaps == ("Missing before feed/c: the patch uuid:3.",)
    assert "names graphs" in report.warnings[0]
    assert mirror(shared, source) == lines("a p b", "a p back", "a p c")
    files.move("a.rdfp", "renamed.rdfp")
    assert apply().applied == ()


def test_the_published_samples_of_rdf_patch_are_read(shared_data, apply):
    folder = shared_data / "changesets/rdf-patch"
    assert (
        len(apply(*(each for each in sorted(folder.iterdir()) if each.stem != "patch_bad_3"), dry_run=True).applied)
        == 8
    )
    with pytest.raises(InvalidInputError, match="names itself"):
        apply(folder / "patch_bad_3.rdfp")


def test_the_catalog_keeps_its_claims_shapes_and_inferences(scanned, folder, files):
    file, kgl = scanned.show("lake/notes.md").iri, "urn:kglake:vocab:"
    size = f'<{file}> <http://www.w3.org/ns/dcat#byteSize> "8"^^<{XSD}integer> .\n'
    files.write("1.removed.nt", size)
    files.write("1.added.nt", f"<urn:x:a> <{kgl}tracesTo> <urn:x:b> .\n<urn:x:b> <{kgl}tracesTo> <urn:x:c> .\n")
    assert scanned.changesets.apply(files.path).applied[0].removed == 1
    scanned.ingest(folder.path, name="lake", reread=True)
    assert scanned.show("lake/notes.md").size is None
    assert holds(scanned, ":a kgl:tracesTo :c")
    for dry_run in (True, False):
        with pytest.raises(ShapeError):
            scanned.changesets.apply(added=io.BytesIO(f'<{file}> <{kgl}path> "2" .'.encode()), dry_run=dry_run)
    with pytest.raises(RefusedError):
        scanned.changesets.apply(io.BytesIO(b"A <urn:x:a> <urn:x:p> <urn:x:b> <urn:kglake:changesets> ."))
    assert names(scanned.changesets.ls()) == ["feed/1"]


def test_diffs_of_dumps_with_blank_nodes_and_of_commits_apply(shared, files, source, apply, tmp_path):
    old, new = (files.write(f"{n}.ttl", f"<urn:x:a> <urn:x:p> [ <urn:x:q> {n} ], [ <urn:x:q> 0 ] .") for n in (1, 2))
    first = shared.load(old, graph=f"urn:kglake:source:{source}").commit
    diff = shared.changesets.diff(old, new, source=source, output=tmp_path / "step")
    (step,) = apply(tmp_path / "step").applied
    assert (step.added, step.removed, step.absent) == (2, 2, 0)
    assert shared.load(new, graph=f"urn:kglake:source:{source}").commit is None
    assert shared.changesets.diff(first, step.commit, source=source) == diff
    assert shared.changesets.diff(first).added == ()


def test_a_server_gets_a_folder_in_several_requests_and_nothing_twice(server, files, source, monkeypatch):
    monkeypatch.setattr(api, "_REQUEST_FILES", 3)
    for number in range(3):
        files.write(f"{HOUR}/{number:06}.added.nt", nt(f"a p {number}"))
        files.write(f"{HOUR}/{number:06}.removed.nt", nt(f"a p {number - 1}"))
    with Lake.connect(server.url) as remote:
        assert len(remote.changesets.apply(files.path, source=source).applied) == 3
        assert mirror(remote, source) == lines("a p 2")
        files.write(f"{HOUR}/000000.added.nt", "x" * 2000)
        monkeypatch.setenv("KGLAKE_LOAD_MB", "0.001")  # so that sending it would be refused
        with Lake.connect(server.url) as limited:
            assert len(limited.changesets.apply(files.path, source=source).skipped) == 3
    form = [("files", (f"{HOUR}/00000{number}.added.nt", nt("a p b"))) for number in (2, 4)]
    answer = server.http.post("/api/v1/changesets/apply", data={"source": source}, files=form).json()
    assert (answer["skipped"], len(answer["gaps"])) == (["2020-01-01-23-000002"], 1)


def test_the_shell_applies_lists_and_makes_changesets(server, files, source):
    def shell(*arguments, input=None):
        done = CliRunner().invoke(command, ["changeset", *map(str, arguments), "--url", server.url], input)
        assert done.exit_code == 0, done.output
        return done

    patch = shell("diff", files.write("old.nt", nt("a p b")), files.write("new.nt", nt("a p c"))).stdout
    assert patch == f"TX .\nD {nt('a p b')}A {nt('a p c')}TC .\n"
    done = shell("apply", "-", "--source", source, "--rejects", files.path / "rejects", input=patch + "oops .\n")
    assert "Applied 1 changeset" in done.stdout
    assert "Skipped 1 bad line" in done.stderr
    assert len(json.loads(shell("ls", "--source", source, "--json").stdout)) == 1


class Failing(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.paths.append(self.path)
        self.send_response(307 if self.path == "/moved" else 200)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(b" " * 2_000_000 if self.path == "/large" else b"<html>")

    def log_message(self, *_):
        pass


def test_untyped_subjects_are_looked_up_only_at_a_listed_endpoint(server, files):
    url = f"{server.url}/sparql"
    with Lake.connect(server.url) as remote:
        insert(remote, " ".join(f":{name} a :Remote ." for name in [*range(150), "known", "own"]))
    files.write("1.added.nt", f"<urn:x:known> {TYPE} <urn:x:Local> .")
    files.write("2.added.nt", nt(*(f"{name} p b" for name in [*range(150), "known", "own", "nowhere"])))
    files.write("2.reinserted.nt", f"<urn:x:own> {TYPE} <urn:x:Local> .")
    with HTTPServer(("127.0.0.1", 0), Failing) as failing:
        failing.paths, start = [], f"http://127.0.0.1:{failing.server_port}"
        faults = {"/moved": "redirects are not followed", "/large": "endpoint_mb", "/page": "not SPARQL results"}
        listed = " ".join([url, *(start + path for path in faults)])
        threading.Thread(target=failing.serve_forever, args=(0.01,), daemon=True).start()
        with Lake.temporary(settings={"source_endpoints": listed, "endpoint_mb": 1}) as lake:
            with pytest.raises(RefusedError, match="source_endpoints"):
                lake.changesets.apply(files.path, source="s", endpoint=f"{start}/unlisted")
            for path, fault in faults.items():
                report = lake.changesets.apply(files.path, source="s", endpoint=start + path, dry_run=True)
                assert (len(report.applied), fault in report.warnings[0]) == (2, True)
            failing.shutdown()
            assert failing.paths == list(faults)
            assert [each.typed for each in lake.changesets.apply(files.path, source="s", endpoint=url).applied] == [
                0,
                150,
            ]
            typed = {line for line in mirror(lake, "s") if "Remote" in line}
            assert typed == {f"<urn:x:{number}> {TYPE} <urn:x:Remote> ." for number in range(150)}
