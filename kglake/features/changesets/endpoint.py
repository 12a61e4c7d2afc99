"""Asks a source's SPARQL endpoint for the types of subjects that nothing here types."""

from __future__ import annotations

import json
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from kglake.errors import InvalidInputError, KglakeError, RefusedError
from kglake.features.changesets.reader import Change
from kglake.features.changesets.settings import EndpointSettings
from kglake.settings import MEGABYTE, Settings
from kglake.store.terms import Quad, Term, iri
from kglake.store.view import View
from kglake.store.vocabulary import RDF

if TYPE_CHECKING:
    import httpx

# Public endpoints cut an answer off at 10,000 rows, and a DBpedia resource has some tens of types.
_BATCH = 100


def untyped(view: View, change: Change, graph: Term) -> list[Term]:
    """The IRIs that a change is about, and that have no type in it or in the mirror."""
    quads = [*change.added, *change.removed]
    subjects = {s for s, _, _, _ in quads} - {s for s, p, _, _ in quads if p == RDF.type}
    return sorted(each for each in subjects if each[0] == "<" and not view.has(each, RDF.type, None, graph))


class Endpoint:
    """It asks about each subject once, and after a failure asks no more."""

    def __init__(self, url: str, graph: Term, settings: Settings) -> None:
        own = settings.of(EndpointSettings)
        if not graph:
            raise InvalidInputError("Types from an endpoint are kept in a mirror, so --endpoint needs --source NAME.")
        if url not in own.source_endpoints.split() or not url.startswith(("http://", "https://")):
            raise RefusedError(
                f"The catalog may not ask {url[:200]!r}. List that exact http or https URL in the setting "
                "source_endpoints (KGLAKE_SOURCE_ENDPOINTS) where the catalog runs."
            )
        self._url, self._graph, self._settings = url, graph, own
        self._asked: set[Term] = set()
        self._has_failed = False

    def types(self, subjects: Iterable[Term], warnings: list[str]) -> set[Quad]:
        wanted = [each for each in subjects if each not in self._asked]
        found: set[Quad] = set()
        if not wanted or self._has_failed:
            return found
        import httpx

        from kglake.io.http import connect

        try:
            with connect(httpx.URL(self._url), timeout=self._settings.endpoint_seconds) as client:
                for start in range(0, len(wanted), _BATCH):
                    found |= self._quads(self._ask(client, batch := wanted[start : start + _BATCH]), set(batch))
                    self._asked.update(batch)
        except (httpx.HTTPError, httpx.InvalidURL, KglakeError) as error:
            self._has_failed = True
            reason = str(error).rstrip(".") or type(error).__name__
            warnings.append(f"Some subjects stay untyped, since the endpoint failed and was not asked again: {reason}.")
        return found

    def _ask(self, client: httpx.Client, subjects: list[Term]) -> bytes:
        """The terms were checked as IRIs when they were parsed, so none can end its brackets."""
        import httpx

        from kglake.io.http import TooLargeError, read_body

        query = f"SELECT DISTINCT ?s ?type WHERE {{ VALUES ?s {{ {' '.join(subjects)} }} ?s a ?type }}"
        headers = {"Accept": "application/sparql-results+json", "Accept-Encoding": "identity"}
        settings = self._settings
        deadline = time.monotonic() + settings.endpoint_seconds
        with client.stream("POST", self._url, data={"query": query}, headers=headers) as response:
            if response.status_code != 200:
                redirect = ", and redirects are not followed" * response.is_redirect
                raise KglakeError(f"it answered with the status {response.status_code}{redirect}")
            try:
                return read_body(response.iter_raw(), settings.endpoint_mb * MEGABYTE, deadline)
            except TooLargeError:
                raise settings.passed("endpoint_mb", "its answer is larger than {} MB") from None
            except httpx.ReadTimeout:
                raise settings.passed("endpoint_seconds", "its answer took longer than {} s") from None

    def _quads(self, answer: bytes, asked: set[Term]) -> set[Quad]:
        found = set()
        try:
            for row in json.loads(answer)["results"]["bindings"]:
                if (subject := Term(f"<{row['s']['value']}>")) in asked and row["type"]["type"] == "uri":
                    with suppress(InvalidInputError):  # real endpoints hold some malformed IRIs
                        found.add((subject, RDF.type, iri(row["type"]["value"]), self._graph))
        except (ValueError, LookupError, TypeError, RecursionError):
            raise KglakeError("its answer is not SPARQL results in JSON") from None
        return found
