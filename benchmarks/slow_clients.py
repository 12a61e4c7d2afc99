"""What slow downloads and abandoned queries cost the server's other clients.

python benchmarks/slow_clients.py [SLOW_DOWNLOADS] [MEGABYTES]
"""

import os
import socket
import statistics
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import urlencode

import httpx
import psutil
from _measuring import KGLAKE, start, timed, verdict

from kglake import Lake

CLIENTS, MEGABYTES = (int(each) for each in (sys.argv[1:] + ["200", "100"][len(sys.argv) - 1 :]))
BYTES_A_SECOND, PROBES = 100_000, 40
ENDLESS = " ".join(f"VALUES ?{name} {{ {' '.join(map(str, range(100)))} }}" for name in "abcdefg")


def send(port, path, **parameters):
    client = socket.create_connection(("127.0.0.1", port))
    client.sendall(f"GET {path}?{urlencode(parameters)} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n\r\n".encode())
    return client


def sip(clients, is_over):
    while not is_over.wait(0.1):
        for client in clients:
            with suppress(BlockingIOError):
                client.recv(BYTES_A_SECOND // 10, socket.MSG_DONTWAIT)


def probe(get):
    """The median and the longest time of each kind of request, in milliseconds."""
    kinds = {
        "/health": {},
        "/api/v1/ls": {},
        "/sparql": {"query": "ASK {}"},
        "/api/v1/files/download": {"ref": "small"},
    }
    times = {path: [] for path in kinds}
    for _ in range(PROBES):
        for path, parameters in kinds.items():
            times[path].append(1000 * timed(get, path, parameters))
        time.sleep(0.1)
    return {path: (statistics.median(each), max(each)) for path, each in times.items()}


with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
    with Lake.open(home := Path(folder) / "home") as lake:
        lake.files.upload(("large.bin", os.urandom(MEGABYTES << 20)), ("small", b"abc"))
        commits = len(lake.history())
    connection, process = start(stack, [*KGLAKE, "serve", "--home", home, "--port", "{}"])
    port, server = connection.port, psutil.Process(process.pid)
    http = stack.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=120))

    def get(path, parameters=None):
        return http.get(path, params=parameters).raise_for_status()

    get("/sparql", {"query": "ASK {}"})
    alone, memory, cpu = probe(get), server.memory_info().rss, sum(server.cpu_times()[:2])
    clients = [stack.enter_context(send(port, "/api/v1/files/download", ref="large.bin")) for _ in range(CLIENTS)]
    starting = timed(lambda: [client.recv(1) for client in clients])
    (reader := threading.Thread(target=sip, args=(clients, is_over := threading.Event()))).start()
    time.sleep(2)  # the system's buffers fill at full speed
    beside = probe(get)
    memory, cpu = server.memory_info().rss - memory, sum(server.cpu_times()[:2]) - cpu
    is_over.set()
    reader.join()
    print(f"{CLIENTS} downloads of {MEGABYTES} MB at 100 kB/s, all begun in {starting:.1f} s:", end=" ")
    print(f"{memory / 2**20:.0f} MiB and {cpu:.1f} CPU s more. Median and longest milliseconds:")
    for path, times in beside.items():
        print("  {:24} alone {:5.1f} {:6.1f}   beside them {:5.1f} {:6.1f}".format(path, *alone[path], *times))
    is_prompt = all(beside[path][0] <= 2 * alone[path][0] for path in alone)
    print(f"Target, at most twice the median alone: {verdict(is_prompt)}")
    for client in clients:
        client.close()

    def wait_until_busy(count):
        while f'kglake_workers{{state="busy"}} {count}.0' not in get("/metrics").text:
            time.sleep(0.02)

    queries = [send(port, "/sparql", query=f"SELECT (COUNT(*) AS ?n) {{ {ENDLESS} }}") for _ in range(4)]
    wait_until_busy(4)
    time.sleep(1)
    for client in queries:
        client.close()
    ended = timed(wait_until_busy, 0)
    print(f"Four abandoned queries ended after {ended:.2f} s. Target 1 s: {verdict(ended <= 1)}")
    print(f"The next query, with a new worker, took {timed(get, '/sparql', {'query': 'ASK {}'}):.2f} s")

    process.terminate()
    process.wait()
    with Lake.open(home) as lake:
        recorded = sum(len(lake.files.history(name, action="download")) for name in ("large.bin", "small"))
        print(f"{recorded} of {CLIENTS + 2 * PROBES} downloads recorded, in {len(lake.history()) - commits} commits")
sys.exit(not (is_prompt and ended <= 1 and recorded == CLIENTS + 2 * PROBES))
