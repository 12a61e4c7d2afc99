"""What the benchmarks share: the data, the clock and the verdict."""

import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
KGLAKE = [sys.executable, "-m", "kglake"]


def shared_data() -> Path:
    folder = (ROOT / os.environ.get("KGLAKE_TEST_DATA", "../shared/data")).resolve()
    if not folder.is_dir():
        print("Skipped: the real test data is absent; point KGLAKE_TEST_DATA at it.")
        sys.exit(0)
    return folder


def timed(action, *arguments) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def call(*command) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"
