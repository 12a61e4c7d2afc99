"""What an operator relies on: the log, the metrics, a proxy, a clean stop, and a backup while others write."""

import json
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from kglake import Lake, NotFoundError
from kglake.traces import trace_of
from tests.harness import Server, Team, insert, run, wait_for

FORWARDED = {"X-Forwarded-Proto": "https", "X-Forwarded-Host": "lake.example.org", "X-Forwarded-For": "192.0.2.7"}
ENDLESS = "SELECT (COUNT(*) AS ?n) { GRAPH ?g { ?a ?b ?c . ?d ?e ?f . ?h ?i ?j . ?k ?l ?m } }"


@pytest.fixture(scope="module")
def acme(tmp_path_factory):
    """A tenant on a server that logs JSON and trusts a proxy on loopback."""
    with Lake.open(tmp_path_factory.mktemp("operated") / "home") as lake:
        operator, admin = lake.accounts.enable().operator.token, lake.tenants.add("acme").token
        with Server(lake.home, "--log-format", "json", "--proxy", "127.0.0.1") as server:
            team = Team(server, operator, "acme", admin)
            team.admin.users.add("ann", password="a long passphrase")
            yield team


def events(server, response):
    """Those of one request, whose own comes last."""

    def logged():
        lines = map(json.loads, server.log.split("\n")[:-1])
        found = [each for each in lines if each.get("request") == response.headers["X-Request-Id"]]
        return found if found and found[-1]["event"] == "request" else None

    return wait_for(logged)


def metrics(http, **options):
    families = text_string_to_metric_families(http.get("/metrics", **options).raise_for_status().text)
    return {(it.name, *it.labels.values()): it.value for family in families for it in family.samples}


def test_a_request_and_its_commit_are_logged_under_one_id(acme):
    answer = acme.http("admin", "POST", "/api/v1/directories/add", {"X-Request-Id": "r-1"}, json={"path": "plans"})
    commit, request = events(acme.server, answer)
    assert commit.items() >= {"commit": acme.admin.history()[0].id, "actor": "admin", "tenant": "acme"}.items()
    assert request.pop("duration_ms") > 0 and request.pop("time").endswith("Z")
    assert request == {
        "level": "info",
        "event": "request",
        "request": "r-1",
        "method": "POST",
        "route": "/api/v1/directories/add",
        "status": 200,
        "account": "admin",
        "tenant": "acme",
        "client": "127.0.0.1",
    }


def test_the_log_holds_no_secret_and_nothing_that_was_asked_for(acme):
    http, given = acme.server.http, {"user": "ann", "password": "a long passphrase", "tenant": "acme"}
    token = http.post("/api/v1/sign-in", json=given).json()["token"]
    http.cookies.clear()
    http.post("/api/v1/sign-in", json=given | {"password": "private"})
    headers = {"Authorization": "Bearer private", "X-Request-Id": "r-2"}
    refused = http.post("/api/v1/load?message=private", content=bytes(70_000), headers=headers)
    acme.http("admin", "POST", "/api/v1/directories/add", json={"path": "private"})
    acme.http("admin", "GET", "/store/private")
    acme.http("admin", "GET", "/private")
    missing = acme.http("admin", "GET", "/api/v1/show?ref=private/a.csv", {"X-Request-Id": "private id"})
    assert events(acme.server, missing)[0]["error"] == "not-found"
    assert events(acme.server, refused)[0].items() >= {"request": "r-2", "route": "/api/v1/load", "status": 401}.items()
    assert not [each for each in ("private", "passphrase", token, *acme.tokens.values()) if each in acme.server.log]


def test_a_text_log_keeps_names_on_one_line_and_gives_a_fault_s_trace(home):
    server = Server(home)
    try:
        added = server.http.post("/api/v1/directories/add", json={"path": "a"}, headers={"Kglake-Actor": "a%22 b=c"})
        (home / (part := f"content/00/{'5' * 30}")).mkdir(parents=True)
        failed = server.http.get("/api/v1/backup", params={"part": part})
        wait_for(lambda: "status=500" in server.log)
    finally:
        server.process.terminate()
    ids = [each.headers["X-Request-Id"] for each in (added, failed)]
    assert re.search(rf'Z info commit request={ids[0]} commit=\w+ actor="a\\" b=c" tenant=default ', server.log)
    assert ids[1] in failed.json()["detail"] and part not in server.log
    trace = rf"error error request={ids[1]}\n    Traceback.*\n(    .*\n)+    IsADirectoryError: Is a directory\n"
    assert re.search(trace, server.log) and "in read_part" in server.log
    assert server.process.wait() == 0


def test_a_failed_start_is_an_event_in_a_json_log(acme, tmp_path):
    for flags, said in ((("--set", "no_such=1"), "no_such"), (("--port", httpx.URL(acme.server.url).port), "--port")):
        event = json.loads(run(tmp_path / "home", "serve", "--log-format", "json", *flags, status=1).stderr)
        assert (event["level"], event["event"]) == ("error", "failed") and said in event["detail"]


def test_a_worker_s_fault_is_an_event_of_its_request(home):
    server = Server(home, "--log-format", "json")
    try:
        server.query("ASK {}")
        server.http.post("/api/v1/directories/add", json={"path": "a"})
        with (home / "commits.log").open("r+b") as log:  # the commit that the idle worker has yet to read
            log.seek(-8, 2)
            log.write(bytes(8))
        fault, request = events(server, server.query("ASK {}"))
    finally:
        server.process.terminate()
        server.process.wait()
    assert (fault["event"], request["status"]) == ("error", 503) and "DamagedRecordError" in fault["trace"]


def test_a_trace_leaves_out_what_a_caller_gave():
    fault = KeyError("private")
    fault.__context__ = NotFoundError("There is no private.")
    assert [line for line in trace_of(fault) if "Traceback" not in line] == ["NotFoundError", "KeyError"]


def test_metrics_are_the_operator_s_and_name_no_tenant(acme):
    http, key = acme.server.http, {"headers": {"Authorization": f"Bearer {acme.tokens['operator']}"}}
    assert (http.get("/metrics").status_code, acme.http("admin", "GET", "/metrics").status_code) == (401, 403)
    before = metrics(http, **key)
    insert(acme.admin, ":a :b :c")
    for name in ("one", "two"):
        acme.http("admin", "GET", f"/store/graph-{name}")
        events(acme.server, acme.http("admin", name.upper(), f"/{name}"))
    after = metrics(http, **key)
    grown = {key: value - before.get(key, 0) for key, value in after.items()}
    assert grown["kglake_requests_total", "GET", "/store/<path:name>", "404"] == 2
    assert grown["kglake_requests_total", "other", "unmatched", "404"] == 2
    assert grown["kglake_request_duration_seconds_count", "/api/v1/update"] == 1
    assert grown["kglake_commits_total",] == 1 and grown["kglake_commit_log_bytes",] > 0
    assert (after["kglake_workers", "idle"], after["kglake_workers", "busy"], after["kglake_views",]) == (1, 0, 1)
    assert after["kglake_workers_resident_memory_bytes",] > 1e6 and "acme" not in str(after)


def test_behind_a_trusted_proxy_urls_origins_and_cookies_are_those_of_https(acme):
    described = acme.http("admin", "GET", "/sparql", FORWARDED)
    assert "<https://lake.example.org/sparql>" in described.text
    assert events(acme.server, described)[0]["client"] == "192.0.2.7"
    origins = {"https://lake.example.org": 200, "http://lake.example.org": 403, acme.server.url: 403}
    for origin, status in origins.items():
        assert acme.http("admin", "GET", "/api/v1/whoami", FORWARDED | {"Origin": origin}).status_code == status
    form = {"user": "ann", "password": "a long passphrase", "tenant": "acme", "form_token": "t"}
    with httpx.Client(base_url=acme.server.url, headers=FORWARDED, trust_env=False, verify=False) as http:
        cookies = http.get("/sign-in").headers.get_list("Set-Cookie")
        signed_in = http.post("/sign-in", data=form, headers={"Cookie": "kglake_form=t"}).headers["Set-Cookie"]
        kept = {"Cookie": f"kglake_form=t; {signed_in.partition(';')[0]}"}
        cookies += [signed_in, *http.post("/sign-out", data=form, headers=kept).headers.get_list("Set-Cookie")]
    assert {each.partition("=")[0] for each in cookies} == {"kglake_form", "kglake_session", "kglake_notices"}
    assert all(each.count("; Secure") == 1 for each in cookies)


def test_no_other_peer_is_taken_for_a_proxy(home, serve):
    assert "takes no proxy" in run(home, "serve", "--port", 0, "--proxy", "127.0.0.1", status=1).stderr
    server = serve()
    assert f"<{server.url}/sparql>" in server.http.get("/sparql", headers=FORWARDED).text


def test_a_stop_answers_what_is_under_way_and_ends_waits_workers_and_the_lock(home, serve):
    server, body = serve("--set", "shutdown_seconds=100"), b'{"text": "INSERT DATA { <urn:a> <urn:b> 1 }"}'
    address = ("127.0.0.1", httpx.URL(server.url).port)
    with ThreadPoolExecutor() as threads, socket.create_connection(address) as slow:
        slow.sendall(b"POST /api/v1/update HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n")
        slow.sendall(b"Content-Length: %d\r\n\r\n%s" % (len(body), body[:5]))
        waiting = threads.submit(server.http.get, "/api/v1/feed?cursor=now&wait=60")
        wait_for(lambda: metrics(server.http)["kglake_requests_in_flight",] == 2)
        server.process.terminate()
        assert waiting.result(30).json()["events"] == []
        wait_for(lambda: " stopping " in server.log)
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(address)
        with Lake.open(home) as lake:
            meanwhile = threads.submit(lake.history)
            slow.sendall(body[5:])
            answer = slow.makefile("rb").read()
            assert answer.startswith(b"HTTP/1.1 200") and meanwhile.result()[0].id.encode() in answer
    assert server.process.wait(30) == 0 and server.log.endswith(" info stopped\n")
    assert not (home / "key").exists() and not list(home.glob("cache/workers/*"))


def test_a_stop_cuts_off_what_outlasts_its_time(home, serve):
    server = serve("--set", "shutdown_seconds=0.05", "--set", "query_seconds=100")
    with ThreadPoolExecutor() as threads:
        threads.submit(server.query, ENDLESS)
        wait_for(lambda: metrics(server.http)["kglake_workers", "busy"])
        server.process.terminate()
        assert server.process.wait(30) == 0
    assert "cut off" in server.log and not list(home.glob("cache/workers/*"))
    with Lake.open(home, settings={"lock_seconds": 0}) as lake:
        assert lake.history() == ()


def test_a_backup_among_writes_and_uploads_is_one_whole_state(serve, lake, tmp_path):
    serve()
    stop, acknowledged = threading.Event(), {"files": 0, "directories": 0}

    def write(kind, action):
        for number in count(1):
            action(number)
            acknowledged[kind] = number
            if stop.is_set():
                return

    def overwrite(number):
        lake.files.upload(("a.bin", b"%d " % number * 999), ("b.bin", b"%d" % number), mode="overwrite")

    with ThreadPoolExecutor() as threads:
        writers = [threads.submit(write, "files", overwrite)]
        writers.append(threads.submit(write, "directories", lambda number: lake.directories.add(f"d{number}")))
        try:
            wait_for(lambda: min(acknowledged.values()) or any(each.done() for each in writers))
            before, saved = acknowledged.copy(), lake.backup(tmp_path / "backup")
        finally:
            stop.set()
    assert [each.result() for each in writers] == [None, None] and (saved.files, saved.warnings) == (2, ())
    assert (tmp_path / "backup").stat().st_mode & 0o077 == 0
    with Lake.open(tmp_path / "restored", actor="ada") as restored:
        restored.restore(saved.path)
        number = int(restored.files.read("b.bin"))
        assert number >= before["files"] and restored.files.read("a.bin") == b"%d " % number * 999
        assert restored.show(f"d{before['directories']}") and restored.check().ok


def test_a_pulled_object_without_an_id_is_left_out(acme):
    batch = {"objects": [{"id": "", "type": "", "kind": "table"}]}
    answer = acme.http("admin", "POST", "/api/v1/sync/record", json={"system": "atlas", "batch": batch}).json()
    assert answer["commit"] is None and "no id" in answer["warnings"][0]
