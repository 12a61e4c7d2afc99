"""Many clients at once, each with an account: reading, writing, uploading and opening pages.

Memory is the proportional set size of the server and its workers, taken each second. The first third of the time is for
views, workers and caches to fill. Memory is flat if its median in the last third is at most 10% above that in the
middle third.
"""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil
from _fault_server import Served, check, furnish
from _fault_writes import PAGES, READS, Writer, audit

_MOST_GROWTH = 1.10


def _memory_mb(server: psutil.Process) -> tuple[float, float]:
    """Of the server, and of its workers."""
    sizes = []
    for process in (server, *server.children(recursive=True)):
        with suppress(psutil.Error):
            memory = process.memory_full_info()
            sizes.append(getattr(memory, "pss", memory.rss) / 2**20)
    return sizes[0], sum(sizes[1:])


def _client(server: Served, token: str, writer: Writer, until: float) -> list[tuple[int, float, str]]:
    answers = []
    with server.client(token) as http:
        while time.monotonic() < until:
            (routes,) = writer.random.choices((READS, PAGES, None), (5, 3, 2))
            if routes:
                route, given = writer.random.choice(routes)
                answer = http.get(route, params=given)
            else:
                answer = writer.write(http)
            failure = "" if answer.is_success else f"{answer.url.path} got {answer.status_code}: {answer.text[:200]}"
            answers.append((answer.status_code, answer.elapsed.total_seconds(), failure))
    return answers


def run(folder: Path, clients: int, seconds: float, seed: int) -> list[str]:
    tokens = furnish(home := folder / "load", accounts=clients)
    writers = [Writer(f"user{n}", random.Random(f"{seed} {n}"), f"urn:trial:graph:{n}") for n in range(clients)]
    with Served(home, folder / "load.log") as server, ThreadPoolExecutor(clients) as threads:
        until, samples, process = time.monotonic() + seconds, [], psutil.Process(server.process.pid)
        running = [threads.submit(_client, server, tokens[writer.name], writer, until) for writer in writers]
        while time.monotonic() < until:
            samples.append(_memory_mb(process))
            time.sleep(1)
        answers = [answer for each in running for answer in each.result()]
        with server.client(tokens["operator"]) as http:
            faults = audit(http, writers) + check(home)
    third, times = len(samples) // 3, sorted(seconds for _, seconds, _ in answers)
    thirds = samples[third:-third], samples[-third:]
    middle, last = (median(map(sum, part)) for part in thirds)
    own = " and ".join(f"{median(sample[0] for sample in part):,.0f}" for part in thirds)
    print(
        f"Load: {clients} clients for {seconds:g} s made {len(answers):,} requests, "
        f"{sum(writer.acknowledged for writer in writers):,} of them writes; "
        f"{sum(status >= 500 for status, _, _ in answers)} got a 5xx. "
        f"Median {median(times) * 1000:,.0f} ms, 99th percentile {times[len(times) * 99 // 100] * 1000:,.0f} ms.\n"
        f"Memory: {middle:,.0f} MB in the middle third and {last:,.0f} MB in the last ({last / middle - 1:+.1%}), "
        f"of which the server had {own} MB. The peak was {max(map(sum, samples)):,.0f} MB."
    )
    faults += [f"{count} times, {failure}" for failure, count in Counter(it[2] for it in answers if it[2]).items()]
    return faults + server.tracebacks() + ["Memory is not flat."] * (last > middle * _MOST_GROWTH)
