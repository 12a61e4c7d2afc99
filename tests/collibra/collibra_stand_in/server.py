"""A stand-in for Collibra on loopback. Routes, parameters, bodies and commands are held to the maker's own files."""

import base64
import email
import json
import re
import threading
import uuid
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from jsonschema import Draft7Validator

from tests.collibra.collibra_stand_in.routes import Routes, StatusError

USER, PASSWORD, CLIENT_SECRET = "steward", "pa55-w0rd-of-the-steward", "s3cret-of-the-client"


class Specification:
    def __init__(self, folder):
        self._commands = json.loads((folder / "schema.json").read_bytes())["definitions"]
        self._files = [json.loads((folder / name).read_bytes()) for name in ("dgc-rest.json", "dgc-importer-rest.json")]
        routes = [(path, file) for file in self._files for path in file["paths"]]
        self._routes = [
            (re.compile(re.sub(r"\{\w+\}", "([^/]+)", path)), path, file)
            for path, file in sorted(routes, key=lambda each: each[0].count("{"))
        ]
        self._valid = set()

    def check(self, schema, value, **definitions):
        if (key := json.dumps([schema, value])) not in self._valid:
            for error in Draft7Validator(schema | definitions).iter_errors(value):
                raise StatusError(400, error.message)
            self._valid.add(key)

    def check_command(self, command):
        name = f"{command.get('resourceType', '').replace(' ', '')}ImportCommand"
        self.check({"$ref": f"#/definitions/{name}"}, command, definitions=self._commands)

    def route(self, method, path):
        """Its name, its description, the values in the path, and the file's components."""
        for pattern, template, file in self._routes:
            if (found := pattern.fullmatch(path)) and method in file["paths"][template]:
                name = method + re.sub(r"[/-]", "_", re.sub(r"\{\w+\}", "id", template))
                return name, file["paths"][template][method], list(map(unquote, found.groups())), file["components"]
        raise StatusError(405, f"The specification has no {method} {path}.")


specification = cache(Specification)


def _check_text(name, text, schema):
    schema = schema.get("items", schema)
    pattern = {"integer": r"-?\d+", "boolean": "true|false"}.get(schema.get("type"), schema.get("pattern", "(?s).*"))
    pattern = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}" if schema.get("format") == "uuid" else pattern
    if not re.fullmatch(pattern, text) or text not in schema.get("enum", [text]):
        raise StatusError(400, f"{name} is not valid.")


class StandIn(Routes):
    """`fault(method, path)` can give a status, `drop` or `lose`: the last carries the request out and never answers.

    `invalid` collects the requests that broke the specification, and `log` all of them.
    """

    def __init__(self, folder):
        self.specification = specification(folder)
        super().__init__(self.specification.check_command)
        self.log, self.invalid, self.tokens, self.fault = [], [], set(), lambda method, path: None
        self.has_cursors, self.largest_page, self.retry_after = True, 1000, "0"
        self._lock, self._server = threading.Lock(), ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in, self.url = self, f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _page(self, path, query, rows):
        limit, has_cursor = int(query.get("limit", 0)), self.has_cursors and "cursor" in query
        if limit > 1000 or (has_cursor and "offset" in query):
            raise StatusError(400, "The paging is not valid.")
        start = int(query["cursor"] or 0, 16) if has_cursor and query["cursor"] else int(query.get("offset", 0))
        end = start + min(limit or 3, self.largest_page)
        if has_cursor:
            return {"total": -1, "results": rows[start:end]} | ({"nextCursor": hex(end)} if end < len(rows) else {})
        return {"total": len(rows), "offset": start, "limit": limit, "results": rows[start:end]}

    def _arguments(self, operation, components, headers, body):
        for media_type, content in operation.get("requestBody", {}).get("content", {}).items():
            if not headers.get("Content-Type", "").startswith(media_type):
                raise StatusError(415, f"The body must be {media_type}.")
            if media_type == "application/json":
                self.specification.check(content["schema"], json.loads(body), components=components)
                return [json.loads(body)]
            message = email.message_from_bytes(f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode() + body)
            form = {
                it.get_param("name", header="content-disposition"): it.get_payload(decode=True).decode()
                for it in message.get_payload()
            }
            for name, text in form.items():
                _check_text(name, text, content["schema"]["properties"].get(name, {"enum": []}))
            return [form]
        return []

    def answer(self, method, target, headers, body):
        path, query = urlsplit(target).path, dict(parse_qsl(urlsplit(target).query, keep_blank_values=True))
        if path == "/rest/oauth/v2/token":
            if dict(parse_qsl(body.decode())) != {
                "grant_type": "client_credentials",
                "client_id": USER,
                "client_secret": CLIENT_SECRET,
            }:
                raise StatusError(401, f"No such client: {body.decode()}")
            self.tokens.add(token := uuid.uuid4().hex)
            return 200, {"access_token": token, "token_type": "Bearer"}
        basic = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        if headers.get("Authorization") not in (f"Basic {basic}", *(f"Bearer {each}" for each in self.tokens)):
            raise StatusError(401, f"Not signed in: {headers.get('Authorization')}")
        if not path.startswith("/rest/2.0/"):
            raise StatusError(404)
        name, operation, values, components = self.specification.route(
            method.lower(), path := path.removeprefix("/rest/2.0")
        )
        known = {each["name"]: each["schema"] for each in operation.get("parameters", ())}
        in_path = [each["name"] for each in operation.get("parameters", ()) if each["in"] == "path"]
        # The maker's newer files add cursors to these three.
        known |= {"cursor": {}} if path in ("/assets", "/attributes", "/relations") else {}
        for key, text in (*query.items(), *zip(in_path, values, strict=True)):
            _check_text(key, text, known.get(key, {"enum": []}))
        if not hasattr(self, name):
            raise StatusError(405, f"The stand-in has no {name}.")
        result = getattr(self, name)(query, *values, *self._arguments(operation, components, headers, body))
        if result is None and method == "GET":
            raise StatusError(404)
        status = int(min(operation["responses"]))
        return status, self._page(path, query, result) if isinstance(result, list) else result


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def _handle(self):
        stand_in, body = self.server.stand_in, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with stand_in._lock:
            stand_in.log.append((self.command, path := urlsplit(self.path).path.removeprefix("/rest/2.0")))
            fault = stand_in.fault(self.command, path)
            try:
                if fault not in (None, "lose"):
                    raise StatusError(fault, "Injected.")
                status, result = stand_in.answer(self.command, self.path, self.headers, body)
            except StatusError as error:
                status, result = error.status, {"statusCode": error.status, "userMessage": error.message}
                stand_in.invalid += [(self.command, self.path, error.message)] * (
                    not fault and status in (400, 405, 415)
                )
        if fault in ("drop", "lose"):
            self.close_connection = True
            return
        content = b"" if result is None else b"<html>Sign in</html>" if fault == 200 else json.dumps(result).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        if status == 429:
            self.send_header("Retry-After", stand_in.retry_after)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_DELETE = do_PUT = do_PATCH = _handle

    def log_message(self, *_):
        pass
