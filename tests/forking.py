"""Starts commands, servers and query workers as forks of a process that has done their imports.

Each is a real process with its own streams, environment, signals, limits and exit. But the forks of one server share a
hash seed and its imports, skip the interpreter's teardown, and are not the caller's children. A test to which that
matters is marked `cold`, and KGLAKE_TEST_COLD=1 does that for all.
"""

import atexit
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from multiprocessing.connection import wait
from pathlib import Path
from types import SimpleNamespace

from kglake.kernel.features import offered
from kglake.store.sparql import process

ROOT = Path(__file__).parent.parent
COMMAND, WORKER = "kglake", "kglake.store.sparql.worker"
# Of kglake, only what `Lake` loads, so that lazy imports still run. Workers get few libraries, since their
# memory is watched. pyarrow imports pandas if it is there.
_CALLS = " ".join(sorted({module for modules in offered("calls").values() for module in modules}))
PRELOADED = {
    COMMAND: f"kglake.cli kglake.lake {_CALLS} flask fsspec httpx openpyxl pandas prometheus_client psutil pyarrow.csv "
    "pyarrow.parquet pyshacl sqlglot waitress yaml",
    WORKER: f"{WORKER} {_CALLS} pyshacl",
}
_TEMPORARY = tempfile.gettempdir()  # before any test moves it
_WORKERS_AT = "TEST_WORKER_FORKS"
_addresses = {WORKER: os.environ[_WORKERS_AT]} if _WORKERS_AT in os.environ else {}
_starting = threading.RLock()


def _read_at_start(environment):
    return {
        name: value
        for name, value in environment.items()
        if name.startswith(("PYTHON", "LC_", "LANG", "TZ")) and name != "PYTHONPATH"
    }


_ENVIRONMENT = dict(os.environ)


def _address(module):
    """Where the module's fork server listens. It is started on first use."""
    with _starting:
        if module not in _addresses:
            environment = _ENVIRONMENT | {"PYTHONPATH": str(ROOT)}
            if module == COMMAND:
                environment[_WORKERS_AT] = _address(WORKER)
            folder = tempfile.mkdtemp(dir=_TEMPORARY)
            with socket.create_server(address := f"{folder}/socket", family=socket.AF_UNIX) as listener:
                arguments = ["-P", "-m", "tests.fork_server", str(listener.fileno()), *PRELOADED[module].split()]
                server = subprocess.Popen(
                    [sys.executable, *arguments], stdin=subprocess.PIPE, env=environment, pass_fds=[listener.fileno()]
                )
            atexit.register(shutil.rmtree, folder)
            atexit.register(server.communicate)
            _addresses[module] = address
        return _addresses[module]


class _Forked(subprocess.Popen):
    def __init__(self, command, **options):
        self._session, self._waiting = options.get("start_new_session", False), threading.Lock()
        super().__init__(command, **options)

    def _execute_child(self, command, _executable, _preexec, _close, _keep, cwd, env, _info, _flags, _shell, *rest):
        arguments, pipes = command[command.index("-m") + 1 :], rest[:6]
        streams = [own if given == -1 else given for own, given in enumerate((pipes[0], pipes[3], pipes[5]))]
        request = {
            "arguments": arguments,
            "cwd": os.path.abspath(cwd or "."),
            "env": dict(env or os.environ),
            "session": self._session,
        }
        self._parent = socket.socket(socket.AF_UNIX)
        self._parent.connect(_address(WORKER if arguments[0] == WORKER else COMMAND))
        socket.send_fds(self._parent, [b"\0"], streams)
        self._parent.sendall(json.dumps(request).encode() + b"\n")
        self._close_pipe_fds(*pipes)
        self.pid = self._receive()

    def _receive(self):
        number = self._parent.recv(4, socket.MSG_WAITALL)
        assert len(number) == 4, "the fork server has ended"
        return int.from_bytes(number)

    def poll(self):
        with self._waiting:
            if self.returncode is None and wait([self._parent], 0):
                self.returncode = os.waitstatus_to_exitcode(self._receive())
                self._parent.close()
        return self.returncode

    def wait(self, timeout=None):
        if self.poll() is None and not wait([self._parent], timeout):
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()


def start(command, **options):
    """`subprocess.Popen` for `python -m` and a module. What a fork cannot honour is started cold."""
    if (
        sys.platform != "linux"  # macOS's system libraries do not survive a fork
        or os.environ.get("KGLAKE_TEST_COLD")
        or options.keys() - {"stdin", "stdout", "stderr", "text", "bufsize", "cwd", "env", "start_new_session"}
        or _read_at_start(options.get("env") or os.environ) != _read_at_start(_ENVIRONMENT)
    ):
        return subprocess.Popen(command, **options)
    return _Forked(list(map(str, command)), **options)


def fork_workers():
    """Have this process start its query workers by `start`."""
    process.subprocess = SimpleNamespace(**vars(subprocess) | {"Popen": start})
