"""Reads a database's URL, in SQLAlchemy's form, and keeps its secrets apart from what the catalog stores."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, quote, quote_plus, unquote, urlencode

from kglake.errors import InvalidInputError
from kglake.sources.addresses import address_of

IN_A_FILE = ("sqlite", "duckdb")
_SCHEMES = {"postgres": "postgresql", "sqlserver": "mssql"}
_WITH_ONE_DRIVER = ("postgresql", "mysql", "mariadb")  # that of its extra, whichever the URL names
_SECRET_OPTION = re.compile(
    r"(?i)(?!.*(?:file|path)$).*(?:pass|pwd|secret|token|private_?key|api_?key|access_?key|credential|header|jwt)"
)
_CONNECTION_STRINGS = ("odbc_connect", "conninfo", "dsn")
_SERVER = re.compile(r"(?s)(\[[0-9A-Fa-f:.]+\]|[^:/?@\[\]]*)(?::([0-9]{1,5}))?(?:/([^@]*))?")


@dataclass(frozen=True)
class DatabaseUrl:
    """`database` is the absolute path of one that is in a file. All parts are decoded."""

    scheme: str
    database: str = ""
    host: str = ""
    port: int | None = None
    user: str = ""
    options: tuple[tuple[str, str], ...] = ()
    password: str = field(default="", repr=False)
    secret_options: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    @property
    def system(self) -> str:
        """As an address spells it, such as `postgres`."""
        return address_of(f"{self.scheme}:").scheme

    @property
    def place(self) -> str:
        """Where the database is, without who connects and how."""
        port = f":{self.port}" if self.port else ""
        path = f"/{quote(self.database, errors='surrogateescape')}" if self.database else ""
        return f"{self.scheme.partition('+')[0]}://{quote(self.host, safe='[]:')}{port}{path}"

    @property
    def location(self) -> str:
        """All that it takes to connect again, but for the secrets."""
        user = f"{quote(self.user, safe='')}@" if self.user else ""
        options = f"?{urlencode(self.options)}" if self.options else ""
        return f"{self.scheme}://{user}{self.place.partition('://')[2]}{options}"

    def is_same_database(self, other: DatabaseUrl) -> bool:
        def key(url: DatabaseUrl) -> object:
            if url.system in IN_A_FILE:
                return url.place
            placing = {it for it in url.options if it[0] in ("host", "port", "unix_socket", "service", "catalog")}
            return address_of(url.place.removesuffix(f"/{quote(url.database)}"), is_system=True), url.database, placing

        return key(self) == key(other)

    def censored(self, text: str, *more: str) -> str:
        """Without this URL's secrets and the `more`, in any of their spellings."""
        secrets = filter(None, (self.password, *(value for _, value in self.secret_options), *more))
        spellings = {each for it in secrets for each in (it, quote(it, safe=""), quote_plus(it), repr(it)[1:-1])}
        for each in sorted(spellings, key=len, reverse=True):
            text = text.replace(each, "***")
        return text


def parse(url: str) -> DatabaseUrl:
    """No error repeats the URL. A password need not be escaped, except for a `%`."""
    scheme, _, rest = url.partition("://")
    product, plus, driver = scheme.lower().partition("+")
    scheme = _SCHEMES.get(product, product)
    scheme += "" if scheme in _WITH_ONE_DRIVER else plus + driver
    if product in IN_A_FILE:
        return DatabaseUrl(product, _file(product, rest))
    head, query = _split_options(rest)
    credentials, _, place = head.rpartition("@")
    if not (server := _SERVER.fullmatch(place)) or int(server[2] or 0) > 65535:
        raise InvalidInputError(f"Write the database's URL as {product}://USER@HOST:PORT/DATABASE.")
    user, _, password = credentials.partition(":")
    options = parse_qsl(query, keep_blank_values=True)
    if any(key.lower() in _CONNECTION_STRINGS for key, _ in options):
        raise InvalidInputError(
            f"A connection string inside a URL can hide a password. Write it as {product}://USER@HOST/DATABASE?KEY=VALUE."
        )
    # ODBC reads a semicolon as the start of another option.
    is_secret = [bool(_SECRET_OPTION.match(key) or re.search(r"(?i);\s*(pwd|pass)", value)) for key, value in options]
    return DatabaseUrl(
        scheme,
        unquote(server[3] or "").strip("/"),
        host if (host := unquote(server[1])).startswith("/") else host.lower(),
        int(server[2]) if server[2] else None,
        unquote(user),
        tuple(sorted(each for each, secret in zip(options, is_secret, strict=True) if not secret)),
        unquote(password),
        tuple(each for each, secret in zip(options, is_secret, strict=True) if secret),
    )


def _split_options(rest: str) -> tuple[str, str]:
    """They start at the first question mark that follows a server, since a password may hold one too."""
    for mark in re.finditer(r"\?", rest):
        head, query = rest[: mark.start()], rest[mark.end() :]
        if _SERVER.fullmatch(head.rpartition("@")[2]) and re.match(r"[\w .+-]+=|$", query):
            return head, query
    return rest, ""


def _file(product: str, rest: str) -> str:
    path = unquote(rest.partition("?")[0], errors="surrogateescape")
    if not path.startswith("/") or path in ("/", "/:memory:") or path.startswith("/md:") or "\0" in path:
        raise InvalidInputError(
            f"Write {product}:///shop.db for a file in this folder, or {product}:////data/shop.db for an absolute path."
        )
    return Path(os.path.abspath(os.path.expanduser(path[1:]))).as_posix()
