"""What a server's other clients get while a large write is under way."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import httpx
import pytest

from kglake import Lake
from kglake.features.ingest import records, tree_cache
from kglake.features.ingest.scanner import Scanner
from kglake.features.search import background
from kglake.features.search.follower import Follower
from kglake.features.sparql import plain_data, updates
from kglake.kernel.operation import Session
from kglake.kernel.service import Service
from kglake.settings import Settings
from kglake.store import repository, store
from kglake.store.documents import Document
from kglake.store.snapshot import snapshot_of
from kglake.store.vocabulary import KGL, RDFS
from kglake.web.app import create_app
from tests.harness import Folder, column, wait_for

P, DEFAULT = "<urn:x:p>", ""
TURTLE = {"Content-Type": "text/turtle"}


@contextmanager
def served(home):
    """A server's session and application, in this process so that a test can hold up a write."""
    with closing(Service(home, Settings())) as service, service.tenant("default").lease.hold(), service.serve("-"):
        yield Session("ada", service, service.tenant("default")), create_app(service, "ada")[0]


class Gate:
    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()

    def wait(self):
        self.reached.set()
        assert self.opened.wait(60)


def commit(session, added=(), removed=()):
    with session.edit() as edit:
        edit.draft.add(list(added))
        edit.draft.remove(list(removed))
        return edit.commit("Edit").commit


@pytest.mark.parametrize("fails", [False, True])
def test_reads_go_on_from_the_last_state_while_a_large_commit_is_applied(home, monkeypatch, fails):
    old, new = (
        [(f"<urn:x:{name}{n}>", P, f'"{n}"', DEFAULT) for n in range(size)] for name, size in (("a", 3), ("b", 60))
    )
    gate, pieces_of = Gate(), store.pieces_of

    def halting(rows, _):
        for number, piece in enumerate(pieces_of(rows, 500)):
            if number == 2 and not gate.reached.is_set():
                gate.wait()
                if fails:
                    raise OSError("The disk failed")
            yield piece

    with served(home) as (session, app), ThreadPoolExecutor() as threads:

        def seen():
            answer = app.test_client().get("/sparql", query_string={"query": f"SELECT * {{ ?s {P} ?o }}"})
            with session.lease.hold() as states, states.read() as view:
                return set(view.match(p=P)), len(answer.json["results"]["bindings"]), states.last_commit

        first = commit(session, old)
        monkeypatch.setattr(repository, "_LARGE_ROWS", 20)
        monkeypatch.setattr(store, "_BULK_QUADS", 20)
        monkeypatch.setattr(store, "pieces_of", halting)
        writing = threads.submit(commit, session, new, old)
        assert gate.reached.wait(60)
        assert threads.submit(seen).result(60) == (set(old), 3, f"<urn:kglake:commit:{first}>")
        gate.opened.set()
        second = writing.result(60)
        assert seen() == (set(new), 60, f"<urn:kglake:commit:{second}>")


def test_a_logged_commit_stands_whatever_fails_before_it_is_applied(home, monkeypatch, caplog):
    a, b, c = ((f"<urn:x:{name}>", P, '"1"', DEFAULT) for name in "abc")

    def fail(*_):
        raise MemoryError

    with served(home) as (session, _):
        with monkeypatch.context() as patched:
            patched.setattr(repository, "WATCHERS", [fail])
            assert commit(session, [a]) in caplog.text
        with monkeypatch.context() as patched, pytest.raises(MemoryError):
            patched.setattr(repository, "_LARGE_ROWS", 0)
            patched.setattr(repository, "passing_copy", fail)
            commit(session, [b])
        commit(session, [c])
        with session.read() as view:
            assert sorted(view.match(p=P)) == [a, b, c]


def test_a_large_commit_survives_a_kill_while_it_is_applied(home, serve):
    server, rows = serve("--log-format", "json"), "".join(f"<urn:x:{n}> {P} {n} .\n" for n in range(12_000))

    def load():
        with suppress(httpx.TransportError):
            server.http.post("/store?default", content=rows, headers=TURTLE)

    (loading := threading.Thread(target=load)).start()
    wait_for(lambda: '"commit"' in server.log)
    server.process.kill()
    loading.join()
    server.process.wait()
    with Lake.open(home) as lake:
        assert column(lake, f"SELECT (COUNT(*) AS ?n) {{ ?s {P} ?o }}") == [12_000]


def test_a_snapshot_is_stale_only_if_an_answer_that_it_gave_has_changed(home):
    a, b, c = ((f"<urn:x:{name}>", P, f"<urn:x:{name}-value>", DEFAULT) for name in "abc")
    elsewhere = (*c[:3], "<urn:x:graph>")
    # Each read, and whether it holds after c comes, after a goes, and after c comes in a new graph.
    reads = [
        (lambda it: it.match(b[0]), (True, True, True)),
        (lambda it: it.match(p=P), (False, False, True)),
        (lambda it: it.has(p=P), (True, True, True)),
        (lambda it: it.has(c[0], g=None), (False, True, False)),
        (lambda it: it.has(*a), (True, False, True)),
        (lambda it: it.about([c[0]]), (False, True, False)),
        (lambda it: it.among([a, b]), (True, False, True)),
        (lambda it: it.pairs(None, P, c[2], DEFAULT, None), (False, True, True)),
        (lambda it: it.has_more_than(1, DEFAULT, P), (False, False, True)),
        (lambda it: it.finds(None, None, a[2], bool), (True, False, True)),
        (lambda it: it.unmarked(c[2], "<urn:x:marks>", bool), (False, True, False)),
        (lambda it: it.graphs(), (True, True, False)),
        (lambda it: it.select_by_subject("SELECT ?s { ?s a ?o }"), (False, False, False)),
    ]
    with served(home) as (session, _), session.lease.hold() as source:
        commit(session, [a, b])
        for place, (added, removed) in enumerate([([c], []), ([], [a]), ([elsewhere], [])]):
            with snapshot_of(source) as snapshot:
                commit(session, added, removed)
                for number, (read, holds) in enumerate(reads):
                    snapshot._read, snapshot._graphs = {}, None
                    read(snapshot)
                    with source.write():
                        assert snapshot.is_as_read(source) == holds[place], (place, number)
            commit(session, removed, added)


def post(app, path, **body):
    answer = app.test_client().post(f"/api/v1/{path}", json=body)
    assert answer.status_code == 200, answer.text


def facts(session):
    with session.read() as view:
        return sorted(view.match())


def test_a_write_during_a_scan_does_not_wait_and_the_result_is_as_if_it_came_first(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "_LONG_SCAN", 1)
    monkeypatch.setattr(tree_cache, "FEWEST_NODES", 1)
    files, other = Folder(tmp_path / "lake"), Folder(tmp_path / "other")
    other.write("o.csv", "id,mail\n1,x\n")
    files.write("kept.csv", "id\n1\n")
    renaming = "DELETE { ?t kgl:name 'kept.csv' } INSERT { ?t kgl:name 'k.csv' } WHERE { ?t kgl:name 'kept.csv' }"
    # Each with what the scan finds, and how often that is drafted.
    writes = [
        (("tags/add", {"ref": "other/o.csv", "tags": ["pii"]}), "id,old\n1,2\n", 1),
        (("tags/add", {"ref": "lake/t.csv#old", "tags": ["pii"]}), "id,new\n1,x\n", 2),
        (("tags/remove", {"ref": "other/o.csv", "tags": ["pii"]}), "id,new\n1,y\n2,z\n", 1),
        (("update", {"text": renaming}), "id\n1\n", 2),
    ]
    pending, drafts, watch_scan = [], [], records.watch_scan

    def watching(*arguments):
        drafts.append(None)
        if pending:
            threads.submit(pending.pop()).result(60)
        return watch_scan(*arguments)

    def scan(session, folder):
        return Scanner.on_server(session, None).ingest(str(folder.path), None)

    monkeypatch.setattr(records, "watch_scan", watching)
    with (
        served(tmp_path / "busy") as (busy, app),
        served(tmp_path / "calm") as (calm, calm_app),
        ThreadPoolExecutor() as threads,
    ):
        scan(busy, other), scan(calm, other)
        for (path, body), content, expected in writes:
            files.write("t.csv", content)
            post(calm_app, path, **body)
            scan(calm, files)
            drafts.clear()
            pending.append(lambda path=path, body=body: post(app, path, **body))
            scan(busy, files)
            assert len(drafts) == expected, path
            with calm.read() as view:
                timed = {quad[1] for quad in view.match() if "dateTime" in quad[2]}
            assert [it for it in facts(busy) if it[1] not in timed] == [it for it in facts(calm) if it[1] not in timed]

        # A later scan that finds nothing new makes no commit, and still overtakes one that is being drafted.
        def undo_and_scan():
            files.move("new.csv", "../new.csv")
            assert scan(busy, files).commit is None

        files.write("new.csv", "n\n1\n")
        pending.append(undo_and_scan)
        scan(busy, files)
        with busy.read() as view:
            assert not view.has(None, KGL.path, '"lake/new.csv"')


def test_searches_go_on_while_a_large_commit_is_indexed_and_its_author_is_answered_after_that(home, monkeypatch):
    gate, write, written = Gate(), Follower._write, []

    def halting(self, index, states, news, units):
        written.extend(units)
        if "<urn:x:heron>" in units:
            gate.wait()
        write(self, index, states, news, units)

    monkeypatch.setattr(Follower, "_write", halting)
    with (
        served(home) as (session, app),
        background.indexing_ahead(session.service, "ada"),
        ThreadPoolExecutor() as threads,
    ):

        def load(turtle):
            assert app.test_client().post("/store?default", data=turtle, headers=TURTLE).status_code < 300

        def search():
            found = app.test_client().get("/api/v1/search?text=bird").json
            return found["total"], any("still being indexed" in note for note in found["warnings"])

        label = '<urn:x:{}> <http://www.w3.org/2000/01/rdf-schema#label> "bird" .'.format
        load(label("wren"))
        assert search() == (1, False)
        monkeypatch.setattr(background, "_LARGE_BYTES", 1)
        loading = threads.submit(load, label("heron"))
        assert gate.reached.wait(60)
        assert threads.submit(search).result(60) == (1, True) and not loading.done()
        assert "wren" in threads.submit(app.test_client().get, "/search?q=bird").result(60).text
        gate.opened.set()
        loading.result(60)
        assert search() == (2, False)
        written.clear()
        load("".join(f'<urn:x:{n}> a <urn:x:Thing> ; {P} "bird", <urn:x:wren> .' for n in range(50)))
        assert search() == (2, False) and written == []


def test_a_write_during_a_large_load_does_not_wait_and_the_load_follows_an_axiom_that_it_brought(home, monkeypatch):
    pending, read = [], plain_data._PlainData.read

    def reading(*arguments):
        read(*arguments)
        if pending:
            threads.submit(commit, session, [pending.pop()]).result(60)

    monkeypatch.setattr(updates, "_LARGE_BYTES", 0)
    monkeypatch.setattr(plain_data._PlainData, "read", reading)
    axiom = P, RDFS.subPropertyOf, "<urn:x:wider>", DEFAULT
    with served(home) as (session, _), ThreadPoolExecutor() as threads:
        commit(session, [("<urn:x:a>", "<urn:x:other>", '"0"', DEFAULT)])
        for name, write, inferred in (("b", ("<urn:x:a>", "<urn:x:other>", '"1"', DEFAULT), 0), ("c", axiom, 6)):
            pending.append(write)
            rows = "".join(f'<urn:x:{name}{n}> {P} "{n}" .\n' for n in range(3))
            assert updates.load(session, [Document("a.nt", rows.encode())]).added == 3 and not pending
            with session.read() as view:
                assert len(view.match(p="<urn:x:wider>")) == inferred
