"""Clients that read slowly or leave, and the downloads that a server records."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from urllib.parse import urlencode

import httpx
import pytest

from kglake import Lake
from kglake.features.uploads import download_log
from kglake.features.uploads.downloads import download
from kglake.features.uploads.usage import file_history
from kglake.kernel.operation import Session, gather
from kglake.kernel.service import Service
from kglake.settings import Settings
from kglake.store.vocabulary import KGL, OPERATIONS_GRAPH
from tests.harness import wait_for
from tests.web.test_sparql_endpoint import ENDLESS, NUMBERS

MORE_THAN_THE_THREADS = 30


def send(server, path, method="GET", **parameters):
    """A client that reads nothing unless it is told to."""
    client, port = socket.socket(), httpx.URL(server.url).port
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(60)
    client.connect(("127.0.0.1", port))
    client.sendall(f"{method} {path}?{urlencode(parameters)} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n\r\n".encode())
    return client


def workers(server, count):
    return f'kglake_workers{{state="busy"}} {count}.0' in server.http.get("/metrics").text


def test_slow_downloads_delay_nobody_and_a_stop_that_cuts_them_off_records_them(lake, home, serve):
    path = lake.files.upload(("big.bin", bytes(12 << 20)))[0].path
    lake.close()
    server = serve("--set", "shutdown_seconds=0")
    with ExitStack() as stack:
        for _ in range(MORE_THAN_THE_THREADS):
            assert stack.enter_context(send(server, "/api/v1/files/download", ref=path)).recv(12) == b"HTTP/1.1 200"
        assert server.http.get("/health").status_code == server.http.get("/api/v1/ls").status_code == 200
        server.process.terminate()
        server.process.wait(60)
    with Lake.open(home) as again:
        assert len(again.files.history(path, action="download")) == MORE_THAN_THE_THREADS


def test_a_client_that_stops_reading_is_dropped_and_a_batch_is_recorded_unasked(lake, serve):
    path = lake.files.upload(("big.bin", bytes(12 << 20)))[0].path
    lake.close()
    server = serve("--set", "idle_seconds=0.5", "--set", "download_batch_seconds=0", "--log-format", "json")
    with send(server, "/api/v1/files/download", ref=path):
        wait_for(lambda: '"disconnected"' in server.log and '"commit"' in server.log)


def test_a_query_keeps_its_worker_only_while_it_is_wanted_and_not_while_it_is_read(serve):
    server = serve("--set", "query_workers=1", "--set", "query_seconds=600", "--set", "result_hold_seconds=0")
    endless = f"SELECT (COUNT(*) AS ?n) {{ {ENDLESS} }}"
    for path, parameters in (("/sparql", {"query": endless}), ("/query/download", {"query": endless})):
        with ExitStack() as stack:
            stack.enter_context(send(server, path, **parameters))
            wait_for(lambda: workers(server, 1))
            for _ in range(MORE_THAN_THE_THREADS):
                stack.enter_context(send(server, path, **parameters))
            assert workers(server, 1)
        wait_for(lambda: "kglake_requests_in_flight 1.0" in server.http.get("/metrics").text)
        assert workers(server, 0)
    update = f"INSERT {{ <urn:a> <urn:b> ?n }} WHERE {{ {endless} }}"
    with pytest.raises(httpx.ReadTimeout):
        server.http.post("/sparql", data={"update": update}, timeout=httpx.Timeout(60, read=0.2))
    with send(
        server, "/sparql", query=f"SELECT * {{ {NUMBERS % 'a'} {NUMBERS % 'b'} {NUMBERS % 'c'} }} LIMIT 100000"
    ) as slow:
        assert slow.recv(12) == b"HTTP/1.1 200"
        assert server.query("ASK { <urn:a> ?p ?o }").json()["boolean"] is False


def test_downloads_wait_for_no_writer_and_are_recorded_in_one_commit_for_each_actor(lake, home):
    path, gone = (each.path for each in lake.files.upload(("a.txt", b"abc"), ("b.txt", b"x")))
    lake.close()
    with closing(Service(home, Settings(download_batch_seconds=600))) as service, ThreadPoolExecutor() as threads:
        ada, bob = (Session(name, service, service.tenants()[0]) for name in ("ada", "bob"))

        def fetch(session, ref=path):
            return b"".join(download(session, ref).chunks)

        with download_log.batching_downloads(service, "server"):
            with ada.edit():
                for session in (ada, bob, ada, ada):
                    assert threads.submit(fetch, session).result(60) == b"abc"
                assert [each.action for each in threads.submit(file_history, ada, path).result(60).items] == ["upload"]
            wait_for(lambda: len(file_history(ada, path).items) == 5)
            listed = gather(lambda cursor, _: file_history(ada, path, cursor, 2, "download"))
            assert [(each.actor, each.size) for each in listed] == [("ada", 3), ("ada", 3), ("bob", 3), ("ada", 3)]
            assert (len({each.commit for each in listed}), len({each.time for each in listed})) == (2, 4)
            fetch(bob), fetch(bob, gone)
            with ada.edit_whole() as edit:
                (file,) = edit.draft.subjects(KGL.path, f'"{gone}"')
                edit.draft.remove(edit.draft.match(file))
                edit.commit("Remove a file without leaving its record")
        with ada.read() as store:
            assert len(store.subjects(KGL.action, '"download"', OPERATIONS_GRAPH)) == 5


def test_a_batch_does_not_tell_that_a_hidden_file_was_downloaded_too(team):
    team.admin.directories.add("shared")
    for name in ("ann", "bob"):
        team.admin.access.grant("shared", name, "rwd")
    team.ann.files.upload(("open.txt", b"a"), directory="shared")
    team.ann.files.upload(("own.txt", b"b"))
    for path in ("shared/open.txt", "@ann/own.txt", "shared/open.txt"):
        team.ann.files.read(path)
    team.ann.files.statistics()  # commits the batch
    assert [each.message for each in team.bob.history() if each.actor == "ann"][:-1] == ["Download shared/open.txt"]
