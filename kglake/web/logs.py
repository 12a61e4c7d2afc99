"""The server's log on stderr: a line for each event, as text or as JSON."""

from __future__ import annotations

import json
import logging
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any, Literal

from jinja2 import UndefinedError

from kglake.errors import KglakeError
from kglake.traces import LONGEST, escaped, trace_of
from kglake.web.bodies import CutOffError

LogFormat = Literal["text", "json"]
Value = str | int | float | None

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
_LOG = logging.getLogger("kglake.server")
_BARE = re.compile(r"[\w./:<>@+-]+", re.ASCII)


def log(event: str, level: int = logging.INFO, /, *, trace: BaseException | None = None, **fields: Value) -> None:
    _LOG.log(level, event, exc_info=trace, extra={"fields": fields})


def _as_text(value: Value) -> str:
    return str(value) if _BARE.fullmatch(str(value)) else escaped(json.dumps(value, ensure_ascii=False))


class _Formatter(logging.Formatter):
    def __init__(self, log_format: LogFormat) -> None:
        super().__init__()
        self._format = log_format

    def format(self, record: logging.LogRecord) -> str:
        trace: list[str] = getattr(record, "worker_trace", [])
        fields = getattr(record, "fields", {})
        if trace:
            event = "error"
        elif record.name != _LOG.name:
            event, fields = "library", {"logger": record.name, "message": record.getMessage()}
        else:
            event = record.msg
        fields = {
            name: value[:LONGEST] if isinstance(value, str) else value
            for name, value in {"request": request_id.get(), **fields}.items()
            if value is not None
        }
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        level = record.levelname.lower()
        if record.exc_info and record.exc_info[1]:
            trace = trace_of(record.exc_info[1], UndefinedError)
        if self._format == "json":
            fields |= {"trace": "\n".join(trace)} if trace else {}
            return json.dumps({"time": time, "level": level, "event": event, **fields})
        pairs = (f"{name}={_as_text(value)}" for name, value in fields.items())
        return "\n    ".join([" ".join([time, level, event, *pairs]), *trace])


def _log_uncaught(fault: Any) -> None:
    log("error", logging.ERROR, trace=fault.exc_value)


def _install(log_format: LogFormat) -> None:
    """Libraries' warnings go the same way. Their lesser notes can hold URLs, and are left out."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(log_format))
    handler.addFilter(lambda entry: not (entry.exc_info and entry.exc_info[0] is CutOffError))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    threading.excepthook = sys.unraisablehook = _log_uncaught
    logging.raiseExceptions = False  # a log on a full disk
    _LOG.setLevel(logging.INFO)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    # It quotes the SQL that it cannot parse, which the import's report names anyway.
    logging.getLogger("sqlglot").propagate = False
    # These quote a literal or an IRI that they cannot read.
    logging.getLogger("rdflib").setLevel(logging.ERROR)


@contextmanager
def logging_as(log_format: LogFormat) -> Iterator[None]:
    """For a server's whole life. In a JSON log, a failure that ends it is an event too."""
    _install(log_format)
    try:
        yield
    except Exception as error:
        if log_format != "json":
            raise
        if isinstance(error, KglakeError | OSError):
            log("failed", logging.ERROR, error=getattr(error, "code", KglakeError.code), detail=str(error))
        else:
            log("failed", logging.ERROR, error=KglakeError.code, trace=error)
        sys.exit(1)
