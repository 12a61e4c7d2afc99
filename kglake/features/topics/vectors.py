"""Topic vectors: the mean embedding of a field's values (Nargesian et al., section 3.1), cached by content."""

from __future__ import annotations

import hashlib
import json
import os
import secrets
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kglake.cluster.connection import Cluster
from kglake.features.topics.embedding_model import Model, load_model
from kglake.features.topics.embedding_model import NoModelError as NoModelError
from kglake.features.topics.settings import TopicSettings
from kglake.kernel.operation import Session

Rows = Generator[tuple[int, NDArray[np.float32]], None, None]  # each with its position
Embedder = Callable[[Sequence[Sequence[str]]], Rows]
_MOST_FIELDS = 128
_LOADING = threading.Lock()


class Vectors:
    """The cache holds numbers under hashes and no text. A purge empties it."""

    def __init__(self, model: Model, cache: Path, embedder: Embedder | None = None) -> None:
        self.model, self._folder = model, cache / "vectors" / model.fingerprint
        self._embedder = embedder or self._embed_here

    @classmethod
    def of(cls, session: Session, *, download: bool = False, cluster: Cluster | None = None) -> Vectors:
        """Raises `NoModelError` if the model is not on this machine. Only `organize` may `download` it."""
        name = session.settings.of(TopicSettings).embedding_model
        model = load_model(name, download=download)
        return cls(model, session.tenant.home.cache, partial(embed_on, cluster, name, model) if cluster else None)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A row of length 1 for each text. Nothing is cached."""
        return self.model.embed(texts)

    def topics(self, fields: Sequence[Sequence[str]]) -> NDArray[np.float32]:
        """A row for each list of texts: the mean of their embeddings, which is shorter than 1, or zeros for none.

        Each list is embedded by itself, so its row does not depend on the others. Hold no lock meanwhile.
        """
        keys = [hashlib.sha256(json.dumps(list(texts)).encode()).hexdigest()[:32] for texts in fields]
        wanted = {key: texts for key, texts in zip(keys, fields, strict=True) if texts}
        found = {key: row for key in wanted if (row := self._read(key)) is not None}
        if missing := [key for key in wanted if key not in found]:
            with closing(self._embedder([wanted[key] for key in missing])) as made:
                for position, row in made:
                    found[missing[position]] = row
                    self._keep(missing[position], row)
        rows = np.zeros((len(keys), self.model.size), np.float32)
        for position, key in enumerate(keys):
            rows[position] = found.get(key, 0)
        return rows

    def _read(self, key: str) -> NDArray[np.float32] | None:
        try:
            content = (self._folder / key[:2] / key).read_bytes()
        except OSError:
            return None
        row = np.frombuffer(content, np.float32) if len(content) == self.model.size * 4 else None
        # A crash can leave a file of zeros.
        return row if row is not None and 0 < float(np.abs(row).max()) <= 1 else None

    def _embed_here(self, fields: Sequence[Sequence[str]]) -> Rows:
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
        try:
            yield from enumerate(pool.map(self.model.mean, fields))
        finally:
            pool.shutdown(cancel_futures=True)

    def _keep(self, key: str, row: NDArray[np.float32]) -> None:
        file = self._folder / key[:2] / key
        with suppress(OSError):  # it is made again next time
            file.parent.mkdir(parents=True, exist_ok=True)
            staged = file.with_suffix(f".{secrets.token_hex(4)}")
            staged.write_bytes(row.tobytes())
            staged.replace(file)


def embed_on(cluster: Cluster, name: str, model: Model, fields: Sequence[Sequence[str]]) -> Rows:
    """Has a cluster's workers make the vectors, with the very model that this process has."""
    if os.path.isdir(folder := os.path.expanduser(name)):
        name = os.path.abspath(folder)
    size = cluster.batch_size(len(fields), _MOST_FIELDS)
    calls = [(name, model.fingerprint, fields[start : start + size]) for start in range(0, len(fields), size)]
    with closing(cluster.map(_embed_batch, calls)) as results:
        for number, rows in results:
            yield from enumerate(rows, number * size)


def _embed_batch(name: str, fingerprint: str, fields: Sequence[Sequence[str]]) -> list[NDArray[np.float32]]:
    with _LOADING:
        model = load_model(name, download=True)
    if model.fingerprint != fingerprint:
        raise NoModelError(f"Its copy of the embedding model {name} is not the caller's. Give both the same files.")
    return list(map(model.mean, fields))
