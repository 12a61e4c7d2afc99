"""A write whose caller is interrupted or gone stores nothing, or the caller is told what it stored."""

import os
import signal
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress

import httpx
import pytest

from kglake import Lake, UnavailableError
from kglake.kernel.transport.cancellation import TICKET_HEADER
from kglake.store import repository
from tests.forking import start
from tests.harness import KGLAKE, holds, insert, wait_for

TEXT = "INSERT DATA { <urn:x:a> <urn:x:p> 1 }"


class Relay:
    """Passes connections on to a server. It can keep back answers, and drop the connections that it has."""

    def __init__(self, server):
        self._address = ("127.0.0.1", httpx.URL(server.url).port)
        self._listener, self._open = socket.create_server(("127.0.0.1", 0)), []
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.sent, self.answered = threading.Event(), threading.Event()
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                pair = self._listener.accept()[0], socket.create_connection(self._address)
                is_first, self._open = not self.sent.is_set(), [*self._open, *pair]
                for ends in (pair, pair[::-1]):
                    threading.Thread(target=self._pass, args=(*ends, is_first and ends != pair), daemon=True).start()

    def _pass(self, source, target, is_kept_back):
        with suppress(OSError):
            while chunk := source.recv(65536):
                self.answered.set() if is_kept_back else target.sendall(chunk)
                if chunk.endswith(b"}"):
                    self.sent.set()
            target.shutdown(socket.SHUT_RDWR)

    def drop(self):
        for each in self._open:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.drop()
        for each in (self._listener, *self._open):
            each.close()


@pytest.fixture
def relay(server):
    server.update("CLEAR DEFAULT")
    yield (opened := Relay(server))
    opened.close()


@contextmanager
def paused(server):
    """Requests wait in its sockets."""
    server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


def is_stored(server):
    wait_for(lambda: "kglake_requests_in_flight 1.0" in server.http.get("/metrics").text)
    with Lake.connect(server.url) as lake:
        return holds(lake, ":a :p 1") and lake.history(limit=1)[0].id


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_command_that_is_stopped_in_time_stores_nothing(server, relay, stop):
    with start([*KGLAKE, "update", TEXT, "--url", relay.url], stderr=subprocess.PIPE, text=True) as process:
        with paused(server):
            assert relay.sent.wait(60)
            process.send_signal(stop)
            wait_for(lambda: len(relay._open) > 2 or process.poll() is not None)
        assert process.stderr.read() == "Interrupted. Nothing was stored in the catalog.\n" * (stop == signal.SIGINT)
    assert not is_stored(server)


def test_a_command_that_is_stopped_too_late_names_its_commit(server, relay):
    with start([*KGLAKE, "update", TEXT, "--url", relay.url], stderr=subprocess.PIPE, text=True) as process:
        assert relay.answered.wait(60)
        process.send_signal(signal.SIGINT)
        assert f"Interrupted. Already stored: commit {is_stored(server)}." in process.stderr.read()


@pytest.mark.parametrize("error", [UnavailableError, KeyboardInterrupt])
def test_python_is_told_what_was_stored_without_an_answer(server, relay, error):
    end = relay.drop if error is UnavailableError else lambda: os.kill(os.getpid(), signal.SIGINT)
    threading.Thread(target=lambda: relay.answered.wait(60) and end()).start()
    with Lake.connect(relay.url) as lake, pytest.raises(error, match="Already stored") as caught:
        lake.update(TEXT)
    caught.match(is_stored(server))


def test_a_cancellation_may_come_first_and_a_new_server_does_not_guess(server, relay):
    def cancel(name, age):
        return server.http.post("/api/v1/writes/cancel", json={"ticket": name, "age_seconds": age}).json()["state"]

    assert (cancel("early", 0), cancel("before-it-started", 1e6)) == ("cancelled", "unknown")
    response = server.http.post("/api/v1/update", json={"text": TEXT}, headers={TICKET_HEADER: "early"})
    assert response.status_code == 409 and not is_stored(server)


@pytest.mark.parametrize(("step", "is_kept"), [("kglake.store.log.sync", False), ("watcher", True), ("store", True)])
def test_without_a_server_an_interrupt_tells_the_truth(lake, monkeypatch, step, is_kept):
    def interrupt(*_):
        raise KeyboardInterrupt

    insert(lake, ":first :p 1")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt) as caught:
        if step == "watcher":
            patch.setattr(repository, "WATCHERS", [interrupt])
        else:
            patch.setattr(step if "." in step else "kglake.store.repository.Repository._advance", interrupt)
        lake.update(TEXT)
    insert(lake, ":last :p 1")
    assert holds(lake, ":a :p 1") == is_kept
    caught.match(f"Already stored: commit {lake.history()[1].id}" if is_kept else "Nothing was stored")
