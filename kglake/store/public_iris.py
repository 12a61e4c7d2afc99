"""The IRIs by which others know a catalog's resources, under the setting `public_url`.

The store keeps `urn:kglake:KIND:NAME`, so a catalog can change its address. Others see `PUBLIC_URL/id/KIND/NAME`.
Public IRIs are made as RDF leaves and undone as it comes in, so a new address needs no rewriting of the log.
"""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property

from kglake.errors import InvalidInputError
from kglake.settings import Settings
from kglake.store.terms import Quad, Term, encode

# These name terms of a vocabulary, which must be the same in all catalogs if one query is to span them.
_SHARED = ("vocab", "ontology", "property", "relation")
_STORED = re.compile(r"<urn:kglake:([a-z-]+):")
_KIND = re.compile(r"([a-z-]+)/")
_URL = re.compile(r"""https?://[^/?#@\x00-\x20<>"{}|^`\\%]+(/[^?#\x00-\x20<>"{}|^`\\]*)?""")


@dataclass(frozen=True)
class PublicIris:
    """`route` is where the server answers for a tenant's resources. Without a `url`, no term changes."""

    url: str = ""
    route: str = "/id/"

    @classmethod
    def of(cls, settings: Settings) -> PublicIris:
        url = settings.public_url.strip().rstrip("/")
        if url and not _URL.fullmatch(url):
            raise InvalidInputError(
                "The setting public_url must be an address such as https://catalog.example.org, "
                "without a password, a query or a fragment."
            )
        return cls(url, f"/id/@{encode(settings.tenant)}/" if settings.tenant else "/id/")

    @cached_property
    def _start(self) -> str:
        return f"<{self.url}{self.route}"

    @cached_property
    def _mark(self) -> str:
        """Ends the labels of blank nodes, which are digests that another catalog may have too."""
        return "x" + hashlib.sha256(self._start.encode()).hexdigest()[:12]

    def public(self, term: Term) -> Term:
        if not self.url:
            return term
        if (found := _STORED.match(term)) and found[1] not in _SHARED:
            return Term(f"{self._start}{found[1]}/{term[found.end() :]}")
        return Term(term + self._mark) if term.startswith("_:") else term

    def stored(self, term: Term) -> Term:
        """The reverse of `public`. The terms of other catalogs and tenants stay as they are."""
        if not self.url:
            return term
        if term.startswith(self._start):
            return self.at(self.route + term[len(self._start) : -1]) or term
        return Term(term.removesuffix(self._mark)) if term.startswith("_:") else term

    def stored_name(self, name: str) -> str:
        """The same for text that a person gave, which may be an IRI with or without its brackets."""
        term = Term(name if name.startswith("<") and name.endswith(">") else f"<{name}>")
        return stored[1:-1] if (stored := self.stored(term)) != term else name

    def stored_quads(self, quads: list[Quad]) -> list[Quad]:
        stored = self.stored
        return [(stored(s), stored(p), stored(o), stored(g)) for s, p, o, g in quads] if self.url else quads

    def at(self, path: str) -> Term | None:
        """The stored term that a path on the server stands for."""
        found = _KIND.match(path, len(self.route)) if path.startswith(self.route) else None
        return Term(f"<urn:kglake:{found[1]}:{path[found.end() :]}>") if found else None
