"""Has a cluster's workers make topic vectors, with the very model that this process has."""

from __future__ import annotations

import os
import threading
from collections.abc import Generator, Sequence
from contextlib import closing

import numpy as np
from numpy.typing import NDArray

from kglake.cluster.connection import Cluster
from kglake.features.topics.embedding_model import Model, NoModelError, load_model

Rows = Generator[tuple[int, NDArray[np.float32]], None, None]  # each with its position
_MOST_FIELDS = 128
_LOADING = threading.Lock()


def embed_on(cluster: Cluster, name: str, model: Model, fields: Sequence[Sequence[str]]) -> Rows:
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
