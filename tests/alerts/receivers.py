"""A real webhook receiver and a real mail server, on loopback."""

import email
import email.policy
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller
from standardwebhooks import Webhook

SECRET = "whsec_c2l4dGVlbiBieXRlcyBvciBtb3Jl"


class Hooks(ThreadingHTTPServer):
    """It answers a path with its status in `statuses`, or 200. A request to a path in `gates` waits for that event."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.statuses, self.gates, self.tried, self.taken = (
            f"http://127.0.0.1:{self.server_port}",
            {},
            {},
            [],
            [],
        )
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def variables(self, *names):
        return {f"{name.upper()}_URL": f"{self.url}/{name}?key=s3cret" for name in names} | {"HOOK_SECRET": SECRET}

    def bodies(self, name):
        return [json.loads(body) for path, _, body in self.taken if path == name]

    def letters(self, name):
        """Verified as a receiver would, by the library of Standard Webhooks."""
        return [Webhook(SECRET).verify(body, headers) for path, headers, body in self.taken if path == name]

    def titles(self, name):
        return [each["title"] for each in self.letters(name)]

    def ids(self, name):
        return [headers["webhook-id"] for path, headers, _ in self.tried if path == name]

    def handle_error(self, *_):
        """A sender that was killed has hung up."""

    def __exit__(self, *_):
        for gate in self.gates.values():
            gate.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        name, hooks = self.path[1:].partition("?")[0], self.server
        status, gate = hooks.statuses.get(name, 200), hooks.gates.get(name)
        hooks.tried.append(request := (name, dict(self.headers), self.rfile.read(int(self.headers["Content-Length"]))))
        if gate:
            gate.wait()
        if status == 200:
            hooks.taken.append(request)
        self.send_response(status)
        self.send_header("Location", f"{hooks.url}/elsewhere")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


def hook(lake, name, recipient=None, **options):
    variables = {"url_env": f"{name.upper()}_URL", "secret_env": "HOOK_SECRET"}
    return lake.destinations.set(name, "webhook", recipient=recipient, **variables, **options)


class MailServer:
    """It keeps its port while it is down, and then refuses connections. It has no mailbox for `nobody`."""

    def __init__(self, **options):
        self.mails, self._options, self._controller = [], options, None
        self._port = socket.socket()
        self._port.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._port.bind(("127.0.0.1", 0))
        self.port = self._port.getsockname()[1]
        self.settings = {
            "smtp_url": f"smtp://127.0.0.1:{self.port}",
            "mail_from": "catalog@example.org",
            "mail_domains": "example.org",
        }
        self.variables = {f"KGLAKE_{name.upper()}": value for name, value in self.settings.items()}

    def start(self):
        options = {"hostname": "127.0.0.1", "server_hostname": "localhost", "ready_timeout": 60, **self._options}
        self._controller = Controller(self, port=self.port, **options)
        self._controller.start()
        return self

    def stop(self):
        if self._controller:
            self._controller.stop()
            self._controller = None

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@"):
            return "550 Unknown"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.mails.append((envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default)))
        return "250 OK"

    def to(self, address):
        return [mail for recipients, mail in self.mails if address in recipients]

    def subjects(self, address):
        return [mail["Subject"] for mail in self.to(address)]

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
        self._port.close()
