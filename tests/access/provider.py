"""oidc-provider-mock on loopback, made to check PKCE, which it leaves out. It can be told to give a bad token."""

import base64
import hashlib
import threading
import time
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

import flask
import httpx
import oidc_provider_mock
from authlib.oauth2 import OAuth2Request
from joserfc import jwt
from joserfc.jwk import RSAKey
from oidc_provider_mock._app import OpenIDCode
from werkzeug.serving import make_server

# The mock's last release for Python 3.11 uses what Authlib 1.10 has renamed.
OAuth2Request.data = property(lambda self: self.payload.data)
OAuth2Request.redirect_uri = property(lambda self: self.payload.redirect_uri)
OpenIDCode.resolve_client_private_key = lambda self, _: RSAKey.import_key(self.get_jwt_config(None)["key"])
OpenIDCode.get_client_claims = lambda self, client: {"iss": self.get_jwt_config(None)["iss"], "aud": [client.id]}


class Provider:
    """`forge` gets an ID token's header, claims and key, and gives the token that is sent in its place."""

    def __init__(self):
        self.app = oidc_provider_mock.app(require_client_registration=True, require_nonce=True)
        self.app.before_request(self._check_verifier)
        self.app.after_request(self._amend)
        self.forge, self._challenges = None, {}

    @contextmanager
    def serving(self):
        server = make_server("127.0.0.1", 0, self.app, threaded=True)
        self.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        with httpx.Client(base_url=self.url, trust_env=False, verify=False, timeout=120) as self.http:
            yield self
        server.shutdown()
        server.server_close()

    def register(self, root):
        """Gives the flags of a server that is reached at `root`."""
        client = self.http.post("/oauth2/clients", json={"redirect_uris": [f"{root}/sign-in/callback"]}).json()
        settings = {"issuer": self.url, "client_id": client["client_id"], "client_secret": client["client_secret"]}
        return [f"--set=oidc_{name}={value}" for name, value in settings.items()]

    def knows(self, subject, **claims):
        self.http.put(f"/users/{subject}", json=claims).raise_for_status()

    def authorize(self, address, subject):
        """Signs in on the provider's form, and gives the address to which it sends the browser back."""
        return self.http.post(address, data={"sub": subject}).headers["Location"]

    def _check_verifier(self):
        """RFC 7636, 4.6."""
        if flask.request.path != "/oauth2/token":
            return None
        digest = hashlib.sha256(flask.request.form.get("code_verifier", "").encode()).digest()
        challenge = "S256", base64.urlsafe_b64encode(digest).rstrip(b"=").decode()
        return (
            None if self._challenges.get(flask.request.form["code"]) == challenge else ({"error": "invalid_grant"}, 400)
        )

    def _amend(self, response):
        asked = flask.request.args
        for code in parse_qs(urlsplit(response.location or "").query).get("code", ()):
            self._challenges[code] = asked.get("code_challenge_method"), asked.get("code_challenge")
        if self.forge and flask.request.path == "/oauth2/token" and response.status_code == 200:
            key = RSAKey.import_key(flask.g.oidc_provider_mock_storage.jwk.as_dict(is_private=True))
            token = jwt.decode(response.json["id_token"], key)
            response.data = flask.json.dumps(response.json | {"id_token": self.forge(token.header, token.claims, key)})
        return response


def saying(**changes):
    """Claims that are None are left out."""
    return lambda header, claims, key: jwt.encode(
        header, {name: value for name, value in (claims | changes).items() if value is not None}, key
    )


def unsigned(header, claims, key):
    payload = saying()(header, claims, key).split(".")[1]
    return base64.urlsafe_b64encode(b'{"alg":"none"}').rstrip(b"=").decode() + f".{payload}."


def signed_by_another(header, claims, key):
    return jwt.encode(header, claims, RSAKey.generate_key(2048, {"kid": key.kid}))


def expired(header, claims, key):
    return saying(iat=int(time.time()) - 7200, exp=int(time.time()) - 3600)(header, claims, key)
