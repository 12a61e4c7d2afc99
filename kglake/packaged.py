"""Finds `ontology/`, `shapes/` and `queries/`: inside the package in a wheel, beside it in a checkout."""

from __future__ import annotations

from pathlib import Path


def packaged_files(folder: str, pattern: str) -> list[Path]:
    package = Path(__file__).parent
    root = package if (package / folder).is_dir() else package.parent
    return sorted((root / folder).glob(pattern))
