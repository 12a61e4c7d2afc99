"""How long a server's other clients wait during a large scan, and during a load of RDF that is not about tables.

python benchmarks/stalls.py [TABLES] [TRIPLES]

With --accounts, the scan is the operator's, and the other requests are an admin's, which read a view.
"""

import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import httpx
import psutil
from _measuring import KGLAKE, start, timed, verdict

from kglake import Lake

SIZES = [int(each) for each in sys.argv[1:] if each != "--accounts"]
TABLES, TRIPLES = SIZES + [20_000, 300_000][len(SIZES) :]
HEADERS = {}
REF, PAUSE_SECONDS, MOST_MEMORY = "small/0/t0.csv", 1, 1.5e9
READS = {
    "health": ("/health", {}),
    "show": ("/api/v1/show", {"ref": REF}),
    "page": ("/resource", {"ref": REF}),
    "query": ("/sparql", {"query": "ASK { ?table a kgl:Table }"}),
    "search": ("/api/v1/search", {"text": "t1"}),
}


def write_tables(folder, number):
    for n in range(number):
        (file := folder / str(n // 100) / f"t{n}.csv").parent.mkdir(parents=True, exist_ok=True)
        rows = "".join(f"{n + row},item {row},{row}.25,2025-03-0{row + 1},town {row},yes,b\n" for row in range(3))
        file.write_text(f"key,label,price,sold,town,flag{n % 50},note{n}\n{rows}")
    return folder


def write_triples(file, number):
    with file.open("w") as out:
        for n in range(number):
            value = f"<urn:x:thing{n * 7 % (number // 5)}>" if n % 2 else f'"value {n}"'
            out.write(f"<urn:x:thing{n // 5}> <urn:x:property{n % 5}> {value} .\n")
    return file


def ask(http, kind, turn):
    if kind == "tag":
        return http.post(f"/api/v1/tags/{'remove' if turn % 2 else 'add'}", json={"ref": REF, "tags": ["busy"]})
    return http.get(READS[kind][0], params=READS[kind][1])


def beside(url, server, home, *command):
    """Runs the command while each kind of request is repeated. Gives the longest waits, the peak memory and two times:
    until the command's commit could be read, and until it ended."""
    waits, is_over, memory, seen = defaultdict(float), threading.Event(), 0, None

    def repeat(kind):
        with httpx.Client(base_url=url, headers=HEADERS, trust_env=False, timeout=600) as http:
            for turn in count():
                was_over, began = is_over.is_set(), time.perf_counter()
                is_answered = ask(http, kind, turn).is_success
                waits[kind] = max(waits[kind], time.perf_counter() - began if is_answered else float("inf"))
                if was_over:
                    return
                time.sleep(PAUSE_SECONDS)

    threads = [threading.Thread(target=repeat, args=(kind,)) for kind in (*READS, "tag")]
    began = time.perf_counter()
    with (
        httpx.Client(base_url=url, headers=HEADERS, trust_env=False, timeout=600) as watcher,
        subprocess.Popen([*KGLAKE, *map(str, command), "--home", home], stdout=subprocess.DEVNULL) as job,
    ):
        for thread in threads:
            thread.start()
        while job.poll() is None:
            memory = max(memory, server.memory_info().rss)
            if not seen and '"large"' in watcher.get("/api/v1/ls").text:
                seen = time.perf_counter() - began
            time.sleep(PAUSE_SECONDS / 4)
    ended = time.perf_counter() - began
    is_over.set()
    for thread in threads:
        thread.join()
    assert not job.returncode
    return waits, memory, seen or ended, ended


def index_files(home):
    return {path.name for path in (home / "cache/search").rglob("*.store")}


with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
    home = (folder := Path(name)) / "home"
    with Lake.open(home) as lake:
        lake.ingest(write_tables(folder / "small", 3))
        if "--accounts" in sys.argv:
            HEADERS["Authorization"] = f"Bearer {lake.accounts.enable().admin.token}"
    connection, process = start(stack, [*KGLAKE, "serve", "--home", home, "--port", "{}"])
    url, server = f"http://127.0.0.1:{connection.port}", psutil.Process(process.pid)
    http = stack.enter_context(httpx.Client(base_url=url, headers=HEADERS, trust_env=False, timeout=600))
    for kind in READS:
        ask(http, kind, 0).raise_for_status()
    is_met = True

    if TABLES:
        waits, memory, seen, ended = beside(url, server, home, "ingest", write_tables(folder / "large", TABLES))
        found = http.get("/api/v1/search", params={"text": "in:large kind:table"}).json()["total"]
        assert found == TABLES, found
        print(f"A scan of {TABLES:,} tables could be read after {seen:.1f} s, and searched after {ended:.1f} s")
        for kind, wait in sorted(waits.items()):
            is_met &= (met := wait <= (share := 0.2 if kind == "tag" else 0.02) * ended)
            print(f"  {kind:8} {wait:6.2f} s  {wait / seen:5.1%} and {wait / ended:5.1%} of those.", end=" ")
            print(f"Target {share:.0%}: {verdict(met)}")
        is_met &= (met := memory <= MOST_MEMORY)
        print(f"  The server's peak: {memory / 1e9:.2f} GB. Target {MOST_MEMORY / 1e9} GB: {verdict(met)}")

    if TRIPLES:
        waits, _, _, ended = beside(url, server, home, "load", write_triples(folder / "first.nt", TRIPLES))
        print(f"A load of {TRIPLES:,} other triples took {ended:.1f} s. The longest search: {waits['search']:.2f} s")
        process.terminate()
        process.wait()
        with Lake.open(home) as lake:
            lake.search("t1")
            before = index_files(home)
            loading = timed(lambda: lake.load(folder / "first.nt", graph="urn:x:second"))
            first, second = timed(lake.search, "t1"), timed(lake.search, "t1")
            is_met &= (met := bool(before) and index_files(home) == before)
        print(f"Without a server: {loading:.1f} s, then searches of {first:.3f} s and {second:.3f} s.", end=" ")
        print(f"Target, the index is not written: {verdict(met)}")
sys.exit(not is_met)
