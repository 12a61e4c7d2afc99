"""Finds and starts the outside programs that tests run against, each on loopback."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.harness import wait_for

INSTALLED = Path(__file__).parent.parent / ".programs/bin"  # where .ci/run puts what Debian lacks


def program(title, *names):
    """The path of the first name found. Without one the test skips, or in CI fails."""
    for name in names:
        if path := shutil.which(name, path=f"{INSTALLED}{os.pathsep}{os.environ.get('PATH', '')}"):
            return path
    return pytest.skip(f"{title} is not installed; .ci/run installs it")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(command, folder, is_ready, env=None, user=None):
    """Runs a server in `folder`, where its output goes to `output.log`."""
    log = folder / "output.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | (env or {}), stdout=output, stderr=output, user=user
        )
    try:
        wait_for(lambda: process.poll() is not None or is_ready())
        assert process.poll() is None, log.read_text()
        yield process
    finally:
        process.kill()
        process.wait()


def dbt_python():
    """That of dbt's own environment: dbt needs older versions of libraries than kglake's other tools do."""
    python = Path(sys.prefix, "dbt/bin/python")
    return python if python.exists() else pytest.skip("dbt is not installed; `make test` installs it")
