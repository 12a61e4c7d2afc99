"""Publishing to a real Virtuoso, and comparing it with the account's own answers."""

import base64
import io
import json
import os
import random
import signal
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qs, unquote

import pyoxigraph as ox
import pytest

from kglake import (
    ConflictError,
    InvalidInputError,
    KglakeError,
    Lake,
    NotFoundError,
    RefusedError,
    SignInError,
    UnavailableError,
)
from kglake.features.replicas import endpoint, sender
from kglake.store.log import START
from tests.forking import start
from tests.harness import KGLAKE, delete, insert, run
from tests.programs import free_port
from tests.triple_store import PASSWORD, USER, running_virtuoso

XSD = "http://www.w3.org/2001/XMLSchema#"
_numbers = count(1)


@pytest.fixture(scope="module")
def virtuoso(tmp_path_factory):
    with running_virtuoso(tmp_path_factory.mktemp("virtuoso")) as store:
        yield store


def comparable(text, datatype):
    """Virtuoso respells these."""
    if datatype == f"{XSD}boolean":
        return text in ("1", "true")
    if datatype == f"{XSD}dateTime":
        return text[:19]
    return f"{float(text):.6g}" if datatype in (f"{XSD}double", f"{XSD}float", f"{XSD}decimal") else text


def seen_by(lake):
    lake.dump(output := io.BytesIO(), inferred=True)

    def plain(term):
        if isinstance(term, ox.Literal):
            return comparable(term.value, term.datatype.value), term.language
        return f"urn:kglake:blank:{term.value}" if isinstance(term, ox.BlankNode) else getattr(term, "value", "")

    return {tuple(map(plain, quad)) for quad in ox.parse(output.getvalue(), ox.RdfFormat.N_QUADS)}


class Replica:
    def __init__(self, store, state):
        self.store, self.state, self.graph = store, state, f"urn:test:replica-{next(_numbers)}"

    def publish(self, lake, endpoint=None, **options):
        options = {"graph": self.graph, "state": self.state, **options}
        return lake.publish(endpoint or self.store.endpoint, **options)

    def quads(self):
        def plain(term):
            return (
                term["value"]
                if term["type"] == "uri"
                else (comparable(term["value"], term.get("datatype")), term.get("xml:lang"))
            )

        graphs = [row["g"]["value"] for row in self.store.select("SELECT DISTINCT ?g { GRAPH ?g { ?s ?p ?o } }")]
        return {
            (plain(row["s"]), plain(row["p"]), plain(row["o"]), unquote(graph.partition("/graph/")[2]))
            for graph in graphs
            if graph == self.graph or graph.startswith(f"{self.graph}/graph/")
            for row in self.store.select(f"SELECT * {{ GRAPH <{graph}> {{ ?s ?p ?o }} }}")
        }

    def stored(self):
        return b"".join(path.read_bytes() for path in self.state.iterdir())


@pytest.fixture
def replica(virtuoso, tmp_path, monkeypatch):
    monkeypatch.setenv(endpoint.USER, USER)
    monkeypatch.setenv(endpoint.PASSWORD, PASSWORD)
    monkeypatch.setattr(endpoint, "_RETRIES", 0)
    return Replica(virtuoso, tmp_path / "state")


class Gateway(BaseHTTPRequestHandler):
    """Stands before Virtuoso. Its server's `judge` gives a request's status, or None to pass it on."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        ((field, (text,)),) = parse_qs(body.decode(), keep_blank_values=True).items()
        self.server.authorizations.add(authorization := self.headers["Authorization"])
        status, answer = self.server.judge(field, text, authorization), f"no: {authorization}".encode()
        if status is None:
            response = self.server.store.post(field, text)
            status, answer = response.status_code, response.content
        self.send_response(status)
        self.send_header("Content-Length", len(answer))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass


@pytest.fixture
def gateway(virtuoso):
    with ThreadingHTTPServer(("127.0.0.1", 0), Gateway) as server:
        server.store, server.authorizations, server.judge = virtuoso, set(), lambda *_: None
        server.url = f"http://127.0.0.1:{server.server_port}/sparql"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_full_copy_is_followed_by_differences_with_inferences(scanned, replica, folder):
    insert(scanned, ":Cat rdfs:subClassOf :Animal . GRAPH <http://example.org/é#g> { :a :knows [ :name 'b' ] }")
    planned = replica.publish(scanned, dry_run=True)
    assert not replica.quads() and not replica.state.exists()
    first = replica.publish(scanned)
    assert first == planned and first.is_full and first.added == len(seen_by(scanned))
    assert replica.quads() == seen_by(scanned)

    insert(scanned, ":tom a :Cat")
    second = replica.publish(scanned)
    assert (second.added, second.removed, second.is_full) == (2, 0, False)
    assert ("urn:x:tom", "http://www.w3.org/1999/02/22-rdf-syntax-ns#type", "urn:x:Animal", "") in replica.quads()

    folder.remove("people.json")
    folder.write("sales/2023.csv", "id,total\n1,3.5\n2,4\n")
    scanned.ingest(folder.path, name="lake")
    scanned.update("DROP GRAPH <http://example.org/é#g> ; DELETE DATA { <urn:x:Cat> rdfs:subClassOf <urn:x:Animal> }")
    assert not replica.publish(scanned).is_full
    assert replica.quads() == seen_by(scanned)
    assert "example.org" not in str(
        replica.store.select(f"SELECT * {{ GRAPH <{replica.graph}/state> {{ ?s ?p ?o }} }}")
    )
    assert replica.publish(scanned).added == 0


ODD = [
    *(f'"{text}"^^xsd:{kind}' for text, kind in [("0.123456789", "float"), ("1e-300", "double"), ("INF", "double")]),
    *("true", "7", "1.123456789012345678", '"2020-01-01T00:00:00.123456789Z"^^xsd:dateTime', '"x y"^^xsd:anyURI'),
    *('""', '"x"@en-GB', '"x"', r'"é😀\n\r\t\"\\ } \u0001"', f'"{"y" * 5000}"', "[ :name 'blank' ]", ":é"),
]


def test_no_literal_or_blank_node_is_left_behind(lake, replica):
    rng = random.Random(1)
    lake.load(io.BytesIO(rb'<urn:x:z> <urn:x:p> "C:\\users\\u0022 }" .'), format="ntriples")
    for _ in range(3):
        insert(lake, " . ".join(f":s{rng.randrange(2)} :p{rng.randrange(2)} {each}" for each in rng.sample(ODD, 9)))
        replica.publish(lake, wait=0.01)  # and so without the counts, which would mend a fault
        assert replica.quads() == seen_by(lake)
        lake.update(
            f"DELETE {{ ?s ?p ?o }} WHERE {{ ?s ?p ?o FILTER(isBlank(?o) || MD5(STR(?o)) < '{rng.randrange(4, 9)}') }}"
        )
        assert not replica.publish(lake).is_full
        assert replica.quads() == seen_by(lake)
    lake.update("CLEAR DEFAULT")
    assert not replica.publish(lake).is_full and not replica.quads()


def test_what_the_store_cannot_take_is_left_out_and_reported(lake, replica):
    bad = ':a :p "abc"^^xsd:integer, "NaN"^^xsd:double'
    insert(lake, f"{bad}, 1, 1.0, 'fine'")
    report = replica.publish(lake)
    assert report.left_out == 2 and "Invalid integer" in str(report.warnings) and "NaN" in str(report.warnings)
    assert ("urn:x:a", "urn:x:p", ("fine", None), "") in replica.quads()
    delete(lake, f"{bad}, 1")
    report = replica.publish(lake)
    assert (report.left_out, report.is_full, report.warnings) == (0, False, ())
    assert replica.quads() == seen_by(lake)


def test_a_replica_follows_grants_and_revocations(new_team, replica, folder):
    team = new_team("ann")
    team.admin.directories.add("board")
    team.admin.ingest(folder.path, name="minutes")
    team.admin.access.place("minutes", "board")
    insert(team.admin, ":open :p 1")
    with pytest.raises(InvalidInputError, match="--user"):
        replica.publish(team.operator)
    with pytest.raises(RefusedError, match="Only the operator"):
        replica.publish(team.admin, user="ann")
    with pytest.raises(NotFoundError, match="no account"):
        replica.publish(team.operator, user="nobody")

    for change, is_seen in [(None, False), (("grant", "r"), True), (("revoke",), False)]:
        if change:
            getattr(team.admin.access, change[0])("board", "ann", *change[1:])
        assert replica.publish(team.operator, user="ann").is_full == (change is None)
        assert replica.quads() == seen_by(team.ann)
        assert ("minutes" in str(replica.quads())) == (b"minutes" in replica.stored()) == is_seen

    def changes(**params):
        return team.http("ann", "GET", "/api/v1/replica/changes", params=params).json()

    insert(team.admin, ":open :p 2")  # so that the cursor is past the start
    assert replica.publish(team.operator, user="ann").added == 1
    wound_back = changes(cursor=f"{START}-{changes()['cursor'].partition('-')[2]}")
    assert wound_back["needs_copy"] and "minutes" not in str(wound_back)

    assert replica.publish(team.ann).added == 0
    with pytest.raises(ConflictError, match="holds what ann sees"):
        replica.publish(team.admin)
    replica.publish(team.admin, force=True)
    assert replica.quads() == seen_by(team.admin) != seen_by(team.ann)

    command = [*KGLAKE, "publish", replica.store.endpoint, "--graph", "urn:test:ann", "--state", replica.state]
    command += ["--url", team.server.url, "--tenant", team.tenant, "--watch", "--every", "0.1"]
    with start(command, env=os.environ | {"KGLAKE_TOKEN": team.tokens["ann"]}, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline().startswith(b"Copied")
            team.admin.users.remove("ann")
            assert process.wait(60) == 1
        finally:
            process.kill()
    replica.graph = "urn:test:ann"
    assert not replica.quads()


@pytest.mark.parametrize("publisher", ["operator", "ann"])
def test_a_removed_accounts_replica_is_emptied_and_no_other(new_team, replica, publisher):
    team, other = new_team("ann", "bob"), new_team("ann")
    insert(team.admin, ":secret :p 1 . GRAPH :g { :secret :p 2 }")
    team.admin.access.grant("urn:x:g", "ann", "r")
    replica.publish(team[publisher], user="ann")
    team.admin.users.remove("bob")
    other.admin.users.remove("ann")
    for lake, user in ((team.bob, None), (team.operator, "bob"), (other.operator, "ann"), (other.ann, None)):
        with pytest.raises((SignInError, NotFoundError)):
            replica.publish(lake, user=user)
    team.admin.users.remove("ann")
    with pytest.raises((SignInError, NotFoundError), match="would be emptied"):
        replica.publish(team[publisher], user="ann", dry_run=True)
    assert len(replica.quads()) == 2
    with pytest.raises((SignInError, NotFoundError), match="was emptied"):
        replica.publish(team[publisher], user="ann", wait=1)
    assert not replica.quads() and b"secret" not in replica.stored()


def test_a_replica_follows_purge_and_restore(lake, replica, tmp_path):
    insert(lake, ":a :name 'Ingeborg' . :Ingeborg :p 1 . GRAPH :Ingeborg { :a :p 2 }")
    replica.publish(lake)
    lake.purge("Ingeborg")
    replica.publish(lake)
    assert replica.quads() == seen_by(lake) and b"Ingeborg" not in replica.stored()
    assert "Ingeborg" not in str(
        replica.store.select("SELECT * { GRAPH ?g { ?s ?p ?o } FILTER(CONTAINS(STR(?g), 'replica')) }")
    )

    lake.backup(tmp_path / "backup")
    insert(lake, ":lost :p 1")
    replica.publish(lake)
    lake.restore(tmp_path / "backup", force=True)
    for number in range(3):  # The log grows past where the replica was.
        insert(lake, f":kept :p {number}")
    assert replica.publish(lake).removed == 1
    assert replica.quads() == seen_by(lake)


def test_a_replica_that_is_out_of_step_is_mended(lake, replica):
    insert(lake, ":a :p 1, :b . GRAPH :g { :a :p 2 }")
    replica.publish(lake)
    expected = seen_by(lake)
    for damage in [
        "CLEAR GRAPH <{0}> ; CLEAR GRAPH <{0}/state>",
        "CLEAR GRAPH <{0}/graph/urn%3Ax%3Ag>",
        "DELETE DATA {{ GRAPH <{0}> {{ <urn:x:a> <urn:x:p> 1 }} }}",
        "INSERT DATA {{ GRAPH <{0}> {{ <urn:x:a> <urn:x:p> 5 }} }}",
        "DELETE WHERE {{ GRAPH <{0}/state> {{ ?s <http://purl.org/dc/terms/hasVersion> ?o }} }}",
    ]:
        replica.store.update(damage.format(replica.graph))
        report = replica.publish(lake)
        assert report.is_full and "afresh" in report.warnings[0], damage
        assert replica.quads() == expected, damage


def test_a_catalog_may_hold_what_was_read_from_its_replica(lake, replica):
    insert(lake, ":a :p []")
    replica.publish(lake)
    ((_, _, blank, _),) = replica.quads()
    for change in (insert, delete):
        change(lake, f":a :p <{blank}>")
        assert not replica.publish(lake).warnings
    assert replica.quads() == seen_by(lake)


def test_a_graph_may_have_any_name_but_that_of_a_replicas_part(lake, replica):
    insert(lake, ":a :p 1")
    assert replica.publish(lake, graph="http://example.org/graph/public").added == 1
    for part in ("state", "graph/urn%3Ax%3Ag"):
        with pytest.raises(InvalidInputError, match="a replica's parts"):
            replica.publish(lake, graph=f"http://example.org/graph/public/{part}")


def test_a_graph_that_is_not_its_own_is_left_alone(lake, replica, tmp_path):
    insert(lake, ":a :p 1 . GRAPH :theirs { :a :p 2 } GRAPH :gone { :a :p 2 }")
    for graph in ("urn:x:theirs", replica.graph):
        replica.store.update(f"INSERT DATA {{ GRAPH <{graph}> {{ <urn:x:their> <urn:x:p> 0 }} }}")
    before = replica.quads()
    with pytest.raises(ConflictError, match="did not put there"):
        replica.publish(lake)
    assert replica.quads() == before
    replica.publish(lake, force=True)
    with pytest.raises(ConflictError, match="another publisher's"):
        replica.publish(lake, state=tmp_path / "other")
    with Lake.open(tmp_path / "wrong-home") as other, pytest.raises(ConflictError, match="another catalog"):
        replica.publish(other)
    inside = f"<{replica.graph}/graph/urn%3Ax%3Anew>"
    replica.store.update(f"INSERT DATA {{ GRAPH {inside} {{ <urn:x:a> <urn:x:p> 0 }} }}")
    insert(lake, "GRAPH :new { :a :p 3 }")
    lake.update("DROP GRAPH <urn:x:gone>")
    with pytest.raises(ConflictError, match="did not put there"):
        replica.publish(lake)
    marker = replica.store.select(f"SELECT * {{ GRAPH <{replica.graph}/state> {{ ?s ?p ?o }} }}")
    assert "theirs" in str(marker) and "gone" not in str(marker)  # a refusal holds no removal back
    lake.update("DROP GRAPH <urn:x:new>")
    replica.publish(lake)
    assert replica.quads() - seen_by(lake) == {("urn:x:a", "urn:x:p", ("0", None), "urn:x:new")}
    replica.store.update(f"CLEAR GRAPH {inside}")
    lake.update("DROP GRAPH <urn:x:theirs>")
    replica.publish(lake, state=tmp_path / "other", force=True)
    assert replica.quads() == seen_by(lake)
    assert len(replica.store.select("SELECT * { GRAPH <urn:x:theirs> { ?s ?p ?o } }")) == 1


def test_publishing_goes_on_after_a_failure_at_any_request(lake, replica, gateway, monkeypatch):
    monkeypatch.setattr(sender, "_MOST_TRIPLES", 4)
    for allowed in count():
        lake.update("DELETE WHERE { ?s <urn:x:new> ?o }")
        insert(lake, f":a :new {allowed}, :o{allowed} ; :old {allowed % 3} . GRAPH :g {{ :a :p {allowed % 2} }}")
        requests = count()
        gateway.judge = lambda *_, left=allowed, requests=requests: 503 if next(requests) >= left else None
        try:
            report = replica.publish(lake, gateway.url)
            break
        except UnavailableError as error:
            assert "goes on where it stopped" in str(error)
    assert allowed > 10 and not report.is_full
    assert replica.quads() == seen_by(lake)


def test_a_batch_that_is_too_large_is_halved_and_a_failing_store_loses_nothing(scanned, replica, gateway):
    requests = count()
    gateway.judge = lambda field, *_: 500 if field == "update" and next(requests) > 3 else None
    with pytest.raises(UnavailableError):
        replica.publish(scanned, gateway.url)
    gateway.judge = lambda _, text, __: 413 if len(text) > 4000 else None
    assert replica.publish(scanned, gateway.url, wait=0.01).left_out == 0
    assert replica.quads() == seen_by(scanned)


@pytest.mark.parametrize("scheme", ["Basic", "Bearer"])
def test_credentials_are_sent_and_never_kept_or_shown(lake, replica, gateway, monkeypatch, scheme):
    monkeypatch.setenv(endpoint.PASSWORD, secret := "sesame-42")
    if scheme == "Bearer":
        monkeypatch.delenv(endpoint.USER)
        monkeypatch.delenv(endpoint.PASSWORD)
        monkeypatch.setenv(endpoint.TOKEN, secret)
    sent = secret if scheme == "Bearer" else base64.b64encode(f"{USER}:{secret}".encode()).decode()
    insert(lake, ":a :p 1")
    gateway.judge = lambda *_: 403
    with pytest.raises(KglakeError, match=r"403 no: \w+ \*\*\*\. Check KGLAKE_REPLICA_USER"):
        replica.publish(lake, gateway.url)
    gateway.judge = lambda _, __, authorization: None if authorization == f"{scheme} {sent}" else 401
    assert replica.publish(lake, gateway.url).added == 1
    assert secret.encode() not in replica.stored() and sent.encode() not in replica.stored()


def test_a_store_that_asks_for_digest_is_never_sent_the_password(lake, replica, gateway):
    assert replica.publish(lake, query_endpoint=gateway.url).is_full
    assert gateway.authorizations == {None}


def test_a_wrong_endpoint_or_password_gets_a_clear_error(lake, replica, monkeypatch):
    insert(lake, ":a :p 1")
    address = f"127.0.0.1:{replica.store.port}"
    for url, options, message in [
        (f"http://me:sesame@{address}/sparql", {}, "no credentials"),
        ("virtuoso", {}, "is a URL"),
        (f"http://127.0.0.1:{free_port()}/sparql", {}, "Run this again later"),
        (f"http://{address}/nothing", {}, "404"),
        (f"http://{address}/sparql", {}, "No permission"),
        (None, {"graph": "a> } ; DROP ALL"}, "not an absolute IRI"),
        (None, {"user": "ann"}, "no accounts"),
    ]:
        with pytest.raises(KglakeError, match=message) as caught:
            replica.publish(lake, url, **options)
        assert "sesame" not in str(caught.value)
    monkeypatch.setenv(endpoint.PASSWORD, "wrong")
    with pytest.raises(KglakeError, match="401"):
        replica.publish(lake)


def test_the_command_publishes_once_or_follows(lake, home, replica):
    insert(lake, ":a :p 1")
    arguments = ["publish", replica.store.endpoint, "--graph", replica.graph, "--state", str(replica.state)]
    arguments += ["--query-endpoint", replica.store.endpoint.removesuffix("-auth")]
    assert "not a number" in run(home, *arguments, "--watch", "--every", "nan", status=2).stderr
    assert json.loads(run(home, *arguments, "--json").stdout)["added"] == 1
    command = [*KGLAKE, *arguments, "--home", str(home), "--watch", "--every", "60"]
    with start(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "The replica is in step.\n"
            insert(lake, ":a :p 2, 3")
            assert process.stdout.readline() == "Added 2 triples and removed 0.\n"
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
        finally:
            process.kill()
    assert replica.quads() == seen_by(lake)
