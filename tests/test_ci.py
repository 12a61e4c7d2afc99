"""The suite's own guards."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(("ci", "status", "word"), [("1", 1, "1 error"), ("", 0, "1 skipped")])
def test_absent_test_data_fails_in_ci_and_skips_elsewhere(tmp_path, ci, status, word):
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/ingest/test_real_lake.py"],
        cwd=Path(__file__).parent.parent,
        env=os.environ | {"CI": ci, "KGLAKE_TEST_DATA": str(tmp_path / "absent")},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, word in done.stdout, "KGLAKE_TEST_DATA" in done.stdout) == (status, True, True)
