"""`lake.imports` and `lake.exports`."""

from __future__ import annotations

from dataclasses import dataclass

from kglake.operation import Runner
from kglake.settings import Settings


@dataclass(frozen=True)
class Imports:
    _run: Runner
    _settings: Settings


@dataclass(frozen=True)
class Exports:
    _run: Runner
    _settings: Settings
