"""`lake.datapoints`."""

from __future__ import annotations

from dataclasses import dataclass

from kglake.operation import Runner


@dataclass(frozen=True)
class DataPoints:
    _run: Runner
