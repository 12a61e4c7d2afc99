"""Keeps the server's threads free for requests that have work to do.

Waitress has a fixed number, and a request keeps its thread while it waits for its client, the writer or a worker. So
the server gets one more thread for as long as each such request lasts. A fixed number would be used up by slow clients
and queues. With no bound at all, the requests of a flood would all take memory at once.
"""

from __future__ import annotations

import threading
from typing import Any

from kglake.store.waits import ON_LONG_WAIT, note_long_wait


def install(server: Any) -> None:
    guard, waiting = threading.Lock(), set[object]()

    def resize() -> None:
        server.task_dispatcher.set_thread_count(server.adj.threads + len(waiting))

    class Channel(server.channel_class):  # type: ignore[misc]
        def service(self) -> None:
            turn = object()  # the connection's next request can start before this call has ended

            def stand_aside() -> None:
                if turn not in waiting:
                    with guard:
                        waiting.add(turn)
                        resize()

            ON_LONG_WAIT.set(stand_aside)
            try:
                super().service()
            finally:
                if turn in waiting:
                    with guard:
                        waiting.remove(turn)
                        resize()

        def _flush_outbufs_below_high_watermark(self) -> None:
            """This is where a request waits for its client to read."""
            if self.total_outbufs_len > self.adj.outbuf_high_watermark:
                note_long_wait()
            super()._flush_outbufs_below_high_watermark()

    server.channel_class = Channel
