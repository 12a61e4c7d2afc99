"""`lake.schemas`."""

from __future__ import annotations

from dataclasses import dataclass

from kglake.operation import Runner


@dataclass(frozen=True)
class Schemas:
    _run: Runner
