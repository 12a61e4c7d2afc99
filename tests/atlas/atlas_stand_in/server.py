"""A strict stand-in for Apache Atlas on loopback, which can inject faults. It is not Atlas."""

import base64
import pickle
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

from pydantic_core import to_json

from tests.atlas.atlas_stand_in.registry import Registry, Rejection
from tests.atlas.atlas_stand_in.routes import ROUTES, Call
from tests.atlas.atlas_stand_in.store import Store

USER, PASSWORD, TOKEN = "steward", "pass-w0rd", "a.signed.token"
ACCEPTED = {"Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode(), f"Bearer {TOKEN}"}
LONGEST_HEAD = 8192  # Jetty's default


def _encoded(body):
    return b"" if body is None else to_json(body)


class StandIn:
    """`fault(method, path)` may return an HTTP status, "busy", "drop", or "lose": act, and then drop the reply."""

    def __init__(self, models):
        self._types, self._lock = pickle.dumps(Registry(models)), threading.Lock()
        self.reset()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"atlas": self}))
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.2,), daemon=True).start()

    def reset(self):
        self.store, self.requests, self.bugs = Store(pickle.loads(self._types)), [], []
        self.fault, self.page_cap = lambda method, path: None, 10_000

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, method, target, headers, content):
        """A status and a body, or None to drop the connection."""
        url = urlsplit(target)
        path = url.path.rstrip("/")
        with self._lock:
            self.requests.append((method, path.removeprefix("/api/atlas/v2")))
            fault = self.fault(*self.requests[-1])
            if fault == "drop":
                return None
            if isinstance(fault, int):
                return fault, _encoded({"errorCode": f"ATLAS-{fault}-00-001", "errorMessage": "Injected"})
            if headers.get("Authorization") not in ACCEPTED:
                return 401, b""
            if len(target) + len(str(headers)) > LONGEST_HEAD:
                return 414, b""
            browser = headers.get("User-Agent", "").startswith(("Mozilla", "Opera", "Chrome"))
            if browser and method != "GET" and "X-XSRF-HEADER" not in headers:
                return 400, b""
            call = Call(
                self.store, self.page_cap, method, parse_qs(url.query), headers.get("Content-Type", ""), content
            )
            reply = self._route(call, path, fault)
            return None if fault == "lose" else (reply[0], _encoded(reply[1]))

    def _route(self, call, path, fault):
        try:
            if fault == "busy":
                raise Rejection("500-00-005", "Failed to get the lock; another type update might be in progress")
            for methods, pattern, function in ROUTES:
                if call.method in methods and (found := pattern.fullmatch(path)):
                    body = function(call, *map(unquote, found.groups()))
                    return (204 if body is None else 200), body
            return 404, None
        except Rejection as rejection:
            return rejection.status, rejection.body
        except Exception:
            self.bugs.append(traceback.format_exc())
            return 400, {"errorMessage": self.bugs[-1]}


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_GET(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if (reply := self.atlas.answer(self.command, self.path, self.headers, content)) is None:
            self.close_connection = True
            return
        body = reply[1]
        self.send_response(reply[0])
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if reply[0] == 429:
            self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_DELETE = do_GET

    def log_message(self, *_):
        pass
