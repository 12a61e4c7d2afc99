"""Finds `ontology/`, `shapes/`, `queries/` and the example: inside the package in a wheel, beside it in a checkout."""

from __future__ import annotations

from pathlib import Path


def packaged(folder: str) -> Path:
    package = Path(__file__).parent
    return (package if (package / folder).is_dir() else package.parent) / folder


def packaged_files(folder: str, pattern: str) -> list[Path]:
    return sorted(packaged(folder).glob(pattern))
