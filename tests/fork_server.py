"""Imports modules once, then forks a process for each `python -m` that `tests.forking` asks for."""

import atexit
import gc
import json
import os
import runpy
import select
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module


def serve(listener):
    """Returns only in a forked process, with its request and streams. The server ends when its input is closed."""
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        reap()
        with listener.accept()[0] as caller:
            if os.fork():
                continue
            listener.close()
            streams = socket.recv_fds(caller, 1, 3)[1]
            with caller.makefile("rb") as lines:
                line = lines.readline()
            if not line.endswith(b"\n"):  # the caller was killed
                os._exit(0)
            request = json.loads(line)
            if not (pid := os.fork()):
                return request, streams
            report(caller, pid, streams)
    reap()
    os._exit(0)


def reap():
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def report(caller, pid, streams):
    """Only a parent can learn an exit status, so this one stays to pass it on."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for descriptor in streams:
        os.close(descriptor)
    with suppress(OSError):
        caller.sendall(pid.to_bytes(4))
        caller.sendall(os.waitpid(pid, 0)[1].to_bytes(4))
    os._exit(0)


def become(request, streams):
    if request["session"]:
        os.setsid()
    for number, (name, descriptor) in enumerate(zip(("stdin", "stdout", "stderr"), streams, strict=True)):
        os.dup2(descriptor, number)
        os.close(descriptor)
        old, mode, buffering = getattr(sys, name), "w" if number else "r", 1 if name == "stderr" else -1
        new = open(number, mode, buffering, old.encoding, old.errors, newline="\n", closefd=False)  # noqa: SIM115
        new.buffer.raw.name = f"<{name}>"
        setattr(sys, name, new)
        setattr(sys, f"__{name}__", new)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    sys.argv = request["arguments"]


def main():
    statuses = []

    @atexit.register  # first, so that it runs after the program's threads and exit handlers
    def skip_teardown():
        """Freeing the inherited modules would copy every page of them, at more cost than most commands."""
        if statuses and isinstance(statuses[0], int):
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(statuses[0])

    for module in sys.argv[2:]:
        import_module(module)
    import_module("tests.forking").fork_workers()
    gc.freeze()  # or each process copies these pages to collect them
    become(*serve(socket.socket(fileno=int(sys.argv[1]))))
    if not hasattr(sys.modules.get(sys.argv[0]), "__path__"):
        sys.modules.pop(sys.argv[0], None)  # runpy warns of a module that was imported before it is run
    try:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    except SystemExit as stop:
        statuses.append(stop.code)
        raise
    statuses.append(0)


if __name__ == "__main__":
    main()
