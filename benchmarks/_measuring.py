"""What the benchmarks share: the data, the clock, a server and the verdict."""

import http.client
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from kglake.store.vocabulary import PREFIXES

PROLOGUE = "".join(f"PREFIX {name}: <{base}> " for name, base in PREFIXES.items())
ROOT = Path(__file__).resolve().parent.parent
KGLAKE = [sys.executable, "-m", "kglake"]


def shared_data() -> Path:
    folder = (ROOT / os.environ.get("KGLAKE_TEST_DATA", "../shared/data")).resolve()
    if not folder.is_dir():
        print("Skipped: the real test data is absent; point KGLAKE_TEST_DATA at it.")
        sys.exit(0)
    return folder


def timed(action, *arguments) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def call(*command) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def cost(*command) -> tuple[float, float]:
    """The CPU seconds of a command, and its peak memory in MB."""
    # A child's peak starts at its parent's, so a small process stands between.
    usage = "resource.getrusage(resource.RUSAGE_CHILDREN)"
    code = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    code += f"used = {usage}; print(used.ru_utime + used.ru_stime, used.ru_maxrss)"
    seconds, peak = map(float, call(sys.executable, "-c", code, *command).split())
    return seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def start(stack, command):
    """Starts a server on a free loopback port, which stands for {} in the command, and gives a connection and it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [str(word).replace("{}", str(port)) for word in command]
    process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
    stack.callback(process.terminate)
    connection = http.client.HTTPConnection("127.0.0.1", port)
    for _ in range(600):
        try:
            connection.connect()
            return connection, process
        except ConnectionError:
            time.sleep(0.05)
    sys.exit(f"{command[0]} did not start")


def ask(connection, path, query, token=None):
    headers = {"Content-Type": "application/sparql-query", "Accept": "application/sparql-results+json"}
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    connection.request("POST", path, (PROLOGUE + query).encode(), headers)
    # Oxigraph's server writes in small pieces, and would otherwise wait 40 ms for a delayed acknowledgement.
    if hasattr(socket, "TCP_QUICKACK"):
        connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
    response = connection.getresponse()
    body = response.read()
    assert response.status == 200, body
    return body


def tree_memory(process):
    """What a process and its descendants hold, in MiB. Pages that they share count for each."""
    total = 0
    with suppress(psutil.Error):
        for each in [process, *process.children(recursive=True)]:
            total += each.memory_info().rss
    return total / 2**20


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"
