"""Where scans keep what they have read. Both caches hold sampled values, under a seal."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

PROFILES, JOURNALS = "profiles", "journals"


def user_cache() -> Path:
    """For a caller whose catalog is on a server."""
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "kglake"


def empty_scan_caches(cache: Path) -> None:
    for name in (PROFILES, JOURNALS):
        shutil.rmtree(cache / name, ignore_errors=True)
