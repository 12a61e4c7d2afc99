"""What accounts get while a large write is under way, and while their views take it in."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from flask import request

from kglake import Lake, ReadOptions
from kglake.access.earlier_views import EarlierViews
from kglake.features.ingest import records
from kglake.features.ingest.scanner import Scanner
from kglake.features.search import background
from kglake.kernel.calls import Connection
from kglake.kernel.transport.signed_in import SignedIn
from kglake.web import large_commits
from kglake.web.app import create_app
from tests.access.test_shared_views import assert_as_its_own, new_office, office, unanswered  # noqa: F401
from tests.web.test_large_writes import TURTLE, Gate

pytestmark = pytest.mark.usefixtures("served")
HERONS = "".join(f'<urn:x:heron{n}> <http://www.w3.org/2000/01/rdf-schema#label> "heron {n**9}" .' for n in range(300))


@pytest.fixture
def served(office):  # noqa: F811
    with office.service.tenant("default").lease.hold(), office.service.serve("-"):
        yield office


def test_accounts_read_the_last_state_and_their_own_writes_until_a_large_commit_is_answered(served, monkeypatch):
    gate, catch_up, app = Gate(), EarlierViews.catch_up, create_app(served.service, "ada")[0]
    monkeypatch.setattr(EarlierViews, "catch_up", lambda *arguments: gate.wait() or catch_up(*arguments))
    monkeypatch.setattr(large_commits, "LARGE_BYTES", 2000)
    monkeypatch.setattr(background, "_LARGE_BYTES", 2000)

    def get(name, path, **asked):
        headers = {"Authorization": f"Bearer {served.tokens[name]}"}
        return app.test_client().get(path, query_string=asked, headers=headers).json

    def has_herons(name):
        return get(name, "/sparql", query="ASK { <urn:x:heron7> ?p ?o }")["boolean"]

    def search(name, text):
        found = get(name, "/api/v1/search", text=text)
        return found["total"], any("still being indexed" in note for note in found["warnings"])

    own = served.ann.files.upload(("diary.csv", b"mood\nfine\n"))[0].path
    assert search("ann", "mood kind:table") == (1, False)
    served.admin.tags.add("lake/notes.md", "just-before")
    with background.indexing_ahead(served.service, "ada"), ThreadPoolExecutor() as threads:
        headers = TURTLE | {"Authorization": f"Bearer {served.tokens['admin']}"}
        loading = threads.submit(app.test_client().post, "/store?default", data=HERONS, headers=headers)
        try:
            assert gate.reached.wait(60)
            for name in ("ann", "cy"):  # of whom the second has no view yet
                assert served[name].show("lake/notes.md").tags == ("just-before",) and not has_herons(name)
            assert "secret" in served.paths("ann") - served.paths("cy") and search("ann", "heron") == (0, True)

            served.ann.tags.add(own, "dreams")
            assert served.ann.show(own).tags == ("dreams",) and has_herons("ann") and not has_herons("bob")
            assert [search(name, "tag:dreams") for name in ("ann", "bob")] == [(1, True), (0, True)]
            assert not loading.done()
        finally:
            gate.opened.set()
        assert loading.result(60).status_code < 300
        for name in ("ann", "bob", "cy"):
            assert has_herons(name) and search(name, "heron") == (300, False)
    assert_as_its_own(served, "ann", is_thorough=True)


def test_a_restriction_holds_for_the_next_request_while_a_large_commit_is_unanswered(served, folder):
    admin, bob = served.admin, served.bob
    folder.write("birds.csv", "bird\nheron\nwren\n")
    admin.ingest(folder.path, name="sampled", options=ReadOptions(samples=True))
    admin.groups.add("crew", "bob")
    admin.directories.add("mess")
    admin.access.grant("mess", "crew", "r")
    admin.directories.add("safe")
    shared = served.ann.files.upload(("diary.csv", b"mood\nfine\n"))[0].path
    served.ann.files.share(shared, "bob")

    def shows(path):
        return lambda: (path in served.paths("bob"), path in [hit.ref for hit in bob.search(f'in:"{path}"').hits])

    def has_values():
        return [bool(bob.search("value:heron").total)]

    cases = [
        (shows("secret"), admin.access.revoke, "vault", "bob"),
        (shows(shared), served.ann.files.unshare, shared, "bob"),
        (shows("mess"), admin.groups.remove, "crew", "bob"),
        (shows("lake/people.json"), admin.access.place, "lake/people.json", "safe"),
        (has_values, admin.tags.add, "sampled/birds.csv#bird", "pii"),
    ]
    for number, (seen, restrict, *arguments) in enumerate(cases):
        with unanswered(served):
            assert all(seen()), arguments
            admin.properties.set("lake/notes.md", {"large": number})
            admin.tags.add("lake/notes.md", f"harmless-{number}")
            assert all(seen()) and f"harmless-{number}" not in bob.show("lake/notes.md").tags
            restrict(*arguments)
            assert not any(seen()), arguments
    with unanswered(served):
        admin.properties.set("lake/notes.md", {"large": "again"})
        admin.tags.add("lake/notes.md", "pii")
        assert "pii" in bob.show("lake/notes.md").tags
    with unanswered(served):
        cursor = bob.feed(cursor="now").cursor
        admin.properties.set("lake/notes.md", {"large": "once more"})
        assert not bob.feed(cursor=cursor).events and len(bob.feed(cursor=cursor, wait=30).events) == 1
    with unanswered(served):  # the large commit is itself the restriction
        admin.access.place("lake/sales", "safe")
        assert not any(shows("lake/sales")())


def test_a_page_that_makes_a_large_commit_reads_it_back_in_the_same_request(served):
    app = create_app(served.service, "ada")[0]

    @app.route("/tags-of-notes", methods=["GET", "POST"])
    def tags_of_notes():
        lake = Lake(Connection(SignedIn(app.extensions["kglake"]), served.service.settings))
        if request.method == "POST":
            lake.tags.add("lake/notes.md", "large")
        return list(lake.show("lake/notes.md").tags)

    def tags(method, name):
        headers = {"Authorization": f"Bearer {served.tokens[name]}"}
        return app.test_client().open("/tags-of-notes", method=method, headers=headers).json

    with unanswered(served):
        assert tags("POST", "admin") == ["large"]
        assert tags("GET", "ann") == [], "a page that only reads does not wait"


def test_an_account_s_scan_lets_other_writes_pass_and_starts_again_if_its_view_changed(served, folder, monkeypatch):
    pending, drafts, watch_scan = [], [], records.watch_scan

    def watching(*arguments):
        drafts.append(None)
        if pending:
            threads.submit(*pending.pop()).result(60)
        return watch_scan(*arguments)

    served.admin.files.upload(("own.csv", b"a\n1\n"))  # so that the admin's view has a layer
    monkeypatch.setattr(records, "_LONG_SCAN", 1)
    monkeypatch.setattr(records, "watch_scan", watching)
    writes = [
        ((served.admin.tags.add, "secret/notes.md", "elsewhere"), "id,old\n1,2\n", 1),
        ((served.admin.tags.add, "lake/t.csv#old", "pii"), "id,new\n1,x\n", 2),
    ]
    with ThreadPoolExecutor() as threads:
        for write, content, expected in writes:
            folder.write("t.csv", content)
            drafts.clear()
            pending.append(write)
            report = Scanner.on_server(served.session("admin"), None).ingest(str(folder.path), "lake")
            assert report.commit and len(drafts) == expected
    assert "pii" in str(report.warnings) and served.ann.show("lake/t.csv#new")
    assert_as_its_own(served, "admin", is_thorough=False)
